"""Numbers as spreadsheets write them, with a decimal comma or groups of digits. An unclear one is never guessed."""

import re
from collections.abc import Callable, Iterable
from unicodedata import normalize

from pail.format.errors import Refused, Remedy, excerpt

DECIMAL_MARKS = {"point": ".", "comma": ","}

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}(?P<gap>[ '’{group}])\d{{3}}((?P=gap)\d{{3}})*)(\{mark}\d+)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}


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
