"""CSV and TSV: one current belief a row."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import orjson

from pail.format.definition import TYPES
from pail.format.errors import Refused, excerpt
from pail.format.jsonlines import parse_json
from pail.format.records import DEFAULT_SUBJECT, NOTE, SOURCES, Record
from pail.format.schema import Schema
from pail.format.spreadsheet import csv_line, unguard
from pail.format.values import Untyped, Value, guess_value, parse_number, predicate_name, text_key
from pail.store.exchange import exported_beliefs
from pail.store.exchange.cells import Dates, Numbers, has_comma_reading, readings
from pail.store.exchange.formats.jsonl import check_not_ended
from pail.store.exchange.source import Item, Source
from pail.store.exchange.tables import checked_header, rows_of
from pail.store.reading.store import Progress
from pail.store.reading.view import View

COLUMNS = (
    "subject", "predicate", "value", "type", "cardinality", "observed_at", "valid_to",
    "kind", "source", "confidence", "thread", "meta", "id",
)  # fmt: skip

_STATEMENT = frozenset({"subject", "predicate", "value", "text"})
_AMBIGUOUS = frozenset({"source", "type", "cardinality", "id"})
_COUNTS = ("one", "many")
_TIMES = ("observed_at", "valid_to", "recorded_at")
_LISTED = ["id", "subject", "predicate", "value", "since", "before"]  # What `pail list --format csv` prints.
_SPREADSHEET_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#ERROR!"})


def write(view: View, agent: str, progress: Progress) -> Iterator[bytes]:
    """The header, then a line for each belief."""
    yield csv_line(COLUMNS).encode()
    for belief in exported_beliefs.current_beliefs(view, agent, progress):
        kind, count = exported_beliefs.type_of(belief, view.schema), view.schema[belief.predicate].cardinality
        meta = "" if belief.meta is None else orjson.dumps(belief.meta).decode()
        cells: list[Value] = [belief.subject, belief.predicate, belief.value, kind, count, belief.since]
        cells += [belief.valid_to or "", belief.kind, belief.source, belief.confidence, belief.thread or "", meta]
        yield csv_line([*cells, belief.id]).encode()


def read(source: Source, schema: Schema) -> Iterator[Item]:
    table = _Table(source, schema)
    for number, cells in rows_of(source, table.header):
        try:
            yield Item(number, cells) if isinstance(cells, Refused) else table.item(number, cells)
        except Refused as error:
            yield Item(number, error)


class _Table:
    def __init__(self, source: Source, schema: Schema) -> None:
        self.header = header = checked_header(source)
        self._source = source
        # In Pail's own export, spaces around a cell are kept, and the id column holds record ids.
        self._is_export = {"type", "cardinality", "id"} <= header.columns.keys()
        self._is_listing = header.titles[: len(_LISTED)] == _LISTED
        used = {*header.columns.values(), *([_LISTED.index("before")] if self._is_listing else [])}
        self._extra_columns = {title: index for index, title in enumerate(header.titles) if title and index not in used}
        if self._extra_columns:
            source.warn(f"these columns mean nothing to Pail, and are kept in meta: {', '.join(self._extra_columns)}")
        self._dates = Dates(source.date_order, source.warn_once, lambda: self._cells_of(_TIMES, "date"))
        self._numbers = Numbers(source.decimal, header.separator, self._number_cells)
        self._time = lru_cache(maxsize=4096)(self._dates.time)
        self._warned_of_text = False
        self._declared_type = lru_cache(maxsize=4096)(lambda predicate: schema[predicate_name(predicate)].type)
        self._columns, self._is_notes = list(header.columns.items()), "text" in header.columns
        self._padding = "" if self._is_export or self._is_listing else None
        self._has_details = bool(self._extra_columns or header.columns.keys() - _STATEMENT)

    def _fields(self, cells: list[str]) -> dict[str, Any]:
        fields = {}
        for field, index in self._columns:
            if cell := cells[index].strip(self._padding):
                fields[field] = unguard(cell) if cell[0] == "'" else cell
        return fields

    def _type(self, fields: dict[str, str]) -> str | None:
        if "type" in fields and (given := text_key(fields["type"])) and (given in TYPES or self._is_export):
            return given
        return self._declared_type(fields.get("predicate", NOTE))

    def _cells_of(self, names: Sequence[str], kind: str | None) -> Iterator[str]:
        """Throughout the file, the cells of these fields and the values of this type."""
        for _, cells in rows_of(self._source, self.header):
            try:
                fields = {} if isinstance(cells, Refused) else self._fields(cells)
                yield from (fields[name] for name in names if name in fields)
                if "value" in fields and self._type(fields) == kind:
                    yield fields["value"]
            except Refused:
                continue

    def _number_cells(self) -> Iterator[str]:
        yield from self._cells_of(["confidence"], "number")
        # A value of no type may be a version such as 3.11, and where commas separate, a list such as 1,2.
        if self.header.separator != ",":
            yield from (cell for cell in self._cells_of([], None) if "," in cell and has_comma_reading(cell))

    def item(self, number: int, cells: list[str]) -> Item:
        fields, meta = self._fields(cells), {}
        for title, index in self._extra_columns.items():
            if cell := cells[index].strip():
                meta[title] = unguard(cell)
        if self._is_listing:
            check_not_ended(meta.pop("status", None))
        if self._is_notes:
            fields.update(predicate=NOTE, value=fields.pop("text", ""))
            fields.setdefault("subject", DEFAULT_SUBJECT)
        kind = self._type(fields)
        is_typed = "type" in fields and kind == text_key(fields["type"])
        if "value" in fields:
            fields["value"] = self._value(fields["value"], kind, is_typed)
        if not self._has_details:
            return Item(number, fields)
        return self._with_details(number, fields, meta, kind if is_typed else None)

    def _with_details(self, number: int, fields: dict[str, Any], meta: dict[str, str], own_type: str | None) -> Item:
        record: Record = dict(fields)
        for name in _TIMES:
            if name in fields:
                is_never = name == "valid_to" and text_key(fields[name]) == "never"
                record[name] = "never" if is_never else self._time(fields[name])
        if "confidence" in fields:
            record["confidence"] = self._confidence(fields["confidence"])
        if "op" in fields:
            record["op"] = text_key(fields["op"])
        if "source" in fields and (source := re.sub(r"[ -]", "_", text_key(record.pop("source")))) in SOURCES:
            record["source"] = source
        # Another tool's column may have one of Pail's names and another meaning.
        count = text_key(record.pop("cardinality")) if "cardinality" in record else ""
        wanted_id = fields.get("id") if self._is_export or self._is_listing else None
        if not _AMBIGUOUS.isdisjoint(fields):
            known = {"source": "source" in record, "type": own_type, "cardinality": count in _COUNTS, "id": wanted_id}
            meta.update({name: fields[name] for name, is_known in known.items() if name in fields and not is_known})
            record.pop("type", None)
            record.pop("id", None)
        if "meta" in fields:
            record["meta"] = _meta(fields["meta"]) | meta
        elif meta:
            record["meta"] = meta
        return Item(number, record, exported_beliefs.shape_of(own_type, count == "many"), wanted_id)

    def _value(self, cell: str, kind: str | None, is_typed: bool) -> Value:
        if cell in _SPREADSHEET_ERRORS and not self._is_export:
            raise Refused(f"the value is the spreadsheet error {cell}", "correct the formula, or the cell", "bad_value")
        # The export writes a point, but a spreadsheet that saves it again with semicolons may not.
        is_as_exported = self._is_export and self.header.separator == "," and "," not in cell
        if kind == "number" and not (is_as_exported or (cell.isascii() and cell.isdigit())):
            cell = self._numbers.plain(cell)
        elif kind == "date":
            cell = self._dates.iso(cell) or cell
        elif kind is None and not cell.isdigit():
            cell = self._undeclared(cell)
        return exported_beliefs.typed(cell, kind) if kind and is_typed else Untyped(cell)

    def _undeclared(self, cell: str) -> str:
        if cell[:1].isalpha() and cell not in ("TRUE", "FALSE"):
            return cell
        plain = self._numbers.plain_if_comma_decimal(cell)
        if not isinstance(guess_value(plain), str):
            if plain != cell and self.header.separator != ";" and not self._source.decimal:
                self._source.warn_once("values such as 2,5 are read as numbers; --decimal point keeps them as text")
            return plain
        if not self._warned_of_text and (readings(cell) or cell in ("TRUE", "FALSE")):
            self._warned_of_text = True
            self._source.warn(
                f"values such as {excerpt(cell)} stay text, because their predicate has no type; "
                "to read them otherwise, first run `pail schema set PREDICATE --type TYPE`"
            )
        return cell

    def _confidence(self, cell: str) -> object:
        # A confidence is never in the thousands, so a comma is a decimal mark.
        number = parse_number(cell.removesuffix("%").replace(",", "."))
        return cell if number is None else number / 100 if cell.endswith("%") else number


def _meta(cell: str) -> dict[str, Any]:
    meta = parse_json(cell.encode(errors="surrogateescape")) if cell.lstrip().startswith("{") else {"meta": cell}
    return dict(meta)
