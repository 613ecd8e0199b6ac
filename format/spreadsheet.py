"""CSV in which text stays text: a spreadsheet runs no cell as a formula, and reading it back undoes the guard."""

import csv
import io
from collections.abc import Iterable

from pail.format.values import Value, value_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_OTHER_SEPARATORS = frozenset(";\t\r")


def _needs_guard(text: str) -> bool:
    # Text that already looks guarded is guarded again, so that unguarding is exact.
    return text.lstrip("'").lstrip(" ").startswith(_FORMULA_STARTS)


def guard(text: str) -> str:
    return "'" + text if _needs_guard(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def csv_line(fields: Iterable[Value]) -> str:
    cells = [guard(field) if isinstance(field, str) else value_text(field) for field in fields]
    # Without quotes, some spreadsheets trim a cell, or split it at a semicolon and run the rest as a formula.
    is_plain = all(cell == cell.strip() and _OTHER_SEPARATORS.isdisjoint(cell) for cell in cells)
    line = io.StringIO()
    csv.writer(line, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()
