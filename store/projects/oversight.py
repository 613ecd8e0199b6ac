"""The log and undo, over one store or a project's and the person's."""

import time
from collections.abc import Iterator
from operator import attrgetter

from pail.format.notices import Notice
from pail.format.times import TimeInput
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


def undo(stores: Stores, agent: str, wish: undoing.Wish, *, dry_run: bool) -> undoing.Undone:
    """In the store that has the write, or the newest one. A time means the store that is written to."""

    def found(store: Store) -> str:
        return undoing.newest_meant(store, agent, wish)

    readable = stores.to_read()
    store = readable[0] if len(readable) == 1 else max(readable, key=found)
    if wish.since is not None and stores.default is stores.project:
        store = stores.default
        if found(stores.personal):
            stores.personal.warn(Notice("the personal memory's writes stay", "add --personal to undo those"))
        if store not in readable:
            return stores.label(store, undoing.Undone(None, [], 0))
    return stores.label(store, undoing.undo(store, agent, wish, dry_run=dry_run))
