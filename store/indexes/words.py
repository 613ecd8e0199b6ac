"""From text to the words that are searched, and their weights. The index and the ranking must agree on these."""

import re
from functools import cache, lru_cache
from math import log
from zlib import crc32

import tantivy

from pail.format.headings import headings
from pail.format.language.words import STOP_WORDS as STOP_WORDS
from pail.format.patterns import on_demand
from pail.format.records import TURN, Record, observed
from pail.format.values import value_text

# Goes up when `indexed_text` gives more, so that older indexes are built again.
EDITION = 2
MAX_WORD_BYTES = 128
TURN_WORD = "0020000000"
# As in parseHeader and XMLParser. `re` skips quickly to the capital that a pattern starts with.
_HUMP = on_demand("[A-Z](?:(?<=[a-z].)|[A-Z][a-z]{2})")
# Han, kana, Hangul, Thai, Lao, Myanmar and Khmer: no spaces, or particles joined to their words.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0003ffff]+"
)
# The stemmer takes off endings; these forms need a table. Words that are also nouns or other verbs are left out.
_IRREGULAR = """
become became|begin began begun|break broke broken|bring brought|build built|buy bought|catch caught|child children
choose chose chosen|come came|draw drew drawn|drink drank|drive drove driven|eat ate eaten|fall fell fallen|feel felt
fight fought|find found|fly flew flown|forget forgot forgotten|get got gotten|give gave given|go went gone goes
grow grew grown|hear heard|hold held|keep kept|know knew known|lead led|lose lost|make made|man men|meet met|pay paid
ride rode ridden|run ran|say said|see saw seen|sell sold|send sent|sing sang sung|sit sat|sleep slept
speak spoke spoken|spend spent|swim swam|take took taken|teach taught|tell told|think thought|throw threw thrown
wear wore worn|win won|woman women|write wrote written
"""


def _builder() -> tantivy.TextAnalyzerBuilder:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    for step in (tantivy.Filter.remove_long(MAX_WORD_BYTES), tantivy.Filter.lowercase(), tantivy.Filter.ascii_fold()):
        builder = builder.filter(step)
    return builder


@cache
def stemming() -> tantivy.TextAnalyzer:
    return _builder().filter(tantivy.Filter.stemmer("english")).build()


@cache
def _splitting() -> tantivy.TextAnalyzer:
    return _builder().build()


def prepared(text: str) -> str:
    """What tantivy's analyzer cannot do: accents, scripts without spaces, and names such as C++ and C#."""
    if "+" in text or "#" in text:
        text = re.sub(r"\b([A-Za-z]{1,7})(\+\+|#)(?![A-Za-z+#])", _spelled_out, text)
    if text.isascii():
        return text
    from unicodedata import category, normalize

    text = normalize("NFKD", text.casefold())
    # Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
    text = normalize("NFC", re.sub("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]", "", text))
    # Other marks would split their words, and emoji be dropped. Both become letters.
    marks = {ord(c): category(c) for c in set(text) if c > "\u02ff" and category(c) in ("Mn", "Mc", "So")}
    text = re.sub(_UNSPACED, _pairs, text) if max(text, default="") >= "\u0e00" else text
    return text.translate(
        {c: " " if c == 0xFE0F else f" u{c}u " if kind == "So" else f"u{c}u" for c, kind in marks.items()}
    )


def _spelled_out(name: re.Match[str]) -> str:
    return name[1] + ("sharp " if name[2] == "#" else "plusplus ")


def _pairs(run: re.Match[str]) -> str:
    """Each pair of characters, and the last alone: then one character is always a prefix of some word."""
    return " " + " ".join(run[0][start : start + 2] for start in range(len(run[0]))) + " "


def is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(_UNSPACED, word) is not None


def stems(text: str) -> list[str]:
    return stemming().analyze(prepared(text))


def plain_words(text: str) -> list[str]:
    """The same words as `stems` gives, one for one, before stemming."""
    return _splitting().analyze(prepared(text))


def word_pairs(text: str) -> list[tuple[str, str]]:
    """Each word with its stem."""
    return list(zip(plain_words(text), stems(text), strict=True))


def other_forms(stem: str) -> list[str]:
    """The stems of a word's irregular forms: buy for bought, and bought for buy."""
    return [form for form in _irregular_forms().get(stem, ()) if form != stem]


@cache
def _irregular_forms() -> dict[str, list[str]]:
    groups = [stemming().analyze(group) for line in _IRREGULAR.splitlines() for group in line.split("|")]
    return {form: group for group in groups for form in group}


@cache
def predicate_word(predicate: str) -> str:
    """What stands for a predicate in the index. Its name and description are matched when a query is read."""
    return f"000{crc32(predicate.encode())}"


def inner_words(text: str) -> str:
    """The parts of its camelCase names: `parse Invoice Header` for parseInvoiceHeader."""
    if not _HUMP().search(text):
        return ""
    names = filter(_HUMP().search, re.findall("[A-Za-z]+", text))
    return " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", " ".join(names)))


def day_word(day: str) -> str:
    """What stands for a day such as 2025-03-18 in the index. Such words sort as their days do."""
    return "001" + day.replace("-", "")


@lru_cache(maxsize=1024)
def _marks(predicate: str, day: str) -> str:
    return f"{predicate_word(predicate)} {day_word(day)}"


def indexed_text(record: Record) -> str:
    """Its words, and those that stand for its predicate, its day, the days that it names, and a chat's turn."""
    value = record["value"]
    text = f"{record['subject']} {value if isinstance(value, str) else value_text(value)}"
    if "meta" in record:
        text = " ".join([text, *headings(record)])
    marks = _marks(record["predicate"], observed(record)[:10])
    if "-" in text:
        marks = " ".join([marks, *map(day_word, re.findall(r"\b\d{4}-\d\d-\d\d\b", text))])
    return f"{prepared(text)} {inner_words(text)} {marks} {TURN_WORD if record.get('kind') == TURN else ''}"


# Rarity is judged as if the store had this many more documents. In a store of three, no word is rare.
UNSEEN_DOCUMENTS = 30


def idf(holders: int, documents: int) -> float:
    """BM25's weight for a word that this many of the documents hold."""
    return log(1 + (max(0, documents - holders) + 0.5) / (holders + 0.5))


def rarity(holders: int, documents: int) -> float:
    return idf(holders, documents + UNSEEN_DOCUMENTS)
