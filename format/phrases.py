"""The words of a text, and whether it names a value."""

from pail.format.patterns import on_demand
from pail.format.values import Value, text_key, value_text

# Scripts that put no space between words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = on_demand(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+[+#]*")
_ASCII_WORD = on_demand(r"[^\W_]+[+#]*")  # The same for most texts, and far quicker to compile.


def words(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _WORD)().findall(text_key(text))


def names(text: str, value: Value) -> bool:
    """Whether the text has the value in it, as whole words."""
    wanted = " ".join(words(value_text(value)))
    return f" {wanted} " in f" {' '.join(words(text))} " if wanted else value_text(value) in text
