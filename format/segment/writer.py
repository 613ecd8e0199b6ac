"""Writing a segment: sorted records in small zstd frames, then their index in a skippable frame."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import heappush, heappushpop
from typing import Any
from zlib import crc32

import orjson
import zstandard

from pail.format.records import NAMELESS_PREFIX, Entry, Record
from pail.format.segment import layout
from pail.format.segment.long_slots import LongSlotFinder
from pail.format.segment.terms import block_postings, write_postings
from pail.format.times import Time

BLOCK_BYTES = 16 << 10
BLOCKS_PER_PAGE = 128
POSTINGS_PER_PAGE = 2048
TOP_SUBJECTS = 32
# Below this, sorting in Python is quicker than importing numpy.
_NUMPY_POSTINGS = 200_000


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
    """Run through `write`, then call `finish`. Memory grows by 16 bytes a posting and no more."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.size_bytes = 0
        self.checksum = 0
        self.records = 0
        self._write = write
        self._compress = zstandard.ZstdCompressor(level=3, write_checksum=True).compress
        self._blocks: list[list[Any]] = []
        self._terms, self._orders, self._numbers = array("I"), array("d"), array("I")
        self._newest: Time = ""
        self._store_wide = self._assertions = self._citing = 0
        self._summaries: dict[str, _AgentSummary] = {}
        # The subject that is being counted, what its keys start with, and its agent's summary.
        self._subject, self._owner, self._summary = "", NAMELESS_PREFIX, _AgentSummary()
        self._subject_records = 0
        self._last_key = ""
        self._long_slots = LongSlotFinder()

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
        self._count(keys[first:stop], records[first:stop])
        self._long_slots.add(len(self._blocks), keys[0], keys[-1], records)
        terms, orders = zip(*block_postings(records), *write_postings(records), strict=True)
        self._terms.extend(terms)
        self._orders.extend(orders)
        self._numbers.extend([len(self._blocks)] * len(terms))
        frame = self._compress(b"".join(lines))
        self._blocks.append([keys[0], self.records, self.size_bytes, len(frame), crc32(frame)])
        self.records += len(block)
        self._emit(frame)

    def _count(self, keys: Sequence[str], records: Sequence[Record]) -> None:
        """Add records that have a subject to the root's counts and to the summaries."""
        self._assertions += sum(["op" not in record for record in records])
        self._citing += sum(["because" in record or "evidence" in record for record in records])
        self._newest = max(
            [self._newest, *[r["recorded_at"] for r in records], *[r.get("observed_at", "") for r in records]]
        )
        owner = self._owner
        for key, record in zip(keys, records, strict=True):
            if not key.startswith(owner):
                self._close_subject()
                agent, subject, _ = key.split("\0", 2)
                owner, self._subject = f"{agent}\0{subject}\0", record["subject"]
                self._summary = self._summaries.get(agent) or self._summaries.setdefault(agent, _AgentSummary())
            self._subject_records += 1
            self._summary.predicates[record.get("predicate", "")] += 1
        self._owner = owner

    def _close_subject(self) -> None:
        if self._subject_records:
            self._summary.add_subject(self._subject, self._subject_records)
        self._subject_records = 0

    def _emit(self, data: bytes) -> None:
        self._write(data)
        self.size_bytes += len(data)
        self.checksum = crc32(data, self.checksum)

    def _posting_pages(self) -> Iterator[tuple[int, float, bytes]]:
        if len(self._terms) < _NUMPY_POSTINGS:
            postings = sorted(zip(self._terms, self._orders, self._numbers, strict=True))
            for start in range(0, len(postings), POSTINGS_PER_PAGE):
                terms, orders, numbers = zip(*postings[start : start + POSTINGS_PER_PAGE], strict=True)
                yield terms[0], orders[0], b"".join(map(layout.pack_column, "IdI", (terms, orders, numbers)))
            return
        import numpy

        columns = [numpy.asarray(column) for column in (self._terms, self._orders, self._numbers)]
        order = numpy.lexsort((columns[1], columns[0]))  # Stable, and block numbers already ascend.
        for start in range(0, len(order), POSTINGS_PER_PAGE):
            rows = order[start : start + POSTINGS_PER_PAGE]
            page = [column[rows].astype(kind) for column, kind in zip(columns, ("<u4", "<f8", "<u4"), strict=True)]
            yield int(page[0][0]), float(page[1][0]), b"".join(column.tobytes() for column in page)

    def finish(self, erasures: str) -> None:
        """`erasures` is the fingerprint of the erasures that were applied to these records."""
        self._close_subject()
        pages = bytearray()
        start = self.size_bytes + layout.SKIPPABLE_HEADER.size

        def page(data: bytes) -> list[int]:
            frame = self._compress(data)
            pages.extend(frame)
            return [start + len(pages) - len(frame), len(frame), crc32(frame)]

        postings = [[term, order, *page(data)] for term, order, data in self._posting_pages()]
        directory = [
            [*self._blocks[first][:2], first, *page(orjson.dumps(self._blocks[first : first + BLOCKS_PER_PAGE]))]
            for first in range(0, len(self._blocks), BLOCKS_PER_PAGE)
        ]
        long_slots = self._long_slots.as_dict()
        root = {
            "format": layout.FORMAT_VERSION,
            "records": self.records,
            "assertions": self._assertions,
            "store_wide": self._store_wide,
            "citing": self._citing,
            "blocks": len(self._blocks),
            "newest": self._newest,
            "erasures": erasures,
            "writes": True,
            "sorts": True,
            "directory": directory,
            "long_slots": page(orjson.dumps(long_slots)) if long_slots else None,
            "postings": page(orjson.dumps(postings)),
            "summary": page(orjson.dumps({agent: summary.as_dict() for agent, summary in self._summaries.items()})),
        }
        _, root_bytes, root_checksum = page(orjson.dumps(root))
        pages.extend(layout.TRAILER.pack(root_bytes, root_checksum, layout.SIGNATURE))
        self._emit(layout.SKIPPABLE_HEADER.pack(layout.SKIPPABLE_MAGIC, len(pages)))
        self._emit(bytes(pages))
