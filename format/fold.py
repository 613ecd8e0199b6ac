"""The fold: a pure function from a set of records to beliefs. pail-format(5) specifies it."""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief, Event
from pail.format.erasure import value_mark
from pail.format.records import (
    AGENT_INFERRED,
    NOTE,
    SHARED,
    USER_STATED,
    Record,
    fold_order,
    has_subject,
    is_guess,
    known_from,
    observed,
    starts_later,
    statement,
    to_line,
)
from pail.format.schema import Schema
from pail.format.support import Support, citing_earlier
from pail.format.times import NEVER, Time, to_seconds
from pail.format.values import text_key, value_key

# An agent and a subject's key.
_Owner = tuple[str, str]
# A replacement this close to the statement that it names was made with it, and the two are one event.
_ONE_WRITE_S = 1


class _Step(NamedTuple):
    change: str
    at: Time
    record: Record
    belief: Belief
    others: list[Belief]  # What it ended, or else its cause.


def distinct(records: Iterable[Record]) -> list[Record]:
    """In fold order, with only the earliest of those that share an id and a statement."""
    ordered = sorted(records, key=fold_order)
    if len({record["id"] for record in ordered}) == len(ordered):
        return ordered
    ordered.sort(key=lambda record: (fold_order(record), to_line(record)))
    # A reader that races a purge can hold both a record and its stub.
    stubs = {(*fold_order(record), record.get("subject")) for record in ordered if record.get("op") == "erased"}
    erased_copies = {record["id"]: record for record in ordered if record.get("op") == "erased" and "redates" in record}
    earliest: dict[object, Record] = {}
    for record in ordered:
        if record["id"] in erased_copies and is_stub_of_copy(erased_copies[record["id"]], record):
            continue
        if record.get("op") == "erased" or (*fold_order(record), record.get("subject")) not in stubs:
            earliest.setdefault((record["id"], statement(record)), record)
    return list(earliest.values())


def is_stub_of_copy(stub: Record, original: Record) -> bool:
    """A purge may reach only the copy that gave a record a right time. The original must not count again then."""
    is_same = (stub["id"], stub.get("subject")) == (original["id"], original.get("subject"))
    return is_same and stub.get("op") == "erased" and stub.get("redates") == original["recorded_at"]


def is_erased(belief: Belief) -> bool:
    """An erased belief takes part in the fold, so that it ends what it ended, but is never shown."""
    return "value" not in belief.records[0]


class Fold:
    """Records of any number of subjects, folded. Erasures must already be applied."""

    def __init__(
        self,
        records: Iterable[Record],
        schema: Schema,
        now: Time,
        as_of: Time | None = None,
        known_at: Time | None = None,
    ) -> None:
        self.beliefs: list[Belief] = []  # Ended ones too, in order of start.
        self.pending: list[Record] = []  # Proposals and held guesses that wait for review.
        self.misfits: list[Record] = []  # Assertions that break their type and were not retracted.
        self.holders: dict[str, list[Belief]] = {}  # By the id of any of their records.
        self._schema = schema
        self._horizon = as_of or known_at or now
        self._held: dict[_Owner, dict[str, dict[str, Belief]]] = {}
        self._replaced: dict[_Owner, dict[str, list[Belief]]] = {}
        self._expiries: list[tuple[Time, int, Belief]] = []
        self._steps: list[_Step] = []
        self._support = Support(self.holders)
        self._fallen: list[Belief] = []
        self._outdated: dict[str, Belief] = {}
        self._has_stubs = self._has_replacements = False

        if as_of or known_at:
            known = [record for record in records if known_from(record) <= (known_at or NEVER)]
            records = [record for record in known if observed(record) <= (as_of or NEVER)]
            cited = {one for record in records for one in record.get("because", ())}
            if cited and any(record["id"] in cited and observed(record) > (as_of or NEVER) for record in known):
                records = citing_earlier(records, Fold(known, schema, now).holders)
        self.records = distinct(records)
        self._run()

    def _run(self) -> None:
        reviewed = {record["target"] for record in self.records if record.get("op") in ("accept", "reject")}
        waiting = self._waiting()
        for record in self.records:
            op = record.get("op", "assert")
            if (op != "assert" and not has_subject(record)) or (waiting and id(record) in waiting):
                continue
            if op == "erased":
                self._has_stubs = True
                op = record.get("was")
                if op != "retract" and not (op == "assert" and "predicate" in record and "mark" in record):
                    continue
            if reviewed and record["id"] in reviewed and is_guess(record):
                continue
            if op == "propose":
                self.pending.append(record)
            elif op == "assert" and "value" in record and not self._schema.fits(record["predicate"], record["value"]):
                self.misfits.append(record)
            elif op in ("assert", "retract"):
                owner, at = (record.get("agent", SHARED), text_key(record["subject"])), observed(record)
                if self._expiries:
                    self._expire(at)
                (self._assert if op == "assert" else self._retract)(record, owner, at)
                if self._fallen:
                    self._settle(at)
        if self._expiries:
            self._expire(self._horizon)
        if self._has_stubs:
            for belief in self.beliefs:
                if belief.status == ACTIVE and is_erased(belief):
                    self._end(belief, "erased", belief.records[-1].get("erased_at", belief.since))
                    self._settle(belief.ended_at or belief.since)
            self.beliefs = [belief for belief in self.beliefs if not is_erased(belief)]
            self.pending = [record for record in self.pending if record.get("op") != "erased"]
        if self._support.citing:
            self._drop(self._support.unfounded(self._support.citing, final=True), "")
            self._settle("")
        for record, cancellation in waiting.values():
            if "op" not in record and self._schema.fits(record["predicate"], record["value"]):
                self._schedule(record, cancellation)
        if self._has_replacements:
            self._link_replacements()

    def _waiting(self) -> dict[int, tuple[Record, Record | None]]:
        """The records whose day has not come, or never will, each with the retraction that cancelled it, if any."""
        planned = [r for r in self.records if "observed_at" in r and starts_later(r) and r.get("op") != "propose"]
        retractions = [r for r in self.records if r.get("op") == "retract" and not starts_later(r)] if planned else []
        waiting = {}
        for record in planned:
            cancellation = next((other for other in retractions if _cancels(other, record)), None)
            if cancellation or observed(record) > min(self._horizon, record.get("erased_at", NEVER)):
                waiting[id(record)] = record, cancellation
        return waiting

    def _schedule(self, record: Record, cancellation: Record | None) -> None:
        belief = Belief(record, f"{_key(record)}\0{record['id']}")
        belief.status = SCHEDULED
        self.beliefs.append(belief)
        self.holders.setdefault(record["id"], []).append(belief)
        if cancellation:
            belief.status, belief.ended_at, belief.forgotten = "retracted", observed(cancellation), True
            self._steps.append(_Step("retracted", observed(cancellation), cancellation, belief, [belief]))
        else:
            self._steps.append(_Step(SCHEDULED, belief.since, record, belief, []))

    def _link_replacements(self) -> None:
        """Tie each belief that a retraction ended as replaced to the belief that the retraction names."""
        statements = {step.record["id"]: step for step in self._steps if step.change in ("stated", "confirmed")}
        for _, at, record, old, others in [step for step in self._steps if step.change == "gave way"]:
            named = statements.get(record["replaced_by"])
            if named is None or named.belief.agent != old.agent:
                continue
            last = named.belief
            while last.successor and last is not old:
                last = last.successor
            if last is not old:  # Two replicas may each have replaced one with the other.
                old.successor = named.belief
                named.belief.replaced.append(old)
                others.append(named.belief)
                if abs(to_seconds(at) - to_seconds(named.at)) < _ONE_WRITE_S:
                    named.others.append(old)

    def _assert(self, record: Record, owner: _Owner, at: Time) -> None:
        predicate, key = record["predicate"], _key(record)
        slots = self._held.setdefault(owner, {})
        held = slots.setdefault(predicate, {})
        place = f"{key}\0{record['id']}" if predicate == NOTE and "thread" in record else key
        same = held.get(place)
        rivals = []
        if held and not self._schema.holds_many(predicate):
            rivals = [belief for belief in held.values() if belief is not same]
            if "mark" in record and any(_same_value(record, rival) for rival in rivals):
                return  # The value was stated again after its purge, with an earlier date.
        for other in sorted(self._schema.excluded.get(predicate, ())):
            if self._has_stubs or other == NOTE:
                rivals += [belief for belief in slots.get(other, {}).values() if _same_value(record, belief)]
            elif key in slots.get(other, ()):
                rivals.append(slots[other][key])
        if record.get("source") == AGENT_INFERRED:
            shortened = [same] if same and record.get("valid_to", NEVER) < (same.valid_to or NEVER) else []
            if any(belief.source == USER_STATED for belief in rivals + shortened):
                self.pending.append(record)
                return

        if same is None:
            belief = held[place] = Belief(record, place)
            belief.forgotten = "value" not in record
            self.beliefs.append(belief)
        else:
            belief = same
            _confirm(belief, record)
        for rival in rivals:
            self._end(rival, "replaced", at)
            rival.successor = belief
            belief.replaced.append(rival)
            self._replaced.setdefault(owner, {}).setdefault(_key(rival.records[0]), []).append(rival)
        self.holders.setdefault(record["id"], []).append(belief)
        self._steps.append(_Step("confirmed" if same else "stated", at, record, belief, rivals))
        if ("valid_to" in record or "erased_at" in record) and (deadline := _deadline(belief)) != NEVER:
            heappush(self._expiries, (deadline, len(self._steps), belief))
        if self.pending and "value" in record and record.get("source") != AGENT_INFERRED:
            self.pending = [guess for guess in self.pending if not _proposes(guess, record)]
        if record.get("because"):
            self._support.add(belief, record)
            self._drop(self._support.unfounded([belief], final=False), at)
        if record["id"] in self._outdated:
            self._outdate(belief, self._outdated[record["id"]], at)

    def _retract(self, record: Record, owner: _Owner, at: Time) -> None:
        slots, replaced = self._held.get(owner, {}), self._replaced.get(owner, {})
        predicate = record.get("predicate")
        if "target" in record:
            named = [b for b in self.holders.get(record["target"], ()) if (b.agent, text_key(b.subject)) == owner]
        elif "value" in record or "mark" in record:
            key, held = _key(record), slots.get(predicate or "", {})
            # Notes in a thread never merge, so several may hold the value.
            places = [place for place in held if place.startswith(key + "\0")] if predicate == NOTE else []
            named = [held[place] for place in (key, *places) if place in held and _key(held[place].records[0]) == key]
            named += replaced.get(key, ())
        else:
            named = [b for held in slots.values() for b in held.values()] + [b for bs in replaced.values() for b in bs]
        named = [belief for belief in named if predicate in (None, belief.predicate)]
        if record.get("source") == AGENT_INFERRED:
            if any(belief.status == ACTIVE and belief.source == USER_STATED for belief in named):
                self.pending.append(record)
                return
        else:
            self.pending = [other for other in self.pending if not _names(record, other)]
        self.misfits = [other for other in self.misfits if not _names(record, other)]
        for belief in named:
            if isinstance(record.get("replaced_by"), str):
                if belief.status == ACTIVE:
                    self._has_replacements = True
                    self._end(belief, "replaced", at)
                    self._replaced.setdefault(owner, {}).setdefault(_key(belief.records[0]), []).append(belief)
                    self._steps.append(_Step("gave way", max(at, belief.since), record, belief, []))
                continue
            belief.forgotten = True
            if belief.status == ACTIVE:
                self._end(belief, "retracted", at)
                self._steps.append(_Step("retracted", at, record, belief, [belief]))
                # A note that says "forget that I am allergic to kiwi" names the value too.
                self._outdate_evidence(record, belief, at)

    def _end(self, belief: Belief, status: str, at: Time) -> None:
        belief.status, belief.ended_at = status, max(at, belief.since)
        del self._held[belief.agent, text_key(belief.subject)][belief.predicate][belief.key]
        self._fallen.append(belief)

    def _expire(self, until: Time) -> None:
        """A record from a fast clock does not move time on: nothing expires after the horizon."""
        while self._expiries and self._expiries[0][0] <= min(until, self._horizon):
            deadline, _, belief = heappop(self._expiries)
            if belief.status == ACTIVE and _deadline(belief) == deadline:
                self._end(belief, "erased" if is_erased(belief) else "expired", deadline)
                self._steps.append(_Step("expired", deadline, belief.records[-1], belief, [belief]))
                self._settle(deadline)

    def _settle(self, at: Time) -> None:
        """End what rested on the beliefs that just ended, and the notes that they were taken from."""
        while self._fallen:
            fallen, self._fallen = self._fallen, []
            for belief in fallen:
                for record in belief.records:
                    self._outdate_evidence(record, belief, at)
            if self._support.citing:
                suspects = [dependent for belief in fallen for dependent in self._support.dependents(belief)]
                self._drop(self._support.unfounded(suspects, final=False), at)

    def _outdate_evidence(self, record: Record, fact: Belief, at: Time) -> None:
        if "evidence" in record:
            self._outdated.setdefault(record["evidence"]["id"], fact)
            for note in self.holders.get(record["evidence"]["id"], ()):
                self._outdate(note, fact, at)

    def _outdate(self, note: Belief, fact: Belief, at: Time) -> None:
        if note.status == ACTIVE and note.predicate == NOTE and note.agent == fact.agent:
            self._end(note, "outdated", at)
            self._steps.append(_Step("outdated", max(at, note.since), note.records[-1], note, [fact]))

    def _drop(self, unfounded: list[Belief], at: Time) -> None:
        for belief in unfounded:
            self._end(belief, "unsupported", at)
        for belief in unfounded:
            cause = self._support.cause(belief)
            self._steps.append(
                _Step("unsupported", max(at, belief.since), belief.records[-1], belief, [cause] if cause else [])
            )

    def belief_of(self, record: Record) -> Belief | None:
        """The belief, held or ended, that an assertion is part of. Its id alone may name others too."""
        fact = statement(record).fact
        return next((b for b in self.holders.get(record["id"], ()) if statement(b.records[0]).fact == fact), None)

    def ended_by(self, record: Record) -> list[Belief]:
        """The beliefs that a record itself replaced or retracted."""
        ended = []
        for step in self._steps:
            if step.record["id"] == record["id"] and step.change in ("stated", "confirmed", "retracted", "gave way"):
                ended += [step.belief] if step.change == "gave way" else step.others
        return [belief for belief in ended if not is_erased(belief)]

    def history(self) -> list[Event]:
        """Every change, oldest first."""
        events = []
        for change, at, record, belief, others in self._steps:
            others = [other for other in others if not is_erased(other)]
            if change == "gave way":
                events += [] if is_erased(belief) else [_replacement(at, record, belief, others)]
                continue
            ended, cause, record_id = [other.value for other in others], None, record["id"]
            if is_erased(belief):
                if not others:
                    continue
                change = "erased"
            elif change == "stated" and others:
                change = "replaced"
            elif change in ("expired", "unsupported", "outdated"):
                ended, record_id = [belief.value], belief.id
                if change != "expired" and others:
                    cause = _cause(others[0])
            value = None if is_erased(belief) else record["value"] if change == "confirmed" else belief.value
            about = (belief.agent, belief.subject, belief.predicate, value)
            source = record.get("source", USER_STATED)
            events.append(Event(record_id, *about, change, at, record["recorded_at"], ended, source, cause))
        return sorted(events, key=lambda event: event.at)


def _cause(belief: Belief) -> dict[str, object]:
    return {name: getattr(belief, name) for name in ("id", "subject", "predicate", "value", "status")}


def _replacement(at: Time, record: Record, old: Belief, successors: list[Belief]) -> Event:
    """A replacement as the old belief's history shows it. Its value and its cause are what took its place."""
    value, cause = (successors[0].value, _cause(successors[0])) if successors else (None, None)
    about, source = (old.agent, old.subject, old.predicate, value), record.get("source", USER_STATED)
    return Event(record["replaced_by"], *about, "replaced", at, record["recorded_at"], [old.value], source, cause)


def _cancels(retraction: Record, planned: Record) -> bool:
    """Whether a retraction names a record that starts later, and came while it waited."""
    is_overruled = retraction.get("source") == AGENT_INFERRED and "source" not in planned
    is_meanwhile = planned["recorded_at"] < observed(retraction) < observed(planned)
    return is_meanwhile and not is_overruled and "op" not in planned and _names(retraction, planned)


def _key(record: Record) -> str:
    return value_key(record["value"]) if "value" in record else "x" + record["mark"]


def _deadline(belief: Belief) -> Time:
    deadline: Time = min(belief.valid_to or NEVER, belief.records[-1].get("erased_at", NEVER))
    return deadline


def _same_value(record: Record, belief: Belief) -> bool:
    """Whether the two have one value, though either may be a stub."""
    one, other = sorted((record, belief.records[0]), key=lambda each: "value" in each)
    if "value" in one or "value" not in other:
        return _key(one) == _key(other)
    return bool(one["mark"] == value_mark(one.get("salt", ""), _key(other)))


def _confirm(belief: Belief, record: Record) -> None:
    belief.records.append(record)
    belief.confidence = max(belief.confidence, record.get("confidence", 1))
    if "source" not in record:
        belief.source = USER_STATED
    if "valid_to" in record:
        belief.valid_to = None if record["valid_to"] == NEVER else record["valid_to"]
    belief.kind = record.get("kind", belief.kind)
    belief.meta = record.get("meta", belief.meta)


def _proposes(guess: Record, assertion: Record) -> bool:
    """Whether a pending record asks for nothing but what `assertion` states."""
    asserts = guess.get("proposes", guess.get("op")) != "retract" and "valid_to" not in guess
    return asserts and statement(guess).fact == statement(assertion).fact


def _names(retraction: Record, record: Record) -> bool:
    """Whether a retraction covers a record that started no belief."""
    named, other = statement(retraction), statement(record)
    if (named.agent, named.subject) != (other.agent, other.subject) or named.predicate not in (None, other.predicate):
        return False
    if named.target:
        return bool(named.target == record["id"])
    return "mark" not in retraction and named.value in (None, other.value)
