"""Pail's own JSON Lines: the lossless export, or records as `remember --batch` takes them."""

from collections.abc import Iterator
from typing import Any

from pail.format.beliefs import ACTIVE
from pail.format.errors import Refused, excerpt
from pail.format.ops import STORE_WIDE_OPS
from pail.format.records import Record
from pail.format.schema import Schema
from pail.store.exchange.cells import Dates
from pail.store.exchange.json_stream import json_rows
from pail.store.exchange.source import Item, Source
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Progress

_PROGRESS_EVERY = 10_000
_LISTING_FIELDS = ("status", "before", "score", "because", "evidence")
_OTHER_NAMES = {"user_id": "subject", "agent_id": "agent"}


def write(snapshot: Snapshot, progress: Progress) -> Iterator[bytes]:
    for count, (_, line, _) in enumerate(snapshot.everything(), 1):
        if count % _PROGRESS_EVERY == 0:
            progress("writing records", count, 0)
        yield line


def is_whole_store(source: Source) -> bool:
    """An export starts with the store-wide records, and every record in it has an id and a time."""
    first = next((row for _, row in json_rows(source.blocks())), None)
    if not (isinstance(first, dict) and str(first.get("op")) in STORE_WIDE_OPS and {"id", "recorded_at"} <= set(first)):
        return False
    lines = (line for block in source.blocks() for line in block.splitlines())
    objects = (line for line in lines if line.startswith(b"{") and line.rstrip().endswith(b"}"))
    return all(b'"id"' in line and b'"recorded_at"' in line for line in objects)


def check_not_ended(status: object) -> None:
    if status not in (None, ACTIVE):
        hint = "to move history too, use `pail export --to jsonl`"
        raise Refused(f"this belief no longer holds: its status is {excerpt(status)}", hint, "bad_row")


def read(source: Source, schema: Schema) -> Iterator[Item]:
    def times() -> Iterator[str]:
        rows = (row for _, row in json_rows(source.blocks()) if isinstance(row, dict))
        return (str(row.get(name)) for row in rows for name in ("observed_at", "valid_to"))

    dates = Dates(source.date_order, source.warn_once, times)
    for number, row in json_rows(source.blocks()):
        try:
            yield _item(number, row, dates) if isinstance(row, dict) else Item(number, row)
        except Refused as error:
            yield Item(number, error)


def _item(number: int, row: Record, dates: Dates) -> Item:
    for other, name in _OTHER_NAMES.items():
        if other in row and name not in row:
            row[name] = row.pop(other)
    wanted_id: Any = None
    if "since" in row and "status" in row and "before" in row:
        # A belief, as `pail list --json` prints it. Its evidence is dropped, since the file may lack it.
        check_not_ended(row["status"])
        row = {name: value for name, value in row.items() if name not in _LISTING_FIELDS}
        row["observed_at"], wanted_id = row.pop("since"), row.pop("id", None)
    for name in ("observed_at", "valid_to"):
        time = row.get(name)
        if isinstance(time, str | int | float) and (spelled := dates.iso(str(time))):
            row[name] = spelled
    return Item(number, row, wanted_id=wanted_id if isinstance(wanted_id, str) else None)
