"""The few beliefs that are worth bringing up unasked.

A search ranks, and scores each hit against the best one, however poor that is. So each hit is then put to a test of
its own: how near it is to the prompt in meaning, and how many words they share.
"""

import re
from collections.abc import Callable, Sequence
from math import log10
from typing import NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Unavailable
from pail.format.records import TURN
from pail.store.indexes import passages, words
from pail.store.indexes.model_files import needs_download
from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.recall import search

HITS = 10
MIN_SHARE_OF_BEST = 0.6  # Of the best hit's score.
# A hit passes with this similarity, counting a lift for each word that it shares with the prompt.
MIN_NEARNESS = 0.45
WORD_LIFT, MAX_LIFTING_WORDS = 0.08, 2
NEARNESS_PER_DECADE = 0.02  # Above 100 records. In a large store, chance matches are better.
MAX_TESTS_OF_MEANING = 4  # Each embeds a text.
# Without a model, it needs this many shared words, and they must be this share of the prompt's or of its own.
MIN_SHARED_WORDS, MIN_SHARED_SHARE = 2, 1 / 3
MAX_SKIPPED_TURNS = 200
MAX_REQUEST_CHARS = 300
_SENTENCE_END = r"(?<=[.?!])\s+|\n"

# Words that steer any conversation about any work, and so name no topic.
_STEERING = """
actually add again ahead alright always another any anything ask back bad before better broken bug change check code
continue correct could d didn do doesn done else error everything explain fail failure file find fine finish first fix
function get give go good great happen hello help here hey hi hmm instead isn issue keep know last left let lgtm like
line look make mean mind need never new next nice nope ok okay one only other out over perfect please problem proceed
really redo remove rest retry right run same second see show something sorry sound start stop sure take tell test
thank thing think too try undo up update use user wait want way well won work write wrong yeah yep yes
"""
_STEERING_STEMS = frozenset(words.stems(_STEERING))


class _Text(NamedTuple):
    text: str
    topic: set[str]  # The stems that say what it is about.


def bearing_on(store: Store, view: View, agents: Sequence[str], prompt: str, limit: int) -> list[Belief]:
    if not isinstance(limit, int) or limit < 0:
        raise Refused("the limit is not a whole number", "give one such as 3", "bad_limit")
    asked = _requests(prompt)
    if not asked or not limit:
        return []
    model = chosen_embedder(view.snapshot)
    query = " ".join(one.text for one in asked if not any(one != other and one.text in other.text for other in asked))
    mode = "keyword" if model == NO_EMBEDDER or needs_download(model) else "hybrid"
    found = search(store, view, agents, query, _WithoutTurns(view), mode, max(limit, HITS))
    hits = [hit for hit in found if hit.kind != TURN]
    least_score = MIN_SHARE_OF_BEST * max((hit.score or 0 for hit in hits), default=0)
    leading = [hit for hit in hits if (hit.score or 0) >= least_score]
    by_meaning = _by_meaning(store, view, model, asked) if leading and mode == "hybrid" else None
    passed = set[str | None]()
    for hit in leading[:MAX_TESTS_OF_MEANING] if by_meaning else leading:
        passage = _best_passage(view, hit, asked)
        if by_meaning(passage) if by_meaning else _shares_words(passage, asked):
            passed.update(_with_updates(hit, hits))
    return [hit for hit in hits if hit.id in passed][:limit]


def _with_updates(hit: Belief, hits: Sequence[Belief]) -> set[str | None]:
    """An update may share no word with the prompt, and is needed all the same. It comes before what it updates."""
    ids: set[str | None] = {hit.id}
    for other in reversed(hits):
        if other.id in ids:
            ids.add(other.newer)
    return ids


def fetch_model(store: Store) -> bool:
    from pail.store.indexes.embedders import open_embedder

    name = store.read(chosen_embedder)
    if name != NO_EMBEDDER:
        open_embedder(store, name, insist=True)
    return name != NO_EMBEDDER


class _WithoutTurns(Filter):
    """Makes a search look past the turns of chats, but not through all of a store that has little else."""

    def __init__(self, view: View) -> None:
        super().__init__({}, view.now)
        self._skipped: set[str] = set()

    def admits(self, belief: Belief) -> bool:
        if belief.kind == TURN and len(self._skipped) < MAX_SKIPPED_TURNS:
            self._skipped.add(belief.id)
        return belief.id not in self._skipped


def _with_topic(text: str) -> _Text:
    stems = {stem for plain, stem in words.word_pairs(text) if plain not in words.STOP_WORDS}
    return _Text(text, stems - _STEERING_STEMS)


def _requests(prompt: str) -> list[_Text]:
    """The last sentence, the first, and the prompt's start: what is asked comes before or after a pasted log."""
    text = prompt.encode(errors="replace").decode().replace("\0", " ").strip()
    first = re.split(_SENTENCE_END, text[:MAX_REQUEST_CHARS])[0]
    last = re.split(_SENTENCE_END, text[-MAX_REQUEST_CHARS:])[-1]
    parts = (" ".join(part.split()) for part in (last, first, text[:MAX_REQUEST_CHARS]))
    return [request for request in map(_with_topic, dict.fromkeys(parts)) if request.topic]


def _best_passage(view: View, belief: Belief, asked: Sequence[_Text]) -> _Text:
    """The part of the belief that has most of the prompt's words."""
    topic = set[str]().union(*(request.topic for request in asked))
    parts = map(_with_topic, passages.passages(belief.records[0], view.schema))
    return max(parts, key=lambda part: len(part.topic & topic))


def _shares_words(passage: _Text, asked: Sequence[_Text]) -> bool:
    return any(
        len(passage.topic & topic) >= max(MIN_SHARED_WORDS, MIN_SHARED_SHARE * min(len(topic), len(passage.topic)))
        for _, topic in asked
    )


def _by_meaning(store: Store, view: View, model: str, asked: Sequence[_Text]) -> Callable[[_Text], bool] | None:
    """None if the model cannot be had, which the search has warned of."""
    from pail.store.indexes.embedders import cosines, open_embedder

    try:
        embedder = open_embedder(store, model)
    except Unavailable:
        return None
    records = len(view.snapshot.recent) + sum(segment.assertions for segment in view.snapshot.segments.values())
    needed = MIN_NEARNESS + NEARNESS_PER_DECADE * log10(max(1, records / 100))
    requests = embedder.embed([passages.query_passage(request.text) for request in asked])

    def passes(passage: _Text) -> bool:
        similarities = (cosines(requests, embedder.embed([passage.text])[0]) - embedder.zero) / (1 - embedder.zero)
        return any(
            similarity + WORD_LIFT * min(MAX_LIFTING_WORDS, len(passage.topic & request.topic)) >= needed
            for similarity, request in zip(similarities, asked, strict=True)
        )

    return passes
