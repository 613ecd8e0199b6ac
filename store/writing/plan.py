"""Small writes: check and stamp each record against what the store holds, store them in one file, say what changed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Refused, Unavailable
from pail.format.fold import Fold
from pail.format.records import Record, agent_of, finish, has_subject, observed, to_line
from pail.format.times import Time, later
from pail.format.values import Value, text_key
from pail.store.files.publish import publish_wal
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing import checks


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
        self.effects: list[Effect] = []

    @property
    def records(self) -> list[Record]:
        return [effect.record for effect in self.effects if effect.is_new]

    @property
    def ended(self) -> list[Belief]:
        return [belief for effect in self.effects for belief in effect.ended]

    def add(self, given: Mapping[str, Any], *, allow_secret: bool = False) -> Effect:
        """Add a record as a batch line would give it. A refusal leaves the plan as it was."""
        record = checks.check_draft(given, self.agent, self.now, allow_secret=allow_secret)
        checks.admit(record, self.view.schema)
        is_retry = "id" in record and checks.is_stored(self.view, record)
        record.setdefault("id", clock.new_id())
        if is_retry:
            effect = self._retried(record)
        elif has_subject(record):
            effect = self._statement(record)
        else:
            name = {field: record.get(field) for field in ("op", "name", "predicate")}
            redefined = [r for r in self.view.store_wide if all(r.get(field) == name[field] for field in name)]
            effect = Effect(self._stamped(record, redefined), "stated", [], True)
        if effect.is_new:
            self.view = self.view.plus([effect.record])
        self.effects.append(effect)
        return effect

    def _stamped(self, record: Record, earlier: Sequence[Record]) -> Record:
        if "recorded_at" not in record:
            checks.stamp(record, self._next_time(), earlier, self.view.snapshot.erasures.cutoff(record))
            if warning := checks.clock_warning(self.now, record["recorded_at"]):
                self.store.warn_once(warning)
        return finish(record)

    def _next_time(self) -> Time:
        return later(self.now, len(self.effects)) if self.effects else self.now

    def _retried(self, record: Record) -> Effect:
        stored = next(twin for twin in self.view.snapshot.with_id(record["id"]) if twin["id"] == record["id"])
        if stored.get("op") == "erased":
            raise Refused("the record with that id was purged", "to state it again, use a new id or none", "id_taken")
        belief = self.view.belief_of(stored)
        change = "confirmed" if belief and belief.status == ACTIVE else "backdated" if belief else "pending"
        return Effect(stored, change, [], False)

    def _statement(self, record: Record) -> Effect:
        view, agent = self.view, agent_of(record)
        reasons = [checks.cite(view, agent, given) for given in record.get("because", ())]
        if reasons:
            record["because"] = list(dict.fromkeys(reason["id"] for reason in reasons))
        focus = record
        if "target" in record:
            focus = view.record_named(record["target"], [agent])
            record["target"] = focus["id"]
            unit = view.unit_of(focus)
        else:
            unit = view.unit(agent, record["subject"], record.get("predicate"), _values(record))
        earlier = checks.to_follow(focus, unit, view.schema)
        if "saw" not in record and checks.needs_saw(record, view.schema):
            record["saw"] = checks.latest_seen(record, earlier)
        record = self._stamped(record, earlier + reasons)
        if observed(record) < max(map(observed, earlier), default="") and "target" not in record:
            # A backdated statement may land before the part of a long slot that was read.
            unit = view.unit(agent, record["subject"], record.get("predicate"), _values(record), past=True)
        before, after = view.fold(unit), view.plus([record]).fold([*unit, record])
        return _effect(record, before, after)

    def ceased(self) -> list[dict[str, Any]]:
        """The conclusions that hold now and will not once the plan is stored."""
        snapshot = self.view.snapshot
        if not self.records or not (snapshot.has_citations or snapshot.has_rules):
            return []
        from pail.store.reasoning.consequences import ceased

        return ceased(self.before, self.view, self.agent, self.records, self.ended)


def _values(record: Record) -> list[Value]:
    return [record["value"]] if "value" in record else []


def _holding(fold: Fold) -> dict[tuple[str, ...], Belief]:
    return {(b.agent, text_key(b.subject), b.predicate, b.key): b for b in fold.beliefs if b.status == ACTIVE}


def _effect(record: Record, before: Fold, after: Fold) -> Effect:
    held, holds = _holding(before), _holding(after)
    lost = [belief for place, belief in held.items() if place not in holds]
    fates = [next((b for b in after.holders.get(old.id, ()) if b.key == old.key), old) for old in lost]
    ended = [belief for belief in fates if belief.status in ("replaced", "retracted")]
    op = record.get("op", "assert")
    if record in after.pending:
        return Effect(record, "pending", [], True)
    if op == "retract":

        def traces(fold: Fold) -> object:
            return sum(b.forgotten for b in fold.beliefs), len(fold.pending), len(fold.misfits)

        matters = traces(before) != traces(after)
        return Effect(record, "retracted" if matters else "unchanged", ended, matters)
    belief = next(iter(after.holders.get(record["id"], ())), None)
    if op != "assert" or belief is None:
        return Effect(record, "stated", [], True)
    reasons = [reason for cited in record.get("because", ()) for reason in after.holders.get(cited, ())]
    if any(reason.status != ACTIVE for reason in reasons):
        raise Refused(
            "this statement would end its own reason",
            "cite a belief that it does not replace, or state it without --because",
            "ends_own_reason",
        )
    if belief.status != ACTIVE:
        return Effect(record, "backdated", ended, True)
    was_held = (belief.agent, text_key(belief.subject), belief.predicate, belief.key) in held
    return Effect(record, "confirmed" if was_held else "replaced" if ended else "stated", ended, True)


def commit(
    store: Store, agent: str, build: Callable[[Plan], object], *, dry_run: bool = False
) -> tuple[Plan, list[dict[str, Any]]]:
    """Let `build` fill a plan, and store it all or not at all. Returns the plan and what ceased.

    `build` runs again if compaction takes a segment from under it, so it must only add to the plan.
    """

    def planned(snapshot: Snapshot) -> tuple[Plan, list[dict[str, Any]]]:
        plan = Plan(store, snapshot, agent, clock.now())
        build(plan)
        return plan, plan.ceased()

    store.check_marker()
    plan, ceased = store.read(planned)
    if dry_run:
        return plan, ceased
    if records := plan.records:
        try:
            publish_wal(store, [to_line(record) for record in records])
        except Unavailable as error:
            if len(records) > 1 or "op" in records[0]:
                raise Unavailable(error.message, f"{error.hint}; it is safe to run the command again") from None
            retry = f"the write may have landed, so retry with --id {records[0]['id']}"
            raise Unavailable(error.message, f"{error.hint}; {retry}") from None
        merge_if_wal_is_long(store, plan.before.snapshot)
    else:
        # What made this write needless may have been renamed into place by a writer that died before syncing.
        store.backend.flush()
    return plan, ceased
