"""Beliefs that a later one probably updates, though no record says so."""

from collections.abc import Iterator
from typing import NamedTuple

from pail.format.beliefs import Belief
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.nominating import candidates

MIN_SCORE = 0.3


class Update(NamedTuple):
    older: Belief
    newer: Belief


def likely_updates(store: Store, view: View, agent: str) -> Iterator[Update]:
    """The pairs of one agent's current beliefs that are worth a review."""
    for newer in select(view, [agent], Filter({}, view.now)):
        for older in candidates(store, view, agent, newer.records[-1])[:1]:
            if older.since < newer.since and (older.score or 0) >= MIN_SCORE:
                yield Update(older, newer)
