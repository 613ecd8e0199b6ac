"""CSV in which text stays text: a spreadsheet runs no cell as a formula, and reading it back undoes the guard."""

from collections.abc import Iterable

from pail.format.values import Value, value_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_SEPARATORS = frozenset(',;"\r\n\t')


def _needs_guard(text: str) -> bool:
    # Text that already looks guarded is guarded again, so that unguarding is exact.
    return text.lstrip("'").lstrip(" ").startswith(_FORMULA_STARTS)


def guard(text: str) -> str:
    return "'" + text if _needs_guard(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def csv_line(fields: Iterable[Value]) -> str:
    cells = (guard(field) if isinstance(field, str) else value_text(field) for field in fields)
    return ",".join(_quoted(cell) if _needs_quotes(cell) else cell for cell in cells) + "\n"


def _needs_quotes(cell: str) -> bool:
    # Some readers trim a cell that has none.
    return not _SEPARATORS.isdisjoint(cell) or cell.strip() != cell


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
