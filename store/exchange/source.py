"""What a format's reader is given, and what it gives."""

import os
import stat
from collections.abc import Callable, Iterator
from itertools import chain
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
    former_files: tuple[str, ...] = ()  # Other names by which the store may know its file.
    is_traced: bool = False  # `formerly` is from a subject that its page had before a rename or a new title.
    is_purged: bool = False  # With the whole subject that its page had under another name.
    is_outdated: bool = False  # Only the first release made a row of this text. It counts if the store has it.
    is_part: bool = False  # Of such a text.
    project_slug: str | None = None  # Of a page of Claude Code's memory.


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
        said_by: str | None = None,
    ) -> None:
        self.said_by = said_by  # The `source` of its records.
        self.warn, self.progress = warn, progress
        self.encoding, self.date_order, self.decimal = encoding, date_order, decimal
        self.name = given if isinstance(given, str) else "stdin"
        self.is_folder = isinstance(given, str) and os.path.isdir(given)
        self.is_named = isinstance(given, str)
        self._warned: set[str] = set()
        self._file: IO[bytes] | None = None
        if not isinstance(given, str):
            self._file = self._copy(given)
        elif not self.is_folder:
            self._file = decoding.open_file(given)
            if not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode):
                self.is_named = False
                with self._file as pipe:
                    self._file = self._copy(pipe)

    def _copy(self, stream: IO[bytes]) -> IO[bytes]:
        """A stream may be endless, so one that starts as neither text nor an archive is refused before it is copied."""
        chunks = decoding.chunks_of(stream)
        head = next(chunks, b"")
        if len(head) == decoding.BLOCK_BYTES and not head.startswith(decoding.ARCHIVE_MARKS):
            decoding.encoding_of(head, self.name, self.encoding, lambda message: None)
        return copy_to_scratch(chain([head], chunks))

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


def paths_under(folder: str, is_wanted: Callable[[str], bool], warn: Warn = lambda message: None) -> list[str]:
    """The sorted, relative paths of the wanted files under a folder, except hidden ones. Links are followed."""
    entered = [os.path.join(os.path.realpath(folder), "")]

    def is_entered(path: str) -> bool:
        if not os.path.islink(path):
            return True
        target = os.path.join(os.path.realpath(path), "")
        if any(target.startswith(one) for one in entered):
            return False  # Its files are read under their own paths.
        if any(one.startswith(target) for one in entered):
            warn(f"{path} is left out: it links to a folder around one that is read")
            return False
        entered.append(target)
        return True

    def fail(error: OSError) -> None:
        raise Refused(f"cannot read {error.filename}: {error.strerror}", "give a folder that you can read", "bad_file")

    paths = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        shown = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        folders[:] = [name for name in shown if is_entered(os.path.join(parent, name))]
        for name in names:
            if not (is_wanted(name) or name.startswith(".") or os.path.exists(path := os.path.join(parent, name))):
                warn(f"{path} is left out: it links to nothing")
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
