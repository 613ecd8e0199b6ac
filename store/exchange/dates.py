"""Dates as people and spreadsheets spell them. One that can be read in two ways is never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from unicodedata import normalize

from pail.format.errors import Refused, excerpt
from pail.format.times import parse_time
from pail.format.values import date_seconds, is_number

DATE_ORDERS = ("dmy", "mdy")
SERIAL_DAYS = range(20_000, 80_000)  # 1954 to 2119, as a spreadsheet counts days.

_SERIAL_EPOCH = datetime(1899, 12, 30)
# How the months start in English, German, French, Spanish, Portuguese, Italian and Dutch, without accents.
_MONTHS = (
    "jan ene gen", "feb fev", "mar mrz maa mrt", "apr avr abr", "may mai mag mei", "jun juin giu",
    "jul juil lug", "aug aou ago", "sep set", "oct okt out ott", "nov", "dec dez dic",
)  # fmt: skip
_CLOCK = re.compile(
    r"(?:,?\s+(?:at\s+)?|t)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?(?:\s+utc)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})[日.]?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_DAY_THEN_MONTH = re.compile(
    r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?\W*(?:de |of )?(?P<m>[a-z]{3,})\W*(?:de )?(?P<y>\d{4}|\d\d)"
)
_MONTH_THEN_DAY = re.compile(r"(?P<m>[a-z]{3,})\W*(?P<d>\d\d?)(?:st|nd|rd|th)?\W+(?P<y>\d{4})")


class Dates:
    """`others` gives all the dates of the file: one 25/03/2026 among them settles what 03/04/2026 means."""

    def __init__(
        self, order: str | None, warn: Callable[[str], None], others: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._order, self._warn, self._others = order, warn, others
        self._shown_orders: set[str] | None = None

    def time(self, given: object, *, utc: bool = False) -> str | None:
        """As ISO 8601. Without a zone it is left as local time, unless the source is known to write `utc`."""
        if given is None or given == "":
            return None
        text = self.iso(str(given)) if isinstance(given, str) or is_number(given) else None
        if text is None:
            hint = "write it as 2026-03-01 or 2026-03-01T09:30:00Z"
            raise Refused(f"cannot read {excerpt(given)} as a date", hint, "bad_time")
        moment = datetime.fromisoformat(text)
        return parse_time(text, local=False) if utc or moment.tzinfo else moment.isoformat()

    def iso(self, given: str) -> str | None:
        """The same date or time in ISO 8601, or None if it is none."""
        if date_seconds(given) is not None:
            return given
        text, clock = _without_clock(given)
        try:
            if not clock and (counted := self._counted(text)):
                return counted
            day = self._day(text)
            spelled = None if day is None else day.isoformat() + (_iso_clock(clock) if clock else "")
        except (ValueError, OverflowError):
            return None
        return spelled if date_seconds(spelled) is not None else None

    def _counted(self, text: str) -> str | None:
        if re.fullmatch(r"\d{9,10}(\.\d{1,9})?", text):
            return parse_time(text)
        if re.fullmatch(r"\d{12,13}", text):
            return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(text))).isoformat()
        if re.fullmatch(r"\d{5}([.,]\d+)?", text) and int(text[:5]) in SERIAL_DAYS:
            self._warn("dates that are plain numbers are read as a spreadsheet's days, so that 46023 is 2026-01-01")
            moment = _SERIAL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
            return moment.isoformat().removesuffix("T00:00:00")
        return None

    def _day(self, text: str) -> date | None:
        if match := _YEAR_FIRST.fullmatch(text):
            return date(*(int(part) for part in match.groups() if part))
        if match := _YEAR_LAST.fullmatch(text):
            first, second = int(match[1]), int(match[3])
            day, month = (first, second) if self._order_of(match) == "dmy" else (second, first)
            return date(self._year(match[4]), month, day)
        text = _WEEKDAY.sub("", normalize("NFD", text).encode("ascii", "ignore").decode())
        if match := _DAY_THEN_MONTH.fullmatch(text) or _MONTH_THEN_DAY.fullmatch(text):
            for month, starts in enumerate(_MONTHS, 1):
                if match["m"].startswith(tuple(starts.split())):
                    return date(self._year(match["y"]), month, int(match["d"]))
        return None

    def _year(self, digits: str) -> int:
        if len(digits) == 4:
            return int(digits)
        self._warn("years of two digits are read as a spreadsheet reads them, from 1930 to 2029")
        return int(digits) + (2000 if int(digits) < 30 else 1900)

    def _order_of(self, match: re.Match[str]) -> str:
        shown = _shown_order(match)
        if match[2] == "-" and len(match[4]) == 2 and not self._order:
            hint = "write the year in full, or if it comes last, pass --date-order dmy or --date-order mdy"
            raise Refused(f"the date {excerpt(match[0])} is ambiguous: the year may come first", hint, "ambiguous_date")
        if self._order and shown not in (None, self._order):
            hint = f"correct the date, or pass --date-order {shown}"
            raise Refused(f"{excerpt(match[0])} is no date in the order {self._order}", hint, "bad_time")
        if order := self._order or shown or ("dmy" if int(match[1]) == int(match[3]) else None):
            return order
        if self._shown_orders is None:
            matches = (_YEAR_LAST.fullmatch(_without_clock(other)[0]) for other in self._others())
            self._shown_orders = {order for other in matches if other and (order := _shown_order(other))}
        if len(self._shown_orders) != 1:
            raise Refused(
                f"the date {excerpt(match[0])} is ambiguous: the day or the month may come first",
                "pass --date-order dmy or --date-order mdy",
                "ambiguous_date",
            )
        return min(self._shown_orders)


def _shown_order(match: re.Match[str]) -> str | None:
    return "dmy" if int(match[1]) > 12 else "mdy" if int(match[3]) > 12 else None


def _without_clock(given: str) -> tuple[str, re.Match[str] | None]:
    text = " ".join(normalize("NFKC", given).lower().split())
    clock = _CLOCK.search(text)
    return (text[: clock.start()] if clock else text), clock


def _iso_clock(clock: re.Match[str]) -> str:
    hours, minutes, seconds, fraction, half, zone = clock.groups(default="")
    if half and not 1 <= int(hours) <= 12:
        raise ValueError(hours)
    hour = int(hours) % 12 + (12 if half == "p" else 0) if half else int(hours)
    offset = zone and (zone.lstrip("zutcgm") or "Z")
    return f"T{hour:02}:{minutes}:{seconds or '00'}{fraction and '.' + fraction}{offset}"
