"""Review: proposals and held guesses change no belief until the user accepts them."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Refused, excerpt
from pail.format.fold import Fold
from pail.format.records import (
    SHARED,
    USER_STATED,
    Record,
    agent_of,
    fold_order,
    is_guess,
    is_replacement,
    key_prefix,
    key_range,
    short_id,
    starts_later,
    statement,
)
from pail.format.segment import terms
from pail.format.times import NEVER, Time
from pail.format.values import Value, value_key
from pail.store.reading.differences import differences
from pail.store.reading.guesses import grouped_by_slot, unit_of_guesses
from pail.store.reading.pairs import successor
from pail.store.reading.snapshot import Span
from pail.store.reading.store import Store
from pail.store.reading.units import ALWAYS
from pail.store.reading.view import View, about, by_subject
from pail.store.writing.commit import commit
from pail.store.writing.pinning import add_pin, remove_pin
from pail.store.writing.plan import Effect, Plan
from pail.store.writing.remembering import with_kept
from pail.store.writing.renaming import plan_predicate
from pail.store.writing.replacing import holding, replace, supersede, with_other_memories

# Source, confidence and times are not among them: what is accepted is the user's own word, as of now.
_KEPT_IN_ASSERTION = ("subject", "predicate", "value", "kind", "valid_to", "thread", "because", "evidence", "anchors")
_KEPT_IN_RETRACTION = ("subject", "predicate", "value", "target", "evidence")
_LOST_REASON_CODES = ("reason_ended", "ends_own_reason", "unknown_id")


class Proposal(NamedTuple):
    """A statement that waits for review. A retraction of a whole predicate or subject has no value."""

    id: str
    agent: str
    proposes: str  # `assert`, `retract`, `pin`, `unpin`, or `rename`: of the predicate, to the value.
    subject: str
    predicate: str | None
    value: Value | None
    would_end: list[Value]
    source: str
    confidence: float
    recorded_at: Time
    valid_to: Time | None
    reason: str | None
    meta: dict[str, Any] | None
    replaced_by: dict[str, Any] | None = None  # For a replacement: the newer belief, as `recall` gives it.
    starts: Time | None = None  # If it is to hold only from a time that is still to come.
    via: str | None = None
    author: str | None = None

    def as_dict(self) -> dict[str, Any]:
        optional = ("valid_to", "reason", "meta", "replaced_by", "starts", "via", "author")
        return {name: field for name, field in self._asdict().items() if field is not None or name not in optional}


class Reviewed(NamedTuple):
    """What a review did. After an accepted assertion `id` is the user's statement, and otherwise the proposal."""

    id: str
    proposal: str
    verdict: str  # `accepted` or `rejected`.
    change: str  # As `remember` reports it, or else `retracted`, `pinned`, `unpinned` or `unchanged`.
    subject: str
    predicate: str | None
    value: Value | None
    ended: list[Value]
    ceased: list[dict[str, Any]]
    kept: Sequence[Belief] = ()
    write: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return with_kept(self._asdict())


def _to_replace(view: View, record: Record) -> list[Belief]:
    """The beliefs that a proposed statement names as those it replaces, and that still hold."""
    ids = record["replaces"] if isinstance(record.get("replaces"), list) else []
    return [belief for one in ids if (belief := holding(view, agent_of(record), one))]


def _renames_to(record: Record) -> str | None:
    return str(record["to"]) if record.get("proposes") == "rename" and "to" in record else None


def _pins(record: Record) -> str | None:
    """`pin` or `unpin`, of its target. Without one, what it states is to be pinned."""
    is_asked = record.get("op") == "propose" and isinstance(record.get("pinned"), bool)
    return ("pin" if record["pinned"] else "unpin") if is_asked else None


def _only_pins(record: Record) -> bool:
    return bool(_pins(record)) and "target" in record


def _retracts(record: Record) -> bool:
    return "retract" in (record.get("op"), record.get("proposes") if record.get("op") == "propose" else None)


def _fold_of(view: View, guesses: Sequence[Record]) -> Fold:
    """For guesses in one slot. With all of the past, since one may have been held back long ago."""
    return view.fold(unit_of_guesses(view, guesses, ALWAYS))


def _waiting(fold: Fold, record: Record) -> list[Record]:
    """What is pending under the agent, subject and predicate of `record`."""
    return [other for other in fold.pending if statement(other).slot == statement(record).slot]


def _proposal(view: View, fold: Fold, record: Record, newer: Belief | None) -> Proposal:
    predicate, value = record.get("predicate"), record.get("value")
    held = [b for b in about(fold, agent_of(record), record["subject"]) if b.status == ACTIVE]
    own = [belief for belief in held if predicate in (None, belief.predicate)]
    same = held if value is None else [b for b in held if value_key(b.stated) == value_key(value)]
    if _renames_to(record) or _only_pins(record):
        ended = []
    elif not _retracts(record):
        ended = [belief for belief in same if belief.predicate in view.schema.excluded.get(record["predicate"], ())]
        ended += [] if view.schema.holds_many(record["predicate"]) else [b for b in own if b not in same]
        ended += [old for old in _to_replace(view, record) if all(old.id != other.id for other in ended)]
    elif "target" in record:
        named = fold.holders.get(record["target"], [])
        ended = [belief for belief in named if belief in own]
        value = (ended or named)[0].value if named and value is None else value
    else:
        ended = [belief for belief in same if predicate in (None, belief.predicate)]
    reason = record.get("meta", {}).get("reason")
    renames_to = _renames_to(record)
    return Proposal(
        id=record["id"],
        agent=agent_of(record),
        proposes="rename" if renames_to else "retract" if _retracts(record) else _pins(record) or "assert",
        subject=record["subject"],
        predicate=predicate,
        value=renames_to or value,
        would_end=[belief.value for belief in ended],
        source=record.get("source", USER_STATED),
        confidence=record.get("confidence", 1),
        recorded_at=record["recorded_at"],
        valid_to=None if record.get("valid_to") == NEVER else record.get("valid_to"),
        starts=record["observed_at"] if starts_later(record) and record["observed_at"] > view.now else None,
        reason=reason if isinstance(reason, str) else None,
        meta=record.get("meta"),
        replaced_by=newer.as_dict() if newer else None,
        **{name: record[name] for name in ("via", "author") if isinstance(record.get(name), str)},
    )


def proposals(view: View, agent: str, store: Store | None = None) -> list[Proposal]:
    """All of the agent's that waits for review and has not lapsed, oldest first. `store` is one memory of several."""
    whole = cache(lambda: with_other_memories(store, view) if store else view)

    def found() -> Iterator[Proposal]:
        for _, entries in by_subject(view.snapshot.find([Span(terms.guess_term(agent))], key_prefix(agent))):
            for own in grouped_by_slot(record for _, _, record in entries if is_guess(record)):
                fold = _fold_of(view, own)
                for record in _waiting(fold, own[0]):
                    if not is_replacement(record):
                        yield _proposal(view, fold, record, None)
                    elif newer := successor(whole(), record):
                        yield _proposal(view, fold, record, newer)

    return sorted(found(), key=lambda proposal: (proposal.recorded_at, proposal.id))


def _asks_for(record: Record) -> object:
    return (
        _retracts(record),
        statement(record)._replace(op=None),
        *map(record.get, ("valid_to", "replaces", "replaced_by", "to", "pinned")),
    )


def _pending_named(view: View, agent: str, given: str) -> tuple[Record, list[Record]]:
    """The proposal that an id names, and all that say the same: one verdict settles them together."""
    hint = "take an id from `pail pending list`"
    try:
        record = view.record_named(given, [agent])
    except Refused as error:
        raise Refused(error.message, hint if error.code == "unknown_id" else error.hint, error.code) from None
    fold = _fold_of(view, [record])
    waiting = _waiting(fold, record)
    if not any(other["id"] == record["id"] for other in waiting):
        verdicts = [r for r in fold.records if r.get("op") in ("accept", "reject") and r["target"] == record["id"]]
        cause = f"was already {min(verdicts, key=fold_order)['op']}ed" if verdicts else "does not wait for review"
        raise Refused(f"{excerpt(given)} {cause}", hint, "not_pending")
    return record, [other for other in waiting if _asks_for(other) == _asks_for(record)]


def _replace(plan: Plan, record: Record) -> Effect:
    """Carry out a proposal that one stored belief replaces another."""
    if (old := holding(plan.view, plan.agent, record.get("target"))) is None:
        return Effect(record, "unchanged", [], True)
    # Only this memory's view has the verdicts that were accepted earlier in this write.
    is_elsewhere = is_replacement(record) and not plan.view.snapshot.with_id(record["replaced_by"])
    view = with_other_memories(plan.store, plan.view) if is_elsewhere else plan.view
    if not is_replacement(record) or (new := successor(view, record)) is None:
        cause = f"{short_id(record['id'])} has lapsed: the newer belief no longer holds, or the older was stated again"
        raise Refused(cause, "use `pail forget` if the older is wrong too", "proposal_lapsed")
    ended = supersede(plan, old, new.records[-1], None, is_verdict=True)
    return Effect(record, "replaced" if ended else "unchanged", ended, True)


def _accept(plan: Plan, record: Record) -> Effect:
    if new := _renames_to(record):
        return Effect(record, "renamed", plan_predicate(plan, record["predicate"], new).ended, True)
    if _retracts(record) and "replaced_by" in record:
        return _replace(plan, record)
    if _only_pins(record):
        if (belief := holding(plan.view, plan.agent, record["target"])) is None:
            raise Refused(
                f"what was to be {_pins(record)}ned no longer holds", "reject the proposal", "proposal_lapsed"
            )
        (add_pin if record["pinned"] else remove_pin)(plan, belief)
        return Effect(record, f"{_pins(record)}ned", [], True)
    olds = _to_replace(plan.view, record)
    effect = replace(plan, _state(plan, record), olds, None)
    if _pins(record) == "pin" and (belief := holding(plan.view, plan.agent, effect.record["id"])):
        add_pin(plan, belief)
    return effect


def _state(plan: Plan, record: Record) -> Effect:
    """Add what a proposal says as the user's own statement. Any secret in it is stored already."""
    if _retracts(record):
        named = {field: record[field] for field in _KEPT_IN_RETRACTION if field in record}
        return plan.add({"op": "retract", **named}, allow_secret=True)
    draft = {field: record[field] for field in _KEPT_IN_ASSERTION if field in record}
    if starts_later(record) and record["observed_at"] > plan.now:
        draft["observed_at"] = record["observed_at"]
    # `reason` said why it was proposed, and is no part of the statement.
    draft["meta"] = {name: field for name, field in record.get("meta", {}).items() if name != "reason"} or None
    if draft.get("valid_to", NEVER) <= plan.now:
        raise Refused(
            f"the proposal was only to hold until {draft['valid_to']}, which has passed",
            "reject it, and use `pail remember` or `pail forget` to say what is true now",
            "proposal_lapsed",
        )
    try:
        return plan.add(draft, allow_secret=True)
    except Refused as error:
        if error.code not in _LOST_REASON_CODES or not draft.pop("because", None):
            raise
    plan.store.warn_once(f"the reasons of {excerpt(record['id'])} no longer hold, so it rests on your word alone")
    return plan.add(draft, allow_secret=True)


def _keep(plan: Plan, given: str) -> tuple[Record, Effect] | None:
    """If the id names a record that a purge withholds, let that count, with whatever ended or reviewed it."""
    snapshot = plan.view.snapshot
    record = next(filter(snapshot.effective.withholding, snapshot.stored_with_id(given)), None)
    if record is None or plan.agent not in (SHARED, agent_of(record)):
        return None
    others = (other for _, _, other in snapshot.stored(*key_range(key_prefix(agent_of(record), record["subject"]))))
    for one in (record, *(other for other in others if other.get("op") not in (None, "propose") and other != record)):
        if erasures := snapshot.effective.withholding(one):
            plan.add({"op": "keep", "target": one["id"], "saw": erasures})
    ended = [old for old, new in differences(plan.before, plan.view, [record]) if old and not new]
    return record, Effect(record, "kept", ended, True)


def review(store: Store, agent: str, given: Sequence[str], *, accept: bool) -> list[Reviewed]:
    """The verdicts and, if they accept, the user's statements are stored in one file: all land, or none."""

    def build(plan: Plan) -> list[tuple[Record, Effect]]:
        done, settled = list[tuple[Record, Effect]](), set[str]()
        for one in dict.fromkeys(given):
            if accept and (kept := _keep(plan, one)):
                done.append(kept)
                continue
            record, alike = _pending_named(plan.before, agent, one)
            if record["id"] not in settled:
                for other in alike:
                    add_review(plan, other, "accept" if accept else "reject")
                settled.update(other["id"] for other in alike)
                done.append((record, _accept(plan, record) if accept else plan.effects[-1]))
        return done

    done, plan, ceased = commit(store, agent, build)
    return [
        Reviewed(
            id=last.record["id"] if accept and not _retracts(record) else record["id"],
            proposal=record["id"],
            verdict="accepted" if accept else "rejected",
            change=last.change if accept else "unchanged",
            subject=record["subject"],
            predicate=record.get("predicate"),
            value=_renames_to(record) or record.get("value"),
            ended=[belief.value for belief in last.ended],
            # What follows from them all is told with the last.
            ceased=ceased if record is done[-1][0] else [],
            kept=tuple(plan.kept) if record is done[-1][0] else (),
            write=plan.write,
        )
        for record, last in done
    ]


def add_review(plan: Plan, proposal: Record, op: str) -> None:
    place = {"subject": proposal["subject"], "predicate": proposal.get("predicate"), "target": proposal["id"]}
    plan.add({"op": op, **place}, allow_secret=True)
