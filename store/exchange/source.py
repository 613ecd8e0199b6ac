"""What a format's reader is given, and what it gives."""

import os
import stat
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from pail.format.definition import Definition
from pail.format.errors import Refused, Remedy
from pail.format.records import Record
from pail.store.exchange.forks import Chat
from pail.store.reading.store import Progress, Warn
from pail.store.system import decoding
from pail.store.system.scratch import copy_to_scratch

Place = int | str


class Shape(NamedTuple):
    """What a source says of a statement's predicate."""

    type: str | None = None
    many: bool = False


LINKS = Shape("ref", many=True)


class Item(NamedTuple):
    """One row: a record as a batch takes it, a definition, or why it could not be read."""

    place: Place
    content: Record | Definition | Refused
    shape: Shape | None = None
    wanted_id: str | None = None  # Its id in the source, which is kept unless another record already has it.
    dated: bool = True  # Whether its times and thread count when looking for a duplicate.
    formerly: Record | None = None  # The row as the first release read it, if that differs. Its id counts too.
    chat: Chat | None = None  # Of a turn, whose id is from `turn_record`.
    wordings: tuple[str, ...] = ()  # Of a turn: each form in which a hook or an earlier import may have stored it.
    file: str | None = None  # In a source of several files, the name by which the store knows its own.
    held_in: str | None = None  # Of a turn: the folder of its conversation, or the SHA-256 of that.


class Source:
    """A file that can be read any number of times, even at once, or else a folder."""

    def __init__(
        self,
        given: str | IO[bytes],
        warn: Warn,
        progress: Progress,
        *,
        encoding: str | None = None,
        date_order: str | None = None,
        decimal: str | None = None,
    ) -> None:
        self.warn, self.progress = warn, progress
        self.encoding, self.date_order, self.decimal = encoding, date_order, decimal
        self.name = given if isinstance(given, str) else "stdin"
        self.is_folder = isinstance(given, str) and os.path.isdir(given)
        self.is_named = isinstance(given, str)
        self._warned: set[str] = set()
        self._file: IO[bytes] | None = None
        if not isinstance(given, str):
            self._file = copy_to_scratch(decoding.chunks_of(given))
        elif not self.is_folder:
            self._file = decoding.open_file(given)
            if not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
                self.is_named = False
                with self._file as pipe:
                    self._file = copy_to_scratch(decoding.chunks_of(pipe))

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.warn(message)

    @property
    def file(self) -> IO[bytes]:
        if self._file is None:
            raise Refused(f"{self.name} is a folder", Remedy("name a file in it, or use {from} markdown"), "bad_file")
        return self._file

    @property
    def is_zip(self) -> bool:
        return not self.is_folder and os.pread(self.file.fileno(), 4, 0) == b"PK\3\4"

    def chunks(self) -> Iterator[bytes]:
        offset = 0
        while chunk := os.pread(self.file.fileno(), decoding.BLOCK_BYTES, offset):
            offset += len(chunk)
            yield chunk

    def blocks(self) -> Iterator[bytes]:
        return decoding.utf8_blocks(self.chunks(), self.name, self.warn_once, self.encoding)

    def lines(self) -> Iterator[str]:
        """With their endings. Bytes that are not UTF-8 stay as surrogates, for which a record is refused."""
        return (line.decode("utf-8", "surrogateescape") for line in decoding.lines_of(self.blocks()))

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(decoding.lines_of(self.blocks()), 1):
            if not decoding.is_filler(line):
                yield number, line.decode(errors="surrogateescape").lstrip("\ufeff").strip()


def paths_under(folder: str, is_wanted: Callable[[str], bool]) -> list[str]:
    """The sorted, relative paths of the wanted files under a folder, except hidden ones."""

    def fail(error: OSError) -> None:
        raise Refused(f"cannot read {error.filename}: {error.strerror}", "give a folder that you can read", "bad_file")

    paths = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        prefix = os.path.relpath(parent, folder) + "/"
        paths += [(prefix + name).removeprefix("./") for name in names if is_wanted(name) and not name.startswith(".")]
    # Whatever the locale, file names are taken for UTF-8.
    return sorted(os.fsencode(path).decode(errors="surrogateescape") for path in paths)


def read_row(place: Place, read: Callable[..., Iterator[Item]], *arguments: Any) -> list[Item]:
    """All the items of one row, or else its refusal alone."""
    try:
        return list(read(place, *arguments))
    except Refused as error:
        return [Item(place, error)]


def meta_of(fields: dict[str, Any] | None) -> dict[str, Any] | None:
    """The fields that Pail has no place for, less the empty ones."""
    return {name: value for name, value in (fields or {}).items() if value not in (None, "", [], {})} or None
