"""What a word that nothing holds may be a typo for."""

from collections.abc import Iterator
from string import ascii_lowercase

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
