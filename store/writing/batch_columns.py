"""Checking many plain assertions at once, a column at a time, which takes half as long as row by row.

It uses the same checks, and only ever says yes: whatever it doubts goes row by row, and gets its message there.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

from pail.format.errors import Refused
from pail.format.records import DEFAULTS, FIELD_CHECKS, FIELDS, Record
from pail.format.schema import Schema
from pail.format.secrets import check_no_secret
from pail.format.times import Time
from pail.store.writing.checks import check_draft, draft_time

_NAMES = frozenset({"subject", "predicate", "kind", "source", "thread"})
_PLAIN_FIELDS = _NAMES | {"value", "text", "confidence", "observed_at", "meta"}

Columns = dict[str, Sequence[Any]]


def checked_columns(
    rows: Sequence[Any], agent: str, now: Time, schema: Schema, *, allow_secret: bool
) -> Columns | None:
    """The rows' fields in stored form, if all the rows have the same plain fields and pass every check."""
    if set(map(type, rows)) != {dict} or len(set(map(tuple, rows))) > 1 or not _PLAIN_FIELDS.issuperset(rows[0]):
        return None
    given: Columns = dict(zip(rows[0], zip(*map(dict.values, rows), strict=True), strict=True))
    if "text" in given:
        if "value" in given or "predicate" in given:
            return None
        given["value"] = given.pop("text")
    try:
        # The first row tells whether these fields make a record, and what the others leave out.
        first = check_draft(rows[0], agent, now, allow_secret=allow_secret)
        columns: Columns = {field: [value] * len(rows) for field, value in first.items()}
        for field, column in given.items():
            if field in _NAMES:
                checked = {name: FIELD_CHECKS[field](name) for name in set(column)}
                columns[field] = list(map(checked.__getitem__, column))
            elif field == "observed_at":
                columns[field] = list(map(draft_time, repeat(field), column, repeat(now)))
            else:
                columns[field] = list(map(FIELD_CHECKS[field], column))
        columns["value"] = list(map(schema.admit, columns["predicate"], columns["value"]))
        if not allow_secret:
            texts = {text for field in _NAMES | {"value"} for text in given.get(field, ()) if isinstance(text, str)}
            check_no_secret({"value": "\n".join(texts), "meta": given.get("meta")})
    except (Refused, TypeError):  # A list where a name should be cannot go into a set.
        return None
    return columns


def records_of(columns: Columns) -> Iterator[Record]:
    """In stored order, without the fields that are None or hold their default."""
    order = [field for field in FIELDS if field in columns]
    optional = [(field, DEFAULTS.get(field)) for field in order if field in DEFAULTS or None in columns[field]]
    for values in zip(*map(columns.__getitem__, order), strict=True):
        record = dict(zip(order, values))  # noqa: B905
        for field, default in optional:
            if record[field] == default:
                del record[field]
        yield record
