"""What a purge leaves in all of the user's memories, and erasing a text from all of them."""

import os
from functools import partial
from itertools import chain, islice
from typing import Any

from pail.format.errors import PailError, Refused, Remedy
from pail.format.records import SHARED, Record, agent_of
from pail.format.values import check_value
from pail.store.projects.backup import drop_purged_edits, is_default
from pail.store.projects.private import is_store
from pail.store.projects.register import projects
from pail.store.projects.stores import Stores, inheriting, open_store
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.writing.forgetting import Forgotten, purge_with
from pail.store.writing.mentions import mentions, placed, purge_mentions, store_wide_mentions

MAX_REMAINING = 1000


def _every_store(stores: Stores) -> dict[Store, str | None]:
    """Each with its name, if there are several. A named store stands alone, unless it is the default one."""
    named: dict[Store, str | None] = {store: stores.name_of(store) for store in reversed(stores.existing())}
    if is_default(stores.personal):
        for folder in sorted({one.folder for one in projects()} - {store.backend.location for store in named}):
            if is_store(folder):
                store = open_store(folder, stores.personal.warn, stores.personal.progress)
                named[inheriting(store, stores.personal)] = os.path.basename(folder)
    return named if len(named) > 1 else {stores.personal: None}


def with_remaining(stores: Stores, done: Forgotten, *, dry_run: bool) -> Forgotten:
    """A purge's result, with the records that still say what it erased."""
    texts, erased = [one["says"] for one in done.remaining], {record["id"] for record in done.erased}
    if not dry_run:
        drop_purged_edits(stores, texts if done.purged else [])
    remaining: dict[object, dict[str, Any]] = {}

    def saying(snapshot: Snapshot) -> list[tuple[str, Record]]:
        store_wide = ((text, record) for text in texts for record, _ in store_wide_mentions(snapshot, text))
        return list(islice(chain(store_wide, mentions(snapshot, texts)), MAX_REMAINING))

    for store, name in _every_store(stores).items() if texts else ():
        try:
            found = store.read(saying)
        except PailError as error:
            store.warn(f"{store.backend.location} was not searched for what was purged: {error.message}")
            continue
        for text, record in (each for each in found if each[1]["id"] not in erased):
            place = {"agent": agent_of(record), **placed(record)} | ({"store": name} if name else {})
            remaining[name, record["id"]] = {"says": text, "id": record["id"], **place}
    return done._replace(remaining=list(remaining.values()))


def purge_everywhere(stores: Stores, text: str, *, is_purge: bool, dry_run: bool) -> Forgotten:
    if not is_purge or not isinstance(text, str):
        raise Refused("it is not clear what to forget", Remedy("give {mentions} with {purge} alone"), "bad_selector")
    choose = partial(purge_mentions, text=str(check_value(text)).strip())
    parts = []
    for store, name in _every_store(stores).items():
        parts.append(done := purge_with(store, SHARED, choose, dry_run=dry_run, texts=()))
        for belief in (*done.ended, *done.kept):
            belief.store = name

    if not dry_run:
        drop_purged_edits(stores, [text])

    def joined(field: str) -> list[Any]:
        return [one for part in parts for one in getattr(part, field)]

    write = next((part.write for part in parts if part.write), None)
    purged = sum(part.purged for part in parts)
    erased = tuple(record | placed(record) for record in joined("erased"))
    return Forgotten(joined("ended"), joined("ceased"), [], False, purged, erased, joined("kept"), write)
