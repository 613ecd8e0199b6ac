"""The log: writes, with what each began and ended."""

from collections.abc import Sequence
from itertools import islice, starmap
from typing import Any, NamedTuple

from pail.format import upgrade
from pail.format.beliefs import Belief
from pail.format.errors import check_count
from pail.format.records import SHARED, Record, agent_of, has_subject, observed
from pail.format.times import DAY_S, Time, TimeInput, later, parse_time
from pail.format.writes import STEP_US, is_step, is_write_id, microseconds, write_time, write_us
from pail.store.reading.differences import Difference, differences, renamed
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View, values_named
from pail.store.reading.writes import Moment, Writes
from pail.store.system import clock

DEFAULT_LIMIT = 20
# Of a larger write, only so many records are folded and shown.
MAX_RECORDS_SHOWN = 20
MAX_RECORDS_READ = 500
# A follower notices a write that a sync brings if it was made no longer ago than this.
FOLLOW_WINDOW_S = DAY_S

_CHANGE_OF_OP = {
    "assert": "stated",
    "retract": "retracted",
    "propose": "proposed",
    "accept": "accepted",
    "reject": "rejected",
    "define": "defined",
    "rule": "rule",
    "setting": "setting",
    "erase": "purge",
    "erased": "erased",
    "keep": "kept",
}


class Write(NamedTuple):
    """One entry of the log. If it `is_partial`, the three lists tell only of its first records."""

    write: str
    recorded_at: Time
    agent: str  # Shared if it changed the memory of several, or of none.
    records: int
    began: list[Belief]  # As they are today.
    ended: list[Belief]
    other: list[dict[str, Any]]  # What neither began nor ended a belief, each with a word for its `change`.
    is_partial: bool = False
    undoes: Sequence[str] = ()
    undone_by: str | None = None
    via: str | None = None
    author: str | None = None

    def as_dict(self) -> dict[str, Any]:
        beliefs = {"began": [b.as_dict() for b in self.began], "ended": [b.as_dict() for b in self.ended]}
        fields = self._asdict() | beliefs | {"undoes": list(self.undoes)}
        return {name: value for name, value in fields.items() if value or name not in self._field_defaults}


def log(store: Store, agent: str | None, since: TimeInput | None, limit: int | None) -> list[Write]:
    """Newest first. With no agent, of all."""
    if limit is not None:
        check_count(limit, "limit")
    now = clock.now()
    since_us = 0 if since is None else microseconds(parse_time(since, now))

    def work(snapshot: Snapshot) -> list[Write]:
        writes = Writes(snapshot)
        return [describe(snapshot, writes, parts, now) for parts in islice(writes.newest_first(agent, since_us), limit)]

    return store.read(work, quick=True)


class Follower:
    """Tells of each write once. A poll that finds the same files reads nothing."""

    def __init__(self, store: Store, agent: str | None) -> None:
        self._store, self._agent = store, agent
        self._last: Snapshot | None = None
        self._seen: set[Moment] = set()

    def _moments(self, writes: Writes) -> list[Moment]:
        start_us = microseconds(later(clock.now(), -FOLLOW_WINDOW_S * 10**6))
        return list(writes.moments(writes.agents if self._agent is None else ["", self._agent], start_us))

    def skip_to_end(self) -> None:
        self._last, self._seen = self._store.read(lambda snapshot: (snapshot, set(self._moments(Writes(snapshot)))))

    def poll(self) -> list[Write]:
        """The writes that are new since the last poll."""
        return self._store.read(self._news)

    def _news(self, snapshot: Snapshot) -> list[Write]:
        if snapshot is self._last:
            return []
        writes, entries = Writes(snapshot), []
        moments, covered = self._moments(writes), set[Moment]()
        for moment in moments:
            for parts in writes.at(moment) if moment not in self._seen and moment not in covered else ():
                covered.update(Moment(write_us(part), moment.is_step) for part in parts)
                if writes.shows_to(self._agent, parts):
                    entries.append(describe(snapshot, writes, parts, clock.now()))
        self._last, self._seen = snapshot, set(moments)
        return entries


def describe(snapshot: Snapshot, writes: Writes, parts: list[str], now: Time) -> Write:
    read = list(islice(writes.records(parts), MAX_RECORDS_READ + 1))
    size = len(read) if len(read) <= MAX_RECORDS_READ else writes.size(parts)
    agents = writes.agents_of(parts)
    at = min(record["recorded_at"] for record in read) if is_step(parts[0]) and size == len(read) else None
    entry = Write(parts[0], at or write_time(parts[0]), agents[0] if len(agents) == 1 else SHARED, size, [], [], [])
    came = {name: r[name] for r in read[::-1] for name in ("via", "author") if isinstance(r.get(name), str)}
    entry = entry._replace(undone_by=snapshot.effective.undone.get(parts[0]), **came)
    if undo := next((record for record in read if record.get("op") == "undo"), None):
        return _with_undo(entry, snapshot, writes, undo, now)
    telling = [record for record in read if record.get("op") != "mark" and not upgrade.is_rename_debris(record)]
    entry.other.extend(_renames(snapshot.with_undone(), telling[:MAX_RECORDS_SHOWN]))
    view = View(snapshot.restoring(set(parts)) if entry.undone_by else snapshot, now)
    for record in telling[:MAX_RECORDS_SHOWN]:
        _add_record(entry, view, record)
    return entry._replace(is_partial=size > len(read) or len(telling) > MAX_RECORDS_SHOWN)


def _renames(snapshot: Snapshot, records: Sequence[Record]) -> list[dict[str, Any]]:
    """The names that differ between copies and their originals."""
    copies = (record for record in records if "op" not in record)
    pairs = ((old, new) for new in copies for old in upgrade.originals(new, snapshot.with_id) if "op" not in old)
    names = dict.fromkeys((old[field], new[field]) for old, new in pairs for field in ("subject", "predicate", "value"))
    return [{"change": "renamed", "old": old, "new": new} for old, new in names if old != new]


def _add_record(entry: Write, view: View, record: Record) -> None:
    change = _CHANGE_OF_OP.get(record.get("op", "assert"), record.get("op"))
    if change == "rename":
        entry.other.append(
            {"change": "renamed", "old": record.get("subject") or record["predicate"], "new": record["to"]}
        )
        return
    if change in ("pin", "both", "confirm"):
        belief = view.named_belief(record["target"])
        said = {"subject": belief.subject, "predicate": belief.predicate, "value": belief.value} if belief else {}
        said |= {"later": record["later"]} if change == "both" else {}
        change = {"both": "both hold", "confirm": "confirmed"}.get(change) or (
            "pinned" if record["pinned"] else "unpinned"
        )
        entry.other.append({"change": change, "id": record["target"], **said})
        return
    if has_subject(record) and record.get("op") in (None, "retract"):
        place = (agent_of(record), record["subject"], record.get("predicate"))
        since = min(observed(record), record["recorded_at"])
        fold = view.fold(view.unit(*place, values_named([view], record), since=since))
        belief = fold.belief_of(record) if "op" not in record else None
        ended = fold.ended_by(record)
        entry.ended.extend(old for old in ended if old not in entry.ended)
        if belief and belief.id == record["id"]:
            entry.began.extend([] if belief in entry.began else [belief])
            return
        if ended and not belief:
            return
        change = "confirmed" if belief else "pending" if record in fold.pending else change
    shown = () if change in ("erased", "purge") else ("subject", "predicate", "name", "value", "text", "source")
    entry.other.append({"change": change, "id": record["id"], **{f: record[f] for f in shown if f in record}})


def _with_undo(entry: Write, snapshot: Snapshot, writes: Writes, undo: Record, now: Time) -> Write:
    """What an undo changed when it was made; in a long slot, which that would read whole, what it changes today."""
    times = later(undo["recorded_at"], -1), undo["recorded_at"]
    before, after = map(snapshot.as_known, times)
    turned = writes.records(before.effective.undone.keys() ^ after.effective.undone.keys())
    records = list(islice(turned, MAX_RECORDS_SHOWN + 1))
    records += islice(
        (moved for r in [*records] if r.get("op") == "rename" for moved in renamed((before, after), r)),
        MAX_RECORDS_SHOWN,
    )
    slots = [(agent_of(r), r["subject"], r.get("predicate")) for r in records if has_subject(r)]
    is_long = any(starmap(View(after, now).units.is_long, slots))
    views = [View(each, now, known_at=None if is_long else t) for each, t in zip((before, after), times, strict=True)]
    changed = differences(views[0], views[1], records[:MAX_RECORDS_SHOWN])
    some = list(islice(changed, 2 * MAX_RECORDS_SHOWN + 1))
    is_partial = len(records) > MAX_RECORDS_SHOWN or len(some) > 2 * MAX_RECORDS_SHOWN
    began, ended = began_and_ended(some)
    return entry._replace(
        began=began, ended=ended, is_partial=is_partial, undoes=first_parts([*filter(is_write_id, undo["writes"])])
    )


def began_and_ended(changed: Sequence[Difference]) -> tuple[list[Belief], list[Belief]]:
    """A belief that only got another id, start or expiry is among the first, as it now is."""
    return [new for _, new in changed if new], [old for old, new in changed if old and not new]


def first_parts(parts: Sequence[str]) -> list[str]:
    """The ids by which the log knows these writes."""
    steps = {write_us(part) for part in parts if is_step(part)}
    return [part for part in parts if not (is_step(part) and write_us(part) - STEP_US in steps)]
