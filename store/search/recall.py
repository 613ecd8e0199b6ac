"""Search: indexes propose documents, the ranking orders them, and the fold says which beliefs they lead to."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy

from pail.format.beliefs import ACTIVE, Belief, Event
from pail.format.errors import Refused, excerpt
from pail.format.records import Record, fold_order
from pail.format.values import check_text, text_key, value_key, value_text
from pail.store.indexes import words
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.documents import Corpus, Document
from pail.store.search.keywords import SAME_AS, Keywords
from pail.store.search.leads import Leads
from pail.store.search.newest_first import CLOSE_HITS, newest_first
from pail.store.search.opening import open_meanings
from pail.store.search.ranking import Ranking
from pail.store.search.updates import open_updates

MODES = ("hybrid", "keyword", "vector")
FIRST_CANDIDATES = 48
WIDENING = 4
# The best candidates bring their neighbours in the thread with them.
SEEDS, REACH = 24, 4
# A match on an ended value counts this much for the belief that holds in its place.
SUCCESSOR_WEIGHT = 0.9
MAX_VECTOR_READS = 24
MAX_ALIAS_HOPS = 3
MAX_TIMELINES = 10


def search(
    store: Store, view: View, agents: Sequence[str], query: str, wanted: Filter, mode: str, limit: int
) -> list[Belief]:
    leads = Leads(view)

    def holding(record: Record) -> Belief | None:
        current = leads.holding(record)
        return current if current and wanted.admits(current) else None

    searching = _Search(store, view, agents, query, wanted, mode)
    # A short list must start as a longer one would, and the first few hits may change places.
    count = max(limit, CLOSE_HITS) if limit else 0
    found = searching.best(holding, count)
    if wanted.predicate is not None and view.snapshot.has_rules:
        from pail.store.reasoning.answers import with_derived

        found += _matching(query, with_derived(view, agents, wanted, iter(())))
    found = sorted(found, key=lambda belief: -(belief.score or 0))[:count]
    meanings = searching.meanings
    updates = {a: open_updates(store, view, a, by_meaning=bool(meanings), meanings=meanings) for a in agents}
    return newest_first(found, query, updates, wanted.admits)[:limit]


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
    found = _Search(store, view, agents, query, wanted, mode, past=True).best(view.belief_of, MAX_TIMELINES)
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


class _Search:
    def __init__(
        self,
        store: Store,
        view: View,
        agents: Sequence[str],
        query: str,
        wanted: Filter,
        mode: str,
        *,
        past: bool = False,
    ) -> None:
        if mode not in MODES:
            raise Refused(f"unknown mode {excerpt(mode)}", "use " + ", ".join(MODES), "bad_mode")
        if not isinstance(query, str) or not query.strip():
            raise Refused("the query is empty", "give some words, or leave it out to see everything", "bad_query")
        check_text(query, "query")
        wanted.follow_renames(view, agents)
        wanted.bind(view.schema)
        self._view, self._query, self._mode = view, query, mode
        self._corpus = Corpus(view, agents, wanted, past=past)
        self._keywords = Keywords(store, self._corpus, query)
        self._add_aliases()
        self.meanings = None
        if mode != "keyword" and self._keywords.documents and self._keywords.words:
            self.meanings = open_meanings(store, self._corpus, " ".join([query, *self._keywords.aliases]), mode)
        self._ranking = Ranking(
            query, self._keywords, by_keyword=mode != "vector" or not self.meanings, by_meaning=bool(self.meanings)
        )

    def _add_aliases(self) -> None:
        """Widen the query by the other names of the subjects that it names."""
        keywords, aliases = self._keywords, self._keywords.aliases
        for _ in range(MAX_ALIAS_HOPS if keywords.holders(words.predicate_word(SAME_AS)) else 0):
            known = len(aliases)
            for document in keywords.propose(FIRST_CANDIDATES, SAME_AS, anywhere=True)[0]:
                named = keywords.names(document.subject_stems), keywords.names(document.stems)
                if document.record["predicate"] == SAME_AS and named[0] != named[1]:
                    belief = self._view.belief_of(document.record)
                    if belief and belief.status == ACTIVE:
                        aliases.append(document.text if named[0] else belief.subject)
                        keywords.add(aliases[-1])
            if len(aliases) == known:
                break

    def best(self, lead: Callable[[Record], Belief | None], limit: int) -> list[Belief]:
        """Widen the search until it has `limit` results or there is no more to find, so that nothing starves it."""
        results: dict[object, Belief] = {}
        for documents in self._rounds(max(FIRST_CANDIDATES, 2 * limit)) if limit else ():
            results = {}
            scored = zip(self._ranking.scores(documents), documents, strict=True)
            for score, document in sorted(scored, key=lambda each: (each[0], fold_order(each[1].record)), reverse=True):
                if score <= 0 or (len(results) >= limit and score <= _scores(results)[limit - 1]):
                    break
                if self._corpus.admits(document) and (result := lead(document.record)):
                    is_own = value_key(result.value) == value_key(document.record["value"])
                    score = round(score * (1 if is_own else SUCCESSOR_WEIGHT), 4)
                    identity = (result.id, result.identity)
                    if identity not in results or score > (results[identity].score or 0):
                        results[identity] = copy(result)
                        results[identity].score = score
            if len(results) >= limit:
                break
            for result in results.values():
                if result.status == ACTIVE:
                    self._corpus.settle(result)
        return sorted(results.values(), key=lambda belief: -(belief.score or 0))[:limit]

    def _rounds(self, count: int) -> Iterator[list[Document]]:
        """Ever more candidates."""
        corpus, keywords, meanings, ranking = self._corpus, self._keywords, self.meanings, self._ranking
        if not keywords.words:
            yield self._holding_symbols()
            return
        few = corpus.all_if_few()
        pool = {document.place: document for document in few or ()}
        more, effort = True, 1
        while more:
            found, more = keywords.propose(count, corpus.wanted.predicate) if ranking.by_keyword else ([], False)
            if meanings:
                near, more_near = meanings.propose(count, effort, ranking.similarity_floor)
                found, more = found + near, more or more_near
            pool.update((document.place, document) for document in found)
            leading = self._measured(list(pool.values()))
            for seed in [document for document in leading if "thread" in document.record][: SEEDS * effort]:
                pool.update((document.place, document) for document in corpus.around(seed, REACH))
            if meanings:
                meanings.measure(list(pool.values()), max_reads=0)
            yield list(pool.values())
            count, effort, more = count * WIDENING, effort * WIDENING, more and few is None

    def _measured(self, documents: list[Document]) -> list[Document]:
        """In order of what each has by itself."""
        if self.meanings:
            documents.sort(key=self._ranking.keyword_score, reverse=True)
            self.meanings.measure(documents, max_reads=MAX_VECTOR_READS)
        scored = zip(self._ranking.own_scores(documents), documents, strict=True)
        return [each[1] for each in sorted(scored, key=lambda e: (e[0], fold_order(e[1].record)), reverse=True)]

    def _holding_symbols(self) -> list[Document]:
        """A query such as * or ( has no word that an index could hold, so the values are read."""
        corpus, symbols = self._corpus, text_key(self._query)
        found = [document for document in corpus.recent() if symbols in text_key(document.text)]
        for segment in corpus.segments.values():
            for place, record in corpus.in_blocks(segment, range(segment.blocks)):
                if "op" not in record and symbols in text_key(value_text(record["value"])):
                    found += filter(None, [corpus.document(place, record)])
        return found


def _scores(results: dict[object, Belief]) -> list[float]:
    return sorted((belief.score or 0 for belief in results.values()), reverse=True)
