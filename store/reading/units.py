"""Units: the records that the fold needs to be right about a subject, one of its slots, or some values of that.

There are two ways to get them: all of the records, or a checkpoint and what follows it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from pail.format.records import AGENT_INFERRED, Record, agent_of, key_prefix, key_range, sort_key
from pail.format.segment import terms
from pail.format.times import NEVER, Time
from pail.format.values import Value, text_key, value_key
from pail.store.reading.snapshot import Snapshot, Span

if TYPE_CHECKING:
    from pail.store.reading.checkpoints import Resumed

# A slot (one predicate of one subject) that spans more blocks than this is not read whole if part of it will do.
MAX_WHOLE_SLOT_BLOCKS = 4
# Looking up this many values takes as long as folding a block of records.
LOOKUPS_PER_BLOCK = 3
ALWAYS: Time = ""
_SLOTS_KEPT = 64


class Units:
    """A unit is right about the beliefs that hold, and about every change from `since` on."""

    def __init__(self, snapshot: Snapshot, horizon: Time) -> None:
        self._snapshot, self._schema, self._horizon = snapshot, snapshot.schema, horizon
        self._lookups = Counter[tuple[str, str, str]]()
        self._kept: dict[
            object, list[Record]
        ] = {}  # Whole slots and checkpoints, so that each is read, and folded, only once.
        # One answer may ask for many notes, which all share a slot.
        self._blocks_of = lru_cache(_SLOTS_KEPT)(snapshot.blocks_of)
        self._subject_wide = lru_cache(_SLOTS_KEPT)(partial(_records, snapshot, predicate=""))
        self._untargeted = lru_cache(_SLOTS_KEPT)(partial(_untargeted, snapshot))

    def _scan(self, agent: str, subject: str, predicate: str | None = None) -> list[Record]:
        return _records(self._snapshot, agent, subject, predicate)

    def is_long(self, agent: str, subject: str, predicate: str | None) -> bool:
        return max(self._blocks_of(key_prefix(agent, subject, predicate))) > MAX_WHOLE_SLOT_BLOCKS

    def predicates(self, agent: str, subject: str) -> Iterator[str]:
        """Those of a subject's records, from the last to the first, found by stepping back from one to the next."""
        low, high = key_range(key_prefix(agent, subject))
        while (entry := next(self._snapshot.scan_backwards(low, high), None)) and "predicate" in entry[2]:
            yield entry[2]["predicate"]
            high = key_prefix(agent, subject, entry[2]["predicate"])

    def of_subject(self, agent: str, subject: str, since: Time) -> list[Record]:
        if not since or not self.is_long(agent, subject, None) or not self.has_checkpoints():
            return self._scan(agent, subject)
        if any(map(is_wide_guess, self._scan(agent, subject, ""))):
            return self._scan(agent, subject)
        # A retraction of the whole subject is in several of these units. Before a cut, it ended nothing that is needed.
        names = sorted({min(self._schema.family(name)) for name in self.predicates(agent, subject)})
        return [record for name in names for record in self.of_slot(agent, subject, name, (), since)]

    def of_slot(self, agent: str, subject: str, predicate: str, values: Sequence[Value], since: Time) -> list[Record]:
        return self._of_slot(agent, subject, predicate, values, since, None, 0)

    def of_record(self, record: Record, since: Time, *, shared: bool = True) -> list[Record]:
        """Right about the belief that this record is part of.

        After many look-ups it is the whole slot, if one fold of that can be `shared` by them.
        """
        slot = (agent_of(record), text_key(record["subject"]), record["predicate"])
        self._lookups[slot] += shared
        values = [record["value"]] if "value" in record else []
        return self._of_slot(*slot, values, since, record, self._lookups[slot] if shared else 0)

    def _of_slot(
        self,
        agent: str,
        subject: str,
        predicate: str,
        values: Sequence[Value],
        since: Time,
        record: Record | None,
        lookups: int,
    ) -> list[Record]:
        family, whole = self._schema.family(predicate), (agent, text_key(subject), predicate)
        if whole in self._kept and (lookups or not values):
            return self._kept[whole]
        subject_wide = self._subject_wide(agent, subject)
        if any(map(is_wide_guess, subject_wide)):
            return self._whole(whole, self._scan(agent, subject), record)  # Whether it is held back depends on all.
        prefixes = [key_prefix(agent, subject, name) for name in family]
        counts = list(map(self._blocks_of, prefixes))
        blocks = sum(recent + sum(count - 1 for count in stored if count) for recent, *stored in counts)
        by_value = bool(values) and self._schema.keeps_values_apart(predicate)
        if max(map(max, counts)) > MAX_WHOLE_SLOT_BLOCKS:
            spans = [span for name in family for span in self._snapshot.valued(agent, name, values)] if by_value else []
            with_values = sum(self._snapshot.count_blocks(spans, one) for one in prefixes) if by_value else blocks
            is_few = by_value and with_values <= MAX_WHOLE_SLOT_BLOCKS * len(values)
            if not is_few or lookups > LOOKUPS_PER_BLOCK * MAX_WHOLE_SLOT_BLOCKS:
                resumed = self.resumed(agent, subject, predicate, since)
                if resumed and (record is None or resumed.covers(record)):
                    return self._kept.setdefault(id(resumed), [*resumed.start, *resumed.following])
        else:
            by_value = by_value and len(values) <= LOOKUPS_PER_BLOCK * blocks
        if by_value and lookups <= LOOKUPS_PER_BLOCK * blocks:
            records = [r for name in family for r in self._with_values(agent, subject, name, values)]
            if not any(map(is_wide_guess, records)):
                return records + subject_wide
        records = [record for name in family for record in self._scan(agent, subject, name)] + subject_wide
        return self._whole(whole, records, record)

    def _whole(self, slot: tuple[str, str, str], records: list[Record], asked_about: Record | None) -> list[Record]:
        return self._kept.setdefault(slot, records) if asked_about else records

    def has_checkpoints(self) -> bool:
        from pail.store.reading.checkpoints import Checkpoints

        return bool(self._snapshot.checkpoint_files()) and not Checkpoints.of(self._snapshot).is_empty

    def resumed(self, agent: str, subject: str, predicate: str, since: Time = NEVER) -> "Resumed | None":
        """The slot's checkpoint and what follows it, if that is enough for the horizon and for `since`."""
        if not since or not self._snapshot.checkpoint_files():
            return None
        from pail.store.reading.checkpoints import Checkpoints, Slot

        resumed = Checkpoints.of(self._snapshot).resume(Slot.of(self._snapshot, agent, subject, predicate))
        return resumed if resumed and resumed.checkpoint.cut < min(since, self._horizon) else None

    def _with_values(self, agent: str, subject: str, predicate: str, values: Sequence[Value]) -> list[Record]:
        """The values of a many-valued predicate do not touch each other, so the index can pick out some of them.

        With them come the retractions of all values, the records that name one of them, and so on.
        """
        snapshot, prefix, keys = self._snapshot, key_prefix(agent, subject, predicate), set(map(value_key, values))
        spans = snapshot.valued(agent, predicate, values)

        def states_one(record: Record) -> bool:
            return "value" in record and "target" not in record and value_key(record["value"]) in keys

        # A retraction may name a belief by a confirmation that was undone since.
        stated = [record for _, _, record in snapshot.with_undone().find(spans, prefix, states_one)]
        # Until a purge has rewritten its file, a text that it blanked is indexed by what it said before.
        lengths = {len(value) for value in values if isinstance(value, str)}
        for one in sorted(one for length in lengths for one in snapshot.erasures.ids_by_length.get(length, ())):
            blanked = (r for r in snapshot.with_undone().with_id(one) if sort_key(r).startswith(prefix))
            stated += [record for record in blanked if states_one(record) and record not in stated]
        wide = self._untargeted(agent, predicate, prefix)
        records = [record for record in stated if not snapshot.effective.is_undone(record)] + wide
        known = ids = {record["id"] for record in (*stated, *wide)}
        while ids:
            naming = [r for one in ids for r in snapshot.targeting(one) if sort_key(r).startswith(prefix)]
            records += naming
            ids = {record["id"] for record in naming} - known
            known = known | ids
        return records


def _records(snapshot: Snapshot, agent: str, subject: str, predicate: str | None) -> list[Record]:
    return [record for _, _, record in snapshot.scan(key_prefix(agent, subject, predicate))]


def _untargeted(snapshot: Snapshot, agent: str, predicate: str, prefix: str) -> list[Record]:
    """The slot's records that neither a value nor a target leads to."""
    spans = [Span(terms.wide_term(agent, name)) for name in snapshot.stored_names(None, predicate)]
    found = (record for _, _, record in snapshot.find(spans, prefix))
    return [record for record in found if {"value", "target"}.isdisjoint(record) and record.get("op") != "mark"]


def is_wide_guess(record: Record) -> bool:
    """An inferred retraction of a whole predicate or subject."""
    retracts = "retract" in (record.get("op"), record.get("was"))
    return retracts and record.get("source") == AGENT_INFERRED and not {"value", "mark", "target"}.intersection(record)
