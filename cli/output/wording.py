"""Beliefs as people read them."""

from collections.abc import Mapping, Sequence
from typing import Any

from pail.cli.output.console import shorten
from pail.format.values import Value, value_text

MAX_LINES = 20


def quoted(value: Value) -> str:
    """A value within a sentence: cut if long, and in quotes if it has spaces."""
    text = shorten(value_text(value))
    return f'"{text}"' if " " in text else text


def statement_text(fields: Mapping[str, Any]) -> str:
    if "atom" in fields:
        return shorten(fields["atom"])
    return " ".join(quoted(fields[name]) for name in ("subject", "predicate", "value") if fields.get(name) is not None)


def listed(label: str, statements: Sequence[Mapping[str, Any]]) -> list[str]:
    """A line for each statement, up to a screenful."""
    lines = [f"{label} {statement_text(fields)}" for fields in statements[:MAX_LINES]]
    return lines + ([f"... and {len(statements) - MAX_LINES:,} more"] if len(statements) > MAX_LINES else [])


def ceased_lines(ceased: Sequence[Mapping[str, Any]]) -> list[str]:
    return listed("  no longer follows:", ceased)
