"""JSON that is never silently changed on its way in."""

from typing import Any

import orjson

from pail.format.errors import Refused
from pail.format.values import MAX_INTEGER, MIN_INTEGER

MAX_DEPTH = 32
BOM = b"\xef\xbb\xbf"

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_LONG_NUMBER = b"0" * 19


def parse_json(data: bytes) -> Any:
    """Parse one JSON text. An integer beyond 64 bits, which orjson would round, becomes a string of its digits."""
    try:
        parsed = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Refused(
            f"not valid JSON ({error.msg} at column {error.colno})",
            "write one JSON object a line, in UTF-8, with no NaN or Infinity",
            "bad_json",
        ) from None
    if _LONG_NUMBER not in data.translate(_DIGITS_TO_ZERO):
        return parsed
    import json

    try:
        return json.loads(data, parse_int=exact_integer)
    except RecursionError:
        raise _too_deep("the JSON") from None


def exact_integer(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and MIN_INTEGER <= int(digits) <= MAX_INTEGER else digits


def check_json(value: object, field: str, depth: int = 1) -> None:
    """Refuse what would not come back as given: deep nesting, NaN, huge integers and types that JSON lacks."""
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise _too_deep(field)
        for item in value:
            if isinstance(value, dict):
                if not isinstance(item, str):
                    raise Refused(f"{field} has a key that is not a string", "use string keys", "bad_json")
                check_json(item, field)
                item = value[item]
            check_json(item, field, depth + 1)
    elif value is not None:
        try:
            exact = isinstance(value, str | int | float) and orjson.dumps(value) != b"null"
        except TypeError:
            exact = False
        if not exact:
            raise Refused(
                f"{field} holds a {type(value).__name__} that JSON cannot store exactly",
                "use valid text, finite numbers, booleans, lists and objects",
                "bad_json",
            )


def _too_deep(field: str) -> Refused:
    return Refused(f"{field} is nested deeper than {MAX_DEPTH} levels", "flatten it", "too_deep")
