"""Tables for people. On a terminal they fit its width; in a pipe each result stays on one line."""

import sys
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

from pail.cli.output.console import MAX_CELL_CHARS, Columns, Results, cell, shorten, visible, write
from pail.format.beliefs import drift_text
from pail.format.records import USER_STATED, short_id
from pail.format.showing import from_match

ROWS_PER_TABLE = 1000  # A table must be measured whole, so a long list is printed as a run of them.
MAX_VALUE_CHARS = 400
PROSE_COLUMNS = 40  # A column wider than this goes last.
MIN_WRAP_COLUMNS = 30  # With less room beside the others, it goes under them.

_GAP = "  "
_TIMES = ("since", "at", "ended_at", "valid_to", "starts", "recorded_at", "last_write")
_NEVER_CUT = ("message", "rule", "file", "drift")


def print_tables(results: Results, columns: Columns, *, as_markdown: bool = False) -> int:
    """Print the columns that are not empty, and return how many results there were."""
    count, remaining = 0, iter(results)
    limit = _terminal_columns() if sys.stdout.isatty() else None
    while rows := list(islice(remaining, ROWS_PER_TABLE)):
        table = [[name.upper(), *(_cell(name, _field(row, name)) for row in rows)] for name in _with_context(columns)]
        table = [column for column in table if any(column[1:])]
        lines = _markdown(table) if as_markdown else layout(table, limit)
        write(("\n" if count else "") + "".join(line.rstrip() + "\n" for line in lines))
        count += len(rows)
    return count


def _with_context(columns: Columns) -> Iterator[str]:
    for name in columns:
        yield from ("under", name) if name == "value" else (name,)


def _field(row: Mapping[str, Any], name: str) -> Any:
    if name == "under":
        return "; ".join(row.get("headings", ()))
    if name == "drift":
        return drift_text(row.get("drift", ()))
    if name == "from":
        return None if row.get("derived") or row.get("source") == USER_STATED else row.get("source")
    if name == "past":
        return f"{row['status']} {_local_time(row['ended_at'])[:10]}" if "ended_at" in row else None
    if name == "value" and row.get("match", {}).get("end", 0) >= MAX_VALUE_CHARS:
        return from_match(row["value"], row["match"])
    return row.get(name)


def _terminal_columns() -> int:
    import shutil  # It brings in three compression libraries.

    return shutil.get_terminal_size().columns


def _cell(name: str, value: Any) -> str:
    if value is None:
        return ""
    if name in ("id", "later", "newer"):
        return visible(" ".join(map(short_id, [value] if isinstance(value, str) else value)))
    if name in _TIMES and isinstance(value, str):
        return visible(_local_time(value))
    text = f"{value:.2f}" if name == "score" else cell(value)
    return visible(
        text if name in _NEVER_CUT else shorten(text, MAX_VALUE_CHARS if name == "value" else MAX_CELL_CHARS)
    )


def _local_time(time: str) -> str:
    """In the zone that a typed time is read in. A date stands for its first instant, as it does there."""
    try:
        local = datetime.fromisoformat(time).astimezone()
    except (ValueError, OverflowError, OSError):
        return time
    return local.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(" 00:00:00")


def layout(columns: list[list[str]], limit: int | None) -> Iterator[str]:
    """The lines of a table whose columns each start with their heading."""
    widths = [max(map(_width, column)) for column in columns]
    fits = limit is not None and sum(widths) + len(_GAP) * (len(widths) - 1) <= limit
    if fits or len(columns) < 2 or max(widths) <= PROSE_COLUMNS:
        yield from _aligned(columns)
        return
    widest = widths.index(max(widths))
    starts = _aligned(columns[:widest] + columns[widest + 1 :])
    indent = max(map(_width, starts)) + len(_GAP)
    for number, (start, prose) in enumerate(zip(starts, columns[widest], strict=True)):
        start += " " * (indent - _width(start))
        if limit is None:
            yield start + prose
        elif limit - indent >= MIN_WRAP_COLUMNS:
            first, *more = _wrapped(prose, limit - indent)
            yield start + first
            yield from (" " * indent + line for line in more)
        else:
            yield start
            if number and prose:
                yield from (2 * _GAP + line for line in _wrapped(prose, max(2, limit - 2 * len(_GAP))))


def _aligned(columns: list[list[str]]) -> list[str]:
    """Not by tabulate, since importing that takes as long as the rest of a quick command."""
    padded = []
    for column in columns:
        cells = [text.strip() for text in column]
        width = max(map(_width, cells))
        padded.append([text + " " * (width - _width(text)) for text in cells])
    return [_GAP.join(row).rstrip() for row in zip(*padded, strict=True)]


def _markdown(columns: list[list[str]]) -> list[str]:
    from tabulate import tabulate

    from pail.format.showing import without_markup

    headings, *rows = zip(*(map(without_markup, column) for column in columns), strict=True)
    return tabulate(rows, headings, tablefmt="github", disable_numparse=True).split("\n")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, int(wcswidth(text)))


def _wrapped(text: str, limit: int) -> list[str]:
    from wcwidth import wrap  # textwrap counts characters, and some take two columns.

    return wrap(text, limit, break_on_hyphens=False) or [""]
