"""An open store: the read protocol, and the files that it has already read."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from pail.format import wal
from pail.format.errors import Damaged, Unavailable
from pail.format.records import Record
from pail.format.segment import layout
from pail.format.segment.reader import RangeReader, Segment
from pail.format.times import Time
from pail.format.wal import Wal
from pail.store.backends.interface import INDEXES, SEGMENTS, WAL, Backend, FileInfo, Gone, check_marker
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.system.cache import Cache

CHECKPOINTS = ".checkpoints"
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


class CachingSegment(Segment):
    """One of a store. What is derived from it is kept under its name in `cache`, and goes when it does."""

    def __init__(self, name: str, size_bytes: int, read: RangeReader, cache: Cache) -> None:
        super().__init__(name, size_bytes, read)
        self.cache = cache


class _Look(NamedTuple):
    wal: dict[FileInfo, Wal]
    segments: list[FileInfo]
    digest: dict[FileInfo, Segment]  # It stands for the WAL files that are not in `wal`.


class _Looks(threading.local):
    by_store: "dict[tuple[Store, bool], _Look] | None" = None


_looks = _Looks()
_NOTHING = Snapshot({}, {})


@contextmanager
def listing_once() -> Iterator[None]:
    """For an answer made of several reads, with no write among them: this thread lists each store only once."""
    outer = _looks.by_store
    _looks.by_store = {} if outer is None else outer
    try:
        yield
    finally:
        _looks.by_store = outer


class Store:
    """Safe to share between threads. Outside `listing_once`, each snapshot lists the store again, so none is stale.

    A store that `is_plain` is kept as text: its writers make no segment, so its WAL may grow long.
    """

    def __init__(self, backend: Backend, warn: Warn, progress: Progress, *, is_plain: bool = False) -> None:
        self.backend, self.is_plain = backend, is_plain
        self.cache = Cache(backend.location)
        self.warn = warn
        self.progress = progress
        self.resources: dict[object, Any] = {}  # Models and indexes that are worth keeping open.
        self.inherited: Callable[[], list[Record]] = list  # Definitions and settings that count here too.
        self.check_row: Callable[[Record], None] = lambda record: None  # Refuses what a batch may not bring here.
        self.anchoring: Callable[[], Callable[[Record], None]] = lambda: lambda record: None  # See `anchors/code.py`.
        self.among: Callable[[], tuple[Store, str] | None] = lambda: None  # A project's memories, and its layer.
        self.author: Callable[[], str | None] = lambda: None  # Who writes, if it is a team's.
        self.layers = {"": self}  # Where it is made of several stores: those, by the layer that their records name.
        self._warned: set[str] = set()
        # For a plain store: some of its WAL files, and a segment that stands for the others. See `digest.py`.
        self.digested: Callable[[], tuple[list[FileInfo], dict[FileInfo, Segment]]] | None = None
        self._last: dict[bool, Snapshot] = {}  # By whether it is quick.
        self._marker: bytes | None = None  # Once it has been checked.

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.warn(message)

    def quiet(self) -> "Store":
        """The same store, for a trial whose warnings nobody is to see."""
        store = copy(self)
        store.warn, store._warned, store._last = lambda message: None, set(), dict(self._last)
        return store

    def check_marker(self, *, may_cache: bool = False) -> None:
        check_marker(self.backend.location, marker := self.backend.marker(may_cache=may_cache))
        self._marker = marker

    @property
    def marker(self) -> bytes:
        """As it was when last checked."""
        if self._marker is None:
            self.check_marker(may_cache=True)
        return self._marker or b""

    @property
    def format(self) -> int:
        return check_marker(self.backend.location, self.marker)

    def forget_snapshot(self) -> None:
        """The next read starts afresh, as it must once something derived has been replaced."""
        self._last = {
            quick: Snapshot(last.wal, last.segments, None, (), cache(self._checkpoint_files), last.inherited)
            for quick, last in list(self._last.items())
        }

    def _checkpoint_files(self) -> list[bytes]:
        files = [file for file in self.backend.list(INDEXES) if file.name.endswith(CHECKPOINTS)]
        return list(filter(None, self.backend.read(files))) if files else []

    def together(self, jobs: Sequence[Callable[[], _T]]) -> list[_T]:
        """The results of jobs that wait for storage and not for each other: on a bucket at once, or else in order."""
        if not self.backend.remote:
            return [job() for job in jobs]
        from pail.store.system import parallel

        return parallel.run(jobs)

    def _list(self, folder: str) -> list[FileInfo]:
        return list(filter(is_data, self.backend.list(folder)))

    def _look(self, *, to_write: bool, quick: bool) -> _Look:
        """The content of the WAL, and segments that hold whatever has left it."""
        jobs: list[Callable[[], Any]] = []
        if to_write or self._marker is None:
            jobs.append(partial(self.check_marker, may_cache=not to_write))
        if self.digested:  # Even if it is not to be used: a digest of what has been purged must go.
            jobs.append(self.digested)
        if not quick:
            jobs.append(lambda: (self._list(WAL), {}))
        files, digest = self.together(jobs)[-1]
        last = self._last.get(quick, _NOTHING).wal
        known = {file: content for file, content in last.items() if not content.damage}
        fresh = [file for file in files if file not in known]
        jobs = [partial(self.backend.read, fresh), partial(self._list, SEGMENTS)]
        texts, segments = self.together(jobs)
        read = zip(fresh, texts, strict=True)
        parsed = {file: wal.parse_wal(file.name, data) for file, data in read if data is not None}
        if len(parsed) < len(fresh):
            # A file was merged before it could be read, and perhaps after the segments were listed.
            segments = self._list(SEGMENTS)
        for file, content in parsed.items():
            if content.damage:
                self.cache.drop(file.name)
        known |= parsed
        return _Look({file: found for file in files if (found := known.get(file))}, segments, digest)

    def _snapshot(self, look: _Look, quick: bool) -> Snapshot:
        wal_files, files = look.wal, [*look.segments, *look.digest]
        last, inherited = self._last.get(quick, _NOTHING), self.inherited()
        if not (files or wal_files):
            self.check_marker()
        if (
            last is not _NOTHING
            and files == list(last.segments)
            and wal_files == last.wal
            and not last.damaged
            and inherited == list(last.inherited)
        ):
            return last
        fresh = [file for file in look.segments if file not in last.segments]
        new = dict(zip(fresh, self.together([partial(self._open, file) for file in fresh]), strict=True))
        opened = look.digest | last.segments | new
        segments = {file: found for file in files if isinstance(found := opened[file], Segment)}
        damaged = {file: found for file in files if isinstance(found := opened[file], Damaged)}
        snapshot = Snapshot(wal_files, segments, damaged, (), cache(self._checkpoint_files), inherited)
        self._last[quick] = snapshot
        self.cache.keep_only(layout.SUFFIX, {file.name for file in files})
        if self.backend.remote:
            self.cache.keep_only(wal.SUFFIX, {file.name for file in wal_files})
        return snapshot

    def _open(self, file: FileInfo) -> Segment | Damaged:
        try:
            return self.open_segment(file)
        except Damaged as error:
            if error.code == "newer_format":
                raise
            return error

    def open_segment(self, file: FileInfo, *, cached: bool = True) -> Segment:
        return CachingSegment(file.name, file.size_bytes, self.backend.open(file, cached=cached), self.cache)

    def read(
        self, work: Callable[[Snapshot], _T], *, tolerant: bool = False, to_write: bool = False, quick: bool = False
    ) -> _T:
        """Run `work` on the store as it is now, and again if compaction takes a segment from under it.

        The WAL is listed before the segments: a record that moves between the two listings is then in the second.
        Unless `tolerant`, a damaged segment is an error and a damaged WAL file a warning. A read `to_write`
        takes no marker from the cache. Work that is `quick`, as any `to_write` is, needs the records and not their
        files, so a digest may stand for some of those.
        """
        quick = self.digested is not None and (quick or to_write)
        held = {} if _looks.by_store is None else _looks.by_store
        look = held.get((self, quick)) or self._look(to_write=to_write, quick=quick)
        if to_write and not any(look):
            # The store may have been made between the listing and the marker, and its first records missed.
            look = self._look(to_write=False, quick=quick)
        for attempt in range(MAX_READ_ATTEMPTS):
            try:
                held[self, quick] = look = look._replace(segments=self._list(SEGMENTS)) if attempt else look
                snapshot = self._snapshot(look, quick)
                if not tolerant:
                    self._complain(snapshot)
                return work(snapshot)
            except Gone:
                continue
            except Damaged as error:
                # The damage may be in what was fetched and cached, and not in the file.
                last = self._last.get(quick, _NOTHING)
                for file in (*last.segments, *last.damaged):
                    if file.name == error.facts.get("file"):
                        self.cache.drop(file.name)
                        self._last = {}
                raise
        raise Unavailable(f"the segments of {self.backend.location} keep changing", "try again")

    def view(self, work: Callable[[View], _T], as_of: Time | None = None, known_at: Time | None = None) -> _T:
        """As `read`, for work on beliefs."""
        return self.read(
            lambda snapshot: work(View(snapshot, clock.now(), as_of, known_at, self.warn_once)), quick=True
        )

    def stream(self, work: Callable[[Snapshot], Iterator[_T]]) -> Iterator[_T]:
        """As `read`, for results that are handed out one by one and so cannot be started again."""

        def start(snapshot: Snapshot) -> Iterator[_T]:
            if not self.backend.remote:
                return work(snapshot)
            first = list(islice(work(snapshot), MAX_UNPINNED_RESULTS))
            return iter(first) if len(first) < MAX_UNPINNED_RESULTS else work(_pinned(snapshot))

        return self.read(start, quick=True)

    def _complain(self, snapshot: Snapshot) -> None:
        for error in snapshot.damaged.values():
            raise error
        if self not in snapshot.derived:
            for file, content in snapshot.wal.items():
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
    return Snapshot(snapshot.wal, copies, checkpoint_files=snapshot.checkpoint_files, inherited=snapshot.inherited)
