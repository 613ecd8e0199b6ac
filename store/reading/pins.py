"""Pins. Each is a record that names a belief and holds none of its text; what it pins now is worked out on reading."""

from collections.abc import Iterator, Sequence

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief, Identity
from pail.format.order import in_order
from pail.format.records import NOTE, Record, agent_of, fold_order, is_replacement, key_prefix, observed
from pail.format.segment import terms
from pail.format.upgrade import is_kept_part
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View


def pinned(view: View, agents: Sequence[str]) -> list[Belief]:
    """The pinned beliefs that hold or are scheduled, in the order of their pins."""
    beliefs: dict[Identity, Belief] = {}
    for _, belief in pins(view, agents):
        beliefs.setdefault(belief.identity, belief)
    return list(beliefs.values())


def pins(view: View, agents: Sequence[str]) -> Iterator[tuple[str, Belief]]:
    """The id that each pin names, oldest first, with each belief that it has come to stand for."""
    targets: dict[str, set[str]] = {}  # Each with the ids that were unpinned after it.
    for record in in_order(view.snapshot.effective.pins):
        targets.pop(record["target"], None)
        if record["pinned"]:
            targets[record["target"]] = set()
        for unpinned in () if record["pinned"] else targets.values():
            unpinned.add(record["target"])
    for target, unpinned in targets.items():
        yield from ((target, belief) for belief in _in_place_of(view, target, unpinned) if belief.agent in agents)


def _in_place_of(view: View, first_id: str, unpinned: set[str]) -> Iterator[Belief]:
    """The belief itself, as far as it holds; and what corrected it or a part of it, even if that was purged since."""
    waiting: list[Record | str] = [first_id]
    seen = {first_id}
    for one in waiting:
        one = _past_checkpoint(view, one) if isinstance(one, str) else one
        belief = view.named_belief(one) if isinstance(one, str) else view.belief_of(one)
        later: list[Record | str] = []
        if belief is None:
            later += _after_purged(view, one if isinstance(one, str) else one["id"])
        else:
            later += [part.successor.records[-1] for part in (*belief.ended_parts, belief) if part.successor]
            later += _replacing_ids(belief)
            if belief.ended_parts:
                later = [other for other in later if (other if isinstance(other, str) else other["id"]) not in unpinned]
            if belief.status in (ACTIVE, SCHEDULED):
                yield belief
            elif belief.predicate == NOTE and view.snapshot.has_citations:
                citing = (other for record in belief.records for other in view.citing(record["id"]))
                later += [r for r in citing if r.get("predicate") == NOTE and is_kept_part(r, belief.records[0])]
        for other in later:
            if (name := other if isinstance(other, str) else other["id"]) not in seen:
                seen.add(name)
                waiting.append(other)


def _past_checkpoint(view: View, record_id: str) -> Record | str:
    """The record that held at its slot's checkpoint, if replacements lead there from this one. Or else the id."""
    for record in view.snapshot.with_id(record_id):
        if "op" not in record and view.is_left_behind(record):
            resumed = view.units.resumed(agent_of(record), record["subject"], record["predicate"])
            if resumed and resumed.checkpoint.unbroken_since <= observed(record) <= resumed.checkpoint.cut:
                return next(one for one in resumed.start if one["id"] in resumed.checkpoint.held)
    return record_id


def _replacing_ids(belief: Belief) -> list[str]:
    """Of what replaced it and is not in its fold."""
    endings = (part.ended_by for part in (*belief.ended_parts, belief) if not part.successor)
    return [record["replaced_by"] for record in endings if record and is_replacement(record)]


def _after_purged(view: View, record_id: str) -> list[Record | str]:
    stubs = (r for r in view.snapshot.with_id(record_id) if r["id"] == record_id and r.get("was") == "assert")
    if (stub := min(stubs, key=fold_order, default=None)) is None:
        return []
    named = view.snapshot.find([Span(terms.target_term(record_id))], key_prefix(agent_of(stub)))
    later: list[Record | str] = [
        r["replaced_by"]
        for _, _, r in named
        if r.get("target") == record_id and r.get("op") == "retract" and is_replacement(r)
    ]
    beliefs = (
        [] if view.schema.holds_many(stub["predicate"]) else view.fold(view.unit_of(stub)).holders.get(record_id, ())
    )
    return later + [belief.successor.records[-1] for belief in beliefs if belief.successor]
