"""Stored text as it is shown: to a model or in markdown, where it must stay text, and from the part that matched."""

import re
from collections.abc import Mapping

from pail.format.patterns import on_demand

# White space, C0 and C1 controls, the marks that reorder text, and tag characters, which only a model can see.
_BREAKS = on_demand(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]+")
# Characters of no width. One joiner or variation selector after a character outside ASCII is part of its spelling.
_UNSEEN = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u2060-\u2064\u206a-\u206f\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
_SPELLING = "\ufe0f\u200d|[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_HIDDEN = on_demand(rf"(?<=[^\x00-\x7f{_UNSEEN}])({_SPELLING})|[{_UNSEEN}]")
# The start of a closing tag, of one whose name has parts, as the hosts' have, or of a model's special token.
_TAG = on_demand(r"(?i)<(?= ?/ ?[a-z]|\||[a-z][a-z0-9]*[-_:][\w:-]*(?:[ /][^<>]*)?(?:>|$)|system\b)")


def plain(text: str) -> str:
    """For a model: on one line, with nothing hidden and no tag."""
    text = _BREAKS().sub(" ", text if text.isascii() else _HIDDEN().sub(r"\1", text))
    return _TAG().sub("&lt;", text) if "<" in text else text


_MARKUP = on_demand(r"[\\`*\[\]<>~|$^]|&(?=#?\w+;)|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])|=(?==)|%(?=%)")


def without_markup(text: str) -> str:
    """For markdown, within a line. What would start a block or end the line is the caller's to escape."""
    return _MARKUP().sub(r"\\\g<0>", text)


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
