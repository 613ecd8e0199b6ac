"""From a question to beliefs: the best matches, what they link to, and the newest first."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from pail.format.beliefs import Belief, Event
from pail.format.values import text_key, value_key, value_text
from pail.store.indexes import words
from pail.store.reading.selection import Filter, Filters
from pail.store.reading.store import Store
from pail.store.reading.together import within_limit
from pail.store.reading.view import View
from pail.store.search.about_user import about_the_user, asks_about_the_user
from pail.store.search.candidates import Search, check_query
from pail.store.search.documents import Document
from pail.store.search.hit_beliefs import HitBeliefs
from pail.store.search.later import LaterBeliefs
from pail.store.search.likeness import IndexedLikeness, Likeness
from pail.store.search.links import FACTS_PER_LINK, linked
from pail.store.search.matched_part import matched_part
from pail.store.search.relevance import relevant
from pail.store.search.remarks import Remarks, unknown_names

MAX_TIMELINES = 10
MIN_RANKED = 4  # So that a short list starts as a longer one would.


def answer(
    store: Store,
    view: View,
    agents: Sequence[str],
    query: str,
    filters: Filters,
    *,
    mode: str,
    limit: int,
    past: bool,
    trim: bool = False,
) -> list[Belief]:
    """Search, and tell what there is to say beside the hits."""
    remarks = Remarks()
    wanted, choose = Filter(filters, view.now), partial(relevant, query) if trim else None
    found = search(store, view, agents, query, wanted, mode, limit, past=past, remarks=remarks, choose=choose)
    for notice in remarks.notices():
        store.warn(notice)
    return found


def search(
    store: Store,
    view: View,
    agents: Sequence[str],
    query: str,
    wanted: Filter,
    mode: str,
    limit: int,
    *,
    past: bool = False,
    remarks: Remarks | None = None,
    choose: Callable[[list[Belief], Callable[[str], Likeness]], list[Belief]] | None = None,
) -> list[Belief]:
    """With `past`, a question about a past time gets what held then. With `remarks`, unknown names are looked for.

    `choose` picks among the hits, before their later beliefs are added.
    """
    check_query(query, mode)
    if asks_about_the_user(query) and wanted.subject is None:
        return about_the_user(view, agents, wanted, limit)
    searching = Search(store, view, agents, query, wanted, mode)
    hit_beliefs = HitBeliefs(view, searching.when.past_spans, past=past)

    def beliefs_for(document: Document) -> list[Belief]:
        return list(filter(wanted.admits, hit_beliefs.beliefs(document.record)))

    def search_in(question: str, subject: str) -> list[Belief]:
        narrowed = Filter({"subject": subject}, view.now)
        return Search(store, view, agents, question, narrowed, mode).best(beliefs_for, 2 * FACTS_PER_LINK)

    found = searching.best(beliefs_for, max(limit, MIN_RANKED) if limit else 0)
    if wanted.subject is None:
        found += [*linked(searching.corpus, found, query, searching.keywords, search_in)]
    if wanted.predicate is not None and view.snapshot.has_rules:
        from pail.store.reasoning.answers import with_derived

        found += _matching(query, with_derived(view, agents, wanted, iter(())))
    best: dict[object, Belief] = {}
    for belief in sorted(found, key=lambda belief: -(belief.score or 0)):
        best.setdefault((belief.id, belief.identity), belief)
    meanings = searching.meanings
    likeness_for = cache(lambda agent: IndexedLikeness(store, view, agent, meanings))
    top, found = max((belief.score or 0 for belief in found), default=0) or 1, list(best.values())
    found = choose(found, likeness_for) if choose else found
    if found and not searching.when.is_all_asked:
        scores = {one: score / top for one, score in searching.scores.items()}
        scores |= {record["id"]: (hit.score or 0) / top for hit in found for record in hit.records[-1:]}
        found = LaterBeliefs(view, likeness_for, scores).with_later(found, wanted.admits, limit)
    found = within_limit(found, limit)
    if remarks:
        remarks.unknown_names = unknown_names(query, searching.keywords)
        shown = [searching.documents[belief.id] for belief in found if belief.id in searching.documents]
        remarks.guesses = searching.keywords.guesses_in(shown)
        remarks.left_out_past = bool(hit_beliefs.hidden)
    for belief in found:
        if (document := searching.documents.get(belief.id)) and document.text == belief.value:
            belief.match = matched_part(document, searching.keywords, meanings)
    return found


def _matching(query: str, derived: Iterator[Belief]) -> Iterator[Belief]:
    """No index holds what rules conclude, so it is scored by the share of the query's words that it has."""
    asked = {stem for plain, stem in words.word_pairs(query) if plain not in words.STOP_WORDS}
    for belief in derived:
        if shared := asked.intersection(words.stems(f"{belief.subject} {belief.predicate} {value_text(belief.value)}")):
            belief.score = round(len(shared) / len(asked), 4)
            yield belief


def search_history(
    store: Store, view: View, agents: Sequence[str], query: str, wanted: Filter, mode: str
) -> list[Event]:
    """The timelines of the best matches, ended and forgotten ones too."""
    check_query(query, mode)
    searching = Search(store, view, agents, query, wanted, mode, past=True)
    found = searching.best(lambda document: [b] if (b := view.belief_of(document.record)) else [], MAX_TIMELINES)
    found = [belief for belief in found if (belief.score or 0) >= (found[0].score or 0) / 2]
    events: dict[object, Event] = {}
    for agent, subject, predicate in dict.fromkeys((b.agent, text_key(b.subject), b.predicate) for b in found):
        # Each value of a many-valued predicate has a timeline of its own.
        values = {
            value_key(b.value)
            for b in found
            if (b.agent, text_key(b.subject), b.predicate) == (agent, subject, predicate)
        }
        for member in view.schema.family(predicate):
            for event in view.events(agent, subject, member):
                about = {value_key(value) for value in (event.value, *event.ended) if value is not None}
                if not view.schema.holds_many(member) or about & values:
                    events[event.id, event.change, event.predicate, str(event.value)] = event
    return list(events.values())
