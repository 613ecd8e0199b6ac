"""The newest records of one sort, less those that plainly stand no more.

Years of closed tasks, corrected rules and reviewed proposals may lie before the few that matter. A segment never
changes, so they are passed once for each segment, and what is left is kept in the cache. Whether one of those holds is
for the fold to say.
"""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from typing import NamedTuple

import orjson

from pail.format.fold import names
from pail.format.hashing import hex_digest
from pail.format.records import Record, fold_order, starts_later, statement, touched, yields_to_user
from pail.format.times import NEVER, Time
from pail.format.upgrade import other_writes
from pail.format.writes import write_of
from pail.store.backends.interface import FileInfo
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import CachingSegment
from pail.store.reading.units import ALWAYS, Units
from pail.store.reading.view import View

FIRST_COUNT = 32  # So many are kept at first, and four times as many whenever a brief needs more.

Newest = Callable[[Snapshot], Iterator[Record]]
# Gives each record that is no repeat, with the record of the snapshot that has ended it, if any.
Sieve = Callable[[Snapshot, Iterable[Record]], Iterator[tuple[Record, Record | None]]]


class _Kept(NamedTuple):
    records: list[Record]
    is_all: bool
    counting: list[str]  # It is right while none of these writes is undone,
    undone: list[str]  # all of these are,
    since: Time  # and it is no earlier than this.


def standing(view: View, name: str, newest: Newest, sieve: Sieve) -> Iterator[Record]:
    """`newest` gives the records of the sort in a snapshot, and `name` tells it from other sorts."""
    snapshot = view.snapshot
    rules = hex_digest(name, *(record["id"] for record in snapshot.effective.declarations))
    recent = newest(snapshot.without_segments([file.name for file in snapshot.segments]))
    runs = (_in_segment(view, file, rules, newest, sieve) for file in snapshot.segments)
    return merge(recent, *runs, key=touched, reverse=True)


def _in_segment(view: View, file: FileInfo, rules: str, newest: Newest, sieve: Sieve) -> Iterator[Record]:
    segment, part = view.snapshot.segments[file], view.snapshot.within((), [file])
    if not isinstance(segment, CachingSegment):
        yield from newest(part)
        return
    name, undone, given = f"standing-{segment.layer}-{rules}", part.effective.undone.keys(), 0
    kept = _Kept(*orjson.loads(data)) if (data := segment.cache.get(segment.name, name)) else None
    if not (kept and undone.isdisjoint(kept.counting) and undone >= set(kept.undone) and kept.since <= view.now):
        kept = _Kept([], False, [], [], "")
    while True:
        yield from kept.records[given:]
        if kept.is_all:
            return
        given = len(kept.records)
        kept = _sifted(part, newest, sieve, max(FIRST_COUNT, 4 * given), view.now)
        segment.cache.put(segment.name, name, orjson.dumps(list(kept)))


def _sifted(part: Snapshot, newest: Newest, sieve: Sieve, most: int, now: Time) -> _Kept:
    found, counting, undone, since = list[Record](), set[str](), set[str](), ""

    def lasting() -> Iterator[Record]:
        nonlocal since
        for record in newest(part.with_undone()):
            if part.effective.is_undone(record):
                undone.add(write_of(record))
            elif sieve is statements and record.get("valid_to", NEVER) <= now:
                since = max(since, record["valid_to"])
            else:
                yield record

    for record, ending in sieve(part, lasting()):
        counting.update([write_of(ending or record), *other_writes(ending or record)])
        found += [] if ending else [record]
        if len(found) == most:
            break
    return _Kept(found, len(found) < most, sorted(counting), sorted(undone), since)


def statements(part: Snapshot, records: Iterable[Record]) -> Iterator[tuple[Record, Record | None]]:
    """The sieve for assertions. The newest stands for its repeats, and for the earlier values of its slot."""
    units, seen = Units(part, NEVER), set[object]()
    # The last unit's retractions, by target. The records of a sort often share one.
    last: list[Record] = []
    by_target: dict[str | None, list[Record]] = {}
    for record in (record for record in records if "op" not in record):
        said = statement(record)
        key = (said.fact, record.get("thread")) if part.schema.holds_many(record["predicate"]) else said.slot
        if key in seen:
            continue
        if (unit := units.of_record(record, ALWAYS)) is not last:
            last, by_target = unit, {}
            for one in filter(_is_plain_retraction, unit):
                by_target.setdefault(one.get("target"), []).append(one)
        later = (r for to in (record["id"], None) for r in by_target.get(to, ()) if fold_order(r) > fold_order(record))
        ending = next((one for one in later if names(one, record) and one["id"] not in record.get("saw", ())), None)
        seen.update(() if ending or "valid_to" in record or starts_later(record) else [key])
        yield record, ending


def _is_plain_retraction(record: Record) -> bool:
    """It ends all that it names, at once, whatever other records there are."""
    return record.get("op") == "retract" and not ("ends" in record or yields_to_user(record) or starts_later(record))


def unreviewed(part: Snapshot, records: Iterable[Record]) -> Iterator[tuple[Record, Record | None]]:
    """The sieve for what may wait for review."""
    for guess in records:
        reviews = (record for record in part.targeting(guess["id"]) if record["op"] in ("accept", "reject"))
        yield guess, next((one for one in reviews if statement(one).slot == statement(guess).slot), None)
