"""What a purge leaves in all of the user's memories, and erasing a text from all of them."""

import os
from functools import partial
from itertools import islice
from typing import Any

from pail.format.errors import NoStore, PailError, Refused, Remedy
from pail.format.records import SHARED, agent_of
from pail.format.values import check_value
from pail.store.backends.location import default_location
from pail.store.projects.private import is_store
from pail.store.projects.register import projects
from pail.store.projects.stores import Stores, inheriting, open_store
from pail.store.reading.store import Store
from pail.store.writing.forgetting import Forgotten, purge_with
from pail.store.writing.mentions import mentions, purge_mentions

MAX_REMAINING = 1000


def _is_default(store: Store) -> bool:
    try:
        return os.path.realpath(store.backend.location) == os.path.realpath(default_location())
    except NoStore:  # This user has no home folder.
        return False


def _every_store(stores: Stores) -> dict[Store, str | None]:
    """Each with its name, if there are several. A named store stands alone, unless it is the default one."""
    named: dict[Store, str | None] = {store: stores.name_of(store) for store in reversed(stores.existing())}
    if _is_default(stores.personal):
        for folder in sorted({one.folder for one in projects()} - {store.backend.location for store in named}):
            if is_store(folder):
                store = open_store(folder, stores.personal.warn, stores.personal.progress)
                named[inheriting(store, stores.personal)] = os.path.basename(folder)
    return named if len(named) > 1 else {stores.personal: None}


def with_remaining(stores: Stores, done: Forgotten) -> Forgotten:
    """A purge's result, with the records that still say what it erased."""
    texts, erased = [one["says"] for one in done.remaining], {record["id"] for record in done.erased}
    remaining: dict[object, dict[str, Any]] = {}
    for store, name in _every_store(stores).items() if texts else ():
        try:
            found = store.read(lambda snapshot: list(islice(mentions(snapshot, texts), MAX_REMAINING)))
        except PailError as error:
            store.warn(f"{store.backend.location} was not searched for what was purged: {error.message}")
            continue
        for text, record in (each for each in found if each[1]["id"] not in erased):
            place = {"agent": agent_of(record), "subject": record["subject"], "predicate": record.get("predicate", "")}
            remaining[name, record["id"]] = {"says": text, "id": record["id"], **place} | (
                {"store": name} if name else {}
            )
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

    def joined(field: str) -> list[Any]:
        return [one for part in parts for one in getattr(part, field)]

    write = next((part.write for part in parts if part.write), None)
    purged = sum(part.purged for part in parts)
    return Forgotten(
        joined("ended"), joined("ceased"), [], False, purged, tuple(joined("erased")), joined("kept"), write
    )
