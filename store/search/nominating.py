"""The current beliefs that a new assertion may replace. They are only shown: the caller decides."""

from collections.abc import Iterator
from copy import copy
from heapq import nlargest
from itertools import islice

from pail.format.beliefs import Belief, Identity
from pail.format.records import Record, fold_order, observed
from pail.store.reading import pairs
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.documents import Corpus
from pail.store.search.likeness import IndexedLikeness, Likeness
from pail.store.search.opening import open_meanings

MAX_CANDIDATES, MAX_WEIGHED = 3, 8
NEIGHBOURS = 24, 96, 768
MIN_LIKENESS, MIN_LIKENESS_BY_WORDS = 0.3, 0.2
MIN_SHARE_OF_BEST = 0.5


def open_likeness(store: Store, view: View, agent: str) -> Likeness:
    meanings = open_meanings(store, Corpus(view, [agent], Filter({}, view.now)), "any", "hybrid")
    return IndexedLikeness(store, view, agent, meanings)


def candidates(store: Store, view: View, agent: str, record: Record) -> list[Belief]:
    """Best first, each with its `score`. `record` may be in the view already, and its own belief is left out."""
    if record["predicate"] in pairs.LINKS:
        return []
    return closest(view, open_likeness(store, view, agent), record)


def closest(view: View, likeness: Likeness, record: Record) -> list[Belief]:
    """Of more than fit, the closest ones and the latest: among many alike, it is mostly that one which is meant."""
    least = MIN_LIKENESS if likeness.has_meanings else MIN_LIKENESS_BY_WORDS
    found = sorted(islice(_alike(view, likeness, record, least), MAX_WEIGHED), key=lambda one: -(one.score or 0))
    found = [one for one in found if (one.score or 0) >= max(least, MIN_SHARE_OF_BEST * (found[0].score or 0))]
    best, rest = found[: MAX_CANDIDATES - 1], found[MAX_CANDIDATES - 1 :]
    return best + nlargest(1, rest, key=lambda one: fold_order(pairs.last_statement(one)))


def _alike(view: View, likeness: Likeness, record: Record, least: float) -> Iterator[Belief]:
    met = set[Identity]()
    for count in NEIGHBOURS:  # Ended beliefs may fill a short list.
        around = [each for each in likeness.nearest(record, count) if each[0] >= least]
        for alike, other in around:
            older = view.holding(other) if pairs.may_replace(view, other, record) else None
            if older and older.identity not in met and _is_open(view, older, record):
                met.add(older.identity)
                older = copy(older)
                older.score = round(
                    likeness.between(record, pairs.last_statement(older)) if older.ended_parts else alike, 4
                )
                yield older
        if len(around) < count:
            return


def _is_open(view: View, older: Belief, record: Record) -> bool:
    """What is stated with an earlier date replaces nothing that came after that."""
    new, said = view.belief_of(record), observed(pairs.last_statement(older))
    if any(own["id"] == record["id"] for own in older.records) or observed(record) < min(said, record["recorded_at"]):
        return False
    return not (new and pairs.verdict_on(view, older, new))
