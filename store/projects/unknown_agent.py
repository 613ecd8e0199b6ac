"""An empty answer may only mean that the agent's name was mistyped."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from pail.format.errors import excerpt
from pail.format.records import SHARED
from pail.store.projects.stores import Stores

MAX_NEAREST = 3
_T = TypeVar("_T")


def warn_if_unknown(stores: Stores, agent: str, *, only_if_near: bool = False) -> None:
    """Where no agent has stored anything, an empty answer needs no explaining."""
    if agent == SHARED:
        return
    known = {name for store in stores.to_read() for name in store.read(lambda snapshot: snapshot.agents())}
    if known and agent not in known:
        from difflib import get_close_matches

        nearest = get_close_matches(agent, sorted(known), MAX_NEAREST)
        if nearest or not only_if_near:
            advice = f"; the nearest known: {', '.join(map(excerpt, nearest))}" if nearest else ""
            stores.default.warn(f"the agent {excerpt(agent)} is unknown here, and has stored nothing{advice}")


def explained(stores: Stores, agent: str, results: Iterable[_T]) -> Iterator[_T]:
    """The results, and the warning if there turn out to be none."""
    is_empty = True
    for result in results:
        is_empty = False
        yield result
    if is_empty:
        warn_if_unknown(stores, agent)
