"""Dates and numbers as people and spreadsheets spell them in a cell. What can be read in two ways is never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cache
from unicodedata import normalize

from pail.format.errors import Refused, Remedy, excerpt
from pail.format.language.dates import WEEKDAYS
from pail.format.times import parse_time
from pail.format.values import date_seconds, is_number

DATE_ORDERS = ("dmy", "mdy")
SERIAL_DAYS = range(20_000, 80_000)  # 1954 to 2119, as a spreadsheet counts days.

_SERIAL_EPOCH = datetime(1899, 12, 30)
_LOCALES = ("en", "de", "de_AT", "fr", "es", "es_PE", "pt", "it", "nl")
_OLDER_MONTH_NAMES = {"mrz": 3, "feber": 2}  # German spellings that Babel lacks. Excel writes the first.
_CLOCK = re.compile(
    r"(?:,?\s+(?:at\s+)?|t)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?(?:\s+utc)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})[日.]?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_WEEKDAY = re.compile(rf"^({'|'.join(day[:3] for day in WEEKDAYS)})[a-z]*\.?,?\s+")
_DAY_THEN_MONTH = re.compile(
    r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?\W*(?:de |of )?(?P<m>[a-z]{3,})\W*(?:de )?(?P<y>\d{4}|\d\d)"
)
_MONTH_THEN_DAY = re.compile(r"(?P<m>[a-z]{3,})\W*(?P<d>\d\d?)(?:st|nd|rd|th)?\W+(?P<y>\d{4})")
DECIMAL_MARKS = {"point": ".", "comma": ","}

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}(?P<gap>[ '’{group}])\d{{3}}((?P=gap)\d{{3}})*)(\{mark}\d+)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}


class Dates:
    """`all_dates` gives all the dates of the file: one 25/03/2026 among them settles what 03/04/2026 means."""

    def __init__(
        self, order: str | None, warn: Callable[[str], None], all_dates: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._order, self._warn, self._all_dates = order, warn, all_dates
        self._evident_orders: set[str] | None = None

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
        """The same date or time in ISO 8601, or None if the text is not a date."""
        if date_seconds(given) is not None:
            return given
        text, clock = _without_clock(given)
        try:
            if not clock and (from_number := self._from_number(text)):
                return from_number
            day = self._day(text)
            spelled = None if day is None else day.isoformat() + (_iso_clock(clock) if clock else "")
        except (ValueError, OverflowError):
            return None
        return spelled if date_seconds(spelled) is not None else None

    def _from_number(self, text: str) -> str | None:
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
        text = _WEEKDAY.sub("", _without_accents(text))
        match = _DAY_THEN_MONTH.fullmatch(text) or _MONTH_THEN_DAY.fullmatch(text)
        if match and (named_month := _month(match["m"])):
            return date(self._year(match["y"]), named_month, int(match["d"]))
        return None

    def _year(self, digits: str) -> int:
        if len(digits) == 4:
            return int(digits)
        self._warn("years of two digits are read as a spreadsheet reads them, from 1930 to 2029")
        return int(digits) + (2000 if int(digits) < 30 else 1900)

    def _order_of(self, match: re.Match[str]) -> str:
        evident = _evident_order(match)
        if match[2] == "-" and len(match[4]) == 2 and not self._order:
            hint = Remedy("write the year in full, or if it comes last, pass {date_order} dmy or {date_order} mdy")
            raise Refused(f"the date {excerpt(match[0])} is ambiguous: the year may come first", hint, "ambiguous_date")
        if self._order and evident not in (None, self._order):
            hint = Remedy("correct the date, or pass {date_order} {order}")
            raise Refused(f"{excerpt(match[0])} is no date in the order {self._order}", hint, "bad_time", order=evident)
        if order := self._order or evident or ("dmy" if int(match[1]) == int(match[3]) else None):
            return order
        if self._evident_orders is None:
            matches = (_YEAR_LAST.fullmatch(_without_clock(other)[0]) for other in self._all_dates())
            self._evident_orders = {order for other in matches if other and (order := _evident_order(other))}
        if len(self._evident_orders) != 1:
            raise Refused(
                f"the date {excerpt(match[0])} is ambiguous: the day or the month may come first",
                Remedy("pass {date_order} dmy or {date_order} mdy"),
                "ambiguous_date",
            )
        return min(self._evident_orders)


@cache
def _month_names() -> dict[str, int]:
    from babel.dates import get_month_names

    tables = [get_month_names(width, locale=locale) for locale in _LOCALES for width in ("wide", "abbreviated")]
    names = {_without_accents(name.lower()): month for table in tables for month, name in table.items()}
    return names | _OLDER_MONTH_NAMES


def _month(word: str) -> int | None:
    """The month whose name starts with `word`, if only one does: "jui" may be juin or juillet."""
    months = {month for name, month in _month_names().items() if name.startswith(word)}
    return months.pop() if len(months) == 1 else None


def _without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", normalize("NFD", text))


def _evident_order(match: re.Match[str]) -> str | None:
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


def readings(cell: str) -> dict[str, str]:
    """For each decimal mark under which the cell is a number, that number in plain notation."""
    text = normalize("NFKC", cell).replace("\u2212", "-")
    return {
        mark: re.sub(rf"[^\deE+\-\{mark}]", "", text).replace(",", ".")
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def has_comma_reading(cell: str) -> bool:
    """Whether it reads as a number with a decimal comma. An address such as 192.168.100.200 does not count."""
    return ("," in cell or cell.count(".") == 1) and "," in readings(cell)


class Numbers:
    """`all_cells` gives the cells that may be numbers: one 2,5 among them settles what 1,250 means."""

    def __init__(self, decimal: str | None, separator: str, all_cells: Callable[[], Iterable[str]]) -> None:
        self._given = DECIMAL_MARKS[decimal] if decimal else None
        self._separator, self._all_cells = separator, all_cells
        self._evident_marks: set[str] | None = None

    def _mark(self) -> str | None:
        if self._given is None and self._evident_marks is None:
            found = (readings(cell) for cell in self._all_cells() if "," in cell or "." in cell)
            self._evident_marks = {min(marks) for marks in found if len(marks) == 1}
        marks = self._evident_marks or set()
        return self._given or (min(marks) if len(marks) == 1 else None)

    def plain(self, cell: str) -> str:
        """A cell that should be a number, in plain notation. A cell that is not a number is unchanged."""
        found = readings(cell)
        if self._given:
            if found and self._given not in found:
                hint = Remedy("check {decimal}")
                raise Refused(f"{excerpt(cell)} does not have the decimal mark given", hint, "bad_value")
            return found.get(self._given, cell)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), cell)
        if mark := self._mark():
            return found[mark]
        # Without semicolons, which go with decimal commas, 1.234 is a fraction. But 9.000 may well mean 9000.
        if "." in cell and self._separator != ";" and not cell.endswith("0"):
            return cell
        raise Refused(
            f"the number {excerpt(cell)} is ambiguous: it may be {found['.']} or {found[',']}",
            Remedy("pass {decimal} point or {decimal} comma"),
            "ambiguous_number",
        )

    def plain_if_comma_decimal(self, cell: str) -> str:
        """A cell of no declared type, changed only if the file is one that writes numbers with a decimal comma."""
        if self._given == "." or not has_comma_reading(cell):
            return cell
        if self._given or ("," in cell and self._separator != ",") or (self._separator == ";" and self._mark() == ","):
            return self.plain(cell)
        return cell
