"""What became of the lines of an edited text, and which new line is which old one's next version."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.records import Record
from pail.format.values import Value, value_text

MIN_LIKENESS = 0.5  # The share of two lines' words that they have in common.
MAX_COMPARED = 64  # For each new line, of the old ones nearest to its position.


class Change(NamedTuple):
    change: str  # `added`, `replaced` or `removed`.
    subject: str
    predicate: str
    value: Value
    id: str
    was: Value | None = None  # What it replaced.

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


def stated(record: Record, old: Belief | None) -> Change:
    said = record["subject"], record["predicate"], record["value"], str(record["id"])
    return Change("replaced", *said, old.value) if old else Change("added", *said)


def removed(old: Belief) -> Change:
    return Change("removed", old.subject, old.predicate, old.value, old.id)


def ending(old: Belief, successor_id: str | None = None) -> Record:
    """The draft that ends a belief. It names the newest record, or an earlier-dated one could bring the value back."""
    draft = {"op": "retract", "agent": old.agent, "subject": old.subject, "predicate": old.predicate}
    replacement = {"replaced_by": successor_id} if successor_id else {}
    return {**draft, "target": old.records[-1]["id"], **replacement}


def _words(value: Value) -> set[str]:
    """Scripts that are written without spaces count by the character."""
    return set(
        re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+", value_text(value).casefold())
    )


def paired(old: Sequence[Value], new: Sequence[Value], *, is_prose: bool) -> dict[int, int]:
    """For lines that went from one place in a text and lines that came there: new indexes, with their old ones."""
    old_words, new_words = list(map(_words, old)), list(map(_words, new))
    if len(old) == len(new) == 1:
        return {0: 0} if not is_prose or old_words[0] & new_words[0] else {}
    candidates = []
    for index, words in enumerate(new_words):
        position = index * len(old) // len(new)
        first = max(0, position - MAX_COMPARED // 2)
        for other in range(first, min(len(old), first + MAX_COMPARED)):
            likeness = 2 * len(words & old_words[other]) / (len(words) + len(old_words[other]) or 1)
            if likeness >= MIN_LIKENESS:
                candidates.append((-likeness, abs(other - position), index, other))
    pairs: dict[int, int] = {}
    taken = set()
    for _, _, index, other in sorted(candidates):
        if index not in pairs and other not in taken:
            pairs[index] = other
            taken.add(other)
    return pairs
