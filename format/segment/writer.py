"""Writing a segment: sorted records in small zstd frames, then their index in a skippable frame."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappush, heappushpop
from io import BytesIO
from typing import IO, Any
from zlib import crc32

import orjson
import zstandard

from pail.format.records import NAMELESS_PREFIX, Entry, Record
from pail.format.segment import layout
from pail.format.segment.postings import PostingSorter, Scratch
from pail.format.segment.terms import Column, column_postings, columns_of, id_terms, write_postings
from pail.format.times import Time

BLOCK_BYTES = 16 << 10
BLOCKS_PER_PAGE = 128
POSTINGS_PER_PAGE = 2048
TOP_SUBJECTS = 32
_COPY_BYTES = 1 << 20


class _AgentSummary:
    """What one agent's records are about, for a reader that must not scan them."""

    def __init__(self) -> None:
        self.subjects = 0
        self.predicates: defaultdict[str, int] = defaultdict(int)
        self.top: list[tuple[int, str]] = []

    def add_subject(self, subject: str, records: int) -> None:
        self.subjects += 1
        (heappush if len(self.top) < TOP_SUBJECTS else heappushpop)(self.top, (records, subject))

    def as_dict(self) -> dict[str, Any]:
        top = {subject: records for records, subject in sorted(self.top, reverse=True)}
        return {"subjects": self.subjects, "predicates": self.predicates, "top_subjects": top}


class SegmentWriter:
    """Run through `write`, then call `finish`. Until then the index waits in files that `scratch` opens."""

    def __init__(self, write: Callable[[bytes], object], scratch: Scratch = BytesIO) -> None:
        self.size_bytes = 0
        self.checksum = 0
        self.records = 0
        self._write, self._scratch = write, scratch
        self._compress = zstandard.ZstdCompressor(level=3, write_checksum=True).compress
        self._blocks = 0
        self._rows: list[list[Any]] = []  # Of the page of the directory that is being filled.
        self._directory: list[tuple[list[Any], bytes]] = []  # Where each full page starts, and its frame.
        self._postings = PostingSorter(scratch)
        self._newest: Time = ""
        self._store_wide = self._assertions = self._citing = 0
        self._summaries: defaultdict[str, _AgentSummary] = defaultdict(_AgentSummary)
        # The subject that is being counted, and the key at which its records end.
        self._agent = self._subject = self._subject_end = ""
        self._subject_records = 0
        self._last_key = ""

    def write(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        """Write entries that come in sort-key order, and yield each block of them once it is written."""
        block: list[Entry] = []
        block_bytes = 0
        for entry in entries:
            block_bytes += len(entry[1])
            if block_bytes > BLOCK_BYTES and block:
                self._write_block(block)
                yield block
                block, block_bytes = [], len(entry[1])
            block.append(entry)
        if block:
            self._write_block(block)
            yield block

    def _write_block(self, block: list[Entry]) -> None:
        keys, lines, records = zip(*block, strict=True)
        if keys[0] < self._last_key or list(keys) != sorted(keys):
            raise ValueError("records must be added in order of their sort keys")
        self._last_key = keys[-1]
        first, stop = bisect_left(keys, "\1"), bisect_left(keys, NAMELESS_PREFIX)
        self._store_wide += first
        self._count_records(columns := columns_of(records))
        self._count_subjects(keys, records, first, stop)
        ids, others = id_terms(records), [*column_postings(columns), *write_postings(records)]
        self._postings.add(self._blocks, [*ids, *[p[0] for p in others]], [0.0] * len(ids) + [p[1] for p in others])
        frame = self._compress(b"".join(lines))
        self._rows.append([keys[0], self.records, self.size_bytes, len(frame), crc32(frame)])
        self.records += len(block)
        self._blocks += 1
        self._emit(frame)
        if len(self._rows) == BLOCKS_PER_PAGE:
            self._close_directory_page()

    def _close_directory_page(self) -> None:
        if rows := self._rows:
            self._directory.append(([*rows[0][:2], self._blocks - len(rows)], self._compress(orjson.dumps(rows))))
        self._rows = []

    def _count_records(self, columns: Sequence[Column]) -> None:
        for agent, predicate, records, rare, latest in columns:
            self._summaries[agent].predicates[predicate] += len(records)
            self._assertions += len(records) - sum(["op" in record for record in rare])
            self._citing += sum(["because" in r or "evidence" in r or "replaced_by" in r for r in rare])
            self._newest = max(self._newest, latest)

    def _count_subjects(self, keys: Sequence[str], records: Sequence[Record], start: int, stop: int) -> None:
        """The first of them may go on from the last block."""
        while start < stop:
            if keys[start] >= self._subject_end:
                self._close_subject()
                self._agent, subject, _ = keys[start].split("\0", 2)
                self._subject, self._subject_end = records[start]["subject"], f"{self._agent}\0{subject}\1"
            end = bisect_left(keys, self._subject_end, start, stop)
            self._subject_records += end - start
            start = end

    def _close_subject(self) -> None:
        if self._subject_records:
            self._summaries[self._agent].add_subject(self._subject, self._subject_records)
        self._subject_records = 0

    def _emit(self, data: bytes) -> None:
        self._write(data)
        self.size_bytes += len(data)
        self.checksum = crc32(data, self.checksum)

    def finish(self, erasures: str) -> None:
        """`erasures` is the fingerprint of the erasures that were applied to these records."""
        self._close_subject()
        self._close_directory_page()
        with self._scratch() as index:
            self._write_index(index, erasures)
            self._emit(layout.SKIPPABLE_HEADER.pack(layout.SKIPPABLE_MAGIC, index.tell()))
            index.seek(0)
            while chunk := index.read(_COPY_BYTES):
                self._emit(chunk)

    def _write_index(self, index: IO[bytes], erasures: str) -> None:
        start = self.size_bytes + layout.SKIPPABLE_HEADER.size

        def placed(frame: bytes) -> list[int]:
            return [start + index.tell(), index.write(frame), crc32(frame)]

        def page(data: bytes) -> list[int]:
            return placed(self._compress(data))

        postings = [[term, order, *page(data)] for term, order, data in self._postings.pages(POSTINGS_PER_PAGE)]
        directory = [[*first, *placed(frame)] for first, frame in self._directory]
        root = {
            "format": layout.FORMAT_VERSION,
            "records": self.records,
            "assertions": self._assertions,
            "store_wide": self._store_wide,
            "citing": self._citing,
            "blocks": self._blocks,
            "newest": self._newest,
            "erasures": erasures,
            "directory": directory,
            "postings": page(orjson.dumps(postings)),
            "summary": page(orjson.dumps({agent: summary.as_dict() for agent, summary in self._summaries.items()})),
        }
        _, root_bytes, root_checksum = page(orjson.dumps(root))
        index.write(layout.TRAILER.pack(root_bytes, root_checksum, layout.SIGNATURE))
