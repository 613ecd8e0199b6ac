"""The words of a text, and whether it names a value."""

import re

from pail.format.patterns import on_demand
from pail.format.values import Value, text_key, value_text

# Scripts that put no space between words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = on_demand(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+[+#]*")
_ASCII_WORD = on_demand(r"[^\W_]+[+#]*")  # The same for most texts, and far quicker to compile.

_STOP_WORDS = """
a about after all also am an and any are as at be been before being both but by can could d did do does doing don
during each for from had has have having he her here hers him his how i if in into is it its just ll m may me might
more most much must my no not now of on or our ours re s shall she should so some still such t than that the their
theirs them then there these they this those to us ve very was we were what when where which while who whom whose why
will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# What tells nothing of a sentence's matter.
FILLERS = frozenset(
    "a an the i we you he she it they me us my our your his her its their this that is am are was were be been "  # noqa: SIM905
    "has have had do does did to of in on at for from with by as and but or not no now so s t m ve user note".split()
)
STEM_CHARS = 5


def words(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD)().findall(text_key(text))


def word_spans(text: str, start: int = 0, end: int | None = None) -> list[tuple[tuple[int, int], str]]:
    """Each word, after its place in the text."""
    found = (_ASCII_WORD if text.isascii() else _WORD)().finditer(text, start, len(text) if end is None else end)
    return [(word.span(), text_key(word[0])) for word in found]


def places_of(text: str, value: Value) -> list[tuple[int, int]]:
    """Where the text has the value in it, as whole words."""
    if not (wanted := [word for _, word in word_spans(value_text(value))]):
        return [found.span() for found in re.finditer(re.escape(value_text(value)), text)]
    spans, size = word_spans(text), len(wanted)
    starts = (at for at, (_, word) in enumerate(spans) if word == wanted[0])
    return [
        (spans[at][0][0], spans[at + size - 1][0][1])
        for at in starts
        if [w for _, w in spans[at : at + size]] == wanted
    ]


def names(text: str, value: Value) -> bool:
    return bool(places_of(text, value))


def rough_stem(word: str) -> str:
    """The same for live, lives and lived. The fold uses it, so it needs no library and must not change."""
    return re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:STEM_CHARS]


def rough_stems(text: str) -> set[str]:
    return {rough_stem(word) for word in words(text.replace("_", " ")) if word not in FILLERS}
