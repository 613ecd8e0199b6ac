"""The user's standing instructions and preferences. They bear on a request though they share few words with it."""

import re
from collections.abc import Sequence

from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.store.search.documents import Document

CUES = ("alway", "never", "whenev", "prefer", "rather")  # As stems.
CANDIDATES = 16
PLACE = 6  # The one that fits best is ranked no lower than this, so that later notes leave it among the first ten.
MIN_INSTRUCTION_SIMILARITY, MIN_PREFERENCE_SIMILARITY = 0.2, 0.3
MAX_CHARS = 1000

_INSTRUCTION = r"(?i)\W*(?:user: )?(?:please )?(?:always|never|whenever)\b"
_PREFERENCE = r"(?i)\b(?:i|we|user)(?:['’]d| would| always| much| \w+ly)? (?:prefers?|rather)\b|^prefers?\b"


def least_similarity(document: Document) -> float | None:
    """How near to a question it must be to bear on it. None unless it is an instruction or a preference."""
    record = document.record
    if (record["subject"], record["predicate"]) != (DEFAULT_SUBJECT, NOTE) or len(document.text) > MAX_CHARS:
        return None
    if any(re.match(_INSTRUCTION, text) for text in (document.text, *document.headings[-1:])):
        return MIN_INSTRUCTION_SIMILARITY
    return MIN_PREFERENCE_SIMILARITY if re.search(_PREFERENCE, document.text) else None


def with_standing(documents: Sequence[Document], scores: list[float]) -> list[float]:
    """Of those that bear on the question, the best instruction and the best preference are lifted into view."""
    best: dict[float, tuple[float, int]] = {}
    for index, document in enumerate(documents):
        similarity = document.similarity or 0.0
        if similarity >= MIN_INSTRUCTION_SIMILARITY and similarity >= (least := least_similarity(document) or 2.0):
            best[least] = max(best.get(least, (0.0, 0)), (similarity + scores[index], index))
    leading = sorted(filter(None, scores), reverse=True)[:PLACE]
    for _, index in best.values() if leading else ():
        scores[index] = max(scores[index], leading[-1] * (1.001 if len(leading) == PLACE else 0.9))
    return scores
