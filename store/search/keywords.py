"""A query's words: how rare each is in the whole store, which documents hold them, and how much."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from pail.format.records import NOTE
from pail.format.values import text_key
from pail.store.indexes import words
from pail.store.indexes.keyword_index import KeywordIndex, idf, open_keywords
from pail.store.reading.store import Store
from pail.store.search.documents import Corpus, Document, Place

SAME_AS = "same_as"
MAX_QUERY_WORDS = 64
MIN_PREFIX_CHARS = 3
MAX_COMPLETIONS = 16
# A word this common is what was meant, and is not taken for the start of another.
MAX_HOLDERS_TO_COMPLETE = 1000
# What counts for less than the word itself in the value.
COMPLETION_WEIGHT = 0.4
DESCRIPTION_WEIGHT = 0.7
# Rarity is judged as if the store had this many more documents. In a store of three, no word is rare.
UNSEEN_DOCUMENTS = 30
_FILLERS = frozenset({"use", "someon", "someth"})  # Stems that any description may have.
_ENDINGS = ("ments", "ations", "ings", "ness", "ities", "ization")


class Word:
    """One word of the query. `forms` are the stems that count as it, and `predicates` those that it describes."""

    def __init__(self, stem: str) -> None:
        self.stem = stem
        self.forms = {stem: 1.0} | dict.fromkeys(words.other_forms(stem), 1.0)
        self.predicates: dict[str, float] = {}
        self.holders = 0
        self.weight = 0.0


class _RecentIndex:
    """The WAL's documents by their words. It is short, so this is made on the spot."""

    def __init__(self, corpus: Corpus) -> None:
        self.positions: dict[str, list[int]] = {}
        self.documents = 0
        for position, (_, _, record) in enumerate(corpus.snapshot.recent):
            if "op" not in record:
                self.documents += 1
                for stem in set(words.stemming().analyze(words.indexed_text(record))):
                    self.positions.setdefault(stem, []).append(position)

    def holders(self, word: str) -> int:
        return len(self.positions.get(word, ()))

    def words_with_prefix(self, prefix: str, limit: int) -> list[str]:
        found = [word for word in self.positions if word.startswith(prefix)]
        return sorted(found, key=lambda word: (-self.holders(word), word))[:limit]


class Keywords:
    def __init__(self, store: Store, corpus: Corpus, query: str) -> None:
        self._corpus = corpus
        self._indexes = _open_indexes(store, corpus)
        derived = corpus.snapshot.derived
        if _RecentIndex not in derived:
            derived[_RecentIndex] = _RecentIndex(corpus)
        self._recent: _RecentIndex = derived[_RecentIndex]
        self._all: list[KeywordIndex | _RecentIndex] = [self._recent, *self._indexes.values()]
        self.documents = sum(index.documents for index in self._all)
        self.words: list[Word] = []
        self.aliases: list[str] = []  # Other names of the subjects that the query names.
        self.stems: set[str] = set()  # Stop words too.
        # us-east-1, Fly.io and 3.10 are searched as their parts, and a text that has one whole is lifted.
        self.identifiers = re.findall(r"\b\w+(?:[-./:@_]\w+)+", text_key(query))[:MAX_QUERY_WORDS]
        self._counts: dict[Place, list[float]] = {}
        self.add(query)

    def add(self, text: str) -> None:
        pairs = words.word_pairs(text)
        self.stems.update(stem for _, stem in pairs)
        # Will, May and IT are words when they are written so, and so is the "us" of us-east-1.
        marked = re.findall(r"(?<=\w )(?:[A-Z]\w+)", text) + self.identifiers
        ignored = (words.STOP_WORDS | {"user"}).difference(words.plain_words(" ".join(marked)))
        # The last character of an unspaced run stands alone only for the index's sake.
        paired = {plain[-1] for plain, _ in pairs if len(plain) == 2 and words.is_unspaced(plain)}
        chosen = {stem: plain for plain, stem in pairs if plain not in ignored and plain not in paired}
        known = {word.stem for word in self.words}
        for stem, plain in list((chosen or {stem: plain for plain, stem in pairs}).items())[:MAX_QUERY_WORDS]:
            if stem not in known:
                self.words.append(self._word(stem, plain))
        self._counts.clear()

    def holders(self, stem: str) -> int:
        return sum(index.holders(stem) for index in self._all)

    def _word(self, stem: str, plain: str) -> Word:
        word = Word(stem)
        word.holders = sum(map(self.holders, word.forms))
        is_character = len(plain) == 1 and words.is_unspaced(plain)
        if is_character or (
            len(plain) >= MIN_PREFIX_CHARS and word.holders <= MAX_HOLDERS_TO_COMPLETE and not plain.isdigit()
        ):
            found = {other for index in self._all for other in index.words_with_prefix(plain, MAX_COMPLETIONS)}
            if not word.holders:
                # "deploym" starts no stem, as the stem of "deployment" is shorter.
                cuts = range(max(4, len(plain) - 6), len(plain))
                found.update(plain[:at] for at in cuts if any(ending.startswith(plain[at:]) for ending in _ENDINGS))
            counts = {other: count for other in found - {*word.forms, "user"} if (count := self.holders(other))}
            share = COMPLETION_WEIGHT if word.holders and not is_character else 1.0
            for other in sorted(counts, key=lambda other: (-counts[other], other))[:MAX_COMPLETIONS]:
                word.forms[other] = share
                word.holders += round(share * counts[other])
        for predicate, name, description in self._predicates:
            if any(form in name or (len(plain) > 3 and any(n.startswith(plain) for n in name)) for form in word.forms):
                word.predicates[predicate] = 1.0
            elif not description.isdisjoint(word.forms):
                word.predicates[predicate] = DESCRIPTION_WEIGHT
        word.holders += sum(self.holders(words.predicate_word(predicate)) for predicate in word.predicates)
        word.weight = idf(word.holders, self.documents + UNSEEN_DOCUMENTS)
        return word

    @cached_property
    def _predicates(self) -> list[tuple[str, set[str], set[str]]]:
        """Each predicate in use, with the stems of its name and of its description."""
        corpus = self._corpus
        counts = corpus.snapshot.predicate_counts()
        names = sorted({name for agent in corpus.agents for name in counts.get(agent, ())} - {NOTE, ""})
        return [(n, set(words.stems(n)), set(words.stems(corpus.view.schema[n].description)) - _FILLERS) for n in names]

    def counts(self, document: Document) -> list[float]:
        """How often the document has each word, in its value and its predicate."""
        counts = self._counts.get(document.place)
        if counts is None:
            stems, predicate = document.stems, document.record["predicate"]
            count = Counter(stems).__getitem__ if len(stems) > 200 else stems.count
            counts = self._counts[document.place] = [
                sum(share * count(form) for form, share in word.forms.items()) + word.predicates.get(predicate, 0.0)
                for word in self.words
            ]
        return counts

    def subject_counts(self, document: Document) -> list[float]:
        return [max(word.forms.get(stem, 0.0) for stem in document.subject_stems or [""]) for word in self.words]

    def names(self, stems: list[str]) -> bool:
        """Whether the query has every word of a name."""
        return bool(stems) and self.stems.issuperset(stems)

    def propose(self, limit: int, predicate: str | None, *, anywhere: bool = False) -> tuple[list[Document], bool]:
        """Likely matches, and whether there may be more. `anywhere` looks beyond the wanted subject."""
        weights: dict[str, float] = {}
        for word in self.words:
            for stem, share in _index_words(word):
                weights[stem] = weights.get(stem, 0.0) + share * word.weight
        # tantivy's BM25 can put a long note behind thousands of short facts, though it alone has a rare word.
        rare = {
            stem: weights[stem] for word in self.words if word.holders <= limit // 8 for stem, _ in _index_words(word)
        }
        required = None if predicate is None else words.predicate_word(predicate)
        places: list[Place] = [("", at) for stem in weights for at in self._recent.positions.get(stem, ())]
        ranked: list[tuple[float, Place]] = []
        for name, index in self._indexes.items():
            ranges = None if anywhere else self._corpus.ranges(self._corpus.segments[name])
            if ranges != []:
                ranked += [(score, (name, at)) for score, at in index.best(weights, ranges or (), required, limit)]
                places += [(name, at) for _, at in index.best(rare, ranges or (), required, limit)]
        places += [place for _, place in sorted(ranked, key=lambda hit: (-hit[0], hit[1]))[:limit]]
        documents = map(self._corpus.document, sorted(set(places)))
        return [document for document in documents if document], len(ranked) >= limit

    def index_words(self, stem: str) -> list[str]:
        """The stem, and what stands in the index for each predicate that has it in its name."""
        return [stem, *(words.predicate_word(predicate) for predicate, name, _ in self._predicates if stem in name)]

    def holding(self, weights: dict[str, float], limit: int) -> list[Place]:
        """The documents with the most of these stems, by weight: at most `limit` from each index."""
        held: dict[int, float] = {}
        for stem, weight in weights.items():
            for position in self._recent.positions.get(stem, ()):
                held[position] = held.get(position, 0.0) + weight
        ranked = (("", at) for at in sorted(held, key=lambda at: (held[at], at), reverse=True))
        places: list[Place] = list(islice(filter(self._corpus.document, ranked), limit))
        for name, index in self._indexes.items():
            ranges = self._corpus.ranges(self._corpus.segments[name])
            if ranges != []:
                places += [(name, at) for _, at in index.best(weights, ranges or (), None, limit)]
        return places


def _index_words(word: Word) -> Iterator[tuple[str, float]]:
    yield from word.forms.items()
    yield from ((words.predicate_word(predicate), share) for predicate, share in word.predicates.items())


def _open_indexes(store: Store, corpus: Corpus) -> dict[str, KeywordIndex]:
    kept: dict[str, KeywordIndex] = store.resources.get(KeywordIndex, {})
    indexes = {name: kept.get(name) or open_keywords(store, segment) for name, segment in corpus.segments.items()}
    store.resources[KeywordIndex] = indexes
    return indexes
