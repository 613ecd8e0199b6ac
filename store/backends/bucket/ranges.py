"""Reading parts of a bucket's files through the local cache, in few round trips."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate

from pail.format.hashing import hex_digest
from pail.store.backends.interface import FileInfo, Gone
from pail.store.system import parallel
from pail.store.system.cache import Cache, limit_bytes

# Small reads are cached as aligned pages, and fetch a page more on each side: a neighbouring block is often next.
PAGE_BYTES = 16 << 10
MAX_PAGED_READ_BYTES = 128 << 10
MAX_CACHED_READ_BYTES = 2 << 20
# An exact read fetches a part of each segment, and goes back for a few more. One that goes back more often, as a brief
# does, may do so dozens of times. So it then fetches the smallest segments whole, up to a size in all.
MAX_RETURNS = 2
MAX_READ_AHEAD_BYTES = 8 << 20


def version_key(file: FileInfo) -> str:
    return hex_digest(file.version, str(file.size_bytes), size_bytes=8)


class Ranges:
    """`fetch` gives a file's bytes from one offset up to another, or raises `Gone`."""

    def __init__(self, cache: Cache, fetch: Callable[[FileInfo, int, int], bytes]) -> None:
        self._cache, self._fetch = cache, fetch
        self._small: list[FileInfo] = []
        self._missed: list[FileInfo] = []  # The segment of each read that the cache could not answer.
        self._is_scattered = False

    def start_read(self, segments: Sequence[FileInfo]) -> None:
        """Say which segments have just been listed."""
        by_size = sorted((file for file in segments if file.version), key=lambda file: file.size_bytes)
        totals = accumulate(file.size_bytes for file in by_size)
        room_bytes = min(MAX_READ_AHEAD_BYTES, limit_bytes() // 4)
        self._small = [file for file, total in zip(by_size, totals, strict=True) if 0 < total <= room_bytes]
        self._missed, self._is_scattered = [], False

    def expect_scattered(self) -> None:
        self._is_scattered = True

    def read(self, file: FileInfo, start: int, end: int) -> bytes:
        if (data := self._from_pages(file, start, end)) is not None:
            return data
        if end - start > MAX_CACHED_READ_BYTES:
            return self._fetch(file, start, end)
        if end - start > MAX_PAGED_READ_BYTES:
            name = f"{version_key(file)}-{start}-{end}"
            if (data := self._cache.get(file.name, name)) is None:
                self._cache.put(file.name, name, data := self._fetch(file, start, end))
            return data
        # A segment is opened by reading its end. If that is not in the cache, this is that read or the cache is broken.
        if file in self._small and self._from_pages(file, file.size_bytes - 1, file.size_bytes):
            self._missed.append(file)
            if self._is_scattered or len(self._missed) - len(set(self._missed)) > MAX_RETURNS:
                small, self._small = self._small, []
                parallel.run([partial(self._read_ahead, each) for each in small])
                data = self._from_pages(file, start, end)
        return data or self._fetch_pages(file, start, end)

    def _read_ahead(self, file: FileInfo) -> None:
        with suppress(Gone):  # That matters only to a read that needs the file.
            if self._from_pages(file, 0, file.size_bytes) is None:
                self._fetch_pages(file, 0, file.size_bytes)

    def _from_pages(self, file: FileInfo, start: int, end: int) -> bytes | None:
        version, first, pages = version_key(file), start - start % PAGE_BYTES, []
        for offset in range(first, end, PAGE_BYTES):
            if not (page := self._cache.get(file.name, f"{version}-{offset}")):
                return None
            pages.append(page)
        return b"".join(pages)[start - first : end - first]

    def _fetch_pages(self, file: FileInfo, start: int, end: int) -> bytes:
        version, low = version_key(file), max(0, start - start % PAGE_BYTES - PAGE_BYTES)
        data = self._fetch(file, low, min(end + -end % PAGE_BYTES + PAGE_BYTES, file.size_bytes))
        for offset in range(0, len(data), PAGE_BYTES):
            self._cache.put(file.name, f"{version}-{low + offset}", data[offset : offset + PAGE_BYTES])
        return data[start - low : end - low]
