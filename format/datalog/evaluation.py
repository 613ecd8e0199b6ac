"""Goal-directed evaluation by tabling, on one agenda.

The agenda gives out the lowest stratum first, so a relation is complete for a question before anything negates or
aggregates it. Within a stratum it gives out the highest confidence first, so the first proof of a fact to leave it is
the best, and no proof rests on itself (Knuth's generalisation of Dijkstra's algorithm).
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from heapq import heappop, heappush
from typing import Any

from pail.format.datalog.arithmetic import Key, LimitReached, Row, aggregate
from pail.format.datalog.facts import Call, Fact, Premises, grouped
from pail.format.datalog.plans import ABSENT, ASSIGN, TEST, Picker, Places, Plan, Step, picker
from pail.format.datalog.program import Program
from pail.format.datalog.syntax import Aggregate, Atom, Constant, Relation, Rule, Variable

MAX_CONCLUSIONS = 1_000_000
STEPS_PER_CONCLUSION = 10
# Only recursion through arithmetic can go on for ever, so it is stopped sooner.
CONCLUSIONS_PER_COMPUTED = 10
# A tail call keeps no answers of its own, which makes a chain cost its length and not its square. It shares no work
# either, so a question that was asked that way this often gets a table after all.
MAX_TAIL_REPEATS = 8

_Index = tuple[Picker, dict[Row, list[Fact]], dict[Row, list[Any]]]


class _Table:
    """The answers of one relation to the questions that fix the same places."""

    def __init__(self, relation: Relation, places: Places, stratum: int, plans: list[Plan]) -> None:
        self.relation, self.places, self.stratum, self.plans = relation, places, stratum, plans
        self.asked: set[Row] = set()
        self.best: dict[Row, Fact] = {}
        # For each choice of places: how to pick them, the settled facts, and the work that waits for more.
        self.indexes: dict[Places, _Index] = {}
        self.tails: set[tuple[Row, Row]] = set()
        self.tail_repeats: dict[Row, int] = {}

    def index(self, places: Places) -> _Index:
        if places not in self.indexes:
            pick = picker(places)
            self.indexes[places] = pick, grouped((fact for fact in self.best.values() if fact.is_settled), pick), {}
        return self.indexes[places]


class Evaluation:
    """Answers any number of goals over one set of premises, and keeps what it has worked out between them."""

    def __init__(self, program: Program, premises: Premises, max_conclusions: int = MAX_CONCLUSIONS) -> None:
        self.program, self.premises = program, premises
        self._max_conclusions = max_conclusions
        self._conclusions_left = max_conclusions
        self._computed_left = max_conclusions // CONCLUSIONS_PER_COMPUTED
        self._steps_left = max_conclusions * STEPS_PER_CONCLUSION
        self._tables: dict[tuple[Relation, Places], _Table] = {}
        self._goal_plans: dict[tuple[Rule, tuple[str, ...]], Plan] = {}
        self._goal_stratum = len(program.strata) + 1
        self._levels: list[tuple[int, float]] = []
        self._agenda: dict[tuple[int, float], deque[tuple[Any, ...]]] = {}

    def solve(self, goal: Rule, given: Mapping[str, Key] | None = None) -> list[Fact]:
        """The rows of a rule's head, when the given variables have those values. The rule is not in the program."""
        given = given or {}
        if not given and (whole := _whole_relation(goal)):
            facts = list(self.facts(whole, (), ()))
            if len(facts) <= self._max_conclusions:
                return facts
        plan = self._goal_plans.get((goal, tuple(given)))
        if plan is None:
            self.program.check(atom.relation for atom in goal.atoms)
            plan = Plan(goal, list(map(Variable, given)), self.program.strata, are_found=True)
            self._goal_plans[goal, tuple(given)] = plan
            self._learn_spellings(plan)
        table, call = _Table(("", 0), (), self._goal_stratum, [plan]), Call((), tuple(given.values()))
        self._advance(table, call, plan, 0, plan.constants + call.key, 1.0, ())
        self._run()
        return list(table.best.values())

    def facts(self, relation: Relation, places: Places, key: Row) -> Sequence[Fact]:
        """All of a relation that has those values in those places."""
        if relation not in self.program.rules:
            return self.premises.facts(relation, places, key)
        if (relation, places) not in self._tables:
            self.program.check([relation])
        table = self._ask(relation, places, key)
        self._run()
        return table.index(places)[1].get(key, ())

    def fact(self, relation: Relation, row: Row) -> Fact | None:
        return next(iter(self.facts(relation, tuple(range(len(row))), row)), None)

    # The agenda.

    def _schedule(self, stratum: int, confidence: float, method: Callable[..., None], *arguments: Any) -> None:
        level = stratum, -confidence
        queue = self._agenda.get(level)
        if queue is None:
            queue = self._agenda[level] = deque()
            heappush(self._levels, level)
        queue.append((method, arguments))

    def _run(self) -> None:
        levels, agenda = self._levels, self._agenda
        while levels:
            queue = agenda[levels[0]]
            # Unbound, so that no cycle of references keeps a finished evaluation in memory.
            method, arguments = queue.popleft()
            if not queue:
                del agenda[heappop(levels)]
            method(self, *arguments)

    # Questions.

    def _ask(self, relation: Relation, places: Places, key: Row) -> _Table:
        table = self._tables.get((relation, ()))
        if table is not None:
            return table  # The whole relation is being worked out anyway.
        table = self._tables.get((relation, places)) or self._new_table(relation, places)
        if key not in table.asked:
            table.asked.add(key)
            self._schedule(table.stratum, 1.0, Evaluation._open, table, Call(places, key))
        return table

    def _new_table(self, relation: Relation, places: Places) -> _Table:
        plans = []
        for rule in self.program.rules[relation]:
            assert rule.head
            plan = Plan(rule, [rule.head.terms[place] for place in places], self.program.strata)
            if relation not in self.premises.without:
                plan.mark_tail(places)
            self._learn_spellings(plan)
            plans.append(plan)
        table = self._tables[relation, places] = _Table(relation, places, self.program.strata[relation], plans)
        return table

    def _learn_spellings(self, plan: Plan) -> None:
        """Of the constants that can end up in an answer."""
        for terms in (plan.head.terms, *(step.condition.terms for step in plan.steps if step.kind == ASSIGN)):
            for term in terms:
                if isinstance(term, Constant):
                    self.premises.spelled(term.value)

    def _open(self, table: _Table, call: Call) -> None:
        if call.root:
            if call.key == call.root.key or (call.root.key, call.key) in table.tails:
                return
            table.tails.add((call.root.key, call.key))
            table.tail_repeats[call.key] = table.tail_repeats.get(call.key, 0) + 1
        for stored in self.premises.facts(table.relation, call.places, call.key):
            self._offer(table, call, Fact(stored.name, stored.row, stored.confidence, belief=stored.belief))
        for plan in table.plans:
            frame = plan.constants + call.key
            if not plan.repeats or all(frame[one] == frame[other] for one, other in plan.repeats):
                self._advance(table, call, plan, 0, frame, 1.0, ())

    def _advance(
        self, table: _Table, call: Call, plan: Plan, at: int, frame: Row, confidence: float, supports: tuple[Fact, ...]
    ) -> None:
        """Carry one partial match of a rule forward from its step `at`, as far as it can go now."""
        self._steps_left -= 1
        if self._steps_left < 0:
            raise self._limit(plan, f"{self._max_conclusions * STEPS_PER_CONCLUSION:,} steps")
        if at == len(plan.steps):
            self._offer(table, call, Fact(plan.head.name, plan.row(frame), confidence, plan, supports, call))
            return
        step = plan.steps[at]
        if step.kind == TEST:
            if step.function(frame):
                self._advance(table, call, plan, at + 1, frame, confidence, supports)
            return
        if step.kind == ASSIGN:
            if (value := step.function(frame)) is not None:
                self._advance(table, call, plan, at + 1, (*frame, value), confidence, supports)
            return
        key = step.key(frame)
        facts: Sequence[Fact]
        if not step.stratum:
            facts = self.premises.facts(step.relation, step.places, key)
        elif step.is_tail and key not in table.asked and table.tail_repeats.get(key, 0) < MAX_TAIL_REPEATS:
            tail = call.tail(key, confidence, plan, supports)
            self._schedule(table.stratum, tail.confidence, Evaluation._open, table, tail)
            return
        else:
            _, settled, waiting = self._ask(step.relation, step.places, key).index(step.places)
            work = table, call, plan, at, frame, confidence, supports
            if step.stratum == table.stratum:
                waiting.setdefault(key, []).append(work)
            elif self._levels and self._levels[0][0] <= step.stratum:
                self._schedule(table.stratum, call.confidence * confidence, Evaluation._advance, *work)
                return
            facts = settled.get(key, ())
        if step.kind == ABSENT:
            if not facts:
                self._advance(table, call, plan, at + 1, frame, confidence, supports)
        elif plan.aggregates:
            self._aggregate(table, call, plan, frame, facts)
        else:
            for fact in facts:
                if not step.repeats or _agrees(step, fact):
                    extended, surety = frame + fact.row, confidence * fact.confidence
                    self._advance(table, call, plan, at + 1, extended, surety, (*supports, fact))

    def _aggregate(self, table: _Table, call: Call, plan: Plan, frame: Row, matches: Sequence[Fact]) -> None:
        self._steps_left -= len(matches)
        columns, terms = plan.rule.body[0].terms, plan.head.terms
        groups = grouped(matches, lambda row: plan.row(frame + row))
        if not groups and not any(isinstance(term, Variable) for term in terms):
            groups[plan.row(frame)] = []
        for group, inputs in groups.items():
            plain, row = iter(group), []
            for term in terms:
                if isinstance(term, Aggregate):
                    pick = picker([columns.index(variable) for variable in term.over])
                    row.append(aggregate(term.function, [pick(one.row) for one in inputs]))
                else:
                    row.append(next(plain))
            keys = tuple(key for key in row if key is not None)
            if len(keys) == len(row) and picker(call.places)(keys) == call.key:
                confidence = min((one.confidence for one in inputs), default=1.0)
                self._offer(table, call, Fact(plan.head.name, keys, confidence, plan, tuple(inputs), call))

    # Answers.

    def _offer(self, table: _Table, call: Call, fact: Fact) -> None:
        plan = fact.plan
        if call.root:
            fact = Fact(fact.name, call.root.answer(fact.row), call.confidence * fact.confidence, None, (fact,), call)
        known = table.best.get(fact.row)
        if known is not None and (known.confidence >= fact.confidence or known.is_settled):
            return
        if table.stratum == self._goal_stratum:
            table.best[fact.row] = fact
            if len(table.best) > self._max_conclusions:
                raise self._limit(plan, f"{self._max_conclusions:,} answers")
            return
        if self.premises.without and self.premises.is_supposed_away(table.relation, fact.row):
            return
        if known is None and plan:
            self._count(table, plan)
        table.best[fact.row] = fact
        self._schedule(table.stratum, fact.confidence, Evaluation._settle, table, fact)

    def _count(self, table: _Table, plan: Plan) -> None:
        self._conclusions_left -= 1
        if self._conclusions_left < 0:
            raise self._limit(plan, f"{self._max_conclusions:,} conclusions")
        if plan.computes and any(self.program.strata.get(atom.relation) == table.stratum for atom in plan.rule.atoms):
            self._computed_left -= 1
            if self._computed_left < 0:
                limit = self._max_conclusions // CONCLUSIONS_PER_COMPUTED
                raise self._limit(plan, f"{limit:,} conclusions by recursive arithmetic")

    def _settle(self, table: _Table, fact: Fact) -> None:
        if table.best[fact.row] is not fact:
            return  # A better proof came while this one waited.
        fact.is_settled = True
        woken: list[Any] = []
        for pick, settled, waiting in table.indexes.values():
            key = pick(fact.row)
            settled.setdefault(key, []).append(fact)
            woken += waiting.get(key, ())
        for asker, call, plan, at, frame, confidence, supports in woken:
            if not plan.steps[at].repeats or _agrees(plan.steps[at], fact):
                extended, surety = frame + fact.row, confidence * fact.confidence
                self._advance(asker, call, plan, at + 1, extended, surety, (*supports, fact))

    def _limit(self, plan: Plan | None, limit: str) -> LimitReached:
        where = f"the rule {plan.rule.name}" if plan and plan.rule.name else "the goal"
        return LimitReached(
            f"{where} reached the limit of {limit}",
            "ask about one subject, bound the recursion with a comparison, or raise PAIL_MAX_CONCLUSIONS",
        )


def _whole_relation(goal: Rule) -> Relation | None:
    """The relation of a goal such as `reports_to(X, Y)`, whose rows are that relation's own."""
    assert goal.head
    if len(goal.body) != 1 or not isinstance(atom := goal.body[0], Atom) or atom.negated:
        return None
    names = {term for term in goal.head.terms if isinstance(term, Variable)}
    return atom.relation if atom.terms == goal.head.terms and len(names) == len(atom.terms) else None


def _agrees(step: Step, fact: Fact) -> bool:
    return all(fact.row[one] == fact.row[other] for one, other in step.repeats)


def asking(goal: Rule, names: Sequence[str]) -> Rule:
    """A goal or a constraint as a rule whose head holds these variables."""
    return Rule(Atom("", tuple(map(Variable, names))), goal.body, goal.name, goal.text)
