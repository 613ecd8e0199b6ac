"""The types of record. Each has an op, and fields of its own beside those that any record may have."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pail.format.times import parse_time

Shape = Callable[[Any], bool]


def _text(given: object) -> bool:
    return isinstance(given, str)


def _texts(given: object) -> bool:
    return isinstance(given, list) and all(map(_text, given))


def _of_type(kind: type) -> Shape:
    return lambda given: type(given) is kind


def _pairs(shape: Shape) -> Shape:
    return lambda given: (
        type(given) is list and all(type(p) is list and len(p) == 2 and all(map(shape, p)) for p in given)
    )


_offsets = _pairs(lambda given: type(given) is int and given >= 0)
_periods = _pairs(lambda given: given == parse_time(given, local=False))


class Op(NamedTuple):
    required: tuple[str, ...]
    shapes: dict[str, Shape] = {}  # noqa: RUF012
    is_store_wide: bool = False


OPS = {
    "assert": Op(("subject", "predicate", "value")),
    "retract": Op(("subject",), {"ends": _offsets}),
    "propose": Op(("subject",), {"to": _text}),
    "accept": Op(("subject", "target")),
    "reject": Op(("subject", "target")),
    "both": Op(("subject", "target", "later"), {"later": _text}),
    "mark": Op(("subject",)),
    "erased": Op(
        (),
        dict.fromkeys(("was", "salt", "mark", "erased_at", "scope"), _text)
        | dict.fromkeys(("turns", "notes", "facts"), _texts),
    ),
    "define": Op(("predicate",), {}, True),
    "rule": Op(("name",), {"name": _text, "text": _text}, True),
    "setting": Op(("name",), {"name": _text}, True),
    "pin": Op(("target", "pinned"), {"pinned": _of_type(bool)}, True),
    "anchor": Op(("commit", "targets"), {"commit": _text, "targets": _texts}, True),
    "confirm": Op(("target", "drift"), {"drift": _texts}, True),
    "rename": Op(("to",), {"to": _text, "definition": _of_type(dict)}, True),
    "undo": Op(("writes",), {"writes": lambda given: _texts(given) and bool(given)}, True),
    "erase": Op(
        ("salt", "scope", "match"),
        dict.fromkeys(("salt", "scope", "match"), _text)
        | dict.fromkeys(("ids", "writes", "values", "drops"), _texts)
        | {"blanks": _offsets, "chars": _of_type(int), "alone": _of_type(bool), "spans": _periods},
        True,
    ),
    "keep": Op(("target", "saw"), {}, True),
}
STORE_WIDE_OPS = frozenset(name for name, op in OPS.items() if op.is_store_wide)
