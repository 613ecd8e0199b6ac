"""A segment's keyword index has the names that records were stored with. This finds them by today's names too."""

from collections.abc import Mapping, Sequence

from pail.format.renames import Renames
from pail.store.indexes import words
from pail.store.indexes.keyword_index import KeywordIndex


def former_words(renames: Renames) -> dict[str, list[str]]:
    """For each word of a new name, the words that an index has in its place."""
    former: dict[str, list[str]] = {}
    for rename in renames.all:
        today = renames.name(rename.agent, rename.new)
        new, old = ([words.predicate_word(n)] if rename.agent is None else words.stems(n) for n in (today, rename.old))
        for word in new:
            former.setdefault(word, []).extend(one for one in old if one not in new)
    return former


class RenamedIndex:
    def __init__(self, index: KeywordIndex, former: Mapping[str, list[str]]) -> None:
        self._index, self._former, self.documents = index, former, index.documents

    def _all(self, word: str) -> list[str]:
        return [word, *self._former.get(word, ())]

    def holders(self, word: str) -> int:
        return min(self.documents, sum(map(self._index.holders, self._all(word))))

    def words_with_prefix(self, prefix: str, limit: int) -> list[str]:
        return [
            *self._index.words_with_prefix(prefix, limit),
            *(word for word in self._former if word.startswith(prefix)),
        ]

    def best(
        self,
        weights: Mapping[str, float],
        ranges: Sequence[range],
        limit: int,
        required: Sequence[Sequence[str]] = (),
        excluded: Sequence[str] = (),
    ) -> list[tuple[float, int]]:
        every = {one: weight for word, weight in weights.items() for one in self._all(word)}
        either = [[one for word in some for one in self._all(word)] for some in required]
        return self._index.best(every, ranges, limit, either, excluded)
