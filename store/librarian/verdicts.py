"""Storing what a model said of an older belief and a later note."""

from typing import Any

from pail.format.beliefs import Belief
from pail.format.records import AGENT_INFERRED, NOTE, USER_STATED, Record, short_id
from pail.store.writing.plan import Plan
from pail.store.writing.replacing import holding, supersede


def called(later: Record) -> str:
    return f"the {'note' if later['predicate'] == NOTE else 'fact'} {short_id(later['id'])}"


def verdict_reason(note: Record) -> str:
    return f"a model judged that {called(note)} replaces it"


def both_stand(plan: Plan, note: Record, old: Belief) -> bool:
    """One of them may have ended while the model was thinking."""
    return all(holding(plan.view, plan.agent, one) for one in (old.id, note["id"]))


def add_replacement(
    plan: Plan, note: Record, old: Belief, proposal_id: str, *, waits: bool, is_asked: bool = False
) -> dict[str, Any] | None:
    """End `old`, or propose to. The user's own word ends only if the caller gave the note as a correction."""
    if not both_stand(plan, note, old):
        return None
    fact = {"op": "retract", "subject": old.subject, "predicate": old.predicate, "value": old.value}
    may_end = old.source != USER_STATED or (is_asked and note.get("source") != AGENT_INFERRED)
    if may_end and not waits:
        count = len(plan.effects)
        ended = supersede(plan, old, note, note.get("source"), is_verdict=True)
        if len(plan.effects) == count:
            return None  # The part that it corrects had ended.
        return {"id": old.id, **fact, "change": "retracted", "ended": [belief.value for belief in ended]}
    draft = {"id": proposal_id, "op": "propose", "proposes": "retract", "source": AGENT_INFERRED}
    draft |= {"subject": old.subject, "predicate": old.predicate, "target": old.records[-1]["id"]}
    links = {"replaced_by": note["id"], "meta": {"reason": verdict_reason(note)}}
    record = plan.add({**draft, **links}, allow_secret=True).record
    return {"id": record["id"], **fact, "change": "pending", "ended": []}
