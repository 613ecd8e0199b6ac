"""The log and undo, over all the memories that are in use."""

import time
from collections.abc import Iterator
from functools import partial
from operator import attrgetter

from pail.format.errors import PailError
from pail.format.times import TimeInput
from pail.store.projects.changing import as_one, in_turn
from pail.store.projects.stores import Stores
from pail.store.reading import log as reading
from pail.store.reading.store import Store
from pail.store.writing import undo as undoing

POLL_S, REMOTE_POLL_S = 1, 5


def log(stores: Stores, agent: str | None, since: TimeInput | None, limit: int | None) -> list[reading.Write]:
    most = reading.DEFAULT_LIMIT if limit is None and since is None else limit
    entries = stores.gather(lambda store: reading.log(store, agent, since, most))
    return sorted(entries, key=attrgetter("write"), reverse=True)[:most]


def follow(stores: Stores, agent: str | None, since: TimeInput | None, limit: int | None) -> Iterator[reading.Write]:
    followers = {store: reading.Follower(store, agent) for store in stores.to_read()}
    for follower in followers.values():
        follower.skip_to_end()
    first = log(stores, agent, since, limit)
    shown = {entry.write for entry in first}
    yield from reversed(first)
    while True:
        time.sleep(REMOTE_POLL_S if any(store.backend.remote for store in followers) else POLL_S)
        # A project's store comes into being with its first write.
        news = stores.gather(lambda store: followers.setdefault(store, reading.Follower(store, agent)).poll())
        yield from (entry for entry in sorted(news, key=attrgetter("write")) if entry.write not in shown)


def undo(stores: Stores, agent: str, selector: undoing.UndoSelector, *, dry_run: bool) -> undoing.Undone:
    """It is tried in all first, so that a refusal by one changes none. Its parts share an id."""
    if stores.project is None:
        return undoing.undo(stores.personal, agent, selector, dry_run=dry_run)
    found = {store: undoing.newest_meant(store, agent, selector) for store in stores.to_change()}
    newest = max(found.values())
    meant = [store for store, write in found.items() if write and (selector.since or write == newest)]
    jobs = [(store, selector) for store in meant or [stores.default]]
    writes = {write for store, _ in jobs for write in undoing.undo(store.quiet(), agent, selector, dry_run=True).undone}
    # A write that went to several memories is taken back whole, also if only one of them was named.
    for store in (store for store in stores.existing() if store not in meant):
        named = (undoing.UndoSelector(write, None, False) for write in sorted(writes))
        jobs += [(store, one) for one in named if undoing.newest_meant(store, agent, one)]
    begun: list[str | None] = []

    def undo_part(store: Store, one: undoing.UndoSelector) -> undoing.Undone:
        part = undoing.undo(store, agent, one, dry_run=dry_run, part_of=next(filter(None, begun), None))
        begun.append(part.write)
        return part

    try:
        done = in_turn(stores, [(store, partial(undo_part, store, one)) for store, one in jobs])
    except PailError as error:
        # By now, the last write is the part of this undo that was stored.
        raise (error.also(f"name the write, as in `pail undo {max(writes)}`") if any(begun) else error) from None
    whole: undoing.Undone = as_one([part for part in done if part.undone] or done[:1])
    return whole._replace(undone=list(dict.fromkeys(whole.undone)))
