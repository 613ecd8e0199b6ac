"""The fold: a pure function from a set of records to beliefs. pail-format(5) specifies it."""

from collections.abc import Container, Iterable, Sequence
from copy import copy
from heapq import heappop, heappush
from typing import NamedTuple

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief, Event
from pail.format.erasure import STRUCK, blanks_of, value_mark
from pail.format.order import in_order
from pail.format.records import (
    AGENT_INFERRED,
    LAYER,
    NOTE,
    OWN_TIME,
    SHARED,
    USER_STATED,
    Record,
    has_subject,
    is_guess,
    is_replacement,
    observed,
    starts_later,
    statement,
    yields_to_user,
)
from pail.format.renames import reaches
from pail.format.schema import Schema
from pail.format.shadowing import shadow
from pail.format.support import Support, citing_earlier
from pail.format.times import NEVER, Time, to_seconds
from pail.format.upgrade import ends_notes_whole, known_from
from pail.format.values import Value, text_key, value_key, value_text

# Only in memory, on a mark: the id of an undone assertion still names the belief that it would have confirmed.
STANDS_IN = "\0stands in"

# An agent, a subject's key and a layer.
_Owner = tuple[str, str, str | None]
# A replacement this close to the statement that it names was made with it, and the two are one event.
_ONE_WRITE_S = 1


class _Step(NamedTuple):
    change: str
    at: Time
    record: Record
    belief: Belief
    others: list[Belief]  # What it ended, or else its cause.


def is_erased(belief: Belief) -> bool:
    """An erased belief takes part in the fold, so that it ends what it ended, but is never shown."""
    return "value" not in belief.records[0]


class Fold:
    """Records that count, of any number of subjects, folded.

    `fallen` are ended facts from another fold, which take their parts of the notes in this one with them.
    `store_wide` has the ids of the erasures and renames that records may have seen.
    """

    def __init__(
        self,
        records: Iterable[Record],
        schema: Schema,
        now: Time,
        as_of: Time | None = None,
        known_at: Time | None = None,
        fallen: Iterable[Belief] = (),
        store_wide: Container[str] = (),
    ) -> None:
        self.beliefs: list[Belief] = []  # Ended ones too, in order of start.
        self.pending: list[Record] = []  # Proposals and held guesses that wait for review.
        self.misfits: list[Record] = []  # Assertions that break their type and were not retracted.
        self.holders: dict[str, list[Belief]] = {}  # By the id of any of their records.
        self._schema, self._store_wide = schema, store_wide
        self._horizon = as_of or known_at or now
        self.retractions: list[Record] = []  # Those that took their turn.
        self._held: dict[_Owner, dict[str, dict[str, Belief]]] = {}
        self._replaced: dict[_Owner, dict[str, list[Belief]]] = {}
        self._expiries: list[tuple[Time, int, Belief]] = []
        self._steps: list[_Step] = []
        self._support = Support(self.holders)
        self._fallen: list[Belief] = []
        self._outdated: dict[str, list[tuple[Record, Belief]]] = {}  # By note: records that cite it, and what ended.
        self._leftovers: dict[tuple[_Owner, str], Belief] = {}  # What is left of a note, by its value's key.
        self._places: dict[tuple[_Owner, str], list[str]] = {}  # Where else than at its key a note's value is held.
        self._aside: set[str] = set()  # The ids and value keys of all that were ever pending or misfits.
        self._cause: Record = {}
        self._has_stubs = self._has_replacements = False

        self.records = in_order([r for r in records if known_from(r) <= known_at] if known_at else records)
        if as_of:
            known, self.records = self.records, [record for record in self.records if observed(record) <= as_of]
            cited = {one for record in self.records for one in record.get("because", ())}
            if cited and any(record["id"] in cited and observed(record) > as_of for record in known):
                self.records = citing_earlier(self.records, Fold(known, schema, now, store_wide=store_wide).holders)
        self._elsewhere = sorted(fallen, key=lambda fact: fact.ended_at or "", reverse=True)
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
                self._set_aside(self.pending, record)
            elif STANDS_IN in record:
                self._stand_in(record)
            elif op == "assert" and "value" in record and not self._schema.fits(record["predicate"], record["value"]):
                self._set_aside(self.misfits, record)
            elif op in ("assert", "retract"):
                owner, at = _owner(record), observed(record)
                if self._expiries or self._elsewhere:
                    self._catch_up(at)
                self._cause = record
                (self._assert if op == "assert" else self._retract)(record, owner, at)
                if self._fallen:
                    self._settle(at)
        self._catch_up(NEVER)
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
        if any(layer for _, _, layer in self._held):
            shadow(self.beliefs, self._schema)

    def _waiting(self) -> dict[int, tuple[Record, Record | None]]:
        """The records whose day has not come, or never will, each with the retraction that cancelled it, if any."""
        planned = [r for r in self.records if "observed_at" in r and starts_later(r) and r.get("op") != "propose"]
        turns: dict[str | None, list[int]] = {}  # Of the retractions, by what they name.
        for turn, record in enumerate(self.records if planned else ()):
            if record.get("op") == "retract" and not starts_later(record):
                turns.setdefault(_named_by(record), []).append(turn)
        waiting = {}
        for record in planned:
            own = sorted(turn for name in (*_names_of(record), None) for turn in turns.get(name, ()))
            retractions = (self.records[turn] for turn in own)
            cancellation = next((other for other in retractions if cancels(other, record)), None)
            if cancellation or observed(record) > min(self._horizon, record.get("erased_at", NEVER)):
                waiting[id(record)] = record, cancellation
        # A replacement waits with what is to take its target's place, and is called off with that.
        ids = {record["id"] for record, _ in waiting.values()}
        return waiting | {id(r): (r, None) for r in planned if is_replacement(r) and r["replaced_by"] in ids}

    def _set_aside(self, among: list[Record], record: Record) -> None:
        among.append(record)
        self._aside.update(_names_of(record))

    def _stand_in(self, record: Record) -> None:
        self._catch_up(observed(record))
        held = self._held.get(_owner(record), {})
        if belief := held.get(record["predicate"], {}).get(_key(record)):
            self.holders.setdefault(record["id"], []).append(belief)
            self._support.also_named(belief, record["id"])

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
        for _, at, record, old, others in [step for step in self._steps if step.change == "superseded"]:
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
            if "mark" in record and any(self._outlives(rival.records[-1], record) for rival in rivals):
                return
        for other in sorted(self._schema.excluded.get(predicate, ())):
            if self._has_stubs or other == NOTE:
                rivals += [belief for belief in slots.get(other, {}).values() if _same_value(record, belief)]
            elif key in slots.get(other, ()):
                rivals.append(slots[other][key])
        if self._leftovers and place == key and (left := self._leftovers.get((owner, key))) and left.status == ACTIVE:
            rivals += [left] if predicate == NOTE else []

        if "source" in record and yields_to_user(record):
            shortened = [same] if same and record.get("valid_to", NEVER) < (same.valid_to or NEVER) else []
            if any(belief.source == USER_STATED for belief in rivals + shortened):
                self._set_aside(self.pending, record)
                return

        if same is None:
            belief = held[place] = Belief(record, place)
            if place != key:
                self._places.setdefault((owner, key), []).append(place)
            belief.forgotten = "value" not in record
            if "blanks" in record and isinstance(belief.value, str):
                belief.struck, belief.value = blanks_of(record), _as_said(record)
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
        if key in self._aside and "value" in record and record.get("source") != AGENT_INFERRED:
            self.pending = [guess for guess in self.pending if not _proposes(guess, record)]
        if record.get("because"):
            self._support.add(belief, record)
            self._drop(self._support.unfounded([belief], final=False), at)
        for citing, fact in self._outdated.get(record["id"], ()) if self._outdated else ():
            self._outdate(record["id"], citing, fact, at)

    def _outlives(self, record: Record, stub: Record) -> bool:
        """Whether a record came after the purge of one from a fast clock, which never saw it."""
        if not stub.get("erased_at", NEVER) < record["recorded_at"] <= stub["recorded_at"] or "saw" not in stub:
            return False
        saw, seen = {other["id"]: other.get("saw", ()) for other in self.records}, list(stub["saw"])
        known = set(saw)
        for one in seen:
            seen += saw.pop(one, ())
        # What an undone record saw is not known, and it may have been this one.
        return record["id"] not in seen and all(one in known or one in self._store_wide for one in seen)

    def _retract(self, record: Record, owner: _Owner, at: Time) -> None:
        slots, replaced = self._held.get(owner, {}), self._replaced.get(owner, {})
        predicate = record.get("predicate")
        self.retractions.append(record)
        if "target" in record:
            named = [b for b in self.holders.get(record["target"], ()) if _owner(b.records[0]) == owner]
            named = named[-1:] if named and named[-1].ended_parts else named
        elif "value" in record or "mark" in record:
            key, held = _key(record), slots.get(predicate or "", {})
            # Notes in a thread never merge, so several may hold the value.
            places = dict.fromkeys(self._places.get((owner, key), ())) if predicate == NOTE else ()
            named = [held[place] for place in (key, *places) if place in held and _key(held[place].records[0]) == key]
            named += replaced.get(key, ())
        else:
            named = [b for held in slots.values() for b in held.values()] + [b for bs in replaced.values() for b in bs]
            named = [belief for belief in named if _reaches(record, belief.records[-1])]
        named = [belief for belief in named if predicate in (None, belief.predicate)]
        if yields_to_user(record) and any(b.status == ACTIVE and b.source == USER_STATED for b in named):
            self._set_aside(self.pending, record)
            return
        if (name := _named_by(record)) is None or name in self._aside:
            self.pending = [other for other in self.pending if yields_to_user(record) or not names(record, other)]
            self.misfits = [other for other in self.misfits if not names(record, other)]
        for belief in named:
            if is_replacement(record):
                if belief.status == ACTIVE and self._end_part(belief, "replaced", at, record.get("ends")):
                    self._has_replacements = True
                    self._replaced.setdefault(owner, {}).setdefault(_key(belief.records[0]), []).append(belief)
                    self._steps.append(_Step("superseded", max(at, _start(belief)), record, belief, []))
                continue
            belief.forgotten = True
            if belief.status == ACTIVE:
                self._end(belief, "retracted", at)
                self._steps.append(_Step("retracted", at, record, belief, [belief]))
                # A note that says "forget that I am allergic to kiwi" names the value too.
                self._outdate_evidence(record, belief, at)

    def _end(self, belief: Belief, status: str, at: Time) -> None:
        belief.status, belief.ended_at, belief.ended_by = status, max(at, belief.since), self._cause
        del self._held[_owner(belief.records[0])][belief.predicate][belief.key]
        self._fallen.append(belief)

    def _end_part(self, note: Belief, status: str, at: Time, spans: Sequence[Sequence[int]] | None) -> bool:
        """End these spans of a note, or with none all of it. What is left holds on. False if they had ended."""
        if spans is None or note.predicate != NOTE:
            self._end(note, status, at)
            return True
        from pail.format.leftovers import what_ends, what_is_left

        text, ending = value_text(note.stated), [(start, end) for start, end in spans]
        left = copy(note)
        left.struck = sorted({*note.struck, *ending})
        left.value = what_is_left(text, left.struck)
        if left.value == note.value:
            return False
        self._end(note, status, at)
        if left.value:
            note.value = what_ends(text, note.struck, ending) or note.value
            # Nobody knows which part a conclusion rested on, so it falls before the rest takes the note's place.
            known = {record["id"]: len(self._outdated.get(record["id"], ())) for record in note.records}
            self._settle(at)
            left.key, left.ended_parts = f"{note.key}\0{len(left.struck)}", [*note.ended_parts, note]
            left.records, left.replaced = list(note.records), list(note.replaced)
            self._hold(left)
            for note_id, count in known.items():  # Other parts may have ended while it had no place.
                for citing, fact in self._outdated.get(note_id, [])[count:]:
                    self._outdate(note_id, citing, fact, at)
            self._drop(self._support.unfounded([left], final=False), at)
        return True

    def _hold(self, left: Belief) -> None:
        owner = _owner(left.records[0])
        self._held[owner][NOTE][left.key] = left
        self._places.setdefault((owner, _key(left.records[0])), []).append(left.key)
        self.beliefs.append(left)
        if not left.thread:
            self._leftovers[owner, _key(left.records[0])] = left
        for record in left.records:
            self.holders[record["id"]].append(left)
            if record.get("because"):
                self._support.add(left, record)
        if left.valid_to:
            heappush(self._expiries, (left.valid_to, -len(self.beliefs), left))

    def _catch_up(self, until: Time) -> None:
        """Let what happens by itself take its turn. A fast clock does not move time on: nothing expires early."""
        while self._elsewhere and (at := self._elsewhere[-1].ended_at or "") <= until:
            self._expire(at)
            self._fallen.append(fact := self._elsewhere.pop())
            self._cause = fact.ended_by or {}
            self._settle(at)
        self._expire(until)

    def _expire(self, until: Time) -> None:
        while self._expiries and self._expiries[0][0] <= min(until, self._horizon):
            deadline, _, belief = heappop(self._expiries)
            if belief.status == ACTIVE and _deadline(belief) == deadline:
                self._cause = belief.records[-1]
                self._end(belief, "erased" if is_erased(belief) else "expired", deadline)
                self._steps.append(_Step("expired", deadline, belief.records[-1], belief, [belief]))
                self._settle(deadline)

    def _settle(self, at: Time) -> None:
        """End what rested on the beliefs that just ended, and their parts of the notes that they were taken from."""
        while self._fallen:
            fallen, self._fallen = self._fallen, []
            for belief in fallen:
                for record in belief.records:
                    self._outdate_evidence(record, belief, at)
            if self._support.citing:
                suspects = [dependent for belief in fallen for dependent in self._support.dependents(belief)]
                self._drop(self._support.unfounded(suspects, final=False), at)

    def _outdate_evidence(self, citing: Record, fact: Belief, at: Time) -> None:
        if "evidence" in citing:
            self._outdated.setdefault(citing["evidence"]["id"], []).append((citing, fact))
            self._outdate(citing["evidence"]["id"], citing, fact, at)

    def _outdate(self, note_id: str, citing: Record, fact: Belief, at: Time) -> None:
        from pail.format.leftovers import fact_spans

        for note in list(self.holders.get(note_id, ())):
            if note.status == ACTIVE and note.predicate == NOTE and note.agent == fact.agent:
                said = citing | {"predicate": fact.predicate} | ({} if is_erased(fact) else {"value": fact.stated})
                is_whole = is_erased(note) or (
                    ends_notes_whole(fact.ended_by or {}) and ends_notes_whole(note.records[0])
                )
                about = self._schema[fact.predicate].description
                spans = None if is_whole else fact_spans(value_text(note.stated), said, about) or None
                if self._end_part(note, "outdated", at, spans):
                    self._steps.append(_Step("outdated", max(at, _start(note)), note.records[-1], note, [fact]))

    def _drop(self, unfounded: list[Belief], at: Time) -> None:
        for belief in unfounded:
            self._end(belief, "unsupported", at)
        for belief in unfounded:
            cause = self._support.cause(belief)
            self._steps.append(
                _Step("unsupported", max(at, _start(belief)), belief.records[-1], belief, [cause] if cause else [])
            )

    def belief_of(self, record: Record) -> Belief | None:
        """The belief, held or ended, that an assertion is part of; of a note, the last that was left of it."""
        fact, named = statement(record).fact, reversed(self.holders.get(record["id"], ()))
        own = (belief for belief in named if belief.records[0].get(LAYER) == record.get(LAYER))
        return next((belief for belief in own if statement(belief.records[0]).fact == fact), None)

    def ended_by(self, record: Record) -> list[Belief]:
        """The beliefs that a record itself replaced or retracted."""
        ended = []
        for step in self._steps:
            if step.record["id"] == record["id"] and step.change in ("stated", "confirmed", "retracted", "superseded"):
                ended += [step.belief] if step.change == "superseded" else step.others
        return [belief for belief in ended if not is_erased(belief)]

    def history(self) -> list[Event]:
        """Every change, oldest first."""
        events = []
        for change, at, record, belief, others in self._steps:
            others = [other for other in others if not is_erased(other)]
            if change == "superseded":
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
            value = None if is_erased(belief) else belief.value
            if value is not None and change in ("stated", "replaced", "confirmed"):
                value = _as_said(record)
            about = (belief.agent, belief.subject, belief.predicate, value)
            source = record.get("source", USER_STATED)
            events.append(Event(record_id, *about, change, at, record["recorded_at"], ended, source, cause))
        return sorted(events, key=lambda event: event.at)


def _as_said(record: Record) -> Value:
    if "blanks" not in record or not isinstance(record["value"], str):
        value: Value = record["value"]
        return value
    from pail.format.leftovers import what_is_left

    return what_is_left(record["value"], blanks_of(record)) or STRUCK


def _cause(belief: Belief) -> dict[str, object]:
    return {name: getattr(belief, name) for name in ("id", "subject", "predicate", "value", "status")}


def _replacement(at: Time, record: Record, old: Belief, successors: list[Belief]) -> Event:
    """A replacement as the old belief's history shows it. Its value and its cause are what took its place."""
    value, cause = (successors[0].value, _cause(successors[0])) if successors else (None, None)
    about, source = (old.agent, old.subject, old.predicate, value), record.get("source", USER_STATED)
    return Event(record["replaced_by"], *about, "replaced", at, record["recorded_at"], [old.value], source, cause)


def cancels(retraction: Record, planned: Record) -> bool:
    """Whether a retraction names a record that starts later, and came while it waited."""
    is_overruled = yields_to_user(retraction) and "source" not in planned
    is_after = planned["recorded_at"] < observed(retraction) or planned["id"] in retraction.get("saw", ())
    is_meanwhile = is_after and observed(retraction) < observed(planned)
    return is_meanwhile and not is_overruled and "op" not in planned and names(retraction, planned)


def _owner(record: Record) -> _Owner:
    return record.get("agent", SHARED), text_key(record["subject"]), record.get(LAYER)


def _start(belief: Belief) -> Time:
    return observed(belief.records[0])


def _key(record: Record) -> str:
    return value_key(record["value"]) if "value" in record else "x" + record["mark"]


def _names_of(record: Record) -> list[str]:
    return [record["id"], _key(record)] if "value" in record else [record["id"]]


def _named_by(retraction: Record) -> str | None:
    """One of the `_names_of` each record that it covers. None if it may cover any."""
    return retraction.get("target") or (_key(retraction) if "value" in retraction else None)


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
    asserts = guess.get("proposes", guess.get("op")) not in ("retract", "rename") and "valid_to" not in guess
    asserts = asserts and not (guess.get("op") == "propose" and "pinned" in guess)
    return asserts and statement(guess).fact == statement(assertion).fact and _owner(guess) == _owner(assertion)


def names(retraction: Record, record: Record) -> bool:
    """Whether a retraction covers a record that started no belief."""
    named, other = statement(retraction), statement(record)
    if _owner(retraction) != _owner(record) or named.predicate not in (None, other.predicate):
        return False
    if named.target:
        return bool(named.target == record["id"])
    if named.value is None:
        return "mark" not in retraction and _reaches(retraction, record)
    return bool(named.value == other.value)


def _reaches(wide: Record, record: Record) -> bool:
    """Whether a retraction without a value or a target is about a record. It is not, if that one's writer saw it."""
    is_backdated = record.get(OWN_TIME, observed(record)) < record["recorded_at"]
    return (is_backdated or wide["id"] not in record.get("saw", ())) and reaches(wide, record)
