"""The texts that stand for a record when it is embedded."""

import re

from pail.format.hashing import digest
from pail.format.headings import heading_path
from pail.format.records import NOTE, Record
from pail.format.schema import Schema
from pail.format.values import value_text

# Goes up when some passages are worded anew. Older vectors serve until a compaction has embedded those.
EDITION = 2
# A longer text is cut into passages half this long, since one sentence is lost in the mean of many others.
# In English that is 75 tokens; in some scripts a character is a token.
PASSAGE_CHARS = 600
OVERLAP_CHARS = 40
# What embedding a text costs beyond its characters.
_TEXT_OVERHEAD_CHARS = 30


def description(schema: Schema, predicate: str) -> str:
    return "" if predicate == NOTE else schema[predicate].description[: PASSAGE_CHARS // 2]


def passages(record: Record, schema: Schema) -> list[str]:
    """One text, or for a long value several that overlap, so that it can be found to its end."""
    subject, predicate = record["subject"][: PASSAGE_CHARS // 4], record["predicate"]
    pieces = split(value_text(record["value"]))
    if predicate == NOTE:
        context = filter(None, ("" if subject == "user" else subject, heading_path(record)[-PASSAGE_CHARS // 4 :]))
        start = "".join(f"{part}: " for part in context)
        return [start + piece for piece in pieces]
    meaning = description(schema, predicate)
    return [
        f"{subject} {predicate.replace('_', ' ')} {piece}" + (f" ({meaning})" if meaning else "") for piece in pieces
    ]


def query_passage(query: str) -> str:
    """Every fact about the user starts with that word, so a query that keeps it is a little like all of them."""
    return re.sub(r"(?i)\bthe user(['’]s)?\b", lambda match: "my" if match[1] else "I", split(query)[0])


def split(text: str) -> list[str]:
    size = PASSAGE_CHARS // 2
    if len(text) <= size or len(text.encode()) <= PASSAGE_CHARS:
        return [text]
    pieces, start = [], 0
    while len(text) - start > size:
        # At the end of a sentence if one is near, or else of a word.
        ends = (text.rfind(mark, start + size // 2, start + size) + 1 for mark in ("\n", ". ", "。", " "))
        end = next(filter(None, ends), start + size)
        pieces.append(text[start:end])
        start = text.find(" ", end - OVERLAP_CHARS, end) + 1 or end - OVERLAP_CHARS // 4
    return [*pieces, text[start:]]


def text_hash(text: str) -> int:
    return int.from_bytes(digest(text.encode(), 8), "little")


def cost_chars(text: str) -> int:
    return len(text) + _TEXT_OVERHEAD_CHARS
