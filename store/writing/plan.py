"""Small writes: check and stamp each record against what the store holds, store them in one file, say what changed."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, NamedTuple, TypeVar

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief
from pail.format.definition import Definition
from pail.format.errors import Refused, Remedy, Unavailable
from pail.format.fold import Fold
from pail.format.records import Record, finish, has_subject, observed, starts_later
from pail.format.times import Time, later
from pail.format.writes import write_of
from pail.store.files.publish import publish_records
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.checks import Checks, check_definition, check_reasons
from pail.store.writing.stamps import records_near, stamp

MAX_OWN_WRITES = 1000
_T = TypeVar("_T")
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
        begun = next((write for write in _begun.get() or () if write not in snapshot.undos.undone), None)
        self._begun, self._write = begun, begun or clock.new_write(now)
        self.effects: list[Effect] = []
        self.kept: list[Belief] = []  # New notes that hold what is still true of the notes that end.
        # Records with no effect of their own, such as copies of those from a fast clock, which the new ones follow.
        self._included: list[Record] = []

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

    def _own(self, records: list[Record]) -> list[Record]:
        return [record | {"write": self._write} for record in records]

    @property
    def ended(self) -> list[Belief]:
        return [belief for effect in self.effects for belief in effect.ended]

    def trial(self) -> "Plan":
        """A plan that starts where this one stands, to see what some records would do."""
        return Plan(self.store, self.view.snapshot, self.agent, self.now)

    def add(self, draft: Mapping[str, Any], *, allow_secret: bool = False, force: bool = False) -> Effect:
        """A refusal leaves the plan as it was. `force` lets a definition hide values."""
        view, checks = self.view, Checks(self.view, self.agent)
        record = checks.record(draft, allow_secret=allow_secret)
        if "id" in record and checks.is_repeat(record):
            self.effects.append(self._retried(record))
            return self.effects[-1]
        record.setdefault("id", clock.new_id())
        # A replacement cites its successor only to be found by it, and that one may still wait for its day.
        successor = record.pop("because", None) if "replaced_by" in record else None
        checks.resolve_ids(record)
        record |= {"because": successor} if successor else {}
        near = records_near(view, record)
        redated = []
        if "recorded_at" not in record:
            time = later(self.now, len(self.effects)) if self.effects else self.now
            redated = stamp(view, record, time, near)
        if redated:
            view, near = view.plus(redated), [*near, *redated]
        record = finish(record | {"write": self._write})
        after, effect = view.plus([record]), Effect(record, "stated", [], True)
        if record.get("op") == "define":
            check_definition(view, after, Definition.from_record(record), force=force)
        elif has_subject(record):
            if observed(record) < max(map(observed, near), default=""):
                # A backdated statement may land before the part of a long slot that was read.
                near = records_near(view, record, past=True)
            effect = _effect(record, view.fold(near), after.fold([*near, record]))
            check_reasons(view, after, record)
        if effect.is_new:
            self.view = after
            self._included += redated
        self.effects.append(effect)
        return effect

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

        return ceased(self.before, self.view, self.agent, self.records, self.ended)


def _effect(record: Record, before: Fold, after: Fold) -> Effect:
    held, holds = ({b.identity: b for b in fold.beliefs if b.status in (ACTIVE, SCHEDULED)} for fold in (before, after))
    lost = [belief for identity, belief in held.items() if identity not in holds]
    outcomes = [next((b for b in after.holders.get(old.id, ()) if b.key == old.key), old) for old in lost]
    ended = [belief for belief in outcomes if belief.status in ("replaced", "retracted")]
    if record in after.pending:
        return Effect(record, "pending", [], True)
    if record.get("op") == "retract":
        was, now = ((sum(b.forgotten for b in f.beliefs), len(f.pending), len(f.misfits)) for f in (before, after))
        matters = was != now or bool(ended) or starts_later(record)
        return Effect(record, "retracted" if matters else "unchanged", ended, matters)
    belief = next(iter(after.holders.get(record["id"], ())), None)
    if "op" in record or belief is None:
        return Effect(record, "stated", [], True)
    if belief.status != ACTIVE:
        return Effect(record, SCHEDULED if belief.status == SCHEDULED else "backdated", ended, True)
    return Effect(record, "confirmed" if belief.identity in held else "replaced" if ended else "stated", ended, True)


class Committed(NamedTuple, Generic[_T]):
    result: _T  # What `build` returned.
    plan: Plan
    ceased: list[dict[str, Any]]


def own_writes(store: Store) -> deque[str]:
    """The ids of the last writes that plans and batches made through this open store, oldest first."""
    writes: deque[str] = store.resources.setdefault(own_writes, deque(maxlen=MAX_OWN_WRITES))
    return writes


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


def commit(store: Store, agent: str, build: Callable[[Plan], _T], *, dry_run: bool = False) -> Committed[_T]:
    """Let `build` fill a plan, and store it all or not at all.

    `build` runs again if compaction takes a segment from under it, so it must change nothing but the plan.
    """

    def planned(snapshot: Snapshot) -> Committed[_T]:
        plan = Plan(store, snapshot, agent, clock.now())
        return Committed(build(plan), plan, plan.ceased())

    done = store.read(planned, to_write=True)
    if dry_run:
        return done
    if records := done.plan.records:
        try:
            wrote_segment = publish_records(store, records, done.plan.before.snapshot.erasures)
        except Unavailable as error:
            if error.facts.get("landed") is False:
                raise error.also("the write was not stored") from None
            if len(records) > 1 or "op" in records[0]:
                raise error.also("it is safe to run the command again") from None
            retry = Remedy("retry with {id} {retry_id}")
            raise error.also("the write may have landed", retry, retry_id=records[0]["id"]) from None
        if write := done.plan.new_write:
            own_writes(store).append(write)
            if (begun := _begun.get()) is not None:
                begun.append(write)
        merge_if_wal_is_long(store, done.plan.before.snapshot, new_segment=wrote_segment)
    else:
        # What made this write needless may have been renamed into place by a writer that died before syncing.
        store.backend.flush()
    return done
