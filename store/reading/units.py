"""Units: the records that the fold needs to be right about a subject, one of its slots, or some values of that."""

from collections.abc import Iterator, Sequence

from pail.format.records import AGENT_INFERRED, Record, fold_order, key_prefix, key_range, starts_later
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.segment.long_slots import is_plain, without
from pail.format.times import NEVER, Time
from pail.format.values import Value, value_key
from pail.store.reading.snapshot import Snapshot, Span, merge_entries
from pail.store.reading.valueless import Valueless

# A slot (one predicate of one subject) that spans more blocks than this is not read whole if part of it will do.
MAX_WHOLE_SLOT_BLOCKS = 4
ALWAYS: Time = ""


class Units:
    """A unit is right about the beliefs that hold, and about every change from `since` on."""

    def __init__(self, snapshot: Snapshot, schema: Schema, horizon: Time, as_of: Time | None) -> None:
        self._snapshot, self._schema, self._horizon, self._as_of = snapshot, schema, horizon, as_of or NEVER
        self._valueless: dict[str, Valueless] = {}  # By slot.

    def _scan(self, agent: str, subject: str, predicate: str | None = None) -> list[Record]:
        return [record for _, _, record in self._snapshot.scan(key_prefix(agent, subject, predicate))]

    def is_long(self, agent: str, subject: str, predicate: str | None) -> bool:
        return self._snapshot.blocks_spanned(key_prefix(agent, subject, predicate)) > MAX_WHOLE_SLOT_BLOCKS

    def of_subject(self, agent: str, subject: str, since: Time) -> list[Record]:
        prefix = key_prefix(agent, subject)
        names = self._snapshot.long_predicates(prefix) if since and self.is_long(agent, subject, None) else ()
        if not names or "" in names or any(map(is_wide_guess, self._scan(agent, subject, ""))):
            return self._scan(agent, subject)
        apart = {member for name in names for member in self._schema.family(name)}
        records = [r for _, _, r in self._snapshot.sample(prefix) if r.get("predicate") not in apart]
        for name in sorted({min(self._schema.family(name)) for name in names}):
            records += [r for r in self.of_slot(agent, subject, name, (), since) if r.get("predicate") in apart]
        return records

    def of_slot(
        self,
        agent: str,
        subject: str,
        predicate: str,
        values: Sequence[Value],
        since: Time,
        record: Record | None = None,
    ) -> list[Record]:
        """With a `record`, it is right about the belief that this is part of, too."""
        subject_wide = self._scan(agent, subject, "")
        if any(map(is_wide_guess, subject_wide)):
            return self._scan(agent, subject)  # Whether it is held back depends on all of the subject.
        family, records = self._schema.family(predicate), None
        if any(self.is_long(agent, subject, member) for member in family):

            def from_end(value: Value | None, others: Sequence[Record]) -> list[Record]:
                from pail.store.reading.slot_ends import Question, SlotEnd

                question = Question(agent, subject, family, value, self._horizon, self._as_of, since, record)
                return SlotEnd(self._snapshot, self._schema, question, others).records()

            if not all(map(self._schema.holds_many, family)):
                records = from_end(None, subject_wide) if since else None
            elif values or since == NEVER:
                records, repeated = (
                    self._with_values(agent, subject, family, values, since)
                    if values
                    else self._unexpired(agent, subject, family)
                )
                others = [r for r in records if "value" not in r or "target" in r] + subject_wide
                for value in repeated:
                    records += [r for r in from_end(value, others) if "value" in r and "target" not in r]
            if records and any(map(is_wide_guess, records)):
                records = None
        if records is None:
            records = [record for member in family for record in self._scan(agent, subject, member)]
        return [record for record in records if "predicate" in record] + subject_wide

    def _with_values(
        self, agent: str, subject: str, family: Sequence[str], values: Sequence[Value], since: Time
    ) -> tuple[list[Record], list[Value]]:
        """The records of the values that were seldom stated, with all that may end one; and the other values."""
        prefixes = {name: key_prefix(agent, subject, name) for name in family}
        by_key = {value_key(value): value for value in values}

        def is_repeated(value: Value) -> bool:
            blocks = (self._snapshot.count_blocks([_span(agent, name, value)], prefixes[name]) for name in family)
            return sum(blocks) > MAX_WHOLE_SLOT_BLOCKS

        def states_one(record: Record) -> bool:
            return "value" in record and "target" not in record and value_key(record["value"]) in by_key

        repeated = [by_key.pop(key) for key, value in list(by_key.items()) if since and is_repeated(value)]
        records: list[Record] = []
        for name, prefix in prefixes.items():
            spans = [_span(agent, name, value) for value in by_key.values()]
            stated = [record for _, _, record in self._snapshot.find(spans, prefix, only=states_one)]
            if prefix not in self._valueless:
                self._valueless[prefix] = Valueless(self._snapshot, agent, name, prefix, MAX_WHOLE_SLOT_BLOCKS)
            valueless = self._valueless[prefix]
            # The ids of a repeated value are not known yet, so any record may name one.
            records += stated + (valueless.all() if repeated else valueless.bearing_on(stated))
        return records, repeated

    def _unexpired(self, agent: str, subject: str, family: Sequence[str]) -> tuple[list[Record], list[Value]]:
        """As `_with_values` for every value that may still hold. What has expired or only repeats is not read."""
        snapshot, records = self._snapshot, list[Record]()
        passed = []
        for name in family:
            prefix = key_prefix(agent, subject, name)
            runs = [snapshot.recent_between(*key_range(prefix))]
            for segment in snapshot.segments.values():
                idle = snapshot.idle_blocks(segment, prefix, self._horizon, repeats=self._as_of == NEVER)
                passed += [(segment, name, idle)] if idle else []
                numbers = without(segment.blocks_between(*key_range(prefix)), idle + snapshot.dead_blocks(segment))
                runs.append([entry for entry in segment.entries(numbers) if entry[0].startswith(prefix)])
            records += [record for _, _, record in snapshot.visible(merge_entries(runs))]
        values = {
            value_key(r["value"]): r["value"]
            for r in records
            if passed and "value" in r and r.get("valid_to", NEVER) > self._horizon
        }

        def was_passed(value: Value) -> bool:
            found = ((idle, [n for _, n in s.postings(*_span(agent, name, value))]) for s, name, idle in passed)
            return any(without(numbers, idle) != numbers for idle, numbers in found)

        repeated = {key: value for key, value in values.items() if was_passed(value)}
        kept = [r for r in records if "value" not in r or "target" in r or value_key(r["value"]) not in repeated]
        return kept, list(repeated.values())

    def blocks_that_may_hold(self, agent: str, subject: str, predicate: str) -> int:
        prefix, segments = key_prefix(agent, subject, predicate), self._snapshot.segments.values()
        snapshot, repeats = self._snapshot, self._as_of == NEVER
        idle = (
            snapshot.idle_blocks(s, prefix, self._horizon, repeats=repeats) + snapshot.dead_blocks(s) for s in segments
        )
        return sum(
            len(without(s.blocks_between(*key_range(prefix)), runs)) for s, runs in zip(segments, idle, strict=True)
        )

    def is_plain_before(self, agent: str, subject: str, predicate: str, start: Record) -> bool:
        """Whether each record before `start` is a plain assertion, so that every belief was replaced by the next."""
        prefix = key_prefix(agent, subject, predicate)

        def records() -> Iterator[Record]:
            yield from self._scan(agent, subject, "")
            yield from (record for _, _, record in self._snapshot.recent_between(*key_range(prefix)))
            for segment in self._snapshot.segments.values():
                slot = segment.long_slots.get(prefix)
                passed = (slot.plain if slot else []) + self._snapshot.dead_blocks(segment)
                numbers = without(segment.blocks_between(*key_range(prefix)), passed)
                yield from (record for key, _, record in segment.entries(numbers) if key.startswith(prefix))

        return all(
            is_plain(r) or (fold_order(r) >= fold_order(start) and not starts_later(r))
            for r in filter(self._snapshot.counts, records())
        )


def _span(agent: str, predicate: str, value: Value) -> Span:
    term, order = terms.value_posting(agent, predicate, value)
    return Span(term, order, order)


def is_wide_guess(record: Record) -> bool:
    """An inferred retraction of a whole predicate or subject."""
    retracts = "retract" in (record.get("op"), record.get("was"))
    return retracts and record.get("source") == AGENT_INFERRED and not {"value", "mark", "target"}.intersection(record)
