"""Forgetting: a retraction ends beliefs and keeps their history."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.erasure import selector_of
from pail.format.errors import Refused, Remedy
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record, key_prefix, key_range
from pail.format.values import Value, check_name, predicate_name, text_key, value_key, value_text
from pail.store.files.turns import finish_turns
from pail.store.reading.selection import readings
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan

if TYPE_CHECKING:
    from pail.store.writing.purge import Purge

MAX_HOLDING_SHOWN = 20
# After a purge, other records are searched for so many of its values, of at least this length.
MAX_TEXTS_SEARCHED, MIN_SEARCHED_CHARS = 20, 3


class Forgotten(NamedTuple):
    ended: list[Belief]
    ceased: list[dict[str, Any]]
    holding: list[Value]  # If nothing ended: some of the values that do hold.
    pending: bool = False  # The retraction was a guess against the user's word, and waits for review.
    purged: int = 0  # Records erased.
    erased: tuple[Record, ...] = ()  # In a dry run of a purge: those records.
    kept: Sequence[Belief] = ()  # What is left of the notes that it ended a part of.
    write: str | None = None  # None in a dry run, and if nothing changed.
    remaining: Sequence[dict[str, Any]] = ()  # After a purge: other records that still say what it erased.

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

    def statements(self, view: View, agent: str, *, stored: bool = False) -> list[Record]:
        """The subject, predicate and value that this names, as far as it names them; one for each reading."""
        if self.id is not None:
            record = view.record_named(self.id, [agent], stored=stored)
            if "value" not in record:
                raise Refused("that id names a retraction or a review", "take an id from `pail recall`", "unknown_id")
            return [{field: record[field] for field in ("subject", "predicate", "value", "id")}]
        named = {"subject": self.subject} | ({"predicate": self.predicate} if self.predicate else {})
        if self.value is None:
            return [named]
        return [{**named, "value": value} for value in readings(view.schema, self.predicate, self.value)]


def retract(plan: Plan, choice: Choice, source: str | None = None) -> None:
    for named in choice.statements(plan.view, plan.agent):
        belief = plan.view.belief_of(plan.view.record_named(named["id"], [plan.agent])) if "id" in named else None
        if belief := belief or _left_of_note(plan, named):
            # The belief's newest record, or a statement dated before that one could bring the value back.
            named["id"] = belief.records[-1]["id"]
        if "id" in named:
            named = {"subject": named["subject"], "predicate": named["predicate"], "target": named["id"]}
        # A secret that is already stored must be possible to forget, and a retraction of nothing is not written.
        plan.add({"op": "retract", **named, "source": source}, allow_secret=True)


def _left_of_note(plan: Plan, named: Record) -> Belief | None:
    """The note of which just this text is left. No record has that text, so no index leads to it."""
    view, place = plan.view, (plan.agent, named["subject"], NOTE)
    if named.get("predicate") != NOTE or "value" not in named or view.beliefs(*place, [named["value"]]):
        return None
    if not (view.snapshot.has_citations or view.snapshot.erasures):
        return None
    return next((b for b in view.beliefs(*place) if b.struck and value_key(b.value) == value_key(named["value"])), None)


def forget(store: Store, agent: str, choice: Choice, *, source: str | None, purge: bool, dry_run: bool) -> Forgotten:
    if purge:
        return _purge(store, agent, choice, dry_run)

    def build(plan: Plan) -> list[Value]:
        retract(plan, choice, source)
        return [] if plan.ended else _still_holding(plan, plan.effects[0].record)

    holding, plan, ceased = commit(store, agent, build, dry_run=dry_run)
    waits = any(effect.change == "pending" for effect in plan.effects)
    return Forgotten(plan.ended, ceased, holding, waits, kept=tuple(plan.kept), write=None if dry_run else plan.write)


def _purge(store: Store, agent: str, choice: Choice, dry_run: bool) -> Forgotten:
    from pail.store.writing.purge import Purge

    holding: list[Value] = []

    def chosen(plan: Plan) -> Purge:
        named, purge = choice.statements(plan.view, agent, stored=True), Purge(plan)
        named += [named[0] | {"value": left.stated}] if (left := _left_of_note(plan, named[0])) else []
        purge.erase([selector_of({**each, "agent": agent}) for each in named])
        holding[:] = _still_holding(plan, named[0])
        return purge

    done = purge_with(store, agent, chosen, dry_run=dry_run, texts=_texts_of(choice))
    return done if done.purged else done._replace(holding=holding)


def _texts_of(choice: Choice) -> list[str] | None:
    """What a purge is about, unless only the records that it finds can tell."""
    if choice.value is not None:
        return [] if isinstance(choice.value, bool) else [value_text(choice.value)]
    if choice.subject is not None and choice.predicate is None:
        return [] if text_key(choice.subject) == DEFAULT_SUBJECT else [choice.subject]
    return None


def purge_with(
    store: Store, agent: str, choose: Callable[[Plan], "Purge"], *, dry_run: bool, texts: Sequence[str] | None = None
) -> Forgotten:
    """Carry a purge out. Its `remaining` has just the `texts` to look for, until `with_remaining` has looked."""

    def build(plan: Plan) -> "Purge":
        purge = choose(plan)
        purge.finish()
        purge.name_what_ends()
        return purge

    if not dry_run:
        finish_turns(store)  # So that it sees a claim whose writer died.
    purge, plan, ceased = commit(store, agent, build, dry_run=dry_run)
    wanted = (
        text for text in dict.fromkeys(purge.values() if texts is None else texts) if len(text) >= MIN_SEARCHED_CHARS
    )
    remaining = [{"says": text} for text in islice(wanted, MAX_TEXTS_SEARCHED)]
    shown, write = (tuple(purge.matches), None) if dry_run else ((), plan.write)
    return Forgotten(plan.ended, ceased, [], False, len(purge.matches), shown, tuple(plan.kept), write, remaining)


def _still_holding(plan: Plan, record: Record) -> list[Value]:
    """What a caller who forgot nothing may have meant."""
    if "predicate" not in record:
        return []
    view, slot = plan.view, (plan.agent, record["subject"], record["predicate"])
    if not view.schema.holds_many(record["predicate"]):
        return [belief.value for belief in view.beliefs(*slot)]
    # Only among the last records: there may be a million notes.
    last = islice(view.snapshot.scan_backwards(*key_range(key_prefix(*slot))), 5 * MAX_HOLDING_SHOWN)
    held = (belief for _, _, other in last if (belief := view.belief_of(other)) and belief.status == ACTIVE)
    return list(dict.fromkeys(belief.value for belief in held))[:MAX_HOLDING_SHOWN][::-1]
