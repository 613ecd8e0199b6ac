"""Nameless temporary files, for work that does not fit in memory. They vanish with the process, however it ends."""

import os
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

from pail.format.errors import Unavailable
from pail.format.segment.reader import RangeReader

SORT_RUN_BYTES = 32 << 20
_BUFFER_BYTES = 64 << 10
_BYTES_OBJECT_OVERHEAD = 48


def no_scratch_space(cause: object) -> Unavailable:
    hint = "free some space, or set TMPDIR to another disk"
    return Unavailable(f"cannot use a temporary file: {cause}", hint, landed=False)


@contextmanager
def scratch_space() -> Iterator[None]:
    """Turn a full or missing temporary folder into a clear error."""
    try:
        yield
    except OSError as error:
        raise no_scratch_space(error.strerror or error) from None


def scratch_file() -> IO[bytes]:
    with scratch_space():
        return tempfile.TemporaryFile(buffering=_BUFFER_BYTES)


def copy_to_scratch(chunks: Iterable[bytes]) -> IO[bytes]:
    file = scratch_file()
    with scratch_space():
        try:
            file.writelines(chunks)
            file.flush()
        except BaseException:
            file.close()
            raise
    return file


def scratch_reader(file: IO[bytes]) -> RangeReader:
    return lambda offset, size_bytes: os.pread(file.fileno(), size_bytes, offset)


class Sorter:
    """Sorts any number of byte strings, each ending in its only newline, in bounded memory."""

    def __init__(self) -> None:
        self._runs: list[IO[bytes]] = []
        self._items: list[bytes] = []
        self._size_bytes = 0

    def add(self, item: bytes) -> None:
        self._items.append(item)
        self._size_bytes += len(item) + _BYTES_OBJECT_OVERHEAD
        if self._size_bytes > SORT_RUN_BYTES:
            self._end_run()

    def _end_run(self) -> None:
        self._items.sort()
        self._runs.append(copy_to_scratch(self._items))
        self._items, self._size_bytes = [], 0

    def __iter__(self) -> Iterator[bytes]:
        if not self._runs:
            self._items.sort()
            return iter(self._items)
        if self._items:
            self._end_run()  # Whoever reads them needs the memory.
        for run in self._runs:
            run.seek(0)
        return chain.from_iterable(_merged(self._runs))


def _merged(runs: list[IO[bytes]]) -> Iterator[list[bytes]]:
    """Many lines at a time, since `sort` merges several times as fast as `heapq`."""
    waiting = {run: run.readlines(_BUFFER_BYTES) for run in runs}
    while waiting := {run: lines for run, lines in waiting.items() if lines}:
        # No line that is still to be read comes before this one.
        bound, ready = min(lines[-1] for lines in waiting.values()), []
        for run, lines in waiting.items():
            stop = bisect_right(lines, bound)
            ready += lines[:stop]
            waiting[run] = lines[stop:] or run.readlines(_BUFFER_BYTES)
        yield sorted(ready)


def sortable(key: str) -> bytes:
    """A sort key as bytes that have no newline and sort as it does. UTF-8 never uses the bytes from 0xF5 up."""
    return key.encode().translate(_PAST_NEWLINE) + b"\0"


def unsortable(key: bytes) -> str:
    """The sort key again, from its bytes without the final NUL."""
    return key.translate(_BACK).decode()


# Shifts every byte past the newline, and NUL too, which leaves NUL free to end the key.
_PAST_NEWLINE = bytes(min(255, byte + (1 if byte < 9 else 2)) for byte in range(256))
_BACK = bytes.maketrans(_PAST_NEWLINE, bytes(range(256)))
