"""A set of rules: which relations they define, and the order in which those can be completed."""

from collections.abc import Iterable, Iterator, Mapping

from pail.format.datalog.syntax import Atom, Constant, Relation, Rule, Variable, body_variables
from pail.format.errors import Refused
from pail.format.values import value_text

MAX_NAMES_IN_MESSAGE = 8
# The matches that an aggregate runs over form a relation of their own, under a name that nobody can type.
MATCHES = "#"


class Program:
    """Stratum 0 is for relations without rules. Two others share a stratum only if each depends on the other."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        rules = list(rules)
        self.rules: dict[Relation, list[Rule]] = {rule.head.relation: [] for rule in rules if rule.head}
        self.constraints: list[Rule] = []
        for serial, rule in enumerate(map(self.adopt, rules)):
            if rule.head is None:
                self.constraints.append(rule)
                continue
            self.rules[rule.head.relation].append(rule)
            if rule.aggregates:
                matches = Atom(f"{MATCHES}{serial}", tuple(map(Variable, body_variables(rule.body))))
                self.rules[matches.relation] = [Rule(matches, rule.body, rule.name, rule.text)]
                rule.body = (matches,)
        self._uses = {
            relation: list(dict.fromkeys(atom.relation for rule in own for atom in rule.atoms))
            for relation, own in self.rules.items()
        }
        self.strata = {r: number for number, members in enumerate(_components(self._uses), 1) for r in members}
        # Each stratum that needs itself complete before it can start, with the rules that tie it.
        self.cycles: dict[int, list[Rule]] = {}
        for relation, own in self.rules.items():
            stratum = self.strata[relation]
            if any(atom.negated or rule.aggregates for rule, atom in self._within(stratum, own)):
                self.cycles.setdefault(stratum, [])
        for relation, own in self.rules.items():
            if (stratum := self.strata[relation]) in self.cycles:
                self.cycles[stratum] += dict.fromkeys(rule for rule, _ in self._within(stratum, own))

    def _within(self, stratum: int, rules: list[Rule]) -> Iterator[tuple[Rule, Atom]]:
        return ((rule, atom) for rule in rules for atom in rule.atoms if self.strata.get(atom.relation) == stratum)

    def adopt(self, rule: Rule) -> Rule:
        """A copy of a rule or a goal, ready to be evaluated with this program."""
        body = [self.adopt_atom(one) if isinstance(one, Atom) else one for one in rule.body]
        return Rule(rule.head, body, rule.name, rule.text, rule.place)

    def adopt_atom(self, atom: Atom) -> Atom:
        """A stored subject is always text, so `status(42, S)` is about the subject "42"."""
        if len(atom.terms) != 2 or atom.relation in self.rules or not isinstance(atom.terms[0], Constant):
            return atom
        return atom._replace(terms=(Constant(value_text(atom.terms[0].value)), atom.terms[1]))

    def needed_by(self, relations: Iterable[Relation]) -> set[Relation]:
        """These relations, and all that they depend on."""
        queue = list(relations)
        needed = set(queue)
        for relation in queue:
            fresh = [used for used in self._uses.get(relation, ()) if used not in needed]
            needed.update(fresh)
            queue += fresh
        return needed

    def check(self, relations: Iterable[Relation]) -> None:
        """Refuse if one of these has no meaning, as it depends on a cycle through negation or an aggregate."""
        for relation in sorted(self.needed_by(relations)) if self.cycles else ():
            if self.strata.get(relation) in self.cycles:
                raise cycle_refusal(self.cycles[self.strata[relation]])


def cycle_refusal(rules: list[Rule]) -> Refused:
    def some(names: Iterable[str]) -> str:
        listed = sorted(set(names))
        return ", ".join(listed[:MAX_NAMES_IN_MESSAGE]) + (", ..." if len(listed) > MAX_NAMES_IN_MESSAGE else "")

    heads = some(rule.head.name for rule in rules if rule.head and not rule.head.name.startswith(MATCHES))
    through = "an aggregate" if any(rule.aggregates for rule in rules) else "negation"
    return Refused(
        f"there is a cycle through {through} in the rules for {heads} ({some(rule.name for rule in rules)})",
        f"nothing may depend on itself through {through}: change one of them, or run `pail rules remove NAME`",
        "unstratified",
    )


def _components(uses: Mapping[Relation, list[Relation]]) -> Iterator[list[Relation]]:
    """Strongly connected components, each after those that it uses (Tarjan's algorithm, without recursion)."""
    order: dict[Relation, int] = {}
    lowest: dict[Relation, int] = {}  # Only of those that are not yet in a component.
    open_: list[Relation] = []
    for root in uses:
        path = [] if root in order else [(root, iter(uses[root]), 0)]
        while path:
            relation, remaining, height = path[-1]
            if relation not in order:
                order[relation] = lowest[relation] = len(order)
                open_.append(relation)
            for used in remaining:
                if used in uses and used not in order:
                    path.append((used, iter(uses[used]), len(open_)))
                    break
                if used in lowest:
                    lowest[relation] = min(lowest[relation], order[used])
            else:
                path.pop()
                if lowest[relation] < order[relation]:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[relation])
                    continue
                members, open_[height:] = open_[height:], []
                for member in members:
                    del lowest[member]
                yield members
