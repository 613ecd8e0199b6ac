"""Subjects, predicates and values: what is allowed, and when two are the same."""

import math
import re
from datetime import UTC, datetime
from functools import lru_cache

from pail.format.errors import Refused, excerpt

Value = str | int | float | bool

MAX_VALUE_BYTES = 1 << 20
MAX_NAME_CHARS = 1024
MIN_INTEGER, MAX_INTEGER = -(1 << 63), (1 << 64) - 1


class Untyped(str):
    """Text from a command line or a spreadsheet cell, to be read as its predicate's type."""

    __slots__ = ()


def text_key(text: str) -> str:
    """What two subjects or two strings share when they are the same."""
    if text.isascii():
        return text.strip().lower()
    from unicodedata import normalize

    return normalize("NFC", normalize("NFC", text).casefold()).strip()


def value_key(value: Value) -> str:
    """What two values share when they are the same. 1 is 1.0, but neither "1" nor true."""
    if isinstance(value, str):
        return "s" + text_key(value)
    if isinstance(value, bool):
        return "btrue" if value else "bfalse"
    return f"n{int(value)}" if value == int(value) else f"n{value!r}"


def value_text(value: Value) -> str:
    """A value as it would be typed."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value)


def check_text(text: str, field: str) -> None:
    """Refuse what UTF-8 cannot hold, such as the undecodable bytes of a command line."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise Refused(f"the {field} is not valid Unicode", "send it as UTF-8", "bad_encoding") from None


def check_name(name: object, field: str = "subject") -> str:
    """A subject, id, thread or kind: text that is not blank, not huge and holds no NUL."""
    if not isinstance(name, str):
        cause = "is missing" if name is None else f"must be a string, not {excerpt(name)}"
        raise Refused(f"the {field} {cause}", f'give "{field}" as text', f"bad_{field}")
    if not name or name.isspace():
        raise Refused(f"the {field} is empty", "give one", f"bad_{field}", is_empty=True)
    if len(name) > MAX_NAME_CHARS or "\0" in name:
        raise Refused(
            f"the {field} is longer than {MAX_NAME_CHARS} characters or holds a NUL", "use a short name", f"bad_{field}"
        )
    if not name.isascii():
        check_text(name, field)
    return name


def agent_name(name: object) -> str:
    """Agents compare as subjects do, and are stored in that form."""
    key = text_key(check_name(name, "agent"))
    if not key.isprintable():
        raise Refused(f"the agent {excerpt(name)} holds a control character", "use a plain name", "bad_agent")
    return key


def predicate_name(name: object) -> str:
    """`Lives In` and `lives-in` mean `lives_in`."""
    return _snake_case(name if isinstance(name, str) else check_name(name, "predicate"))


@lru_cache(maxsize=4096)
def _snake_case(name: str) -> str:
    snake = "_".join(text_key(check_name(name, "predicate")).replace("-", " ").replace("_", " ").split())
    # isidentifier also admits the combining marks that many scripts need.
    if not snake or not ("_" + snake).isidentifier():
        raise Refused(
            f"{excerpt(name)} is not a predicate name",
            "use letters, digits and underscores, such as lives_in",
            "bad_predicate",
        )
    return snake


def check_value(value: object) -> Value:
    """The rules for a value of any type."""
    if isinstance(value, str):
        if not value or value.isspace():
            raise Refused("the value is empty", "give one", "bad_value", is_empty=True)
        if not value.isascii():
            check_text(value, "value")
        if len(value) > MAX_VALUE_BYTES // 4 and len(value.encode()) > MAX_VALUE_BYTES:
            raise Refused("the value is over 1 MiB", "split it into several notes in one thread", "too_large")
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise Refused(f"{value} is not a finite number", "give an ordinary number", "bad_value")
        return value
    if isinstance(value, int):
        if not MIN_INTEGER <= value <= MAX_INTEGER:
            raise Refused("the integer does not fit in 64 bits", "store it as a string", "bad_value")
        return value
    cause = "the value is missing" if value is None else f"a value cannot be a {type(value).__name__}"
    raise Refused(cause, "give one string, number or boolean; put structured data in meta", "bad_value")


def parse_number(text: str) -> int | float | None:
    """The number that `text` spells in plain decimal notation, if it does."""
    text = text.strip()
    digits = text[1:] if text[:1] in ("+", "-") else text
    if not text.isascii() or len(text) > 400:
        return None
    if digits.isdigit():
        return int(text)
    if digits[:1] in ".0123456789" and re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", digits):
        return float(text)
    return None


def guess_value(text: str) -> Value:
    """A number or a boolean only if it prints back exactly as typed: 9000 is a number, 007 and 3.10 are text."""
    if text in ("true", "false"):
        return text == "true"
    number = parse_number(text) if text[-1:].isdigit() else None
    if number is None or str(number) != text or (isinstance(number, int) and not MIN_INTEGER <= number <= MAX_INTEGER):
        return str(text)
    return number


def date_seconds(value: object) -> float | None:
    """Where an ISO date or time stands on the time line, or None for any other value. No zone means UTC."""
    if not isinstance(value, str) or value[4:5] != "-" or value[7:8] != "-" or value[10:11] not in ("", "T", " "):
        return None
    try:
        moment = datetime.fromisoformat(value)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)
