"""Adding and removing rules."""

from collections.abc import Sequence

from pail.format.datalog.parser import parse_rules
from pail.format.datalog.program import cycle_refusal
from pail.format.datalog.syntax import Rule
from pail.format.errors import Refused, excerpt
from pail.format.hashing import hex_digest
from pail.format.records import SHARED, short_id
from pail.format.secrets import check_no_secret
from pail.store.reading.store import Store
from pail.store.reasoning.rules import StoredRule, governing, rulebook, stored_rule
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan
from pail.store.writing.written import Written, written

NAME_HASH_BYTES = 4


class ChangedRule(Written, StoredRule):
    """A rule as a write leaves it."""


def _name(rule: Rule) -> str:
    """An unnamed rule is named after its text, so that adding it again, on any replica, changes nothing."""
    stem = rule.head.name if rule.head else "constraint"
    return rule.name or f"{stem}_{hex_digest(rule.text, size_bytes=NAME_HASH_BYTES)}"


def add(store: Store, text: str, *, allow_secret: bool) -> list[ChangedRule]:

    if not allow_secret:
        # First, because a syntax error quotes the input.
        check_no_secret({"text": text})
    rules = parse_rules(text)
    if not rules:
        raise Refused("there is no rule in that text", "write one as `head(X) :- condition(X, _).`", "syntax_error")
    clauses: dict[str, dict[str, None]] = {}
    for rule in rules:
        clauses.setdefault(_name(rule), {})[rule.text] = None

    def build(plan: Plan) -> list[StoredRule]:
        results = []
        stored = governing(plan.view)
        for name, lines in clauses.items():
            joined = "\n".join(lines)
            if name in stored and stored[name]["text"] == joined:
                results.append(stored_rule(stored[name], "unchanged"))
            else:
                effect = plan.add({"op": "rule", "name": name, "text": joined}, allow_secret=True)
                results.append(stored_rule(effect.record, "replaced" if name in stored else "added"))
        for cycle in rulebook(plan.view).program.cycles.values():
            if any(rule.name in clauses for rule in cycle):
                raise cycle_refusal(cycle)
        return results

    results, plan, _ = commit(store, SHARED, build)
    book = rulebook(plan.view)
    for problem in book.problems:
        store.warn(str(problem))
    for name, places in sorted({atom.relation for rule in rules for atom in rule.atoms}):
        if places != 2 and (name, places) not in book.program.rules:
            store.warn(
                f"no rule concludes {name}/{places}, and a stored predicate has two places: {name}(Subject, Value)"
            )
    return written(ChangedRule, results, plan.write)


def remove(store: Store, names: Sequence[str]) -> list[ChangedRule]:

    def build(plan: Plan) -> list[StoredRule]:
        results = []
        stored = governing(plan.view)
        by_id = {form: name for name, record in stored.items() for form in (record["id"], short_id(record["id"]))}
        for name in dict.fromkeys(given if given in stored else by_id.get(given, given) for given in names):
            if name not in stored:
                raise Refused(
                    f"no rule has the name {excerpt(name)}", "take a name from `pail rules list`", "unknown_rule"
                )
            effect = plan.add({"op": "rule", "name": name}, allow_secret=True)
            results.append(stored_rule(effect.record, "removed", stored[name]["text"]))
        return results

    results, plan, _ = commit(store, SHARED, build)
    return written(ChangedRule, results, plan.write)
