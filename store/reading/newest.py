"""Records from the newest back, without a scan."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush, merge
from itertools import count, groupby

from pail.format.records import Entry, Record, key_prefix, key_range, touched
from pail.format.segment.reader import Segment
from pail.format.segment.sorts import Sort
from pail.format.segment.terms import sort_term, time_term
from pail.format.times import to_seconds
from pail.store.reading.snapshot import Snapshot, Span

_Postings = Iterator[tuple[float, int]]  # The latest time and the number of each block.


def newest_first(snapshot: Snapshot, agent: str, predicate: str | None = None) -> Iterator[Record]:
    """An agent's records, or those of one predicate, by the later of their two times. Reads only as far as asked."""
    spans = snapshot.column(agent, predicate) if predicate else [Span(time_term(agent))]

    def blocks(segment: Segment) -> _Postings:
        return merge(*(segment.postings(span.term, descending=True) for span in spans), reverse=True)

    return _newest(snapshot, agent, lambda record: predicate in (None, record.get("predicate")), blocks)


def newest_of_sort(snapshot: Snapshot, agent: str, sort: Sort) -> Iterator[Record]:
    """As `newest_first`, for the records of one sort."""
    return _newest(snapshot, agent, sort.has, lambda segment: newest_blocks(segment, agent, sort))


def newest_blocks(segment: Segment, agent: str, sort: Sort) -> _Postings:
    return segment.postings(sort_term(agent, sort), descending=True)


def _newest(
    snapshot: Snapshot, agent: str, admits: Callable[[Record], bool], blocks: Callable[[Segment], _Postings]
) -> Iterator[Record]:
    prefix, has_renames = key_prefix(agent), bool(snapshot.effective.renames)

    def from_segment(segment: Segment) -> Iterator[Entry]:
        waiting: list[tuple[float, int, Entry]] = []
        serial = count()
        passed = {number for run in snapshot.dead_blocks(segment) for number in run}
        for latest, number in blocks(segment):
            # Ties go first too, or an import whose records share one time would be read whole.
            while waiting and -waiting[0][0] >= latest:
                yield heappop(waiting)[2]
            entries = () if number in passed else segment.entries([number])
            passed.add(number)
            # Unless it was renamed, a record is of no sort that it was not stored as.
            own = (e for e in entries if e[0].startswith(prefix) and (has_renames or admits(e[2])))
            for entry in snapshot.visible(own):
                if admits(entry[2]):
                    heappush(waiting, (_order(entry), next(serial), entry))
        while waiting:
            yield heappop(waiting)[2]

    recent = (entry for entry in _recent(snapshot, agent) if admits(entry[2]))
    for _, ties in groupby(merge(recent, *map(from_segment, snapshot.segments.values()), key=_order), key=_order):
        seen = set()
        for _, line, record in ties:
            if line not in seen:
                seen.add(line)
                yield record


def _recent(snapshot: Snapshot, agent: str) -> list[Entry]:
    """Sorted once, since a brief asks for each predicate, and a team's memory keeps all its records in the WAL."""
    if (key := ("newest first", agent)) not in snapshot.derived:
        own = snapshot.visible(snapshot.recent_between(*key_range(key_prefix(agent))))
        snapshot.derived[key] = sorted(own, key=lambda entry: touched(entry[2]), reverse=True)
    entries: list[Entry] = snapshot.derived[key]
    return entries


def _order(entry: Entry) -> float:
    return -to_seconds(touched(entry[2]))
