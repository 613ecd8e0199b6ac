"""Only the user's words carry the user's authority. This decides, at the write, what has to wait for review.

It compares what holds with and without some records, so it is the same for every way of making them.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from pail.format.beliefs import Belief
from pail.format.records import (
    AGENT_INFERRED,
    DEFAULT_SUBJECT,
    LAYER,
    SIGNS_OF_A_TASK,
    TASK_PREDICATES,
    USER_STATED,
    Record,
    agent_of,
)
from pail.format.times import NEVER, Time
from pail.format.values import text_key, value_text
from pail.store.reading.differences import differences, ends_nothing
from pail.store.reading.pins import pins
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock, origin, typed

NOT_TYPED = (
    "a pin changes at once only in the very words that the user has just typed; "
    "use those, or ask the user to run `pail pending list`"
)


def provenance(store: Store, record: Record) -> Record:
    """The fields that say how a new record came, and in a team's memory from whom. A copy keeps its own."""
    fields = {"via": origin.current().via, "author": store.author()}
    return {name: value for name, value in fields.items() if value and name not in record}


def _is_of_task(subject: str, predicate: str | None) -> bool:
    return predicate in TASK_PREDICATES and text_key(subject) != DEFAULT_SUBJECT


def mark_task_state(record: Record) -> None:
    """The fold holds back a guess against the user's word, unless the guess says that it is a task's state."""
    is_change = record.get("source") == AGENT_INFERRED and record.get("op") in (None, "retract")
    if is_change and _is_of_task(record["subject"], record.get("predicate")):
        record["task_state"] = True


def held_back(record: Record) -> Record:
    """A statement or a retraction as the proposal that waits in its place."""
    return record | {"op": "propose", "held": True} | ({"proposes": "retract"} if "op" in record else {})


class Authority:
    """The judge of one write to a store."""

    def __init__(self, store: Store) -> None:
        self._store, self._origin = store, origin.current()
        self._can_check_words = self._origin.is_from_host and typed.is_heard()

    def source_of(self, given: str | None) -> str:
        return given if given not in (None, USER_STATED) else self._origin.source or USER_STATED

    def watches(self, source: str | None) -> bool:
        """Whether a write from this source may have to wait at all."""
        return self._can_check_words or self.source_of(source) != USER_STATED

    def objects_to_row(self, view: View, earlier: Sequence[Record], record: Record) -> bool:
        """As `objects`, but quick for the usual row of a batch: a new note, or a new one of many values."""
        if ends_nothing(view, record):
            place = agent_of(record), record["subject"], record["predicate"], [record["value"]]
            views = [view, self._layered[0]] if self._layered else [view]
            if "thread" in record or not any(one.beliefs(*place) for one in views):
                return False
        return self.objects(view, earlier, [record], record.get("source"))

    def objects(
        self,
        view: View,
        earlier: Sequence[Record],
        records: Sequence[Record],
        source: str | None,
        affected: Sequence[Record] = (),
    ) -> bool:
        """Whether `records` may not take effect by themselves. `view` has the `earlier` records of their write.

        `affected` are stored records that they bear on.
        """
        whose = self.source_of(source)
        for before, after in self._comparisons(view, earlier, records) if self.watches(source) else ():
            if whose != USER_STATED and _overrules_user(before, after, [*records, *affected], whose):
                return True
            old, new = _pinned(before), _pinned(after)
            if old.keys() == new.keys():
                continue
            if not self._can_check_words:
                return True
            if not _person_asked(after, old, new):
                self._store.warn(NOT_TYPED)
                return True
        return False

    @cached_property
    def _layered(self) -> tuple[View, Record] | None:
        """All the memories of the project, and the field that puts a record in this one."""
        if (among := self._store.among()) is None:
            return None
        layers, layer = among
        return View(layers.read(lambda snapshot: snapshot, tolerant=True), clock.now()), {LAYER: layer} if layer else {}

    def _comparisons(
        self, view: View, earlier: Sequence[Record], records: Sequence[Record]
    ) -> Iterator[tuple[View, View]]:
        """Without the records and with them: in this memory and among the others; now, and when they start and stop."""
        pairs = [(view.snapshot, view.snapshot.plus(records))]
        if self._layered:
            layers, mark = self._layered
            before = layers.snapshot.plus([record | mark for record in earlier])
            pairs.append((before, before.plus([record | mark for record in records])))
        times = {time for r in records for time in (r.get("observed_at", ""), r.get("valid_to", ""))}
        for time in [view.now, *sorted(time for time in times if view.now < time < NEVER)]:
            yield from ((View(before, time), View(after, time)) for before, after in pairs)


def _overrules_user(before: View, after: View, records: Sequence[Record], source: str) -> bool:
    def outline(belief: Belief | None) -> object:
        return belief and (belief.source, belief.valid_to, belief.kind)

    def is_the_agents_to_update(belief: Belief) -> bool:
        is_own = source == AGENT_INFERRED and _is_of_task(belief.subject, belief.predicate)
        return is_own and any(before.beliefs(belief.agent, belief.subject, name) for name in SIGNS_OF_A_TASK)

    for old, _ in differences(before, after, records, outline=outline):
        if old and old.source == USER_STATED and not is_the_agents_to_update(old):
            # What the user said holds only because of something else goes with that, as the user asked.
            fate = after.belief_of(old.records[-1])
            if not (fate and fate.status == "unsupported"):
                return True
    return False


# Each pinned belief and the time since which it has been that, by all that a brief shows of it.
_Pinned = dict[object, tuple[Belief, Time]]


def _pinned(view: View) -> _Pinned:
    times = {r["target"]: r["recorded_at"] for r in view.snapshot.effective.pins}
    return {
        (b.identity, b.valid_to, b.status, *b.headings, None, *b.before): (
            b,
            max(times[target], b.records[0]["recorded_at"]),
        )
        for target, b in (pins(view, view.snapshot.agents()) if times else ())
    }


def _person_asked(after: View, old: _Pinned, new: _Pinned) -> bool:
    """Whether the person typed what is to be pinned, or else what is to go.

    The prompt must be later than the pins that go, or the one that asked for a pin would serve to remove it.
    """
    lost = [old[key] for key in old.keys() - new.keys()]
    gained = [new[key][0] for key in new.keys() - old.keys()]
    since = max((time for _, time in lost), default=None)
    lost_ids = {belief.id for belief, _ in lost}
    # What is left of a corrected note brings no new words.
    asked = [one for one in gained if not (one.ended_parts and one.id in lost_ids)] or [one for one, _ in lost]
    known = {DEFAULT_SUBJECT, *after.schema.declared}
    known.update(name for belief, _ in lost for name in (belief.subject, belief.predicate, *belief.headings))

    def names(belief: Belief) -> str:
        return " ".join(name for name in (belief.subject, belief.predicate, *belief.headings) if name not in known)

    return all(typed.has(value_text(belief.value), names(belief), since) for belief in asked)
