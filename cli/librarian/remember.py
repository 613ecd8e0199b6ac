"""`pail remember TEXT` with --extract or --statements."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from pail.cli import output
from pail.cli.options import Call
from pail.cli.wording import MAX_LINES, ceased_lines, quoted, statement_text
from pail.format.records import short_id
from pail.store.extraction.filing import file_statements


def remember_text(
    call: Call,
    details: dict[str, Any],
    statements: str | None,
    model: str | None,
    model_url: str | None,
    *,
    allow_secret: bool,
) -> None:
    details = dict(details)
    text, options = details.pop("text"), {"pending": details.pop("pending", False), "allow_secret": allow_secret}
    if statements is not None and (model or model_url):
        raise click.UsageError("--statements takes the place of a model; leave out --model and --model-url")
    memory = call.memory()
    if statements is None:
        from pail.cli.librarian.extract import extract
        from pail.cli.librarian.models import configured_model

        result = extract(memory, text, configured_model(model, model_url), **options, **details)
    else:
        from pail.cli.inputs import json_rows

        result = file_statements(memory._store, memory.agent, (text, details), list(json_rows(statements)), **options)
    warn_of_rejected(result.rejected, "statement" if statements is None else "line")
    note = f"{result.change} {statement_text(result.as_dict())}  [{short_id(result.id)}]"
    facts = [f"  {line}" for line in fact_lines(result.facts) or ["no facts were taken from it"]]
    call.report(result.as_dict(), note, *facts, *ceased_lines(result.ceased))


def warn_of_rejected(rejected: Sequence[Mapping[str, Any]], unit: str) -> None:
    for one in rejected[:MAX_LINES]:
        output.warn(f"{unit} {one['statement']} was not stored: {one['message']}; {one['hint']}")
    if len(rejected) > MAX_LINES:
        output.warn(f"{len(rejected) - MAX_LINES:,} more were not stored")


def fact_lines(facts: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(map(_fact_line, facts))


def _fact_line(fact: Mapping[str, Any]) -> str:
    change, said = fact["change"], statement_text(fact)
    if change == "unchanged":
        return f"nothing to retract: {said} does not hold"
    if fact["op"] == "retract":
        said = f"retraction of {said}" if change == "pending" else said
    elif fact["ended"]:
        said += f" (was {', '.join(map(quoted, fact['ended']))})"
    return f"{change} {said}  [{short_id(fact['id'])}]"
