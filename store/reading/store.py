"""An open store: the read protocol, and the files that it has already read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import orjson

from pail.format import wal
from pail.format.errors import Damaged, NoStore, Unavailable
from pail.format.segment import layout
from pail.format.segment.reader import Segment
from pail.format.times import Time
from pail.format.wal import Wal
from pail.store.backends.interface import MARKER, SEGMENTS, WAL, Backend, FileInfo, Gone
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.system.cache import Cache

MAX_READ_ATTEMPTS = 20
MAX_WARNINGS_PER_FILE = 3
# A stream from a bucket that is longer than this first copies the segments, so that compaction cannot cut it off.
MAX_UNPINNED_RESULTS = 2000

Warn = Callable[[str], None]
# Takes what is being done, how much of it is done, and the total, which is 0 if unknown.
Progress = Callable[[str, int, int], None]
_T = TypeVar("_T")


def is_data(file: FileInfo) -> bool:
    suffix = {WAL: wal.SUFFIX, SEGMENTS: layout.SUFFIX}.get(file.folder)
    return suffix is not None and file.name.endswith(suffix) and not file.name.startswith(".")


class Store:
    """Safe to share between threads. Every snapshot lists the store again, so it is never stale.

    A store that `is_plain` is kept as text: its writers make no segment, so its WAL may grow long.
    """

    def __init__(self, backend: Backend, warn: Warn, progress: Progress, *, is_plain: bool = False) -> None:
        self.backend, self.is_plain = backend, is_plain
        self.cache = Cache(backend.location)
        self.warn = warn
        self.progress = progress
        self.resources: dict[object, Any] = {}  # Models and indexes that are worth keeping open.
        self._warned: set[str] = set()
        self._last = Snapshot({}, {})
        self._marker_checked = False
        self._wal_cache = None
        if is_plain:
            from pail.store.reading.wal_cache import WalCache

            self._wal_cache = WalCache(self.cache, backend)

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.warn(message)

    def check_marker(self, *, may_cache: bool = False) -> None:
        location = self.backend.location
        marker = self.backend.marker(may_cache=may_cache)
        if marker is None:
            raise NoStore(f"there is no store at {location}", "check the name, or create it with `pail init`")
        try:
            version = orjson.loads(marker.removeprefix(b"\xef\xbb\xbf"))["format"]
            newer = version > layout.FORMAT_VERSION
        except (ValueError, TypeError, KeyError):
            raise Damaged(f"{location}/{MARKER} is damaged", 'it should hold {"format": 1}') from None
        if newer:
            raise Damaged(f"{location} is in format {version}, newer than this Pail", "upgrade Pail", "newer_format")
        self._marker_checked = True

    def _read_wal(self) -> dict[FileInfo, Wal]:
        last = self._last.wal or (self._wal_cache.load() if self._wal_cache else {})
        known = {file: content for file, content in last.items() if not content.damage}
        files = list(filter(is_data, self.backend.list(WAL)))
        fresh = [file for file in files if file not in known]
        read = zip(fresh, self.backend.read(fresh), strict=True)
        parsed = {file: wal.parse_wal(file.name, data) for file, data in read if data is not None}
        for file, content in parsed.items():
            if content.damage:
                self.cache.drop(file.name)
        known |= parsed
        contents = {file: found for file in files if (found := known.get(file))}
        if self._wal_cache:
            self._wal_cache.keep(contents)
        return contents

    def _snapshot(self, wal_files: dict[FileInfo, Wal]) -> Snapshot:
        last = self._last
        files = list(filter(is_data, self.backend.list(SEGMENTS)))
        if not self._marker_checked or not (files or wal_files):
            self.check_marker(may_cache=bool(files or wal_files))
        if files == list(last.segments) and wal_files == last.wal and not last.damaged:
            return last
        segments, damaged = {}, {}
        for file in files:
            try:
                segments[file] = last.segments.get(file) or self.open_segment(file)
            except Damaged as error:
                if error.code == "newer_format":
                    raise
                damaged[file] = error
        self._last = snapshot = Snapshot(wal_files, segments, damaged)
        self.cache.keep_only(layout.SUFFIX, {file.name for file in files})
        if self.backend.remote:
            self.cache.keep_only(wal.SUFFIX, {file.name for file in wal_files})
        return snapshot

    def open_segment(self, file: FileInfo, *, cached: bool = True) -> Segment:
        return Segment(file.name, file.size_bytes, self.backend.open(file, cached=cached))

    def read(self, work: Callable[[Snapshot], _T], *, tolerant: bool = False) -> _T:
        """Run `work` on the store as it is now, and again if compaction takes a segment from under it.

        The WAL is listed before the segments: a record that moves between the two listings is then in the second.
        Unless `tolerant`, a damaged segment is an error and a damaged WAL file a warning.
        """
        wal_files = self._read_wal()
        for _ in range(MAX_READ_ATTEMPTS):
            try:
                snapshot = self._snapshot(wal_files)
                if not tolerant:
                    self._complain(snapshot)
                return work(snapshot)
            except Gone:
                continue
            except Damaged as error:
                # The damage may be in what was fetched and cached, and not in the file.
                for file in (*self._last.segments, *self._last.damaged):
                    if file.name == error.facts.get("file"):
                        self.cache.drop(file.name)
                        self._last = Snapshot({}, {})
                raise
        raise Unavailable(f"the segments of {self.backend.location} keep changing", "try again")

    def view(self, work: Callable[[View], _T], as_of: Time | None = None, known_at: Time | None = None) -> _T:
        """As `read`, for work on beliefs."""
        return self.read(lambda snapshot: work(View(snapshot, clock.now(), as_of, known_at, self.warn_once)))

    def stream(self, work: Callable[[Snapshot], Iterator[_T]]) -> Iterator[_T]:
        """As `read`, for results that are handed out one by one and so cannot be started again."""

        def start(snapshot: Snapshot) -> Iterator[_T]:
            if not self.backend.remote:
                return work(snapshot)
            first = list(islice(work(snapshot), MAX_UNPINNED_RESULTS))
            return iter(first) if len(first) < MAX_UNPINNED_RESULTS else work(_pinned(snapshot))

        return self.read(start)

    def _complain(self, snapshot: Snapshot) -> None:
        for error in snapshot.damaged.values():
            raise error
        if self not in snapshot.derived:
            # One pass over the records is far quicker than one for each of a plain store's many files.
            fits = snapshot.schema.fits
            all_fit = all(fits(r["predicate"], r["value"]) for _, _, r in snapshot.recent if "op" not in r)
            for file, content in snapshot.wal.items():
                if all_fit and content.is_sound:
                    continue
                problems = wal_problems(content, snapshot)
                for number, cause in problems[:MAX_WARNINGS_PER_FILE]:
                    place = f"{file.key} line {number}" if number else file.key
                    self.warn_once(f"{place} is not believed: {cause}; see `pail lint`")
            snapshot.derived[self] = True


def wal_problems(content: Wal, snapshot: Snapshot) -> Sequence[tuple[int, str]]:
    """The lines of a WAL file that cannot be believed, with the cause. Line 0 is the whole file."""
    if content.damage:
        return [(0, content.damage)]
    schema = snapshot.schema
    misfits = [
        (number, f"its value breaks the type of {record['predicate']}")
        for number, (_, _, record) in zip(content.numbers, content.entries, strict=True)
        if "op" not in record and not schema.fits(record["predicate"], record["value"])
    ]
    return sorted(content.bad_lines + misfits)


def _pinned(snapshot: Snapshot) -> Snapshot:
    from pail.store.system.scratch import copy_to_scratch, scratch_reader

    copies = {
        file: Segment(file.name, file.size_bytes, scratch_reader(copy_to_scratch(segment.chunks())))
        for file, segment in snapshot.segments.items()
    }
    return Snapshot(snapshot.wal, copies)
