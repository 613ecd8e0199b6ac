"""How alike two assertions are, by their words and their vectors, in any language. It says nothing of which is true."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from heapq import nlargest
from math import ceil, fsum, sqrt
from typing import TYPE_CHECKING

from pail.format.language.sentences import sentences
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record, fold_order, sort_key
from pail.format.values import value_text
from pail.store.indexes import words
from pail.store.indexes.words import rarity
from pail.store.reading.pairs import IS_LEFT
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.documents import Corpus, Place
from pail.store.search.keywords import MIN_INFLECTED_CHARS, Keywords

if TYPE_CHECKING:
    from pail.store.search.meanings import Directions, Meanings

MEANING_SHARE = 0.6
FEW_NOTES, LIKENESS_AMONG_FEW = 10, 0.3  # So few cannot show that "the" and "is" are common.
MAX_SEARCHED_WORDS = 12
MAX_REPEATS = 4000
MAX_READ_CHARS = 2000
MAX_COMPARED_SENTENCES = 3
MIN_SIMILARITY = 0.1
SAME_START_SHARE = 0.65
# A shorter word counts for less: in every language those are mostly grammar, which a small store cannot show.
FULL_WORD_BYTES = 5


def compared_stems(text: str) -> list[str]:
    """The stemmer leaves other scripts alone, so their words lose their endings by length."""
    return [stem if stem.isascii() else stem[:MIN_INFLECTED_CHARS] for stem in words.stems(text)]


class _Words:
    def __init__(self, record: Record) -> None:
        self._text = value_text(record["value"])[:MAX_READ_CHARS]
        about = "" if record["subject"] == DEFAULT_SUBJECT else record["subject"]
        self._about = frozenset(
            compared_stems(about if record["predicate"] == NOTE else f"{about} {record['predicate']}")
        )
        self.in_order = [*sorted(self._about), *compared_stems(self._text)]
        self.all = frozenset(self.in_order)

    @cached_property
    def without_numbers(self) -> frozenset[str]:
        return frozenset(stem for stem in self.all if not stem[0].isdigit())

    @cached_property
    def by_sentence(self) -> list[frozenset[str]]:
        spans = sentences(self._text)
        return [self._about.union(compared_stems(self._text[a:b])) for a, b in spans] if len(spans) > 1 else [self.all]


class Likeness:
    """Among some given records, by their words alone. It opens no index."""

    has_meanings = False

    def __init__(self, records: Iterable[Record]) -> None:
        self._words: dict[tuple[str, object], _Words] = {}
        self._weights: dict[str, float] = {}
        self._sizes: dict[frozenset[str], float] = {}
        self._holding: dict[str, list[Record]] = {}
        self._sharing: dict[frozenset[str], list[Record]] = {}
        for record in sorted(records, key=fold_order):
            for stem in self._words_of(record).all:
                self._holding.setdefault(stem, []).append(record)
        self.documents = len(self._words)

    def nearest(self, record: Record, count: int) -> list[tuple[float, Record]]:
        """The others that are most like it, each after its likeness, from 0 to 1. Some may have ended."""
        others = {other["id"]: other for other in self._propose(record, count) if other["id"] != record["id"]}
        found = ((self.between(record, other), other) for other in others.values())
        return nlargest(count, found, key=lambda each: (each[0], fold_order(each[1])))

    def are_worded_alike(self, one: Record, other: Record) -> bool:
        """Whether they differ only in their numbers, or only in their last few words."""
        mine, theirs = self._words_of(one), self._words_of(other)
        start = max(2, ceil(SAME_START_SHARE * max(len(mine.in_order), len(theirs.in_order))))
        has_same_start = len(mine.in_order) > start and mine.in_order[:start] == theirs.in_order[:start]
        return has_same_start or frozenset() != mine.without_numbers == theirs.without_numbers

    def more_like(self, records: Sequence[Record]) -> list[Record]:
        """These, and those with the words that all of them share. The latest first."""
        shared = frozenset.intersection(*(self._words_of(record).without_numbers for record in records))
        if shared not in self._sharing:
            stems = nlargest(MAX_SEARCHED_WORDS, sorted(shared), key=self._weight)
            self._sharing[shared] = (
                self._with_words(stems, min(MAX_REPEATS, *map(self._holders, stems))) if stems else []
            )
        by_id = {record["id"]: record for record in (*records, *self._sharing[shared])}
        return sorted(by_id.values(), key=fold_order, reverse=True)

    def between(self, one: Record, other: Record) -> float:
        """Of the whole texts, and as much of their closest sentences: a correction is often an aside."""
        mine, theirs = self._words_of(one), self._words_of(other)
        if shared := self._overlap(mine.all, theirs.all):
            ones, others = self._sentences_like(mine, theirs), self._sentences_like(theirs, mine)
            shared = (shared + max(self._overlap(a, b) for a in ones for b in others)) / 2
        similarity = self._similarity(one, other)
        return shared if similarity is None else MEANING_SHARE * similarity + (1 - MEANING_SHARE) * shared

    def _sentences_like(self, own: _Words, other: _Words) -> list[frozenset[str]]:
        if len(own.by_sentence) <= MAX_COMPARED_SENTENCES:
            return own.by_sentence
        return nlargest(MAX_COMPARED_SENTENCES, own.by_sentence, key=lambda one: self._overlap(one, other.all))

    def to_question(self, record: Record, question: str | None = None) -> float | None:
        """In meaning, if there are vectors. The question is that of the search, unless another is given."""
        return None

    def crowding(self, record: Record) -> float:
        """How like it is to those that are nearest to it in meaning. Without vectors, what any note may have."""
        return LIKENESS_AMONG_FEW * FEW_NOTES / (FEW_NOTES + self.documents)

    def shared_with(self, record: Record, text: str) -> tuple[float, frozenset[str]]:
        """How much a text overlaps with the closest of its sentences, and in which stems."""
        asked = frozenset(compared_stems(text))
        own = self._words_of(record)
        return max(
            ((self._overlap(asked, one), asked & one) for one in (own.all, *own.by_sentence)), key=lambda e: e[0]
        )

    def _words_of(self, record: Record) -> _Words:
        if (key := (record["id"], record["value"])) not in self._words:
            self._words[key] = _Words(record)
        return self._words[key]

    def _weight(self, stem: str) -> float:
        if stem not in self._weights:
            fullness = min(1.0, len(stem.encode()) / FULL_WORD_BYTES)
            self._weights[stem] = (fullness * rarity(max(1, self._holders(stem)), self.documents)) ** 2
        return self._weights[stem]

    def _size(self, stems: frozenset[str]) -> float:
        if stems not in self._sizes:
            self._sizes[stems] = fsum(map(self._weight, stems))
        return self._sizes[stems]

    def _overlap(self, one: frozenset[str], other: frozenset[str]) -> float:
        return (
            fsum(map(self._weight, shared)) / sqrt(self._size(one) * self._size(other))
            if (shared := one & other)
            else 0.0
        )

    def _rarest(self, record: Record) -> list[str]:
        """Of its words, those that best lead to others."""
        stems = sorted(self._words_of(record).all)
        return nlargest(MAX_SEARCHED_WORDS, stems, key=lambda stem: (self._holders(stem) > 1, self._weight(stem)))

    def _holders(self, stem: str) -> int:
        return len(self._holding.get(stem, ()))

    def _similarity(self, one: Record, other: Record) -> float | None:
        return None

    def _propose(self, record: Record, count: int) -> list[Record]:
        return self._with_words(self._rarest(record), count + 1)  # One more, for the record itself.

    def _with_words(self, stems: Sequence[str], count: int) -> list[Record]:
        return [other for stem in stems for other in self._holding.get(stem, ())[-count:]]


class IndexedLikeness(Likeness):
    """Among all of one agent's assertions."""

    def __init__(self, store: Store, view: View, agent: str, meanings: "Meanings | None") -> None:
        super().__init__(())
        self._corpus = Corpus(view, [agent], Filter({}, view.now))
        self._keywords = Keywords(store, self._corpus, "")
        self.documents, self._meanings, self.has_meanings = self._keywords.documents, meanings, meanings is not None
        self._counted = Counter[str]()
        self._places: dict[str, Place] = {}
        self._vectors: dict[tuple[str, object], Directions | None] = {}

    def _holders(self, stem: str) -> int:
        if stem not in self._counted:
            self._counted[stem] = sum(map(self._keywords.holders, self._keywords.index_words(stem)))
        return self._counted[stem]

    def _place(self, record: Record) -> Place | None:
        if record["id"] in self._places:
            return self._places[record["id"]]
        record = next((r for r in self._corpus.snapshot.stored_with_id(record["id"]) if "op" not in r), record)
        key, recent = sort_key(record), self._corpus.snapshot.recent
        position = bisect_left(recent, (key,))
        if position < len(recent) and recent[position][0] == key:
            return "", position
        for name, segment in self._corpus.segments.items():
            ordinal = segment.ordinal_of(key)
            if ordinal < segment.records and segment.record_at(ordinal)["id"] == record["id"]:
                return name, ordinal
        return None

    def _vectors_of(self, record: Record) -> "Directions | None":
        if self._meanings and (key := (record["id"], record["value"])) not in self._vectors:
            # What is left of a note has no stored vector.
            self._vectors[key] = self._meanings.directions(record, None if IS_LEFT in record else self._place(record))
        return self._vectors.get((record["id"], record["value"]))

    def to_question(self, record: Record, question: str | None = None) -> float | None:
        vectors = self._vectors_of(record)
        return vectors.similarity(self._meanings.asked(question)) if vectors and self._meanings else None

    def crowding(self, record: Record) -> float:
        vectors = self._vectors_of(record)
        return self._meanings.crowding(vectors) if vectors and self._meanings else super().crowding(record)

    def _similarity(self, one: Record, other: Record) -> float | None:
        mine, theirs = self._vectors_of(one), self._vectors_of(other)
        return None if mine is None or theirs is None else mine.similarity(theirs)

    def _propose(self, record: Record, count: int) -> list[Record]:
        found = super()._propose(record, count)
        if self._meanings and (vectors := self._vectors_of(record)):
            found += self._records_at(self._meanings.near(vectors.stored, self._corpus, count + 1, MIN_SIMILARITY))
        return found

    def _with_words(self, stems: Sequence[str], count: int) -> list[Record]:
        weights = {word: self._weight(stem) for stem in stems for word in self._keywords.index_words(stem)}
        return self._records_at(self._keywords.holding(weights, count))

    def _records_at(self, places: Iterable[Place]) -> list[Record]:
        documents = [document for place in places if (document := self._corpus.document(place))]
        self._places.update((document.record["id"], document.place) for document in documents)
        return [document.record for document in documents]
