"""Neighbours from the keyword index and the vectors of a whole store."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pail.format.records import Record, sort_key
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.documents import Corpus, Place
from pail.store.search.keywords import Keywords
from pail.store.search.neighbours import Neighbours
from pail.store.search.opening import open_meanings
from pail.store.search.wording import Wording

if TYPE_CHECKING:
    from pail.store.search.meanings import Directions, Meanings

MIN_SIMILARITY = 0.2


class IndexedNeighbours(Neighbours):
    def __init__(self, store: Store, view: View, agent: str, *, by_meaning: bool, meanings: "Meanings | None") -> None:
        super().__init__(())
        self._corpus = Corpus(view, [agent], Filter({}, view.now))
        self._keywords = Keywords(store, self._corpus, "")
        self._documents = self._keywords.documents
        if by_meaning and self._documents:
            self.meanings = meanings or open_meanings(store, self._corpus, "any", "hybrid")
        self._places: dict[str, Place] = {}
        self._vectors: dict[str, Directions | None] = {}

    def _holders(self, stem: str) -> int:
        return sum(map(self._keywords.holders, self._keywords.index_words(stem)))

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
        if self.meanings and record["id"] not in self._vectors:
            self._vectors[record["id"]] = self.meanings.directions(record, self._place(record))
        return self._vectors.get(record["id"])

    def _similarity(self, wording: Wording, other: Wording) -> float | None:
        own, others = self._vectors_of(wording.record), self._vectors_of(other.record)
        return None if own is None or others is None or not self.meanings else self.meanings.between(own, others)

    def _propose(self, wording: Wording, count: int) -> Sequence[Record]:
        # One more, for the record itself.
        weights = {
            word: self.weight(stem) for stem in self._rarest(wording) for word in self._keywords.index_words(stem)
        }
        places = self._keywords.holding(weights, count + 1)
        vectors = self._vectors_of(wording.record)
        if self.meanings and vectors is not None:
            places += self.meanings.near(vectors.stored, self._corpus, count + 1, MIN_SIMILARITY)
        documents = [document for place in places if (document := self._corpus.document(place))]
        self._places.update((document.record["id"], document.place) for document in documents)
        return [document.record for document in documents]
