"""The sentences and clauses of a note, and which of them a correction speaks of."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pail.format.patterns import on_demand
from pail.format.phrases import words

MIN_WORDS_BEFORE_JOINT, MIN_WORDS_AFTER_JOINT = 2, 3  # Fewer are items of a list, as in "tea and green coffee".
STEM_CHARS = 5

_SENTENCE_END = on_demand(r"(?<=[.!?])\s+|(?<=[。！？])|\s*[;；\n]\s*")
_ABBREVIATION = on_demand(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|approx|e\.g|i\.e|[A-Z])|^\d+)\.$")
_JOINT = on_demand(r",? (?:and|but|while|whereas) |, (?=(?:I|we|my|our|he|she|they|his|her|their)\b)")
# Half of "If it rains, we stay in" is not true by itself, and nor is half of "Never deploy and then leave early".
_BINDS_ITS_CLAUSES = on_demand(r"(?:if|when|whenever|unless|until|once|before|after|never|don't|do not)\b", re.I)
_NAME = on_demand(r"(?<=\s)[A-Z][\w.-]*\w|\w*\d\w*")
_FILLER = frozenset(
    "a an the i we you he she it they me us my our your his her its their this that is am are was were be been "  # noqa: SIM905
    "has have had do does did to of in on at for from with by as and but or not no now so s t m ve user note".split()
)


class Clause(NamedTuple):
    start: int
    end: int
    text: str


def clauses(text: str) -> list[Clause]:
    found = []
    for sentence in _sentences(text):
        start = sentence.start
        for joint in () if _BINDS_ITS_CLAUSES().match(sentence.text) else _JOINT().finditer(text, start, sentence.end):
            following = _JOINT().search(text, joint.end(), sentence.end)
            before, after = (
                text[start : joint.start()],
                text[joint.end() : following.start() if following else sentence.end],
            )
            if len(after.split()) >= MIN_WORDS_AFTER_JOINT and len(before.split()) >= MIN_WORDS_BEFORE_JOINT:
                found.append(Clause(start, joint.start(), before))
                start = joint.end()
        found.append(Clause(start, sentence.end, text[start : sentence.end]))
    return [clause for clause in found if words(clause.text)]


def _sentences(text: str) -> list[Clause]:
    found, start = [], 0
    for gap in _SENTENCE_END().finditer(text):
        if "\n" in gap[0] or not _ABBREVIATION().search(text[max(start, gap.start() - 10) : gap.start()]):
            found.append(Clause(start, gap.start(), text[start : gap.start()]))
            start = gap.end()
    return [*found, Clause(start, len(text), text[start:])]


def _stems(text: str) -> set[str]:
    """The same for live, lives and lived."""
    telling = (word for word in words(text.replace("_", " ")) if word not in _FILLER)
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:STEM_CHARS] for word in telling}


def closest(among: Sequence[Clause], said: str) -> list[Clause]:
    """The clauses that share the most words with what was said, or nearly. None, if none shares a word."""
    wanted = _stems(said)
    shared = [len(_stems(clause.text) & wanted) for clause in among]
    most = max(shared, default=0)
    return [clause for clause, count in zip(among, shared, strict=True) if 2 * count > most]


def repeated(among: Sequence[Clause], said: str) -> list[Clause]:
    """The clauses that `said` has word for word."""
    whole = f" {' '.join(words(said))} "
    return [clause for clause in among if f" {' '.join(words(clause.text))} " in whole]


def says_only(clause: Clause, said: str) -> bool:
    return _stems(clause.text) <= _stems(said)


def corrected_by(
    among: Sequence[Clause], said: str, by_meaning: Callable[[Sequence[Clause], str], list[Clause]]
) -> list[Clause]:
    """The clauses that a new statement corrects, if any stand out. `by_meaning` is asked when its words do not tell."""
    same = set(repeated(among, said))
    others = [clause for clause in among if clause not in same]
    corrected = others if len(among) == 1 or not others else closest(others, said) or by_meaning(others, said)
    # A name or a number that the correction drops is likely the old value, wherever else it stands.
    dropped = {tuple(words(name)) for clause in corrected for name in _NAME().findall(clause.text)}
    dropped_words = {name[0] for name in dropped if name} - set(words(said)) - _FILLER
    return [clause for clause in others if clause in corrected or not dropped_words.isdisjoint(words(clause.text))]
