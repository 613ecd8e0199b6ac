"""Where a text has a value: as it is written, or in a form that code can check."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pail.format.definition import Definition
from pail.format.phrases import words
from pail.format.values import Value, is_number, parse_number, text_key, value_text
from pail.store.librarian.dates import whole_dates

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_SMALL = {word: number for number, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
_SMALL |= {word: 10 * n for n, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)}  # noqa: SIM905
_SCALES = {"k": 1000, "thousand": 1000, "million": 10**6, "billion": 10**9}
_NUMBER_WORD = "|".join([*_SMALL, "hundred", "thousand", "million", "billion"])
_NUMBER = re.compile(
    r"(?<![\w.,])(?P<digits>-?(?:\d{1,3}(?:[, ]\d{3})+|\d{1,30})(?:\.\d{1,30})?)(?![.,]?\d)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"|\b(?:{_NUMBER_WORD})(?:(?:[ -]|(?<=hundred) and )(?:{_NUMBER_WORD})){{0,12}}\b",
    re.IGNORECASE,
)
# Signs inside a name, as in Fly.io, C++ or billing-api. Half of such a name is not in the text.
_STARTS, _ENDS = r"(?<![A-Za-z0-9À-ɏ])(?<![A-Za-z0-9][._@-])", r"(?![A-Za-z0-9À-ɏ+#]|[._@][A-Za-z0-9]|-(?!based)\w)"


class Mention(NamedTuple):
    start: int
    end: int
    value: Value  # As it is to be stored.


def spans(text: str, name: str) -> list[tuple[int, int]]:
    """Where the text has this name. Case, spacing, the style of apostrophes and a plural's s may differ."""
    if not words(name) or len(name) > 2 * len(text):
        return []
    pattern = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)|\s+", name.strip())))
    pattern = re.sub("['’]", "['’]", pattern)
    plural = "(?:e?s)?" if len(name) > 2 and name[-1].islower() else ""
    # A script without spaces has no edges to its words.
    starts, ends = (edge if ord(sign) < 0x250 else "" for edge, sign in ((_STARTS, name[0]), (_ENDS, name[-1])))
    if len(words(name[0] * 2)) == 1 and name[0].isalpha() and not starts:
        starts, ends = r"(?<!\w)", r"(?!\w)"
    return [found.span() for found in re.finditer(starts + pattern + plural + ends, text, re.IGNORECASE)]


def numbers(text: str) -> Iterator[Mention]:
    """8000, 8,000, 8k and eight thousand."""
    for found in _NUMBER.finditer(text):
        if found["digits"]:
            exact = Decimal(re.sub("[, ]", "", found["digits"])) * _SCALES.get((found["scale"] or "").lower(), 1)
            yield Mention(*found.span(), int(exact) if exact == int(exact) else float(exact))
            continue
        total = part = 0
        for word in words(found[0]):
            if word in _SCALES:
                total, part = total + max(part, 1) * _SCALES[word], 0
            else:
                part = max(part, 1) * 100 if word == "hundred" else part + _SMALL.get(word, 0)
        yield Mention(*found.span(), total + part)


def mentions(text: str, value: Value, definition: Definition, today: date, other_names: Sequence[str]) -> list[Mention]:
    """Each place where the text has the value. A model may give a number or a date in the text's own words."""
    said = value_text(value)
    if definition.type == "number" or (definition.type is None and is_number(value)):
        meant = [parse_number(said)] if parse_number(said) is not None else [one.value for one in numbers(said)]
        return [one for one in numbers(text) if [one.value] == meant]
    days = [Mention(start, end, day.isoformat()) for start, end, day in whole_dates(text, today)]
    if dated := [one for one in days if one.value == said]:
        return dated
    if definition.type == "date":
        return [one for one in days if text_key(text[one.start : one.end]) == text_key(said)]
    said = next((allowed for allowed in definition.allowed if words(allowed) == words(said)), said.strip())
    if not spans(text, said) or (said.endswith(".") and text.endswith(said)):
        said = said.rstrip(".!")
    return [Mention(*span, said) for name in (said, *other_names) for span in spans(text, name)]
