"""The current beliefs that a new assertion may replace. They are only shown: the caller decides."""

from pail.format.beliefs import Belief
from pail.format.records import NOTE, Record
from pail.format.values import value_text
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.recall import search

MAX_CANDIDATES = 3
MIN_SCORE = 0.15


def candidates(store: Store, view: View, agent: str, record: Record) -> list[Belief]:
    """Best first, each with its `score`. `record` may be in the view already, and its own belief is left out."""
    text = value_text(record["value"])
    if record["predicate"] != NOTE:
        text = f"{record['subject']} {record['predicate'].replace('_', ' ')} {text}"
    found = search(store, view, [agent], text, Filter({}, view.now), "hybrid", MAX_CANDIDATES + 1)
    others = (belief for belief in found if all(own["id"] != record["id"] for own in belief.records))
    return [belief for belief in others if (belief.score or 0) >= MIN_SCORE][:MAX_CANDIDATES]
