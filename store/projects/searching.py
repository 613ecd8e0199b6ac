"""One ranking from the searches of two stores.

A search scores each hit against its store's best, however poor that is. So the best hits of both are measured again,
on one scale, and each store's scores are stretched to fit. The order within a store stays.
"""

from collections.abc import Sequence
from copy import copy
from functools import partial
from math import log

from pail.format.beliefs import Belief, Event
from pail.format.errors import Unavailable
from pail.format.records import NOTE, Record
from pail.format.values import value_text
from pail.store.indexes import passages, words
from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder
from pail.store.projects.joining import Look
from pail.store.projects.rivals import rivals
from pail.store.projects.stores import PERSONAL, PROJECT, Stores
from pail.store.reading.selection import Filter, Filters
from pail.store.reading.store import Store
from pail.store.reading.together import within_limit
from pail.store.reading.view import View
from pail.store.search.nominating import MAX_CANDIDATES, candidates
from pail.store.search.recall import search
from pail.store.search.remarks import Remarks, notices
from pail.store.system import clock

# More than one, since an update is put before the hit that it updates, and may share no word with the query.
LEADING_HITS, LEADING_EVENTS = 3, 12
MEANING_SHARE = 0.6
# A store's timelines are shown if its best match is this strong against the other's, as within one store.
MIN_TIMELINE_STRENGTH = 0.5
_LEAST_STRENGTH = 0.01


def answer(
    stores: Stores,
    agents: Sequence[str],
    query: str,
    filters: Filters,
    look: Look,
    mode: str,
    limit: int,
    *,
    past: bool,
) -> list[Belief]:
    """Search every store that is read, and tell what the searches had to say."""
    remarks: dict[Store, Remarks] = {}

    def in_store(store: Store, view: View) -> list[Belief]:
        remarks[store], wanted = Remarks(), Filter(filters, view.now)
        return search(store, view, agents, query, wanted, mode, limit, past=past, remarks=remarks[store])

    found = stores.each(lambda store: look(store, partial(in_store, store)))
    for notice in notices(list(remarks.values())):
        stores.default.warn(notice)
    return ranked(stores, found, query, mode, limit, Filter(filters, clock.now()))


def ranked(
    stores: Stores, found: Sequence[list[Belief]], query: str, mode: str, limit: int, wanted: Filter | None = None
) -> list[Belief]:
    """`found` has the hits of each store that is read, and `wanted` is the filter that they passed."""
    if len(found) == 1:
        return found[0]
    hits = _on_one_scale(stores, found, query, mode)
    return within_limit(_project_first(stores, hits, wanted or Filter({}, clock.now())), limit)


def nominated(stores: Stores, store: Store, view: View, agent: str, record: Record) -> list[Belief]:
    """What a record in `store` may replace. One for the project may replace a personal belief too."""
    own = stores.label(store, candidates(store, view, agent, record))
    if store is stores.personal:
        return own
    other = stores.personal
    personal = stores.label(other, other.view(lambda theirs: candidates(other, theirs, agent, record)))
    text = value_text(record["value"])
    query = text if record["predicate"] == NOTE else f"{record['subject']} {record['predicate']} {text}"
    return _on_one_scale(stores, [own, personal], query.replace("_", " "), "hybrid")[:MAX_CANDIDATES]


def timelines(stores: Stores, found: Sequence[list[Event]], query: str, mode: str) -> list[Event]:
    if len(found) > 1 and all(found):
        said = [[e._asdict() for e in events if e.value is not None][:LEADING_EVENTS] for events in found]
        strengths = _strengths(stores, said, query, mode)
        least = MIN_TIMELINE_STRENGTH * max(strengths)
        found = [events for events, strength in zip(found, strengths, strict=True) if strength >= least]
    return [event for events in found for event in events]


def _on_one_scale(stores: Stores, found: Sequence[list[Belief]], query: str, mode: str) -> list[Belief]:
    if not all(found):
        return [hit for hits in found for hit in hits]
    strengths = _strengths(stores, [[hit.records[0] for hit in hits[:LEADING_HITS]] for hits in found], query, mode)
    tops = [max(hit.score or 0 for hit in hits) or 1 for hits in found]
    scale = tops[strengths.index(max(strengths))] / max(strengths)
    rescored = []
    for hits, strength, top in zip(found, strengths, tops, strict=True):
        ceiling = 1.0
        for before, hit in zip([None, *hits], hits, strict=False):
            if before:  # The first hit counts as the best.
                ceiling = min(ceiling, (hit.score or 0) / top)
            rescored.append(_scored(hit, round(ceiling * strength * scale, 4)))
    return sorted(rescored, key=lambda hit: -(hit.score or 0))


def _scored(belief: Belief, score: float | None) -> Belief:
    belief = copy(belief)
    belief.score = score
    return belief


def _strengths(stores: Stores, leading: Sequence[list[Record]], query: str, mode: str) -> list[float]:
    """For the project and the person, how well the best of these records answers the query, from 0 to 1."""
    asked = {stem for plain, stem in words.word_pairs(query) if plain not in words.STOP_WORDS}
    asked = asked or set(words.stems(query))
    texts: list[tuple[int, str, set[str]]] = []  # A store's number, a record's best passage, and its words asked for.
    for number, (store, records) in enumerate(zip((stores.default, stores.personal), leading, strict=True)):
        schema = store.read(lambda snapshot: snapshot.schema)
        for record in records:
            about = record["subject"]
            parts = passages.passages(record, schema)
            shared = ((number, text, asked.intersection(words.stems(f"{about} {text}"))) for text in parts)
            texts.append(max(shared, key=lambda each: len(each[2]), default=(number, about, set[str]())))
    # A word that most of the hits have says less.
    weights = {stem: log(1 + len(texts) / max(1, sum(stem in own for _, _, own in texts))) for stem in asked}
    scores = [sum(weights[stem] for stem in own) / (sum(weights.values()) or 1) for _, _, own in texts]
    if mode != "keyword" and (near := _similarities(stores.personal, query, [text for _, text, _ in texts])):
        share = 1.0 if mode == "vector" else MEANING_SHARE
        scores = [(1 - share) * by_word + share * by_sense for by_word, by_sense in zip(scores, near, strict=True)]
    strengths = [_LEAST_STRENGTH] * len(leading)
    for (number, _, _), score in zip(texts, scores, strict=True):
        strengths[number] = max(strengths[number], score)
    return strengths


def _similarities(store: Store, query: str, texts: Sequence[str]) -> list[float]:
    """By the model that the search has loaded. Empty if there is none."""
    if not texts or (name := store.read(chosen_embedder)) == NO_EMBEDDER:
        return []
    from pail.store.indexes.embedders import cosines, open_embedder

    try:
        embedder = open_embedder(store, name)
        vectors = embedder.embed([passages.query_passage(query), *texts], queries=1)
    except Unavailable:
        return []
    return [max(0.0, (one - embedder.zero) / (1 - embedder.zero)) for one in cosines(vectors[1:], vectors[0]).tolist()]


def _project_first(stores: Stores, hits: list[Belief], wanted: Filter) -> list[Belief]:
    """Before each personal one-valued fact comes the project's value, even if the query did not find that."""
    rivals_of = rivals(stores, [hit for hit in hits if hit.store == PERSONAL], wanted)
    found = {(hit.id, hit.identity): hit for hit in hits if hit.store == PROJECT}
    ordered: dict[object, Belief] = {}
    for hit in hits:
        for one in (*(rivals_of(hit) if hit.store == PERSONAL else ()), hit):
            known = one if one is hit else _scored(found.get((one.id, one.identity), one), hit.score)
            ordered.setdefault((one.store, one.id, one.identity), known)
    return list(ordered.values())
