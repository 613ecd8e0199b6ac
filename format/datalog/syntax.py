"""Terms, conditions and rules, and how they are written."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import orjson

from pail.format.values import Value, value_text

AGGREGATES = ("count", "sum", "min", "max")
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}
# Each `_` is a variable of its own, under a name that nobody can type.
ANONYMOUS = "_#"

# A name and a number of places.
Relation = tuple[str, int]


class Variable(NamedTuple):
    name: str


class Constant(NamedTuple):
    value: Value


class Operation(NamedTuple):
    operator: str
    left: "Term"
    right: "Term"


class Aggregate(NamedTuple):
    function: str
    over: tuple[Variable, ...]


Term = Variable | Constant | Operation | Aggregate


class Atom(NamedTuple):
    name: str
    terms: tuple[Term, ...]
    negated: bool = False

    @property
    def relation(self) -> Relation:
        return self.name, len(self.terms)


class Comparison(NamedTuple):
    operator: str
    terms: tuple[Term, Term]


Condition = Atom | Comparison


class Rule:
    """A constraint has no head. The parser moves arithmetic out of atoms, into comparisons of its own."""

    __slots__ = ("body", "head", "name", "place", "text")

    def __init__(self, head: Atom | None, body: Iterable[Condition], name: str = "", text: str = "", place: str = ""):
        self.head = head
        self.body = tuple(body)
        self.name = name
        self.text = text
        self.place = place

    @property
    def atoms(self) -> list[Atom]:
        return [condition for condition in self.body if isinstance(condition, Atom)]

    @property
    def aggregates(self) -> bool:
        return self.head is not None and any(isinstance(term, Aggregate) for term in self.head.terms)


def variables(terms: Iterable[Term]) -> Iterator[str]:
    for term in terms:
        if isinstance(term, Variable):
            yield term.name
        elif isinstance(term, Operation):
            yield from variables((term.left, term.right))
        elif isinstance(term, Aggregate):
            yield from variables(term.over)


def needed_variables(condition: Condition) -> list[str]:
    """Those that have a value once the condition is met: all but a `_` under `not`."""
    is_negated = isinstance(condition, Atom) and condition.negated
    return [name for name in variables(condition.terms) if not (is_negated and name.startswith(ANONYMOUS))]


def body_variables(body: Iterable[Condition]) -> list[str]:
    return list(dict.fromkeys(name for condition in body for name in needed_variables(condition)))


def assignment(comparison: Comparison, known: set[str]) -> tuple[str, Term] | None:
    """The variable that an equation gives a value to, and the other side, if it does."""
    for target, source in (comparison.terms, comparison.terms[::-1]) if comparison.operator == "=" else ():
        if isinstance(target, Variable) and target.name not in known and known.issuperset(variables([source])):
            return target.name, source
    return None


def is_word(text: str) -> bool:
    """Whether the parser reads this as a name or a constant, and not as a variable."""
    return text.isidentifier() and text[0] != "_" and not text[0].isupper()


def constant_text(value: Value) -> str:
    if isinstance(value, str) and (not is_word(value) or value in ("true", "false", "not")):
        return orjson.dumps(value).decode()
    return value_text(value)


def term_text(term: Term, bindings: Mapping[str, Value], within: int = 0) -> str:
    if isinstance(term, Constant):
        return constant_text(term.value)
    if isinstance(term, Variable):
        if term.name in bindings:
            return constant_text(bindings[term.name])
        return "_" if term.name.startswith(ANONYMOUS) else term.name
    if isinstance(term, Aggregate):
        return f"{term.function}({', '.join(variables(term.over))})"
    level = PRECEDENCE[term.operator]
    text = f"{term_text(term.left, bindings, level)} {term.operator} {term_text(term.right, bindings, level + 1)}"
    return f"({text})" if level < within else text


def condition_text(condition: Condition, bindings: Mapping[str, Value] | None = None) -> str:
    """As it would be typed, with values in place of the variables that have one."""
    terms = [term_text(term, bindings or {}) for term in condition.terms]
    if isinstance(condition, Comparison):
        return f" {condition.operator} ".join(terms)
    name = condition.name if is_word(condition.name) and condition.name != "not" else f'"{condition.name}"'
    return ("not " if condition.negated else "") + (f"{name}({', '.join(terms)})" if terms else name)


def ground(name: str, values: Iterable[Value]) -> Atom:
    return Atom(name, tuple(map(Constant, values)))
