"""Undo: a record that names some writes, whose records then take no part in the fold."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Remedy, Unavailable, excerpt
from pail.format.records import SHARED, Record, finish, has_subject, statement
from pail.format.times import Time, TimeInput, later, parse_time, seconds_between
from pail.format.writes import COMPENSATES, is_write_id, microseconds, write_time
from pail.store.files.publish import publish
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.reading.differences import differences
from pail.store.reading.log import began_and_ended, first_parts
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.reading.writes import Writes
from pail.store.system import clock
from pail.store.writing import compensating
from pail.store.writing.repointing import Repointing
from pail.store.writing.sorted_records import SortedRecords
from pail.store.writing.stamps import CLOCK_WARNING_S

MAX_SHOWN = 100
# Of a larger write, only so many records are folded to tell what changes.
MAX_RECORDS_COMPARED = 2000
RECORDS_PER_PROGRESS = 4096
_FROM_LOG = "take an id from `pail log`"


class Undone(NamedTuple):
    """If it `is_partial`, more changed than the lists tell."""

    write: str | None  # The undo's own. None in a dry run, and if nothing was left to undo.
    undone: list[str]
    records: int  # Those that stop counting, or count again.
    began: Sequence[Belief] = ()  # Beliefs that hold again, or have another id, start or expiry again.
    ended: Sequence[Belief] = ()
    restored: Sequence[dict[str, str]] = ()  # The `op` and `name` of each definition, rule and setting that changed.
    is_partial: bool = False

    def as_dict(self) -> dict[str, Any]:
        beliefs = {"began": [b.as_dict() for b in self.began], "ended": [b.as_dict() for b in self.ended]}
        return self._asdict() | beliefs | {"restored": list(self.restored)}


def undo(store: Store, agent: str, write: str | None, *, last: bool, since: TimeInput | None, dry_run: bool) -> Undone:
    if (write is not None) + bool(last) + (since is not None) != 1:
        raise Refused("it is not clear what to undo", Remedy("give a write's id, {last} or {since}"), "bad_selector")
    now = clock.now()

    def work(snapshot: Snapshot) -> tuple[Snapshot, Undone, bool]:
        writes = Writes(snapshot)
        if since is not None:
            chosen = list(_since(store, writes, agent, parse_time(since, now)))
        else:
            chosen = [_last(snapshot, writes, agent, now) if write is None else _named(writes, agent, write)]
        if all(part in snapshot.undos.undone for parts in chosen for part in parts):
            store.backend.flush()  # The undo that made this one needless may not be durable yet.
            return snapshot, Undone(None, [], 0), False
        records = SortedRecords()
        undone = _plan(store, snapshot, writes, chosen, now, records)
        if dry_run:
            return snapshot, undone._replace(write=None), False
        try:
            return snapshot, undone, publish(store, records.entries(), snapshot.erasures, records.count) is not None
        except Unavailable as error:
            raise error.also("`pail log` shows whether the undo was stored") from None

    store.check_marker()
    snapshot, undone, wrote_segment = store.read(work)
    if undone.write:
        merge_if_wal_is_long(store, snapshot, new_segment=wrote_segment)
    return undone


# Which writes.


def _named(writes: Writes, agent: str, given: str) -> list[str]:
    name = given.strip().lower() if isinstance(given, str) else given
    parts = writes.parts(name) if is_write_id(name) else []
    if not writes.shows_to(None if agent == SHARED else agent, parts):
        raise Refused(f"this memory has no write with the id {excerpt(given)}", _FROM_LOG, "unknown_write")
    return _checked(writes, agent, parts)


def _last(snapshot: Snapshot, writes: Writes, agent: str, now: Time) -> list[str]:
    standing = (parts for parts in writes.newest_first(agent) if parts[0] not in snapshot.undos.undone)
    if (parts := next(standing, None)) is None:
        raise Refused("this memory has no write to undo", "see `pail log --all-agents`", "unknown_write")
    if seconds_between(now, write_time(parts[0])) > CLOCK_WARNING_S:
        cause = f"the write {parts[0]} is dated after this clock, so it is not clear which came last"
        raise Refused(cause, _FROM_LOG, "bad_time")
    return _checked(writes, agent, parts)


def _since(store: Store, writes: Writes, agent: str, time: Time) -> Iterator[list[str]]:
    for parts in writes.newest_first(agent, microseconds(time)):
        try:
            yield _checked(writes, agent, parts)
        except Refused as error:
            store.warn_once(f"{error.message}; it stays")


def _checked(writes: Writes, agent: str, parts: list[str]) -> list[str]:
    if any(record.get("op") == "erase" for record in writes.records(parts, agent="")):
        cause = f"the write {parts[0]} is a purge, and a purge cannot be undone"
        raise Refused(cause, "what it erased is gone for good; state it again if it is wanted", "purge_is_final")
    if agent != SHARED and set(writes.agents_of(parts)) - {agent}:
        cause = f"the write {parts[0]} changed the memory of other agents too"
        raise Refused(cause, Remedy("undo it by its id, without {agent}"), "wrong_agent")
    return parts


# What to store.


def _plan(
    store: Store, before: Snapshot, writes: Writes, chosen: list[list[str]], now: Time, out: SortedRecords
) -> Undone:
    own = {"write": clock.new_write(now)}
    # Undos are read from the newest back, so this one must follow all that it has seen.
    time = max([now, *(later(other["recorded_at"]) for other in before.undos.records)])
    named = [part for parts in chosen for part in parts]
    agents = sorted({agent for parts in chosen for agent in writes.agents_of(parts)})
    record = finish({"id": clock.new_id(), "op": "undo", "recorded_at": time, "writes": named, "agents": agents} | own)
    out.add(record)
    after = before.plus([record])
    repointing = Repointing(View(before, now), after)
    turned, count, names = list[Record](), 0, dict[tuple[str, str], None]()
    for old in writes.records(before.undos.undone.keys() ^ after.undos.undone.keys(), copies=True):
        if not has_subject(old):
            if field := compensating.NAME_FIELDS.get(old["op"]):
                names[old["op"], old[field]] = None
                count += COMPENSATES not in old
        elif made := compensating.for_statement(old, before, after):
            out.add(finish(made | own))
            if COMPENSATES not in old:
                count += 1
                if len(turned) <= MAX_RECORDS_COMPARED:
                    turned.append(old)
                if "op" not in old and "op" in made:
                    repointing.note_undone(old)
            if out.count % RECORDS_PER_PROGRESS == 0:
                store.progress("undoing records", count, 0)
    restored = []
    for op, name in names:
        if made := compensating.for_store_wide(op, name, before, after):
            out.add(finish(made | own))
            restored.append({"op": op, "name": name})
    repointed = [finish(each | own) for each in repointing.records()]
    for each in repointed:
        out.add(each)
    turned.sort(key=lambda each: str(statement(each).slot))
    changed = list(islice(differences(View(before, now), View(after.plus(repointed), now), turned), MAX_SHOWN + 1))
    is_partial = len(turned) > MAX_RECORDS_COMPARED or len(changed) > MAX_SHOWN
    return Undone(own["write"], first_parts(named), count, *began_and_ended(changed[:MAX_SHOWN]), restored, is_partial)
