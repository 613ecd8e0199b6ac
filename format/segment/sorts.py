"""The sorts of record that a brief must find among any number of others. Each has a term, ordered by time."""

from collections.abc import Callable
from typing import NamedTuple

from pail.format.records import AGENT_INFERRED, NOTE, TURN, Record


class Sort(NamedTuple):
    letter: str  # Of its term.
    has: Callable[[Record], bool]


def _may_wait(record: Record) -> bool:
    """A guess waits only if it would end or shorten something, and a plain note does neither."""
    if record.get("source") != AGENT_INFERRED:
        return record.get("op") == "propose"
    return "op" in record or "valid_to" in record or record["predicate"] != NOTE


NOT_TURNS = Sort("b", lambda record: record.get("kind") != TURN)
PREFERENCES = Sort("k", lambda record: record.get("kind") == "preference")
DECISIONS = Sort("d", lambda record: record.get("kind") in ("decision", "rule"))
MAY_WAIT = Sort("p", _may_wait)
SORTS = (NOT_TURNS, PREFERENCES, DECISIONS, MAY_WAIT)
