"""Reading the files that users name, where `-` is stdin."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from pail.format.errors import Refused
from pail.format.jsonlines import BOM, parse_json


@contextmanager
def open_input(path: str) -> Iterator[IO[bytes]]:
    if path == "-":
        yield sys.stdin.buffer
        return
    try:
        file = open(path, "rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise Refused(
            f"cannot read {path}: {getattr(error, 'strerror', error)}", "check the path", "bad_file"
        ) from None
    with file:
        yield file


def read_text(path: str) -> str:
    with open_input(path) as file:
        try:
            return file.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Refused(f"{path} is not UTF-8", "save it as UTF-8", "bad_encoding") from None


def json_rows(path: str) -> Iterator[tuple[int, Any]]:
    """Stream each line's number with its JSON, or with the refusal that says why it is none."""
    with open_input(path) as file:
        for number, line in enumerate(file, 1):
            line = line.removeprefix(BOM)
            if not line.isspace() and line:
                try:
                    yield number, parse_json(line)
                except Refused as error:
                    yield number, error
