"""Numbers as a text spells them."""

import re
from collections.abc import Iterator

from pail.format.language.words import words

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
SMALL_NUMBERS = {word: number for number, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
SMALL_NUMBERS |= {
    word: 10 * n
    for n, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
_SCALES = {"k": 1000, "thousand": 1000, "million": 10**6, "billion": 10**9}
_NUMBER_WORD = "|".join([*SMALL_NUMBERS, "hundred", "thousand", "million", "billion"])
_NUMBER = (
    r"(?<![\w.,])(?P<digits>-?(?:\d{1,3}(?:[, ]\d{3})+|\d{1,30})(?:\.\d{1,30})?)(?![.,]?\d)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"|\b(?:{_NUMBER_WORD})(?:(?:[ -]|(?<=hundred) and )(?:{_NUMBER_WORD})){{0,12}}\b"
)


def numbers(text: str) -> Iterator[tuple[int, int, int | float]]:
    """8000, 8,000, 8k and eight thousand, each after its two offsets."""
    for found in re.finditer(_NUMBER, text, re.IGNORECASE):
        if found["digits"]:
            from decimal import Decimal

            exact = Decimal(re.sub("[, ]", "", found["digits"])) * _SCALES.get((found["scale"] or "").lower(), 1)
            yield *found.span(), int(exact) if exact == int(exact) else float(exact)
            continue
        total = part = 0
        for word in words(found[0]):
            if word in _SCALES:
                total, part = total + max(part, 1) * _SCALES[word], 0
            else:
                part = max(part, 1) * 100 if word == "hundred" else part + SMALL_NUMBERS.get(word, 0)
        yield *found.span(), total + part
