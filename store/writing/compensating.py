"""The records by which a reader who knows no undo comes to the same beliefs. Other readers pass them over.

Such a reader lets a stub hide the record that has its id and times. So a record is taken back with a stub, and brought
back with a copy that has its id and its start, and was recorded a few microseconds apart.
"""

from collections.abc import Iterable, Iterator

from pail.format.erasure import Erasures
from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, Record, has_subject, newest_by, observed, touched
from pail.format.times import later
from pail.format.writes import COMPENSATES, COPIED_FROM, copied_from, origin
from pail.store.reading.snapshot import Snapshot
from pail.store.system import clock

# The field that names what a store-wide record governs.
NAME_FIELDS = {"define": "predicate", "rule": "name", "setting": "name"}
_KEPT_IN_HIDING_STUB = ("id", "agent", "subject", "predicate", "recorded_at", "observed_at", "target")


def for_statement(record: Record, before: Snapshot, after: Snapshot) -> Record | None:
    """What makes up for an undo's effect on one record about a subject, if it has one."""
    if COMPENSATES in record:
        did_count, counts = (each.undos.undone.keys().isdisjoint(copied_from(record)) for each in (before, after))
        return _hiding_stub(record) if did_count and not counts else None
    did_count, counts = (not each.undos.takes_back(record) for each in (before, after))
    if did_count == counts:
        return None
    return _hiding_stub(record) if did_count else _reviving_copy(record, len(after.undos.records))


def _hiding_stub(record: Record) -> Record:
    # The kind puts its line before that of a purge's stub for the same record, and so it is the one that counts.
    kept = {field: record[field] for field in _KEPT_IN_HIDING_STUB if field in record}
    return kept | {"op": "erased", "kind": "undone", COMPENSATES: True}


def _reviving_copy(record: Record, undos: int) -> Record:
    # A copy is often a microsecond before the original that it overrides, and must stay before it.
    shift_us = -2 * undos if COPIED_FROM in record else 2 * undos
    times = {"observed_at": observed(record), "recorded_at": later(record["recorded_at"], shift_us)}
    copy = {"redates": record["recorded_at"]} | record | times | origin(record) | {COMPENSATES: True}
    return copy | {"id": _stub_id(record, str(undos))} if record.get("op") == "erased" else copy


def _stub_id(record: Record, *parts: str) -> str:
    """Such a reader counts one stub for an id. Where that is a hiding one, a purge's stub needs an id of its own."""
    return hex_digest("purged", record["id"], *parts, size_bytes=ID_BYTES)


def for_store_wide(op: str, name: str, before: Snapshot, after: Snapshot) -> Record | None:
    """The definition, rule or setting that now governs, once more; or an empty one if none does."""
    field = NAME_FIELDS[op]
    old, new = (newest_by(field, op, each.store_wide).get(name) for each in (before, after))
    if old == new:
        return None
    empty = after.schema[name].to_record() if op == "define" else {"op": op, field: name}
    # Not the clock's time: it must not override a later change that is still on another replica.
    last = max(touched(r) for r in before.all_store_wide if r["op"] == op and r[field] == name)
    times = dict.fromkeys(("recorded_at", "observed_at"), later(last))
    return (new or empty) | times | {"id": clock.new_id(), COMPENSATES: True}


def for_purge(snapshot: Snapshot, selected: Iterable[Record], erasures: Erasures) -> Iterator[Record]:
    """The stubs of purged records that were once undone, which must still end what those ended."""
    for record in selected if snapshot.undos else ():
        if record.get("op") != "erased" and snapshot.counts(record):
            twins = snapshot.with_undone().with_id(record["id"])
            if any(COMPENSATES in twin for twin in twins) and has_subject(stub := erasures.apply(record)):
                yield stub | {"id": _stub_id(record), COMPENSATES: True} | origin(record)
