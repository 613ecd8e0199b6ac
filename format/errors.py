"""Errors, grouped by what the caller should do next, and warnings that end in advice."""

import sys
from collections.abc import Mapping
from typing import Any, Self


class Remedy(str):
    """Advice with {names} in it. Each is a fact of the error, or an option, which each front end spells its own way."""

    __slots__ = ()


class _FactsAndFlags(dict[str, Any]):
    def __missing__(self, option: str) -> str:
        return "--" + option.replace("_", "-")


class PailError(Exception):
    """`message` names the cause and `hint` the remedy. For programs, `code` is the kind and `facts` has the details."""

    exit_code = 5
    default_code = "error"

    def __init__(self, message: str, hint: str | tuple[str, ...] = "", code: str = "", **facts: Any) -> None:
        super().__init__(message)
        self.message, self.code, self.facts = message, code or self.default_code, facts
        self.remedies = (hint,) if isinstance(hint, str) else hint
        self.hint = self.hint_with(None)

    def hint_with(self, options: Mapping[str, str] | None) -> str:
        """The hint for a front end that has these options, less the advice that needs another. None means flags."""
        names = _FactsAndFlags(self.facts) if options is None else {**options, **self.facts}
        parts = []
        for remedy in self.remedies:
            try:
                parts.append(remedy.format_map(names) if isinstance(remedy, Remedy) else remedy)
            except KeyError:
                continue
        return "; ".join(filter(None, parts))

    def also(self, *remedies: str, **facts: Any) -> Self:
        """The same error, with more advice and more facts."""
        self.remedies, self.facts = (*self.remedies, *remedies), self.facts | facts
        self.hint = self.hint_with(None)
        return self

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class Refused(PailError):
    """The input is wrong and nothing was stored. Correct the call."""

    exit_code = 3
    default_code = "refused"

    def at(self, place: str) -> "Refused":
        """The same refusal, saying where in the input it arose."""
        return Refused(f"{place}: {self.message}", self.remedies, self.code, **self.facts | {"place": place})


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


class Notice(str):
    """Reads as the cause and the advice. A front end that has no shell shows only `cause`."""

    cause: str

    def __new__(cls, cause: str, shell_advice: str = "") -> Self:
        notice = super().__new__(cls, f"{cause}; {shell_advice}" if shell_advice else cause)
        notice.cause = cause
        return notice


def check_count(given: object, name: str, *, least: int = 0) -> None:
    if not isinstance(given, int) or isinstance(given, bool) or given < least:
        raise Refused(f"the {name} is too small or not a whole number", f"give {least} or more", f"bad_{name}")
    if given > sys.maxsize:
        raise Refused(f"the {name} is too large", "give one of at most 18 digits", f"bad_{name}")
