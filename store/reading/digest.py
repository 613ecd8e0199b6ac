"""The digest of a plain store: its older WAL files, which may be thousands, as one segment in the cache.

It is used only while each of those files is what it was. The newest files stay out of it, since a change of branch
takes them away.
"""

import os
import time
from collections.abc import Callable
from stat import S_ISREG
from typing import NamedTuple

import orjson

from pail.format import wal
from pail.format.hashing import hex_digest
from pail.format.segment.reader import Segment
from pail.store.backends.directory import file_info
from pail.store.backends.interface import SEGMENTS, WAL, Backend, FileInfo
from pail.store.reading.snapshot import merge_entries
from pail.store.reading.store import CachingSegment
from pail.store.system.cache import Cache

SUFFIX = ".digest"
# So much stays out of a new digest, and it is made again when three times as much is outside.
LOOSE_FILES, LOOSE_BYTES = 24, 48 << 10
# One command lists the files several times. For so long, it asks the file system only about new names.
STATUS_LASTS_S = 1
_GROUP, _NAME = "wal-digest", "1"  # Raise the number when parsing or the segment format changes.

Statuses = dict[str, os.stat_result]


class _Digest(NamedTuple):
    until_ns: int = -1  # It covers the files that were last changed by then.
    total: int = 0  # See `_total`.
    unsound: list[str] = []  # noqa: RUF012  Those of them that it lacks, so that each read warns of them.
    data: bytes = b""

    @property
    def name(self) -> str:
        return hex_digest(f"{self.until_ns} {self.total}", size_bytes=8) + SUFFIX

    def segment(self, cache: Cache) -> Segment:
        return CachingSegment(self.name, len(self.data), lambda at, size: self.data[at : at + size], cache)


def _total(statuses: Statuses, until_ns: int) -> int:
    """It changes if one of the files that are so old does, or goes."""
    return sum([at + one.st_ino + one.st_size for one in statuses.values() if (at := one.st_ctime_ns) <= until_ns])


def _files(statuses: Statuses, digest: _Digest) -> list[FileInfo]:
    """Those that a digest lacks."""
    until_ns = digest.until_ns
    names = sorted([name for name, one in statuses.items() if one.st_ctime_ns > until_ns] + digest.unsound)
    files = (file_info(WAL, name, statuses[name]) for name in names if S_ISREG(statuses[name].st_mode))
    return [file for file in files if file.name.endswith(wal.SUFFIX) and not file.name.startswith(".")]


class Digests:
    """`list_wal` gives the status of each file, and may take it from those that it is given."""

    def __init__(self, cache: Cache, backend: Backend, list_wal: Callable[[Statuses], Statuses]) -> None:
        self._cache, self._backend, self._list_wal = cache, backend, list_wal
        self._digest, self._statuses, self._stale_at = _Digest(), Statuses(), 0.0

    def look(self) -> tuple[list[FileInfo], dict[FileInfo, Segment]]:
        """The WAL as it is now: some files, and a digest of the others if there are any."""
        if (now := time.monotonic()) >= self._stale_at:
            self._statuses, self._stale_at = {}, now + STATUS_LASTS_S
        self._statuses = statuses = self._list_wal(self._statuses)
        if not (digest := self._digest).data or digest.total != _total(statuses, digest.until_ns):
            digest = self._cached(statuses)
        files = _files(statuses, digest)
        if len(files) - len(digest.unsound) >= 3 * LOOSE_FILES or sum(f.size_bytes for f in files) >= 3 * LOOSE_BYTES:
            files = _files(statuses, digest := self._grown(digest, files, statuses))
        self._digest = digest
        return files, {
            FileInfo(SEGMENTS, digest.name, len(digest.data), ""): digest.segment(self._cache)
        } if digest.data else {}

    def _cached(self, statuses: Statuses) -> _Digest:
        if stored := self._cache.get(_GROUP, _NAME):
            head, _, data = stored.partition(b"\n")
            until_ns, total, unsound = orjson.loads(head)
            if int(total) == _total(statuses, until_ns) and statuses.keys() >= set(unsound):
                return _Digest(until_ns, int(total), unsound, data)
        self._drop()  # What has left the WAL, perhaps by a teammate's purge, leaves the cache at once.
        return _Digest()

    def _drop(self) -> None:
        self._cache.drop(_GROUP)
        self._cache.keep_only(SUFFIX, set())

    def _grown(self, old: _Digest, files: list[FileInfo], statuses: Statuses) -> _Digest:
        from pail.format.segment.writer import SegmentWriter

        times = {file: at for file in files if (at := statuses[file.name].st_ctime_ns) > old.until_ns}
        older, loose_bytes = sorted(times, key=times.__getitem__), 0
        for _ in range(LOOSE_FILES):
            if older and (loose_bytes := loose_bytes + older[-1].size_bytes) <= LOOSE_BYTES:
                older.pop()
        if not older:
            return old
        until_ns = times[older[-1]]
        taken = [file for file, at in times.items() if at <= until_ns]
        read = zip(taken, self._backend.read(taken), strict=True)
        parsed = {file.name: wal.parse_wal(file.name, data) for file, data in read if data is not None}
        fresh = sorted(entry for content in parsed.values() if content.is_sound for entry in content.entries)
        parts: list[bytes] = []
        writer = SegmentWriter(parts.append)
        for _ in writer.write(merge_entries([fresh, old.segment(self._cache).entries() if old.data else ()])):
            pass
        writer.finish("")
        unsound = old.unsound + [name for name, content in parsed.items() if not content.is_sound]
        new = _Digest(until_ns, _total(statuses, until_ns), unsound, b"".join(parts))
        self._drop()
        self._cache.put(_GROUP, _NAME, orjson.dumps([until_ns, str(new.total), unsound]) + b"\n" + new.data)
        # A purge may have removed a file, and wiped the cache, since it was listed.
        if len(parsed) < len(taken) or _total(self._list_wal({}), until_ns) != new.total:
            self._drop()
            return old
        return new
