"""The days that English words name: yesterday, last week, 18 March, 2025-03, from May to July."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from pail.format.language.numbers import SMALL_NUMBERS

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
MAX_PERIODS = 8
OPEN_END_DAYS = 3650  # How far "before March" and "after March" reach.

_COUNTS = {word: n for word, n in SMALL_NUMBERS.items() if 1 <= n <= 12} | {"a": 1, "an": 1, "couple of": 2, "few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 31, "year": 365}
_DAYS_AHEAD = {
    "the day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "this morning": 0,
    "this afternoon": 0, "this evening": 0, "the day after tomorrow": 2, "tomorrow": 1,
}  # fmt: skip
_STEPS = {"last": -1, "this": 0, "next": 1}
# A text with none of these names no time, and is spared the long pattern.
_CUES = frozenset({*MONTHS, *WEEKDAYS, *_STEPS, "past", "ago", "yesterday", "today", "tonight", "tomorrow"})
_SHORT_MONTHS = frozenset({*(month[:3] for month in MONTHS), "sept"})
_PREPOSITION = r"\b(?:in|on|of|during|since|from|before|after|until|till|between|through|by|early|late|mid)[ -]$"

_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_TO = r" ?(?:-|to|and|until|through) ?"
_STEP = "last|this|next"
_UNIT = "day|week|month|year"
_MONTH = "|".join([*MONTHS, *sorted(_SHORT_MONTHS, reverse=True)])
_FORMS = (
    r"(?P<iso>(?:19|20)\d\d-\d\d(?:-\d\d)?)",
    rf"(?P<named>{'|'.join(_DAYS_AHEAD)})",
    rf"(?:a )?(?P<ago>{_COUNT}) (?P<ago_unit>{_UNIT})s? ago",
    rf"(?:(?:the )?past|the last|last(?= (?:{_COUNT}) ))(?: (?P<span>{_COUNT}))? (?P<span_unit>{_UNIT})s?"
    r"(?! (?:of|before|in)\b)",
    rf"(?P<step>{_STEP}) (?P<unit>weekend|week|month|year)(?! (?:of|before)\b)",
    rf"(?:(?P<weekday_step>{_STEP}) )?(?P<weekday>{'|'.join(WEEKDAYS)})(?!,? (?:before|after|{_MONTH})\b)",
    rf"(?:(?P<month_step>{_STEP}) |(?:(?P<from_day>{_DAY}){_TO})?(?P<day>{_DAY}) (?:of )?)?(?P<month>{_MONTH})"
    rf"(?: (?P<day_after>{_DAY})\b(?:{_TO}(?P<to_day>{_DAY})\b(?! (?:{_MONTH})\b))?)?"
    r"(?:(?:, ?| of | )(?P<year>(?:19|20)\d\d))?",
    r"(?P<only_year>(?:19|20)\d\d)",
)
# Not a part of a path, a version or a longer number.
_PATTERN = rf"(?<![\w/])(?<!\d[-.:])(?:{'|'.join(_FORMS)})(?!\w|[-./:]\d)"


class Period(NamedTuple):
    """From the `first` day to the `last`, named by the text between two offsets."""

    first: date
    last: date
    start: int = 0
    end: int = 0
    is_relative: bool = False  # The same words will mean other days later, as "yesterday" does.
    is_vague: bool = False  # "March" and "Friday" do not say which. It is the latest that has begun.
    day: date | None = None  # The one day that is meant most, as for "two weeks ago" or "before March".

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


def periods_in(text: str, today: date, *, joined: bool = True) -> list[Period]:
    """Unless `joined`, each is as it is named, and "from", "to" and "since" are left to the caller."""
    # One character for each, so that offsets stay right.
    lowered = text.replace("–", "-").encode("ascii", "replace").decode().lower()
    words = set(re.findall("[a-z]+", lowered))
    if words.isdisjoint(_CUES) and words.isdisjoint(_SHORT_MONTHS) and not re.search(r"\b(?:19|20)\d\d\b", lowered):
        return []
    if not joined:
        return list(_single_periods(lowered, today))
    found: list[Period] = []
    for period in _single_periods(lowered, today):
        if found and (both := _range(lowered, found[-1], period)):
            found[-1] = both
        elif len(found) < MAX_PERIODS:
            found.append(period)
        else:
            break
    return [_open_ended(lowered, period, today) for period in found]


def _before(text: str, start: int) -> str:
    return text[max(0, start - 16) : start]


def _single_periods(text: str, today: date) -> Iterator[Period]:
    for match in re.finditer(_PATTERN, text):
        # May, march and 2048 are other things too, and a note on "Friday deploys" is about no day.
        is_bare = match[0] in (match["month"], match["only_year"], match["weekday"])
        if is_bare and match[0] != text.strip() and not _is_introduced(text, match):
            continue
        with suppress(ValueError, OverflowError):
            yield _period(match, today)._replace(start=match.start(), end=match.end())


def _is_introduced(text: str, match: re.Match[str]) -> bool:
    if match["month"]:
        # Jan is a name, and so are April and June, as in "what is June's address?".
        if match["month"] not in MONTHS:
            return False
        if match["month"] not in ("march", "april", "may", "june", "august"):
            return True
    before = _before(text, match.start())
    return bool(re.search(_PREPOSITION + r"|\b(?:summer|winter|spring|autumn|fall) $", before)) or (
        before.endswith((" to ", " and ")) and bool(re.search(r"\b(?:from|between) ", text[: match.start()][-40:]))
    )


def _month(year: int, month: int) -> Period:
    """`month` may be outside 1 to 12, for one in another year."""
    first, following = (date(year + (one - 1) // 12, (one - 1) % 12 + 1, 1) for one in (month, month + 1))
    return Period(first, following - timedelta(1))


def _year(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31))


def _days(start: date, ahead: int, count: int = 1) -> Period:
    return Period(start + timedelta(ahead), start + timedelta(ahead + count - 1))


def _count(text: str | None) -> int:
    return 1 if text is None else int(text) if text.isdigit() else _COUNTS[text]


def _period(match: re.Match[str], today: date) -> Period:
    if match["iso"]:
        year, month, *day = map(int, match["iso"].split("-"))
        first = date(year, month, *day or [1])
        return _days(first, 0) if day else _month(year, month)
    if match["only_year"]:
        return _year(int(match["only_year"]))
    if match["month"]:
        return _in_month(match, today)
    if match["weekday"]:
        ahead, step = WEEKDAYS.index(match["weekday"]) - today.weekday(), match["weekday_step"]
        ahead = {"last": ahead % 7 - 7, "this": ahead, "next": ahead % 7 or 7, None: -(-ahead % 7)}[step]
        return _days(today, ahead)._replace(is_relative=step is not None, is_vague=step is None)
    return _from_today(match, today)._replace(is_relative=True)


def _from_today(match: re.Match[str], today: date) -> Period:
    if match["named"]:
        return _days(today, _DAYS_AHEAD[match["named"]])
    if match["span_unit"]:
        return Period(today - timedelta(_count(match["span"]) * _UNIT_DAYS[match["span_unit"]]), today)
    unit, step = (match["unit"], _STEPS[match["step"]]) if match["unit"] else (match["ago_unit"], -_count(match["ago"]))
    if unit in ("month", "year"):
        month = _month(today.year, today.month + step * (1 if unit == "month" else 12))
        same_day = month.first.replace(day=min(today.day, month.last.day)) if match["ago"] else None
        return (month if unit == "month" else _year(today.year + step))._replace(day=same_day)
    if match["ago"]:
        day, slack = today + timedelta(step * _UNIT_DAYS[unit]), 3 if unit == "week" else 2 * (match["ago"] == "few")
        return _days(day, -slack, 2 * slack + 1)._replace(day=day)
    monday = 7 * step - today.weekday()
    return _days(today, monday, 7) if unit == "week" else _days(today, monday + 5, 2)


def _in_month(match: re.Match[str], today: date) -> Period:
    month, step = [name[:3] for name in MONTHS].index(match["month"][:3]) + 1, match["month_step"]
    named = (match[name] for name in ("from_day", "day", "day_after", "to_day"))
    days = sorted(int(day.rstrip("stndrh")) for day in named if day)
    if match["year"]:
        year = int(match["year"])
    elif step:
        year = today.year + {"last": -(month >= today.month), "this": 0, "next": month <= today.month}[step]
    else:
        year = today.year - ((month, days[0] if days else 1) > (today.month, today.day))
    period = Period(date(year, month, days[0]), date(year, month, days[-1])) if days else _month(year, month)
    return period._replace(is_vague=not (match["year"] or step))


def in_year(period: Period, year: int) -> Period:
    """The same days, starting in another year."""

    def moved(day: date) -> date:
        month = _month(day.year + year - period.first.year, day.month)
        return month.first.replace(day=min(day.day, month.last.day))

    return period._replace(first=moved(period.first), last=moved(period.last))


def _range(text: str, one: Period, other: Period) -> Period | None:
    between = text[one.end : other.start].strip()
    is_pair = between == "and" and _before(text, one.start).endswith("between ")
    if not (is_pair or between in ("to", "until", "till", "through", "-", "..")):
        return None
    if one.is_vague and text[one.start : one.end] not in WEEKDAYS:
        # In "March to May 2024" the year is said once.
        one = in_year(one, other.first.year)
        one = in_year(one, other.first.year - 1) if one.first > other.last else one
    elif one.is_vague and one.first > other.last:
        one = one._replace(first=one.first - timedelta(7))
    is_vague = one.is_vague and other.is_vague
    return Period(min(one.first, other.first), max(one.last, other.last), one.start, other.end, is_vague=is_vague)


def _open_ended(text: str, period: Period, today: date) -> Period:
    word = re.search(r"\b(since|before|after) $", _before(text, period.start))
    if word is None:
        return period
    start, reach, one_day = period.start - len(word[0]), timedelta(OPEN_END_DAYS), timedelta(1)
    if word[1] == "since":
        first = period.day or period.first
        return Period(first, max(today, period.last), start, period.end, period.is_relative)
    if word[1] == "before":
        return Period(period.first - reach, period.first - one_day, start, period.end, day=period.first - one_day)
    return Period(period.last + one_day, period.last + reach, start, period.end, day=period.last + one_day)
