"""Forgetting, or purging, every belief that passes some filters."""

from collections.abc import Iterator
from copy import copy
from typing import cast

from pail.format.beliefs import ACTIVE, Belief
from pail.format.erasure import selector_of
from pail.format.errors import Refused, Remedy
from pail.format.records import SHARED, Record, finish, touched
from pail.format.times import later
from pail.format.values import check_name
from pail.store.reading.selection import Filter, Filters, select
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.forgetting import Choice, Forgotten, purge_of
from pail.store.writing.keeping import keep_rest_of_outdated
from pail.store.writing.plan import Effect, Plan, commit
from pail.store.writing.purge import Purge
from pail.store.writing.stamps import needs_saw

# With more matches, the notes that they were taken from end whole. Each part that is kept costs a look at them all.
MAX_MATCHES_TO_KEEP_PARTS = 1000


class Where(Filters, total=False):
    thread: str | None


def checked_filters(where: Where, named: Choice, is_all: bool, source: str | None) -> Where:
    """With the subject, predicate and value that were named beside them."""
    given = {name: value for name, value in where.items() if value is not None}
    beside = {name: value for name, value in named._asdict().items() if value is not None}
    if not is_all or named.id is not None or source is not None or given.keys() & beside.keys():
        hint = Remedy("give each filter once, with {all} and without {id}")
        raise Refused("it is not clear what to forget", hint, "bad_selector")
    if not given | beside:
        hint = Remedy("give a subject, or a filter such as {kind} or {thread}")
        raise Refused("with no filter, that would forget everything", hint, "bad_selector")
    return cast(Where, given | beside)


def forget_matching(store: Store, agent: str, where: Where, *, purge: bool, dry_run: bool) -> Forgotten:
    if not purge:

        def build(plan: Plan) -> None:
            _retract(plan, [b for b in _matches(plan.view, agent, where, past=False) if b.status == ACTIVE])
            if len(plan.effects) <= MAX_MATCHES_TO_KEEP_PARTS:
                keep_rest_of_outdated(plan)

        _, plan, ceased = commit(store, agent, build, dry_run=dry_run)
        return Forgotten(plan.ended, ceased, [], kept=tuple(plan.kept), write=None if dry_run else plan.write)

    def planned(snapshot: Snapshot) -> tuple[Purge | None, Forgotten]:
        plan = Plan(store, snapshot, agent, clock.now())
        # What was undone is in no list, but it is in the files.
        views = [plan.view, *([View(snapshot.restoring(snapshot.undos.undone), plan.now)] if snapshot.undos else [])]
        found = [belief for view in views for belief in _matches(view, agent, where, past=True)]
        if not found:
            return None, Forgotten([], [], [])
        erasing = purge_of(plan.view, [selector_of(belief.records[0]) for belief in found])
        # An erasure goes by value, so it also ends the same statement where that did not pass the filters.
        erased = {record["id"] for record in erasing.matches}
        places = {selector[1:3] for selector in erasing.selectors if selector[0] == agent and len(selector) > 2}
        held = (belief for place in sorted(places) for belief in plan.view.beliefs(agent, *place))
        _retract(plan, [belief for belief in held if belief.id in erased])  # These are never stored.
        shown, write = (tuple(erasing.matches), None) if dry_run else ((), erasing.write)
        return erasing, Forgotten(plan.ended, plan.ceased(), [], False, len(erasing.matches), shown, write=write)

    store.check_marker()
    erasing, forgotten = store.read(planned)
    if erasing and not dry_run:
        erasing.carry_out(store)
    return forgotten


def _matches(view: View, agent: str, where: Where, *, past: bool) -> Iterator[Belief]:
    """As they are today, whatever time the filters ask about."""
    wanted = Filter(cast(Filters, {name: value for name, value in where.items() if name != "thread"}), view.now)
    thread = None if where.get("thread") is None else check_name(where["thread"], "thread")
    is_then = bool(wanted.as_of or wanted.known_at)
    asked = View(view.snapshot, view.now, wanted.as_of, wanted.known_at, view.warn)
    wanted.follow_renames(asked, [agent])
    for belief in select(asked, [agent], wanted, past=past and not is_then):
        if thread in (None, belief.thread) and (today := view.belief_of(belief.records[-1]) if is_then else belief):
            yield today


def _retract(plan: Plan, beliefs: list[Belief]) -> None:
    view, effects = plan.view, []
    for belief, own_id in zip(beliefs, clock.new_ids(), strict=False):
        last = belief.records[-1]
        record: Record = {"id": own_id, "op": "retract", "subject": belief.subject, "predicate": belief.predicate}
        record |= {"target": last["id"]} | ({} if belief.agent == SHARED else {"agent": belief.agent})
        record |= {"saw": [last["id"]]} if needs_saw(record, view.schema) else {}
        time = plan.now if plan.now > touched(last) else later(touched(last))
        record["recorded_at"] = view.snapshot.erasures.first_safe_time(record, time, 1)
        ended = copy(belief)
        ended.status, ended.ended_at, ended.forgotten = "retracted", record["recorded_at"], True
        effects.append(Effect(finish(record), "retracted", [ended], True))
    plan.add_all(effects)
