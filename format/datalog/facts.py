"""Facts, stored and concluded, and the way that the stored ones are read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from pail.format.beliefs import Belief
from pail.format.datalog.arithmetic import Key, Row, key_of, value_of
from pail.format.datalog.plans import MATCH, Picker, Places, Plan, picker
from pail.format.datalog.syntax import Atom, Constant, Relation, Term, Variable
from pail.format.values import Value

# A predicate is read whole once its look-ups outnumber both this and a share of its records.
MIN_LOOKUPS_BEFORE_SCAN = 200
RECORDS_SCANNED_PER_LOOKUP = 20


class Source(Protocol):
    def beliefs(self, predicate: str, subject: str | None, value: Value | None) -> Iterable[Belief]:
        """Those that hold. None stands for any."""

    def scan_records(self, predicate: str) -> int:
        """About how many records it takes to read the predicate whole; 0 only if it has none."""


class Fact:
    """A row that holds, with its best proof: a belief, an assumption, or a plan and the facts that it matched."""

    __slots__ = ("belief", "call", "confidence", "is_settled", "name", "plan", "row", "supports")

    def __init__(
        self,
        name: str,
        row: Row,
        confidence: float,
        plan: Plan | None = None,
        supports: "tuple[Fact, ...]" = (),
        call: "Call | None" = None,
        belief: Belief | None = None,
    ) -> None:
        self.name = name
        self.row = row
        self.confidence = confidence
        self.plan = plan
        self.supports = supports
        self.call = call
        self.belief = belief
        self.is_settled = False

    @property
    def is_handed_on(self) -> bool:
        """Whether its one support is the answer to a tail call, with the steps in between left out."""
        return self.plan is None and self.call is not None

    def unfolded(self) -> "Fact":
        """The same fact, with every step of its proof in place."""
        if not self.is_handed_on:
            return self
        fact, call = self.supports[0], self.call
        while call and call.caller:
            supports = (*call.supports, fact)
            confidence = 1.0
            for support in supports:
                confidence *= support.confidence
            fact = Fact(self.name, call.caller.answer(fact.row), confidence, call.plan, supports, call.caller)
            call = call.caller
        return fact

    def bindings(self) -> dict[str, Key]:
        assert self.plan and self.call
        return self.plan.bindings(self.call.key, (support.row for support in self.supports))

    def matches(self) -> "list[tuple[Atom, Fact]]":
        """Each atom of the rule with the fact that met it, in the order of the rule's text."""
        assert self.plan
        met = zip((step.condition for step in self.plan.steps if step.kind == MATCH), self.supports, strict=True)
        by_atom = {id(atom): fact for atom, fact in met}
        return [(atom, by_atom[id(atom)]) for atom in self.plan.rule.atoms if not atom.negated]


class Call:
    """A question to a relation: values for some of its places. A tail call answers on behalf of its `root`."""

    __slots__ = ("caller", "confidence", "key", "places", "plan", "root", "supports")

    def __init__(self, places: Places, key: Row) -> None:
        self.places = places
        self.key = key
        self.confidence = 1.0
        self.root: Call | None = None
        self.caller: Call | None = None
        self.plan: Plan | None = None
        self.supports: tuple[Fact, ...] = ()

    def tail(self, key: Row, confidence: float, plan: Plan, supports: tuple[Fact, ...]) -> "Call":
        call = Call(self.places, key)
        call.root, call.caller, call.plan, call.supports = self.root or self, self, plan, supports
        call.confidence = self.confidence * confidence
        return call

    def answer(self, row: Row) -> Row:
        """The answer to a tail call, as an answer to this one."""
        own = list(row)
        for place, key in zip(self.places, self.key, strict=True):
            own[place] = key
        return tuple(own)


def match(terms: Sequence[Term], row: Row) -> dict[str, Key] | None:
    """What the variables among `terms` must be for them to be `row`, or None if they cannot."""
    bindings: dict[str, Key] = {}
    for term, key in zip(terms, row, strict=True):
        if isinstance(term, Constant) and key_of(term.value) != key:
            return None
        if isinstance(term, Variable) and bindings.setdefault(term.name, key) != key:
            return None
    return bindings


def key_in(term: Term, bindings: Mapping[str, Key]) -> Key:
    if isinstance(term, Constant):
        return key_of(term.value)
    assert isinstance(term, Variable)
    return bindings[term.name]


def grouped(facts: Iterable[Fact], pick: Picker) -> dict[Row, list[Fact]]:
    groups: dict[Row, list[Fact]] = {}
    for fact in facts:
        groups.setdefault(pick(fact.row), []).append(fact)
    return groups


class Premises:
    """What holds without any rule: the source's beliefs and the assumptions, less what is supposed away."""

    def __init__(self, source: Source, assume: Sequence[Atom] = (), without: Sequence[Atom] = ()) -> None:
        self._source = source
        self._read: dict[tuple[Relation, Places, Row], list[Fact]] = {}
        self._indexes: dict[tuple[Relation, Places], dict[Row, list[Fact]]] = {}
        self._lookups: dict[Relation, int] = {}
        self.spellings: dict[Key, Value] = {}
        self.respelled: set[Key] = set()  # Keys that were met in more than one spelling.
        self.without: dict[Relation, list[Atom]] = {}
        for atom in without:
            self.without.setdefault(atom.relation, []).append(atom)
        self._assumed: dict[Relation, list[Fact]] = {}
        for atom in assume:
            row = tuple(self.spelled(term.value) for term in atom.terms if isinstance(term, Constant))
            self._assumed.setdefault(atom.relation, []).append(Fact(atom.name, row, 1))

    def spelled(self, value: Value) -> Key:
        key = key_of(value)
        if self.spellings.setdefault(key, value) != value:
            self.respelled.add(key)
        return key

    def is_supposed_away(self, relation: Relation, row: Row) -> bool:
        return any(match(atom.terms, row) is not None for atom in self.without.get(relation, ()))

    def facts(self, relation: Relation, places: Places, key: Row) -> Sequence[Fact]:
        index = self._indexes.get((relation, places))
        if index is not None:
            return index.get(key, ())
        facts = self._read.get((relation, places, key))
        if facts is not None:
            return facts
        if places and self._is_better_whole(relation):
            index = self._indexes[relation, places] = grouped(self.facts(relation, (), ()), picker(places))
            return index.get(key, ())
        best: dict[Row, Fact] = {}
        for fact in self._look_up(relation, places, key):
            if fact.row not in best or fact.confidence > best[fact.row].confidence:
                best[fact.row] = fact
        facts = self._read[relation, places, key] = [
            fact for fact in best.values() if not (self.without and self.is_supposed_away(relation, fact.row))
        ]
        return facts

    def _is_better_whole(self, relation: Relation) -> bool:
        if relation[1] != 2 or (relation, (), ()) in self._read:
            return True
        lookups = self._lookups[relation] = self._lookups.get(relation, 0) + 1
        records = self._source.scan_records(relation[0])
        return not records or lookups > max(MIN_LOOKUPS_BEFORE_SCAN, records // RECORDS_SCANNED_PER_LOOKUP)

    def _look_up(self, relation: Relation, places: Places, key: Row) -> Iterator[Fact]:
        name, pick = relation[0], picker(places)
        yield from (fact for fact in self._assumed.get(relation, ()) if pick(fact.row) == key)
        if relation[1] != 2 or "" in key or not self._source.scan_records(name):
            return
        subject = key[0] if 0 in places else None
        if subject is None or isinstance(subject, str):
            for belief in self._source.beliefs(name, subject, value_of(key[-1]) if 1 in places else None):
                row = self.spelled(belief.subject), self.spelled(belief.value)
                yield Fact(name, row, belief.confidence, belief=belief)
