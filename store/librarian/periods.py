"""When a clause says that something holds. A small model cannot count days, so it is never asked for one."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from pail.format.language import dates

_LEAD = r"(?i)\b(since|from|in|on|until|till|through|to)\s+(?:the\s+)?$"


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
