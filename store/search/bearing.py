"""The few beliefs that are worth bringing up unasked.

A search ranks, and scores each hit against the best one, however poor that is. So each hit is then put to a test of
its own: how near it is to the prompt in meaning, and how many words they share.
"""

import os
import re
from collections.abc import Callable, Sequence

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Unavailable
from pail.format.turns import TURN
from pail.store.indexes import passages, words
from pail.store.indexes.settings import DEFAULT_EMBEDDER, NO_EMBEDDER, chosen_embedder
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.search.recall import search

# A belief passes if its similarity, with a lift for each word that it shares with the prompt, comes to this.
MIN_NEARNESS = 0.45
WORD_LIFT, MAX_LIFTING_WORDS = 0.08, 3
# Without a model: this many shared words, which are this share of the prompt's or of the belief's.
MIN_SHARED_WORDS, MIN_SHARED_SHARE = 2, 1 / 3
# Each test embeds a text, so testing ends when this many hits have failed.
MAX_MISSES = 3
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

Test = Callable[[Belief], bool]
Requests = dict[str, set[str]]  # Parts of a prompt, each with the words that name its topic.


def bearing_on(store: Store, view: View, agents: Sequence[str], prompt: str, limit: int) -> list[Belief]:
    if not isinstance(limit, int) or limit < 0:
        raise Refused("the limit is not a whole number", "give one such as 3", "bad_limit")
    asked = _requests(prompt)
    if not asked or not limit:
        return []
    by_meaning = _by_meaning(store, view, asked)
    query = " ".join(text for text in asked if not any(text != other and text in other for other in asked))
    mode = "hybrid" if by_meaning else "keyword"
    hits = search(store, view, agents, query, _WithoutTurns(view), mode, limit + MAX_MISSES - 1)
    hits = [hit for hit in hits if hit.kind != TURN]
    passes = by_meaning or _by_words(view, asked)
    updates = {hit.newer for hit in hits}
    passed, misses = set[str | None](), 0
    for hit in hits:
        if passes(hit):
            passed.add(hit.id)
        elif hit.id not in updates and (misses := misses + 1) == MAX_MISSES:
            break
    # A search puts an update before what it updates. It may share no word with the prompt, and is needed all the same.
    for hit in reversed(hits):
        if hit.id in passed:
            passed.add(hit.newer)
    return [hit for hit in hits if hit.id in passed][:limit]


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


def _topic_words(text: str) -> set[str]:
    pairs = words.word_pairs(text)
    return {stem for plain, stem in pairs if plain not in words.STOP_WORDS and stem not in _STEERING_STEMS}


def _requests(prompt: str) -> Requests:
    """The last sentence, the first, and the prompt's start: what is asked comes before or after a pasted log."""
    text = prompt.encode(errors="replace").decode().replace("\0", " ").strip()
    first = re.split(_SENTENCE_END, text[:MAX_REQUEST_CHARS])[0]
    last = re.split(_SENTENCE_END, text[-MAX_REQUEST_CHARS:])[-1]
    parts = (" ".join(part.split()) for part in (last, first, text[:MAX_REQUEST_CHARS]))
    return {part: topic for part in parts if (topic := _topic_words(part))}


def _best_passage(view: View, belief: Belief, asked: Requests) -> tuple[str, set[str]]:
    """The part of the belief that has most of the prompt's words, and its own words."""
    topic = set[str]().union(*asked.values())
    parts = ((text, _topic_words(text)) for text in passages.passages(belief.records[0], view.schema))
    return max(parts, key=lambda part: len(part[1] & topic))


def _by_words(view: View, asked: Requests) -> Test:
    def passes(belief: Belief) -> bool:
        _, own = _best_passage(view, belief, asked)
        return any(
            len(own & topic) >= max(MIN_SHARED_WORDS, MIN_SHARED_SHARE * min(len(topic), len(own)))
            for topic in asked.values()
        )

    return passes


def _by_meaning(store: Store, view: View, asked: Requests) -> Test | None:
    """None unless the store's model can be had without a download."""
    name = chosen_embedder(view.snapshot)
    if name == NO_EMBEDDER or _needs_download(name):
        return None
    from pail.store.indexes.embedders import cosines, open_embedder

    try:
        embedder = open_embedder(store, name)
        vectors = embedder.embed([passages.query_passage(text) for text in asked])
    except Unavailable as error:
        store.warn_once(f"searching by keyword only: {error}")
        return None

    def passes(belief: Belief) -> bool:
        text, own = _best_passage(view, belief, asked)
        similarities = (cosines(vectors, embedder.embed([text])[0]) - embedder.zero) / (1 - embedder.zero)
        return any(
            similarity + WORD_LIFT * min(MAX_LIFTING_WORDS, len(own & topic)) >= MIN_NEARNESS
            for similarity, topic in zip(similarities, asked.values(), strict=True)
        )

    return passes


def _needs_download(name: str) -> bool:
    if name != DEFAULT_EMBEDDER or os.environ.get("PAIL_EMBED_URL") or os.environ.get("PAIL_EMBED_DIR"):
        return False
    from pail.store.indexes.model_files import SHA256_BY_FILE, _is_verified
    from pail.store.system.cache import cache_root

    folder = os.path.join(cache_root(), "models", name)
    return not all(_is_verified(os.path.join(folder, os.path.basename(f)), sha) for f, sha in SHA256_BY_FILE.items())
