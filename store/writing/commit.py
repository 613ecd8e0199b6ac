"""The way of every write: look at the store, work out the records, store them as one file, and tidy up."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pail.format.errors import Remedy, Unavailable
from pail.format.records import Entry, Record, has_subject, to_entry
from pail.store.files.publish import publish
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store, listing_once
from pail.store.system import clock
from pail.store.writing.plan import Plan, note_stored

MAX_OWN_WRITES = 1000

_T = TypeVar("_T")


class Prepared(NamedTuple):
    """A write that is ready to be stored."""

    entries: Iterable[Entry]  # Sorted.
    size: int
    write: str | None
    store_wide: Sequence[Record]  # Those among the entries.
    if_unsure: Callable[[Unavailable], Unavailable]  # Adds what to do if it is not known whether the file landed.
    if_lost: str
    clues: Collection[tuple[str, ...]] = ()  # For a purge: what to look for in files that cannot be parsed.


Put = Callable[[Iterable[Entry]], None]


def store_write(store: Store, prepare: Callable[[Snapshot], Prepared | None], put_instead: Put | None = None) -> None:
    """`prepare` runs again if compaction takes a segment from under it. With None from it, nothing is stored."""

    def put(snapshot: Snapshot) -> tuple[Snapshot, Prepared | None, bool]:
        with listing_once():
            prepared = prepare(snapshot)
        if prepared is None:
            return snapshot, None, False
        try:
            if put_instead:
                put_instead(prepared.entries)
                return snapshot, prepared, False
            return snapshot, prepared, publish(store, prepared.entries, snapshot.erasures, prepared.size) is not None
        except Unavailable as error:
            is_sure = error.facts.get("landed") is False
            raise (error.also(prepared.if_lost) if is_sure else prepared.if_unsure(error)) from None

    snapshot, prepared, is_segment = store.read(put, to_write=True)
    if not (prepared and prepared.size):
        return
    ops = {record["op"] for record in prepared.store_wide}
    if prepared.write and ops.isdisjoint(("undo", "rename", "erase")):
        own_writes(store).append(prepared.write)
    if "erase" in ops:
        from pail.store.files.erasing import finish_erasure

        finish_erasure(store, prepared.clues)
    if not store.is_plain:
        changes_past = any(_changes_past(record, snapshot) for record in prepared.store_wide)
        merge_if_wal_is_long(store, snapshot, new_segment=is_segment, changes_past=changes_past)


def _changes_past(record: Record, snapshot: Snapshot) -> bool:
    """Whether the records of segments may fold in another way after this store-wide one."""
    if record["op"] != "undo":
        return record["op"] in ("rename", "erase", "keep", "define")
    undone = [other for _, _, other in snapshot.recent if other.get("write") in record["writes"]]
    return {other["write"] for other in undone} != set(record["writes"]) or not all(map(has_subject, undone))


def own_writes(store: Store) -> deque[str]:
    """The ids of the last writes that remembered or forgot something through this open store, oldest first."""
    writes: deque[str] = store.resources.setdefault(own_writes, deque(maxlen=MAX_OWN_WRITES))
    return writes


class Committed(NamedTuple, Generic[_T]):
    result: _T  # What `build` returned.
    plan: Plan
    ceased: list[dict[str, Any]]


def commit(
    store: Store, agent: str, build: Callable[[Plan], _T], *, dry_run: bool = False, put_instead: Put | None = None
) -> Committed[_T]:
    """Let `build` fill a plan, and store it all or not at all. `build` must change nothing but the plan."""
    tries: list[Committed[_T]] = []

    def prepare(snapshot: Snapshot) -> Prepared | None:
        plan = Plan(store, snapshot, agent, clock.now())
        tries.append(Committed(build(plan), plan, plan.ceased()))
        plan.find_what_is_left()
        records, anchor = plan.records, store.anchoring()
        for record in () if dry_run else records:
            anchor(record)

        def if_unsure(error: Unavailable) -> Unavailable:
            if any(record.get("op") == "undo" for record in records):
                return error.also("`pail log` shows whether the undo was stored")
            if len(records) != 1 or "op" in records[0]:
                return error.also("it is safe to run the command again")
            return error.also(
                "the write may have landed", Remedy("retry with {id} {retry_id}"), retry_id=records[0]["id"]
            )

        entries = sorted(map(to_entry, records), key=lambda entry: entry[:2])
        store_wide = [record for record in records if not has_subject(record)]
        return (
            None
            if dry_run
            else Prepared(
                entries, len(entries), plan.new_write, store_wide, if_unsure, "the write was not stored", plan.clues
            )
        )

    store_write(store, prepare, put_instead)
    is_undo = any(record.get("op") == "undo" for record in tries[-1].plan.records)
    if not dry_run and not is_undo and (write := tries[-1].plan.new_write):
        note_stored(write)
    return tries[-1]
