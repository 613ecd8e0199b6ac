"""The conclusions that a change of premises ends, found by following the change through the rules."""

from collections.abc import Iterable, Iterator

from pail.format.datalog.arithmetic import Row
from pail.format.datalog.evaluation import Evaluation
from pail.format.datalog.facts import Fact, key_in, match
from pail.format.datalog.program import MATCHES
from pail.format.datalog.syntax import ANONYMOUS, Aggregate, Atom, Relation, Rule


def lost_conclusions(before: Evaluation, after: Evaluation, changed: Iterable[tuple[Relation, Row]]) -> Iterator[Fact]:
    """Each fact that a rule gave in `before` and that does not hold in `after`, nearest to the change first.

    `changed` must cover the premises that differ. A conclusion can only go or come if one of the conditions of one
    of its proofs did, so only those are tried.
    """
    program = before.program
    users: dict[Relation, list[tuple[Rule, Atom, Rule]]] = {}
    for rules in program.rules.values():
        for rule in rules:
            for atom in rule.atoms:
                others = [condition for condition in rule.body if condition is not atom or atom.negated]
                users.setdefault(atom.relation, []).append((rule, atom, Rule(rule.head, others, rule.name)))
    # A new fact ends nothing, unless it leads to a negation or an aggregate.
    opposed = program.needed_by(r for r, uses in users.items() if any(a.negated or u.aggregates for u, a, _ in uses))
    queue: list[tuple[Relation, Row, bool]] = []
    tried: set[tuple[Relation, Row, bool]] = set()
    regrouped: set[tuple[Rule, Row]] = set()

    def consider(relation: Relation, row: Row, is_loss: bool, known: Fact | None = None) -> Iterator[Fact]:
        if (relation, row, is_loss) in tried or not (is_loss or relation in opposed):
            return
        tried.add((relation, row, is_loss))
        had, lacks = (before, after) if is_loss else (after, before)
        if (fact := known or had.fact(relation, row)) and lacks.fact(relation, row) is None:
            queue.append((relation, row, is_loss))
            is_stored = before.premises.facts(relation, tuple(range(len(row))), row)
            if is_loss and not is_stored and not relation[0].startswith(MATCHES):
                yield fact

    for relation, row in changed:
        if relation in users:
            yield from consider(relation, row, True)
            yield from consider(relation, row, False)
    for relation, row, was_lost in queue:
        for rule, atom, rest in users.get(relation, ()):
            assert rule.head
            given, head = match(atom.terms, row), rule.head.relation
            if given is None:
                continue
            if rule.aggregates:
                plain = [(i, term) for i, term in enumerate(rule.head.terms) if not isinstance(term, Aggregate)]
                places = tuple(place for place, _ in plain)
                group = tuple(key_in(term, given) for _, term in plain)
                if (rule, group) not in regrouped:
                    regrouped.add((rule, group))
                    for is_loss, side in ((True, before), (False, after)):
                        for fact in side.facts(head, places, group):
                            yield from consider(head, fact.row, is_loss, fact)
                continue
            is_loss = was_lost != atom.negated
            if atom.negated:
                given = {name: key for name, key in given.items() if not name.startswith(ANONYMOUS)}
            if is_loss or head in opposed:
                for fact in (before if is_loss else after).solve(rest, given):
                    yield from consider(head, fact.row, is_loss, fact)
