"""What `polign list` prints for a Polign Recall collection: a log of events, in no order, with every value as text."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from pail.format.definition import Definition
from pail.format.errors import Refused
from pail.format.jsonlines import parse_json
from pail.format.schema import Schema
from pail.format.values import Untyped, Value
from pail.store.exchange import exported_beliefs
from pail.store.exchange.cells import Dates
from pail.store.exchange.formats.definitions_file import definition_of
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import Item, Place, Shape, Source, meta_of, read_row

_REGISTRY = "recall:registry"
_EXTRACTIONS = "recall:extraction"  # A cache of a model's replies, which Polign leaves out of its answers too.
_VALUE_TYPES = {"s": "string", "n": "number", "b": "boolean"}
# Polign's starter registries are not in the log. These are their many-valued predicates that Pail's set lacks.
_STARTER_MANY = frozenset((
    "project_constraint", "uses_product", "open_issue", "resolved_issue", "promised", "decision_maker",
    "pain_point", "objection", "competitor", "open_request", "accessibility_need",
))  # fmt: skip


class _Event(BaseModel, extra="allow"):
    subject: str
    predicate: str
    observed_at: str
    value: str | bool | int | float | None = None
    value_key: str | None = None
    retraction: bool = False
    kind: str | None = None
    source: str | None = None
    confidence: float | None = None
    # Polign derives these, and the last two spell out values that may since have ended.
    observed_ms: Any = None
    text: Any = None
    replaces: Any = None


def read(source: Source, schema: Schema) -> Iterator[Item]:
    dates = Dates(source.date_order, source.warn_once)
    renamed: dict[str, str] = {}
    yield from _definitions(source, dates, renamed)
    rows = total = 0
    for number, line in source.filled_lines():
        if footer := re.match(r"total:\s*(\d+)", line, re.IGNORECASE):
            total = max(total, int(footer[1]))
        elif not re.fullmatch(r"ID\s+METADATA", line, re.IGNORECASE):
            rows += 1
            yield from read_row(number, _items, line, dates, renamed)
    if rows < total:
        source.warn(f"{source.name} has {rows:,} of the collection's {total:,} rows; list and import the rest too")


def _event(line: str) -> tuple[str, _Event]:
    match = re.fullmatch(r"(\S+)\s+(\{.*)", line)
    if match is None:
        raise Refused("the line is no id followed by JSON", "give the output of `polign list` as it is", "bad_row")
    return match[1], checked(_Event, parse_json(match[2].encode(errors="surrogateescape")), "the event")


def _definitions(source: Source, dates: Dates, renamed: dict[str, str]) -> Iterator[Item]:
    """The definitions in the log. They are read first, because they also apply to earlier events."""
    changes: list[tuple[str, int, bool, list[str], Definition]] = []
    for number, line in source.filled_lines():
        try:
            event = _event(line)[1] if _REGISTRY in line else None
        except Refused:
            continue  # The bad row is reported when the events are read.
        if event is None or event.subject != _REGISTRY:
            continue
        try:
            fields = checked(_Change, parse_json(str(event.value).encode()), "the definition")
            definition = definition_of(fields.name, fields.model_extra, source.warn_once)
            time = dates.time(event.observed_at, utc=True) or ""
            changes.append((time, number, fields.auto, fields.aliases or [], definition))
        except Refused as error:
            yield Item(number, error)
    latest: dict[str, tuple[int, Definition]] = {}
    for _, number, is_automatic, aliases, definition in sorted(changes):
        # Of two clients that met a new predicate at once, the first one's guess holds.
        if not (is_automatic and definition.predicate in latest):
            latest[definition.predicate] = number, definition
            renamed.pop(definition.predicate, None)
            renamed.update(dict.fromkeys(aliases, definition.predicate))
    for name, (number, definition) in latest.items():
        if name not in renamed:
            own = [alias for alias, owner in renamed.items() if owner == name]
            yield Item(number, Definition.from_record(definition.as_dict() | {"aliases": own}))


class _Change(BaseModel, extra="allow"):
    name: str
    auto: bool = False
    retroactive: bool = False
    aliases: list[str] | None = None


def _items(place: Place, line: str, dates: Dates, renamed: dict[str, str]) -> Iterator[Item]:
    event_id, event = _event(line)
    if event.subject in (_REGISTRY, _EXTRACTIONS):
        return
    value: Value | None = event.value
    if isinstance(value, str):
        kind = _VALUE_TYPES.get((event.value_key or "").partition(":")[0])
        value = exported_beliefs.typed(value, kind) if kind else Untyped(value)
    record = {
        "op": "retract" if event.retraction else None,
        "subject": event.subject,
        "predicate": renamed.get(event.predicate, event.predicate),
        "value": value,
        "kind": event.kind or None,
        "source": event.source or None,
        "confidence": event.confidence,
        "observed_at": dates.time(event.observed_at, utc=True),
        "meta": meta_of(event.model_extra),
    }
    yield Item(place, record, Shape(many=True) if event.predicate in _STARTER_MANY else None, event_id)
