"""Times. A stored time is UTC to the microsecond in fixed-width text, so text order is time order."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from pail.format.errors import Refused, excerpt

Time = str
TimeInput = str | int | float | datetime | date
Words = Literal["none", "exact", "vague"]

EARLIEST: Time = "0001-01-01T00:00:00.000000Z"
NEVER: Time = "9999-12-31T23:59:59.999999Z"

DAY_S = 86400
YEAR_S = 365 * DAY_S


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": DAY_S, "w": 7 * DAY_S, "y": YEAR_S}
_FORMS = "give an RFC 3339 time (2026-03-01T09:30:00Z), a date (2026-03-01), an age (7d), a time ahead (+7d)"
TIME_HINT = f"{_FORMS}, or words (yesterday, last week, next friday, March 2026)"


def from_datetime(moment: datetime) -> Time:
    """A naive `moment` is local time."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def from_microseconds(unix_us: int) -> Time:
    return from_datetime(_EPOCH + timedelta(microseconds=unix_us))


def to_seconds(time: Time) -> float:
    return datetime.fromisoformat(time).timestamp()


def local_day(time: Time) -> date:
    moment = datetime.fromisoformat(time)
    # At the very ends of the calendar there is no room to shift a time.
    return (moment.astimezone() if 1 < moment.year < 9999 else moment).date()


def seconds_between(start: Time, end: Time) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def later(time: Time, by_us: int = 1) -> Time:
    try:
        return from_datetime(datetime.fromisoformat(time) + timedelta(microseconds=by_us))
    except OverflowError:
        raise Refused(f"no time follows {time}", "purge or correct the record with that time", "bad_time") from None


def ticking(start: Time) -> Iterator[Time]:
    """`start`, and every microsecond after it."""
    endings = [f"{number:02d}Z" for number in range(100)]
    while True:
        yield from map(start[:24].__add__, endings[int(start[24:26]) :])
        start = later(start[:24] + endings[-1])


def parse_time(given: object, now: Time | None = None, *, local: bool = True, words: Words = "exact") -> Time:
    """Read a time. Ages and words need `now`, and words stand for their first instant, as a date does.

    With `local` off, a time without a zone is UTC, as it is in a store's files.
    "March" and "Friday" do not say which. They are taken, as the latest one, only if `words` is "vague".
    """
    try:
        if isinstance(given, str):
            return _parse_text(given.strip(), now, local, words)
        if isinstance(given, datetime):
            return from_datetime(given)
        if isinstance(given, date):
            return _parse_text(given.isoformat(), now, local)
        if isinstance(given, int | float) and not isinstance(given, bool):
            return from_microseconds(round(given * 1_000_000))
    except (ValueError, OverflowError, OSError):
        pass
    raise Refused(f"cannot read {excerpt(given)} as a time", _FORMS if words == "none" else TIME_HINT, "bad_time")


def _parse_text(text: str, now: Time | None, local: bool, words: Words = "none") -> Time:
    if not text.isascii():
        raise ValueError(text)
    if text[4:5] == "-" == text[7:8]:
        moment = datetime.fromisoformat(text.upper())
        if len(text) == 27 and text[10] + text[13:20:3] + text[26] == "T::.Z" and text[20:26].isdigit():
            return text
        if len(text) > 10 and text[10] not in "Tt ":
            raise ValueError(text)  # Python takes any separator, and would read the zone of 2026-03-01+09:00 as a time.
        return from_datetime(moment if local or moment.tzinfo else moment.replace(tzinfo=UTC))
    # Nine digits at least, so that a year or 20260301 is not taken for a moment in 1970.
    if re.fullmatch(r"\d{9,11}(\.\d{1,9})?", text):
        seconds, _, fraction = text.partition(".")
        return from_microseconds(int(seconds) * 1_000_000 + int(fraction.ljust(6, "0")[:6]))
    if now is not None:
        if text == "now":
            return now
        if age := re.fullmatch(r"(\+?)(\d{1,12}(?:\.\d{1,6})?)([smhdwy])", text):
            span = timedelta(seconds=float(age[2]) * _UNIT_S[age[3]])
            return from_datetime(datetime.fromisoformat(now) + (span if age[1] else -span))
        if words != "none":
            return _parse_words(" ".join(text.lower().split()), now, words)
    raise ValueError(text)


def _parse_words(text: str, now: Time, words: Words) -> Time:
    from pail.format.language.dates import periods_in

    if age := re.fullmatch(r"(\d{1,6}|an?) (second|minute|hour)s? ago", text):
        return _parse_text(f"{age[1] if age[1].isdigit() else 1}{age[2][0]}", now, True)
    periods = [] if text.isdigit() or text.startswith(("before ", "after ")) else periods_in(text, local_day(now))
    for period in periods:
        if (period.start, period.end) == (0, len(text)) and (words == "vague" or not period.is_vague):
            return from_datetime(datetime.combine(period.day or period.first, datetime.min.time()))
    raise ValueError(text)
