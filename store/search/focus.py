"""What a question is about, apart from how it asks and whom it names. Its vector is averaged with the question's."""

import re
from collections.abc import Callable

from pail.store.indexes import words

MIN_SENTENCE_WORDS = 5  # In "order number", no word is part of the asking.
MAX_CHARS = 600
MAX_NAMES_LOOKED_UP = 4
# Words that count, order or ask for things, or speak of the conversation itself.
_ASKING = """
many much different total number times order mention only items list summary summarize comprehensive conversation
discussion session across throughout brought up aspects through give tell remind help suggest recommend show please
know kind type various previous earlier chat ever long often get got any some good
"""


def asking_stems(question: str) -> frozenset[str]:
    """The stems that say little in this question."""
    return frozenset(
        words.stems(_ASKING) if len(question.split(maxsplit=MIN_SENTENCE_WORDS)) >= MIN_SENTENCE_WORDS else ()
    )


def focus_of(question: str, is_subject: Callable[[str], bool]) -> str:
    """Every note of a subject is embedded with its name, so the name does not tell them apart."""
    text, asking = question[:MAX_CHARS], asking_stems(question)
    runs = re.findall(r"\b[A-Z]\w*(?: [A-Z]\w*)*", text)
    # The first word of a sentence has its capital anyway.
    names = [
        name
        for run in runs
        for name in (run, run.partition(" ")[2])
        if name and name.split()[0].lower() not in words.STOP_WORDS
    ]
    named = {stem for name in names[:MAX_NAMES_LOOKED_UP] if is_subject(name) for stem in words.stems(name)}

    def says_something(word: str) -> bool:
        pairs = [pair for pair in words.word_pairs(word) if pair[0] not in words.STOP_WORDS and pair[0] != "user"]
        return any(stem not in asking and stem not in named for _, stem in pairs)

    return " ".join(filter(says_something, re.findall(r"[\w'’+#-]+", text)))
