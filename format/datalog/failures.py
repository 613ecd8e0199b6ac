"""Why an atom does not hold: for each rule that could give it, the condition at which it stops."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pail.format.datalog.arithmetic import Key, key_of
from pail.format.datalog.evaluation import Evaluation, asking
from pail.format.datalog.facts import Fact, Premises, match
from pail.format.datalog.plans import Plan
from pail.format.datalog.syntax import Aggregate, Atom, Condition, Constant, Rule, Variable, body_variables

# Of the ways in which a rule gets as far as its failing condition, this many are told.
MAX_ATTEMPTS_PER_RULE = 3


class Failure(NamedTuple):
    """`bindings` met the conditions before `condition`. Without one, an aggregate came to `instead`."""

    rule: Rule
    condition: Condition | None
    bindings: Mapping[str, Key]
    instead: Sequence[Fact] = ()
    other_attempts: int = 0


def matching(within: Evaluation | Premises, atom: Atom) -> list[Fact]:
    """The facts that an atom of constants and variables stands for."""
    fixed = {place: key_of(term.value) for place, term in enumerate(atom.terms) if isinstance(term, Constant)}
    facts = within.facts(atom.relation, tuple(fixed), tuple(fixed.values()))
    return [fact for fact in facts if match(atom.terms, fact.row) is not None]


def failures(evaluation: Evaluation, atom: Atom) -> Iterator[Failure]:
    """Nothing if no rule's head fits the atom."""
    fixed = {place: key_of(term.value) for place, term in enumerate(atom.terms) if isinstance(term, Constant)}
    for rule in evaluation.program.rules.get(atom.relation, ()):
        assert rule.head
        terms = rule.head.terms
        given = match([terms[place] for place in fixed], tuple(fixed.values()))
        if given is None:
            continue
        if rule.aggregates:
            group = {place: key for place, key in fixed.items() if not isinstance(terms[place], Aggregate)}
            if instead := evaluation.facts(atom.relation, tuple(group), tuple(group.values())):
                yield Failure(rule, None, given, instead)
                continue
            rule = evaluation.program.rules[rule.atoms[0].relation][0]
        yield from _stops(evaluation, rule, given)


def _stops(evaluation: Evaluation, rule: Rule, given: Mapping[str, Key]) -> Iterator[Failure]:
    order = [step.condition for step in Plan(rule, list(map(Variable, given)), evaluation.program.strata).steps]
    attempts = [dict(given)]
    for count, condition in enumerate(order, 1):
        names = list(dict.fromkeys([*given, *body_variables(order[:count])]))
        facts = evaluation.solve(asking(Rule(None, order[:count], rule.name), names), given)
        if not facts:
            told = attempts[:MAX_ATTEMPTS_PER_RULE]
            for bindings in told:
                yield Failure(rule, condition, bindings, (), len(attempts) - len(told) if bindings is told[-1] else 0)
            return
        # Attempts that differ only in what later conditions never look at fail for the same reason.
        later = set(body_variables(order[count : count + 1]))
        found = (dict(zip(names, fact.row, strict=True)) for fact in facts)
        attempts = list({tuple(key for name, key in one.items() if name in later): one for one in found}.values())
