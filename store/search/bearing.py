"""The few beliefs that are worth bringing up unasked.

A search ranks, and scores each hit against the best one, however poor that is. So each hit is then put to a test of
its own: how near it is to the prompt in meaning, and which words they share.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from math import log10

from pail.format.beliefs import Belief
from pail.format.errors import check_count
from pail.format.language.sentences import sentences
from pail.format.records import TURN
from pail.store.indexes import words
from pail.store.indexes.model_files import needs_download
from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder
from pail.store.reading.pairs import last_statement
from pail.store.reading.selection import Filter
from pail.store.reading.store import Store
from pail.store.reading.together import with_its_later, within_limit
from pail.store.reading.view import View
from pail.store.search.likeness import Likeness, compared_stems
from pail.store.search.recall import search

MAX_TESTED = 4  # And those before them that were seen, which may have a new later one.
MAX_SEEN = 12
MIN_SHARE_OF_BEST = 0.6  # Of the best hit's score.
# Nearness is the similarity in meaning, a share of the hit's score, and this much for a name that both have.
SCORE_SHARE, SHARED_NAME = 0.25, 0.15
MIN_NEARNESS = 0.305
NEARNESS_PER_DECADE = 0.1  # Above 100 records. In a large store, chance matches are better.
# To a model, all small talk is alike. So each word short of this many needs more, as far as the hit lacks the others.
SHORT_WORDS, PER_MISSING_WORD = 8, 0.09
TELLING_BYTES, TELLING_BYTES_BY_WORDS = 3, 4
# Without a model: the overlap that is needed with one telling word, and with more.
MIN_OVERLAP_OF_ONE, MIN_OVERLAP_OF_MORE = 0.45, 0.15
MAX_SKIPPED_TURNS = 200
MAX_REQUEST_CHARS = 300


def bearing_on(
    store: Store, view: View, agents: Sequence[str], prompt: str, limit: int, seen: Sequence[str]
) -> list[Belief]:
    check_count(limit, "limit")
    asked = _requests(prompt)
    if not asked or not limit:
        return []

    def choose(hits: list[Belief], likeness_for: Callable[[str], Likeness]) -> list[Belief]:
        hits = [hit for hit in hits if hit.kind != TURN]
        hits = hits[: next(islice((at for at, hit in enumerate(hits) if hit.id not in seen), MAX_TESTED, None), None)]
        leading = (hit for hit in hits if (hit.score or 0) >= MIN_SHARE_OF_BEST * (hits[0].score or 0))
        return [hit for hit in leading if any(_bears(likeness_for(hit.agent), hit, one) for one in asked)]

    model = chosen_embedder(view.snapshot)
    query = " ".join(one for one in asked if not any(one != other and one in other for other in asked))
    mode = "keyword" if model == NO_EMBEDDER or needs_download(model) else "hybrid"
    found = search(
        store, view, agents, query, _WithoutTurns(view), mode, limit + min(len(seen), MAX_SEEN), choose=choose
    )
    # A later one is shown again beside an older that is new to the reader.
    by_id = {belief.id: belief for belief in found}
    needed = {one.id for belief in found if belief.id not in seen for one in with_its_later(belief, by_id)}
    return within_limit((belief for belief in found if belief.id in needed), limit)


def _bears(likeness: Likeness, hit: Belief, request: str) -> bool:
    record = last_statement(hit)
    overlap, shared = likeness.shared_with(record, request)
    similarity = likeness.to_question(record, request)
    pairs = zip(words.plain_words(request), compared_stems(request), strict=True)
    content = [pair for pair in pairs if pair[0] not in words.STOP_WORDS]
    # A short word is mostly grammar, unless it is written as a name is.
    names = words.plain_words(" ".join(re.findall(r"\b\w+[A-Z\d]\w*|(?<=\w )[A-Z]\w*", request)))
    telling_names = {stem for plain, stem in content if stem in shared and plain in names}
    least_bytes = TELLING_BYTES_BY_WORDS if similarity is None else TELLING_BYTES
    telling = telling_names | {stem for plain, stem in content if stem in shared and len(plain.encode()) >= least_bytes}
    if similarity is None:
        # Words that the whole store has weigh little in the overlap, though they may be most of what was asked.
        if len(telling) > max(1, len(set(content)) / 2):
            return True
        return bool(telling) and overlap >= (MIN_OVERLAP_OF_MORE if len(telling) > 1 else MIN_OVERLAP_OF_ONE)
    nearness = similarity + SCORE_SHARE * (hit.score or 0) + SHARED_NAME * bool(telling_names)
    least = MIN_NEARNESS + NEARNESS_PER_DECADE * log10(max(1, likeness.documents / 100))
    missing_words = max(0, SHORT_WORDS - len(request.split()))
    return nearness >= least + PER_MISSING_WORD * missing_words * (1 - len(telling) / max(1, len(set(content))))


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


def _requests(prompt: str) -> list[str]:
    """The last sentence, the first, and the prompt's start: what is asked comes before or after a pasted log."""
    text = prompt.encode(errors="replace").decode().replace("\0", " ").strip()
    head, tail = text[:MAX_REQUEST_CHARS], text[-MAX_REQUEST_CHARS:]
    ends = [tail[start:end] for start, end in sentences(tail)[-1:]] + [
        head[start:end] for start, end in sentences(head)[:1]
    ]
    parts = dict.fromkeys(" ".join(part.split()) for part in (*ends, head))
    return [part for part in parts if not words.STOP_WORDS.issuperset(words.plain_words(part))]
