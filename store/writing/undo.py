"""Undo: a record that names some writes, whose records then take no part in the fold."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Remedy, excerpt
from pail.format.order import newest_by
from pail.format.records import SHARED, is_replacement, statement
from pail.format.times import Time, TimeInput, parse_time, seconds_between
from pail.format.writes import agent_mark, is_write_id, microseconds, write_of, write_time, write_us
from pail.store.reading.differences import differences, renamed
from pail.store.reading.log import began_and_ended, first_parts
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.writes import Writes
from pail.store.system import clock
from pail.store.writing.commit import commit, own_writes
from pail.store.writing.plan import Plan
from pail.store.writing.stamps import CLOCK_WARNING_S

MAX_SHOWN = 100
# Of a larger write, only so many records are folded to tell what changes.
MAX_RECORDS_COMPARED = 2000
MAX_SMALL_RECORDS = 16  # So few fill no block of a segment, which readers would look for in order to skip it.
_NAME_FIELDS = {"define": "predicate", "rule": "name", "setting": "name", "pin": "target"}
_FROM_LOG = "take an id from `pail log`"


class Undone(NamedTuple):
    """If it `is_partial`, more changed than the lists tell."""

    write: str | None  # The undo's own. None in a dry run, and if nothing was left to undo.
    undone: list[str]
    records: int  # Those that stop counting, or count again.
    began: Sequence[Belief] = ()  # Beliefs that hold again, or have another id, start or expiry again.
    ended: Sequence[Belief] = ()
    restored: Sequence[
        dict[str, str]
    ] = ()  # The `op` and `name` of each definition, rule, setting and pin that changed.
    is_partial: bool = False

    def as_dict(self) -> dict[str, Any]:
        beliefs = {"began": [b.as_dict() for b in self.began], "ended": [b.as_dict() for b in self.ended]}
        return self._asdict() | beliefs | {"restored": list(self.restored)}


class UndoSelector(NamedTuple):
    """What to undo: the `write` with an id, those `since` a time, or else the last."""

    write: str | None
    since: Time | None
    is_own: bool  # Only what this process wrote through its open store.

    @classmethod
    def checked(cls, write: str | None, last: bool, since: TimeInput | None, own: bool) -> "UndoSelector":
        if (write is not None) + bool(last) + (since is not None) != 1:
            hint = Remedy("give the id of a write, {last} or {since}")
            raise Refused("it is not clear what to undo", hint, "bad_selector")
        name = None if write is None else str(write).strip().lower()
        return cls(name, None if since is None else parse_time(since, clock.now()), own)


def undo(store: Store, agent: str, selector: UndoSelector, *, dry_run: bool, part_of: str | None = None) -> Undone:
    def build(plan: Plan) -> Undone:
        snapshot = plan.view.snapshot
        chosen = _chosen(store, snapshot, writes := Writes(snapshot), agent, selector, plan.now)
        named = [part for parts in chosen for part in parts]
        if all(part in snapshot.effective.undone for part in named):
            return Undone(None, [], 0)
        chosen += _verdicts_for(plan, writes, named)
        named = [part for parts in chosen for part in parts]
        agents = sorted({agent_mark(agent) for parts in chosen for agent in writes.agents_of(parts)})
        plan.stand_alone(part_of)
        small = {"small": True} if writes.size(named) <= MAX_SMALL_RECORDS else {}
        plan.add({"op": "undo", "writes": named, "agents": agents} | small, allow_secret=True)
        return _outcome(plan, writes, selector.is_own)._replace(
            write=None if dry_run else plan.write, undone=first_parts(named)
        )

    return commit(store, SHARED, build, dry_run=dry_run).result


# Which writes.


def _meant(store: Store, snapshot: Snapshot, writes: Writes, agent: str, selector: UndoSelector) -> Iterator[list[str]]:
    """Newest first."""
    own = own_writes(store)
    if selector.write is not None:
        parts = writes.parts(selector.write) if is_write_id(selector.write) else []
        is_allowed = writes.shows_to(None if agent == SHARED else agent, parts) and (
            not selector.is_own or parts[0] in own
        )
        return iter([parts] if is_allowed else [])
    since_us = microseconds(selector.since) if selector.since else 0
    if selector.is_own:
        found: Iterator[list[str]] = (
            [write] for write in reversed(dict.fromkeys([*own])) if write_us(write) >= since_us
        )
    else:
        found = writes.newest_first(agent, since_us)
    return (
        found if selector.since else islice((parts for parts in found if parts[0] not in snapshot.effective.undone), 1)
    )


def newest_meant(store: Store, agent: str, selector: UndoSelector) -> str:
    """The id of the newest write that a selector names in this store. Empty if there is none."""
    return store.read(
        lambda snapshot: next(_meant(store, snapshot, Writes(snapshot), agent, selector), [""])[0], quick=True
    )


def _chosen(
    store: Store, snapshot: Snapshot, writes: Writes, agent: str, selector: UndoSelector, now: Time
) -> list[list[str]]:
    meant = list(_meant(store, snapshot, writes, agent, selector))
    if selector.since:
        chosen = []
        for parts in meant:
            try:
                chosen.append(_checked(writes, agent, parts))
            except Refused as error:
                store.warn_once(f"{error.message}; it stays")
        return chosen
    if not meant:
        what = "to undo" if selector.write is None else f"with the id {excerpt(selector.write)}"
        if selector.is_own:
            raise Refused(
                f"no write {what} was made here", "the user can undo others with `pail undo`", "unknown_write"
            )
        raise Refused(f"this memory has no write {what}", _FROM_LOG, "unknown_write")
    if selector.write is None and seconds_between(now, write_time(meant[0][0])) > CLOCK_WARNING_S:
        cause = f"the write {meant[0][0]} is dated after this clock, so it is not clear which came last"
        raise Refused(cause, _FROM_LOG, "bad_time")
    return [_checked(writes, agent, meant[0])]


def _verdicts_for(plan: Plan, writes: Writes, named: Sequence[str]) -> list[list[str]]:
    """The later writes which only say that a statement of these replaces another. Alone, they would leave neither."""
    view, undone = plan.view, plan.view.snapshot.effective.undone
    records = islice(writes.records(set(named) - undone.keys()), MAX_RECORDS_COMPARED)
    beliefs = (view.belief_of(r) for r in records if "op" not in r and view.citing(r["id"]))
    gone = {r["id"] for b in beliefs if b and all(write_of(r) in named for r in b.records) for r in b.records}
    verdicts = {write_of(r) for one in gone for r in view.citing(one) if r.get("op") == "retract" and is_replacement(r)}
    found = []
    for write in sorted(verdicts - {*named, *undone}):
        if all(r.get("replaced_by") in gone or r.get("op") == "accept" for r in writes.records([write])):
            found.append([write])
        else:
            plan.store.warn_once(f"what it replaced stays ended by the write {write}, which did other things too")
    return found


def _checked(writes: Writes, agent: str, parts: list[str]) -> list[str]:
    if any(record.get("op") == "erase" for record in writes.records(parts, agent="")):
        cause = f"the write {parts[0]} is a purge, and a purge cannot be undone"
        raise Refused(cause, "what it erased is gone for good; state it again if it is wanted", "purge_is_final")
    if agent != SHARED and set(writes.agents_of(parts)) - {agent}:
        cause = f"the write {parts[0]} changed the memory of other agents too"
        raise Refused(cause, Remedy("undo it by its id, without {agent}"), "wrong_agent")
    return parts


# What changes.


def _outcome(plan: Plan, writes: Writes, is_own: bool) -> Undone:
    before, after = plan.before.snapshot, plan.view.snapshot
    turned = before.effective.undone.keys() ^ after.effective.undone.keys()
    records = list(islice((r for r in writes.records(turned) if r.get("op") != "undo"), MAX_RECORDS_COMPARED + 1))
    count = (
        len(records)
        if len(records) <= MAX_RECORDS_COMPARED
        else writes.size(list(turned - set(map(write_of, before.effective.undos))))
    )
    moved = (one for record in [*records] if record.get("op") == "rename" for one in renamed((before, after), record))
    records += islice(moved, MAX_RECORDS_COMPARED + 1)
    records.sort(key=lambda record: str(statement(record).slot))
    # A model takes back its own writes, and with no more right than it made them.
    source = next((record["source"] for record in records if "source" in record), None)
    if is_own and plan.lacks_authority(source, records):
        cause = "taking that back would change what the user said or pinned"
        raise Refused(cause, "the user can do it with `pail undo`", "needs_user")
    changed = list(islice(differences(plan.before, plan.view, records), MAX_SHOWN + 1))
    restored = []
    for op, field in _NAME_FIELDS.items():
        old, new = (newest_by(field, op, snapshot.store_wide) for snapshot in (before, after))
        restored += [{"op": op, "name": name} for name in old | new if old.get(name) != new.get(name)]
    is_partial = len(records) > MAX_RECORDS_COMPARED or len(changed) > MAX_SHOWN
    return Undone(None, [], count, *began_and_ended(changed[:MAX_SHOWN]), restored, is_partial)
