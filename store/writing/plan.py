"""A plan: the records of a small write, each checked, stamped and folded against what the store holds."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief
from pail.format.definition import Definition
from pail.format.errors import Refused
from pail.format.fold import Fold
from pail.format.records import Record, finish, has_subject, observed, starts_later
from pail.format.times import Time, later
from pail.format.writes import write_of
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.authority import Authority, held_back, mark_task_state, provenance
from pail.store.writing.checks import Checks, check_definition, check_reasons
from pail.store.writing.stamps import records_near, stamp

# Inside `one_write`, the ids of what has been stored there.
_begun: ContextVar[list[str] | None] = ContextVar("begun", default=None)


class Effect(NamedTuple):
    """What one record does to the present."""

    record: Record
    change: str  # As `remember` reports it; for a retraction `retracted`, `pending` or `unchanged`.
    ended: list[Belief]
    is_new: bool  # False for a retry, and for a retraction that changes nothing.


class Plan:
    """Records that are checked, stamped and folded but not yet stored. Each one sees those before it."""

    def __init__(self, store: Store, snapshot: Snapshot, agent: str, now: Time) -> None:
        self.store, self.agent, self.now = store, agent, now
        self.before = self.view = View(snapshot, now, warn=store.warn_once)
        begun = next((write for write in _begun.get() or () if write not in snapshot.effective.undone), None)
        self._begun, self._write = begun, begun or clock.new_write(now)
        self.effects: list[Effect] = []
        self.kept: list[Belief] = []  # What is left of the notes that it ends a part of.
        self.clues: Collection[tuple[str, ...]] = ()  # If it is a purge: see `files/erasing.py`.
        self._included: list[Record] = []  # Records with no effect of their own.
        self.authority = Authority(store)
        self._earlier: list[Record] = []  # In a trial: those of the plan that it started from.

    @property
    def records(self) -> list[Record]:
        return [*(effect.record for effect in self.effects if effect.is_new), *self._included]

    @property
    def new_write(self) -> str | None:
        return self._write if any(record.get("write") == self._write for record in self.records) else None

    @property
    def write(self) -> str | None:
        """The id of this write; for a retry, that of the first try. None if it has nothing to store."""
        retried = (write_of(e.record) for e in self.effects if not e.is_new and e.change != "unchanged")
        return self.new_write or self._begun or next(retried, None)

    def stand_alone(self, write: str | None = None) -> None:
        """Take an id of its own, or that of `write`, also inside `one_write`."""
        self._begun, self._write = None, write or clock.new_write(self.now)

    def _own(self, records: list[Record]) -> list[Record]:
        return [record | {"write": self._write} | provenance(self.store, record) for record in records]

    @property
    def ended(self) -> list[Belief]:
        return [belief for effect in self.effects for belief in effect.ended]

    def trial(self, *, quiet: bool = False) -> "Plan":
        """A plan that starts where this one stands, to see what some records would do."""
        trial = Plan(self.store.quiet() if quiet else self.store, self.view.snapshot, self.agent, self.now)
        trial._earlier, trial.authority = self._earlier + self.records, self.authority
        return trial

    def lacks_authority(self, source: str | None, affected: Sequence[Record] = ()) -> bool:
        """Whether its records, taken together, are more than a writer with this source may do."""
        return self.authority.objects(self.before, self._earlier, self.records, source, affected)

    def add(self, draft: Mapping[str, Any], *, allow_secret: bool = False, force: bool = False) -> Effect:
        """A refusal leaves the plan as it was. What may not take effect by itself is added as a proposal.

        `force` is for what the user has asked for: a definition may hide values, and nothing is held back.
        """
        view, checks = self.view, Checks(self.view, self.agent)
        record = checks.record(draft, allow_secret=allow_secret)
        if "id" in record and checks.is_repeat(record):
            self.effects.append(self._retried(record))
            return self.effects[-1]
        record.setdefault("id", clock.new_id())
        checks.resolve_ids(record)
        near = records_near(view, record)
        if "recorded_at" not in record:
            stamp(view, record, later(self.now, len(self.effects)) if self.effects else self.now, near)
        mark_task_state(record)
        record = finish(record | {"write": self._write})
        record |= provenance(self.store, record)
        after, effect = view.plus([record]), Effect(record, "stated", [], True)
        if record.get("op") == "define":
            check_definition(view, after, Definition.from_record(record), force=force)
        elif has_subject(record) and record.get("op") != "mark":
            if observed(record) < max(map(observed, near), default=""):
                # A backdated statement may land before the part of a long slot that was read.
                near = records_near(view, record, past=True)
            effect = _effect(record, view.fold(near), after.fold([*near, record]))
            check_reasons(view, after, record)
            may_wait = record.get("op") in (None, "retract") and effect.is_new and effect.change != "pending"
            if may_wait and not force and self._objects_to(record):
                record = finish(held_back(record))
                after, effect = view.plus([record]), Effect(record, "pending", [], True)
        if effect.is_new:
            self.view = after
        self.effects.append(effect)
        return effect

    def _objects_to(self, record: Record) -> bool:
        is_watched = self.authority.watches(source := record.get("source"))
        return is_watched and self.authority.objects(self.view, self._earlier + self.records, [record], source)

    def add_all(self, effects: list[Effect]) -> None:
        """Store many finished records whose effects are known, unchecked, in time that grows only with their number."""
        records = self._own([effect.record for effect in effects])
        self.view = self.view.plus(records)
        self.effects += [effect._replace(record=record) for effect, record in zip(effects, records, strict=True)]

    def include(self, records: list[Record]) -> None:
        """Store finished records too, unchecked."""
        records = self._own(records)
        self.view = self.view.plus(records)
        self._included += records

    def _retried(self, record: Record) -> Effect:
        stored = next(twin for twin in self.view.snapshot.with_id(record["id"]) if twin["id"] == record["id"])
        if stored.get("op") == "erased":
            raise Refused("the record with that id was purged", "to state it again, use a new id or none", "id_taken")
        belief = self.view.belief_of(stored)
        change = {ACTIVE: "confirmed", SCHEDULED: SCHEDULED}.get(belief.status, "backdated") if belief else "pending"
        return Effect(stored, change, [], False)

    def ceased(self) -> list[dict[str, Any]]:
        """The conclusions that hold now and will not once the plan is stored."""
        snapshot = self.view.snapshot
        if not self.records or not (snapshot.has_citations or snapshot.has_rules):
            return []
        from pail.store.reasoning.consequences import ceased

        return ceased(self.before, self.view, self.agent, list(filter(has_subject, self.records)), self.ended)

    def find_what_is_left(self) -> None:
        """Fill `kept`. Nothing is stored for it, since the fold works out what is left of a note."""
        view = self.view
        if not self.records or not view.snapshot.has_citations:
            return
        causes = [*self.records, *(record for belief in self._fallen() for record in belief.records)]
        ids = [record["target"] for record in causes if "ends" in record]
        ids += [record["evidence"]["id"] for record in causes if "evidence" in record]
        for record in (record for one in dict.fromkeys(ids) for record in view.snapshot.with_id(one)):
            left, was = view.belief_of(record), self.before.belief_of(record)
            if left and left.status == ACTIVE and left.ended_parts and not (was and was.value == left.value):
                self.kept += [] if left in self.kept else [left]

    def _fallen(self) -> list[Belief]:
        """What it ends, and what rested on that."""
        fallen = list(self.ended)
        seen = {record["id"] for belief in fallen for record in belief.records}
        for belief in fallen:
            for citing in (other for record in belief.records for other in self.view.citing(record["id"])):
                if "because" in citing and citing["id"] not in seen:
                    seen.add(citing["id"])
                    if (dependent := self.view.belief_of(citing)) and dependent.status == "unsupported":
                        fallen.append(dependent)
        return fallen


def _effect(record: Record, before: Fold, after: Fold) -> Effect:
    held, holds = ({b.identity: b for b in fold.beliefs if b.status in (ACTIVE, SCHEDULED)} for fold in (before, after))
    lost = [belief for identity, belief in held.items() if identity not in holds]
    outcomes = [next((b for b in after.holders.get(old.id, ()) if b.key == old.key), old) for old in lost]
    ended = [belief for belief in outcomes if belief.status in ("replaced", "retracted")]
    if record in after.pending:
        return Effect(record, "pending", [], True)
    if record.get("op") == "retract":
        was, now = ((sum(b.forgotten for b in f.beliefs), len(f.pending), len(f.misfits)) for f in (before, after))
        matters = was != now or bool(ended) or starts_later(record) or "ends" in record
        return Effect(record, "retracted" if matters else "unchanged", ended, matters)
    belief = after.belief_of(record) if "op" not in record else None
    if belief is None:
        return Effect(record, "stated", [], True)
    if belief.status != ACTIVE:
        return Effect(record, SCHEDULED if belief.status == SCHEDULED else "backdated", ended, True)
    return Effect(record, "confirmed" if belief.identity in held else "replaced" if ended else "stated", ended, True)


@contextmanager
def one_write() -> Iterator[list[str]]:
    """The plans that are stored inside share an id, so the log shows them as one and an undo takes them all.

    The list that it gives gains the id with each plan that is stored.
    """
    begun: list[str] = []
    token = _begun.set(begun)
    try:
        yield begun
    finally:
        _begun.reset(token)


def note_stored(write: str) -> None:
    if (begun := _begun.get()) is not None:
        begun.append(write)
