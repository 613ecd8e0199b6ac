"""Names in a question that memory has never met. Other people's facts are no answer to a question about one."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pail.format.periods import MONTHS, WEEKDAYS
from pail.format.records import DEFAULT_SUBJECT, NOTE
from pail.store.indexes import words
from pail.store.search.documents import Document
from pail.store.search.keywords import Keywords

MAX_QUESTION_CHARS = 600
MAX_NAMES = 6
MAX_NEAREST = 3
MIN_LIKENESS = 0.66
_WORDS_COMPARED = 200

_ASKS = r"(?i)\W*(?:wh(?:at|ere|en|o|om|ose|ich|y)|how|do|does|did|is|was|are|has|tell|remind|show)\b"
_NOT_NAMES = frozenset({
    *MONTHS, *WEEKDAYS, "today", "yesterday", "tomorrow", "tonight", "let", "one", "people", "please", "user",
    *(some + one for some in ("any", "some", "every", "no") for one in ("one", "body", "thing")),
})  # fmt: skip
# What stands before the name that a question is about.
_BEFORE_TOPIC = (
    r"(?i)(?:\b(?:does|did|do|is|was|has|had|will|would|can|should|about|of|for|where|what|when|how|whether|if)"
    r"|['’]s|\bmy [a-z]+) $"
)
# Without a capital, only these make a word a name: "where does zed live", "who is zed", "zed's diet".
_LOWER_CASE_NAME = (
    r"\b(?:where|what|when|who) (?:does|did) (?![a-z]+ing\b)([a-z]+) [a-z]|^who is ([a-z]+)\W*$"
    r"|(?:^|\b(?:is|was|are|were|about) )([a-z]+)['’]s\b|\bwhat is ([a-z]+) [a-z]+ (?:to|on|about|at|in)\W*$"
)


class _Name(NamedTuple):
    text: str
    is_topic: bool  # The question is about it, as in "where does Zed live?" but not "who lives in Norway?".


class Strangers:
    def __init__(self, question: str, keywords: Keywords) -> None:
        self._keywords = keywords
        is_question = "?" in question or re.match(_ASKS, question) or len(question.split()) <= 4
        # What marks a name is English: German gives every noun a capital.
        is_read = is_question and len(question) <= MAX_QUESTION_CHARS and keywords.language.is_english
        names = list(islice(_names(question), MAX_NAMES)) if is_read else []
        unknown = [name for name in names if not all(map(self._is_met, words.word_pairs(name.text)))]
        self.names = list(dict.fromkeys(name.text for name in unknown))
        self.is_topic_unknown = any(name.is_topic for name in unknown)
        self._known = [words.stems(name.text) for name in names if name not in unknown]
        # In "my friend Zed" the question is still about Zed.
        self._is_about_user = bool(re.search(r"(?i:\b(?:i|we|our)\b)|\b[Mm]y (?!\w+ [A-Z])", question))

    def _is_met(self, pair: tuple[str, str]) -> bool:
        plain, stem = pair
        word = next((word for word in self._keywords.words if word.stem == stem), None)
        if word is None or word.predicates or word.guess or self._keywords.examples(stem):
            return True
        # Sam may be Samantha, but is not "same".
        return any(self._as_name(form) for form in word.forms if form.startswith(plain))

    def _as_name(self, stem: str) -> str | None:
        """How some record writes the word, if that is as a subject, in a heading or with a capital."""
        for document in self._keywords.examples(stem):
            if stem in document.subject_stems:
                return None if (subject := document.record["subject"]) == DEFAULT_SUBJECT else str(subject)
            for written in re.findall(r"\b[^\W\d_a-z]\w+", " ".join([*document.headings, document.text[:2000]])):
                if written[0].isupper() and words.stems(written) == [stem]:
                    return str(written)
        return None

    def nearest(self, name: str) -> list[str]:
        from difflib import get_close_matches

        found: list[str | None] = []
        for plain, stem in words.word_pairs(name):
            others = {other for size in (1, 2, 3) for other in self._keywords.starting(plain[:size], _WORDS_COMPARED)}
            others.update(self._keywords.held_among(letter + stem[1:] for letter in "abcdefghijklmnopqrstuvwxyz"))
            close = get_close_matches(stem, sorted(others - words.STOP_WORDS), 3 * MAX_NEAREST, MIN_LIKENESS)
            found += map(self._as_name, close)
        return list(dict.fromkeys(filter(None, found)))[:MAX_NEAREST]

    def allow(self, document: Document) -> bool:
        """With a stranger as its topic, a question gets only what is about someone else that it names."""
        if not self.is_topic_unknown or self._keywords.is_about_named(document):
            return True
        if self._is_about_user:
            return document.record["predicate"] == NOTE or document.subject_stems == [DEFAULT_SUBJECT]
        return document.record["predicate"] == NOTE and any(set(name) <= set(document.stems) for name in self._known)


def _names(question: str) -> Iterator[_Name]:
    every = list(re.finditer(r"[^\W\d_]\w*", question))
    ordinary = words.STOP_WORDS | _NOT_NAMES
    if all(word[0][0].isupper() for word in every) and len(every) > 2:
        question, every = question.lower(), []  # In Title Case or in capitals, a capital says nothing.
    runs: list[list[int]] = []
    for word in every:
        is_owner = question[word.end() : word.end() + 2] in ("'s", "’s")
        starts_sentence = not re.search(r"[\w,;(\"“'‘] ?$", question[max(0, word.start() - 2) : word.start()])
        is_name = word[0][0].isupper() and (is_owner or not (starts_sentence or word[0].isupper()))
        if is_name and word[0].lower() not in ordinary:
            if runs and question[runs[-1][1] : word.start()] == " ":
                runs[-1][1] = word.end()
            else:
                runs.append([word.start(), word.end()])
    for start, end in runs:
        is_topic = question[end : end + 2] in ("'s", "’s") or re.search(_BEFORE_TOPIC, question[:start])
        yield _Name(question[start:end], bool(is_topic))
    for match in re.finditer(_LOWER_CASE_NAME, question[:1].lower() + question[1:]):
        name = next(filter(None, match.groups()))
        if name not in ordinary and not any(question[start:end].lower() == name for start, end in runs):
            yield _Name(name, True)
