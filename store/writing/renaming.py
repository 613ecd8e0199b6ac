"""Renaming a predicate or a subject: one write that merges it into another, and leaves the old name pointing there."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.definition import Definition
from pail.format.errors import Refused, Unavailable, excerpt
from pail.format.records import NOTE, SHARED, Record, agent_of, finish, key_prefix, to_entry, touched
from pail.format.secrets import check_no_secret
from pail.format.segment import terms
from pail.format.times import Time, later
from pail.format.values import check_name, predicate_name, text_key, value_key
from pail.store.files.publish import publish
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.reading.copies import HAS_RENAMES
from pail.store.reading.renames import current_subject, has_renames, subject_setting
from pail.store.reading.snapshot import Snapshot, Span
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.checks import has_values
from pail.store.writing.moving import Move

_SAME_AS = "same_as"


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


class Planned(NamedTuple):
    records: list[Record]
    result: Renamed


def rename_predicate(store: Store, agent: str, old: str, new: str, *, dry_run: bool) -> Renamed:
    """In every agent's memory, since an alias is store-wide."""
    check_no_secret({"predicate": new})
    return _commit(store, lambda view: plan_predicate(view, predicate_name(old), predicate_name(new)), dry_run)


def rename_subject(store: Store, agent: str, old: str, new: str, *, dry_run: bool) -> Renamed:
    check_no_secret({"subject": new})
    return _commit(store, lambda view: _plan_subject(view, agent, check_name(old), check_name(new)), dry_run)


def _commit(store: Store, plan: Callable[[View], Planned], dry_run: bool) -> Renamed:
    def planned(snapshot: Snapshot) -> tuple[Snapshot, Planned]:
        return snapshot, plan(View(snapshot, clock.now(), warn=store.warn_once))

    store.check_marker()
    snapshot, (records, result) = store.read(planned)
    if not dry_run:
        try:
            result = result._replace(write=clock.new_write(clock.now()) if records else None)
            entries = sorted((to_entry(r | {"write": result.write}) for r in records), key=lambda entry: entry[:2])
            segment = publish(store, entries, snapshot.erasures, len(entries))
        except Unavailable as error:
            raise error.also("it is safe to run the command again") from None
        merge_if_wal_is_long(store, snapshot, new_segment=segment is not None)
    return result


def plan_predicate(view: View, old: str, new: str) -> Planned:
    schema = view.schema
    if schema.resolve(new) != old:  # Otherwise the two change places.
        new = schema.resolve(new)
    _check_predicates(view, old, new)
    definition = _merged_definition(view, old, new)
    move = Move(view, schema.plus(definition), lambda r: {"predicate": new} if r.get("predicate") == old else {})
    slots = [
        slot
        for agent, counts in view.snapshot.predicate_counts().items()
        if old in counts
        for slot in _slots(view, agent, [Span(terms.time_term(agent, old))], lambda r: r.get("predicate") == old)
    ]
    for slot in slots:
        move.add(*slot)
    _check_values(move.beliefs, old, definition)
    changes = [] if definition == schema.declared.get(new) else [definition.to_record()]
    records = move.records() + _store_wide(view, changes)
    if set(definition.excludes) - schema.excluded.get(new, set()):  # It also governs subjects that never had the old.
        for agent in view.snapshot.agents():
            slots += _slots(view, agent, [Span(terms.time_term(agent, new))], lambda r: r.get("predicate") == new)
    family = {old, *schema.plus(definition).family(new)}
    touched_slots = [slot._replace(predicate=name) for slot in slots for name in sorted(family)]
    return Planned(records, Renamed(old, new, len(move.beliefs), _ended(view, records, touched_slots)))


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


def _plan_subject(view: View, agent: str, old: str, new: str) -> Planned:
    old_key, schema = text_key(old), view.schema
    if text_key(current := current_subject(view, agent, new)) != old_key:  # Otherwise the two change places.
        new = current
    if old_key == (new_key := text_key(new)):
        raise Refused("the two are the same name", "give two names; case does not tell them apart", "bad_rename")
    if (now_called := text_key(current_subject(view, agent, old))) not in (old_key, new_key):
        raise Refused(f"{excerpt(old)} was renamed to {excerpt(now_called)}", "rename that one", "bad_rename")

    def is_link(record: Record) -> bool:
        is_ref = isinstance(record.get("value"), str) and schema[record["predicate"]].type == "ref"
        return is_ref and text_key(record["value"]) == old_key

    def rename(record: Record) -> Record | None:
        names = {"subject": new} if text_key(record["subject"]) == old_key else {}
        names |= {"value": new} if is_link(record) else {}
        moved = record | names
        is_same_as = names and moved.get("predicate") == _SAME_AS and "value" in moved
        return None if is_same_as and text_key(moved["subject"]) == text_key(str(moved["value"])) else names

    refs = [name for name in view.snapshot.predicates(agent) if schema[name].type == "ref"]
    spans = [Span(term, at, at) for term, at in (terms.value_posting(agent, name, old) for name in refs)]
    slots = [slot for slot in _slots(view, agent, spans, is_link) if slot.subject != old_key]
    first = next(view.snapshot.scan(key_prefix(agent, old)), None)
    if first is None and not slots:
        raise Refused(f"nothing is known of {excerpt(old)}", "take a subject from `pail list`", "unknown_subject")
    move = Move(view, schema, rename)
    for slot in (_Slot(agent, old_key, None), *slots):
        move.add(*slot)
    records = move.records()
    if now_called == old_key:
        records += _forwarding(view, agent, old, new, first[2] if first else None)
    slots += [_Slot(agent, old_key, None), _Slot(agent, new_key, None)]
    return Planned(records, Renamed(old, new, len(move.beliefs), _ended(view, records, slots)))


def _forwarding(view: View, agent: str, old: str, new: str, sample: Record | None) -> list[Record]:
    """A record of the new subject that changes no belief, and the setting that leads from the old name to it."""
    marker: Record = {"id": clock.new_id(), "op": "reject", "subject": new, "predicate": _SAME_AS}
    marker |= {"target": marker["id"], "withdraws": True, "renamed_at": view.now}
    marker |= ({} if agent == SHARED else {"agent": agent}) | ({"moved_from": sample["id"]} if sample else {})
    marker["recorded_at"] = _after(view, [view.snapshot.erasures.cutoff(marker)])
    settings = [{"op": "setting", "name": subject_setting(agent, old), "value": marker["id"]}]
    if subject_setting(agent, new) in view.snapshot.settings:
        settings.append({"op": "setting", "name": subject_setting(agent, new), "value": False})
    return [finish(marker), *_store_wide(view, settings)]


def _after(view: View, times: Iterable[Time]) -> Time:
    last = max(times, default="")
    return view.now if view.now > last else later(last)


def _store_wide(view: View, drafts: list[Record]) -> list[Record]:
    drafts = drafts if has_renames(view) else [*drafts, {"op": "setting", "name": HAS_RENAMES, "value": True}]
    time = _after(view, (touched(record) for record in view.store_wide if record["op"] in ("define", "setting")))
    return [finish({"id": clock.new_id(), **draft, "recorded_at": time}) for draft in drafts]


def _slots(view: View, agent: str, spans: list[Span], is_wanted: Callable[[Record], bool]) -> list[_Slot]:
    found = (record for _, _, record in view.snapshot.find(spans, key_prefix(agent)) if is_wanted(record))
    return list(dict.fromkeys(map(_slot_of, found)))


def _slot_of(record: Record) -> _Slot:
    return _Slot(agent_of(record), text_key(record["subject"]), record.get("predicate"))


def _ended(before: View, records: list[Record], slots: list[_Slot]) -> list[Belief]:
    """What holds in these slots and will not after the write, and what falls with it."""
    after = before.plus(records)
    copies = {record["moved_from"]: record for record in records if "moved_from" in record and "op" not in record}
    withdrawn = {record["target"] for record in records if "withdraws" in record}
    holding: dict[_Slot, set[str]] = {}
    ended: dict[object, Belief] = {}
    queue = list(dict.fromkeys(slots))
    seen = set(queue)
    for slot in queue:
        for belief in before.beliefs(*slot):
            record = copies.get(belief.id, belief.records[0])
            if (place := _slot_of(record)) not in holding:
                holding[place] = {value_key(other.value) for other in after.beliefs(*place)}
            # The link that called the two the same has done its job.
            if value_key(record["value"]) in holding[place] or record["id"] in withdrawn:
                continue
            ended[belief.identity] = belief
            near = [other for one in belief.records for other in before.snapshot.citing(one["id"])]
            near += before.snapshot.with_id(belief.evidence["id"]) if belief.evidence else []
            fresh = {_slot_of(other) for other in near if "op" not in other} - seen
            seen |= fresh
            queue += sorted(fresh)
    return list(ended.values())
