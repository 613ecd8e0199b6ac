"""Rules as records: reading the ones in force, adding and removing them, and their history."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pail.format.datalog.parser import parse_rules
from pail.format.datalog.program import Program, cycle_refusal
from pail.format.datalog.syntax import Relation, Rule, constant_text
from pail.format.errors import Refused, excerpt
from pail.format.hashing import hex_digest
from pail.format.records import SHARED, Record, newest_by, short_id
from pail.format.times import Time
from pail.store.store import Store
from pail.store.view import View

if TYPE_CHECKING:
    from pail.store.writing import Plan

NAME_HASH_BYTES = 4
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


def _stored(record: Record, change: str | None = None, text: str | None = None) -> StoredRule:
    return StoredRule(record["name"], text or record.get("text", ""), record["id"], record["recorded_at"], change)


def _governing(view: View) -> dict[str, Record]:
    newest = newest_by("name", "rule", view.store_wide)
    return {name: newest[name] for name in sorted(newest) if newest[name].get("text")}


class Rulebook:
    """The rules of one view. Other writers and syncs can leave it invalid, and that must not stop plain reads."""

    def __init__(self, view: View) -> None:
        rules: list[Rule] = []
        self.unreadable: list[Refused] = []
        self.records = _governing(view)
        for name, record in self.records.items():
            try:
                rules += [Rule(rule.head, rule.body, name, rule.text) for rule in _clauses(record["text"])]
            except Refused as error:
                remedy = f"add it again under that name, or run `pail rules remove {constant_text(name)}`"
                self.unreadable.append(Refused(f"the stored rule {excerpt(name)}: {error.message}", remedy, error.code))
        self.program = Program(rules)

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
    return [_stored(record) for record in _governing(view).values()]


def changes(view: View) -> list[StoredRule]:
    texts: dict[str, str] = {}
    history = []
    for record in view.store_wide:
        if record["op"] == "rule":
            old, new = texts.get(record["name"], ""), record.get("text", "")
            texts[record["name"]] = new
            if old != new:
                history.append(_stored(record, "removed" if not new else "replaced" if old else "added", new or old))
    return history


def _name(rule: Rule) -> str:
    """An unnamed rule is named after its text, so that adding it again, on any replica, changes nothing."""
    stem = rule.head.name if rule.head else "constraint"
    return rule.name or f"{stem}_{hex_digest(rule.text, size_bytes=NAME_HASH_BYTES)}"


def add(store: Store, text: str, *, allow_secret: bool) -> list[StoredRule]:
    from pail.format.secrets import check_no_secret
    from pail.store.writing import commit

    if not allow_secret:
        # First, because a syntax error quotes the input.
        check_no_secret({"text": text})
    rules = parse_rules(text)
    if not rules:
        raise Refused("there is no rule in that text", "write one as `head(X) :- condition(X, _).`", "syntax_error")
    clauses: dict[str, dict[str, None]] = {}
    for rule in rules:
        clauses.setdefault(_name(rule), {})[rule.text] = None
    results: list[StoredRule] = []

    def build(plan: "Plan") -> None:
        results.clear()
        stored = _governing(plan.view)
        for name, lines in clauses.items():
            joined = "\n".join(lines)
            if name in stored and stored[name]["text"] == joined:
                results.append(_stored(stored[name], "unchanged"))
            else:
                effect = plan.add({"op": "rule", "name": name, "text": joined}, allow_secret=True)
                results.append(_stored(effect.record, "replaced" if name in stored else "added"))
        for cycle in rulebook(plan.view).program.cycles.values():
            if any(rule.name in clauses for rule in cycle):
                raise cycle_refusal(cycle)

    view = commit(store, SHARED, build)[0].view
    book = rulebook(view)
    for problem in book.problems:
        store.warn(str(problem))
    for name, places in sorted({atom.relation for rule in rules for atom in rule.atoms}):
        if places != 2 and (name, places) not in book.program.rules:
            store.warn(
                f"no rule concludes {name}/{places}, and a stored predicate has two places: {name}(Subject, Value)"
            )
    return results


def remove(store: Store, names: Sequence[str]) -> list[StoredRule]:
    from pail.store.writing import commit

    results: list[StoredRule] = []

    def build(plan: "Plan") -> None:
        results.clear()
        stored = _governing(plan.view)
        by_id = {form: name for name, record in stored.items() for form in (record["id"], short_id(record["id"]))}
        for name in dict.fromkeys(given if given in stored else by_id.get(given, given) for given in names):
            if name not in stored:
                raise Refused(
                    f"no rule has the name {excerpt(name)}", "take a name from `pail rules list`", "unknown_rule"
                )
            effect = plan.add({"op": "rule", "name": name}, allow_secret=True)
            results.append(_stored(effect.record, "removed", stored[name]["text"]))

    commit(store, SHARED, build)
    return results
