"""The spans of a note that a correction ends, and what is left without them.

Nothing here makes a statement of its own. A sentence is either left out whole, or shown with a mark where a part ended.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from pail.format.erasure import STRUCK, blanks_of
from pail.format.language.sentences import CONJUNCTION, FULL_STOPS, MIN_CLAUSE_WORDS, Span, clauses, overlap, sentences
from pail.format.language.words import FILLERS, places_of, rough_stem, rough_stems, word_spans, words
from pail.format.patterns import on_demand
from pail.format.records import NOTE, Record
from pail.format.values import value_text

# A sentence in one piece says more than a fact if it has this many telling words of its own.
MIN_OWN_WORDS = 4
# A correction says a clause anew if this share of its telling words are that clause's. Otherwise it tells of a change.
RESTATING_SHARE = 1 / 3

# Without one of these, what is left of its sentence would say something else.
_GOVERNS = on_demand(r"\b(?:if|when|whenever|unless|until|once|before|after|never|no|not|nor|only)\b|n['’]t\b", re.I)
_JOINED = on_demand(CONJUNCTION)
_POINTS_ON = on_demand(r"\b(?:these|following|below)\b", re.I)
_PARAGRAPH_END, _FULL_STOP = on_demand(r"\n\s*\n"), on_demand(r"[.!?]\s|[。！？\n]")
_NAME = on_demand(r"(?<=\s)[A-Z][\w.-]*\w|(?!\d\d?\b)\w*\d\w*")  # A small number turns up twice by chance.


def _within(spans: Iterable[Span], outer: Span) -> list[Span]:
    return sorted((max(span[0], outer[0]), min(span[1], outer[1])) for span in spans if overlap(span, outer))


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
        return any(rough_stems(_marked(text, part, inside, " ")) for part in whole)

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


def blanking(record: Record, spans: Iterable[Span], meta_keys: Collection[str] = ()) -> Record:
    """The fields of an erasure that takes these parts of a record, or all of it if nothing would be left."""
    size, text = ({"chars": len(value)} if isinstance(value := record.get("value"), str) else {}), str(value)
    # The full stop stays, so that the next sentence does not become a part of this one.
    blanks = {(start, start + len(text[start:end].rstrip(FULL_STOPS) or text[start:end])) for start, end in spans}
    if blanks and not what_is_left(text, sorted({*blanks, *blanks_of(record)})):
        return size
    return size | {"blanks": sorted(map(list, blanks)), "drops": sorted(meta_keys)}


def closest(text: str, among: Sequence[Span], said: str) -> list[Span]:
    """Those that share the most words with what was said, or nearly. None, if none shares a word."""
    wanted = rough_stems(said)
    shared = [len(rough_stems(text[start:end]) & wanted) for start, end in among]
    most = max(shared, default=0)
    return [span for span, count in zip(among, shared, strict=True) if 2 * count > most]


def corrected_by(text: str, among: Sequence[Span], said: str) -> list[Span]:
    """The closest, less each that shares nothing with what was said but a part of what another does."""
    wanted = rough_stems(said := _GOVERNS().sub(" ", said))  # "Never" tells nothing of the matter.
    shared = {(start, end): rough_stems(text[start:end]) & wanted for start, end in closest(text, among, said)}
    kinds = set(map(frozenset, shared.values()))
    return [span for span, own in shared.items() if not any(own < other for other in kinds)]


def share_the_same(text: str, among: Sequence[Span], said: str) -> bool:
    """Whether there are several, and all share just the same words with what was said."""
    shared = {frozenset(rough_stems(text[start:end]) & rough_stems(said)) for start, end in among}
    return len(among) > 1 and len(shared) == 1


def _says_more(text: str, sentence: Span, spans: Sequence[Span], known: set[str]) -> bool:
    """Whether a sentence is worth keeping without these spans. `known` are the stems of what ended."""
    for part in clauses(text, sentence):
        own = rough_stems(_marked(text, part, spans, " ")) - known
        is_joined = text[: part[0]].rstrip()[-1:].isalpha() or re.match(CONJUNCTION, text[part[1] :])
        if len(own) >= (MIN_OWN_WORDS if _within(spans, part) else 1 if is_joined else 2):
            return True
    return False


def value_spans(text: str, places: Sequence[Span], known: str) -> list[Span]:
    """What ends with a value that stands at these places: the value itself, or its sentence if that says no more."""
    spans = []
    for sentence in sentences(text):
        if inside := _within(places, sentence):
            spans += inside if _says_more(text, sentence, inside, rough_stems(known)) else [sentence]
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
    spans += [half for half in _other_halves(text, corrected, said) if half in others]
    # A name or a number that the correction drops is likely the old value, wherever else it stands.
    names = (
        name[0] for sentence in corrected for name in _NAME().finditer(text, *sentence) if _within(spans, name.span())
    )
    dropped = {words(name)[0] for name in names if words(name)} - set(words(said)) - FILLERS
    return spans + [one for one in others if one not in spans and dropped & set(words(text[slice(*one)]))]


def restates(said: str, clause: str, share: float = RESTATING_SHARE) -> bool:
    return len(rough_stems(said) & rough_stems(clause)) >= share * len(rough_stems(said))


def _other_halves(text: str, corrected: Sequence[Span], said: str) -> Iterator[Span]:
    """What a lone semicolon joins mostly follows from the other half: "Bo signs the builds; ask him first"."""
    parts = list[Span]()
    for start, end in sentences(text):
        parts.append((start, end))
        if not text[start:end].endswith((";", "；")) or text[end:].lstrip(" ").startswith("\n"):
            if len(parts) == 2 and any(one in corrected and not restates(said, text[slice(*one)]) for one in parts):
                yield from parts
            parts = []


def introduced_by(text: str, ending: Iterable[Span], among: Sequence[Span]) -> list[Span]:
    """The sentences that hang on one which ends. Without "Never do these:", its items would say the opposite."""
    found = []
    for start, end in ending:
        said, governs = text[start:end], _GOVERNS().search(text, start, end)
        if said.rstrip("*_").endswith((":", "：")) or (governs and _POINTS_ON().search(said)):
            stop = _PARAGRAPH_END().search(text, end + len(text[end:]) - len(text[end:].lstrip()))
        elif governs and re.search(r"(?::\s|：).*[;；]$", said):
            stop = _FULL_STOP().search(text, end)
        else:
            continue
        found += [one for one in among if end <= one[0] < (stop.start() if stop else len(text))]
    return found


def _old_value(text: str, sentence: Span, said: str) -> list[Span]:
    """In a sentence of several clauses, the words of the corrected one that `said` lacks, if that leaves its sense."""
    parts, known = clauses(text, sentence), rough_stems(said)
    spans = []
    for part in closest(text, parts, said) if len(parts) > 1 else ():
        telling = [(span, word) for span, word in word_spans(text, *part) if word not in FILLERS]
        if old := [span for span, word in telling if rough_stem(word) not in known]:
            # Without an "and", the other clauses mostly say more of the same matter, which the change ends too.
            if not (is_restated := restates(said, text[slice(*part)])) and not _JOINED().search(text, *sentence):
                return []
            spans.append((old[0][0], old[-1][1] if is_restated else telling[-1][0][1]))
            # What comes first in a sentence may be the subject or the verb of all of it.
            if _GOVERNS().search(text, *spans[-1]) or (part == parts[0] and old[0] == telling[0][0]):
                return []
    # "Not on Fridays" may be corrected by "on Fridays", and then the rest of its sentence is in doubt too.
    governing = {word[0].lower() for word in _GOVERNS().finditer(text, *parts[0])}
    is_turned = not governing <= {word[0].lower() for word in _GOVERNS().finditer(said)}
    others = (text[start:end] for start, end in parts if not _within(spans, (start, end)))
    has_more = any(rough_stems(other) - known and len(words(other)) >= MIN_CLAUSE_WORDS for other in others)
    return spans if has_more and not is_turned else []
