"""Rules as records: the ones in force, and their history."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pail.format.datalog.parser import parse_rules
from pail.format.datalog.program import Program, cycle_refusal
from pail.format.datalog.syntax import Atom, Relation, Rule, constant_text
from pail.format.errors import Refused, excerpt
from pail.format.order import newest_by
from pail.format.records import Record
from pail.format.times import Time
from pail.store.reading.view import View

MAX_PARSED_KEPT = 4096


class StoredRule(NamedTuple):
    """`text` holds the clauses of one name, a line each. `change` is added, replaced, unchanged or removed."""

    name: str
    text: str
    id: str
    recorded_at: Time
    change: str | None = None

    @property
    def source(self) -> list[str]:
        """Its clauses with their name, as `rules_add` reads them."""
        try:
            clauses = [rule.text for rule in _clauses(self.text)]
        except Refused:
            clauses = [self.text]
        return [f"{constant_text(self.name)}: {clause}" for clause in clauses]

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


@lru_cache(maxsize=MAX_PARSED_KEPT)
def _clauses(text: str) -> tuple[Rule, ...]:
    """Every write makes a new snapshot, whose rules a long-lived process need not parse again."""
    return tuple(parse_rules(text))


def stored_rule(record: Record, change: str | None = None, text: str | None = None) -> StoredRule:
    return StoredRule(record["name"], text or record.get("text", ""), record["id"], record["recorded_at"], change)


def governing(view: View) -> dict[str, Record]:
    newest = newest_by("name", "rule", view.store_wide)
    return {name: newest[name] for name in sorted(newest) if newest[name].get("text")}


def without_alias(view: View, atom: Atom) -> Atom:
    return atom._replace(name=view.schema.resolve(atom.name)) if len(atom.terms) == 2 else atom


def renamed_rule(rule: Rule, rename: Callable[[Atom], Atom]) -> Rule:
    body = [rename(one) if isinstance(one, Atom) else one for one in rule.body]
    return Rule(rename(rule.head) if rule.head else None, body, rule.name, rule.text)


class Rulebook:
    """The rules of one view. Other writers and syncs can leave it invalid, and that must not stop plain reads."""

    def __init__(self, view: View) -> None:
        rules: list[Rule] = []
        self.unreadable: list[Refused] = []
        self.records = governing(view)
        for name, record in self.records.items():
            try:
                rules += [Rule(rule.head, rule.body, name, rule.text) for rule in _clauses(record["text"])]
            except Refused as error:
                remedy = f"add it again under that name, or run `pail rules remove {constant_text(name)}`"
                self.unreadable.append(Refused(f"the stored rule {excerpt(name)}: {error.message}", remedy, error.code))
        self.rules = [renamed_rule(rule, lambda atom: without_alias(view, atom)) for rule in rules]
        self.program = Program(self.rules)

    @property
    def problems(self) -> list[Refused]:
        return [*self.unreadable, *map(cycle_refusal, self.program.cycles.values())]

    def check_readable(self) -> None:
        """Nobody knows what an unreadable rule would conclude, so no answer can be trusted beside one."""
        for error in self.unreadable:
            raise error


def rulebook(view: View) -> Rulebook:
    # Only the present is kept, or a long-lived process would gather one for every time that it was asked about.
    if view.known_at:
        return Rulebook(view)
    if Rulebook not in view.snapshot.derived:
        view.snapshot.derived[Rulebook] = Rulebook(view)
    book: Rulebook = view.snapshot.derived[Rulebook]
    return book


def is_undefined(view: View, program: Program, relation: Relation, agents: Sequence[str]) -> bool:
    """Whether no rule, definition or record speaks of it, which is most often a typing error."""
    name, places = relation
    if relation in program.rules or places != 2:
        return relation not in program.rules
    return name not in view.schema.declared and not any(name in view.snapshot.predicates(agent) for agent in agents)


def in_force(view: View) -> list[StoredRule]:
    for problem in rulebook(view).problems:
        view.warn(str(problem))
    return [stored_rule(record) for record in governing(view).values()]


def changes(view: View) -> list[StoredRule]:
    texts: dict[str, str] = {}
    history = []
    for record in view.store_wide:
        if record["op"] == "rule":
            old, new = texts.get(record["name"], ""), record.get("text", "")
            texts[record["name"]] = new
            if old != new:
                history.append(
                    stored_rule(record, "removed" if not new else "replaced" if old else "added", new or old)
                )
    return history
