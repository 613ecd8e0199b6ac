"""A long value from the part that a search matched."""

import re
from collections.abc import Mapping

CUT_MARK = "…"
MAX_TABLE_HEAD_CHARS = 120


def from_match(text: str, match: Mapping[str, int]) -> str:
    """A row of a markdown table comes from its start, after the names of the columns."""
    start = match["start"]
    line = text.rfind("\n", 0, start) + 1
    if text.startswith("|", line) and start - line <= MAX_TABLE_HEAD_CHARS:
        heads = re.findall(r"(?m)^(\|.*)\n\| ?:?--", text[:line])
        start = line
        if heads and len(head := " ".join(heads[-1].split())) <= MAX_TABLE_HEAD_CHARS:
            return f"{head} {CUT_MARK} {text[start:]}"
    return CUT_MARK + text[start:] if start else text
