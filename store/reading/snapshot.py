"""The set of records that a store held at one moment, and the ways to find some of them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from heapq import merge
from itertools import chain
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple

from pail.format.effective import Effective
from pail.format.erasure import Erasures
from pail.format.errors import Damaged
from pail.format.records import (
    STORE_WIDE_PREFIX,
    Entry,
    Record,
    agent_of,
    cited_ids,
    has_subject,
    key_prefix,
    key_range,
    short_id,
    to_entry,
    touched,
)
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.segment.reader import Segment
from pail.format.times import NEVER, Time
from pail.format.values import Value
from pail.format.wal import Wal
from pail.store.backends.interface import FileInfo
from pail.store.reading.recent import RecentIndex
from pail.store.reading.store_wide import StoreWide
from pail.store.reading.write_index import WriteIndex

_SAMPLED_BLOCKS = 16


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
    """Immutable. It hands out records as they count, unless a method says `stored`.

    `checkpoint_files` gives the contents of those in indexes/. `inherited` are definitions from other stores.
    """

    def __init__(
        self,
        wal: dict[FileInfo, Wal],
        segments: dict[FileInfo, Segment],
        damaged: dict[FileInfo, Damaged] | None = None,
        unwritten: Sequence[Entry] = (),
        checkpoint_files: Callable[[], Sequence[bytes]] = tuple,
        inherited: Sequence[Record] = (),
    ) -> None:
        self.inherited = inherited
        self.wal = wal
        self.segments = segments
        self.damaged = damaged or {}
        self.checkpoint_files = checkpoint_files
        self._unwritten = unwritten
        self._undone_too = self.is_layered = False
        self.recent = list(merge_entries([sorted([*(e for file in wal.values() for e in file.entries), *unwritten])]))
        self._recent_index = RecentIndex(self.recent)
        self.derived: dict[object, Any] = {}  # For whatever else is worth working out once for a snapshot.

    # Other looks at the same files.

    def plus(self, records: Iterable[Record]) -> "Snapshot":
        """The snapshot as it would be with these records too."""
        entries = [to_entry(record) for record in records]
        snapshot = Snapshot(
            self.wal, self.segments, self.damaged, [*self._unwritten, *entries], self.checkpoint_files, self.inherited
        )
        snapshot.is_layered = self.is_layered
        if not any(key.startswith(STORE_WIDE_PREFIX) for key, _, _ in entries):
            snapshot.effective = self.effective
        return snapshot

    def within(self, wal: Collection[FileInfo], segments: Collection[FileInfo]) -> "Snapshot":
        """Only the records of these files, as they count in the whole."""
        some = {file: self.wal[file] for file in wal}, {file: self.segments[file] for file in segments}
        part = Snapshot(*some, checkpoint_files=self.checkpoint_files)
        part.effective = self.effective
        return part

    def without_segments(self, names: Collection[str]) -> "Snapshot":
        part = self._under(self.effective)
        part.segments = {file: segment for file, segment in self.segments.items() if file.name not in names}
        return part

    def _under(self, effective: Effective) -> "Snapshot":
        snapshot = copy(self)
        snapshot.effective, snapshot.derived = effective, {}
        return snapshot

    def as_known(self, time: Time | None) -> "Snapshot":
        """Without the definitions, undos, renames and the like that were made after `time`."""
        stored, more_pins = self.effective.stored, self.effective.more_pins
        if all(record["recorded_at"] <= (time or NEVER) for record in chain(stored, more_pins())):
            return self
        return self._under(Effective(stored, time or NEVER, (), more_pins))

    def restoring(self, writes: Collection[str]) -> "Snapshot":
        """As if these writes were not undone."""
        return self._under(Effective(self.effective.stored, NEVER, writes, self.effective.more_pins))

    def with_undone(self) -> "Snapshot":
        """Hands out the records of undone writes too."""
        if not self.effective.undone:
            return self
        snapshot = self._under(self.effective)
        snapshot._undone_too = True
        return snapshot

    # What is true of the whole store.

    @cached_property
    def effective(self) -> Effective:
        parts = [segment for segment in self.segments.values() if segment.store_wide]
        runs = [self.recent_between(STORE_WIDE_PREFIX, "\1"), *(StoreWide.of(one).all_but_pins for one in parts)]

        def more_pins() -> list[Record]:
            return [record for one in parts for record in StoreWide.of(one).pins]

        stored = {line: record for _, line, record in sorted(chain(*runs), key=itemgetter(0))}
        return Effective([*self.inherited, *stored.values()], more_pins=more_pins)

    @property
    def store_wide(self) -> list[Record]:
        return self.effective.store_wide

    @property
    def settings(self) -> dict[str, Any]:
        return self.effective.settings

    @property
    def schema(self) -> Schema:
        return self.effective.schema

    @property
    def erasures(self) -> Erasures:
        return self.effective.erasures

    @property
    def has_rules(self) -> bool:
        if (key := "has rules") not in self.derived:
            self.derived[key] = any(record["op"] == "rule" for record in self.effective.declarations)
        return bool(self.derived[key])

    @cached_property
    def has_citations(self) -> bool:
        """Whether any record has `because`, `evidence` or `replaced_by`."""
        return any(s.citing for s in self.segments.values()) or any(cited_ids(r) for r in self._recent_statements)

    @cached_property
    def newest(self) -> Time:
        """The latest time in any record about a subject."""
        return max([*(s.newest for s in self.segments.values()), *map(touched, self._recent_statements)], default="")

    @cached_property
    def usual_time(self) -> Time:
        """About the median of when its statements were recorded, which no few wrong clocks can move.

        It is empty if they are too few to tell.
        """
        weighted = [(record["recorded_at"], 1.0) for record in self._recent_statements]
        for segment in self.segments.values():
            ordinals = range(segment.store_wide, segment.records)
            some = ordinals[:: max(1, len(ordinals) // _SAMPLED_BLOCKS)]
            weighted += [(segment.record_at(at)["recorded_at"], len(ordinals) / len(some)) for at in some]
        left = sum(weight for _, weight in weighted) / 2
        for time, weight in sorted(weighted) if len(weighted) > 2 else ():
            if (left := left - weight) <= 0:
                return str(time)
        return ""

    @cached_property
    def _recent_statements(self) -> list[Record]:
        return [record for _, _, record in self.recent if has_subject(record)]

    def predicate_counts(self) -> dict[str, dict[str, int]]:
        """For each agent, how many records each predicate has. Ended ones count, and duplicates may."""
        if (key := "predicate counts") not in self.derived:
            counts: dict[str, dict[str, int]] = {}
            summaries = (each for segment in self.segments.values() for each in segment.summary.items())
            stored = [(agent, name, n) for agent, summary in summaries for name, n in summary["predicates"].items()]
            stored += [(agent_of(record), record.get("predicate", ""), 1) for record in self._recent_statements]
            renames = self.effective.renames
            for agent, name, records in stored:
                own, today = counts.setdefault(agent, {}), renames.name(None, name) if renames else name
                # An old name that is no alias has been freed, and may hold records of its own.
                for each in {today, name} if today != name and name not in self.schema.aliases else (today,):
                    own[each] = own.get(each, 0) + records
            self.derived[key] = counts
        found: dict[str, dict[str, int]] = self.derived[key]
        return found

    def agents(self) -> list[str]:
        return sorted(self.predicate_counts())

    def predicates(self, agent: str) -> list[str]:
        return sorted(filter(None, self.predicate_counts().get(agent, ())))

    # The postings that lead to some records, under whatever names they are stored.

    def column(self, agent: str, predicate: str, since_s: float = -inf) -> list[Span]:
        return [Span(terms.time_term(agent, name), since_s) for name in self.stored_names(None, predicate)]

    def valued(self, agent: str, predicate: str, values: Iterable[Value]) -> list[Span]:
        if self.effective.renames and self.schema[predicate].type == "ref":
            values = [one for v in values for one in (self.stored_names(agent, v) if isinstance(v, str) else [v])]
        names = self.stored_names(None, predicate)
        postings = (terms.value_posting(agent, name, value) for value in values for name in names)
        return [Span(term, order, order) for term, order in postings]

    def stored_names(self, agent: str | None, name: str) -> list[str]:
        """Those under which an agent's subject, or with no agent a predicate, may be stored."""
        return self.effective.renames.stored_as(agent, name)

    def moved_from(self, low: str, high: str) -> list[tuple[str, str]]:
        """The other ranges of keys that may hold records of this range of one subject."""
        renames = self.effective.renames
        if not renames or low.count("\0") < 2:
            return []
        agent, subject, predicate = low.split("\0")[:3]
        slot, subjects = f"{agent}\0{subject}\0{predicate}", renames.stored_as(agent, subject)
        if low.count("\0") == 3 and high[: len(slot) + 1] in (slot + "\0", slot + "\1"):
            others = (f"{agent}\0{one}\0{name}" for one in subjects for name in renames.stored_as(None, predicate))
            return [(other + low[len(slot) :], other + high[len(slot) :]) for other in others if other != slot]
        prefixes = [key_prefix(agent, one) for one in subjects[1:]]
        return list(map(key_range, prefixes + [key_prefix(agent, subject, old) for old in renames.old_names(None)]))

    # Records.

    def of(self, record: Record) -> Record | None:
        """A stored record as it counts, if it does."""
        return record if self.effective.changes_nothing else self.effective.of(record, undone_too=self._undone_too)

    def visible(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """These stored entries as they count, in the same order, less the stubs that have no subject."""
        if self.effective.changes_nothing:
            yield from entries
            return
        for entry in entries:
            if (kept := self.of(entry[2])) is entry[2]:
                yield entry
            elif kept and "subject" in kept:
                yield to_entry(kept)

    def recent_between(self, low: str, high: str) -> list[Entry]:
        return self._recent_index.between(low, high)

    @property
    def _large_undone(self) -> list[str]:
        if (key := "large undone") not in self.derived:
            named = (
                write for undo in self.effective.undos if undo.get("small") is not True for write in undo["writes"]
            )
            self.derived[key] = list(self.effective.undone.keys() & named)
        writes: list[str] = self.derived[key]
        return writes

    def dead_blocks(self, segment: Segment) -> list[range]:
        """Runs of blocks in which no record counts."""
        if self._undone_too or not self._large_undone:
            return []
        if (key := ("dead blocks", segment.name)) not in self.derived:
            self.derived[key] = WriteIndex(segment).filled_by(self._large_undone)
        runs: list[range] = self.derived[key]
        return runs

    def stored(self, low: str, high: str, spans: Sequence[Span] | None = None) -> Iterator[Entry]:
        """The stored entries in a range of keys; with `spans`, those from the blocks that have such a posting."""
        if spans is None:
            runs: list[Iterable[Entry]] = [segment.between(low, high) for segment in self.segments.values()]
            recent = self.recent_between(low, high)
        else:
            found = (segment.entries(self._blocks(segment, spans, low, high)) for segment in self.segments.values())
            runs = [(entry for entry in entries if low <= entry[0] < high) for entries in found]
            recent = sorted(entry for span in spans for entry in self._recent_index.with_posting(low, high, *span))
        return merge_entries([*runs, recent] if recent else runs)

    def _alive(self, low: str, high: str, spans: Sequence[Span] | None) -> Iterator[Entry]:
        """As `stored`, without reading the blocks that an undo has emptied."""
        if spans is not None or not any(map(self.dead_blocks, self.segments.values())):
            return self.stored(low, high, spans)
        found = (segment.entries(self._blocks(segment, None, low, high)) for segment in self.segments.values())
        runs = [(entry for entry in entries if low <= entry[0] < high) for entries in found]
        return merge_entries([*runs, self.recent_between(low, high)])

    def between(
        self, low: str, high: str, spans: Sequence[Span] | None = None, only: Callable[[Record], bool] | None = None
    ) -> Iterator[Entry]:
        """In order, the records in a range of one agent's keys.

        With `spans`, those that have such a posting, among others from their blocks. With `only`, those that pass it.
        """
        entries = self._alive(low, high, spans)
        if self.effective.renames:
            entries = merge_entries([self._staying(entries), self._moved_to(low, high, spans)])
        else:
            entries = self.visible(entries if only is None else (entry for entry in entries if only(entry[2])))
        return entries if only is None else (entry for entry in entries if only(entry[2]))

    def _staying(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        return (kept for entry in entries for kept in self.visible([entry]) if kept[0] == entry[0])

    def _moved_to(self, low: str, high: str, spans: Sequence[Span] | None) -> list[Entry]:
        renames, agent = self.effective.renames, low.partition("\0")[0]
        if low.split("\0")[:2] == high.replace("\1", "\0").split("\0")[:2] and low.count("\0") >= 2:
            runs = [self._alive(*keys, spans) for keys in self.moved_from(low, high)]
        else:
            runs = [self._alive(*key_range(key_prefix(agent, old)), spans) for old in renames.old_names(agent)]
            if columns := [Span(terms.time_term(agent, old)) for old in renames.old_names(None)]:
                runs.append(self.stored(*key_range(key_prefix(agent)), columns if spans is None else spans))
        moved = (kept for entry in chain(*runs) for kept in self.visible([entry]) if kept[0] != entry[0])
        return sorted((entry for entry in moved if low <= entry[0] < high), key=lambda entry: entry[:2])

    def scan(self, prefix: str) -> Iterator[Entry]:
        """The records whose sort keys start with `prefix`, streamed in that order."""
        return self.between(*key_range(prefix))

    def find(self, spans: Sequence[Span], prefix: str, only: Callable[[Record], bool] | None = None) -> Iterator[Entry]:
        return self.between(*key_range(prefix), spans, only)

    def scan_backwards(self, low: str, high: str) -> Iterator[Entry]:
        runs = [segment.backwards(low, high, self.dead_blocks(segment)) for segment in self.segments.values()]
        entries = merge_entries([merge(self.recent_between(low, high)[::-1], *runs, reverse=True)])
        if not self.effective.renames:
            return self.visible(entries)
        return merge_entries([merge(self._staying(entries), self._moved_to(low, high, None)[::-1], reverse=True)])

    def everything(self) -> Iterator[Entry]:
        """Every stored record once, less what is erased: the store-wide ones first, and then each agent's."""
        entries = merge_entries([self.recent, *(segment.entries() for segment in self.segments.values())])
        return merge_entries([self.erasures.rewrite(entries)])

    def blocks_spanned(self, prefix: str) -> int:
        """The most blocks that any one segment spends on `prefix`, or that the WAL would."""
        return max(self.blocks_of(prefix))

    def blocks_of(self, prefix: str) -> list[int]:
        """How many the WAL would fill, and then how many each segment spans."""
        ranges = [key_range(prefix), *self.moved_from(*key_range(prefix))]
        stored = (len(segment.blocks_between(*keys)) for segment in self.segments.values() for keys in ranges)
        return [self._recent_index.blocks_spanned(prefix), *stored]

    def _blocks(self, segment: Segment, spans: Iterable[Span] | None, low: str, high: str) -> list[int]:
        within = segment.blocks_between(low, high)
        numbers: Iterable[int] = within
        if spans is not None and len(within) > 1:
            numbers = sorted({number for span in spans for _, number in segment.postings(*span) if number in within})
        dead = self.dead_blocks(segment)
        return [number for number in numbers if not any(number in run for run in dead)] if dead else list(numbers)

    def blocks_with(self, segment: Segment, spans: Iterable[Span], prefix: str) -> list[int]:
        """The blocks that may have records of `prefix` with a posting in a span."""
        ranges = [key_range(prefix), *self.moved_from(*key_range(prefix))]
        return sorted({number for keys in ranges for number in self._blocks(segment, spans, *keys)})

    def count_blocks(self, spans: Sequence[Span], prefix: str) -> int:
        """How many of those there are in all segments."""
        return sum(len(self.blocks_with(segment, spans, prefix)) for segment in self.segments.values())

    def _mentioning(self, term: int, text: str) -> Iterator[Record]:
        """The segments' records with `term`, among others whose lines hold `text`. Parses no other line."""
        needle = text.encode() if text.isprintable() and not {'"', "\\"}.intersection(text) else b""
        for segment in self.segments.values():
            for _, number in segment.postings(term):
                yield from (r for _, _, r in segment.parse(line for line in segment.lines(number) if needle in line))

    def stored_with_id(self, record_id: str) -> list[Record]:
        """The stored records that have this id, or this short form of one."""
        found = chain(self._recent_index.with_id(record_id), self._mentioning(terms.id_term(record_id), record_id))
        return [record for record in found if record_id in (record["id"], short_id(record["id"]))]

    def with_id(self, record_id: str) -> list[Record]:
        return list(filter(None, map(self.of, self.stored_with_id(record_id))))

    def targeting(self, record_id: str) -> list[Record]:
        """The retractions, reviews and the like that have this id as their `target`."""
        found = chain(
            self._recent_index.targeting(record_id), self._mentioning(terms.target_term(record_id), record_id)
        )
        return [r for r in map(self.of, found) if r and r.get("target") == record_id and r.get("op") != "mark"]

    def citing(self, record_id: str) -> list[Record]:
        """The records that name this id in `because`, `evidence` or `replaced_by`."""
        found = chain(self._recent_index.citing(record_id), self._mentioning(terms.cites_term(record_id), record_id))
        return [r for r in map(self.of, found) if r and has_subject(r) and record_id in cited_ids(r)]
