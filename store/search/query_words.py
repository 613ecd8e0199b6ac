"""The words of a query: their language, which of them say nothing, and what one may be a typo for."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from string import ascii_lowercase
from typing import NamedTuple

import tantivy

from pail.store.indexes import words

MAX_READ_CHARS = 1000
MIN_STOP_WORDS = 2  # One, such as "die" or "per", may be English.
# Those for which tantivy has stop words.
_LATIN_LANGUAGES = "danish dutch finnish french german hungarian italian norwegian portuguese spanish swedish"
# Question words and particles that its lists lack.
_MORE_STOP_WORDS = """
wie wer warum wann welche welcher welches quel quelle quels où comment pourquoi quand combien est-ce
cómo dónde cuándo cuál cuánto quién qué onde quanto hoe waar wanneer welke
это почему сколько какие какое каков мои моё наш наша наши мне що як де коли чому хто який яка це у і та
τι πώς πού πότε γιατί ποιος ποια ποιο είναι ο η το οι τα του της των τον την και να σε με για από στο στη στην μου
ما ماذا من في على إلى عن هل كيف أين متى لماذا هو هي هذا هذه أن أنا كم و
מה מי איך איפה מתי למה האם של את על עם זה הוא היא אני שלי יש
क्या कौन कैसे कहाँ कब क्यों है हैं हूँ था थी का की के में से को पर और मैं मेरा मेरी यह वह
"""
# In scripts without spaces, a pair of characters says nothing if it has one of these, or is a piece of these.
_PARTICLES = "的了吗呢么麼是哪怎这這那我你吧"
_UNSPACED_STOP_WORDS = (
    "为什 如何 多少 可以 一个 没有 有没 什 무엇입니까 어디에서 어떻게 언제 누구 나는 합니다 인가요 나요 습니까"
)


class Language(NamedTuple):
    is_english: bool = True
    is_latin: bool = True
    stop_words: frozenset[str] = frozenset()  # As `words.plain_words` gives them.


def language_of(query: str) -> Language:
    text = query[:MAX_READ_CHARS].lower()
    plain = words.plain_words(text)
    foreign = [word for word in plain if _is_other_script(word)]
    if foreign:
        more = _more_stop_words() | _stop_words_in(text, "russian")
        is_latin = 2 * len(foreign) < len(plain)
        return Language(is_latin, is_latin, frozenset(w for w in foreign if w in more or _is_unspaced_filler(w)))
    english = len(words.STOP_WORDS.intersection(plain))
    if len(plain) < 3 or 3 * english >= len(plain):
        return Language()
    more = _more_stop_words().intersection(plain)
    found = max((_stop_words_in(text, language) | more for language in _LATIN_LANGUAGES.split()), key=len)
    is_other = len(found - words.STOP_WORDS) >= MIN_STOP_WORDS and len(found) > english
    return Language(False, True, found) if is_other else Language()


def _is_other_script(word: str) -> bool:
    return any(letter >= "\u0370" and letter.isalpha() and not "\u1e00" <= letter <= "\u1eff" for letter in word)


def _is_unspaced_filler(pair: str) -> bool:
    if not words.is_unspaced(pair):
        return False
    # A Japanese pair that starts in hiragana is grammar, and so is one that ends in a particle.
    is_japanese_grammar = re.search("^[\u3040-\u309f]|[のはがをにでとも]$", pair) is not None
    return (
        is_japanese_grammar or not set(pair).isdisjoint(_PARTICLES) or (len(pair) == 2 and pair in _UNSPACED_STOP_WORDS)
    )


@cache
def _more_stop_words() -> frozenset[str]:
    return frozenset(words.plain_words(_MORE_STOP_WORDS))


@cache
def _without_stop_words(language: str) -> tantivy.TextAnalyzer:
    return tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.stopword(language)).build()


def _stop_words_in(text: str, language: str) -> frozenset[str]:
    dropped = set(re.findall(r"[^\W_]+", text)).difference(_without_stop_words(language).analyze(text))
    return frozenset(words.plain_words(" ".join(dropped)))


MIN_SENTENCE_WORDS = 5  # In "order number", no word is part of the asking.
MAX_FOCUS_CHARS = 600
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
    """What it is about, apart from how it asks and whom it names: each note of a subject is embedded with its name."""
    text, asking = question[:MAX_FOCUS_CHARS], asking_stems(question)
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


MAX_LETTERS = 24
# The shorter a word, the likelier that one letter more, less or different makes another real word.
MIN_LETTERS_FOR_SLIP, MIN_LETTERS_FOR_MISSING, MIN_LETTERS_FOR_EXTRA, MIN_LETTERS_FOR_WRONG = 4, 6, 7, 8
_CYRILLIC = "абвгдежзиклмнопрстуфхцчшщъыьэюя"


def respellings(word: str) -> Iterator[str]:
    """One slip of the fingers away, the likeliest first. Daniela is no typo for Daniel: the two ends must be right."""
    if not (word.isalpha() and MIN_LETTERS_FOR_SLIP <= len(word) <= MAX_LETTERS):
        return
    inside = range(1, len(word) - 1)
    yield from (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in inside)
    if len(word) > MIN_LETTERS_FOR_SLIP:
        yield word[1] + word[0] + word[2:]
        yield from (word[:at] + word[at + 1 :] for at in inside if word[at] == word[at + 1])
        yield from (word[:at] + word[at] + word[at:] for at in inside)
    letters = ascii_lowercase if word.isascii() else _CYRILLIC if word[0] in _CYRILLIC else sorted(set(word))
    if len(word) >= MIN_LETTERS_FOR_MISSING:
        yield from (word[:at] + letter + word[at:] for at in range(1, len(word)) for letter in letters)
    if len(word) >= MIN_LETTERS_FOR_EXTRA:
        yield from (word[:at] + word[at + 1 :] for at in inside)
    if len(word) >= MIN_LETTERS_FOR_WRONG:
        yield from (word[:at] + letter + word[at + 1 :] for at in inside for letter in letters)
