"""What came of the statements that were taken from a text."""

from collections.abc import Mapping
from typing import Any

from pail import Extracted
from pail.cli.output import console
from pail.cli.output.wording import MAX_LINES, ceased_lines, quoted, statement_text
from pail.format.records import short_id


def extracted_lines(result: Extracted, unit: str) -> list[str]:
    """Also warns of the rejected statements. `unit` is what their numbers count."""
    for one in result.rejected[:MAX_LINES]:
        console.warn(f"{unit} {one['statement']} was not stored: {one['message']}; {one['hint']}")
    if len(result.rejected) > MAX_LINES:
        console.warn(f"{len(result.rejected) - MAX_LINES:,} more were not stored")
    facts = [f"  {line}" for line in list(map(_fact_line, result.facts)) or ["no facts were taken from it"]]
    note = f"{result.change} {statement_text(result.as_dict())}  [{short_id(result.id)}]"
    return [note, *facts, *ceased_lines(result.ceased)]


def _fact_line(fact: Mapping[str, Any]) -> str:
    change, said = fact["change"], statement_text(fact)
    if change == "unchanged":
        return f"nothing to retract: {said} does not hold"
    if fact["op"] == "retract":
        said = f"retraction of {said}" if change == "pending" else said
    elif fact["ended"]:
        said += f" (was {', '.join(map(quoted, fact['ended']))})"
    return f"{change} {said}  [{short_id(fact['id'])}]"
