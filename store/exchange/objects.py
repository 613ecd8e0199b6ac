"""The JSON objects that a caller hands to the Python API: as dicts, or as a file by its path or already open."""

import os
from collections.abc import Iterator
from typing import Any

from pail.format.definition import Definition
from pail.store.exchange.json_stream import json_rows
from pail.store.reading.store import Warn
from pail.store.system.decoding import read_blocks


def _is_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike) or hasattr(given, "read")


def numbered_objects(given: Any, warn: Warn) -> Iterator[tuple[int, Any]]:
    """Each object with its number, or its line's. In place of a line that is no JSON comes its refusal."""
    return json_rows(read_blocks(given, warn)) if _is_file(given) else enumerate(given, 1)


def definitions_in(given: Any, warn: Warn) -> list[Definition]:
    if not _is_file(given):
        return [Definition.from_record(dict(definition)) for definition in given]
    from pail.store.exchange.formats.definitions_file import read_definitions

    return list(read_definitions(read_blocks(given, warn), warn))
