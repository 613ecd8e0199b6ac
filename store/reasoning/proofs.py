"""`why`: a proof as a tree of bounded size, down to the records; or the conditions that failed."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.datalog.arithmetic import key_of
from pail.format.datalog.facts import Fact, match
from pail.format.datalog.failures import Failure, failures, matching
from pail.format.datalog.parser import parse_atom
from pail.format.datalog.program import MATCHES
from pail.format.datalog.readings import rounded
from pail.format.datalog.syntax import (
    Atom,
    Comparison,
    Condition,
    Constant,
    Rule,
    Variable,
    condition_text,
    constant_text,
    ground,
)
from pail.format.errors import Refused, excerpt
from pail.format.values import Value
from pail.store.reasoning.answers import DERIVED_ID_PREFIX, Reasoning, derived_id, derived_id_start, row_order
from pail.store.reasoning.grounds import Grounds

# A level is an object in a list, and JSON parsers give up early: jq 1.6 at 85 such levels.
MAX_DEPTH = 64
MAX_NODES = 300
MAX_BRANCHES = 100
MAX_VALUE_CHARS = 1000
MAX_ALTERNATIVES = 5

Node = dict[str, Any]
# A node, and for each of its lists the ways to make the entries.
_Draft = tuple[Node, Mapping[str, Sequence[Callable[[], "_Draft"]]]]


class Proof(NamedTuple):
    """The root of a proof. `as_dict` gives the whole tree, as `pail why --json` prints it."""

    atom: str
    holds: bool
    confidence: float
    rule: str | None
    supports: list[Node]
    details: Node

    def as_dict(self) -> dict[str, Any]:
        fields = self._asdict()
        details = fields.pop("details")
        return {**fields, **details}


def why(reasoning: Reasoning, text: str | None, record_id: str | None, depth: int | None) -> Proof:
    if (text is None) == (record_id is None):
        raise Refused("it is not clear what to explain", "give either an atom or an id", "bad_selector")
    if depth is not None and (not isinstance(depth, int) or not 1 <= depth <= MAX_DEPTH):
        raise Refused(
            f"the depth cannot be {excerpt(depth)}", f"give a whole number from 1 to {MAX_DEPTH}", "bad_limit"
        )
    explainer = _Explainer(reasoning)
    draft = explainer.of_id(record_id) if text is None else explainer.of_atom(reasoning.adopt(parse_atom(text)))
    root = _grown(draft, depth or MAX_DEPTH)
    return Proof(*(root.pop(field) for field in Proof._fields[:-1]), root)  # type: ignore[call-arg]


def _grown(draft: _Draft, max_depth: int) -> Node:
    """Breadth first, so that what is left out is what lies furthest from the question."""
    queue, nodes_left = deque([(draft, 0)]), MAX_NODES
    while queue:
        (node, branches), depth = queue.popleft()
        for field, makers in branches.items():
            room = min(MAX_BRANCHES, nodes_left) if depth < max_depth else 0
            made = [make() for make in makers[:room]]
            nodes_left -= len(made)
            node[field] = [child for child, _ in made]
            queue.extend((child, depth + 1) for child in made)
            if len(made) < len(makers):
                node["omitted"] = node.get("omitted", 0) + len(makers) - len(made)
                draft[0]["truncated"] = True
                draft[0]["hint"] = "to go on, ask why of a node that has `omitted`; query an aggregate's conditions"
    return draft[0]


def _cut(value: Value) -> Value:
    return value[:MAX_VALUE_CHARS] + "…" if isinstance(value, str) and len(value) > MAX_VALUE_CHARS else value


def _node(atom: str, confidence: float, *, holds: bool = True, **more: Any) -> Node:
    return {"atom": atom, "holds": holds, "confidence": rounded(confidence), "rule": None, "supports": [], **more}


def _by(rule: Rule) -> Node:
    return {"rule": rule.name, "rule_text": rule.text}


class _Explainer:
    def __init__(self, reasoning: Reasoning) -> None:
        self._reasoning = reasoning
        self._grounds = Grounds(reasoning.view, reasoning.agents)
        self._failing: set[str] = set()

    def of_atom(self, atom: Atom) -> _Draft:
        self._reasoning.book.check_readable()
        facts = matching(self._reasoning.evaluation, atom)
        if not facts:
            return self._absent(atom)
        node, branches = self._fact(min(facts, key=lambda fact: (-fact.confidence, row_order(fact))))
        if len(facts) > 1:
            node["other_answers"] = len(facts) - 1
        return node, branches

    def of_id(self, given: Any) -> _Draft:
        reasoning = self._reasoning
        for name, places in reasoning.program.rules if str(given).startswith(DERIVED_ID_PREFIX) else ():
            if places == 2 and given.startswith(derived_id_start(name)):
                reasoning.book.check_readable()
                for fact in reasoning.evaluation.facts((name, 2), (), ()):
                    if derived_id(fact) == given:
                        return self._fact(fact)
                raise Refused(f"no conclusion with the id {given} holds", f"ask `pail why '{name}(...)'`", "unknown_id")
        record, belief = self._grounds.named(given)
        if belief:
            return self._belief(belief, ())
        atom = condition_text(ground(record["predicate"], map(_cut, (record["subject"], record["value"]))))
        reason = "it was never believed: it is a proposal or a guess that was not accepted, or it breaks its type"
        return _node(atom, 0, holds=False, id=record["id"], reason=reason), {}

    # What holds.

    def _fact(self, fact: Fact) -> _Draft:
        fact, reader = fact.unfolded(), self._reasoning.reader
        if fact.belief:
            return self._belief(fact.belief, ())
        values = [_cut(value) for value in reader.values(fact)]
        node = _node(condition_text(ground(fact.name, values)), fact.confidence)
        if fact.plan is None:
            return {**node, "assumed": True}, {}
        rule = fact.plan.rule
        if fact.plan.aggregates:
            inputs = [partial(self._fact, one) for one in sorted(fact.supports, key=row_order)]
            return {**node, **_by(rule)}, {"supports": inputs}
        bindings = {name: _cut(reader.value(key)) for name, key in fact.bindings().items()}
        supports = [partial(self._fact, support) for _, support in fact.matches()]
        if fact.name.startswith(MATCHES):
            if len(rule.body) == len(supports) == 1:
                return supports[0]()
            node["atom"] = ", ".join(condition_text(condition, bindings) for condition in rule.body)
        else:
            node.update(_by(rule))
        if checks := [one for one in rule.body if isinstance(one, Comparison) or one.negated]:
            node["conditions"] = [condition_text(condition, bindings) for condition in checks]
        return node, {"supports": supports}

    def _belief(self, belief: Belief, above: tuple[str, ...]) -> _Draft:
        atom = condition_text(ground(belief.predicate, map(_cut, (belief.subject, belief.value))))
        holds = belief.status == ACTIVE
        node = _node(atom, belief.confidence if holds else 0, holds=holds, **self._grounds.details(belief))
        if "evidence" in node and "text" in node["evidence"]:
            node["evidence"]["text"] = _cut(node["evidence"]["text"])
        above += (belief.id,)
        # Beliefs that do not hold may cite each other in a circle.
        reasons = [reason for reason in self._grounds.reasons(belief) if holds or reason.id not in above]
        return node, {"supports": [partial(self._belief, reason, above) for reason in reasons]}

    # What does not.

    def _absent(self, atom: Atom) -> _Draft:
        reasoning, text = self._reasoning, condition_text(atom)
        node = _node(text, 0, holds=False, failed=[])
        found: list[Failure] = []
        if any(_covers(pattern, atom) for pattern in reasoning.premises.without.get(atom.relation, ())):
            reason = "it is supposed not to hold"
        elif text in self._failing:
            reason = "it fails for the reasons given above"
        elif found := list(failures(reasoning.evaluation, atom)):
            self._failing.add(text)
            reason = "no rule for it succeeds"
        elif reasoning.is_undefined(atom.relation):
            reason = f"no rule or fact is about {atom.name}"
        elif atom.relation in reasoning.program.rules:
            reason = f"the head of no rule for {atom.name} fits it"
        else:
            reason = self._unbelieved(atom)
        return {**node, "reason": reason}, {"failed": [partial(self._failure, failure) for failure in found]}

    def _unbelieved(self, atom: Atom) -> str:
        """Names no ended value but the one that was asked about, so that a forgotten one stays forgotten."""
        subject, value = (term.value if isinstance(term, Constant) else None for term in (*atom.terms, None, None)[:2])
        if len(atom.terms) != 2 or not isinstance(subject, str) or not subject.strip() or value is None:
            return "no such belief holds"
        past = self._grounds.last_ended(subject, atom.name, value)
        reason = f"it held, but {self._grounds.ending(past)}" if past else "no such belief holds"
        others = matching(self._reasoning.premises, Atom(atom.name, (atom.terms[0], Variable("_"))))
        told = [constant_text(_cut(self._reasoning.reader.values(fact)[1])) for fact in others[:MAX_ALTERNATIVES]]
        return (
            reason + (f"; what holds is {', '.join(told)}" if told else "") + (", ..." if others[len(told) :] else "")
        )

    def _failure(self, failure: Failure) -> _Draft:
        reader = self._reasoning.reader
        bindings = {name: _cut(reader.value(key)) for name, key in failure.bindings.items()}
        condition: Condition | None = failure.condition or failure.rule.head
        assert condition
        text = condition_text(condition, bindings)
        node = _node(text, 0, holds=False)
        branches: Mapping[str, Sequence[Callable[[], _Draft]]] = {}
        if failure.instead:
            node["reason"] = "the aggregate has another value"
            branches = {"supports": [partial(self._fact, fact) for fact in failure.instead]}
        elif isinstance(condition, Comparison):
            node["reason"] = "the comparison is false"
        else:
            keys = failure.bindings
            terms = [
                Constant(reader.value(keys[t.name])) if isinstance(t, Variable) and t.name in keys else t
                for t in condition.terms
            ]
            atom = Atom(condition.name, tuple(terms))
            if condition.negated:
                node["reason"] = "what it rules out holds"
                branches = {"supports": [partial(self._fact, f) for f in matching(self._reasoning.evaluation, atom)]}
            else:
                node, branches = self._absent(atom)
        shown = {name: value for name, value in bindings.items() if name[0] not in "_("}
        node.update(_by(failure.rule), atom=text, bindings=shown)
        if failure.other_attempts:
            node["other_attempts"] = failure.other_attempts
        return node, branches


def _covers(pattern: Atom, atom: Atom) -> bool:
    """Whether every fact that `atom` stands for is one that `pattern` does."""
    # A variable stands in as a key that no value has.
    row = tuple(key_of(t.value) if isinstance(t, Constant) else repr(t).encode() for t in atom.terms)
    return match(pattern.terms, row) is not None
