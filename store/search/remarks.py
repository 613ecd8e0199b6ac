"""What a search has to say beside its results."""

from collections.abc import Iterator

from pail.format.errors import excerpt
from pail.format.notices import Notice


class Remarks:
    def __init__(self) -> None:
        self.unknown_names: dict[str, list[str]] = {}  # Each unknown name, with the nearest known ones.
        self.guesses: dict[str, str] = {}  # Each word that was taken for a typo, with what was searched for.
        self.left_out_past = False

    def notices(self) -> Iterator[str]:
        for name, nearest in self.unknown_names.items():
            advice = f"; the nearest known: {', '.join(map(excerpt, nearest))}" if nearest else ""
            yield f"memory knows nothing of {excerpt(name)}{advice}"
        for word, guess in self.guesses.items():
            yield f"took {excerpt(word)} for a possible typo, and searched for {excerpt(guess)} too"
        if self.left_out_past:
            yield Notice("what held at that time has since ended, and is not shown", "pass --past or --as-of to see it")
