"""The current beliefs that a new assertion may replace. They are only shown: the caller decides."""

from copy import copy
from itertools import islice
from math import exp, inf

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import NOTE, Record
from pail.format.values import text_key
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.neighbours import Neighbour, Neighbours
from pail.store.search.signs import ADDED
from pail.store.search.updates import LINKS, MAX_NEIGHBOURS, Updates, last_statement, open_updates
from pail.store.search.wording import Wording

MAX_CANDIDATES = 3
FIRST_NEIGHBOURS = 24
JUDGED = 10
# A score is the likeness of the two, and for this share the chance that the signs of an update give.
SIGNS_SHARE = 0.25
MIN_SCORE = 0.22
MIN_SCORE_BY_KEYWORD = 0.12
# One that the wording rules out is shown only if it is this alike, since the rules can be wrong.
RULED_OUT_PENALTY = 0.6


def candidates(store: Store, view: View, agent: str, record: Record) -> list[Belief]:
    """Best first, each with its `score`. `record` may be in the view already, and its own belief is left out."""
    if record["predicate"] in LINKS:
        return []
    updates = open_updates(store, view, agent, by_meaning=True)
    neighbours = updates.neighbours
    wording = neighbours.wording(record)
    found = {belief.id: belief for belief in updates.rival_facts(record)}
    count = FIRST_NEIGHBOURS
    while True:
        around = neighbours.of(wording, count)
        beliefs = (view.holding(each.wording.record) for each in around if _may_replace(view, record, each.wording))
        current = (b for b in beliefs if b and b.status == ACTIVE and all(r["id"] != record["id"] for r in b.records))
        nearest = {belief.id: belief for belief in islice(current, JUDGED)}
        # Ended beliefs may fill the list.
        if len(nearest) >= MAX_CANDIDATES or len(around) < count or count >= MAX_NEIGHBOURS:
            break
        count *= 4
    scored = [copy(belief) for belief in (found | nearest).values()]
    for belief in scored:
        belief.score = round(_score(neighbours.wording(last_statement(belief)), wording, updates), 4)
    least = MIN_SCORE if neighbours.meanings else MIN_SCORE_BY_KEYWORD
    likely = (belief for belief in scored if (belief.score or 0) >= least)
    return sorted(likely, key=lambda belief: (belief.score, belief.since), reverse=True)[:MAX_CANDIDATES]


def _may_replace(view: View, record: Record, other: Wording) -> bool:
    if other.predicate in LINKS or other.record["id"] == record.get("evidence", {}).get("id"):
        return False
    if other.record.get("evidence", {}).get("id") == record["id"]:
        return False
    if NOTE in (record["predicate"], other.predicate):
        return True
    # The write itself ends the value of its own slot, and facts that are both declared are about two things.
    if other.predicate == record["predicate"]:
        is_open = view.schema.holds_many(other.predicate)
    else:
        is_open = not {other.predicate, record["predicate"]} <= view.schema.declared.keys()
    return is_open and other.subject == text_key(record["subject"])


def _score(older: Wording, newer: Wording, updates: Updates) -> float:
    odds = updates.odds(older.record, newer.record, ADDED)
    likeness = _likeness(older, newer, updates.neighbours)
    if odds == -inf and len(older.sentences) == len(newer.sentences) == 1:
        likeness *= RULED_OUT_PENALTY
    return (1 - SIGNS_SHARE) * likeness + SIGNS_SHARE * exp(odds) / (1 + exp(odds))


def _likeness(older: Wording, newer: Wording, neighbours: Neighbours) -> float:
    """Of the whole texts, and as much of their closest sentences: a correction is often an aside."""
    whole = neighbours.compare(older, newer)
    overlaps = (neighbours.overlap(a.content, b.content) for a in older.sentences for b in newer.sentences)
    return Neighbour(older, (whole.overlap + max(overlaps, default=whole.overlap)) / 2, whole.similarity).likeness
