"""The dates in an English text. A small model cannot count days, so it is never asked for one."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from pail.format.periods import MONTHS, WEEKDAYS

_COUNTS = "a two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_DATE = re.compile(
    r"\b(?:(?P<lead>since|from|in|on|until|till|through|to)\s+(?:the\s+)?)?(?P<date>"
    r"(?P<iso>\d{4}-\d\d-\d\d)"
    rf"|(?:(?P<day>\d\d?)(?:st|nd|rd|th)?\s+(?:of\s+)?)?(?:last\s+)?(?P<month>{_MONTH})\b"
    r"(?:\s+(?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,?\s+(?P<its_year>\d{4}))?"
    r"|(?P<year>(?:19|20)\d\d)"
    rf"|(?P<count>\d{{1,3}}|one|{'|'.join(_COUNTS)})\s+(?P<unit>day|week|month|year)s?\s+ago"
    r"|(?P<side>last|next)\s+(?P<period>week|month|year)"
    rf"|(?P<near>yesterday|today|tomorrow)|(?:last\s+|next\s+)?(?P<weekday>{'|'.join(WEEKDAYS)})"
    r")\b",
    re.IGNORECASE,
)
_ENDING_LEADS = ("until", "till", "through")


class Period(NamedTuple):
    start: date | None = None
    end: date | None = None


def whole_dates(text: str, today: date) -> Iterator[tuple[int, int, date]]:
    """Where the text names one day beyond doubt, and which. 03/04/2026 and a day without its year are not such."""
    for found in _DATE.finditer(text):
        is_whole = found["iso"] or found["near"] or (found["its_year"] and (found["day"] or found["day_after"]))
        if is_whole and (day := _day(found, today, is_ahead=False)):
            yield *found.span("date"), day


def period(clause: str, today: date) -> Period:
    """From when and until when a clause says that something holds. A month or a year stands for its first day."""
    start = end = None
    for found in _DATE.finditer(clause):
        lead = (found["lead"] or "").lower()
        if lead in _ENDING_LEADS or (lead == "to" and start):
            is_past = bool(start) or bool(re.search(r"\b(?:was|were|\w\w+ed)\b", clause[: found.start()]))
            end = _day(found, today, is_ahead=not is_past)
            if end and lead == "through" and not is_past:
                end += timedelta(days=1)
        elif lead == "since" or not (found["weekday"] or (found["near"] or "").lower() == "today"):
            # Without its preposition, "May" may be a name and 2048 a size.
            is_bare = (found["month"] or found["year"]) and lead not in ("since", "from", "in", "on")
            if not is_bare and not (found["year"] and lead == "on"):
                start = start or _day(found, today, is_ahead=False)
    return Period(start, end)


def _day(found: re.Match[str], today: date, *, is_ahead: bool) -> date | None:
    """A date without a year, and a weekday, are the nearest on the side that `is_ahead` names."""
    part = {name: text.lower() for name, text in found.groupdict().items() if text}
    with suppress(ValueError, OverflowError):
        if "iso" in part:
            return date.fromisoformat(part["iso"])
        if "year" in part:
            return date(int(part["year"]), 1, 1)
        if "month" in part:
            month = 1 + [name[:3] for name in MONTHS].index(part["month"][:3])
            day = int(part.get("day") or part.get("day_after") or 1)
            if "its_year" in part:
                return date(int(part["its_year"]), month, day)
            is_to_come = (month, day) > (today.month, today.day)
            return date(today.year + is_ahead - is_to_come, month, day)
        if "count" in part:
            count = part["count"].replace("one", "a")
            return _moved(today, -(int(count) if count.isdigit() else 1 + _COUNTS.index(count)), part["unit"])
        if "period" in part:
            return _moved(today, 1 if part["side"] == "next" else -1, part["period"])
        if "near" in part:
            return today + timedelta(days=("yesterday", "today", "tomorrow").index(part["near"]) - 1)
        step = 1 if is_ahead else -1
        return today + timedelta(days=step * ((step * (WEEKDAYS.index(part["weekday"]) - today.weekday())) % 7 or 7))
    return None


def _moved(today: date, count: int, unit: str) -> date:
    if unit in ("day", "week"):
        return today + timedelta(days=count * (7 if unit == "week" else 1))
    year, month = divmod(today.year * 12 + today.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(today.day, monthrange(year, month + 1)[1]))
