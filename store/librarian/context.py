"""What a model is shown: a passage of a text, the predicates that fit it, and the facts that it may be about."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.definition import Definition
from pail.format.errors import Unavailable
from pail.format.language import sentences as splitting
from pail.format.language.words import words
from pail.format.records import NOTE, Record, agent_of
from pail.format.secrets import find_secret
from pail.format.values import text_key, value_text
from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder
from pail.store.librarian import clauses
from pail.store.librarian.cues import cue, is_english
from pail.store.librarian.literals import spans
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.recall import search

FEW_PREDICATES = 4
MAX_PREDICATES = 40
# A small model fills in whatever it is offered. So a predicate that a sentence has no word of needs this cosine with
# it, and this share of the best predicate's.
MIN_LIKENESS, MIN_SHARE_OF_BEST = 0.3, 0.8
MAX_BELIEFS = 30
MAX_SEARCH_RESULTS = 12
MAX_VALUE_CHARS = 200
_SAME_AS, _MENTIONS = "same_as", "mentions"
# With the prompt and the reply, this fits the 4,096 tokens of context that local servers often start with.
MAX_PIECE_CHARS = 3000


class Context(NamedTuple):
    predicates: list[Definition]  # If there is none, there is nothing to ask.
    subjects: list[str] | None  # To choose from, besides the speaker. None leaves the choice open.
    beliefs: list[Belief]  # What the passage may end.
    earlier: str  # The sentence before, if this one refers to it.
    known_subjects: list[str]
    other_names: dict[str, list[str]]  # By a name's key: what else the store calls it.


class Contexts:
    """For the passages of one note. A trusted model is shown all that may bear on one, and any other only a little."""

    def __init__(self, store: Store, note: Record, *, is_trusted: bool) -> None:
        self.store, self.note, self.is_trusted = store, note, is_trusted
        self.vectors: dict[str, Any] = {}  # Of the predicates' meanings.

    def of(self, view: View, passage: str, earlier: str) -> Context:
        agent, speaker = agent_of(self.note), self.note["subject"]
        both = f"{earlier} {passage}"
        found = search(self.store, view, [agent], both, Filter({}, view.now), "keyword", MAX_SEARCH_RESULTS)
        found = [belief for belief in found if belief.predicate != NOTE and _may_show(belief, agent)]
        other_names: dict[str, list[str]] = {}
        for belief in (belief for belief in found if belief.predicate == _SAME_AS):
            other_names.setdefault(text_key(belief.subject), []).append(value_text(belief.value))
            other_names.setdefault(text_key(value_text(belief.value)), []).append(belief.subject)
        known = [
            name
            for name in dict.fromkeys(belief.subject for belief in found)
            if any(spans(both, one) for one in (name, *other_names.get(text_key(name), ())))
        ]
        is_open = self.is_trusted or not is_english(passage)
        named = [belief for belief in found if spans(passage, value_text(belief.value))]
        predicates = self._predicates(view, passage, named, is_open)
        earlier = earlier if is_open or clauses.refers_back(passage) else ""
        subjects = {
            text_key(name): name for name in (*clauses.possible_subjects(f"{earlier} {passage}".strip()), *known)
        }
        # "Home" in "Home is Nairobi" names the predicate, and no one.
        choices = [name for name in subjects.values() if not any(cue(one).fullmatch(name) for one in predicates)]
        # A small model copies what it is shown, so it is shown facts only where it may have to retract one.
        beliefs: list[Belief] = []
        if is_open or clauses.may_end_something(passage):
            counts = view.snapshot.predicate_counts().get(agent, {})
            slots = [one for one in predicates if one.cardinality == "one" and one.predicate in counts]
            slots = [one for one in slots if self.is_trusted or (not named and cue(one).search(passage))]
            own = [belief for one in slots for belief in view.beliefs(agent, speaker, one.predicate)]
            beliefs = [b for b in dict.fromkeys([*(found if self.is_trusted else named), *own]) if _may_show(b, agent)]
        return Context(predicates, None if is_open else choices, beliefs[:MAX_BELIEFS], earlier, known, other_names)

    def _predicates(self, view: View, passage: str, named: Sequence[Belief], is_open: bool) -> list[Definition]:
        schema, agent = view.schema, agent_of(self.note)
        counts = view.snapshot.predicate_counts().get(agent, {})
        names = (schema.declared.keys() | (() if schema.strict else filter(None, counts))) - {
            NOTE,
            _MENTIONS,
            *schema.aliases,
        }
        every = [schema[name] for name in sorted(names, key=lambda name: (-counts.get(name, 0), name))]
        hit = {belief.predicate for belief in named}
        cued = [one for one in every if one.predicate in hit or cue(one).search(passage)]
        likeness = None if is_open else self._likeness(view, passage, every)
        if likeness is None:
            return sorted(list(dict.fromkeys([*cued, *every]))[:MAX_PREDICATES])
        least = max(MIN_LIKENESS, MIN_SHARE_OF_BEST * max(likeness.values()))
        alike = [one for one in every if likeness[one] >= least]
        if clauses.tells_of_change(passage):  # "We switched to Zed" may correct any value that the speaker has.
            held = (one for one in every if one.predicate in counts and one.cardinality == "one")
            alike += [one for one in held if view.beliefs(agent, self.note["subject"], one.predicate)]
        cued, alike = (sorted(some, key=lambda one: -likeness[one]) for some in (cued, alike))
        return list(dict.fromkeys([*cued, *alike]))[: min(max(FEW_PREDICATES, len(cued)), 2 * FEW_PREDICATES)]

    def _likeness(self, view: View, passage: str, every: Sequence[Definition]) -> dict[Definition, float] | None:
        """None if there is no embedder."""
        if not every or (name := chosen_embedder(view.snapshot)) == NO_EMBEDDER:
            return None
        from pail.store.indexes.embedders import cosines, open_embedder

        meanings = [f"{' '.join(words(one.predicate))}: {one.description}" for one in every]
        try:
            embedder = open_embedder(self.store, name)
            missing = [meaning for meaning in meanings if meaning not in self.vectors]
            vectors = embedder.embed([passage, *missing])
        except Unavailable as error:
            self.store.warn_once(f"the model is offered every predicate, since {error.message}")
            return None
        self.vectors.update(zip(missing, vectors[1:], strict=True))
        scores = (float(cosines(self.vectors[meaning][None], vectors[0])[0]) for meaning in meanings)
        return {one: (score - embedder.zero) / (1 - embedder.zero) for one, score in zip(every, scores, strict=True)}


def has_secret(belief: Belief) -> bool:
    """A credential that was let into the store is not thereby let out of it."""
    return bool(find_secret(f"{belief.subject} {value_text(belief.value)}"))


def _may_show(belief: Belief, agent: str) -> bool:
    is_short = len(value_text(belief.value)) <= MAX_VALUE_CHARS
    return belief.status == ACTIVE and belief.agent == agent and is_short and not has_secret(belief)


def sentences(text: str) -> list[str]:
    """Those that a semicolon joins stay together."""
    spans: list[tuple[int, int]] = []
    for start, end in splitting.sentences(text):
        is_joined = spans and text[spans[-1][1] - 1] in ";；" and "\n" not in text[spans[-1][1] : start]
        spans.append((spans.pop()[0] if is_joined else start, end))
    return [piece for start, end in spans for piece in pieces(text[start:end])]


def pieces(text: str) -> Iterator[str]:
    """A long text in parts, cut between paragraphs or sentences where it has any."""
    start = 0
    while start < len(text):
        end = start + MAX_PIECE_CHARS
        if end < len(text):
            half = end - MAX_PIECE_CHARS // 2
            last_sentence = [half + at for at, _ in splitting.sentences(text[half:end])[1:][-1:]]
            cuts = (text.rfind("\n\n", half, end) + 1, *last_sentence, text.rfind(" ", half, end) + 1)
            end = next(filter(None, cuts), end)
        if piece := text[start:end].strip():
            yield piece
        start = end
