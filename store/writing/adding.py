"""Adding a value beside the others, which declares an undeclared predicate as many."""

from collections.abc import Iterator, Mapping
from typing import Any

from pail.format.beliefs import ACTIVE, Belief
from pail.format.definition import Definition
from pail.format.errors import Refused, Remedy
from pail.format.records import AGENT_INFERRED, SHARED, USER_STATED, Record, finish, key_prefix, statement
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.plan import Plan
from pail.store.writing.stamps import stamp


def allow_many_values(plan: Plan, draft: Mapping[str, Any], *, allow_secret: bool) -> None:
    """Let the draft's predicate hold many values.

    A definition governs old records too, and would bring back every value that was ever replaced. So each of those
    gets a record that ends it, except where this draft says that the last replacement was meant as an addition.
    """
    record, view = plan.trial().add(draft, allow_secret=allow_secret).record, plan.view
    predicate = record["predicate"]
    if view.schema.holds_many(predicate):
        return
    if predicate in view.schema.declared:
        hint = Remedy("leave out {add} to replace its value"), f"or run `pail schema set {predicate} --many`"
        raise Refused(f"{predicate} is declared to hold one value", hint, "holds_one")
    if record.get("op") == "propose":
        first = f"run `pail schema set {predicate} --many` first"
        raise Refused(f"a proposal cannot declare {predicate} to hold many values", first, "holds_one")
    replaced = [old for old in _replaced(view, predicate) if not _is_meant_to_stay(old, record)]
    plan.add(Definition.from_record({**view.schema[predicate].as_dict(), "cardinality": "many"}).to_record())
    plan.include([ending(plan, old) for old in replaced])
    if plan.lacks_authority(draft.get("source")):
        cause = f"letting {predicate} hold many values would change what the user said or pinned"
        raise Refused(cause, f"the user can run `pail schema set {predicate} --many`", "needs_user")


def _replaced(view: View, predicate: str) -> Iterator[Belief]:
    for agent in view.snapshot.agents():
        found = view.snapshot.find(view.snapshot.column(agent, predicate), key_prefix(agent))
        for subject in dict.fromkeys(statement(record).subject for _, _, record in found):
            yield from (b for b in view.beliefs(agent, subject, predicate, past=True) if b.status == "replaced")


def _is_meant_to_stay(old: Belief, record: Record) -> bool:
    """Whether the record repeats either side of the replacement that gave its slot the value it has."""
    new = old.successor
    if new is None or new.status != ACTIVE or old.forgotten or record.get("source") == AGENT_INFERRED:
        return False
    if "source" in record and USER_STATED in (old.source, new.source):
        return False
    sides = [statement(belief.records[0]) for belief in (old, new)]
    return sides[0].slot == sides[1].slot and statement(record).fact in (side.fact for side in sides)


def ending(plan: Plan, old: Belief) -> Record:
    """A record that keeps a value replaced once its predicate holds many."""
    record: Record = {"id": clock.new_id(), "op": "retract", "subject": old.subject, "predicate": old.predicate}
    record |= {"observed_at": old.ended_at, "target": old.records[-1]["id"]}
    record |= {} if old.agent == SHARED else {"agent": old.agent}
    if old.successor:
        record |= {"replaced_by": old.successor.id}
    stamp(plan.view, record, plan.now, [])
    return finish(record)
