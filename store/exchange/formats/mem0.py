"""What mem0's `get_all()` returns: notes about a user, and with its graph memory, relations."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record
from pail.format.schema import Schema
from pail.format.times import later
from pail.store.exchange.cells import Dates
from pail.store.exchange.formats.mcp_memory import link
from pail.store.exchange.json_stream import Document
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import Item, Place, Source, meta_of, read_row
from pail.store.system import clock

LISTS = ("results", "memories", "relations")
DEFAULT_CAPS = (20, 100)  # How many rows `get_all()` gives unless asked for more: now, and in earlier versions.
_DAY_US = 86_400_000_000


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
    count = 0
    for place, key, row in listed_rows(source, LISTS):
        count += key != "relations"
        yield from read_row(place, _items, key, row, dates)
    if count in DEFAULT_CAPS:
        source.warn(
            f"{source.name} has exactly {count} memories, where mem0's get_all() stops by default; "
            "if there are more, export again with a larger top_k or limit"
        )


def _items(place: Place, key: str | None, row: Any, dates: Dates) -> Iterator[Item]:
    if key == "relations":
        relation = checked(_Relation, row, "the relation")
        yield link(place, relation.source, relation.relationship, relation.target, meta_of(relation.model_extra))
        return
    memory = checked(_Memory, row, "the memory")
    own, others = memory.metadata or {}, meta_of(memory.model_extra) or {}
    # The user's metadata keeps its names.
    meta = own | {f"mem0_{name}" if name in own else name: value for name, value in others.items()}
    record: Record = {"agent": memory.agent_id or None, "subject": memory.user_id or DEFAULT_SUBJECT, "predicate": NOTE}
    record |= {"value": memory.memory, "meta": meta or None}
    created, expiry = dates.time(memory.created_at, utc=True), dates.time(memory.expiration_date, utc=True)
    formerly = {**record, "observed_at": created, "valid_to": expiry}
    # The text is that of the last update. A memory holds through its expiry day, in UTC.
    updated = dates.time(others.get("updated_at") or others.get("updatedAt"), utc=True)
    is_day = expiry and ":" not in (memory.expiration_date or "") and expiry.endswith("T00:00:00.000000Z")
    end = later(expiry, _DAY_US) if expiry and is_day and not expiry.startswith("9999-12-31") else expiry
    start = next((time for time in (updated, created) if time and (end is None or time < end)), None)
    if start is None and end and end <= (updated or created or clock.now()):
        start = later(end, -1)  # It had expired before it was written.
    yield Item(place, {**record, "observed_at": start, "valid_to": end}, formerly=formerly)
