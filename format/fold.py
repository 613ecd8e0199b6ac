"""The fold: a pure function from a set of records to beliefs. pail-format(5) specifies it."""

from collections.abc import Iterable
from heapq import heappop, heappush

from pail.format.beliefs import ACTIVE, Belief, Event
from pail.format.erasure import value_mark
from pail.format.records import (
    AGENT_INFERRED,
    NOTE,
    SHARED,
    USER_STATED,
    Record,
    fold_order,
    has_subject,
    observed,
    statement,
    to_line,
)
from pail.format.schema import Schema
from pail.format.support import Support, citing_earlier
from pail.format.times import NEVER, Time
from pail.format.values import text_key, value_key

# An agent and a subject's key.
_Owner = tuple[str, str]
# The change, its time, the record behind it, the belief that it is about, and what it ended or else its cause.
_Step = tuple[str, Time, Record, Belief, list[Belief]]


def distinct(records: Iterable[Record]) -> list[Record]:
    """In fold order, with only the earliest of those that share an id and a statement."""
    ordered = sorted(records, key=fold_order)
    if len({record["id"] for record in ordered}) == len(ordered):
        return ordered
    ordered.sort(key=lambda record: (fold_order(record), to_line(record)))
    # A reader that races a purge can hold both a record and its stub.
    stubs = {(*fold_order(record), record.get("subject")) for record in ordered if record.get("op") == "erased"}
    earliest: dict[object, Record] = {}
    for record in ordered:
        if record.get("op") == "erased" or (*fold_order(record), record.get("subject")) not in stubs:
            earliest.setdefault((record["id"], statement(record)), record)
    return list(earliest.values())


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
        self._has_stubs = False

        if as_of or known_at:
            known = [record for record in records if record["recorded_at"] <= (known_at or NEVER)]
            records = [record for record in known if observed(record) <= (as_of or NEVER)]
            cited = {one for record in records for one in record.get("because", ())}
            if cited and any(record["id"] in cited and observed(record) > (as_of or NEVER) for record in known):
                records = citing_earlier(records, Fold(known, schema, now).holders)
        self.records = distinct(records)
        self._run()

    def _run(self) -> None:
        reviewed = {record["target"] for record in self.records if record.get("op") in ("accept", "reject")}
        for record in self.records:
            op = record.get("op", "assert")
            if op != "assert" and not has_subject(record):
                continue
            if op == "erased":
                self._has_stubs = True
                op = record.get("was")
                if op != "retract" and not (op == "assert" and "predicate" in record and "mark" in record):
                    continue
            if reviewed and record["id"] in reviewed and (op == "propose" or record.get("source") == AGENT_INFERRED):
                continue
            if op == "propose":
                self.pending.append(record)
            elif op == "assert" and "value" in record and not self._schema.fits(record["predicate"], record["value"]):
                self.misfits.append(record)
            elif op in ("assert", "retract"):
                owner, at = (record.get("agent", SHARED), text_key(record["subject"])), observed(record)
                if self._expiries:
                    self._expire(at, owner)
                (self._assert if op == "assert" else self._retract)(record, owner, at)
                if self._fallen:
                    self._settle(at)
        if self._expiries:
            self._expire(self._horizon, None)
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
        self._steps.append(("confirmed" if same else "stated", at, record, belief, rivals))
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
            belief.forgotten = True
            if belief.status == ACTIVE:
                self._end(belief, "retracted", at)
                self._steps.append(("retracted", at, record, belief, [belief]))
                # A note that says "forget that I am allergic to kiwi" names the value too.
                self._outdate_evidence(record, belief, at)

    def _end(self, belief: Belief, status: str, at: Time) -> None:
        belief.status, belief.ended_at = status, max(at, belief.since)
        del self._held[belief.agent, text_key(belief.subject)][belief.predicate][belief.key]
        self._fallen.append(belief)

    def _expire(self, until: Time, owner: _Owner | None) -> None:
        due = []
        while self._expiries and self._expiries[0][0] <= min(until, self._horizon):
            due.append(heappop(self._expiries))
        if until > self._horizon:
            # A record dated ahead moves time on for its own subject alone.
            due += sorted(e for e in self._expiries if e[0] <= until and (e[2].agent, text_key(e[2].subject)) == owner)
        for deadline, _, belief in due:
            if belief.status == ACTIVE and _deadline(belief) == deadline:
                self._end(belief, "erased" if is_erased(belief) else "expired", deadline)
                self._steps.append(("expired", deadline, belief.records[-1], belief, [belief]))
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
            self._steps.append(("outdated", max(at, note.since), note.records[-1], note, [fact]))

    def _drop(self, unfounded: list[Belief], at: Time) -> None:
        for belief in unfounded:
            self._end(belief, "unsupported", at)
        for belief in unfounded:
            cause = self._support.cause(belief)
            self._steps.append(
                ("unsupported", max(at, belief.since), belief.records[-1], belief, [cause] if cause else [])
            )

    def belief_of(self, record: Record) -> Belief | None:
        """The belief, held or ended, that an assertion is part of. Its id alone may name others too."""
        fact = statement(record).fact
        return next((b for b in self.holders.get(record["id"], ()) if statement(b.records[0]).fact == fact), None)

    def history(self) -> list[Event]:
        """Every change, oldest first."""
        events = []
        for change, at, record, belief, others in self._steps:
            others = [other for other in others if not is_erased(other)]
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
                    cause = {
                        name: getattr(others[0], name) for name in ("id", "subject", "predicate", "value", "status")
                    }
            value = None if is_erased(belief) else record["value"] if change == "confirmed" else belief.value
            about = (belief.agent, belief.subject, belief.predicate, value)
            source = record.get("source", USER_STATED)
            events.append(Event(record_id, *about, change, at, record["recorded_at"], ended, source, cause))
        return sorted(events, key=lambda event: event.at)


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
