"""Ending a belief as replaced by another, whatever their subjects and predicates."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief
from pail.format.errors import Refused, Remedy, Unavailable, excerpt
from pail.format.language.words import places_of
from pail.format.records import NOTE, SHARED, USER_STATED, Record, agent_of, observed, short_id
from pail.format.times import Time
from pail.format.values import value_text
from pail.store.reading.pairs import open_corrections
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.checks import check_reasons
from pail.store.writing.plan import Effect, Plan

# Of a sentence to a correction: the least cosine, and the least share of the best sentence's.
MIN_LIKENESS, NEARLY_AS_LIKE = 0.15, 0.75

_Span = tuple[int, int]


def belief_named(plan: Plan, given: str) -> Belief:
    return belief_in(plan.view, plan.agent, given)


def belief_in(view: View, agent: str, given: str) -> Belief:
    """The agent's own belief, held or ended, that an id names."""
    try:
        belief = view.belief_of(view.record_named(given, [agent]))
    except Refused as error:
        if error.code == "unknown_id" and any(agent_of(r) == SHARED != agent for r in view.snapshot.with_id(given)):
            cause = f"{excerpt(given)} is in the shared memory, which the agent {agent} cannot change"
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


def with_other_memories(store: Store, view: View) -> View:
    """The newer of a pair may be in any memory of the project."""
    among = store.among()
    return View(among[0].read(lambda snapshot: snapshot, tolerant=True), view.now) if among else view


def taken_from(view: View, note: Belief) -> list[Record]:
    """The statements and proposals that cite the note as their evidence."""
    citing = (other for record in note.records for other in view.citing(record["id"]))
    return [record for record in citing if "evidence" in record and agent_of(record) == note.agent]


def waiting_if_it_must(
    plan: Plan,
    draft: Mapping[str, Any],
    olds: Sequence[Belief],
    allow_secret: bool,
    pin: Callable[[Plan, Effect], None] | None = None,
) -> Record:
    """If a part of it has to wait, all of it waits, as one record that names what it would replace and pin."""
    source = draft.get("source")
    if not (olds or pin) or not (draft.get("op") == "propose" or plan.authority.watches(source)):
        return dict(draft)
    trial = plan.trial(quiet=True)
    if (effect := trial.add(draft, allow_secret=allow_secret)).change != "backdated":
        replace(trial, effect, olds, source)
    waits = any(one.change == "pending" for one in trial.effects)
    if pin and not waits:
        pin(trial, effect)
        waits = trial.lacks_authority(source)
    if not waits:
        return dict(draft)
    asked = {"replaces": [old.records[-1]["id"] for old in olds]} if olds else {}
    return {**draft, "op": "propose", **asked} | ({"pinned": True} if pin else {})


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
    ended = [belief for old in remaining for belief in supersede(plan, old, record, source)]

    if not ended:
        return effect
    check_reasons(before, plan.view, record)
    return effect._replace(change="replaced", ended=ended + effect.ended)


def supersede(plan: Plan, old: Belief, new: Record, source: str | None, *, is_verdict: bool = False) -> list[Belief]:
    """End one belief. Of a note, only what `new` corrects ends, and with that the facts that were taken from there.

    A verdict on what was left open by an earlier write ends the rest.
    """
    held, belief = holding(plan.view, plan.agent, old.id), plan.view.belief_of(new)
    if held is None or any(record["id"] == new["id"] for record in held.records):
        return []
    starts = observed(new) if belief and belief.status == SCHEDULED else None
    if held.predicate != NOTE or held.status != ACTIVE:
        return _retract(plan, held, new, source, starts)
    from pail.format import leftovers

    text, said = value_text(held.stated), f"{new['predicate']} {value_text(new['value'])}"
    among = leftovers.standing(text, held.struck)
    own_ids = {record["id"] for record in (belief.records if belief else [new])}
    if is_verdict and held.ended_parts and _was_left_open(plan, held, new):
        return _retract(plan, held, new, source, starts, among if leftovers.what_is_left(text, among) else None)
    if any((part.ended_by or {}).get("replaced_by") in own_ids for part in held.ended_parts):
        return []  # It has corrected its part already.
    if held.ended_parts and not leftovers.closest(text, among, said) and leftovers.closest(text, held.struck, said):
        plan.store.warn(f"the part of the note {short_id(held.id)} that this corrects had ended, so the rest holds")
        return []
    same = leftovers.repeated(text, among, said)
    others = [sentence for sentence in among if sentence not in same]
    corrected = _corrected(plan, text, others, said) if len(among) > 1 and others else others
    if others and not corrected:
        cause = f"it is not clear which part of the note {short_id(held.id)} was corrected, so all of it ends"
        plan.store.warn(f"{cause}; state again what is still true")
    spans = leftovers.corrected_spans(text, corrected, [one for one in others if one not in corrected], said) + same
    spans += [one for one in leftovers.introduced_by(text, spans, among) if one not in spans]
    # Also for the last part that stands, since the end of another may yet be undone.
    is_part = corrected and leftovers.what_is_left(text, sorted(spans))
    facts = _facts_of(plan, held, corrected, said)
    ended = _retract(plan, held, new, source, starts, sorted(spans) if is_part else None)
    for fact in facts:
        is_new = any(record["id"] == new["id"] for record in fact.records)
        if not is_new and not (plan.authority.source_of(source) != USER_STATED and fact.source == USER_STATED):
            ended += _retract(plan, fact, new, source, starts)
    return ended


def _was_left_open(plan: Plan, note: Belief, new: Record) -> bool:
    view = with_other_memories(plan.store, plan.before)
    before = holding(view, plan.agent, note.id)
    corrections = open_corrections(view, before) if before else ()
    return any(record["id"] == new["id"] for later in corrections for record in later.records)


def _corrected(plan: Plan, text: str, among: Sequence[_Span], said: str) -> list[_Span]:
    """By their words, unless those single out none, as when each sentence names the same person."""
    from pail.format import leftovers

    by_words = leftovers.corrected_by(text, among, said)
    if by_words and not leftovers.share_the_same(text, by_words, said):
        return by_words
    by_meaning = _closest_in_meaning(plan, text, by_words or among, said)
    return by_meaning or ([] if len(by_words) == len(among) else by_words)


def _closest_in_meaning(plan: Plan, text: str, among: Sequence[_Span], said: str) -> list[_Span]:
    from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder

    if (name := chosen_embedder(plan.view.snapshot)) == NO_EMBEDDER:
        return []
    from pail.store.indexes.embedders import cosines, open_embedder

    try:
        embedder = open_embedder(plan.store, name)
        vectors = embedder.embed([said, *(text[start:end] for start, end in among)])
    except Unavailable:
        return []
    scores = (cosines(vectors[1:], vectors[0]) - embedder.zero) / (1 - embedder.zero)
    least = max(MIN_LIKENESS, NEARLY_AS_LIKE * scores.max())
    return [span for span, score in zip(among, scores, strict=True) if score >= least]


def _retract(
    plan: Plan, old: Belief, new: Record, source: str | None, starts: Time | None, spans: Sequence[_Span] | None = None
) -> list[Belief]:
    draft = {"op": "retract", "subject": old.subject, "predicate": old.predicate, "target": old.records[-1]["id"]}
    draft |= {"source": source, "replaced_by": new["id"]} | ({"ends": list(map(list, spans))} if spans else {})
    # The old one ends when the new one starts, if that is after it was last stated.
    if "observed_at" in new and observed(new) > observed(old.records[-1]):
        draft["observed_at"] = starts or observed(new)
    return plan.add(draft, allow_secret=True).ended


def _facts_of(plan: Plan, note: Belief, corrected: Sequence[_Span], said: str) -> list[Belief]:
    """The facts that only the corrected clauses said. Where a clause gave several, it is not known which is wrong."""
    from pail.format import leftovers
    from pail.format.language.sentences import clauses, overlap

    text, note_ids = value_text(note.stated), {record["id"] for record in note.records}
    by_clause: dict[_Span, dict[str, Belief]] = {}
    for parts in (clauses(text, sentence) for sentence in corrected):
        by_clause.update({clause: {} for clause in leftovers.closest(text, parts, said) or parts})
    for record in taken_from(plan.view, note):
        fact = plan.view.belief_of(record)
        if fact and fact.status == ACTIVE and all(r.get("evidence", {}).get("id") in note_ids for r in fact.records):
            places = places_of(text, fact.value) or leftovers.fact_spans(text, record)
            for clause in (one for one in by_clause if any(overlap(one, place) for place in places)):
                by_clause[clause][fact.id] = fact
    return list({one: fact for facts in by_clause.values() if len(facts) == 1 for one, fact in facts.items()}.values())
