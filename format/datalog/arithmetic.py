"""Values as the evaluator holds them, and what it computes with them."""

import operator
from collections.abc import Callable, Sequence
from math import isfinite
from typing import Any

from pail.format.errors import Refused
from pail.format.values import MAX_INTEGER, MIN_INTEGER, Value, date_seconds, text_key

# Two keys are equal when the fold takes their values for the same. Booleans are bytes, since Python has True == 1.
Key = str | int | float | bytes
Row = tuple[Key, ...]

_DAY_S = 86400
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_NUMBER, _DATE, _TEXT, _BOOLEAN = range(4)


class LimitReached(Refused):
    """Evaluation stopped, and the `Evaluation` that raised this must not be used again."""

    default_code = "rule_limit"


def key_of(value: Value) -> Key:
    if isinstance(value, str):
        return text_key(value)
    return (b"true" if value else b"false") if isinstance(value, bool) else value


def value_of(key: Key) -> Value:
    return key == b"true" if isinstance(key, bytes) else key


def rank(key: Key) -> tuple[int, Any]:
    """Its kind, and its place among that kind."""
    if isinstance(key, str):
        seconds = date_seconds(key.upper()) if key[4:5] == "-" else None
        return (_TEXT, key) if seconds is None else (_DATE, seconds)
    return (_BOOLEAN if isinstance(key, bytes) else _NUMBER), key


def compare(sign: str, left: Key | None, right: Key | None) -> bool:
    """Only values of one kind have an order, and nothing is true of an undefined result."""
    if left is None or right is None:
        return False
    if sign in ("=", "!="):
        return (left == right) == (sign == "=")
    (kind, one), (other_kind, other) = rank(left), rank(right)
    return kind == other_kind and bool(_OPERATORS[sign](one, other))


def compute(sign: str, left: Key | None, right: Key | None) -> Key | None:
    """None where the result is undefined: for text, and for division by zero. A date less a date is days."""
    if isinstance(left, int | float) and isinstance(right, int | float):
        if sign == "/" and right == 0:
            return None
        if isinstance(left, int) and isinstance(right, int) and sign != "/":
            return _in_range(_OPERATORS[sign](left, right))
        return _in_range(_OPERATORS[sign](_decimal(left), _decimal(right)))
    if sign == "-" and left is not None and right is not None and rank(left)[0] == rank(right)[0] == _DATE:
        return compute("/", rank(left)[1] - rank(right)[1], _DAY_S)
    return None


def aggregate(function: str, rows: Sequence[Row]) -> Key | None:
    """`rows` has the aggregated values of each match."""
    if function == "count":
        return len(set(rows))
    keys = [row[0] for row in rows]
    if function == "sum":
        return _in_range(sum(k if isinstance(k, int) else _decimal(k) for k in keys if isinstance(k, int | float)))
    ranked = [(*rank(key), key) for key in keys]
    first_kind = min((kind for kind, _, _ in ranked), default=None)
    best = (min if function == "min" else max)((one for one in ranked if one[0] == first_kind), default=None)
    return None if best is None else best[2]


def _decimal(number: float) -> Any:
    """So that 0.1 + 0.2 is 0.3, as whoever stored those prices expects."""
    from decimal import Decimal

    return Decimal(repr(number))


def _in_range(number: Any) -> int | float:
    if MIN_INTEGER <= number <= MAX_INTEGER and number == int(number):
        return int(number)
    if isinstance(number, int) or not isfinite(float(number)):
        raise LimitReached(
            "a rule computed a number beyond the limit of 64 bits", "bound the recursion with a comparison: `N < 100`"
        )
    return float(number)
