"""AGNT's memories: notes of some type, each kept for one agent."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from pail.format.records import DEFAULT_SUBJECT, NOTE, SHARED
from pail.format.schema import Schema
from pail.format.values import text_key
from pail.store.exchange.cells import Dates
from pail.store.exchange.formats.mem0 import listed_rows
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import Item, Place, Source, meta_of, read_row

DEFAULT_CAP = 50  # How many of one agent's memories AGNT lists.


class _Memory(BaseModel):
    """`relevance_score` is no probability, so it goes to meta with the other extras, and not to the confidence."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    content: str
    memory_type: str | None = None
    user_id: str | None = None
    agent_id: str | None = None
    created_at: str | None = None


def read(source: Source, schema: Schema) -> Iterator[Item]:
    dates = Dates(source.date_order, source.warn_once)
    counts = Counter[str]()
    for place, _, row in listed_rows(source, ("memories",)):
        if isinstance(row, dict):
            counts[str(row.get("agent_id") or row.get("agentId"))] += 1
        yield from read_row(place, _items, row, dates)
    if DEFAULT_CAP in counts.values():
        source.warn(
            f"{source.name} has exactly {DEFAULT_CAP} memories of one agent, where AGNT's list for an agent stops; "
            "if there are more, export the list of all your memories"
        )


def _items(place: Place, row: Any, dates: Dates) -> Iterator[Item]:
    memory = checked(_Memory, row, "the memory")
    record = {
        "agent": SHARED if text_key(memory.agent_id or "") == "orchestrator" else memory.agent_id or None,
        "subject": memory.user_id or DEFAULT_SUBJECT,
        "predicate": NOTE,
        "value": memory.content,
        "kind": memory.memory_type or None,
        # SQLite's CURRENT_TIMESTAMP is UTC, and does not say so.
        "observed_at": dates.time(memory.created_at, utc=True),
        "meta": meta_of(memory.model_extra),
    }
    yield Item(place, record)
