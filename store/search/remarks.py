"""What a search has to say beside its results."""

from collections.abc import Iterator, Sequence

from pail.format.errors import excerpt
from pail.format.notices import Notice


class Remarks:
    """One store's search fills this in."""

    def __init__(self) -> None:
        self.strangers: dict[str, list[str]] = {}  # Each unknown name, with the nearest known ones.
        self.guesses: dict[str, str] = {}  # Each word that was taken for a typo, with what was searched for.
        self.left_out_past = False


def notices(remarks: Sequence[Remarks]) -> Iterator[str]:
    """A name is unknown only if no store knows it."""
    for name in remarks[0].strangers:
        if all(name in each.strangers for each in remarks):
            nearest = dict.fromkeys(other for each in remarks for other in each.strangers[name])
            advice = f"; the nearest known: {', '.join(map(excerpt, nearest))}" if nearest else ""
            yield f"memory knows nothing of {excerpt(name)}{advice}"
    for word, guess in {word: guess for each in remarks for word, guess in each.guesses.items()}.items():
        yield f"took {excerpt(word)} for a possible typo, and searched for {excerpt(guess)} too"
    if any(each.left_out_past for each in remarks):
        yield Notice("what held at that time has since ended, and is not shown", "pass --past or --as-of to see it")
