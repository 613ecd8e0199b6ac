"""One search: indexes propose documents, ever more of them, until the ranking has enough that lead to a belief."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Refused, excerpt
from pail.format.records import TURN, fold_order
from pail.format.values import check_text, text_key, value_key, value_text
from pail.store.indexes import words
from pail.store.indexes.settings import DEFAULT_EMBEDDER, chosen_embedder
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search import standing
from pail.store.search.asked_time import LOOKING_BACK, When
from pail.store.search.documents import Corpus, Document
from pail.store.search.keywords import SAME_AS, Keywords
from pail.store.search.opening import open_meanings
from pail.store.search.query_words import focus_of
from pail.store.search.ranking import Ranking

MODES = ("hybrid", "keyword", "vector")
FIRST_CANDIDATES = 48
WIDENING = 4
# The best candidates bring their neighbours in the thread with them.
SEEDS, REACH = 24, 4
# A match on another value counts this much for the belief that is returned in its place.
SUCCESSOR_WEIGHT = 0.9
# A stated belief goes before all turns if it has these shares of the best turn's score and of the best stated one's.
FAIR_AGAINST_TURN, FAIR_AGAINST_STATED = 0.1, 0.5
DAY_NUMBER_WEIGHT = 0.02
MAX_VECTOR_READS = 24
MAX_ALIAS_HOPS = 3

# Takes a document that matched, and gives the beliefs to return for it.
BeliefsFor = Callable[[Document], Sequence[Belief]]


def check_query(query: object, mode: str) -> None:
    if mode not in MODES:
        raise Refused(f"unknown mode {excerpt(mode)}", "use " + ", ".join(MODES), "bad_mode")
    if not isinstance(query, str) or not query.strip():
        raise Refused("the query is empty", "give some words, or leave it out to see everything", "bad_query")
    check_text(query, "query")


class Search:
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
        """With `past`, ended records are candidates however many there are."""
        wanted.follow_renames(view, agents)
        wanted.bind(view.schema)
        self._view, self._query, self.when = view, query, When(query, view.now)
        self.corpus = Corpus(view, agents, wanted, past=past or self.when.is_all_asked)
        self.keywords = keywords = Keywords(store, self.corpus, self.when.searched_text)
        self._is_for_history = past
        self.documents: dict[str, Document] = {}  # For each result's id, the one that led to it.
        self.scores: dict[str, float] = {}  # By the id of each record that was ranked.
        for word in keywords.words:
            word.weight *= DAY_NUMBER_WEIGHT if word.stem in self.when.day_stems else 1
        self._add_aliases()
        self.meanings = None
        knows_only_english = mode == "hybrid" and chosen_embedder(view.snapshot) == DEFAULT_EMBEDDER
        # To an English model, any two texts in another script are alike.
        is_meaningful = (keywords.language.is_latin or not knows_only_english) and not self.when.is_all_asked
        if mode != "keyword" and keywords.documents and keywords.words and is_meaningful:
            guesses = [word.guess for word in keywords.words if word.guess]
            focus = " ".join([focus_of(query, self.corpus.has_subject), *guesses]).strip()
            asked = " ".join([query, *keywords.aliases, *guesses])
            self.meanings = open_meanings(store, self.corpus, asked, mode, focus)
        self._ranking = Ranking(
            query,
            keywords,
            self.when,
            by_keyword=mode != "vector" or not self.meanings,
            by_meaning=bool(self.meanings),
            knows_only_english=knows_only_english,
        )

    def _add_aliases(self) -> None:
        """Widen the query by the other names of the subjects that it names."""
        keywords, aliases = self.keywords, self.keywords.aliases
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

    def best(self, beliefs_for: BeliefsFor, limit: int) -> list[Belief]:
        """Widen the search until it has `limit` results or there is no more to find, so that nothing starves it."""
        results: dict[object, Belief] = {}
        for documents in self._rounds(max(FIRST_CANDIDATES, 2 * limit)) if limit else ():
            results = {}
            scored = list(zip(_turns_last(documents, self._ranking.scores(documents)), documents, strict=True))
            self.scores = {document.record["id"]: score for score, document in scored}
            for score, document in sorted(scored, key=lambda each: (each[0], fold_order(each[1].record)), reverse=True):
                if score <= 0 or (len(results) >= limit and score <= _scores(results)[limit - 1]):
                    break
                led = beliefs_for(document) if self.corpus.admits(document) else ()
                for result, share in zip(led, self._shares(document, led), strict=True):
                    own_score, identity = round(score * share, 4), (result.id, result.identity)
                    if share and (identity not in results or own_score > (results[identity].score or 0)):
                        results[identity], self.documents[result.id] = copy(result), document
                        results[identity].score = own_score
            if len(results) >= limit:
                break
            for result in results.values():
                if result.status == ACTIVE or not self._is_for_history:
                    self.corpus.settle(result)
        return sorted(results.values(), key=lambda belief: -(belief.score or 0))[:limit]

    def _shares(self, document: Document, beliefs: Sequence[Belief]) -> list[float]:
        """How much of a document's score each belief gets. What is left of a note gets what its own words earn."""
        own = [value_key(belief.stated) == value_key(document.record["value"]) for belief in beliefs]
        left = next((b for b, is_own in zip(beliefs, own, strict=True) if is_own and b.ended_parts), None)
        if left is None or self._is_for_history or not (whole := self._ranking.keyword_score(document)):
            return [1.0 if is_own else SUCCESSOR_WEIGHT for is_own in own]
        rest = Document((f"left of {document.place[0]}", document.place[1]), document.record | {"value": left.value})
        share = min(1.0, self._ranking.keyword_score(rest) / whole)
        return [share if is_own else SUCCESSOR_WEIGHT * (1 - share) for is_own in own]

    def _rounds(self, count: int) -> Iterator[list[Document]]:
        """Ever more candidates."""
        corpus, keywords, meanings, ranking = self.corpus, self.keywords, self.meanings, self._ranking
        if not keywords.words and not self.when:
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
            if self.when:
                dated, more_dated = keywords.propose_of_days(self.when.days(), count)
                telling = keywords.propose_of_days(self.when.days(after=True), count, LOOKING_BACK)[0]
                found, more = found + dated + telling, more_dated or (more and not self.when.is_all_asked)
            pool.update((document.place, document) for document in found)
            leading = self._measured(list(pool.values()))
            for seed in [document for document in leading if "thread" in document.record][: SEEDS * effort]:
                pool.update((document.place, document) for document in corpus.around(seed, REACH))
            if meanings:
                cued = keywords.propose_with(standing.CUES, standing.CANDIDATES)
                cued = [document for document in cued if standing.least_similarity(document)]
                meanings.measure(cued, max_reads=standing.CANDIDATES)
                pool.update((document.place, document) for document in cued)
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
        corpus, symbols = self.corpus, text_key(self._query)
        found = [document for document in corpus.recent() if symbols in text_key(document.text)]
        for segment in corpus.segments.values():
            for place, record in corpus.in_blocks(segment, range(segment.blocks)):
                if "op" not in record and symbols in text_key(value_text(record["value"])):
                    found += filter(None, [corpus.document(place, record)])
        return found


def _turns_last(documents: Sequence[Document], scores: list[float]) -> list[float]:
    """The turns of chats keep their order, below every stated belief that is a fair match."""
    is_turn = [document.record.get("kind") == TURN for document in documents]
    best_turn = max((score for score, turn in zip(scores, is_turn, strict=True) if turn), default=0.0)
    stated = sorted((score for score, turn in zip(scores, is_turn, strict=True) if not turn), reverse=True)
    fair = [
        score for score in stated if score >= max(FAIR_AGAINST_TURN * best_turn, FAIR_AGAINST_STATED * stated[0]) > 0
    ]
    if not best_turn or not fair:
        return scores
    share = min(1.0, 0.95 * fair[-1] / best_turn)
    return [score * share if turn else score for score, turn in zip(scores, is_turn, strict=True)]


def _scores(results: dict[object, Belief]) -> list[float]:
    return sorted((belief.score or 0 for belief in results.values()), reverse=True)
