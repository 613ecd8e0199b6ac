"""Predicates that look like two names for one thing."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import combinations

from pail.format.errors import Unavailable
from pail.format.records import NOTE
from pail.format.vocabularies import usual_names
from pail.store.indexes.settings import NO_EMBEDDER, caller_gives_model, chosen_embedder, is_built_in
from pail.store.reading.store import Store
from pail.store.reading.view import View

SIMILAR_RATIO = 0.88
# Beyond this many predicates, only those with the same words are compared: all pairs would take minutes.
MAX_PREDICATES_PAIRED = 500
_FILLER_WORDS = frozenset({"is", "has", "the", "a", "of", "in", "at", "to", "on", "for"})
# Words that a writer may put around what a predicate is about, as in uses_editor and preferred_editor.
_FRAMING_WORDS = frozenset((
    "is", "has", "have", "the", "a", "my", "user", "use", "uses", "using", "prefer", "prefers", "preferred",
    "preference", "favorite", "favourite", "current", "currently", "main", "primary", "default", "chosen", "choice",
))  # fmt: skip
# Opposites and siblings, such as mother and father, are close too, so only the closest names count.
MIN_COSINE = 0.8
MAX_PREDICATES_EMBEDDED = 2000


def similar_predicates(names: Iterable[str], view: View, store: Store | None = None) -> list[tuple[str, str]]:
    """Pairs that may be two names for one predicate, by spelling or meaning. An undeclared one comes first."""
    names = set(names)
    pairs = {frozenset(pair): pair for pair in (*spelled_alike(names, view), *meaning_alike(names, view, store))}
    curated = set(usual_names().values()) & view.schema.declared.keys()
    return sorted(pair for both, pair in pairs.items() if not both <= curated)


def meaning_alike(names: Iterable[str], view: View, store: Store | None) -> list[tuple[str, str]]:
    """Each undeclared name that seems to mean what another does, with the one to keep.

    It goes by words, and with a `store` also by its embedder, if that is at hand without a download.
    """
    schema, usual = view.schema, usual_names()
    uses = Counter[str]()
    for counts in view.snapshot.predicate_counts().values():
        uses.update(counts)
    best_first = sorted(set(names) - {NOTE}, key=lambda n: (n not in schema.declared, -uses[n], len(n), n))
    keep: dict[str, str] = {}
    by_topic: dict[str, str] = {}
    for name in best_first:
        topics = [_topic(other) for other in (name, *schema[name].aliases)]
        topics += [_topic(usual[other]) for other in (name, topics[0]) if other in usual]
        if name not in schema.declared and (better := next((by_topic[t] for t in topics if t in by_topic), None)):
            keep[name] = better
        for topic in topics:
            by_topic.setdefault(topic, keep.get(name, name))
    rest = [name for name in best_first if name not in keep][:MAX_PREDICATES_EMBEDDED]
    if store and len(rest) > 1 and rest[-1] not in schema.declared:
        keep.update(_closest(store, view, rest))
    keep.update((name, schema.aliases[name]) for name in best_first if name in schema.aliases)
    return sorted(pair for pair in keep.items() if pair[1] not in schema.excluded.get(pair[0], ()))


def _topic(name: str) -> str:
    words = [word for word in name.removesuffix("_of_choice").split("_") if word not in _FRAMING_WORDS]
    return "_".join(word.removesuffix("s") for word in words) or name


def _closest(store: Store, view: View, best_first: list[str]) -> Iterator[tuple[str, str]]:
    if (model := chosen_embedder(view.snapshot)) == NO_EMBEDDER:
        return
    from pail.store.indexes.embedders import cosines, open_embedder

    try:
        if not _is_at_hand(model):
            return
        embedder = open_embedder(store, model)
        vectors = embedder.embed([name.replace("_", " ") for name in best_first])
    except Unavailable as error:
        store.warn_once(f"predicates were compared only by their words, as {error.message}")
        return
    for row, name in enumerate(best_first):
        if row and name not in view.schema.declared:
            likeness = (cosines(vectors[:row], vectors[row]) - embedder.zero) / (1 - embedder.zero)
            closest = best_first[int(likeness.argmax())]
            if likeness.max() >= MIN_COSINE and not _are_numbered(name, closest):
                yield name, closest


def _is_at_hand(model: str) -> bool:
    from pail.store.indexes.model_files import SHA256_BY_FILE, cached_path

    if not is_built_in(model):
        return caller_gives_model()
    return all(os.path.isfile(cached_path(name)) for name in SHA256_BY_FILE)


def _are_numbered(one: str, other: str) -> bool:
    return re.sub(r"[\d_]", "", one) == re.sub(r"[\d_]", "", other) and re.findall(r"\d+", one) != re.findall(
        r"\d+", other
    )


def rename_command(old: str, new: str) -> str:
    return f"pail rename predicate {old} {new}"


def spelled_alike(names: Iterable[str], view: View) -> list[tuple[str, str]]:
    """Pairs that look like two spellings of one predicate. An undeclared one comes first in its pair."""

    def gist(name: str) -> str:
        words = [word.removesuffix("s") for word in name.split("_") if word not in _FILLER_WORDS]
        return "".join(sorted(words)) or name

    def is_typo(one: str, other: str) -> bool:
        if one in view.schema.declared and other in view.schema.declared:
            return False
        return not _are_numbered(one, other) and SequenceMatcher(None, one, other).ratio() >= SIMILAR_RATIO

    names = sorted(names, key=lambda name: (name in view.schema.declared, name))
    by_gist: dict[str, list[str]] = {}
    for name in names:
        by_gist.setdefault(gist(name), []).append(name)
    pairs = {pair for group in by_gist.values() for pair in combinations(group[:MAX_PREDICATES_PAIRED], 2)}
    if len(names) <= MAX_PREDICATES_PAIRED:
        pairs.update(pair for pair in combinations(names, 2) if is_typo(*pair))
    return sorted(pair for pair in pairs if pair[1] not in view.schema.excluded.get(pair[0], ()))
