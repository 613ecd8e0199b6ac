"""The words of a text, and whether it names a value."""

import re

from pail.format.patterns import on_demand
from pail.format.values import Value, text_key, value_text

# Scripts that put no space between words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = on_demand(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+[+#]*")
_ASCII_WORD = on_demand(r"[^\W_]+[+#]*")  # The same for most texts, and far quicker to compile.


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
