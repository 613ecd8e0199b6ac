"""What came of the statements that were taken from a text."""

from collections.abc import Mapping, Sequence
from typing import Any

from pail.cli.output import console
from pail.cli.output.wording import MAX_LINES, quoted, statement_text
from pail.format.records import short_id


def warn_of_rejected(rejected: Sequence[Mapping[str, Any]], unit: str) -> None:
    for one in rejected[:MAX_LINES]:
        console.warn(f"{unit} {one['statement']} was not stored: {one['message']}; {one['hint']}")
    if len(rejected) > MAX_LINES:
        console.warn(f"{len(rejected) - MAX_LINES:,} more were not stored")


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
