"""The file of the MCP reference memory server: entities with observations, and relations between them."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from pail.format.errors import Refused, excerpt
from pail.format.records import NOTE
from pail.format.schema import Schema
from pail.store.exchange.json_stream import Document, json_rows
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import LINKS, Item, Place, Shape, Source, meta_of, read_row

# The server's `read_graph` tool gives the same rows in two lists.
LISTS = {"entities": "entity", "relations": "relation"}


class _Entity(BaseModel, extra="allow"):
    name: str
    entityType: str | None = None
    observations: list[str] | None = None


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
    for number, key, row in rows:
        yield from read_row(number, _items, LISTS.get(key), row)


def _items(place: Place, kind: object, row: Any) -> Iterator[Item]:
    kind = row.pop("type", kind) if isinstance(row, dict) else "entity"
    if kind == "relation":
        relation = checked(_Relation, row, "the relation")
        yield link(place, relation.origin, relation.relationType, relation.to, meta_of(relation.model_extra))
    elif kind == "entity":
        entity = checked(_Entity, row, "the entity")
        about = {"subject": entity.name, "meta": meta_of(entity.model_extra)}
        notes = [note for note in entity.observations or () if note.strip()]
        if (entity.entityType or "").strip() or not notes:
            yield Item(place, about | {"predicate": "type", "value": entity.entityType or "entity"}, Shape("string"))
        yield from (Item(place, about | {"predicate": NOTE, "value": note}) for note in notes)
    else:
        raise Refused(f"a row cannot have the type {excerpt(kind)}", "use entity or relation", "bad_row")


def link(place: Place, subject: str, relation: str, target: str, meta: dict[str, Any] | None) -> Item:
    """A relation's name is free text in other tools, so its punctuation goes, and the name as given is kept."""
    words = "".join(sign if ("_" + sign).isidentifier() or sign == "-" else " " for sign in relation)
    if words != relation:
        meta = {**(meta or {}), "relation": relation}
    record = {"subject": subject, "predicate": words if words.strip() else relation, "value": target, "meta": meta}
    return Item(place, record, LINKS)
