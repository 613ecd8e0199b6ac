"""Undo: a record that names some writes, whose records then take no part in the fold."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Remedy, Unavailable, excerpt
from pail.format.records import SHARED, Record, finish, has_subject, statement
from pail.format.times import Time, TimeInput, later, parse_time, seconds_between
from pail.format.writes import COMPENSATES, agent_mark, is_write_id, microseconds, write_time, write_us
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
from pail.store.writing.plan import own_writes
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


class Wish(NamedTuple):
    """What to undo: the `write` with an id, those `since` a time, or else the last."""

    write: str | None
    since: Time | None
    is_own: bool  # Only what this process wrote through its open store.

    @classmethod
    def checked(cls, write: str | None, last: bool, since: TimeInput | None, own: bool) -> "Wish":
        if (write is not None) + bool(last) + (since is not None) != 1:
            hint = Remedy("give the id of a write, {last} or {since}")
            raise Refused("it is not clear what to undo", hint, "bad_selector")
        name = None if write is None else str(write).strip().lower()
        return cls(name, None if since is None else parse_time(since, clock.now()), own)


def undo(store: Store, agent: str, wish: Wish, *, dry_run: bool) -> Undone:
    now = clock.now()

    def work(snapshot: Snapshot) -> tuple[Snapshot, Undone, bool]:
        writes = Writes(snapshot)
        chosen = _chosen(store, snapshot, writes, agent, wish, now)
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


def _meant(store: Store, snapshot: Snapshot, writes: Writes, agent: str, wish: Wish) -> Iterator[list[str]]:
    """Newest first."""
    own = own_writes(store)
    if wish.write is not None:
        parts = writes.parts(wish.write) if is_write_id(wish.write) else []
        is_allowed = writes.shows_to(None if agent == SHARED else agent, parts) and (not wish.is_own or parts[0] in own)
        return iter([parts] if is_allowed else [])
    since_us = microseconds(wish.since) if wish.since else 0
    if wish.is_own:
        found: Iterator[list[str]] = (
            [write] for write in reversed(dict.fromkeys([*own])) if write_us(write) >= since_us
        )
    else:
        found = writes.newest_first(agent, since_us)
    return found if wish.since else islice((parts for parts in found if parts[0] not in snapshot.undos.undone), 1)


def newest_meant(store: Store, agent: str, wish: Wish) -> str:
    """The id of the newest write that a wish names in this store. Empty if there is none."""
    return store.read(lambda snapshot: next(_meant(store, snapshot, Writes(snapshot), agent, wish), [""])[0])


def _chosen(store: Store, snapshot: Snapshot, writes: Writes, agent: str, wish: Wish, now: Time) -> list[list[str]]:
    meant = list(_meant(store, snapshot, writes, agent, wish))
    if wish.since:
        chosen = []
        for parts in meant:
            try:
                chosen.append(_checked(writes, agent, parts))
            except Refused as error:
                store.warn_once(f"{error.message}; it stays")
        return chosen
    if not meant:
        what = "to undo" if wish.write is None else f"with the id {excerpt(wish.write)}"
        if wish.is_own:
            raise Refused(
                f"no write {what} was made here", "the user can undo others with `pail undo`", "unknown_write"
            )
        raise Refused(f"this memory has no write {what}", _FROM_LOG, "unknown_write")
    if wish.write is None and seconds_between(now, write_time(meant[0][0])) > CLOCK_WARNING_S:
        cause = f"the write {meant[0][0]} is dated after this clock, so it is not clear which came last"
        raise Refused(cause, _FROM_LOG, "bad_time")
    return [_checked(writes, agent, meant[0])]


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
    agents = sorted({agent_mark(agent) for parts in chosen for agent in writes.agents_of(parts)})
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
