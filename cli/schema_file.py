"""The file that `pail schema load` is given."""

from typing import Any

from pail.cli import output
from pail.cli.inputs import read_blocks
from pail.store.exchange import definitions_file


def read_definitions(path: str) -> list[dict[str, Any]]:
    return [definition.as_dict() for definition in definitions_file.read_definitions(read_blocks(path), output.warn)]
