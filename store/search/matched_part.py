"""Which part of a long value answers the query, so that it is not cut away when the value is shown."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pail.store.indexes import passages, words
from pail.store.search.documents import Document
from pail.store.search.keywords import Keywords

if TYPE_CHECKING:
    from pail.store.search.meanings import Meanings

MIN_LONG_CHARS = 200
MAX_PART_CHARS = 120
MAX_PARTS_READ = 20_000
_PART = rf"(?s)\S.{{0,{MAX_PART_CHARS}}}?(?:\n|[.?!] |[。？！]|$)|\S.{{0,{MAX_PART_CHARS}}}\s|\S.{{0,{MAX_PART_CHARS}}}"


def matched_part(document: Document, keywords: Keywords, meanings: "Meanings | None") -> dict[str, int] | None:
    """The `start` and `end` of the line or sentence with most of the query, or else of the passage nearest to it."""
    text = document.text
    if len(text) < MIN_LONG_CHARS:
        return None
    weight, start, end = max(_weighed_parts(text, keywords), key=lambda part: part[0], default=(0.0, 0, 0))
    if not weight:
        number = meanings.best_passage(document) if meanings else None
        if number is None:
            return None
        passage = passages.split(text)[number]
        start, end = text.find(passage), text.find(passage) + len(passage)
    return {"start": start, "end": start + len(text[start:end].rstrip())}


def _weighed_parts(text: str, keywords: Keywords) -> Iterator[tuple[float, int, int]]:
    parts = []
    for _, part in zip(range(MAX_PARTS_READ), re.finditer(_PART, text), strict=False):
        stems = set(words.stems(f"{part[0]} {words.inner_words(part[0])}"))
        if held := [word for word in keywords.words if not stems.isdisjoint(word.forms)]:
            parts.append((held, part))
    # A word that is on every row of a table does not say which row.
    holders = {word: sum(word in held for held, _ in parts) for word in keywords.words}
    for held, part in parts:
        weight = sum(word.weight / holders[word] ** 0.5 for word in held)
        whole = sum(name in part[0].lower() for name in keywords.identifiers)
        yield weight * (1 + whole) * (0.5 if _is_table_head(text, part.end()) else 1), *part.span()


def _is_table_head(text: str, end: int) -> bool:
    """It is shown with any row."""
    return re.match(r"\|? ?:?--", text[end : end + 8]) is not None
