"""What the rules conclude, each with one step of its proof. The script joins the steps into trees."""

from collections.abc import Iterator
from heapq import nsmallest

from pail.format.datalog.facts import Fact
from pail.format.errors import Refused
from pail.format.values import value_text
from pail.store.exchange.formats.html.choosing import fair_share
from pail.store.exchange.formats.html.rows import MAX_REASONS, MAX_TEXT_CHARS, Row, Subjects, shortened
from pail.store.reading.view import View
from pail.store.reasoning.answers import Reasoning, row_order
from pail.store.reasoning.proofs import why

MAX_SHOWN = 2000
MAX_WORKED_OUT = 100_000
MAX_RECORDS_READ = 300_000


def conclusion_rows(view: View, agent: str, subjects: Subjects, left_out: list[str]) -> list[Row]:
    if not view.snapshot.has_rules:
        return []
    reasoning = Reasoning(view, [agent], max_conclusions=MAX_WORKED_OUT)
    premises = {atom.name for rule in reasoning.book.rules if rule.head for atom in rule.atoms}
    if sum(map(reasoning.source.scan_records, premises)) > MAX_RECORDS_READ:
        left_out.append("Conclusions are missing, as the rules read too much of this memory; ask `pail query`.")
        return []
    try:
        reasoning.book.check_readable()
        return [_row(reasoning, fact, subjects) for fact in _chosen(reasoning, left_out)]
    except Refused as error:
        left_out.append(f"Conclusions are missing, as {error.message}; ask `pail query`.")
        return []


def _chosen(reasoning: Reasoning, left_out: list[str]) -> Iterator[Fact]:
    relations = sorted({rule.head.relation for rule in reasoning.book.rules if rule.head})
    derived = [[fact for fact in reasoning.evaluation.facts(one, (), ()) if not fact.belief] for one in relations]
    share = fair_share(map(len, derived), MAX_SHOWN)
    if missing := sum(max(0, len(facts) - share) for facts in derived):
        left_out.append(
            f"Conclusions beyond {share:,} of each kind are missing ({missing:,}); `pail query` gives them all."
        )
    for facts in derived:
        yield from nsmallest(share, facts, key=row_order)


def _row(reasoning: Reasoning, fact: Fact, subjects: Subjects) -> Row:
    proof = why(reasoning, reasoning.reader.atom(fact), None, depth=1)
    row: Row = {
        "status": "derived",
        "predicate": fact.name,
        "atom": shortened(proof.atom),
        "confidence": proof.confidence,
        "rule": proof.rule,
        "rule_text": shortened(proof.details.get("rule_text", ""), MAX_TEXT_CHARS),
        "conditions": [shortened(condition) for condition in proof.details.get("conditions", ())],
        "supports": [{"atom": shortened(one["atom"]), "id": one.get("id")} for one in proof.supports[:MAX_REASONS]],
        "more_reasons": len(proof.supports[MAX_REASONS:]) + proof.details.get("omitted", 0),
    }
    values = reasoning.reader.values(fact)
    if len(values) == 2:
        row |= {"subject": subjects.number(shortened(value_text(values[0]))), "value": shortened(values[1])}
    return row
