"""Facts as people read them: in the spelling of the beliefs that they rest on, and dated by those."""

from pail.format.datalog.arithmetic import Key, value_of
from pail.format.datalog.facts import Call, Fact, Premises
from pail.format.datalog.syntax import Constant, Variable, condition_text, ground
from pail.format.times import Time
from pail.format.values import Value

CONFIDENCE_DIGITS = 12


def rounded(confidence: float) -> float:
    """Without the noise of binary fractions: 0.9 times 0.7 is 0.63."""
    return 1 if confidence == 1 else float(f"{confidence:.{CONFIDENCE_DIGITS}g}")


class Reader:
    def __init__(self, premises: Premises) -> None:
        self._premises = premises
        self._traced: dict[tuple[Fact, int], Value] = {}
        self._starts: dict[Fact | Call, Time] = {}

    def value(self, key: Key) -> Value:
        spellings = self._premises.spellings
        return spellings[key] if key in spellings else value_of(key)

    def values(self, fact: Fact) -> list[Value]:
        respelled = self._premises.respelled
        if not respelled:
            return list(map(self.value, fact.row))
        return [self._trace(fact, i) if key in respelled else self.value(key) for i, key in enumerate(fact.row)]

    def atom(self, fact: Fact) -> str:
        return condition_text(ground(fact.name, self.values(fact)))

    def _trace(self, fact: Fact, place: int) -> Value:
        """Follow one value down a proof, to the belief or the rule that spelled it."""
        value, path = self.value(fact.row[place]), []
        while (fact, place) not in self._traced:
            path.append((fact, place))
            if fact.belief:
                value = (fact.belief.subject, fact.belief.value)[place]
                break
            if fact.is_handed_on and fact.call and place not in fact.call.places:
                fact = fact.supports[0]
                continue
            term = fact.plan.head.terms[place] if fact.plan and not fact.plan.aggregates else None
            if isinstance(term, Constant):
                value = term.value
            origins = [
                (support, index)
                for atom, support in (fact.matches() if isinstance(term, Variable) else ())
                for index, other in enumerate(atom.terms)
                if isinstance(other, Variable) and other == term
            ]
            if not origins:
                break
            fact, place = origins[0]
        else:
            value = self._traced[fact, place]
        self._traced.update(dict.fromkeys(path, value))
        return value

    def since(self, fact: Fact) -> Time:
        """The latest start among the beliefs in its proof; empty if there are none."""
        stack: list[Fact | Call] = [fact]
        while stack:
            node = stack[-1]
            link = node.caller if isinstance(node, Call) else node.call if node.is_handed_on else None
            parts: list[Fact | Call] = [*node.supports, *([link] if link else [])]
            if undated := [part for part in parts if part not in self._starts]:
                stack += undated
                continue
            own = node.belief.since if isinstance(node, Fact) and node.belief else ""
            self._starts[stack.pop()] = max([own, *(self._starts[part] for part in parts)])
        return self._starts[fact]
