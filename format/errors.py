"""Errors, grouped by what the caller should do next."""


class PailError(Exception):
    """`message` names the cause, `hint` the remedy, and `code` the kind, for programs."""

    exit_code = 5
    default_code = "error"

    def __init__(self, message: str, hint: str = "", code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code or self.default_code

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class Refused(PailError):
    """The input is wrong and nothing was stored. Correct the call."""

    exit_code = 3
    default_code = "refused"

    def at(self, place: str) -> "Refused":
        """The same refusal, saying where in the input it arose."""
        return Refused(f"{place}: {self.message}", self.hint, self.code)


class NoStore(PailError):
    """There is no store at that location. Check the name, or create one."""

    exit_code = 4
    default_code = "no_store"


class Unavailable(PailError):
    """The store or a model could not be reached or written. Try again."""

    exit_code = 5
    default_code = "unavailable"


class Damaged(PailError):
    """A file is damaged or in a newer format. Repair the store, or upgrade."""

    exit_code = 6
    default_code = "damaged"


def excerpt(value: object, limit_chars: int = 60) -> str:
    """A value as a message shows it: quoted, escaped and short."""
    text = repr(value)
    return text if len(text) <= limit_chars else text[: limit_chars - 3] + "..."
