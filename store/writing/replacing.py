"""Ending a belief as replaced by another, whatever their subjects and predicates."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief
from pail.format.errors import Refused, Remedy, Unavailable, excerpt
from pail.format.records import AGENT_INFERRED, NOTE, SHARED, USER_STATED, Record, agent_of, finish, observed, short_id
from pail.format.times import Time, later
from pail.format.values import value_text
from pail.format.writes import as_copy
from pail.store.reading.view import View
from pail.store.writing.checks import check_reasons
from pail.store.writing.clauses import Clause, clauses, corrected_by, repeated
from pail.store.writing.keeping import clauses_of, keep_rest, taken_from
from pail.store.writing.plan import Effect, Plan

# Of a clause to a correction: the least cosine, and the least share of the best clause's.
MIN_LIKENESS, NEARLY_AS_LIKE = 0.15, 0.75


def belief_named(plan: Plan, given: str) -> Belief:
    """The agent's own belief, held or ended, that an id names."""
    try:
        belief = plan.view.belief_of(plan.view.record_named(given, [plan.agent]))
    except Refused as error:
        if error.code == "unknown_id" and any(
            agent_of(r) == SHARED != plan.agent for r in plan.view.snapshot.with_id(given)
        ):
            cause = f"{excerpt(given)} is in the shared memory, which the agent {plan.agent} cannot change"
            raise Refused(cause, Remedy("run without {agent}"), "unknown_id") from None
        raise
    if belief is None:
        raise already_ended(given)
    return belief


def already_ended(given: str) -> Refused:
    return Refused(f"{excerpt(given)} names no memory that holds now", "look up the one that does", "already_ended")


def holding(view: View, agent: str, record_id: object) -> Belief | None:
    """The belief with this stored id, unless it has ended or was erased."""
    records = view.snapshot.with_id(record_id) if isinstance(record_id, str) else ()
    beliefs = (view.belief_of(record) for record in records if agent_of(record) == agent)
    return next((belief for belief in beliefs if belief and belief.status in (ACTIVE, SCHEDULED)), None)


def waiting_if_it_must(plan: Plan, draft: Mapping[str, Any], olds: Sequence[Belief], allow_secret: bool) -> Record:
    """A proposal, or a guess against the user's word, waits as one record that names what it would replace."""
    if not olds:
        return dict(draft)
    overrules = draft.get("source") == AGENT_INFERRED and any(old.source == USER_STATED for old in olds)
    if overrules or plan.trial().add(draft, allow_secret=allow_secret).change == "pending":
        return {**draft, "op": "propose", "replaces": [old.records[-1]["id"] for old in olds]}
    return dict(draft)


def replace(plan: Plan, effect: Effect, olds: Sequence[Belief], source: str | None) -> Effect:
    """End `olds` in favour of the statement that was just added, and return the effect of it all."""
    if not olds or effect.change == "pending":
        return effect
    record, before = effect.record, plan.view
    new = before.belief_of(record)
    for old in olds:
        is_retry = not effect.is_new or (old.successor and new and old.successor.id == new.id)
        if old.ended_at and not is_retry:
            raise already_ended(old.id)
    remaining = [old for old in olds if holding(before, plan.agent, old.id)]
    if remaining and (new is None or new.ended_at):
        hint = Remedy("give a later {at}, or none"), "or forget the old one first"
        raise Refused("the new statement would be history at once, so it can replace nothing", hint, "bad_time")
    ended = [belief for old in remaining for belief in give_way(plan, old, record, source)]

    if not ended:
        return effect
    check_reasons(before, plan.view, record)
    return effect._replace(change="replaced", ended=ended + effect.ended)


def give_way(plan: Plan, old: Belief, new: Record, source: str | None) -> list[Belief]:
    """End one belief. With a note go the facts taken from its corrected clauses, and its other clauses are kept."""
    held = holding(plan.view, plan.agent, old.id)
    if held is None or any(record["id"] == new["id"] for record in held.records):
        return []
    starts = observed(new) if (belief := plan.view.belief_of(new)) and belief.status == SCHEDULED else None
    ended = _retract(plan, held, new, source, starts)
    if held.predicate != NOTE or held.status != ACTIVE:
        return ended
    among = clauses(value_text(held.value))
    said = f"{new['predicate']} {value_text(new['value'])}"
    corrected = corrected_by(among, said, partial(_closest_in_meaning, plan))
    for fact in _facts_of(plan, held, among, corrected):
        is_new = any(record["id"] == new["id"] for record in fact.records)
        if not is_new and not (source == AGENT_INFERRED and fact.source == USER_STATED):
            ended += _retract(plan, fact, new, source, starts)
    if corrected:
        keep_rest(plan, held, corrected + repeated(among, said), starts)
    elif len(repeated(among, said)) < len(among):
        cause = f"it is not clear which part of the note {short_id(held.id)} was corrected, so none of it is kept"
        plan.store.warn(f"{cause}; state again what is still true")
    return ended


def _closest_in_meaning(plan: Plan, among: Sequence[Clause], said: str) -> list[Clause]:
    from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder

    if (name := chosen_embedder(plan.view.snapshot)) == NO_EMBEDDER:
        return []
    from pail.store.indexes.embedders import cosines, open_embedder

    try:
        embedder = open_embedder(plan.store, name)
        vectors = embedder.embed([said, *(clause.text for clause in among)])
    except Unavailable:
        return []
    scores = (cosines(vectors[1:], vectors[0]) - embedder.zero) / (1 - embedder.zero)
    least = max(MIN_LIKENESS, NEARLY_AS_LIKE * scores.max())
    return [clause for clause, score in zip(among, scores, strict=True) if score >= least]


def call_off_replacements(plan: Plan) -> None:
    """When the plan cancels a scheduled statement, what that was to replace stays, and needs no kept parts."""
    for cancelled in [belief for belief in plan.ended if belief.since > plan.now]:
        for waiting in list(plan.view.snapshot.citing(cancelled.id)):
            is_replacement = waiting.get("op") == "retract" and waiting.get("replaced_by") == cancelled.id
            if is_replacement and (old := holding(plan.view, plan.agent, waiting.get("target"))):
                # Of two records with one id the earlier counts, and before its target a retraction does nothing.
                plan.include([finish(as_copy(waiting) | {"observed_at": later(old.since, -1)})])
                for part in taken_from(plan.view, old):
                    if part.get("predicate") == NOTE and observed(part) == cancelled.since:
                        plan.add({"op": "retract", "target": part["id"]}, allow_secret=True)


def _retract(plan: Plan, old: Belief, new: Record, source: str | None, starts: Time | None) -> list[Belief]:
    draft = {"op": "retract", "subject": old.subject, "predicate": old.predicate, "target": old.records[-1]["id"]}
    draft |= {"source": source, "replaced_by": new["id"], "because": [new["id"]]}
    # The old one ends when the new one starts, if that is after it was last stated.
    if "observed_at" in new and observed(new) > observed(old.records[-1]):
        draft["observed_at"] = starts or observed(new)
    return plan.add(draft, allow_secret=True).ended


def _facts_of(plan: Plan, note: Belief, among: Sequence[Clause], corrected: Sequence[Clause]) -> list[Belief]:
    """The facts that only the corrected clauses said. Where a clause gave several, it is not known which is wrong."""
    by_clause: dict[Clause, dict[str, Belief]] = {clause: {} for clause in corrected}
    note_ids = {record["id"] for record in note.records}
    for record in taken_from(plan.view, note):
        fact = plan.view.belief_of(record)
        if fact and fact.status == ACTIVE and all(r.get("evidence", {}).get("id") in note_ids for r in fact.records):
            for clause in by_clause.keys() & clauses_of(record, among):
                by_clause[clause][fact.id] = fact
    return list({one: fact for facts in by_clause.values() if len(facts) == 1 for one, fact in facts.items()}.values())
