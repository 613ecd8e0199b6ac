"""When a note ends because part of it was corrected, the rest is stored again, as notes that cite it as evidence."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pail.format.beliefs import ACTIVE, Belief
from pail.format.erasure import Selector, selector_of
from pail.format.phrases import names
from pail.format.records import NOTE, Record, agent_of, observed
from pail.format.times import NEVER, Time, later
from pail.format.values import value_text
from pail.store.reading.view import View
from pail.store.writing.clauses import Clause, clauses, closest, says_only
from pail.store.writing.plan import Plan


def taken_from(view: View, note: Belief) -> list[Record]:
    """The statements and proposals that cite the note as their evidence."""
    citing = (other for record in note.records for other in view.snapshot.citing(record["id"]))
    return [record for record in citing if "evidence" in record and agent_of(record) == note.agent]


def clauses_of(fact: Record, among: Sequence[Clause]) -> list[Clause]:
    """The clauses of its note that say a fact. If none stands out, all that its quote touches."""
    start, end = fact["evidence"].get("start"), fact["evidence"].get("end")
    has_quote = isinstance(start, int) and isinstance(end, int)
    quoted = [clause for clause in among if not has_quote or (clause.start < end and start < clause.end)]
    if "value" not in fact or fact["predicate"] == NOTE:
        return quoted
    naming = [clause for clause in among if names(clause.text, fact["value"])]
    if not set(naming).isdisjoint(quoted):
        return naming
    return naming + (closest(quoted, f"{fact['predicate']} {value_text(fact['value'])}") or quoted)


def keep_rest(plan: Plan, note: Belief, corrected: Sequence[Clause] = (), starts: Time | None = None) -> None:
    """Store the clauses of an ending note that are neither `corrected` nor the source of something that ended."""
    text = value_text(note.value)
    among, left_out = clauses(text), set(corrected)
    reasons: dict[Clause, list[Record]] = {clause: [] for clause in among}
    for record in taken_from(plan.view, note):
        fact = plan.view.belief_of(record)
        if fact and fact.status == ACTIVE and fact.predicate != NOTE:
            for clause in clauses_of(record, among):
                is_redundant = says_only(clause, f"{fact.subject} {fact.predicate} {value_text(fact.value)}")
                if names(clause.text, fact.value) and not is_redundant:
                    reasons[clause].append(fact.records[-1])  # So the clause ends when that fact does.
                else:
                    left_out.add(clause)
        elif record.get("op") != "propose":
            left_out.update(clauses_of(record, among))
    has_lapsed = (note.valid_to or NEVER) <= (starts or plan.now)
    if not left_out or has_lapsed or not all(_holds(plan.view, cited) for cited in note.because):
        return
    inherited = {field: getattr(note, field) for field in ("subject", "kind", "source", "confidence", "valid_to")}
    inherited |= {"thread": note.thread, "meta": note.meta}
    for resting_on, group in groupby(among, lambda clause: None if clause in left_out else reasons[clause]):
        if resting_on is None:
            continue
        run = list(group)
        start, end = run[0].start, run[-1].end
        # It was said when the note was, and must not pass for newer than the correction.
        since = starts or max([note.since, *(later(observed(reason)) for reason in resting_on)])
        because = [reason["id"] for reason in resting_on] + note.because
        draft = {"text": text[start:end].strip(), **inherited, "because": because or None}
        draft |= {"observed_at": since if starts or since < plan.now else None}
        record = plan.add({**draft, "evidence": {"id": note.id, "start": start, "end": end}}, allow_secret=True).record
        if (kept := plan.view.belief_of(record)) and not kept.ended_at:
            plan.kept.append(kept)


def _holds(view: View, record_id: str) -> bool:
    beliefs = (view.belief_of(record) for record in view.snapshot.with_id(record_id))
    return any(belief and belief.status == ACTIVE for belief in beliefs)


def keep_rest_of_outdated(plan: Plan) -> None:
    """For every note that the plan ends by ending a fact that was taken from it."""
    if not plan.view.snapshot.has_citations:
        return
    new = {record["id"] for record in plan.records}
    causes = [*plan.records, *(record for belief in _fallen(plan) for record in belief.records)]
    notes: dict[str, Belief] = {}
    for cited in dict.fromkeys(record["evidence"]["id"] for record in causes if "evidence" in record):
        for record in plan.view.snapshot.with_id(cited):
            note = plan.view.belief_of(record) if agent_of(record) == plan.agent else None
            if note and note.status == "outdated":
                earlier = None if record["id"] in new else plan.before.belief_of(record)
                if earlier is None or earlier.status == ACTIVE:
                    notes[note.id] = note
    for note in notes.values():
        keep_rest(plan, note)


def _fallen(plan: Plan) -> list[Belief]:
    """What the plan ends, and what rested on that."""
    fallen = list(plan.ended)
    seen = {record["id"] for belief in fallen for record in belief.records}
    for belief in fallen:
        for citing in (other for record in belief.records for other in plan.view.snapshot.citing(record["id"])):
            if "because" in citing and citing["id"] not in seen:
                seen.add(citing["id"])
                if (dependent := plan.view.belief_of(citing)) and dependent.status == "unsupported":
                    fallen.append(dependent)
    return fallen


def kept_parts_to_purge(view: View, asked: Sequence[Selector], matches: Sequence[Record]) -> Iterator[Selector]:
    """What was kept of the notes that a purge erases: all of it for a subject or a note, else what names a value."""
    if not view.snapshot.has_citations:
        return
    stated = [record for record in matches if "value" in record]
    wanted = set(asked)
    named = [r for r in stated if any(selector_of(r)[:size] in wanted for size in (1, 2, 3, 4))]
    facts = [record for record in named if record["predicate"] != NOTE]
    notes = [record["id"] for record in named if record["predicate"] == NOTE]
    sources = [record["evidence"]["id"] for record in facts if "evidence" in record]
    agent, is_subject = asked[0][0], len(asked[0]) == 2
    yield from map(selector_of, _parts(view, agent, notes + sources if is_subject else notes))
    if facts and not is_subject:
        values = {record["value"] for record in facts}
        sources += [record["id"] for record in stated if record["predicate"] == NOTE]
        parts = _parts(view, agent, sources)
        yield from (selector_of(part) for part in parts if any(names(part["value"], value) for value in values))


def _parts(view: View, agent: str, note_ids: Sequence[str]) -> Iterator[Record]:
    """The notes taken from these, and from those in turn."""
    ids, seen = list(dict.fromkeys(note_ids)), set()
    for note_id in ids:
        for record in view.snapshot.citing(note_id):
            is_part = "evidence" in record and record.get("predicate") == NOTE and isinstance(record.get("value"), str)
            if is_part and agent_of(record) == agent and record["id"] not in seen:
                seen.add(record["id"])
                ids.append(record["id"])
                yield record
