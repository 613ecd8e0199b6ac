"""Forgetting: a retraction ends beliefs and keeps their history."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.erasure import Selector, selector_of
from pail.format.errors import Refused, Remedy
from pail.format.records import Record, key_prefix, key_range
from pail.format.values import Value, check_name, predicate_name
from pail.store.reading.selection import readings
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.keeping import keep_rest_of_outdated, kept_parts_to_purge
from pail.store.writing.plan import Plan, commit
from pail.store.writing.replacing import call_off_replacements

if TYPE_CHECKING:
    from pail.store.writing.purge import Purge

MAX_HOLDING_SHOWN = 20


class Forgotten(NamedTuple):
    ended: list[Belief]
    ceased: list[dict[str, Any]]
    holding: list[Value]  # If nothing ended: some of the values that do hold.
    pending: bool = False  # The retraction was a guess against the user's word, and waits for review.
    purged: int = 0  # Records erased.
    erased: tuple[Record, ...] = ()  # In a dry run of a purge: those records.
    kept: Sequence[Belief] = ()  # What is still true of the notes that ended with a fact.
    write: str | None = None  # None in a dry run, and if nothing changed.

    def as_dict(self) -> dict[str, Any]:
        fields = {**self._asdict(), "ended": [belief.as_dict() for belief in self.ended]}
        fields["kept"] = [belief.as_dict() for belief in self.kept]
        return {name: value for name, value in fields.items() if value or name in ("ended", "ceased")}


class Choice(NamedTuple):
    """What to forget: a value, a predicate, a subject, or whatever an id names."""

    subject: str | None
    predicate: str | None
    value: Value | None
    id: str | None

    @classmethod
    def checked(
        cls, subject: str | None, predicate: str | None, value: Value | None, id: str | None, all: bool
    ) -> "Choice":
        hint = Remedy("give {id}; or a subject, a predicate and a value; or a subject and {all}")
        if id is not None:
            if all or (subject, predicate, value) != (None, None, None):
                raise Refused("an id already says what to forget", hint, "bad_selector")
            return cls(None, None, None, check_name(id, "id"))
        if all == (value is not None) or (value is not None and predicate is None):
            raise Refused("it is not clear what to forget", hint, "bad_selector")
        return cls(
            check_name(subject, "subject"), None if predicate is None else predicate_name(predicate), value, None
        )

    def statements(self, view: View, agent: str) -> list[Record]:
        """The subject, predicate and value that this names, as far as it names them; one for each reading."""
        if self.id is not None:
            record = view.record_named(self.id, [agent])
            if "value" not in record:
                raise Refused("that id names a retraction or a review", "take an id from `pail recall`", "unknown_id")
            return [{field: record[field] for field in ("subject", "predicate", "value", "id")}]
        named = {"subject": self.subject} | ({"predicate": self.predicate} if self.predicate else {})
        if self.value is None:
            return [named]
        return [{**named, "value": value} for value in readings(view.schema, self.predicate, self.value)]


def retract(plan: Plan, choice: Choice, source: str | None = None) -> None:
    for named in choice.statements(plan.view, plan.agent):
        if "id" in named:
            # The belief's newest record, or a statement dated before that one could bring the value back.
            belief = plan.view.belief_of(plan.view.record_named(named["id"], [plan.agent]))
            target = belief.records[-1]["id"] if belief else named["id"]
            named = {"subject": named["subject"], "predicate": named["predicate"], "target": target}
        # A secret that is already stored must be possible to forget, and a retraction of nothing is not written.
        plan.add({"op": "retract", **named, "source": source}, allow_secret=True)


def forget(store: Store, agent: str, choice: Choice, *, source: str | None, purge: bool, dry_run: bool) -> Forgotten:
    if purge:
        return _purge(store, agent, choice, dry_run)

    def build(plan: Plan) -> list[Value]:
        retract(plan, choice, source)
        call_off_replacements(plan)
        if "predicate" in plan.effects[0].record:  # Of a whole subject, nothing is meant to stay.
            keep_rest_of_outdated(plan)
        return _still_holding(plan)

    holding, plan, ceased = commit(store, agent, build, dry_run=dry_run)
    waits = any(effect.change == "pending" for effect in plan.effects)
    return Forgotten(plan.ended, ceased, holding, waits, kept=tuple(plan.kept), write=None if dry_run else plan.write)


def purge_of(view: View, asked: list[Selector]) -> "Purge":
    """With the parts that were kept of the notes that it erases."""
    from pail.store.writing.purge import Purge

    purge = Purge(view, asked)
    parts = list(kept_parts_to_purge(view, asked, purge.matches))
    return Purge(view, asked + parts) if parts else purge


def _purge(store: Store, agent: str, choice: Choice, dry_run: bool) -> Forgotten:
    from pail.store.writing.purge import warn_of_mentions

    def planned(snapshot: Snapshot) -> tuple["Purge", Forgotten]:
        plan = Plan(store, snapshot, agent, clock.now())
        named = choice.statements(plan.view, agent)
        asked = [selector_of({**each, "agent": agent}) for each in named]
        purge = purge_of(plan.view, asked)
        # The retractions are never stored. They only show what the erasure ends.
        for each in named:
            retract(plan, Choice(each["subject"], each.get("predicate"), each.get("value"), None))
        if "predicate" not in named[0]:
            warn_of_mentions(store, plan.view, agent, named[0]["subject"])
        holding = [] if purge.matches else _still_holding(plan)
        shown = tuple(purge.matches) if dry_run else ()
        return purge, Forgotten(
            plan.ended, plan.ceased(), holding, False, len(purge.matches), shown, (), None if dry_run else purge.write
        )

    store.check_marker()
    purge, forgotten = store.read(planned)
    if not dry_run:
        purge.carry_out(store)
    return forgotten


def _still_holding(plan: Plan) -> list[Value]:
    """What a caller who forgot nothing may have meant."""
    record = plan.effects[0].record
    if plan.ended or "predicate" not in record:
        return []
    view, slot = plan.view, (plan.agent, record["subject"], record["predicate"])
    if not view.schema.holds_many(record["predicate"]):
        return [belief.value for belief in view.beliefs(*slot)]
    # Only among the last records: there may be a million notes.
    last = islice(view.snapshot.scan_backwards(*key_range(key_prefix(*slot))), 5 * MAX_HOLDING_SHOWN)
    held = (belief for _, _, other in last if (belief := view.belief_of(other)) and belief.status == ACTIVE)
    return list(dict.fromkeys(belief.value for belief in held))[:MAX_HOLDING_SHOWN][::-1]
