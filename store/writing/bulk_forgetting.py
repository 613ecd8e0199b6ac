"""Forgetting, or purging, every belief that passes some filters."""

from collections.abc import Iterator
from copy import copy
from typing import cast

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief
from pail.format.erasure import selector_of
from pail.format.errors import Refused, Remedy
from pail.format.records import SHARED, Record, finish
from pail.format.values import check_name
from pail.store.reading.selection import Filter, Filters, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.commit import commit
from pail.store.writing.forgetting import Choice, Forgotten, purge_with
from pail.store.writing.plan import Effect, Plan
from pail.store.writing.purge import Purge
from pail.store.writing.stamps import stamp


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
    def build(plan: Plan) -> None:
        _retract(plan, [belief for belief in _matches(plan.view, agent, where) if belief.status in (ACTIVE, SCHEDULED)])

    def chosen(plan: Plan) -> Purge:
        # What was undone is in no list, but it is in the files.
        snapshot, erasing = plan.view.snapshot, Purge(plan)
        undone = [View(snapshot.restoring(snapshot.effective.undone), plan.now)] if snapshot.effective.undone else []
        erasing.erase(
            [selector_of(b.records[0]) for view in (plan.view, *undone) for b in _matches(view, agent, where)]
        )
        return erasing

    if purge:
        return purge_with(store, agent, chosen, dry_run=dry_run)
    _, plan, ceased = commit(store, agent, build, dry_run=dry_run)
    return Forgotten(plan.ended, ceased, [], kept=tuple(plan.kept), write=None if dry_run else plan.write)


def _matches(view: View, agent: str, where: Where) -> Iterator[Belief]:
    """Ended ones too. As they are today, whatever time the filters ask about."""
    wanted = Filter(cast(Filters, {name: value for name, value in where.items() if name != "thread"}), view.now)
    thread = None if where.get("thread") is None else check_name(where["thread"], "thread")
    is_then = bool(wanted.as_of or wanted.known_at)
    asked = View(view.snapshot, view.now, wanted.as_of, wanted.known_at, view.warn)
    wanted.follow_renames(asked, [agent])
    for belief in select(asked, [agent], wanted, past=not is_then):
        if thread in (None, belief.thread) and (today := view.belief_of(belief.records[-1]) if is_then else belief):
            yield today


def _retract(plan: Plan, beliefs: list[Belief]) -> None:
    view, effects = plan.view, []
    for belief, own_id in zip(beliefs, clock.new_ids(), strict=False):
        last = belief.records[-1]
        record: Record = {"id": own_id, "op": "retract", "subject": belief.subject, "predicate": belief.predicate}
        record |= {"target": last["id"]} | ({} if belief.agent == SHARED else {"agent": belief.agent})
        stamp(view, record, plan.now, view.unit_of(last) if last["recorded_at"] >= plan.now else [last])
        ended = copy(belief)
        ended.status, ended.ended_at, ended.forgotten = "retracted", record["recorded_at"], True
        effects.append(Effect(finish(record), "retracted", [ended], True))
    plan.add_all(effects)
