"""Correcting a belief in one write: its end and what takes its place both land, or neither does."""

from collections.abc import Callable, Mapping
from typing import Any

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.format.values import predicate_name
from pail.store.reading.store import Store
from pail.store.writing.plan import Effect, Plan
from pail.store.writing.remembering import Nominate, Remembered, remember_with
from pail.store.writing.replacing import already_ended, belief_named, replace, waiting_if_it_must


def correct(
    store: Store,
    agent: str,
    old_id: str | None,
    fact: Mapping[str, Any],
    nominate: Nominate | None = None,
    stamp: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Remembered:
    """State `fact` in place of a belief. What it does not give is taken from the belief that `old_id` names."""

    def in_place_of_slot(plan: Plan) -> Effect:
        effect = plan.add(stamp({"subject": DEFAULT_SUBJECT, **fact}))
        subject, predicate = effect.record["subject"], effect.record["predicate"]
        is_addition = effect.change == "stated" and plan.view.schema.holds_many(predicate)
        if is_addition and plan.before.beliefs(agent, subject, predicate):
            raise Refused(f"{predicate} holds several values at once", "name the one to replace", "ambiguous_update")
        return effect

    def in_place_of_belief(plan: Plan) -> Effect:
        old = belief_named(plan, old_id or "")
        if old.ended_at:
            raise already_ended(old_id or "")
        draft = stamp({"subject": old.subject, "predicate": old.predicate, "value": old.value, **fact})
        if old.thread and predicate_name(draft["predicate"]) == NOTE:
            draft["thread"] = old.thread
        effect = plan.add(waiting_if_it_must(plan, draft, [old], False))
        return effect if effect.change == "backdated" else replace(plan, effect, [old], fact.get("source"))

    build = in_place_of_slot if old_id is None else in_place_of_belief
    return remember_with(store, agent, build, nominate=nominate, is_decided=True)
