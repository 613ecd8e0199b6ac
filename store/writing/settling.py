"""Settling a pair of beliefs: one replaces the other, or both hold."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Remedy
from pail.format.records import AGENT_INFERRED, Record, fold_order
from pail.format.values import Value
from pail.store.reading import pairs
from pail.store.reading.store import Store
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.remembering import with_kept
from pail.store.writing.replacing import already_ended, belief_named, give_way
from pail.store.writing.review import add_review


class Settled(NamedTuple):
    """`change` is `replaced`, `both`, `unchanged`, or `pending` if it waits for the user's review."""

    id: str
    other: str
    change: str
    ended: list[Value]
    ceased: list[dict[str, Any]]
    kept: Sequence[Belief] = ()
    write: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return with_kept(self._asdict())


def settle(store: Store, agent: str, given: str, replaced_by: str | None, holds_with: str | None) -> Settled:
    if (replaced_by is None) == (holds_with is None):
        raise Refused("the verdict is not clear", Remedy("give either {replaced_by} or {holds_with}"), "bad_arguments")

    def build(plan: Plan) -> tuple[str, str, str]:
        one, other = (belief_named(plan, name) for name in (given, replaced_by or holds_with or ""))
        if one.identity == other.identity:
            raise Refused("the two ids name one memory", "give the ids of two", "bad_arguments")
        if replaced_by and one.successor and one.successor.id == other.id:
            return one.id, other.id, "unchanged"
        if ended := next((belief for belief in (one, other) if belief.ended_at), None):
            raise already_ended(ended.id)
        return one.id, other.id, _replace(plan, one, other) if replaced_by else _keep_both(plan, one, other)

    said, plan, ceased = commit(store, agent, build)
    return Settled(*said, [belief.value for belief in plan.ended], ceased, tuple(plan.kept), plan.write)


def _replace(plan: Plan, old: Belief, new: Belief) -> str:
    waiting = pairs.waiting_verdicts(plan.view, old, new)
    # A guess does not come to overrule the user by being chosen.
    ended = give_way(plan, old, new.records[-1], new.source if new.source == AGENT_INFERRED else None)
    for proposal in waiting if ended else ():
        add_review(plan, proposal, "accept")
    return "replaced" if ended else "pending" if plan.records else "unchanged"


def _keep_both(plan: Plan, *two: Belief) -> str:
    older, later = sorted(two, key=lambda belief: fold_order(pairs.last_statement(belief)))
    if pairs.verdict_on(plan.view, older, later) == pairs.BOTH:
        return "unchanged"
    for proposal in pairs.waiting_verdicts(plan.view, older, later):
        add_review(plan, proposal, "reject")
    plan.add(both_hold(older, later), allow_secret=True)
    return pairs.BOTH


def both_hold(older: Belief, later: Belief) -> Record:
    place = {"subject": older.subject, "predicate": older.predicate, "target": older.records[-1]["id"]}
    return {"op": pairs.BOTH, **place, "later": later.records[-1]["id"]}
