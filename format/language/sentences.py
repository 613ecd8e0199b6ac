"""The sentences of a text, and their clauses."""

import re
from collections.abc import Sequence

from pail.format.language.words import words
from pail.format.patterns import on_demand

Span = tuple[int, int]  # In code points, without the end.

FULL_STOPS = ".!?;。！？；"
MIN_CLAUSE_WORDS = 3  # Fewer are items of a list, as in "tea and green coffee".

_SENTENCE_END = on_demand(r"(?<=[.!?])\s+|(?<=[。！？])|(?<=[;；])\s*|[^\S\n]*\n\s*")
_ABBREVIATION = on_demand(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|approx|e\.g|i\.e|[A-Z])|^\d+)\.$")
CONJUNCTION = r",? (?:and|but|while|whereas) "
_JOINT = on_demand(CONJUNCTION + r"|, |[，、]")


def sentences(text: str, struck: Sequence[Span] = ()) -> list[Span]:
    """Those that have a word. A span that a purge has blanked still counts as words."""
    for start, end in struck:
        text = text[:start] + re.sub(r"(?s).", "x", text[start:end]) + text[end:] if text[start:end].isspace() else text
    found, start = [], 0
    for gap in _SENTENCE_END().finditer(text):
        if "\n" in gap[0] or not _ABBREVIATION().search(text[max(start, gap.start() - 10) : gap.start()]):
            found.append((start, gap.start()))
            start = gap.end()
    return [(start, end) for start, end in (*found, (start, len(text))) if words(text[start:end])]


def clauses(text: str, sentence: Span) -> list[Span]:
    joints = [joint.span() for joint in _JOINT().finditer(text, *sentence)]
    return list(
        zip([sentence[0], *(end for _, end in joints)], [*(start for start, _ in joints), sentence[1]], strict=True)
    )


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
