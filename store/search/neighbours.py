"""The assertions of one agent that are most like a given one, by their words and by their vectors."""

from collections.abc import Iterable, Sequence
from heapq import nlargest
from math import fsum, sqrt
from typing import TYPE_CHECKING, NamedTuple

from pail.format.records import Record, fold_order
from pail.store.indexes.rarity import rarity
from pail.store.search.wording import Wording

if TYPE_CHECKING:
    from pail.store.search.meanings import Meanings

NEIGHBOURS = 12
MAX_SEARCHED_WORDS = 12
MEANING_SHARE = 0.6


class Neighbour(NamedTuple):
    """`overlap` is the cosine of the two sets of words, and `similarity` that of the vectors, if both have one."""

    wording: Wording
    overlap: float
    similarity: float | None

    @property
    def likeness(self) -> float:
        if self.similarity is None:
            return self.overlap
        return MEANING_SHARE * self.similarity + (1 - MEANING_SHARE) * self.overlap


class Neighbours:
    """Looks among some given records by their words alone, and opens no index."""

    meanings: "Meanings | None" = None

    def __init__(self, records: Iterable[Record]) -> None:
        self._wordings: dict[str, Wording] = {}
        self._weights: dict[str, float] = {}
        self._sizes: dict[frozenset[str], float] = {}
        self._compared: dict[frozenset[Wording], tuple[float, float | None]] = {}
        self._found: dict[tuple[str, int], list[Neighbour]] = {}
        self._holding: dict[str, list[Record]] = {}
        for record in sorted(records, key=fold_order):
            for stem in self.wording(record).content:
                self._holding.setdefault(stem, []).append(record)
        self._documents = len(self._wordings)

    def wording(self, record: Record) -> Wording:
        if record["id"] not in self._wordings:
            self._wordings[record["id"]] = Wording(record)
        return self._wordings[record["id"]]

    def weight(self, stem: str) -> float:
        """The rarer a word, the more it counts."""
        if stem not in self._weights:
            self._weights[stem] = rarity(max(1, self._holders(stem)), self._documents)
        return self._weights[stem]

    def _size(self, stems: frozenset[str]) -> float:
        if stems not in self._sizes:
            self._sizes[stems] = fsum(map(self.weight, stems))
        return self._sizes[stems]

    def overlap(self, one: frozenset[str], other: frozenset[str]) -> float:
        return self._size(shared) / sqrt(self._size(one) * self._size(other)) if (shared := one & other) else 0.0

    def compare(self, wording: Wording, other: Wording) -> Neighbour:
        key = frozenset((wording, other))
        if key not in self._compared:
            self._compared[key] = self.overlap(wording.content, other.content), self._similarity(wording, other)
        return Neighbour(other, *self._compared[key])

    def of(self, wording: Wording, count: int = NEIGHBOURS) -> list[Neighbour]:
        """The most alike first. Some may have ended."""
        key = wording.record["id"], count
        if key not in self._found:
            others = {r["id"]: r for r in self._propose(wording, count) if r["id"] != wording.record["id"]}
            found = (self.compare(wording, self.wording(record)) for record in others.values())
            self._found[key] = nlargest(count, found, key=lambda n: (n.likeness, fold_order(n.wording.record)))
        return self._found[key]

    def _rarest(self, wording: Wording) -> list[str]:
        return nlargest(MAX_SEARCHED_WORDS, sorted(wording.content), key=self.weight)

    def _holders(self, stem: str) -> int:
        return len(self._holding.get(stem, ()))

    def _similarity(self, wording: Wording, other: Wording) -> float | None:
        return None

    def _propose(self, wording: Wording, count: int) -> Sequence[Record]:
        return [record for stem in self._rarest(wording) for record in self._holding.get(stem, ())[-count:]]
