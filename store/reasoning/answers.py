"""The rules at work on a view: queries, derived beliefs, the conclusions that a write ends, and constraints."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import merge
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.datalog.arithmetic import LimitReached, Row, key_of, rank
from pail.format.datalog.evaluation import MAX_CONCLUSIONS, Evaluation, asking
from pail.format.datalog.facts import Fact, Premises
from pail.format.datalog.parser import parse_goal
from pail.format.datalog.program import Program
from pail.format.datalog.readings import Reader, rounded
from pail.format.datalog.syntax import Atom, Constant, Relation, body_variables, condition_text
from pail.format.errors import PailError, Refused, excerpt
from pail.format.findings import ERROR, Finding
from pail.format.hashing import hex_digest
from pail.format.records import AGENT_INFERRED, SHARED, Record
from pail.format.values import Value, guess_value, text_key, value_key, value_text
from pail.store.reading.renames import has_renames, subject_for_reading
from pail.store.reading.selection import Filter, Filters, belief_order, select
from pail.store.reading.view import View
from pail.store.reasoning.rules import is_undefined, renamed_rule, rulebook, without_alias

DERIVED_ID_PREFIX = "derived-"
# A write waits for its report, so that gets far less work than a query.
MAX_CONCLUSIONS_PER_WRITE = 50_000
MAX_CEASED = 10_000
# A predicate's records lie among the others of their subjects, and a scan reads those too.
NEIGHBOURS_PER_RECORD = 20


class Answer(NamedTuple):
    bindings: dict[str, Value]
    confidence: float

    def as_dict(self) -> dict[str, Any]:
        return {"bindings": self.bindings, "confidence": self.confidence}


class _Beliefs:
    """Some agents' beliefs, as the evaluator reads them."""

    def __init__(self, view: View, agents: Sequence[str]) -> None:
        self._view, self._agents = view, agents

    def beliefs(self, predicate: str, subject: str | None, value: Value | None) -> Iterable[Belief]:
        view, values = self._view, [] if value is None else [value]
        if subject is not None:
            return [belief for agent in self._agents for belief in view.beliefs(agent, subject, predicate, values)]
        return select(view, self._agents, Filter(Filters(predicate=predicate, value=value), view.now))

    @cached_property
    def _counts(self) -> list[dict[str, int]]:
        counts = self._view.snapshot.predicate_counts()
        return [counts.get(agent, {}) for agent in self._agents]

    def scan_records(self, predicate: str) -> int:
        return sum(min(sum(own.values()), NEIGHBOURS_PER_RECORD * own.get(predicate, 0)) for own in self._counts)


def _max_conclusions() -> int:
    given = os.environ.get("PAIL_MAX_CONCLUSIONS") or str(MAX_CONCLUSIONS)
    if not (given.isascii() and given.isdigit() and len(given) < 19):
        raise Refused(f"PAIL_MAX_CONCLUSIONS is {excerpt(given)}", "set it to a whole number, or unset it", "bad_limit")
    return int(given)


class Reasoning:
    """One question's evaluation: the rules of a view over the beliefs of some agents, of which the first asks."""

    def __init__(
        self,
        view: View,
        agents: Sequence[str],
        assume: Sequence[Atom] = (),
        without: Sequence[Atom] = (),
        max_conclusions: int | None = None,
    ) -> None:
        self.view, self.agents = view, agents
        self.book = rulebook(view)
        self.program = self.book.program
        if has_renames(view):
            self.program = Program(renamed_rule(rule, self._with_current_subjects) for rule in self.book.rules)
        self.assumed = {atom.relation for atom in assume}
        self.source = _Beliefs(view, agents)
        self.premises = Premises(self.source, assume, without)
        self.evaluation = Evaluation(self.program, self.premises, max_conclusions or _max_conclusions())
        self.reader = Reader(self.premises)

    def _with_current_subjects(self, atom: Atom) -> Atom:
        """A value that is no link stays as it is, even if it spells the old name of a subject."""
        is_stored = len(atom.terms) == 2 and (
            atom.name in self.view.schema.declared or atom.relation not in self.book.program.rules
        )
        places = 1 if is_stored and self.view.schema[atom.name].type != "ref" else len(atom.terms)
        terms = [
            Constant(subject_for_reading(self.view, self.agents, term.value))
            if isinstance(term, Constant) and isinstance(term.value, str)
            else term
            for term in atom.terms[:places]
        ]
        return atom._replace(terms=(*terms, *atom.terms[places:]))

    def adopt(self, atom: Atom) -> Atom:
        """Check an atom that the caller typed, and learn how it spells its constants."""
        atom = self._with_current_subjects(without_alias(self.view, atom))
        name, places = atom.relation
        if places != 2 and atom.relation not in self.program.rules and atom.relation not in self.assumed:
            is_stored = name in self.view.schema.declared or self.source.scan_records(name)
            if known := sorted({n for other, n in self.program.rules if other == name} | ({2} if is_stored else set())):
                shape = f"{name}({', '.join('_' * known[0])})" if known[0] else name
                raise Refused(f"{name} has {known[0]} places, not {places}", f"write it as {shape}", "wrong_arity")
        atom = self.program.adopt_atom(atom)
        for term in atom.terms:
            if isinstance(term, Constant):
                self.premises.spelled(term.value)
        return atom

    def is_undefined(self, relation: Relation) -> bool:
        return relation not in self.assumed and is_undefined(self.view, self.program, relation, self.agents)

    def derived_belief(self, fact: Fact) -> Belief:
        subject, value = self.reader.values(fact)
        record = {
            "id": derived_id(fact),
            "agent": self.agents[0],
            "subject": value_text(subject),
            "predicate": fact.name,
            "value": value,
            "source": AGENT_INFERRED,
            "confidence": rounded(fact.confidence),
            "recorded_at": self.reader.since(fact) or self._first_rule_time(fact),
        }
        belief = Belief(record, value_key(value))
        belief.derived = True
        return belief

    def _first_rule_time(self, fact: Fact) -> str:
        return str(min(self.book.records[rule.name]["recorded_at"] for rule in self.program.rules[fact.name, 2]))


def derived_id_start(predicate: str) -> str:
    """An id tells its relation, so that `why --id` has only that one to work out."""
    return DERIVED_ID_PREFIX + hex_digest(predicate, size_bytes=2)


def derived_id(fact: Fact) -> str:
    keys = (value_key(key) if not isinstance(key, bytes) else key.decode() for key in fact.row)
    return derived_id_start(fact.name) + hex_digest(*keys, size_bytes=6)


def row_order(fact: Fact) -> list[tuple[int, Any]]:
    return [rank(key) for key in fact.row]


def in_order(facts: Sequence[Fact]) -> list[Fact]:
    """Sorted by `row_order`. Each distinct value is ranked once, since there are far fewer of those than of rows."""
    keys = sorted({key for fact in facts for key in fact.row}, key=lambda key: (rank(key), str(key)))
    place_of = {key: place for place, key in enumerate(keys)}.__getitem__
    return sorted(facts, key=lambda fact: tuple(map(place_of, fact.row)))


def query(reasoning: Reasoning, text: str) -> list[Answer]:
    goal = parse_goal(text)
    reasoning.book.check_readable()
    goal.body = tuple(reasoning.adopt(one) if isinstance(one, Atom) else one for one in goal.body)
    names = [name for name in body_variables(goal.body) if name[0] not in "_("]
    for relation in dict.fromkeys(atom.relation for atom in goal.atoms):
        if reasoning.is_undefined(relation):
            reasoning.view.warn(f"no rule or fact is about {relation[0]}; see `pail rules list` and `pail schema list`")
    facts, values = in_order(reasoning.evaluation.solve(asking(goal, names))), reasoning.reader.values
    return [Answer(dict(zip(names, values(fact), strict=True)), rounded(fact.confidence)) for fact in facts]


def with_derived(view: View, agents: Sequence[str], wanted: Filter, stored: Iterator[Belief]) -> Iterator[Belief]:
    """The stored beliefs of one predicate that pass a filter, with those that the rules add, in the same order."""
    assert wanted.predicate
    book = rulebook(view)
    try:
        book.check_readable()
        if (wanted.predicate, 2) not in book.program.rules:
            return stored
        reasoning = Reasoning(view, agents)
        derived = sorted(_derived(reasoning, wanted), key=lambda belief: (belief_order(belief), belief.key))
    except Refused as error:
        if isinstance(error, LimitReached) and not _Beliefs(view, agents).scan_records(wanted.predicate):
            raise
        view.warn(f"only stored beliefs are shown, as {error}")
        return stored
    return merge(stored, derived, key=belief_order)


def _derived(reasoning: Reasoning, wanted: Filter) -> Iterator[Belief]:
    assert wanted.predicate
    relation = wanted.predicate, 2
    questions: list[tuple[tuple[int, ...], Row]] = [((), ())]
    if wanted.subject is not None:
        # A rule can put a number or a boolean in the first place.
        questions = [((0,), (key,)) for key in dict.fromkeys((wanted.subject, key_of(guess_value(wanted.subject))))]
    if wanted.values:
        questions = [((*places, 1), (*key, key_of(value))) for places, key in questions for value in wanted.values]
    for places, key in questions:
        stored = reasoning.premises.facts(relation, places, key)
        shown = {fact.row for fact in stored if fact.belief and wanted.admits(fact.belief)}
        for fact in reasoning.evaluation.facts(relation, places, key):
            if not fact.belief and fact.row not in shown and wanted.admits(belief := reasoning.derived_belief(fact)):
                yield belief


def ceased_conclusions(
    before: View, after: View, agent: str, written: Sequence[Record], ended: Sequence[Belief]
) -> list[dict[str, Any]]:
    """What the rules derive in one view and not in the next. It warns if it cannot tell, and never fails a write."""
    from pail.format.datalog.changes import lost_conclusions

    statements = [(belief.predicate, belief.subject, belief.value) for belief in ended]
    notes = [note for belief in ended if belief.evidence for note in before.snapshot.with_id(belief.evidence["id"])]
    statements += [(r["predicate"], r["subject"], r["value"]) for r in (*written, *notes) if "op" not in r]
    changed = [((predicate, 2), (text_key(subject), key_of(value))) for predicate, subject, value in statements]
    conclusions: list[dict[str, Any]] = []
    if not changed:
        return conclusions
    try:
        old, new = (Reasoning(view, [agent], max_conclusions=MAX_CONCLUSIONS_PER_WRITE) for view in (before, after))
        old.book.check_readable()
        for fact in lost_conclusions(old.evaluation, new.evaluation, changed):
            if len(conclusions) == MAX_CEASED:
                raise LimitReached(f"it stops at {MAX_CEASED:,}")
            conclusion: dict[str, Any] = {"atom": old.reader.atom(fact)}
            if len(fact.row) == 2:
                subject, value = old.reader.values(fact)
                conclusion.update(subject=value_text(subject), predicate=fact.name, value=value)
            conclusions.append({**conclusion, "confidence": rounded(fact.confidence), "derived": True})
    except PailError as error:
        after.warn(
            f"the list of conclusions that ceased may be incomplete, as {error.message}; the write is unaffected"
        )
    return conclusions


def rule_findings(view: View) -> Iterator[Finding]:
    book = rulebook(view)
    for problem in book.problems:
        yield Finding("invalid_rules", ERROR, str(problem))
    if book.unreadable or not book.program.constraints:
        return
    for agent in view.snapshot.agents() or [SHARED]:
        reasoning = Reasoning(view, [agent])
        for constraint in book.program.constraints:
            names = body_variables(constraint.body)
            try:
                violations = reasoning.evaluation.solve(asking(constraint, names))
            except Refused as error:
                message = f"the constraint {constraint.name} could not be checked, as {error}"
                yield Finding("unchecked_constraint", ERROR, message, agent=agent)
                reasoning = Reasoning(view, [agent])
                continue
            for fact in in_order(violations):
                bindings = dict(zip(names, reasoning.reader.values(fact), strict=True))
                told = ", ".join(condition_text(condition, bindings) for condition in constraint.body)
                belief = next((support.belief for _, support in fact.matches() if support.belief), None)
                place = (belief.subject, belief.predicate) if belief else (None, None)
                message = f"the constraint {constraint.name} is violated: {told}"
                yield Finding("constraint_violated", ERROR, message, None, None, agent, *place)
