"""What mem0's `get_all()` returns: notes about a user, and with its graph memory, relations."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.format.schema import Schema
from pail.store.exchange.dates import Dates
from pail.store.exchange.formats.mcp_memory import link
from pail.store.exchange.json_stream import Document
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import Item, Place, Source, meta_of, read_row

LISTS = ("results", "memories", "relations")


class _Memory(BaseModel, extra="allow", coerce_numbers_to_str=True):
    memory: str
    user_id: str | None = None
    agent_id: str | None = None
    metadata: dict[str, Any] | None = None
    created_at: str | None = None
    expiration_date: str | None = None


class _Relation(BaseModel, extra="allow"):
    source: str
    relationship: str
    target: str = Field(validation_alias=AliasChoices("target", "destination"))


def listed_rows(source: Source, lists: tuple[str, ...]) -> Iterator[tuple[Place, str | None, Any]]:
    """The rows of a reply, of several replies one after another, or of a bare list."""
    count, last_line = 0, 0
    for line, key, row in Document(source.blocks()).rows(lists):
        if key is None and isinstance(row, dict) and (row.keys() & lists or "success" in row):
            if row.get("success") is False or any(row.get(name) not in (None, []) for name in lists):
                raise Refused(f"line {line}: the reply holds no list of memories", "export them again", "bad_file")
            if row.get("next"):
                source.warn_once(f'{source.name} is one page of more, as its "next" shows; import the other pages too')
        else:
            count += 1
            yield line if line != last_line else f"line {line}, item {count}", key, row
            last_line = line


def read(source: Source, schema: Schema) -> Iterator[Item]:
    dates = Dates(source.date_order, source.warn_once)
    for place, key, row in listed_rows(source, LISTS):
        yield from read_row(place, _items, key, row, dates)


def _items(place: Place, key: str | None, row: Any, dates: Dates) -> Iterator[Item]:
    if key == "relations":
        relation = checked(_Relation, row, "the relation")
        yield link(place, relation.source, relation.relationship, relation.target, meta_of(relation.model_extra))
        return
    memory = checked(_Memory, row, "the memory")
    own, others = memory.metadata or {}, meta_of(memory.model_extra) or {}
    # The user's metadata keeps its names.
    meta = own | {f"mem0_{name}" if name in own else name: value for name, value in others.items()}
    record = {"agent": memory.agent_id or None, "subject": memory.user_id or DEFAULT_SUBJECT, "predicate": NOTE}
    times = {"observed_at": dates.time(memory.created_at, utc=True)}
    times["valid_to"] = dates.time(memory.expiration_date, utc=True)
    yield Item(place, {**record, "value": memory.memory, **times, "meta": meta or None})
