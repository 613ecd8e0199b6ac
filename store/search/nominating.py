"""The current beliefs that a new assertion may replace. They are only shown: the caller decides."""

from copy import copy

from pail.format.beliefs import Belief
from pail.format.records import Record
from pail.store.reading import pairs
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.documents import Corpus
from pail.store.search.likeness import IndexedLikeness, Likeness
from pail.store.search.opening import open_meanings

MAX_CANDIDATES = 3
FIRST_NEIGHBOURS, MAX_NEIGHBOURS = 24, 768
MIN_LIKENESS, MIN_LIKENESS_BY_WORDS = 0.28, 0.2
MIN_SHARE_OF_BEST = 0.5


def open_likeness(store: Store, view: View, agent: str) -> Likeness:
    meanings = open_meanings(store, Corpus(view, [agent], Filter({}, view.now)), "any", "hybrid")
    return IndexedLikeness(store, view, agent, meanings)


def candidates(store: Store, view: View, agent: str, record: Record) -> list[Belief]:
    """Best first, each with its `score`. `record` may be in the view already, and its own belief is left out."""
    if record["predicate"] in pairs.LINKS:
        return []
    return closest(view, open_likeness(store, view, agent), record)


def closest(view: View, likeness: Likeness, record: Record, share_of_least: float = 1) -> list[Belief]:
    count = FIRST_NEIGHBOURS
    least = share_of_least * (MIN_LIKENESS if likeness.has_meanings else MIN_LIKENESS_BY_WORDS)
    while True:
        around, found = likeness.nearest(record, count), list[Belief]()
        for alike, other in around:
            if alike < least or (len(found) >= MAX_CANDIDATES and alike < (found[MAX_CANDIDATES - 1].score or 0)):
                count = MAX_NEIGHBOURS
                break
            older = view.holding(other) if pairs.may_replace(view, other, record) else None
            if older and all(older.identity != one.identity for one in found) and _is_open(view, older, record):
                found.append(older := copy(older))
                older.score = round(
                    likeness.between(record, pairs.last_statement(older)) if older.ended_parts else alike, 4
                )
                found.sort(key=lambda belief: belief.score or 0, reverse=True)
        # Ended beliefs may fill the list.
        if len(around) < count or count >= MAX_NEIGHBOURS:
            least = max([least, *(MIN_SHARE_OF_BEST * (belief.score or 0) for belief in found)])
            return [belief for belief in found if (belief.score or 0) >= least][:MAX_CANDIDATES]
        count *= 4


def _is_open(view: View, older: Belief, record: Record) -> bool:
    return all(own["id"] != record["id"] for own in older.records) and record["id"] not in pairs.verdicts(view, older)
