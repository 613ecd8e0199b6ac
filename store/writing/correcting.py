"""Correcting a belief in one write: its end and what takes its place both land, or neither does."""

from collections.abc import Mapping
from typing import Any

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Refused, excerpt
from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.format.values import predicate_name
from pail.store.reading.store import Store
from pail.store.writing.forgetting import Choice, retract
from pail.store.writing.plan import Effect, Plan
from pail.store.writing.remembering import Remembered, remember_with


def _holding(plan: Plan, given: str) -> Belief:
    belief = plan.view.belief_of(plan.view.record_named(given, [plan.agent]))
    if belief is None or belief.status != ACTIVE:
        raise Refused(f"{excerpt(given)} names no memory that holds now", "look up the one that does", "already_ended")
    return belief


def correct(store: Store, agent: str, old_id: str | None, fact: Mapping[str, Any]) -> Remembered:
    """State `fact` in place of a belief. What it does not give is taken from the belief that `old_id` names."""

    def in_place_of_slot(plan: Plan) -> Effect:
        effect = plan.add({"subject": DEFAULT_SUBJECT, **fact})
        subject, predicate = effect.record["subject"], effect.record["predicate"]
        is_addition = effect.change == "stated" and plan.view.schema.holds_many(predicate)
        if is_addition and plan.before.beliefs(agent, subject, predicate):
            raise Refused(f"{predicate} holds several values at once", "name the one to replace", "ambiguous_update")
        return effect

    def in_place_of_belief(plan: Plan) -> Effect:
        old = _holding(plan, old_id or "")
        draft = {"subject": old.subject, "predicate": old.predicate, "value": old.value, **fact}
        if old.thread and predicate_name(draft["predicate"]) == NOTE:
            draft["thread"] = old.thread
        trial = plan.trial().add(draft)
        view = plan.view.plus([trial.record])
        after = view.belief_of(old.records[0])
        if trial.change in ("pending", "backdated", "scheduled") or after is None or after.status != ACTIVE:
            return plan.add(draft)
        if any(record["id"] == trial.record["id"] for record in after.records):
            return plan.add(draft)
        # The schema does not end the old one, as with a note or one of many values.
        retract(plan, Choice(None, None, None, old.id), fact.get("source"))
        retraction = plan.effects[-1]
        effect = plan.add({**draft, "op": "propose"} if retraction.change == "pending" else draft)
        return effect._replace(change="replaced", ended=retraction.ended + effect.ended) if retraction.ended else effect

    return remember_with(store, agent, in_place_of_slot if old_id is None else in_place_of_belief)
