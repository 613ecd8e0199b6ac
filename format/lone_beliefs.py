"""A shortcut past the fold, for the common subject whose records do not touch one another."""

from collections.abc import Iterable

from pail.format.beliefs import Belief
from pail.format.records import Record, starts_later
from pail.format.schema import Schema
from pail.format.values import value_key

# The fields by which a record ends, or rests on, another belief or its own.
_TIES = frozenset({"op", "valid_to", "erased_at", "because", "evidence", "thread"})


def lone_beliefs(records: Iterable[Record], schema: Schema) -> list[Belief] | None:
    """A belief for each of one subject's records, or None unless the fold would give just those, all holding now.

    The records are in sort order, and nothing may cite them.
    """
    beliefs = []
    keys_by_predicate: dict[str, set[str]] = {}
    for record in records:
        if not _TIES.isdisjoint(record) or ("observed_at" in record and starts_later(record)):
            return None
        predicate, value = record["predicate"], record["value"]
        key = value_key(value)
        if not schema.fits(predicate, value):
            return None
        if predicate not in keys_by_predicate:
            if predicate in schema.excluded and not schema.excluded[predicate].isdisjoint(keys_by_predicate):
                return None
            keys_by_predicate[predicate] = {key}
        elif key in keys_by_predicate[predicate] or not schema.holds_many(predicate):
            return None
        else:
            keys_by_predicate[predicate].add(key)
        beliefs.append(Belief(record, key))
    return beliefs
