"""Tables as spreadsheets save them: finding the separator, the header and the rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from pail.format.errors import Refused, excerpt
from pail.format.records import MAX_LINE_BYTES
from pail.store.exchange.source import Source

MAX_LINES_ABOVE_HEADER = 100
MAX_HEADER_CHARS = 64 << 10
SEPARATORS = ",;\t|"

# Each field, with the other names that its column may have. Its own name comes first.
_NAMES = {
    "subject": "user_id entity",
    "predicate": "attribute property relation",
    "value": "object",
    "text": "note memory content",
    "observed_at": "since at valid_from date created_at timestamp time observed",
    "valid_to": "until valid_until expires expires_at",
    "agent": "agent_id",
    **dict.fromkeys(("recorded_at", "op", "kind", "source", "confidence", "thread", "meta", "id"), ""),
    **dict.fromkeys(("type", "cardinality"), ""),
}


class Header(NamedTuple):
    line: int
    separator: str
    titles: list[str]  # As written, less the spaces around them.
    columns: dict[str, int]  # Where each field is.
    is_spaced: bool  # Whether a space follows each separator.
    is_crlf: bool


def _column_name(title: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", title))
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def _columns(titles: list[str]) -> dict[str, int]:
    names = [_column_name(title) for title in titles]
    columns = {}
    for field, others in _NAMES.items():
        if name := next((name for name in (field, *others.split()) if name in names), None):
            columns[field] = names.index(name)
    if "value" in columns:
        columns.pop("text", None)
    elif "text" in columns and "predicate" in columns:
        columns["value"] = columns.pop("text")
    return columns


def find_header(source: Source) -> Header | None:
    """The first line that names the columns of statements, or else of notes. What is above it is a title."""
    notes_header = None
    for number, line in enumerate(islice(source.lines(), MAX_LINES_ABOVE_HEADER), 1):
        for separator in SEPARATORS if len(line) <= MAX_HEADER_CHARS else "":
            titles = [
                title.strip() for title in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            columns = _columns(titles)
            if len(titles) == 1 and any(other in line for other in SEPARATORS):
                continue
            header = Header(number, separator, titles, columns, separator + " " in line, line.endswith("\r\n"))
            if {"subject", "predicate", "value"} <= columns.keys():
                return header
            # A title may be the word "notes" or "memory" too, so a header of one column is the last choice.
            is_best = len(columns) > 1 and (notes_header is None or len(notes_header.columns) == 1)
            if (
                "text" in columns
                and not line.startswith(("#", "- "))
                and (is_best or (number == 1 and not notes_header))
            ):
                notes_header = header
    return notes_header


def checked_header(source: Source) -> Header:
    header = find_header(source)
    if header is None:
        raise Refused(
            f"{source.name} has no header row that names the columns subject, predicate and value",
            "add one, or name a column text to import notes",
            "bad_header",
        )
    names = [_column_name(title) or title for title in header.titles if title]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Refused(f"line {header.line}: two columns are named {excerpt(repeated[0])}", "rename one", "bad_header")
    return header


def rows_of(source: Source, header: Header) -> Iterator[tuple[int, list[str] | Refused]]:
    """The line on which each row that holds something starts, and a cell for each column."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    lines = islice(source.lines(), header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=header.is_spaced, strict=True)
    width = max(index for index, title in enumerate(header.titles) if title) + 1
    first = next(index for index, title in enumerate(header.titles) if title)
    first_title, last_line = header.titles[first], header.line
    while True:
        try:
            for cells in reader:
                number, last_line = last_line + 1, header.line + reader.line_num
                if "".join(cells).strip() in ("", "```", "\x1a"):
                    continue
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        yield number, _too_many_cells(len(cells), width, header.separator)
                        continue
                    cells += [""] * (width - len(cells))
                if first_title in cells[first] and [c.strip("\ufeff ") for c in cells[:width]] == header.titles[:width]:
                    continue
                if last_line > number and header.is_crlf:
                    cells = [cell.replace("\r\n", "\n") for cell in cells]
                yield number, cells
            return
        except csv.Error as error:
            number, last_line = last_line + 1, header.line + reader.line_num
            hint = "close the quotes around the cell, and double each quote within it"
            yield number, Refused(f"a quote is out of place ({error})", hint, "bad_row")


def _too_many_cells(count: int, width: int, separator: str) -> Refused:
    hint = f"name every column, and put quotes around a cell that holds {excerpt(separator)}"
    return Refused(f"the row has {count} cells, but the header names {width}", hint, "bad_row")
