"""The files that users name, where `-` is stdin."""

import sys
from typing import IO

from pail.cli.output import console


def path_or_stdin(path: str) -> str | IO[bytes]:
    return sys.stdin.buffer if path == "-" else path


def read_text(path: str) -> str:
    """The whole file, however it was saved."""
    from pail.store.system import decoding

    name = "stdin" if path == "-" else path
    with sys.stdin.buffer if path == "-" else decoding.open_file(path) as file:
        return decoding.text_of(decoding.utf8_blocks(decoding.chunks_of(file), name, console.warn), name)
