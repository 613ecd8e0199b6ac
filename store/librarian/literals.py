"""Where a text has a value or a time, in a form that code can check. A small model is never asked to count days."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from pail.format.definition import Definition
from pail.format.language import dates
from pail.format.language.numbers import numbers
from pail.format.language.words import words
from pail.format.values import Value, is_number, parse_number, text_key, value_text

# Signs inside a name, as in Fly.io, C++ or billing-api. Half of such a name is not in the text.
_STARTS, _ENDS = r"(?<![A-Za-z0-9À-ɏ])(?<![A-Za-z0-9][._@-])", r"(?![A-Za-z0-9À-ɏ+#]|[._@][A-Za-z0-9]|-(?!based)\w)"
_LEAD = r"(?i)\b(since|from|in|on|until|till|through|to)\s+(?:the\s+)?$"


class Mention(NamedTuple):
    start: int
    end: int
    value: Value  # As it is to be stored.


def spans(text: str, name: str) -> list[tuple[int, int]]:
    """Where the text has this name. Case, spacing, the style of apostrophes and a plural's s may differ."""
    if not words(name) or len(name) > 2 * len(text):
        return []
    pattern = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)|\s+", name.strip())))
    pattern = re.sub("['’]", "['’]", pattern)
    plural = "(?:e?s)?" if len(name) > 2 and name[-1].islower() else ""
    # A script without spaces has no edges to its words.
    starts, ends = (edge if ord(sign) < 0x250 else "" for edge, sign in ((_STARTS, name[0]), (_ENDS, name[-1])))
    if len(words(name[0] * 2)) == 1 and name[0].isalpha() and not starts:
        starts, ends = r"(?<!\w)", r"(?!\w)"
    return [found.span() for found in re.finditer(starts + pattern + plural + ends, text, re.IGNORECASE)]


def mentions(text: str, value: Value, definition: Definition, today: date, other_names: Sequence[str]) -> list[Mention]:
    """Each place where the text has the value. A model may give a number or a date in the text's own words."""
    said = value_text(value)
    if definition.type == "number" or (definition.type is None and is_number(value)):
        meant = [parse_number(said)] if parse_number(said) is not None else [one for _, _, one in numbers(said)]
        return [Mention(*one) for one in numbers(text) if [one[2]] == meant]
    days = [Mention(start, end, day.isoformat()) for start, end, day in whole_dates(text, today)]
    if dated := [one for one in days if one.value == said]:
        return dated
    if definition.type == "date":
        return [one for one in days if text_key(text[one.start : one.end]) == text_key(said)]
    said = next((allowed for allowed in definition.allowed if words(allowed) == words(said)), said.strip())
    if not spans(text, said) or (said.endswith(".") and text.endswith(said)):
        said = said.rstrip(".!")
    return [Mention(*span, said) for name in (said, *other_names) for span in spans(text, name)]


class Period(NamedTuple):
    start: date | None = None
    end: date | None = None


def whole_dates(text: str, today: date) -> Iterator[tuple[int, int, date]]:
    """Where the text names one day beyond doubt, and which. 03/04/2026 and a day without its year are not such."""
    for named in dates.periods_in(text, today, joined=False):
        if named.days == 1 and not named.is_vague:
            yield named.start, named.end, named.first


def period(clause: str, today: date) -> Period:
    """A longer time, such as a month, stands for its first day."""
    start = end = None
    for named in dates.periods_in(clause, today, joined=False):
        said, before = clause[named.start : named.end].lower(), clause[: named.start]
        lead = found[1].lower() if (found := re.search(_LEAD, before)) else ""
        is_weekday = said.endswith(tuple(dates.WEEKDAYS))
        if lead in ("until", "till", "through") or (lead == "to" and start):
            is_past = bool(start) or bool(re.search(r"\b(?:was|were|\w\w+ed)\b", before))
            end = named.day or named.first
            if named.is_vague and not is_past:
                end = end + timedelta(7) if is_weekday else dates.in_year(named, end.year + 1).first
            end += timedelta(lead == "through" and not is_past)
        elif lead == "since" or not (is_weekday or named.first == today):
            # Without its preposition, "May" may be a name and 2048 a size.
            is_bare = (said.isdigit() or said.startswith(tuple(name[:3] for name in dates.MONTHS))) and lead in (
                "",
                "to",
            )
            if not is_bare and not (said.isdigit() and lead == "on"):
                start = start or named.day or named.first
    return Period(start, end)
