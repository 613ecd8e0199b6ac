"""Reading the files that users name, where `-` is stdin."""

import sys
from collections.abc import Iterator
from typing import Any

from pail.cli.output import console
from pail.store.exchange import json_stream
from pail.store.system import decoding


def _name(path: str) -> str:
    return "stdin" if path == "-" else path


def read_blocks(path: str) -> Iterator[bytes]:
    """Stream the file as UTF-8, however it was saved."""
    if path == "-":
        yield from decoding.utf8_blocks(decoding.chunks_of(sys.stdin.buffer), _name(path), console.warn)
    else:
        with decoding.open_file(path) as file:
            yield from decoding.utf8_blocks(decoding.chunks_of(file), path, console.warn)


def read_text(path: str) -> str:
    return decoding.text_of(read_blocks(path), _name(path))


def json_rows(path: str) -> Iterator[tuple[int, Any]]:
    """Stream each line's number with its JSON, or with the refusal that says why it is none."""
    return json_stream.json_rows(read_blocks(path))


def read_definitions(path: str) -> list[dict[str, Any]]:
    from pail.store.exchange.formats import definitions_file

    return [definition.as_dict() for definition in definitions_file.read_definitions(read_blocks(path), console.warn)]
