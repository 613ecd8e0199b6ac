"""Remembering one statement."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pail.format.errors import Refused, Remedy
from pail.format.records import NOTE, Record
from pail.format.values import Value
from pail.store.reading.store import Store
from pail.store.system import clock
from pail.store.writing.checks import check_not_future
from pail.store.writing.plan import Effect, Plan, commit

_FIELD_OF_KEYWORD = {"at": "observed_at", "starts": "observed_at", "until": "valid_to"} | {
    name: name
    for name in ("id", "subject", "predicate", "value", "kind", "source", "confidence", "thread", "meta", "because")
}


class Remembered(NamedTuple):
    """What a statement did. `ended` holds values; `ceased`, the conclusions that fell with them."""

    id: str
    change: str
    ended: list[Value]
    subject: str
    predicate: str
    value: Value
    ceased: list[dict[str, Any]]

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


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


def remember(store: Store, agent: str, draft: Record, evidence: str | None, *, allow_secret: bool) -> Remembered:
    """`evidence` is the sentence that a fact came from. It is kept as a note, which ends when the fact does."""

    def add(plan: Plan) -> Effect:
        fact = draft
        if evidence is not None:
            trial = plan.trial().add(draft, allow_secret=allow_secret)
            if trial.change == "pending":
                # As a note, the sentence would be recalled while the fact still waits. The reviewer sees it instead.
                fact = {**draft, "meta": {**draft.get("meta", {}), "reason": evidence}}
            elif (trial.record["predicate"], draft["value"]) != (NOTE, evidence):
                details = {field: draft.get(field) for field in ("subject", "source", "observed_at")}
                note = plan.add({"text": evidence, **details}, allow_secret=allow_secret).record
                fact = {**draft, "evidence": {"id": note["id"], "start": 0, "end": len(evidence)}}
        return plan.add(fact, allow_secret=allow_secret)

    return remember_with(store, agent, add)


def remember_with(store: Store, agent: str, add: Callable[[Plan], Effect]) -> Remembered:
    """`add` puts a statement into the plan, perhaps with other records, and returns its effect."""
    (record, change, ended, _), plan, ceased = commit(store, agent, add)
    predicate = record["predicate"]
    if predicate not in plan.view.schema.declared:
        remedy, flag = ("to keep several values, run", " --many") if ended else ("declare it with", "")
        alike = [name for name in plan.view.schema.declared if _letters(name) == _letters(predicate)]
        doubt = f" (did you mean {alike[0]}?)" if alike else ""
        store.warn(
            f"{predicate} is undeclared{doubt}, so it holds one value; {remedy} `pail schema set {predicate}{flag}`"
        )
    values = [belief.value for belief in ended]
    return Remembered(record["id"], change, values, record["subject"], predicate, record["value"], ceased)


def _letters(predicate: str) -> str:
    """The same for livesIn, live_in and lives_in."""
    return predicate.replace("_", "").replace("s", "")
