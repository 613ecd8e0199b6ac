"""What a search has to say beside its results, such as the names in a question that memory has never met."""

import re
from collections.abc import Iterator
from itertools import islice

from pail.format.errors import Notice, excerpt
from pail.format.language.dates import MONTHS, WEEKDAYS
from pail.format.records import DEFAULT_SUBJECT
from pail.store.indexes import words
from pail.store.search.keywords import Keywords

MAX_QUESTION_CHARS = 600
MAX_NAMES = 6
MAX_NEAREST = 3
MIN_LIKENESS = 0.66
_WORDS_COMPARED = 200

_ASKS = r"(?i)\W*(?:wh(?:at|ere|en|o|om|ose|ich|y)|how|do|does|did|is|was|are|has|tell|remind|show)\b"
_NOT_NAMES = frozenset({*MONTHS, *WEEKDAYS, "today", "yesterday", "tomorrow", "tonight", "let", "user"})


def unknown_names(question: str, keywords: Keywords) -> dict[str, list[str]]:
    """Each with the nearest names that are known."""
    is_question = "?" in question or re.match(_ASKS, question) or len(question.split()) <= 4
    # What marks a name is English: German gives every noun a capital.
    if not is_question or len(question) > MAX_QUESTION_CHARS or not keywords.language.is_english:
        return {}
    names = islice(_names(question), MAX_NAMES)
    unknown = (name for name in names if not all(_is_met(keywords, *pair) for pair in words.word_pairs(name)))
    return {name: _nearest(keywords, name) for name in unknown}


def _is_met(keywords: Keywords, plain: str, stem: str) -> bool:
    word = next((word for word in keywords.words if word.stem == stem), None)
    if word is None or word.predicates or word.guess or keywords.examples(stem):
        return True
    # Sam may be Samantha, but is not "same".
    return any(_as_name(keywords, form) for form in word.forms if form.startswith(plain))


def _as_name(keywords: Keywords, stem: str) -> str | None:
    """How some record writes the word, if that is as a subject, in a heading or with a capital."""
    for document in keywords.examples(stem):
        if stem in document.subject_stems:
            return None if (subject := document.record["subject"]) == DEFAULT_SUBJECT else str(subject)
        for written in re.findall(r"\b[^\W\d_a-z]\w+", " ".join([*document.headings, document.text[:2000]])):
            if written[0].isupper() and words.stems(written) == [stem]:
                return str(written)
    return None


def _nearest(keywords: Keywords, name: str) -> list[str]:
    from difflib import get_close_matches

    found: list[str | None] = []
    for plain, stem in words.word_pairs(name):
        others = {other for size in (1, 2, 3) for other in keywords.starting(plain[:size], _WORDS_COMPARED)}
        others.update(keywords.held_among(letter + stem[1:] for letter in "abcdefghijklmnopqrstuvwxyz"))
        close = get_close_matches(stem, sorted(others - words.STOP_WORDS), 3 * MAX_NEAREST, MIN_LIKENESS)
        found += (_as_name(keywords, one) for one in close)
    return list(dict.fromkeys(filter(None, found)))[:MAX_NEAREST]


def _names(question: str) -> Iterator[str]:
    """The runs of words that have a capital for no other reason."""
    every = list(re.finditer(r"[^\W\d_]\w*", question))
    if all(word[0][0].isupper() for word in every) and len(every) > 2:
        return  # In Title Case or in capitals, a capital says nothing.
    runs: list[list[int]] = []
    for word in every:
        is_owner = question[word.end() : word.end() + 2] in ("'s", "’s")
        starts_sentence = not re.search(r"[\w,;(\"“'‘] ?$", question[max(0, word.start() - 2) : word.start()])
        is_name = word[0][0].isupper() and (is_owner or not (starts_sentence or word[0].isupper()))
        if is_name and word[0].lower() not in words.STOP_WORDS | _NOT_NAMES:
            if runs and question[runs[-1][1] : word.start()] == " ":
                runs[-1][1] = word.end()
            else:
                runs.append([word.start(), word.end()])
    yield from (question[start:end] for start, end in runs)


class Remarks:
    def __init__(self) -> None:
        self.unknown_names: dict[str, list[str]] = {}  # Each unknown name, with the nearest known ones.
        self.guesses: dict[str, str] = {}  # Each word that was taken for a typo, with what was searched for.
        self.left_out_past = False

    def notices(self) -> Iterator[str]:
        for name, nearest in self.unknown_names.items():
            advice = f"; the nearest known: {', '.join(map(excerpt, nearest))}" if nearest else ""
            yield f"memory knows nothing of {excerpt(name)}{advice}"
        for word, guess in self.guesses.items():
            yield f"took {excerpt(word)} for a possible typo, and searched for {excerpt(guess)} too"
        if self.left_out_past:
            yield Notice("what held at that time has since ended, and is not shown", "pass --past or --as-of to see it")
