"""The files that users name, where `-` is stdin."""

import sys
from typing import IO

from pail.cli.output import console


def path_or_stdin(path: str) -> str | IO[bytes]:
    return sys.stdin.buffer if path == "-" else path


def query_text(words: tuple[str, ...]) -> str:
    return read_text("-").strip() if words == ("-",) else " ".join(words)


def read_text(path: str) -> str:
    """The whole file, however it was saved."""
    from pail.store.system.decoding import read_blocks, text_of

    return text_of(read_blocks(path_or_stdin(path), console.warn), "stdin" if path == "-" else path)
