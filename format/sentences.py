"""The sentences of a note, the spans that a correction ends, and what is left without them.

Nothing here makes a statement of its own. A sentence is either left out whole, or shown with a mark where a part ended.
"""

import re
from collections.abc import Iterable, Sequence

from pail.format.patterns import on_demand
from pail.format.phrases import places_of, word_spans, words
from pail.format.records import NOTE, Record
from pail.format.values import value_text

Span = tuple[int, int]  # In code points, without the end.

STRUCK = "[…]"
FULL_STOPS = ".!?;。！？；"
STEM_CHARS = 5
# A sentence in one piece says more than a fact if it has this many telling words of its own.
MIN_OWN_WORDS = 4
MIN_CLAUSE_WORDS = 3  # Fewer are items of a list, as in "tea and green coffee".

_SENTENCE_END = on_demand(r"(?<=[.!?])\s+|(?<=[。！？])|(?<=[;；])\s*|[^\S\n]*\n\s*")
_ABBREVIATION = on_demand(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|approx|e\.g|i\.e|[A-Z])|^\d+)\.$")
_CONJUNCTION = r",? (?:and|but|while|whereas) "
_JOINT = on_demand(_CONJUNCTION + r"|, |[，、]")
# Without one of these, what is left of its sentence would say something else.
_GOVERNS = on_demand(r"\b(?:if|when|whenever|unless|until|once|before|after|never|no|not|nor|only)\b|n['’]t\b", re.I)
_NAME = on_demand(r"(?<=\s)[A-Z][\w.-]*\w|\w*\d\w*")
_FILLER = frozenset(
    "a an the i we you he she it they me us my our your his her its their this that is am are was were be been "  # noqa: SIM905
    "has have had do does did to of in on at for from with by as and but or not no now so s t m ve user note".split()
)


def sentences(text: str, struck: Sequence[Span] = ()) -> list[Span]:
    """Those that have a word. A span that a purge has blanked still counts as words."""
    for start, end in struck:
        text = text[:start] + re.sub(r"(?s).", "x", text[start:end]) + text[end:] if text[start:end].isspace() else text
    found, start = [], 0
    for gap in _SENTENCE_END().finditer(text):
        if "\n" in gap[0] or not _ABBREVIATION().search(text[max(start, gap.start() - 10) : gap.start()]):
            found.append((start, gap.start()))
            start = gap.end()
    return [(start, end) for start, end in (*found, (start, len(text))) if words(text[start:end])]


def clauses(text: str, sentence: Span) -> list[Span]:
    joints = [joint.span() for joint in _JOINT().finditer(text, *sentence)]
    return list(
        zip([sentence[0], *(end for _, end in joints)], [*(start for start, _ in joints), sentence[1]], strict=True)
    )


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _within(spans: Iterable[Span], outer: Span) -> list[Span]:
    return sorted((max(span[0], outer[0]), min(span[1], outer[1])) for span in spans if overlap(span, outer))


def _stem(word: str) -> str:
    """The same for live, lives and lived."""
    return re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:STEM_CHARS]


def stems(text: str) -> set[str]:
    return {_stem(word) for word in words(text.replace("_", " ")) if word not in _FILLER}


def _marked(text: str, sentence: Span, struck: Sequence[Span], mark: str = STRUCK) -> str:
    parts, at = list[str](), sentence[0]
    for start, end in _within(struck, sentence):
        if start > at or not parts:
            parts += [text[at:start], mark]
        at = max(at, end)
    return "".join(parts) + text[at : sentence[1]]


def standing(text: str, struck: Sequence[Span]) -> list[Span]:
    """The sentences that still say something."""

    def says_something(sentence: Span) -> bool:
        if not (inside := _within(struck, sentence)):
            return True
        parts = clauses(text, sentence)
        whole = [part for part in parts if not _within(inside, part)] if len(parts) > 1 else parts
        return any(stems(_marked(text, part, inside, " ")) for part in whole)

    return list(filter(says_something, sentences(text, struck)))


def what_is_left(text: str, struck: Sequence[Span]) -> str:
    """Empty if nothing is."""
    if not struck:
        return text
    parts: list[str] = []
    last = 0
    for sentence in standing(text, struck):
        parts += ["\n" if "\n" in text[last : sentence[0]] else " " * (last < sentence[0])] if parts else []
        parts.append(_marked(text, sentence, struck))
        last = sentence[1]
    return "".join(parts).strip()


def what_ends(text: str, struck: Sequence[Span], ending: Sequence[Span]) -> str:
    """The sentences that `ending` changes, as they stood."""
    changed = (sentence for sentence in standing(text, struck) if _within(ending, sentence))
    return " ".join(_marked(text, sentence, struck) for sentence in changed).strip()


def closest(text: str, among: Sequence[Span], said: str) -> list[Span]:
    """Those that share the most words with what was said, or nearly. None, if none shares a word."""
    wanted = stems(said)
    shared = [len(stems(text[start:end]) & wanted) for start, end in among]
    most = max(shared, default=0)
    return [span for span, count in zip(among, shared, strict=True) if 2 * count > most]


def _says_more(text: str, sentence: Span, spans: Sequence[Span], known: set[str]) -> bool:
    """Whether a sentence is worth keeping without these spans. `known` are the stems of what ended."""
    for part in clauses(text, sentence):
        own = stems(_marked(text, part, spans, " ")) - known
        is_joined = text[: part[0]].rstrip()[-1:].isalpha() or re.match(_CONJUNCTION, text[part[1] :])
        if len(own) >= (MIN_OWN_WORDS if _within(spans, part) else 1 if is_joined else 2):
            return True
    return False


def value_spans(text: str, places: Sequence[Span], known: str) -> list[Span]:
    """What ends with a value that stands at these places: the value itself, or its sentence if that says no more."""
    spans = []
    for sentence in sentences(text):
        if inside := _within(places, sentence):
            spans += inside if _says_more(text, sentence, inside, stems(known)) else [sentence]
    return spans


def fact_spans(text: str, fact: Record, description: str = "", *, everywhere: bool = False) -> list[Span]:
    """What a note loses with a statement that was taken from it. With `everywhere`, also outside its quote."""
    start, end = fact["evidence"].get("start"), fact["evidence"].get("end")
    quote = (start, end) if type(start) is type(end) is int else (0, len(text))
    quoted = [sentence for sentence in sentences(text) if overlap(sentence, quote)]
    if "value" not in fact:
        return quoted
    said = f"{fact['predicate']} {value_text(fact['value'])}"
    places = [] if fact["predicate"] == NOTE else places_of(text, fact["value"])
    inside = [place for place in places if any(overlap(place, sentence) for sentence in quoted)]
    spans = value_spans(text, places if everywhere or not inside else inside, f"{fact['subject']} {said} {description}")
    return spans if inside else spans + (closest(text, quoted, said) or quoted)


def repeated(text: str, among: Sequence[Span], said: str) -> list[Span]:
    """The sentences that `said` has word for word."""
    whole = f" {' '.join(words(said))} "
    return [(start, end) for start, end in among if f" {' '.join(words(text[start:end]))} " in whole]


def corrected_spans(text: str, corrected: Sequence[Span], others: Sequence[Span], said: str) -> list[Span]:
    """What ends when `said` corrects these sentences of a note."""
    spans = [span for sentence in corrected for span in _old_value(text, sentence, said) or [sentence]]
    # A name or a number that the correction drops is likely the old value, wherever else it stands.
    names = (
        name[0] for sentence in corrected for name in _NAME().finditer(text, *sentence) if _within(spans, name.span())
    )
    dropped = {words(name)[0] for name in names if words(name)} - set(words(said)) - _FILLER
    return spans + [(start, end) for start, end in others if not dropped.isdisjoint(words(text[start:end]))]


def _old_value(text: str, sentence: Span, said: str) -> list[Span]:
    """In a sentence of several clauses, the words of the corrected one that `said` lacks, if that leaves its sense."""
    parts, known = clauses(text, sentence), stems(said)
    spans = []
    for part in closest(text, parts, said) if len(parts) > 1 else ():
        telling = [(span, word) for span, word in word_spans(text, *part) if word not in _FILLER]
        if old := [span for span, word in telling if _stem(word) not in known]:
            spans.append((old[0][0], old[-1][1]))
            # What comes first in a sentence may be the subject or the verb of all of it.
            if _GOVERNS().search(text, *spans[-1]) or (part == parts[0] and old[0] == telling[0][0]):
                return []
    # "Not on Fridays" may be corrected by "on Fridays", and then the rest of its sentence is in doubt too.
    governing = {word[0].lower() for word in _GOVERNS().finditer(text, *parts[0])}
    is_turned = not governing <= {word[0].lower() for word in _GOVERNS().finditer(said)}
    others = (text[start:end] for start, end in parts if not _within(spans, (start, end)))
    has_more = any(stems(other) - known and len(words(other)) >= MIN_CLAUSE_WORDS for other in others)
    return spans if has_more and not is_turned else []
