"""The order in which a rule's conditions are tried, given which values are known at the start.

A plan works on a frame: a tuple of the rule's constants, then the given values, then each matched row and each
computed value in turn. A variable is a slot in that tuple.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from pail.format.datalog.arithmetic import Key, Row, compare, compute, key_of
from pail.format.datalog.syntax import (
    Aggregate,
    Atom,
    Comparison,
    Condition,
    Constant,
    Operation,
    Relation,
    Rule,
    Term,
    Variable,
    assignment,
    needed_variables,
    variables,
)

Places = tuple[int, ...]
Picker = Callable[[Row], Row]

MATCH, ABSENT, TEST, ASSIGN = range(4)


def picker(places: Sequence[int]) -> Picker:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class Step:
    __slots__ = ("condition", "function", "is_tail", "key", "kind", "places", "relation", "repeats", "stratum")

    # Of an atom: the places that are known, their values in a frame, and the pairs of other places that must agree.
    relation: Relation
    stratum: int
    places: Places
    key: Picker
    repeats: list[tuple[int, int]]
    # Of a comparison.
    function: Callable[[Row], Any]

    def __init__(self, kind: int, condition: Condition) -> None:
        self.kind = kind
        self.condition = condition
        self.is_tail = False


class Plan:
    """`given` are the terms whose values the caller supplies. With `are_found`, those come from facts."""

    def __init__(
        self, rule: Rule, given: Sequence[Term], strata: Mapping[Relation, int], *, are_found: bool = False
    ) -> None:
        assert rule.head is not None
        self.rule, self.head, self.aggregates = rule, rule.head, rule.aggregates
        terms = [*given, *rule.head.terms, *(term for atom in rule.atoms for term in atom.terms)]
        self.constants = tuple(dict.fromkeys(key_of(term.value) for term in terms if isinstance(term, Constant)))
        self.slots: dict[str, int] = {}
        self.steps: list[Step] = []
        self.computes = False
        self._strata = strata
        self._width = len(self.constants)
        # Slots of the first frame that must agree, for a head such as `same(X, X)` or `mapped(target)`.
        self.repeats = self._take(given)
        # Arithmetic waits for values that facts gave. On values that were merely asked about, it could ask for ever.
        self._found = set(self.slots) if are_found else set()
        remaining = list(rule.body)
        while remaining:
            self._atoms_remain = any(isinstance(one, Atom) and not one.negated for one in remaining)
            index = max(range(len(remaining)), key=lambda index: self._priority(remaining[index]))
            self.steps.append(self._step(remaining.pop(index)))
        self.row = picker([self._slot(term) for term in rule.head.terms if not isinstance(term, Aggregate)])

    def _slot(self, term: Term) -> int:
        if isinstance(term, Constant):
            return self.constants.index(key_of(term.value))
        assert isinstance(term, Variable)
        return self.slots[term.name]

    def _is_known(self, term: Term) -> bool:
        return isinstance(term, Constant) or (isinstance(term, Variable) and term.name in self.slots)

    def _take(self, terms: Iterable[Term]) -> list[tuple[int, int]]:
        repeats = []
        for term in terms:
            if self._is_known(term):
                repeats.append((self._slot(term), self._width))
            elif isinstance(term, Variable):
                self.slots[term.name] = self._width
            self._width += 1
        return repeats

    def _priority(self, condition: Condition) -> float:
        if isinstance(condition, Comparison):
            known = self._usable(condition)
            return 9 if known.issuperset(variables(condition.terms)) or assignment(condition, known) else -1
        if condition.negated:
            return 6 if all(name in self.slots for name in needed_variables(condition)) else -1
        places = [place for place, term in enumerate(condition.terms) if self._is_known(term)]
        is_stored = condition.relation not in self._strata
        if len(places) == len(condition.terms):
            return 8 if is_stored else 7
        # A value that came by a join narrows more than a constant such as `active` does.
        joins = 0.5 * any(name in self.slots for name in variables(condition.terms))
        if not places:
            return 0.5 * is_stored
        return joins + (4 if is_stored and places == [0] else 2 + 0.25 * (places[0] == 0))

    def _usable(self, comparison: Comparison) -> set[str]:
        computes = any(isinstance(term, Operation) for term in comparison.terms)
        return set(self.slots) if not computes or not self._atoms_remain else self._found

    def _step(self, condition: Condition) -> Step:
        return self._atom_step(condition) if isinstance(condition, Atom) else self._comparison_step(condition)

    def _atom_step(self, atom: Atom) -> Step:
        step = Step(ABSENT if atom.negated else MATCH, atom)
        step.relation, step.stratum = atom.relation, self._strata.get(atom.relation, 0)
        step.places = tuple(place for place, term in enumerate(atom.terms) if self._is_known(term))
        step.key = picker([self._slot(atom.terms[place]) for place in step.places])
        step.repeats = []
        if not atom.negated:
            start = self._width
            step.repeats = [(one - start, other - start) for one, other in self._take(atom.terms) if one >= start]
            self._found.update(variables(atom.terms))
        return step

    def _comparison_step(self, comparison: Comparison) -> Step:
        if found := assignment(comparison, self._found):
            self._found.add(found[0])
        if assigned := assignment(comparison, set(self.slots)):
            step = Step(ASSIGN, comparison)
            step.function = self._evaluator(assigned[1])
            self.computes |= isinstance(assigned[1], Operation)
            self._take([Variable(assigned[0])])
            return step
        step = Step(TEST, comparison)
        sign, (left, right) = comparison.operator, map(self._evaluator, comparison.terms)
        step.function = lambda frame: compare(sign, left(frame), right(frame))
        return step

    def _evaluator(self, term: Term) -> Callable[[Row], Key | None]:
        if isinstance(term, Constant):
            key = key_of(term.value)
            return lambda frame: key
        if isinstance(term, Operation):
            sign, left, right = term.operator, self._evaluator(term.left), self._evaluator(term.right)
            return lambda frame: compute(sign, left(frame), right(frame))
        return itemgetter(self._slot(term))

    def mark_tail(self, places: Places) -> None:
        """Note if the last step asks the head's own question of other values, and hands its answers on unchanged."""
        last = self.steps[-1] if self.steps else None
        if last and last.kind == MATCH and (last.relation, last.places) == (self.head.relation, places):
            free = [
                pair
                for i, pair in enumerate(zip(self.head.terms, last.condition.terms, strict=True))
                if i not in places
            ]
            passes_on = all(isinstance(ours, Variable) and ours == theirs for ours, theirs in free)
            last.is_tail = bool(places and free) and passes_on and not last.repeats

    def bindings(self, given: Row, matched: Iterable[Row]) -> dict[str, Key]:
        """The value of each variable in one use of the plan, from the rows that its atoms matched."""
        frame, rows = self.constants + given, iter(matched)
        for step in self.steps:
            if step.kind in (MATCH, ASSIGN):
                frame += next(rows) if step.kind == MATCH else (step.function(frame),)
        return {name: frame[slot] for name, slot in self.slots.items()}
