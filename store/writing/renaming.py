"""Renaming a predicate or a subject: one record, after which its records are read under the new name."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.records import NOTE, SHARED, Record, agent_of, key_prefix
from pail.format.secrets import check_no_secret
from pail.format.values import check_name, predicate_name, text_key, value_key
from pail.store.reading.differences import renamed
from pail.store.reading.renames import current_subject
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.adding import ending
from pail.store.writing.checks import has_values
from pail.store.writing.commit import commit
from pail.store.writing.plan import Plan


class Renamed(NamedTuple):
    """`moved` counts beliefs, ended ones too. `ended` held under either name, and do not in the merged history."""

    old: str
    new: str
    moved: int
    ended: list[Belief]
    write: str | None = None  # None in a dry run, and if there was nothing to move.

    def as_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "ended": [belief.as_dict() for belief in self.ended]}


class _Slot(NamedTuple):
    agent: str
    subject: str  # Its key.
    predicate: str | None  # None for the whole subject.


def rename_predicate(store: Store, agent: str, old: str, new: str, *, dry_run: bool) -> Renamed:
    """In every agent's memory, since an alias is store-wide."""
    check_no_secret({"predicate": new})
    return _stored(store, lambda plan: plan_predicate(plan, predicate_name(old), predicate_name(new)), dry_run)


def rename_subject(store: Store, agent: str, old: str, new: str, *, dry_run: bool) -> Renamed:
    check_no_secret({"subject": new})
    return _stored(store, lambda plan: _plan_subject(plan, agent, check_name(old), check_name(new)), dry_run)


def _stored(store: Store, build: Callable[[Plan], Renamed], dry_run: bool) -> Renamed:
    result, plan, _ = commit(store, SHARED, build, dry_run=dry_run)
    return result._replace(write=None if dry_run else plan.write)


def plan_predicate(plan: Plan, old: str, new: str) -> Renamed:
    view, schema, snapshot = plan.view, plan.view.schema, plan.view.snapshot
    if schema.resolve(new) != old:  # Otherwise the two change places.
        new = schema.resolve(new)
    _check_predicates(view, old, new)
    definition = _merged_definition(view, old, new)
    rename: Record = {"op": "rename", "predicate": old, "to": new}
    slots = [slot for agent in snapshot.agents() for slot in _slots_with(view, agent, old)]
    moving = [belief for slot in slots for belief in view.beliefs(*slot, past=True)]
    _check_values(moving, old, definition)
    if definition != schema.declared.get(new):
        rename["definition"] = definition.to_record()
    elif not moving and snapshot.effective.renames.name(None, old) == new:
        return Renamed(old, new, 0, [])
    if definition.cardinality == "many" and not schema.holds_many(old):
        plan.include([ending(plan, belief) for belief in moving if belief.status == "replaced"])
    plan.add(rename)
    if set(definition.excludes) - schema.excluded.get(new, set()):  # It also governs subjects that never had the old.
        slots += [slot for agent in snapshot.agents() for slot in _slots_with(view, agent, new)]
    family = {old, *plan.view.schema.family(new)}
    touched = [slot._replace(predicate=name) for slot in slots for name in sorted(family)]
    return Renamed(old, new, len(moving), _ended(view, plan.view, touched))


def _check_predicates(view: View, old: str, new: str) -> None:
    schema = view.schema
    if old == new:
        raise Refused(f"{old} and {new} are the same name", "give two names", "bad_rename")
    if NOTE in (old, new):
        raise Refused("notes cannot be merged with facts", "choose another predicate", "bad_rename")
    if new in schema.excluded.get(old, ()):
        raise Refused(f"{old} and {new} exclude each other", "see `pail schema set --no-excludes`", "bad_rename")
    if schema.resolve(old) not in (old, new):
        hint = f"rename {schema.resolve(old)}, or see `pail schema set --no-aliases`"
        raise Refused(f"{old} is an alias of {schema.resolve(old)}", hint, "alias_taken")
    is_known = old in schema.declared or old in schema.aliases
    if not is_known and not any(old in counts for counts in view.snapshot.predicate_counts().values()):
        hint = f"see `pail schema list`, or run `pail schema set {new} --alias {old}`"
        raise Refused(f"no predicate is called {old}", hint, "unknown_predicate")
    if schema.strict and not is_known and new not in schema.declared:
        schema.admit(new, "")


def _merged_definition(view: View, old: str, new: str) -> Definition:
    """A name that means nothing yet takes the definition of the old one."""
    schema = view.schema
    is_fresh = new not in schema.declared and not has_values(view, new)
    base = schema[old if is_fresh else new]
    aliases = {old, *schema[old].aliases, *schema[new].aliases} - {new}
    excludes = {*base.excludes, *schema.excluded.get(old, ())} - aliases
    description = base.description or schema[old].description
    return base._replace(
        predicate=new, description=description, excludes=tuple(sorted(excludes)), aliases=tuple(sorted(aliases))
    )


def _check_values(beliefs: Iterable[Belief], old: str, definition: Definition) -> None:
    new, holders = definition.predicate, set[tuple[str, str]]()
    for belief in beliefs:
        if not belief.forgotten and not definition.fits(belief.value):
            hint = f"forget that value of {old}, or run `pail schema set {new} --type any`"
            raise Refused(definition.misfit(belief.value).message, hint, "wrong_type")
        if belief.status == ACTIVE and definition.cardinality == "one":
            if (owner := (belief.agent, text_key(belief.subject))) in holders:
                cause = f"{excerpt(belief.subject)} has several values of {old}, and {new} holds one"
                raise Refused(cause, f"first run `pail schema set {new} --many`", "bad_rename")
            holders.add(owner)


def _plan_subject(plan: Plan, agent: str, old: str, new: str) -> Renamed:
    view, old_key = plan.view, text_key(old)
    if text_key(current := current_subject(view, agent, new)) != old_key:  # Otherwise the two change places.
        new = current
    if old_key == (new_key := text_key(new)):
        raise Refused("the two are the same name", "give two names; case does not tell them apart", "bad_rename")
    if (now_called := text_key(current_subject(view, agent, old))) not in (old_key, new_key):
        raise Refused(f"{excerpt(old)} was renamed to {excerpt(now_called)}", "rename that one", "bad_rename")

    rename = {"op": "rename", "agent": agent, "subject": old, "to": new}
    is_done = text_key(view.snapshot.effective.renames.name(agent, old)) == new_key
    slots = [] if is_done else list(dict.fromkeys(map(_slot_of, renamed([view.snapshot], rename))))
    if not slots and now_called == old_key:
        raise Refused(f"nothing is known of {excerpt(old)}", "take a subject from `pail list`", "unknown_subject")
    beliefs = (belief for slot in slots if slot.predicate for belief in view.beliefs(*slot, past=True))
    moved = sum(old_key in (text_key(belief.subject), text_key(str(belief.value))) for belief in beliefs)
    if not moved and now_called == new_key:
        return Renamed(old, new, 0, [])
    plan.add(rename)
    return Renamed(old, new, moved, _ended(view, plan.view, [*slots, _Slot(agent, new_key, None)]))


def _slots_with(view: View, agent: str, predicate: str) -> list[_Slot]:
    found = (record for _, _, record in view.snapshot.find(view.snapshot.column(agent, predicate), key_prefix(agent)))
    return list(dict.fromkeys(_slot_of(record) for record in found if record.get("predicate") == predicate))


def _slot_of(record: Record) -> _Slot:
    return _Slot(agent_of(record), text_key(record["subject"]), record.get("predicate"))


def _ended(before: View, after: View, slots: list[_Slot]) -> list[Belief]:
    """What holds in these slots and will not after the rename, and what falls with it."""
    holding: dict[_Slot, set[str]] = {}
    ended: dict[object, Belief] = {}
    queue = list(dict.fromkeys(slots))
    seen = set(queue)
    for slot in queue:
        for belief in before.beliefs(*slot):
            # Without a record, it was the link that called the two the same, and has done its job.
            if (record := after.snapshot.effective.renames.apply(belief.records[0])) is None:
                continue
            if (place := _slot_of(record)) not in holding:
                holding[place] = {value_key(other.value) for other in after.beliefs(*place)}
            if value_key(belief.value if belief.struck else record["value"]) in holding[place]:
                continue
            ended[belief.identity] = belief
            near = [other for one in belief.records for other in before.citing(one["id"])]
            near += before.snapshot.with_id(belief.evidence["id"]) if belief.evidence else []
            fresh = {_slot_of(other) for other in near if "op" not in other} - seen
            seen |= fresh
            queue += sorted(fresh)
    return list(ended.values())
