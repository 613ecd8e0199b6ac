"""The file of the MCP reference memory server: entities with observations, and relations between them."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from pail.format.errors import Refused, excerpt
from pail.format.records import NOTE, Record
from pail.format.schema import Schema
from pail.store.exchange.cells import Dates
from pail.store.exchange.json_stream import Document, json_rows
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import LINKS, Item, Place, Shape, Source, meta_of, read_row

# The server's `read_graph` tool gives the same rows in two lists.
LISTS = {"entities": "entity", "relations": "relation"}
MAX_REPEATED_META_CHARS = 4096  # An entity's other fields go with each of its records, or if longer with the first.
# The reference server keeps no times. Its forks do, under these names.
_TIME_KEYS = ("createdAt", "created_at", "timestamp")


class _Entity(BaseModel, extra="allow"):
    name: str
    entityType: str | None = None
    observations: list[str | dict[str, Any]] | None = None


class _Observation(BaseModel, extra="allow"):
    content: str = Field(validation_alias=AliasChoices("content", "text", "observation"))


class _Relation(BaseModel, extra="allow"):
    origin: str = Field(alias="from")
    to: str
    relationType: str


def read(source: Source, schema: Schema) -> Iterator[Item]:
    try:
        _, key, first = next(Document(source.blocks()).rows(LISTS))
    except (Refused, StopIteration):
        key = first = None
    if key in LISTS or (isinstance(first, dict) and first.keys() & LISTS.keys()):
        rows = ((n, key, row) for n, key, row in Document(source.blocks()).rows(LISTS) if key)
    else:
        rows = ((number, "", row) for number, row in json_rows(source.blocks()))
    dates = Dates(source.date_order, source.warn_once)
    for number, key, row in rows:
        yield from read_row(number, _items, LISTS.get(key), row, dates)


def _dated(item: Item, dates: Dates, *extras: dict[str, Any] | None) -> Item:
    """With the first time that the extra fields give. One that is no date only stays in meta."""
    given = (str(fields[key]) for fields in extras if fields for key in _TIME_KEYS if fields.get(key))
    time = next(filter(None, map(dates.iso, given)), None)
    if time is None or not isinstance(item.content, dict):
        return item
    return item._replace(content={**item.content, "observed_at": dates.time(time, utc=True)}, formerly=item.content)


def _entity_items(place: Place, entity: _Entity, dates: Dates) -> Iterator[Item]:
    extra = meta_of(entity.model_extra)
    repeated = extra if len(str(extra)) <= MAX_REPEATED_META_CHARS else None
    given = ({"content": one} if isinstance(one, str) else one for one in entity.observations or ())
    notes = [note for one in given if (note := checked(_Observation, one, "an observation")).content.strip()]
    if (entity.entityType or "").strip() or not notes or extra is not repeated:
        record: Record = {"subject": entity.name, "predicate": "type", "value": entity.entityType or "entity"}
        yield _dated(Item(place, record | {"meta": extra}, Shape("string")), dates, extra)
    for note in notes:
        meta = meta_of((repeated or {}) | (note.model_extra or {}))
        record = {"subject": entity.name, "predicate": NOTE, "value": note.content, "meta": meta}
        yield _dated(Item(place, record), dates, note.model_extra, extra)


def _items(place: Place, kind: object, row: Any, dates: Dates) -> Iterator[Item]:
    if not isinstance(row, dict):
        kind = "entity"
    elif "_type" in row and row["_type"] in LISTS.values():
        kind = row.pop("_type")
    else:
        kind = row.pop("type", kind or ("relation" if "relationType" in row else "entity"))
    if kind == "relation":
        relation = checked(_Relation, row, "the relation")
        extra = meta_of(relation.model_extra)
        yield _dated(link(place, relation.origin, relation.relationType, relation.to, extra), dates, extra)
    elif kind == "entity":
        yield from _entity_items(place, checked(_Entity, row, "the entity"), dates)
    elif kind == "_aim":
        return  # The line with which mcp-knowledge-graph marks its files.
    else:
        raise Refused(f"a row cannot have the type {excerpt(kind)}", "use entity or relation", "bad_row")


def link(place: Place, subject: str, relation: str, target: str, meta: dict[str, Any] | None) -> Item:
    """A relation's name is free text in other tools, so its punctuation goes, and the name as given is kept."""
    words = "".join(sign if ("_" + sign).isidentifier() or sign == "-" else " " for sign in relation)
    if words != relation:
        meta = {**(meta or {}), "relation": relation}
    record = {"subject": subject, "predicate": words if words.strip() else relation, "value": target, "meta": meta}
    return Item(place, record, LINKS)
