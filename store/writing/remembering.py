"""Remembering one statement."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Notice, Refused, Remedy
from pail.format.records import NOTE, USER_STATED, Record
from pail.format.values import Value
from pail.store.reading.store import Store
from pail.store.system import clock
from pail.store.writing.checks import check_not_future
from pail.store.writing.claims import Condition, condition_of
from pail.store.writing.commit import commit
from pail.store.writing.plan import Effect, Plan
from pail.store.writing.replacing import belief_named, replace, waiting_if_it_must

# Gives the beliefs that a record may replace. In a dry run it gets the records that were not stored too.
Nominate = Callable[[Record, Sequence[Record]], list[Belief]]

_FIELD_OF_KEYWORD = {"at": "observed_at", "starts": "observed_at", "until": "valid_to"} | {
    name: name
    for name in ("id", "subject", "predicate", "value", "kind", "source", "confidence", "thread", "meta", "because")
}
_NOT_HELD = ("pending", "backdated")


class Remembered(NamedTuple):
    """What a statement did. `ended` holds values; `ceased`, the conclusions that fell with them."""

    id: str
    change: str
    ended: list[Value]
    subject: str
    predicate: str
    value: Value
    ceased: list[dict[str, Any]]
    kept: Sequence[Belief] = ()  # What is left of the notes that it ended a part of.
    candidates: list[Belief] | None = None  # If asked for: beliefs that it may replace, best first.
    addable: Value | None = None  # A value that ended only as the predicate is undeclared. `add` brings it back.
    write: str | None = None  # None in a dry run.
    pinned: bool | None = None  # If asked for: false if it does not hold, and so cannot be pinned.

    def as_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in with_kept(self._asdict()).items() if value is not None}
        return fields | ({} if self.candidates is None else {"candidates": [b.as_dict() for b in self.candidates]})


def with_kept(fields: dict[str, Any]) -> dict[str, Any]:
    """A result's fields for JSON, where `kept` appears only if something was."""
    kept = fields.pop("kept")
    return fields | ({"kept": [belief.as_dict() for belief in kept]} if kept else {})


def check_note_is_alone(text: str | None, *parts_of_fact: object) -> None:
    if text is not None and any(part is not None for part in parts_of_fact):
        raise Refused("a note has no predicate or value of its own", "give either text, or a predicate and a value")


def draft_of(**keywords: Any) -> Record:
    """The keywords of `Memory.remember` as the fields of a record."""
    if unknown := sorted(keywords.keys() - _FIELD_OF_KEYWORD.keys()):
        raise TypeError(f"unknown keyword {unknown[0]!r}")
    if keywords.get("at") is not None and keywords.get("starts") is not None:
        raise Refused("a statement has one start", Remedy("give either {at} or {starts}"), "bad_time")
    check_not_future(keywords.get("at"), clock.now())
    because = keywords.get("because") or ()
    keywords["because"] = [because] if isinstance(because, str) else list(because) or None
    return {_FIELD_OF_KEYWORD[name]: value for name, value in keywords.items() if value is not None}


def remember(
    store: Store,
    agent: str,
    draft: Record,
    evidence: str | None,
    *,
    allow_secret: bool,
    replaces: Sequence[str] = (),
    add: bool = False,
    pin: bool = False,
    dry_run: bool = False,
    nominate: Nominate | None = None,
    if_absent: bool = False,
    if_value: Value | None = None,
) -> Remembered:
    """`evidence` is the sentence that a fact came from. It is kept as a note, which ends when the fact does."""
    if pin and draft.get("op") == "propose":
        hint = Remedy("leave out {pin}, and pin it once it is accepted")
        raise Refused("a proposal cannot be pinned", hint, "bad_arguments")

    def build(plan: Plan) -> Effect:
        olds = [belief_named(plan, one) for one in ([replaces] if isinstance(replaces, str) else replaces)]
        if add:
            from pail.store.writing.adding import allow_many_values

            allow_many_values(plan, draft, allow_secret=allow_secret)
        fact = waiting_if_it_must(plan, draft, olds, allow_secret, _pin if pin else None)
        if evidence is not None:
            trial = plan.trial().add(fact, allow_secret=allow_secret)
            if trial.change == "pending":
                # As a note, the sentence would be recalled while the fact still waits. The reviewer sees it instead.
                fact["meta"] = {**draft.get("meta", {}), "reason": evidence}
            elif (trial.record["predicate"], draft["value"]) != (NOTE, evidence):
                details = {field: draft.get(field) for field in ("subject", "source", "observed_at")}
                note = plan.add({"text": evidence, **details}, allow_secret=allow_secret).record
                if _may_end_with_fact(plan, note):
                    fact["evidence"] = {"id": note["id"], "start": 0, "end": len(evidence)}
        effect = replace(plan, plan.add(fact, allow_secret=allow_secret), olds, draft.get("source"))
        if pin:
            _pin(plan, effect)
        return effect

    only_if = condition_of(draft, if_absent, if_value) if if_absent or if_value is not None else None
    is_decided = bool(replaces or only_if)
    done = remember_with(
        store, agent, build, dry_run=dry_run, nominate=nominate, is_decided=is_decided, only_if=only_if
    )
    return done._replace(pinned=done.change not in _NOT_HELD) if pin else done


def _pin(plan: Plan, effect: Effect) -> None:
    if effect.change not in _NOT_HELD and (belief := plan.view.belief_of(effect.record)):
        from pail.store.writing.pinning import add_pin

        add_pin(plan, belief)


def _may_end_with_fact(plan: Plan, note: Record) -> bool:
    """A tool or an agent that quotes the user's note does not tie it to a fact of its own."""
    belief = plan.view.belief_of(note) if "source" in note else None
    return "op" not in note and not (belief and belief.source == USER_STATED)


def remember_with(
    store: Store,
    agent: str,
    add: Callable[[Plan], Effect],
    *,
    dry_run: bool = False,
    nominate: Nominate | None = None,
    is_decided: bool = False,
    only_if: Condition | None = None,
) -> Remembered:
    """`add` puts a statement into the plan, perhaps with other records, and returns its effect.

    `is_decided` says that the caller named what it replaces, and so needs no advice on keeping that.
    """

    (record, change, ended, _), plan, ceased = (only_if.commit if only_if else commit)(
        store, agent, add, dry_run=dry_run
    )
    predicate, addable = record["predicate"], None
    if predicate not in plan.view.schema.declared:
        addable = None if is_decided else next((old.value for old in ended if old.predicate == predicate), None)
        alike = [name for name in plan.view.schema.declared if _letters(name) == _letters(predicate)]
        doubt = f" (did you mean {alike[0]}?)" if alike else ""
        remedy, flag = ("to keep several values, run", " --many") if ended and not only_if else ("declare it with", "")
        cause = f"{predicate} is undeclared{doubt}, so it holds one value"
        store.warn(Notice(cause, f"{remedy} `pail schema set {predicate}{flag}`"))
    said = (record["subject"], predicate, record["value"])
    candidates = (
        None
        if nominate is None
        else []
        if change == "backdated" or only_if
        else _candidates(plan, record, nominate, dry_run)
    )
    values = [belief.value for belief in ended]
    write = None if dry_run else plan.write
    return Remembered(record["id"], change, values, *said, ceased, tuple(plan.kept), candidates, addable, write)


def _candidates(plan: Plan, record: Record, nominate: Nominate, dry_run: bool) -> list[Belief]:
    try:
        found = nominate(record, plan.records if dry_run else ())
    except Exception as error:  # Whatever went wrong, the caller must still hear that the write is stored.
        plan.store.warn(f"what this may replace could not be looked up: {error}")
        return []
    written = {effect.record["id"] for effect in plan.effects}
    return [belief for belief in found if written.isdisjoint(each["id"] for each in belief.records)]


def _letters(predicate: str) -> str:
    """The same for livesIn, live_in and lives_in."""
    return predicate.replace("_", "").replace("s", "")
