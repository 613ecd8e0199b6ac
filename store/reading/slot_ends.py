"""Reading a long slot from its end, only as far back as decides what holds, and past runs of mere confirmations."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from heapq import merge
from typing import NamedTuple

from pail.format.fold import is_stub_of_copy
from pail.format.records import (
    AGENT_INFERRED,
    NOTE,
    Entry,
    Record,
    cited_ids,
    fold_order,
    has_subject,
    key_prefix,
    observed,
    starts_later,
    statement,
)
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.segment.long_slots import only_confirms, without
from pail.format.segment.reader import Segment
from pail.format.times import NEVER, Time
from pail.format.values import Value, value_key
from pail.store.reading.snapshot import Snapshot, Span, merge_entries

# Whatever came earlier, the second of three values in a row starts a belief, and so all is known from the third on.
VALUES_THAT_SETTLE = 3
# Each try reads the blocks where the last one found that something else happened during a run. Then all are read.
MAX_TRIES = 5


class Question(NamedTuple):
    """What the records must be right about."""

    agent: str
    subject: str
    family: Sequence[str]
    value: Value | None  # For predicates that hold many.
    horizon: Time
    as_of: Time
    since: Time  # Every change from this time on, and not only what holds.
    record: Record | None  # The belief that this record is part of, too.


class _Gap(NamedTuple):
    """Blocks that were passed over. `before` and `after` are the records on either side."""

    segment: Segment
    prefix: str
    before: Record
    after: Record

    def holds(self, time: Time) -> bool:
        return observed(self.before) <= time <= observed(self.after)


class SlotEnd:
    def __init__(self, snapshot: Snapshot, schema: Schema, question: Question, others: Sequence[Record]) -> None:
        """`others` are the records beside the slot's own, or the value's own, that may bear on it."""
        self._snapshot, self._schema, self._question, self._others = snapshot, schema, question, others
        self._read_anyway: set[tuple[str, int]] = set()  # Blocks, by segment and number.
        self._repeats: set[object] = set()  # Records that do not count, since an earlier one has their id.
        self._gaps: list[_Gap] = []
        self._may_pass, self._is_settled = True, False

    def records(self) -> list[Record]:
        for _ in range(MAX_TRIES):
            records = self._back_to_what_settles()
            if not self._find_repeats(records) and not self._find_interruptions(records):
                # The record before a gap lasts until the one after it, as the records between them made it.
                lasts = {fold_order(gap.before): gap.after["valid_to"] for gap in self._gaps if "valid_to" in gap.after}
                return [{**r, "valid_to": lasts[fold_order(r)]} if fold_order(r) in lasts else r for r in records]
        self._may_pass = False
        return [*self._backwards()][::-1]

    # Reading.

    def _backwards(self) -> Iterator[Record]:
        question, snapshot = self._question, self._snapshot
        key = None if question.value is None else value_key(question.value)
        slots = []
        for predicate in question.family:
            prefix = key_prefix(question.agent, question.subject, predicate)
            high = prefix + question.as_of + "~"
            runs = [self._in_segment(segment, prefix, high) for segment in snapshot.segments.values()]
            entries = snapshot.visible(
                merge_entries([merge(snapshot.recent_between(prefix, high)[::-1], *runs, reverse=True)])
            )
            slots.append(r for _, _, r in entries if key is None or ("value" in r and value_key(r["value"]) == key))
        others = sorted(self._others, key=fold_order, reverse=True)
        return merge(*slots, (r for r in others if observed(r) <= question.as_of), key=fold_order, reverse=True)

    def _in_segment(self, segment: Segment, prefix: str, high: str) -> Iterator[Entry]:
        question, slot = self._question, self._snapshot.long_slot(segment, prefix)
        numbers: Sequence[int] = segment.blocks_between(prefix, high)
        if question.value is not None:
            term, order = terms.value_posting(question.agent, prefix.split("\0")[2], question.value)
            numbers = [
                n for n in self._snapshot.blocks_with(segment, [Span(term, order, order)], prefix) if n in numbers
            ]
        if dead := self._snapshot.dead_blocks(segment):
            numbers = without(numbers, dead)
        expired = slot.expired_by(min(question.horizon, question.since)) if slot else []
        position = len(numbers) - 1
        while position >= 0:
            number = numbers[position]
            if self._is_settled and (run := _run_with(expired, number)):
                position = bisect_left(numbers, run[0]) - 1
                continue
            entries = [entry for entry in segment.parse(segment.lines(number)) if prefix <= entry[0] < high]
            position -= 1
            run = _run_with(slot.repeating, number) if slot and self._may_pass and entries else None
            if run and observed(entries[0][2]) < question.since:
                landing = max([run[0], *(n for name, n in self._read_anyway if name == segment.name and n < number)])
                before = segment.parse(segment.lines(landing)[-1:])[0][2]
                if number - landing > 1 and not self._snapshot.erasures.may_reach(before):
                    self._gaps.append(_Gap(segment, prefix, before, entries[0][2]))
                    position = bisect_right(numbers, landing) - 1
            yield from reversed(entries)

    def _back_to_what_settles(self) -> list[Record]:
        question = self._question
        self._gaps, self._is_settled = [], False
        predicate = question.family[0]
        needed_from = min(question.since, observed(question.record) if question.record else NEVER)
        records: list[Record] = []
        values: list[str] = []
        following: Record | None = None
        guesses_hold: bool | None = None
        for record in self._backwards():
            if (fold_order(record), statement(record)) in self._repeats:
                continue
            records.append(record)
            if starts_later(record):
                needed_from = min(needed_from, record["recorded_at"])  # A retraction since then may have cancelled it.
                if observed(record) > question.horizon:
                    continue
            if record.get("op") in ("accept", "reject"):
                guesses_hold = False
            if guesses_hold is None and record.get("source") == AGENT_INFERRED:
                guesses_hold = self._has_only_guesses(predicate)
            is_sure = (
                len(question.family) == 1
                and not ("op" in record or "because" in record or starts_later(record))
                and not ("thread" in record and predicate == NOTE)
                and (guesses_hold or record.get("source") != AGENT_INFERRED)
                and self._schema.fits(predicate, record["value"])
            )
            if not is_sure or observed(record) >= needed_from:
                values = []
            else:
                values += [] if values[-1:] == [key := value_key(record["value"])] else [key]
                self._is_settled |= len(values) == VALUES_THAT_SETTLE or self._end_of(record, following) < needed_from
                # A note in a thread is a belief of its own, so an earlier one with this text may still hold.
                if self._is_settled and predicate != NOTE:
                    break
            following = record
        return records[::-1]

    def _end_of(self, record: Record, following: Record | None) -> Time:
        """When a record's belief ends, if that leaves nothing held before the next record."""
        until = min(self._question.horizon, observed(following) if following else NEVER)
        if record.get("valid_to", NEVER) <= until and not any(gap.before == record for gap in self._gaps):
            return str(record["valid_to"])
        if following and following.get("op") == "retract" and following.get("source") != AGENT_INFERRED:
            named = statement(following)
            if named.target == record["id"] or (not named.target and named.value in (None, value_key(record["value"]))):
                return observed(following)
        return NEVER

    def _has_only_guesses(self, predicate: str) -> bool:
        agent, subject = self._question.agent, self._question.subject
        stated = self._snapshot.find([Span(terms.stated_term(agent, predicate))], key_prefix(agent, subject, predicate))
        return all("source" in other for _, _, other in stated)

    # What can make a try wrong.

    def _find_repeats(self, records: Sequence[Record]) -> bool:
        """Of two records with one id and statement the earlier counts, and that one may not have been read."""
        known = len(self._repeats)
        for at, record in enumerate(records):
            is_inner = (
                0 < at < len(records) - 1
                and only_confirms(records[at - 1], record)
                and only_confirms(record, records[at + 1])
            )
            if not is_inner or (observed(record) >= self._question.since and (self._is_settled or self._gaps)):
                twins = self._snapshot.with_id(record["id"])
                twins = [one for one in twins if statement(one) == statement(record) or is_stub_of_copy(one, record)]
                if any(fold_order(twin) < fold_order(record) for twin in twins):
                    self._repeats.add((fold_order(record), statement(record)))
        if any(
            (fold_order(end), statement(end)) in self._repeats for gap in self._gaps for end in (gap.before, gap.after)
        ):
            self._may_pass = False
        return len(self._repeats) > known

    def _find_interruptions(self, records: Sequence[Record]) -> bool:
        """Whether something happened during a gap, or a record in it is named. If so, that block is read next time."""
        question, snapshot, known = self._question, self._snapshot, len(self._read_anyway)
        gaps = [gap for gap in self._gaps if records and observed(gap.after) >= observed(records[0])]
        if not gaps:
            return False
        named = [record["target"] for record in records if "target" in record]
        evidence = set()
        for _, _, citing in snapshot.find([Span(terms.citing_term(question.agent))]) if snapshot.has_citations else ():
            named += cited_ids(citing)
            evidence.add(citing.get("evidence", {}).get("id"))
        slot = key_prefix(question.agent, question.subject)
        own = [
            r
            for one in set(named)
            for r in snapshot.with_id(one)
            if has_subject(r) and key_prefix(*statement(r).slot[:2]) == slot
        ]
        if any(r["id"] in evidence and r.get("value") == question.value for r in own) or any(
            "because" in r for r in records
        ):
            # These end when something elsewhere does, at a time that is not known here.
            self._may_pass = False
            return True
        happenings = [
            *records,
            *(r for r in own if r.get("predicate") in question.family),
            *filter(None, [question.record]),
        ]
        for gap in gaps:
            ends = (fold_order(gap.before), fold_order(gap.after))
            times = {observed(r) for r in happenings if ends[0] < fold_order(r) < ends[1]}
            if "valid_to" not in gap.after:
                times.update(
                    r[end] for r in records for end in ("valid_to", "erased_at") if end in r and gap.holds(r[end])
                )
            for time in times:
                around = gap.segment.blocks_between(gap.prefix + time, gap.prefix + time + "~")
                self._read_anyway.update((gap.segment.name, n) for n in range(around.start, around.stop + 1))
        return len(self._read_anyway) > known


def _run_with(runs: Sequence[Sequence[int]], number: int) -> Sequence[int] | None:
    at = bisect_right(runs, number, key=lambda run: run[0]) - 1
    return runs[at] if at >= 0 and number <= runs[at][1] else None
