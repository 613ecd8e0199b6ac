"""From a question to beliefs: the best matches, what they link to, and the newest first."""

from collections.abc import Iterator, Sequence

from pail.format.beliefs import Belief, Event
from pail.format.values import text_key, value_key, value_text
from pail.store.indexes import words
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.about_user import about_the_user, asks_about_the_user
from pail.store.search.candidates import Search, check_query
from pail.store.search.documents import Document
from pail.store.search.leads import Leads
from pail.store.search.links import FACTS_PER_LINK, linked
from pail.store.search.matched_part import matched_part
from pail.store.search.newest_first import CLOSE_HITS, newest_first
from pail.store.search.remarks import Remarks
from pail.store.search.strangers import Strangers
from pail.store.search.updates import open_updates

MAX_TIMELINES = 10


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
) -> list[Belief]:
    """With `past`, a question about a past time gets what held then. With `remarks`, unknown names are looked for."""
    check_query(query, mode)
    if asks_about_the_user(query) and wanted.subject is None:
        return about_the_user(view, agents, wanted, limit)
    searching = Search(store, view, agents, query, wanted, mode)
    leads = Leads(view, searching.when.past_spans, past=past)
    strangers = Strangers(query if remarks else "", searching.keywords)

    def lead(document: Document) -> list[Belief]:
        return list(filter(wanted.admits, leads.beliefs(document.record))) if strangers.allow(document) else []

    def search_in(question: str, subject: str) -> list[Belief]:
        narrowed = Filter({"subject": subject}, view.now)
        return Search(store, view, agents, question, narrowed, mode).best(lead, 2 * FACTS_PER_LINK)

    # A short list must start as a longer one would, and the first few hits may change places.
    count = max(limit, CLOSE_HITS) if limit else 0
    # What a stranger rules out is most of the store, which is not searched to its end for the rest.
    found = searching.best(lead, count, widen=not strangers.is_topic_unknown)
    if wanted.subject is None:
        found += [*linked(searching.corpus, found, query, searching.keywords, search_in)]
    if wanted.predicate is not None and view.snapshot.has_rules and not strangers.is_topic_unknown:
        from pail.store.reasoning.answers import with_derived

        found += _matching(query, with_derived(view, agents, wanted, iter(())))
    best: dict[object, Belief] = {}
    for belief in sorted(found, key=lambda belief: -(belief.score or 0)):
        best.setdefault((belief.id, belief.identity), belief)
    meanings = searching.meanings
    # The signs of an update were weighed for English. In another language, any two notes are alike in meaning.
    by_meaning = bool(meanings) and searching.keywords.language.is_english
    updates = {a: open_updates(store, view, a, by_meaning=by_meaning, meanings=meanings) for a in agents}
    found = list(best.values())[:count]
    if not searching.when.is_all_asked:
        found = newest_first(found, query, updates, wanted.admits)
    if remarks:
        remarks.strangers = {name: strangers.nearest(name) for name in strangers.names}
        shown = [searching.documents[belief.id] for belief in found[:limit] if belief.id in searching.documents]
        remarks.guesses = searching.keywords.guesses_in(shown)
        remarks.left_out_past = bool(leads.hidden)
    for belief in found[:limit]:
        if (document := searching.documents.get(belief.id)) and document.text == belief.value:
            belief.match = matched_part(document, searching.keywords, meanings)
    return found[:limit]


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
