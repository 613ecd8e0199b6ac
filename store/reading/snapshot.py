"""The set of records that a store held at one moment, and the ways to find some of them."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from heapq import merge
from itertools import chain
from math import inf
from typing import Any, NamedTuple

from pail.format.erasure import Erasures
from pail.format.errors import Damaged
from pail.format.records import (
    STORE_WIDE_PREFIX,
    Entry,
    Record,
    agent_of,
    cited_ids,
    fold_order,
    has_subject,
    key_range,
    newest_by,
    short_id,
    to_entry,
    touched,
)
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.segment.long_slots import LongSlot, without
from pail.format.segment.reader import Segment
from pail.format.times import NEVER, Time
from pail.format.wal import Wal
from pail.format.writes import COMPENSATES, Undos
from pail.store.backends.interface import FileInfo
from pail.store.reading.recent import RecentIndex
from pail.store.reading.write_index import WriteIndex


class Span(NamedTuple):
    """The postings of one term, from a lowest to a highest order."""

    term: int
    low: float = -inf
    high: float = inf


def merge_entries(runs: Sequence[Iterable[Entry]]) -> Iterator[Entry]:
    """Sorted runs as one, with each line once."""
    last = b""
    for entry in runs[0] if len(runs) == 1 else merge(*runs):
        if entry[1] != last:
            last = entry[1]
            yield entry


class Snapshot:
    """Immutable. Every record that it hands out has had the erasures applied, and is of no undone write."""

    def __init__(
        self,
        wal: dict[FileInfo, Wal],
        segments: dict[FileInfo, Segment],
        damaged: dict[FileInfo, Damaged] | None = None,
        unwritten: Sequence[Entry] = (),
    ) -> None:
        self.wal = wal
        self.segments = segments
        self.damaged = damaged or {}
        self._unwritten = unwritten
        self.recent = list(merge_entries([sorted([*(e for file in wal.values() for e in file.entries), *unwritten])]))
        self._recent_index = RecentIndex(self.recent)
        self.derived: dict[object, Any] = {}  # For whatever else is worth working out once for a snapshot.

    def plus(self, records: Iterable[Record]) -> "Snapshot":
        """The snapshot as it would be with these records too."""
        entries = [to_entry(record) for record in records]
        snapshot = Snapshot(self.wal, self.segments, self.damaged, [*self._unwritten, *entries])
        if not any(key.startswith(STORE_WIDE_PREFIX) for key, _, _ in entries):
            for name in ("all_store_wide", "undos", "store_wide", "schema", "erasures", "settings"):
                setattr(snapshot, name, getattr(self, name))
        return snapshot

    def under(self, undos: Undos) -> "Snapshot":
        """The snapshot as it would be if these were its undos."""
        snapshot = copy(self)
        for name in ("store_wide", "schema", "settings", "has_rules"):
            vars(snapshot).pop(name, None)
        snapshot.undos, snapshot.derived = undos, {}
        return snapshot

    def as_known(self, time: Time | None) -> "Snapshot":
        """Without the undos that were made after `time`."""
        if not self.undos or self.undos.records[-1]["recorded_at"] <= (time or NEVER):
            return self
        return self.under(Undos(self.undos.records, time or NEVER))

    def restoring(self, writes: Collection[str]) -> "Snapshot":
        """As if these writes were not undone."""
        undos = copy(self.undos)
        undos.undone = {write: by for write, by in undos.undone.items() if write not in writes}
        return self.under(undos)

    def with_undone(self) -> "Snapshot":
        """With every record that the files hold, whether it counts or not."""
        return self.under(Undos([])) if self.undos else self

    @cached_property
    def undos(self) -> Undos:
        return Undos(self.all_store_wide)

    def counts(self, record: Record) -> bool:
        """False for a record that was undone, and for one that is only there for readers who know no undo."""
        if not self.undos:
            return True
        if COMPENSATES in record or self.undos.takes_back(record):
            return False
        if record.get("op") == "erased" and "write" not in record:
            # A purge by such a reader drops the name of the write, so what hides the stub from it has to serve.
            twins = self._may_have_id(record["id"])
            hiding = (twin for twin in twins if twin.get("kind") == "undone" and COMPENSATES in twin)
            return not any(fold_order(t) == fold_order(record) and not self.undos.takes_back(t) for t in hiding)
        return True

    @cached_property
    def store_wide(self) -> list[Record]:
        """The definitions, rules, settings, erasures and undos that count, oldest first."""
        return list(filter(self.counts, self.all_store_wide)) if self.undos else self.all_store_wide

    @cached_property
    def all_store_wide(self) -> list[Record]:
        low, high = STORE_WIDE_PREFIX, "\1"
        runs = [segment.between(low, high) for segment in self.segments.values() if segment.store_wide]
        return [record for _, _, record in merge_entries([self.recent_between(low, high), *runs])]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {name: record.get("value") for name, record in newest_by("name", "setting", self.store_wide).items()}

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.store_wide, strict=self.settings.get("strict") is True)

    @cached_property
    def erasures(self) -> Erasures:
        return Erasures(self.store_wide)

    @cached_property
    def has_rules(self) -> bool:
        return any(record["op"] == "rule" for record in self.store_wide)

    @cached_property
    def has_citations(self) -> bool:
        """Whether any record has `because` or `evidence`."""
        return any(s.citing for s in self.segments.values()) or any(cited_ids(r) for r in self._recent_statements)

    @cached_property
    def newest(self) -> Time:
        """The latest time in any record about a subject."""
        return max([*(s.newest for s in self.segments.values()), *map(touched, self._recent_statements)], default="")

    @cached_property
    def _recent_statements(self) -> list[Record]:
        return [record for _, _, record in self.recent if has_subject(record)]

    def predicate_counts(self) -> dict[str, dict[str, int]]:
        """For each agent, how many records each predicate has. Ended ones count, and duplicates may."""
        return self._predicate_counts

    @cached_property
    def _predicate_counts(self) -> dict[str, dict[str, int]]:
        counts: dict[str, dict[str, int]] = {}
        for segment in self.segments.values():
            for agent, summary in segment.summary.items():
                own = counts.setdefault(agent, {})
                for predicate, records in summary["predicates"].items():
                    own[predicate] = own.get(predicate, 0) + records
        for record in self._recent_statements:
            own, predicate = counts.setdefault(agent_of(record), {}), record.get("predicate", "")
            own[predicate] = own.get(predicate, 0) + 1
        return counts

    def agents(self) -> list[str]:
        return sorted(self.predicate_counts())

    def predicates(self, agent: str) -> list[str]:
        return sorted(filter(None, self.predicate_counts().get(agent, ())))

    def visible(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """These entries in the same order, with stubs for the erased, less the nameless stubs and the undone."""
        if self.undos:
            entries = (entry for entry in entries if self.counts(entry[2]))
        if not self.erasures:
            yield from entries
            return
        for entry in entries:
            if (kept := self.erasures.apply(entry[2])) is entry[2]:
                yield entry
            elif "subject" in kept:
                yield to_entry(kept)

    def recent_between(self, low: str, high: str) -> list[Entry]:
        return self._recent_index.between(low, high)

    def long_slot(self, segment: Segment, prefix: str) -> LongSlot | None:
        """What a segment says of a slot, as far as no undo has made that untrue."""
        slot = segment.long_slots.get(prefix)
        if slot and slot.repeating and self.undos:
            return slot.apart_from(self._undone_blocks(segment)[0])
        return slot

    def idle_blocks(self, segment: Segment, prefix: str, time: Time, *, repeats: bool) -> list[list[int]]:
        """Runs of a slot's blocks that have expired by `time`; with `repeats`, the insides of repeating runs too."""
        slot = self.long_slot(segment, prefix)
        return slot.idle(time, repeats=repeats) if slot else []

    def dead_blocks(self, segment: Segment) -> list[list[int]]:
        """Runs of blocks in which no record counts."""
        return self._undone_blocks(segment)[1] if self.undos and segment.has_write_terms else []

    def _undone_blocks(self, segment: Segment) -> tuple[list[int], list[list[int]]]:
        if (key := ("undone blocks", segment.name)) not in self.derived:
            self.derived[key] = WriteIndex(segment).undone_blocks(self.undos.undone)
        blocks: tuple[list[int], list[list[int]]] = self.derived[key]
        return blocks

    def long_predicates(self, prefix: str) -> set[str]:
        """The predicates of the long slots of the subject with this prefix."""
        return self._long_predicates.get(prefix, set())

    @cached_property
    def _long_predicates(self) -> dict[str, set[str]]:
        by_subject: dict[str, set[str]] = {}
        for slot in (slot for segment in self.segments.values() for slot in segment.long_slots):
            agent, subject, predicate, _ = slot.split("\0")
            by_subject.setdefault(f"{agent}\0{subject}\0", set()).add(predicate)
        return by_subject

    def scan(self, prefix: str) -> Iterator[Entry]:
        """The records whose sort keys start with `prefix`, streamed in that order."""
        low, high = key_range(prefix)
        return self._with_recent(prefix, [segment.between(low, high) for segment in self.segments.values()])

    def sample(self, prefix: str) -> Iterator[Entry]:
        """As `scan`, but of each long slot only some records."""
        if not self._long_predicates:
            return self.scan(prefix)
        blocks = ((s, _sampled(s, s.blocks_between(*key_range(prefix)))) for s in self.segments.values())
        return self._with_recent(
            prefix, [(e for e in s.entries(some) if e[0].startswith(prefix)) for s, some in blocks]
        )

    def _with_recent(self, prefix: str, runs: list[Iterable[Entry]]) -> Iterator[Entry]:
        low, high = key_range(prefix)
        if recent := self.recent_between(low, high):
            runs.append(recent)
        return self.visible(merge_entries(runs))

    def scan_backwards(self, low: str, high: str) -> Iterator[Entry]:
        runs = [segment.backwards(low, high) for segment in self.segments.values()]
        return self.visible(merge_entries([merge(self.recent_between(low, high)[::-1], *runs, reverse=True)]))

    def everything(self) -> Iterator[Entry]:
        """Every record once, of every agent, the store-wide ones first. Those that do not count are among them."""
        entries = merge_entries([self.recent, *(segment.entries() for segment in self.segments.values())])
        return merge_entries([self.erasures.rewrite(entries)])

    def blocks_spanned(self, prefix: str) -> int:
        """The most blocks that any one segment spends on `prefix`, or that the WAL would."""
        in_segments = (len(segment.blocks_between(*key_range(prefix))) for segment in self.segments.values())
        return max([self._recent_index.blocks_spanned(prefix), *in_segments])

    def blocks_with(self, segment: Segment, spans: Iterable[Span], prefix: str) -> list[int]:
        """The blocks under `prefix` that have a posting in a span."""
        within = segment.blocks_between(*key_range(prefix)) if prefix else range(segment.blocks)
        if len(within) <= 1:
            return list(within)
        return sorted({number for span in spans for _, number in segment.postings(*span) if number in within})

    def count_blocks(self, spans: Sequence[Span], prefix: str) -> int:
        """How many of those there are in all segments."""
        return sum(len(self.blocks_with(segment, spans, prefix)) for segment in self.segments.values())

    def find(
        self,
        spans: Sequence[Span],
        prefix: str = "",
        *,
        sampling: bool = False,
        only: Callable[[Record], bool] | None = None,
    ) -> Iterator[Entry]:
        """In order, the records under `prefix` with a posting in one of the spans, among others from their blocks.

        With `sampling`, only some of those of each long slot. With `only`, those that pass it, also once erased.
        """
        recent = (entry for span in spans for entry in self._recent_index.with_posting(prefix, *span))
        runs: list[Iterable[Entry]] = [sorted(recent)]
        for segment in self.segments.values():
            numbers = self.blocks_with(segment, spans, prefix)
            runs.append(segment.entries(_sampled(segment, numbers) if sampling else numbers))
        if only is None:
            return self.visible(entry for entry in merge_entries(runs) if entry[0].startswith(prefix))
        runs = [(entry for entry in run if entry[0].startswith(prefix) and only(entry[2])) for run in runs]
        return (entry for entry in self.visible(merge_entries(runs)) if only(entry[2]))

    def _mentioning(self, term: int, text: str) -> Iterator[Record]:
        """The segments' records with `term`, among others whose lines hold `text`. Parses no other line."""
        needle = text.encode() if text.isprintable() and not {'"', "\\"}.intersection(text) else b""
        for segment in self.segments.values():
            for _, number in segment.postings(term):
                yield from (r for _, _, r in segment.parse(line for line in segment.lines(number) if needle in line))

    def _may_have_id(self, record_id: str) -> Iterator[Record]:
        return chain(self._recent_index.with_id(record_id), self._mentioning(terms.id_term(record_id), record_id))

    def with_id(self, record_id: str) -> list[Record]:
        """The records that have this id, or this short form of one."""
        found = self._may_have_id(record_id)
        return [self.erasures.apply(r) for r in found if record_id in (r["id"], short_id(r["id"])) and self.counts(r)]

    def citing(self, record_id: str) -> list[Record]:
        """The records that name this id in `because` or `evidence`."""
        in_segments = self._mentioning(terms.cites_term(record_id), record_id)
        found = map(self.erasures.apply, chain(self._recent_index.citing(record_id), in_segments))
        return [
            record for record in found if has_subject(record) and record_id in cited_ids(record) and self.counts(record)
        ]


def _sampled(segment: Segment, numbers: Sequence[int]) -> list[int]:
    """These blocks, but only the first of those in each long slot."""
    firsts = ((bisect_left(numbers, slot.blocks[0]), slot.blocks[1]) for slot in segment.long_slots.values())
    return without(
        numbers, [(numbers[at] + 1, last) for at, last in firsts if at < len(numbers) and numbers[at] < last]
    )
