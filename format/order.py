"""The order of records: by their dates, except that a record comes after those that its writer saw."""

from collections.abc import Iterable, Iterator

from pail.format.records import LAYER, OWN_TIME, Record, fold_order, observed, starts_later, statement, to_line
from pail.format.times import EARLIEST, later


def in_order(records: Iterable[Record]) -> list[Record]:
    """Each record once. One that is dated after a record which saw it gets an `observed_at` just before that one."""
    ordered = distinct(records)
    seeing = [record for record in ordered if record.get("saw")]
    if not seeing:
        return ordered
    place = {record["id"]: at for at, record in enumerate(ordered)}
    for record in seeing:
        own = place[record["id"]]
        for seen in record["saw"]:
            if place.get(seen, -1) > own and must_follow(record, ordered[place[seen]]):
                return _moved_back(ordered)
    return ordered


def distinct(records: Iterable[Record]) -> list[Record]:
    """By date, with only the earliest of those that share an id and a statement."""
    ordered = sorted(records, key=fold_order)
    if len({record["id"] for record in ordered}) == len(ordered):
        return ordered
    ordered.sort(key=lambda record: (fold_order(record), to_line(record)))
    # A reader that races a purge can hold both a record and its stub.
    stubs = {(*fold_order(r), r.get("subject"), r.get(LAYER)) for r in ordered if r.get("op") == "erased"}
    earliest: dict[object, Record] = {}
    for record in ordered:
        if record.get("op") == "erased" or (*fold_order(record), record.get("subject"), record.get(LAYER)) not in stubs:
            earliest.setdefault((record["id"], statement(record), record.get(LAYER)), record)
    return list(earliest.values())


def must_follow(record: Record, seen: Record) -> bool:
    """A time that someone gave keeps its meaning. And no one slot may move the retraction of a whole subject."""
    if "observed_at" in record and record["observed_at"] != observed(seen):
        return False
    is_of_subject = seen.get("op") == "retract" and "predicate" not in seen
    return not is_of_subject and ("observed_at" in record or not starts_later(seen))


def _moved_back(ordered: list[Record]) -> list[Record]:
    places: dict[str, list[int]] = {}
    for at, record in enumerate(ordered):
        places.setdefault(record["id"], []).append(at)

    def seen_by(at: int) -> Iterator[int]:
        named = sorted(other for seen in ordered[at].get("saw", ()) for other in places.get(seen, ()))
        return (other for other in named if must_follow(ordered[at], ordered[other]))

    result, visited = [], set()
    for first, record in enumerate(ordered):
        if first in visited:
            continue
        # All that it saw, directly or not, and that has no place yet, goes just before it.
        visited.add(first)
        path, seen = [(first, seen_by(first))], []
        while path:
            if (other := next((at for at in path[-1][1] if at not in visited), None)) is None:
                seen.append(path.pop()[0])
            else:
                visited.add(other)
                path.append((other, seen_by(other)))
        time = observed(record) if len(seen) == 1 or observed(record) == EARLIEST else later(observed(record), -1)
        moved = (ordered[at] for at in seen[:-1])
        result += [
            one if observed(one) == observed(record) else one | {"observed_at": time, OWN_TIME: observed(one)}
            for one in moved
        ]
        result.append(record)
    return result


def newest_by(field: str, op: str, records: Iterable[Record]) -> dict[str, Record]:
    """For each name, the store-wide record of that op which governs."""
    return {record[field]: record for record in in_order(r for r in records if r.get("op") == op)}
