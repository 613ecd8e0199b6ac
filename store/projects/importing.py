"""Which memory an import goes to. Each chat goes to the private one of the project that it was held in."""

import os
from functools import cache
from typing import Any

from pail.format.notices import Notice
from pail.store.exchange import importing
from pail.store.exchange.detection import detect
from pail.store.exchange.importing import Imported
from pail.store.exchange.source import Item, Source
from pail.store.projects.register import projects
from pail.store.projects.repository import find_repository
from pail.store.projects.stores import Stores
from pail.store.reading.store import Store
from pail.store.system.config import user_config


def import_(stores: Stores, agent: str, source: Source, name: str | None, **how: Any) -> Imported:
    """`how` has dry_run, skip_bad, allow_secret and sync."""
    is_open = not (stores.is_named or stores.chosen or how["sync"]) and (
        stores.private or user_config().get("projects")
    )
    if not is_open or (name := name or detect(source)) != "chat":
        return importing.import_(stores.default, agent, source, name, **how)
    parts = _parts(stores, source)

    def load(**changes: bool) -> list[Imported]:
        return [importing.import_(one, agent, source, name, items=parts[one], **how | changes) for one in parts]

    if len(parts) > 1 and not (how["dry_run"] or how["skip_bad"]):
        load(dry_run=True)  # A bad row keeps every memory as it is.
    done = load()
    if list(parts) != [stores.default]:
        for store, one in zip(parts, done, strict=True):
            if one.stored:
                write = f", as the write {one.write}" if one.write else ""
                source.warn(f"records for {store.backend.location}: {one.stored:,}{write}")
    if len(done) == 1:
        return done[0]
    total = Imported("chat", *(sum(counts) for counts in zip(*(one[1:] for one in done), strict=True)))
    total.ends = 0 if how["dry_run"] else None
    return total


def _parts(stores: Stores, source: Source) -> dict[Store, list[Item]]:
    from hashlib import sha256

    from pail.store.exchange.formats import chats

    here = stores.private or stores.personal
    opened = {here.backend.location: here, stores.personal.backend.location: stores.personal}
    tops = [os.path.dirname(one.card.git_dir) for one in projects()]
    tops += [stores.repository.top] if stores.repository else []
    by_hash = {sha256(os.fsencode(top)).hexdigest(): top for top in tops}

    @cache
    def store_for(held_in: str | None) -> Store | None:
        if not held_in:
            return here
        folder = by_hash.get(held_in, held_in)
        try:
            is_known = os.path.isabs(folder) and bool(find_repository(folder) or os.path.isdir(folder))
        except ValueError:  # No path can be spelled so.
            is_known = False
        if not is_known:
            return None  # In the personal memory, every other project would see it.
        store = Stores(None, folder, None, source.warn_once, source.progress).private or stores.personal
        return opened.setdefault(store.backend.location, store)

    parts: dict[Store, list[Item]] = {}
    left_out = 0
    for item in chats.read(source, here.read(lambda snapshot: snapshot.schema)):
        if store := store_for(item.held_in):
            parts.setdefault(store, []).append(item)
        else:
            left_out += 1
    if left_out:
        cause = f"turns that are left out, since the folder of their chat is not found here: {left_out:,}"
        source.warn(Notice(cause, "import those files with --private in their repository, or with --personal"))
    return parts or {here: []}
