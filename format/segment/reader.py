"""Reading a segment, a block at a time, through a function that reads byte ranges."""

import threading
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from math import inf
from operator import itemgetter
from typing import Any, TypeVar
from zlib import crc32

import orjson
import zstandard

from pail.format.errors import Damaged
from pail.format.records import Entry, Record, finish, sort_key, to_line
from pail.format.segment import layout
from pail.format.segment.terms import block_postings
from pail.format.upgrade import lacks_terms, upgraded

FRAME_MAGIC = zstandard.MAGIC_NUMBER.to_bytes(4, "little")
TAIL_BYTES = 64 << 10
RUN_BYTES = 1 << 20  # The most that one read fetches when blocks are read in a row.
_MAX_CACHED_BLOCKS = 128
_MAX_PARSED_BLOCKS = 32
_MAX_CACHED_PAGES = 1024
_MAX_FRAME_HEADER_BYTES = 18

# Takes an offset and a size, and returns those bytes.
RangeReader = Callable[[int, int], bytes]
_T = TypeVar("_T")
_Postings = tuple[Sequence[int], Sequence[float], Sequence[int]]
# What a structure that passed its checksum but has the wrong shape raises.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError)


class _OfThread(threading.local):
    """A decompressor costs more to make than a page does to unpack, and two threads may not share one."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_this_thread = _OfThread()


def _line_key(line: bytes) -> str:
    return sort_key(orjson.loads(line))


def _upgraded(entry: Entry) -> Entry:
    key, _, record = entry
    if "op" not in record or (new := upgraded(record)) is record:
        return entry
    return key, to_line(new := finish(new)), new


def _rows(rows: Any, *types: type | tuple[type, ...]) -> list[list[Any]]:
    if not isinstance(rows, list) or not set(map(type, rows)) <= {list}:
        raise ValueError("no table")
    for column, allowed in zip(zip(*rows, strict=True), types, strict=True) if rows else ():
        if not all(issubclass(found, allowed) for found in set(map(type, column))):
            raise ValueError("a row of the wrong shape")
    return rows


def _parse_directory(data: bytes) -> list[list[Any]]:
    return _rows(orjson.loads(data), str, int, int, int, int)


def _parse_posting_pages(data: bytes) -> list[list[Any]]:
    return _rows(orjson.loads(data), int, (int, float), int, int, int)


def _parse_summary(data: bytes) -> dict[str, dict[str, Any]]:
    summary: dict[str, dict[str, Any]] = orjson.loads(data)
    for own in summary.values():
        if set(map(type, [own["subjects"], *own["predicates"].values(), *own["top_subjects"].values()])) != {int}:
            raise ValueError("a count that is none")
    return summary


class Segment:
    """Every byte is checked against a CRC-32 before it is used. Safe to share between threads."""

    layer = ""  # Where several stores are read as one: that of its records.

    def __init__(self, name: str, size_bytes: int, read: RangeReader) -> None:
        self.name = name
        self.size_bytes = size_bytes
        self.read = read
        self._blocks: dict[int, list[bytes]] = {}
        self._parsed: dict[int, list[Entry]] = {}
        self._pages: dict[tuple[int, str], Any] = {}
        seal = layout.seal_of(name)
        if seal and seal[0] != size_bytes:
            raise self.damaged(f"it has {size_bytes} bytes where its name says {seal[0]}")
        self._tail_offset = max(0, size_bytes - TAIL_BYTES)
        self._tail = read(self._tail_offset, size_bytes - self._tail_offset) if size_bytes else b""
        if len(self._tail) < layout.TRAILER.size or not self._tail.endswith(layout.SIGNATURE):
            raise self.damaged("its index is missing")
        root_bytes, checksum, _ = layout.TRAILER.unpack(self._tail[-layout.TRAILER.size :])
        self._page([size_bytes - layout.TRAILER.size - root_bytes, root_bytes, checksum], self._load_root)

    def _load_root(self, data: bytes) -> bool:
        root = orjson.loads(data)
        if root["format"] > layout.FORMAT_VERSION:
            raise Damaged(f"segments/{self.name} is in format {root['format']}", "upgrade Pail", "newer_format")
        self.records, self.assertions = int(root["records"]), int(root["assertions"])
        self.store_wide, self.citing, self.blocks = int(root["store_wide"]), int(root["citing"]), int(root["blocks"])
        self.newest, self.erasures = str(root["newest"]), str(root["erasures"])
        self._directory = _rows(root["directory"], str, int, int, int, int, int)
        self._postings_at, self._summary_at = _rows([root["postings"], root["summary"]], int, int, int)
        self.is_outdated = root["format"] < layout.FORMAT_VERSION
        self._lacks_terms = lacks_terms(root)
        if not 0 <= self.blocks <= self.size_bytes or bool(self.blocks) != bool(self._directory):
            raise ValueError("a wrong number of blocks")
        return True

    def damaged(self, cause: str) -> Damaged:
        return Damaged(
            f"segments/{self.name} is damaged: {cause}",
            "run `pail lint --fix` to keep what is intact, then `pail sync` with a backup to fetch the rest",
            file=self.name,
        )

    def _bytes(self, offset: int, size_bytes: int) -> bytes:
        if offset < 0 or size_bytes < 0 or offset + size_bytes > self.size_bytes:
            raise self.damaged("its index points outside the file")
        if offset >= self._tail_offset:
            return self._tail[offset - self._tail_offset : offset - self._tail_offset + size_bytes]
        return self.read(offset, size_bytes)

    def _unpack(self, frame: bytes, offset: int, checksum: int) -> bytes:
        if crc32(frame) != checksum:
            raise self.damaged(f"the checksum of the frame at byte {offset} does not match")
        try:
            if 0 <= zstandard.frame_content_size(frame) <= layout.MAX_UNPACKED_BYTES:
                return _this_thread.decompressor.decompress(frame)
        except zstandard.ZstdError:
            pass
        raise self.damaged(f"the frame at byte {offset} does not unpack")

    def _page(self, place: Sequence[int], parse: Callable[[bytes], _T]) -> _T:
        offset, size_bytes, checksum = place
        page: _T | None = self._pages.get((offset, parse.__name__))
        if page is None:
            try:
                page = parse(self._unpack(self._bytes(offset, size_bytes), offset, checksum))
            except _MALFORMED:
                raise self.damaged(f"the index page at byte {offset} is malformed") from None
            if len(self._pages) >= _MAX_CACHED_PAGES:
                self._pages.clear()
            self._pages[offset, parse.__name__] = page
        return page

    @cached_property
    def summary(self) -> dict[str, dict[str, Any]]:
        """For each agent: `subjects` (a count), and records by `predicates` and by `top_subjects`."""
        return self._page(self._summary_at, _parse_summary)

    @cached_property
    def _block_starts(self) -> Counter[str]:
        rows = (row for index in range(len(self._directory)) for row in self._directory_page(index)[1])
        return Counter(row[0][: row[0].rfind("\0") + 1] for row in rows)

    def long_slots(self, least_blocks: int) -> list[str]:
        """The key prefixes of the slots with which at least so many blocks start. This reads no block."""
        return [
            prefix for prefix, count in self._block_starts.items() if count >= least_blocks and prefix.count("\0") == 3
        ]

    # Blocks. A row of the directory is the block's first key, first ordinal, offset, size and checksum.

    def _directory_page(self, index: int) -> tuple[int, list[list[Any]]]:
        _, _, first, *place = self._directory[index]
        return first, self._page(place, _parse_directory)

    def _row(self, number: int) -> list[Any]:
        if not 0 <= number < self.blocks:
            raise self.damaged(f"its index names a block {number} that it lacks")
        first, rows = self._directory_page(max(0, bisect_right(self._directory, number, key=itemgetter(2)) - 1))
        if not 0 <= number - first < len(rows):
            raise self.damaged(f"its index names a block {number} that it lacks")
        return rows[number - first]

    def _last_block(self, column: int, bound: str | int, search: Callable[..., int]) -> int:
        index = search(self._directory, bound, key=itemgetter(column)) - 1
        if index < 0:
            return -1
        first, rows = self._directory_page(index)
        number = first + search(rows, bound, key=itemgetter(column)) - 1
        if not -1 <= number < self.blocks:
            raise self.damaged(f"its index names a block {number} that it lacks")
        return number

    def blocks_between(self, low: str, high: str) -> range:
        """The blocks that may hold keys from `low` up to, and not including, `high`."""
        return range(max(0, self._last_block(0, low, bisect_left)), self._last_block(0, high, bisect_left) + 1)

    def first_ordinal(self, number: int) -> int:
        """How many records come before a block."""
        return self._row(number)[1] if number < self.blocks else self.records

    def lines(self, number: int) -> list[bytes]:
        lines = self._blocks.get(number)
        if lines is None:
            _, _, offset, size_bytes, checksum = self._row(number)
            lines = self._unpack(self._bytes(offset, size_bytes), offset, checksum).splitlines(keepends=True)
            if len(self._blocks) >= _MAX_CACHED_BLOCKS:
                self._blocks.clear()
            self._blocks[number] = lines
        return lines

    def stream(self, numbers: Sequence[int]) -> Iterator[list[bytes]]:
        """The lines of each of these blocks, which ascend. Neighbours are fetched in one read."""
        if len(numbers) <= 1 or (len(numbers) <= 4 and all(number in self._blocks for number in numbers[:1])):
            yield from map(self.lines, numbers)
            return
        position = 0
        while position < len(numbers):
            run = [self._row(numbers[position])]
            for number in numbers[position + 1 : position + 1024]:
                row = self._row(number)
                if row[2] - run[0][2] > RUN_BYTES or row[2] - run[-1][2] - run[-1][3] > TAIL_BYTES:
                    break
                run.append(row)
            start = run[0][2]
            data = self._bytes(start, run[-1][2] + run[-1][3] - start)
            for number, (_, _, offset, size_bytes, checksum) in zip(numbers[position:], run, strict=False):
                frame = data[offset - start : offset - start + size_bytes]
                lines = self._unpack(frame, offset, checksum).splitlines(keepends=True)
                if len(numbers) <= 4:
                    self._blocks[number] = lines
                yield lines
            position += len(run)

    def parse(self, lines: Iterable[bytes]) -> list[Entry]:
        try:
            entries = [(sort_key(record := orjson.loads(line)), line, record) for line in lines]
            return list(map(_upgraded, entries)) if self.is_outdated else entries
        except _MALFORMED:
            raise self.damaged("a block holds a line that is no record") from None

    def _position(self, lines: list[bytes], key: str) -> int:
        try:
            return bisect_left(lines, key, key=_line_key)
        except _MALFORMED:
            raise self.damaged("a block holds a line that is no record") from None

    def entries(self, numbers: Sequence[int] | None = None) -> Iterator[Entry]:
        """The records of these blocks, or of all."""
        if numbers is None or len(numbers) > _MAX_PARSED_BLOCKS:
            return chain.from_iterable(map(self.parse, self.stream(range(self.blocks) if numbers is None else numbers)))
        return chain.from_iterable(self._parsed_blocks(numbers))

    def _parsed_blocks(self, numbers: Sequence[int]) -> Iterator[list[Entry]]:
        """They are kept, since one answer looks up many records in the same few blocks."""
        known = [self._parsed.get(number) for number in numbers]
        missing = self.stream([number for number, entries in zip(numbers, known, strict=True) if entries is None])
        for number, entries in zip(numbers, known, strict=True):
            if entries is None:
                if len(self._parsed) >= _MAX_PARSED_BLOCKS:
                    self._parsed.clear()
                entries = self._parsed[number] = self.parse(next(missing))
            yield entries

    def checked_entries(self) -> Iterator[Entry]:
        """All the records, for a caller that will delete the file: they must be in order, and as many as it says."""
        last, count = "", 0
        for entry in self.entries():
            if entry[0] < last:
                raise self.damaged("its records are out of order")
            last, count = entry[0], count + 1
            yield entry
        if count != self.records:
            raise self.damaged(f"it has {count} records where its index says {self.records}")

    def between(self, low: str, high: str) -> Iterator[Entry]:
        numbers = self.blocks_between(low, high)
        if len(numbers) == 1 and (entries := self._parsed.get(numbers[0])):
            yield from entries[bisect_left(entries, (low,)) : bisect_left(entries, (high,))]
            return
        for number, lines in zip(numbers, self.stream(numbers), strict=True):
            start = self._position(lines, low) if number == numbers[0] else 0
            yield from self.parse(lines[start : self._position(lines, high) if number == numbers[-1] else None])

    def backwards(self, low: str, high: str, skipped: Sequence[range] = ()) -> Iterator[Entry]:
        for number in reversed(self.blocks_between(low, high)):
            if any(number in run for run in skipped):
                continue
            yield from (entry for entry in reversed([*self.entries([number])]) if low <= entry[0] < high)

    def ordinal_of(self, key: str) -> int:
        """How many records sort before `key`."""
        number = self._last_block(0, key, bisect_left)
        return 0 if number < 0 else self.first_ordinal(number) + self._position(self.lines(number), key)

    def record_at(self, ordinal: int) -> Record:
        number = self._last_block(1, ordinal, bisect_right)
        lines, position = self.lines(number), ordinal - self.first_ordinal(number)
        if not 0 <= position < len(lines):
            raise self.damaged(f"it has no record {ordinal}")
        return self.parse([lines[position]])[0][2]

    # Postings.

    def postings(
        self, term: int, low: float = -inf, high: float = inf, *, descending: bool = False
    ) -> Iterator[tuple[float, int]]:
        """The order and the block of each posting of `term` from `low` to `high`, inclusive."""
        if self._lacks_terms:
            every = self._postings_from_blocks
            found = every[bisect_left(every, (term, low)) : bisect_right(every, (term, high, inf))]
            yield from ((order, number) for _, order, number in (reversed(found) if descending else found))
            return
        pages = self._page(self._postings_at, _parse_posting_pages)
        first = max(0, bisect_left(pages, (term, low), key=itemgetter(0, 1)) - 1)
        indexes = range(first, bisect_right(pages, (term, high), key=itemgetter(0, 1)))
        for index in reversed(indexes) if descending else indexes:
            terms, orders, numbers = self._page(pages[index][2:], _parse_postings)
            start, stop = bisect_left(terms, term), bisect_right(terms, term)
            rows = range(bisect_left(orders, low, start, stop), bisect_right(orders, high, start, stop))
            for row in reversed(rows) if descending else rows:
                yield orders[row], numbers[row]

    @cached_property
    def _postings_from_blocks(self) -> list[tuple[int, float, int]]:
        blocks = ([record for _, _, record in self.parse(lines)] for lines in self.stream(range(self.blocks)))
        return sorted(
            (*posting, number) for number, records in enumerate(blocks) for posting in block_postings(records)
        )

    def check_index(self) -> None:
        """Read every page of the index."""
        self.summary  # noqa: B018
        pages = self._page(self._postings_at, _parse_posting_pages)
        for row in pages:
            self._page(row[2:], _parse_postings)
        for index in range(len(self._directory)):
            self._directory_page(index)

    def chunks(self) -> Iterator[bytes]:
        """The whole file. Raises at its end if it is not what its name promises."""
        checksum = 0
        for offset in range(0, self.size_bytes, 8 * RUN_BYTES):
            chunk = self._bytes(offset, min(8 * RUN_BYTES, self.size_bytes - offset))
            checksum = crc32(chunk, checksum)
            yield chunk
        seal = layout.seal_of(self.name)
        if seal and seal[1] != checksum:
            raise self.damaged("its checksum does not match its name")


def _parse_postings(data: bytes) -> _Postings:
    count, rest = divmod(len(data), layout.POSTING_BYTES)
    if rest:
        raise ValueError("a partial posting")
    page = memoryview(data)
    terms = layout.unpack_column("I", page[: 4 * count])
    orders = layout.unpack_column("d", page[4 * count : 12 * count])
    numbers = layout.unpack_column("I", page[12 * count :])
    return terms, orders, numbers


def salvage_lines(data: bytes) -> Iterator[bytes]:
    """The lines of every block in a damaged segment whose own zstd checksum still holds, found without the index."""
    offset, view = data.find(FRAME_MAGIC), memoryview(data)
    while offset >= 0:
        try:
            frame = zstandard.get_frame_parameters(view[offset : offset + _MAX_FRAME_HEADER_BYTES])
            if frame.has_checksum and frame.content_size <= layout.MAX_UNPACKED_BYTES:
                # This allocates the size that the frame declares and no more, and ignores what follows the frame.
                block = zstandard.ZstdDecompressor().decompress(view[offset:], allow_extra_data=True)
                if block.startswith(b'{"') and block.endswith(b"}\n"):
                    yield from block.splitlines(keepends=True)
        except zstandard.ZstdError:
            pass
        offset = data.find(FRAME_MAGIC, offset + 1)
