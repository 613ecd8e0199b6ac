"""Puts the belief that probably updates a hit directly before it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy

from pail.format.beliefs import Belief
from pail.store.search.updates import Later, Updates, last_statement

MAX_CHAIN = 32
# Among the first few hits, two that answer the question about equally well need less to show that one follows the
# other. The newer then goes first, and neither is marked.
CLOSE_HITS = 4
POSSIBLE = -3.0
ODDS_PER_SCORE = 4.0  # What the odds must gain as the newer's score falls from the older's to nothing.
# Long notes on one topic are all a little alike, so the newer must have nearly the older's score.
LONG_NOTE_SHARE = 0.85
LONG_NOTE_CHARS = 200
# Of what the best sentence of a long note has of the question, the updated one must have this share.
MIN_SENTENCE_SHARE = 0.5


def newest_first(
    hits: Sequence[Belief], question: str, updates: Mapping[str, Updates], admits: Callable[[Belief], bool]
) -> list[Belief]:
    """A chain of updates stands where its best hit stood, and has that score. `admits` is the search's filter."""
    if not hits or not any(each.are_possible for each in updates.values()):
        return list(hits)
    from pail.store.search.wording import Sentence, asks_about_the_past, is_in_past_tense

    if asks_about_the_past(question):
        return list(hits)
    asked = Sentence(question).content
    if not is_in_past_tense(question):
        hits = _close_hits_by_time(hits, updates)
    found = {hit.id: hit for hit in hits}
    before: dict[str, str] = {}  # For a belief's id, that of the next in its chain which passes the filter.
    for hit in hits:
        older = shown = hit
        for _ in range(MAX_CHAIN):
            later = None if older.newer else updates[hit.agent].newer(older)
            if later is None or not _bears_on(asked, older, later, updates[hit.agent]):
                break
            newer = found.get(later.belief.id) or copy(later.belief)
            older.newer, older = newer.id, newer
            if admits(newer):
                before[shown.id], shown = newer.id, found.setdefault(newer.id, newer)
    ordered: dict[str, Belief] = {}
    for hit in hits:
        newest, score = hit.id, hit.score
        while newest in before:
            newest = before[newest]
        for one in _chain(newest, before) if newest not in ordered else ():
            ordered[one] = found[one]
            ordered[one].score = score
    return list(ordered.values())


def _chain(newest: str, before: dict[str, str]) -> Iterator[str]:
    yield newest
    for older, newer in before.items():
        if newer == newest:
            yield from _chain(older, before)


def _bears_on(asked: frozenset[str], older: Belief, later: Later, updates: Updates) -> bool:
    """A long note says many things, and the question may be about one that was not updated."""
    if later.sentence is None or not (wording := updates.neighbours.wording(last_statement(older))).is_long:
        return True
    sentences = (later.sentence, *wording.sentences)
    matched = [sum(map(updates.neighbours.weight, asked & sentence.content)) for sentence in sentences]
    return matched[0] >= MIN_SENTENCE_SHARE * max(matched)


def _close_hits_by_time(hits: Sequence[Belief], updates: Mapping[str, Updates]) -> list[Belief]:
    ordered, scores = list(hits), [hit.score for hit in hits]
    for position in range(1, min(CLOSE_HITS, len(ordered))):
        newer = ordered[position]
        for place, older in enumerate(ordered[:position]):
            share = min(1.0, (newer.score or 0) / (older.score or 1))
            if older.agent != newer.agent or (len(str(older.value)) > LONG_NOTE_CHARS and share < LONG_NOTE_SHARE):
                continue
            least = POSSIBLE + ODDS_PER_SCORE * (1 - share)
            if updates[older.agent].judge(older, newer, least).odds >= least:
                ordered.insert(place, ordered.pop(position))
                break
    for hit, score in zip(ordered, scores, strict=True):
        hit.score = score
    return ordered
