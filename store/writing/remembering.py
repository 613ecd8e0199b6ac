"""Remembering one statement."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pail.format.errors import Refused
from pail.format.times import parse_time
from pail.format.values import Value
from pail.store.reading.store import Store
from pail.store.writing.plan import Effect, Plan, commit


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


def remember(store: Store, agent: str, draft: Mapping[str, Any], *, allow_secret: bool) -> Remembered:
    return remember_with(store, agent, draft, lambda plan: plan.add(draft, allow_secret=allow_secret))


def remember_with(store: Store, agent: str, draft: Mapping[str, Any], add: Callable[[Plan], Effect]) -> Remembered:
    """`add` puts `draft` into the plan, perhaps with other records, and returns its effect."""
    effects: list[Effect] = []

    def build(plan: Plan) -> None:
        at = draft.get("observed_at")
        if at is not None and parse_time(at, plan.now) > plan.now:
            raise Refused(
                f"{parse_time(at, plan.now)} is in the future",
                "--at says when it became true; store a plan as a note or a date",
                "bad_time",
            )
        effects[:] = [add(plan)]

    plan, ceased = commit(store, agent, build)
    record, change, ended, _ = effects[0]
    predicate = record["predicate"]
    if predicate not in plan.view.schema.declared:
        remedy = "to keep several values, run" if ended else "declare it with"
        flag = " --many" if ended else ""
        alike = [name for name in plan.view.schema.declared if _letters(name) == _letters(predicate)]
        doubt = f" (did you mean {alike[0]}?)" if alike else ""
        store.warn(
            f"{predicate} is undeclared{doubt}, so it holds one value; {remedy} `pail schema set {predicate}{flag}`"
        )
    return Remembered(
        record["id"], change, [b.value for b in ended], record["subject"], predicate, record["value"], ceased
    )


def _letters(predicate: str) -> str:
    """The same for livesIn, live_in and lives_in."""
    return predicate.replace("_", "").replace("s", "")
