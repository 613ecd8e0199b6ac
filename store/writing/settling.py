"""Settling a pair of beliefs: one replaces the other, or both hold."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

from pail.format.beliefs import SCHEDULED, Belief
from pail.format.errors import Refused, Remedy
from pail.format.records import PROJECT, USER_STATED, Record, fold_order
from pail.format.values import Value
from pail.store.reading import pairs
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.remembering import with_kept
from pail.store.writing.replacing import already_ended, belief_in, belief_named, holding, supersede, with_other_memories
from pail.store.writing.review import add_review


class Settled(NamedTuple):
    """`change` is `replaced`, `both`, `scheduled`, `unchanged`, or `pending` if it waits for the user's review."""

    id: str
    other: str
    change: str
    ended: list[Value]
    ceased: list[dict[str, Any]]
    kept: Sequence[Belief] = ()
    write: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return with_kept(self._asdict())


def pair_named(view: View, agent: str, given: str, replaced_by: str | None, holds_with: str | None) -> list[Belief]:
    """First the one whose memory keeps the verdict: the one that is replaced, or else the older."""
    if (replaced_by is None) == (holds_with is None):
        raise Refused("the verdict is not clear", Remedy("give either {replaced_by} or {holds_with}"), "bad_arguments")
    two = [belief_in(view, agent, name) for name in (given, replaced_by or holds_with or "")]
    if two[0].identity == two[1].identity and two[0].id == two[1].id:
        raise Refused("the two ids name one memory", "give the ids of two", "bad_arguments")
    return two if replaced_by else sorted(two, key=lambda belief: fold_order(pairs.last_statement(belief)))


def settle(store: Store, agent: str, older: Belief, later: Belief, *, both: bool) -> Settled:
    """`later` may be of another memory."""

    def build(plan: Plan) -> str:
        old = belief_named(plan, older.id)
        if not both and old.ended_by and old.ended_by.get("replaced_by") in (r["id"] for r in later.records):
            return "unchanged"
        if ended := next((belief for belief in (old, later) if belief.ended_at), None):
            raise already_ended(ended.id)
        return _keep_both(plan, old, later) if both else _replace(plan, old, later)

    change, plan, ceased = commit(store, agent, build)
    if change == "replaced" and pairs.is_later(*map(pairs.last_statement, (older, later))):
        store.warn("the later of the two was ended; if the ids were swapped, undo this")
    if change == "replaced" and older.store == PROJECT != later.store:
        store.warn(f"it ends for the whole team, but what replaces it is in your {later.store} memory only")
    ended = [belief.value for belief in plan.ended]
    kept = tuple(map(copy, plan.kept))
    view = with_other_memories(store, plan.view) if kept else plan.view
    for left in kept:
        corrections = pairs.open_corrections(view, holding(view, agent, left.id) or left)
        left.later = [one.id for one in corrections if one.id == later.id]
    return Settled(older.id, later.id, change, ended, ceased, kept, plan.write)


def _replace(plan: Plan, old: Belief, new: Belief) -> str:
    waiting = pairs.waiting_verdicts(plan.view, old, new)
    # What a tool or an agent said does not come to overrule the user by being chosen.
    source = plan.authority.source_of(new.source)
    ended = supersede(plan, old, new.records[-1], None if source == USER_STATED else source, is_verdict=True)
    for proposal in waiting if ended else ():
        add_review(plan, proposal, "accept")
    if ended or not plan.records:
        return "replaced" if ended else "unchanged"
    return "pending" if any(effect.change == "pending" for effect in plan.effects) else SCHEDULED


def _keep_both(plan: Plan, older: Belief, later: Belief) -> str:
    if pairs.verdict_on(plan.view, older, later) == pairs.BOTH:
        return "unchanged"
    for proposal in pairs.waiting_verdicts(plan.view, older, later):
        add_review(plan, proposal, "reject")
    plan.add(both_hold(older, later), allow_secret=True)
    return pairs.BOTH


def both_hold(older: Belief, later: Belief) -> Record:
    place = {"subject": older.subject, "predicate": older.predicate, "target": older.records[-1]["id"]}
    return {"op": pairs.BOTH, **place, "later": later.records[-1]["id"]}
