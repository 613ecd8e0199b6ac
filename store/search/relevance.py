"""Where the hits of a search stop being relevant. `python -m bench.conversation` measures the limits."""

from collections.abc import Callable

from pail.format.beliefs import Belief
from pail.store.reading.pairs import last_statement
from pail.store.search.likeness import Likeness

OVERLAP_SHARE = 0.5  # Nearness is the similarity in meaning, and this share of the overlap in words.
MIN_SHARE_OF_BEST = 0.6  # Of the best nearness, or without a model of the best score.
# One with this share of the best score stays in any case: a link or a date may have led to it.
SURE_SHARE = 0.9


def relevant(question: str, hits: list[Belief], likeness_for: Callable[[str], Likeness]) -> list[Belief]:
    def nearness(hit: Belief) -> float | None:
        if hit.derived or not hit.records:
            return None
        likeness, record = likeness_for(hit.agent), last_statement(hit)
        similarity = likeness.to_question(record)
        return None if similarity is None else similarity + OVERLAP_SHARE * likeness.shared_with(record, question)[0]

    rated = [(hit, hit.score or 0, nearness(hit)) for hit in hits]
    best = max((score for _, score, _ in rated), default=0)
    nearest = max((near or 0 for _, _, near in rated), default=0)
    return [
        hit
        for hit, score, near in rated
        if score >= SURE_SHARE * best
        or (score >= MIN_SHARE_OF_BEST * best if near is None else near >= MIN_SHARE_OF_BEST * nearest)
    ]
