"""Writing a segment: sorted records in small zstd frames, then their index in a skippable frame."""

from array import array
from collections.abc import Callable, Iterator
from heapq import heappush, heappushpop
from typing import Any
from zlib import crc32

import orjson
import zstandard

from pail.format import segment_layout as layout
from pail.format.records import NAMELESS_PREFIX, STORE_WIDE_PREFIX, Record
from pail.format.terms import Posting, own_postings, stated_term, time_term
from pail.format.times import Time, to_seconds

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
        self.predicates: dict[str, int] = {}
        self.top: list[tuple[int, str]] = []

    def add_subject(self, subject: str, records: int) -> None:
        self.subjects += 1
        (heappush if len(self.top) < TOP_SUBJECTS else heappushpop)(self.top, (records, subject))

    def as_dict(self) -> dict[str, Any]:
        top = {subject: records for records, subject in sorted(self.top, reverse=True)}
        return {"subjects": self.subjects, "predicates": self.predicates, "top_subjects": top}


class SegmentWriter:
    """Feed `add` in sort-key order, then call `finish`. Memory grows by 16 bytes a posting and no more."""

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
        self._subject: tuple[str, str, str] | None = None
        self._subject_records = 0
        self._last_key = ""
        # The open block.
        self._lines: list[bytes] = []
        self._first_key = ""
        self._block_bytes = 0
        self._postings: set[Posting] = set()
        self._latest: dict[tuple[str, str], Time] = {}
        self._stated: set[tuple[str, str]] = set()

    def add(self, key: str, line: bytes, record: Record) -> None:
        if key < self._last_key:
            raise ValueError("records must be added in order of their sort keys")
        self._last_key = key
        if self._block_bytes + len(line) > BLOCK_BYTES and self._lines:
            self._close_block()
        if not self._lines:
            self._first_key = key
        self._lines.append(line)
        self._block_bytes += len(line)
        self._postings.update(own_postings(record))
        self.records += 1
        if key[0] == STORE_WIDE_PREFIX:
            self._store_wide += 1
        elif key[0] != NAMELESS_PREFIX:
            self._count(key, record)

    def _count(self, key: str, record: Record) -> None:
        agent, subject, predicate, times = key.split("\0")
        column, latest = (agent, predicate), max(times[:27], times[27:54])
        if latest > self._latest.get(column, ""):
            self._latest[column] = latest
        if "source" not in record:
            self._stated.add(column)
        if "because" in record or "evidence" in record:
            self._citing += 1
        if self._subject is None or self._subject[1] != subject or self._subject[0] != agent:
            self._close_subject()
            self._subject = (agent, subject, record["subject"])
            if agent not in self._summaries:
                self._summaries[agent] = _AgentSummary()
        self._subject_records += 1
        predicates = self._summaries[agent].predicates
        predicates[predicate] = predicates.get(predicate, 0) + 1
        if "op" not in record:
            self._assertions += 1

    def _close_subject(self) -> None:
        if self._subject is not None:
            self._summaries[self._subject[0]].add_subject(self._subject[2], self._subject_records)
        self._subject_records = 0

    def _close_block(self) -> None:
        by_agent: dict[str, Time] = {}
        for (agent, predicate), latest in self._latest.items():
            self._postings.add((time_term(agent, predicate), to_seconds(latest)))
            by_agent[agent] = max(latest, by_agent.get(agent, ""))
        self._postings.update((time_term(agent), to_seconds(latest)) for agent, latest in by_agent.items())
        self._postings.update((stated_term(*column), 0.0) for column in self._stated)
        self._newest = max([self._newest, *by_agent.values()])
        terms, orders = zip(*self._postings, strict=True)
        self._terms.extend(terms)
        self._orders.extend(orders)
        self._numbers.extend([len(self._blocks)] * len(terms))
        frame = self._compress(b"".join(self._lines))
        self._blocks.append(
            [self._first_key, self.records - len(self._lines), self.size_bytes, len(frame), crc32(frame)]
        )
        self._emit(frame)
        self._lines, self._block_bytes, self._postings, self._latest, self._stated = [], 0, set(), {}, set()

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
        if self._lines:
            self._close_block()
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
        root = {
            "format": layout.FORMAT_VERSION,
            "records": self.records,
            "assertions": self._assertions,
            "store_wide": self._store_wide,
            "citing": self._citing,
            "blocks": len(self._blocks),
            "newest": self._newest,
            "erasures": erasures,
            "directory": directory,
            "postings": page(orjson.dumps(postings)),
            "summary": page(orjson.dumps({agent: summary.as_dict() for agent, summary in self._summaries.items()})),
        }
        _, root_bytes, root_checksum = page(orjson.dumps(root))
        pages.extend(layout.TRAILER.pack(root_bytes, root_checksum, layout.SIGNATURE))
        self._emit(layout.SKIPPABLE_HEADER.pack(layout.SKIPPABLE_MAGIC, len(pages)))
        self._emit(bytes(pages))
