"""Pins. Each is a setting that names a record and holds none of its text; what it pins now is worked out on reading."""

from collections.abc import Iterator, Sequence

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief, Identity
from pail.format.records import NOTE, Record, agent_of, fold_order, has_subject, key_prefix, newest_by
from pail.format.segment import terms
from pail.store.reading.copies import last_copy
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View

PIN_PREFIX = "pin."  # And then the record's id. The setting is true, or false once it is unpinned.


def pinned(view: View, agents: Sequence[str]) -> list[Belief]:
    """The pinned beliefs that hold or are scheduled, in the order of their pins."""
    beliefs: dict[Identity, Belief] = {}
    for _, belief in pins(view, agents):
        beliefs.setdefault(belief.identity, belief)
    return list(beliefs.values())


def pins(view: View, agents: Sequence[str]) -> Iterator[tuple[str, Belief]]:
    """The name of each pin, oldest first, with each belief that it has come to stand for."""
    for setting in sorted(newest_by("name", "setting", view.store_wide).values(), key=fold_order):
        name = setting["name"]
        if name.startswith(PIN_PREFIX) and setting.get("value") is True:
            record = _statement(view, name.removeprefix(PIN_PREFIX))
            if record and agent_of(record) in agents:
                yield from ((name, belief) for belief in _in_place_of(view, record))


def _statement(view: View, record_id: str) -> Record | None:
    """The assertion with this id, or its stub, under the names that it has today."""
    found = (r for r in view.snapshot.with_id(record_id) if r["id"] == record_id and has_subject(r))
    first = min((r for r in found if r.get("was", r.get("op", "assert")) == "assert"), key=fold_order, default=None)
    return first and last_copy(view.snapshot, first)


def _in_place_of(view: View, first: Record) -> Iterator[Belief]:
    """The record's own belief until that ends; then what corrected it, and the parts that were kept of a note."""
    records, seen = [first], {first["id"]}
    for record in records:
        belief = _last_known(view, record)
        if belief and belief.status in (ACTIVE, SCHEDULED):
            yield belief
            continue
        later = _successors(view, record, belief) + (_kept_parts(view, belief) if belief else [])
        records += [other for other in later if other["id"] not in seen]
        seen.update(other["id"] for other in later)


def _last_known(view: View, record: Record) -> Belief | None:
    """A fact's corrections are passed over in one step where that can be done. A note's may each have kept a part."""
    is_fact = "op" not in record and record["predicate"] != NOTE
    return (view.holding_in_place_of(record) if is_fact else None) or view.belief_of(record)


def _successors(view: View, record: Record, belief: Belief | None) -> list[Record]:
    """What replaced a belief, even if that belief has since been forgotten or purged."""
    if "op" in record:
        if view.schema.holds_many(record["predicate"]):
            named = view.snapshot.find([Span(terms.target_term(record["id"]))], key_prefix(agent_of(record)))
            ids = (str(r["replaced_by"]) for _, _, r in named if r.get("target") == record["id"] and _replaces(r))
            return [other for one in ids if (other := _statement(view, one))]
        belief = next(iter(view.fold(view.unit_of(record)).holders.get(record["id"], ())), None)
    return [belief.successor.records[-1]] if belief and belief.successor else []


def _replaces(record: Record) -> bool:
    return record.get("op") == "retract" and "replaced_by" in record


def _kept_parts(view: View, note: Belief) -> list[Record]:
    if note.predicate != NOTE or not view.snapshot.has_citations:
        return []
    citing = (other for record in note.records for other in view.snapshot.citing(record["id"]))
    return [
        r for r in citing if "evidence" in r and "op" not in r and (agent_of(r), r["predicate"]) == (note.agent, NOTE)
    ]
