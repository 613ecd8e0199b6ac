"""Pinning and unpinning. `reading/pins.py` says what a pin is."""

from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.store.reading.pins import pins
from pail.store.reading.store import Store
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.replacing import already_ended, belief_named


class Pinned(NamedTuple):
    change: str  # `pinned`, `unpinned`, `unchanged`, or `pending` if it waits for the user's review.
    belief: Belief
    write: str | None  # None if nothing changed.

    def as_dict(self) -> dict[str, Any]:
        return {"change": self.change, **self.belief.as_dict(), "write": self.write}


def pin(store: Store, agent: str, given: str, *, remove: bool) -> Pinned:
    def build(plan: Plan) -> tuple[str, Belief]:
        belief = belief_named(plan, given)
        if belief.ended_at:
            raise already_ended(given)
        change = remove_pin if remove else add_pin
        change(trial := plan.trial(), belief)
        if not trial.records:
            return "unchanged", belief
        if trial.lacks_authority(None):
            said = {"subject": belief.subject, "predicate": belief.predicate, "value": belief.stated}
            asked = {"op": "propose", "target": belief.records[-1]["id"], "pinned": not remove}
            plan.add(said | asked | {"source": plan.authority.source_of(None)}, allow_secret=True)
            return "pending", belief
        change(plan, belief)
        return "unpinned" if remove else "pinned", belief

    (change, belief), plan, _ = commit(store, agent, build)
    return Pinned(change, belief, plan.write)


def add_pin(plan: Plan, belief: Belief) -> None:
    if all(other.identity != belief.identity for _, other in pins(plan.view, [plan.agent])):
        # By its newest record, which a backdated statement cannot cut off from it.
        _set(plan, belief.records[-1]["id"], True)


def remove_pin(plan: Plan, belief: Belief) -> None:
    """One pin may stand for several parts of a corrected note. The others stay pinned."""
    found = list(pins(plan.view, [plan.agent]))
    names = {name for name, other in found if other.identity == belief.identity}
    for name in sorted(names):
        _set(plan, name, False)
    for name, other in found:
        if name in names and other.identity != belief.identity:
            add_pin(plan, other)
    if any(other.identity == belief.identity for _, other in pins(plan.view, [plan.agent])):
        for part in (part for name, other in found if name in names for part in other.ended_parts):
            if part.successor and (last := plan.view.last_of(part)) and last.identity == belief.identity:
                _set(plan, part.successor.records[-1]["id"], False)


def _set(plan: Plan, target: str, pinned: bool) -> None:
    plan.add({"op": "pin", "target": target, "pinned": pinned}, allow_secret=True)
