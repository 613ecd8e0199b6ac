"""Predicates that look like two names for one thing."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import combinations

from pail.store.reading.view import View

SIMILAR_RATIO = 0.88
# Beyond this many predicates, only those with the same words are compared: all pairs would take minutes.
MAX_PREDICATES_PAIRED = 500
_FILLER_WORDS = frozenset({"is", "has", "the", "a", "of", "in", "at", "to", "on", "for"})


def similar_predicates(names: Iterable[str], view: View) -> list[tuple[str, str]]:
    """Pairs that look like two spellings of one predicate. An undeclared one comes first in its pair."""

    def gist(name: str) -> str:
        words = [word.removesuffix("s") for word in name.split("_") if word not in _FILLER_WORDS]
        return "".join(sorted(words)) or name

    def is_typo(one: str, other: str) -> bool:
        if one in view.schema.declared and other in view.schema.declared:
            return False
        numbered = one.strip("0123456789") == other.strip("0123456789")
        return not numbered and SequenceMatcher(None, one, other).ratio() >= SIMILAR_RATIO

    names = sorted(names, key=lambda name: (name in view.schema.declared, name))
    by_gist: dict[str, list[str]] = {}
    for name in names:
        by_gist.setdefault(gist(name), []).append(name)
    pairs = {pair for group in by_gist.values() for pair in combinations(group[:MAX_PREDICATES_PAIRED], 2)}
    if len(names) <= MAX_PREDICATES_PAIRED:
        pairs.update(pair for pair in combinations(names, 2) if is_typo(*pair))
    return sorted(pair for pair in pairs if pair[1] not in view.schema.excluded.get(pair[0], ()))
