"""Beliefs as people read them."""

from collections.abc import Mapping, Sequence
from typing import Any

from pail.cli.output.console import shorten, warn
from pail.format.records import USER_STATED, short_id
from pail.format.values import Value, value_text

MAX_LINES = 20


def quoted(value: Value) -> str:
    """A value within a sentence: cut if long, and in quotes if it has spaces."""
    text = shorten(value_text(value))
    return f'"{text}"' if " " in text else text


def store_mark(fields: Mapping[str, Any]) -> str:
    """In a project, the memory that a result is from."""
    return f" ({fields['store']})" if "store" in fields else ""


def source_mark(fields: Mapping[str, Any]) -> str:
    """For what is not the user's own word."""
    return "" if fields.get("source", USER_STATED) == USER_STATED else f" ({fields['source']})"


def statement_text(fields: Mapping[str, Any]) -> str:
    if "atom" in fields:
        return shorten(fields["atom"])
    return " ".join(quoted(fields[name]) for name in ("subject", "predicate", "value") if fields.get(name) is not None)


def listed(label: str, statements: Sequence[Mapping[str, Any]]) -> list[str]:
    """A line for each statement, up to a screenful."""
    lines = [
        f"{label} {statement_text(fields)}{source_mark(fields)}{store_mark(fields)}"
        for fields in statements[:MAX_LINES]
    ]
    return lines + ([f"... and {len(statements) - MAX_LINES:,} more"] if len(statements) > MAX_LINES else [])


def aftermath_lines(result: Mapping[str, Any]) -> list[str]:
    """What else a write did: the conclusions that fell, and what it kept of the notes that ended."""
    kept = result.get("kept", ())
    lines = [f"  kept {quoted(note['value'])}  [{short_id(note['id'])}]" for note in kept[:MAX_LINES]]
    more = [f"  ... and {len(kept) - MAX_LINES:,} more"] if len(kept) > MAX_LINES else []
    return listed("  no longer follows:", result["ceased"]) + lines + more


def change_line(fact: Mapping[str, Any]) -> str:
    """What one statement did."""
    change, said = fact["change"], statement_text(fact)
    if change == "unchanged":
        return f"nothing to retract: {said} does not hold"
    if fact.get("op") == "retract":
        said = f"retraction of {said}" if change == "pending" else said
    elif fact["ended"]:
        said += f" (was {', '.join(map(quoted, fact['ended']))})"
    waits = ", until `pail pending accept`" if change == "pending" else ""
    waits = ", and does not hold until it starts" if change == "scheduled" else waits
    waits += pinned_mark(fact)
    return f"{change} {said}{waits}  [{short_id(fact['id'])}]{store_mark(fact)}"


def pinned_mark(result: Mapping[str, Any]) -> str:
    """For a statement that was to be pinned."""
    return {True: "; pinned", False: "; not pinned, as it does not hold", None: ""}[result.get("pinned")]


def pin_line(result: Mapping[str, Any], *, remove: bool) -> str:
    change = result["change"] if result["write"] else "was not pinned:" if remove else "already pinned:"
    change = (
        f"waits for `pail pending accept`: {'unpinning' if remove else 'pinning'}" if change == "pending" else change
    )
    return f"{change} {statement_text(result)}{source_mark(result)}  [{short_id(result['id'])}]{store_mark(result)}"


def extracted_lines(result: Mapping[str, Any], unit: str) -> list[str]:
    """A note and its facts. Also warns of the rejected statements, whose numbers count `unit`s."""
    for one in result["rejected"][:MAX_LINES]:
        warn(f"{unit} {one['statement']} was not stored: {one['message']}; {one['hint']}")
    if len(result["rejected"]) > MAX_LINES:
        warn(f"{len(result['rejected']) - MAX_LINES:,} more were not stored")
    facts = [f"  {line}" for line in list(map(change_line, result["facts"])) or ["no facts were taken from it"]]
    return [change_line({**result, "ended": []}), *facts, *aftermath_lines(result)]
