"""A bundle's list of the beliefs that each page was exported with. It tells a deleted item from a later belief."""

import os
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

import orjson

from pail.store.system.scratch import Sorter
from pail.store.system.whole_files import replacing

FILE_NAME = ".pail-ids"


class Listed(NamedTuple):
    page: str  # Its path within the bundle.
    id: str


def _parsed(lines: Iterable[bytes]) -> Iterator[Listed]:
    """A damaged line is passed over, which only means that its belief is not ended."""
    for line in lines:
        try:
            fields = orjson.loads(line)
        except orjson.JSONDecodeError:
            continue
        if isinstance(fields, list) and list(map(type, fields)) == [str, str]:
            yield Listed(*fields)


def _lines(folder: str) -> Iterator[bytes]:
    if os.path.isfile(path := os.path.join(folder, FILE_NAME)):
        with open(path, "rb") as file:
            yield from file


def listed_in(folder: str) -> Iterator[Listed]:
    return _parsed(_lines(folder))


class NewList:
    def __init__(self, folder: str) -> None:
        self._folder, self._lines = folder, Sorter()
        self.kept: set[str] = set()  # Pages that the export left as a person changed them, with their earlier beliefs.

    def add(self, page: str, belief_id: str) -> None:
        self._lines.add(_line(Listed(page, belief_id)))

    def save(self) -> None:
        lines = self._lines
        if self.kept:
            lines = Sorter()
            for new in _parsed(self._lines):
                if new.page not in self.kept:
                    lines.add(_line(new))
            for old in listed_in(self._folder):
                if old.page in self.kept:
                    lines.add(_line(old))
        if any(new != old for new, old in zip_longest(lines, _lines(self._folder))):
            with replacing(os.path.join(self._folder, FILE_NAME), durable=False) as file:
                file.writelines(lines)


def _line(listed: Listed) -> bytes:
    """Adding the newline makes a copy. orjson's own result holds on to 4 KiB, however short it is."""
    return orjson.dumps(list(listed)) + b"\n"
