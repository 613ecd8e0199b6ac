"""Which beliefs would only say again what a brief already shows."""

from collections.abc import Iterable

from pail.format.beliefs import Belief
from pail.format.records import NOTE
from pail.format.values import text_key, value_key, value_text


class Shown:
    """One statement may be held by an agent and by all, in two stores, or in two threads. And a fact has its note."""

    def __init__(self, beliefs: Iterable[Belief] = ()) -> None:
        self._statements: set[tuple[str, str, str]] = set()
        self._notes: dict[str, Belief] = {}  # By the id of each of their records.
        self._evidence_ids: set[str] = set()
        self.add(beliefs)

    def add(self, beliefs: Iterable[Belief]) -> None:
        for belief in beliefs:
            self._statements.add(_statement(belief))
            self._notes.update(dict.fromkeys(_note_ids(belief), belief))
            self._evidence_ids.update(_evidence_ids(belief))

    def __contains__(self, belief: Belief) -> bool:
        if _statement(belief) in self._statements:
            return True
        if not self._evidence_ids.isdisjoint(_note_ids(belief)):
            return _says_one_thing(belief)
        return any(one in self._notes and _says_one_thing(self._notes[one]) for one in _evidence_ids(belief))


def _statement(belief: Belief) -> tuple[str, str, str]:
    value = " ".join(value_text(belief.value).split()).rstrip(".!") if belief.predicate == NOTE else belief.value
    return text_key(belief.subject), belief.predicate, value_key(value)


def _note_ids(belief: Belief) -> list[str]:
    return [record["id"] for record in belief.records] if belief.predicate == NOTE else []


def _evidence_ids(belief: Belief) -> list[str]:
    """The notes that a fact was taken from."""
    return [r["evidence"]["id"] for r in belief.records if "evidence" in r] if belief.predicate != NOTE else []


def _says_one_thing(note: Belief) -> bool:
    """A longer note says more than any one fact that was taken from it."""
    from pail.format.language.sentences import MIN_CLAUSE_WORDS, clauses, sentences

    text = value_text(note.value)
    parts = [text[start:end] for sentence in sentences(text) for start, end in clauses(text, sentence)]
    return len(sentences(text)) <= 1 and sum(len(part.split()) >= MIN_CLAUSE_WORDS for part in parts) <= 1
