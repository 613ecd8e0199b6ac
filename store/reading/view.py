"""Beliefs as of some time: which records a question needs, and their fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from pail.format.beliefs import ACTIVE, Belief, Event
from pail.format.errors import Refused, excerpt
from pail.format.fold import Fold
from pail.format.records import (
    NOTE,
    SHARED,
    Entry,
    Record,
    agent_of,
    fold_order,
    has_subject,
    key_prefix,
    observed,
    statement,
)
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.times import EARLIEST_SET_TIME, NEVER, Time
from pail.format.values import Value, check_name, text_key, value_key
from pail.store.reading.copies import last_copy
from pail.store.reading.snapshot import Snapshot, Span
from pail.store.reading.units import ALWAYS, Units

# After following this many citations, a scan folds all the citing subjects once, or a chain would cost its square.
MAX_CITATIONS_FOLLOWED = 2000


def by_subject(entries: Iterable[Entry]) -> Iterator[tuple[str, Iterator[Entry]]]:
    """One agent's sorted entries, grouped under each subject's key."""
    return groupby(entries, key=lambda entry: entry[0].split("\0", 2)[1])


class View:
    """One question's look at a snapshot. A fold may hold other beliefs than those asked for: filter what it gives."""

    def __init__(
        self,
        snapshot: Snapshot,
        now: Time,
        as_of: Time | None = None,
        known_at: Time | None = None,
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.snapshot = snapshot = snapshot.as_known(known_at) if known_at else snapshot
        self.now, self.as_of, self.known_at = now, as_of, known_at
        self.warn = warn
        self.schema = snapshot.schema
        self.store_wide = snapshot.store_wide
        if known_at:
            self.store_wide = [record for record in self.store_wide if record["recorded_at"] <= known_at]
            self.schema = Schema(self.store_wide)
        self._present = now if now >= EARLIEST_SET_TIME else max(now, snapshot.newest)
        self.horizon = as_of or known_at or self._present
        self.units = Units(snapshot, self.schema, self.horizon, as_of)
        self._citations_followed = self._lookups = 0
        self._replacements: dict[str, dict[str, list[Record]]] = {}
        self._linked: dict[str, tuple[Fold, dict[str, list[Belief]]]] = {}
        self._linked_events: dict[str, dict[str, list[Event]]] = {}
        self._plain_ends: dict[tuple[str, str, str], tuple[Record, list[Record]] | None] = {}
        self._slot_folds: dict[tuple[str, str], Fold] = {}

    def plus(self, records: Iterable[Record]) -> "View":
        """The view as it would be with these records too."""
        return View(self.snapshot.plus(records), self.now, self.as_of, self.known_at, self.warn)

    # What to read.

    def unit(
        self,
        agent: str,
        subject: str,
        predicate: str | None = None,
        values: Sequence[Value] = (),
        *,
        past: bool = False,
        since: Time = NEVER,
    ) -> list[Record]:
        """Records whose fold is right about the subject, one predicate of it, or some values of that.

        Right about the beliefs that hold, that is, and what changed from `since` on; with `past`, about all that did.
        """
        since = ALWAYS if past or self.known_at else since
        if predicate is None:
            return self.units.of_subject(agent, subject, since)
        return self.units.of_slot(agent, subject, predicate, values, since)

    def unit_of(self, record: Record) -> list[Record]:
        """Records whose fold is right about the belief that `record` is part of."""
        agent, subject, values = agent_of(record), record["subject"], [record["value"]] if "value" in record else []
        # A later record that is cited must still be tied to its belief, and reading from the end stops at `as_of`.
        if "predicate" not in record or self.known_at or observed(record) > (self.as_of or NEVER):
            return self.unit(agent, subject, record.get("predicate"), values, past=True)
        return self.units.of_slot(agent, subject, record["predicate"], values, NEVER, record)

    def _with_reasons(self, records: list[Record]) -> list[Record]:
        """Add all that decides whether these stand: the beliefs that they cite, and the facts taken from notes."""
        if not self.snapshot.has_citations:
            return records
        records = list(records)
        have: set[object] = set()
        followed: set[tuple[str, str]] = set()
        for record in records:
            agent, needed = agent_of(record), []
            for cited in record.get("because", ()) if "replaced_by" not in record else ():
                if (agent, cited) not in followed:
                    followed.add((agent, cited))
                    needed += [r for r in self.snapshot.with_id(cited) if agent_of(r) in (agent, SHARED)]
            if record.get("predicate") == NOTE and "op" not in record:
                needed += [r for r in self.snapshot.citing(record["id"]) if "evidence" in r and agent_of(r) == agent]
            for reason in filter(has_subject, needed):
                self._citations_followed += 1
                have = have or set(map(_identity, records))
                # A note only ever comes with its unit. A retraction may have come with that of another note.
                if reason.get("predicate") == NOTE and "op" not in reason and _identity(reason) in have:
                    continue
                for other in self.unit_of(reason):
                    if _identity(other) not in have:
                        have.add(_identity(other))
                        records.append(other)
        return records

    def _with_replacements(self, records: list[Record]) -> list[Record]:
        """Add what these directly replaced in other slots, and what directly replaced them."""
        if not self.snapshot.has_citations:
            return records
        replacing = [other for r in records if "op" not in r for other in self._replacements_by(r)]
        ids = {str(r.get("target")) for r in replacing} | {r["replaced_by"] for r in records if _is_replacement(r)}
        others = (r for one in ids - {r["id"] for r in records} for r in self.snapshot.with_id(one) if "op" not in r)
        added = [other for record in others for other in self.unit_of(record)]
        return list({_identity(r): r for r in (*added, *records)}.values()) if added else records

    def _replacements_by(self, record: Record) -> list[Record]:
        """The retractions that say this record took a belief's place. A scan reads them all once."""
        self._lookups += 1
        if self._lookups <= MAX_CITATIONS_FOLLOWED:
            return list(filter(_is_replacement, self.snapshot.citing(record["id"])))
        if (agent := agent_of(record)) not in self._replacements:
            by_id = self._replacements[agent] = {}
            for _, _, other in self.snapshot.find([Span(terms.citing_term(agent))], key_prefix(agent)):
                if _is_replacement(other):
                    by_id.setdefault(other["replaced_by"], []).append(other)
        return self._replacements[agent].get(record["id"], [])

    # Folds.

    def fold(self, records: list[Record]) -> Fold:
        """Fold one or more units, with whatever they rest on."""
        fold = Fold(
            self._with_reasons(self._with_replacements(records)), self.schema, self._present, self.as_of, self.known_at
        )
        for misfit in fold.misfits:
            self.warn(f"a stored value breaks the type of {misfit['predicate']} and is not believed; see `pail lint`")
        return fold

    def beliefs(
        self,
        agent: str,
        subject: str,
        predicate: str | None = None,
        values: Sequence[Value] = (),
        *,
        past: bool = False,
    ) -> list[Belief]:
        """In order of start. With `past`, the ended ones too."""
        records = self.unit(agent, subject, predicate, values, past=past)
        if self._is_linked(records):
            beliefs = self.subject_fold(agent, text_key(subject), records)[1]
        else:
            beliefs = about(self.fold(records), agent, subject)
        keys = set(map(value_key, values))
        return [
            belief
            for belief in beliefs
            if predicate in (None, belief.predicate)
            and (past or belief.status == ACTIVE)
            and (not keys or value_key(belief.value) in keys)
        ]

    def events(
        self, agent: str, subject: str, predicate: str | None = None, values: Sequence[Value] = (), since: Time = ALWAYS
    ) -> list[Event]:
        """The history of a subject, or of one predicate of it. It is whole from `since` on, and for any `values`."""
        key, records = text_key(subject), self.unit(agent, subject, predicate, values, since=since)
        if not self._is_linked(records):
            events = self.fold(records).history()
        else:
            if agent not in self._linked_events:
                grouped = self._linked_events[agent] = {}
                for event in self.subject_fold(agent, key, records)[0].history():
                    grouped.setdefault(text_key(event.subject), []).append(event)
            events = self._linked_events[agent].get(key, [])
        return [
            e for e in events if predicate in (None, e.predicate) and (e.agent, text_key(e.subject)) == (agent, key)
        ]

    def _is_linked(self, records: list[Record]) -> bool:
        """Whether these are better read from the one fold of all the citing subjects."""
        return self._citations_followed > MAX_CITATIONS_FOLLOWED and any("because" in record for record in records)

    def subject_fold(self, agent: str, subject_key: str, records: list[Record]) -> tuple[Fold, list[Belief]]:
        """For a scan, which has all of a subject's records in hand: a fold, and that subject's beliefs in it."""
        if self._is_linked(records):
            if agent not in self._linked:
                citing = self.snapshot.find([Span(terms.citing_term(agent))], key_prefix(agent))
                subjects = {key for key, group in by_subject(citing) if any("because" in e[2] for e in group)}
                fold = self.fold([record for key in subjects for record in self.unit(agent, key, past=True)])
                grouped: dict[str, list[Belief]] = {}
                for belief in fold.beliefs:
                    if belief.agent == agent:
                        grouped.setdefault(text_key(belief.subject), []).append(belief)
                self._linked[agent] = fold, grouped
            fold, grouped = self._linked[agent]
            return fold, grouped.get(subject_key, [])
        fold = self.fold(records)
        return fold, about(fold, agent, subject_key) if self.snapshot.has_citations else fold.beliefs

    def belief_of(self, record: Record) -> Belief | None:
        """The belief, held or ended, that an assertion is part of."""
        if "op" in record or not self.snapshot.counts(record):
            return None
        slot = (key_prefix(agent_of(record), record["subject"], record["predicate"]), "")
        if any(
            self.units.is_long(agent_of(record), record["subject"], p) for p in self.schema.family(record["predicate"])
        ):
            slot = (slot[0], record["id"] + value_key(record["value"]))  # The fold of a part is right only about this.
        fold = self._slot_folds.get(slot)
        if fold is None or (record["id"] not in fold.holders and record not in fold.records):
            records, owner = self.unit_of(record), (agent_of(record), text_key(record["subject"]))
            fold = self.subject_fold(*owner, records)[0] if self._is_linked(records) else self.fold(records)
            self._slot_folds[slot] = fold
        return fold.belief_of(record)

    def holding_in_place_of(self, record: Record) -> Belief | None:
        """The belief that an assertion is part of if that holds, or else what replaced it in the end, if that does."""
        belief = self._leading_on(record) if self.snapshot.counts(record) else None
        seen: set[str] = set()
        while belief and belief.status == "replaced" and belief.id not in seen:
            # A forgotten value leads nowhere, nor does one that would have expired by now.
            if not seen and (belief.forgotten or (belief.valid_to or NEVER) <= self.horizon):
                return None
            seen.add(belief.id)
            successor = belief.successor
            # A fold has only the belief that replaced one of its own directly, and not what became of that.
            is_elsewhere = successor and successor.status == "replaced" and not successor.successor
            belief = self.belief_of(successor.records[-1]) if successor and is_elsewhere else successor
        return belief if belief and belief.status == ACTIVE else None

    def _leading_on(self, record: Record) -> Belief | None:
        """The record's belief; in a long slot, perhaps without the corrections between it and the last few."""
        slot = (agent_of(record), text_key(record["subject"]), record["predicate"])
        is_single = self.schema.family(slot[2]) == [slot[2]] and not self.schema.holds_many(slot[2])
        if is_single and not (self.as_of or self.known_at) and self.units.is_long(*slot):
            if slot not in self._plain_ends:
                end = self.unit(*slot)
                start = min((r for r in end if r.get("predicate") == slot[2]), key=fold_order, default=record)
                self._plain_ends[slot] = (start, end) if self.units.is_plain_before(*slot, start) else None
            if (plain := self._plain_ends[slot]) and fold_order(record) < fold_order(plain[0]):
                return self.fold([record, *plain[1]]).belief_of(record)
        return self.belief_of(record)

    def target_of(self, record: Record) -> Record | None:
        """What a record targets. Two replicas may have given one id to two statements, so its own slot comes first."""
        found = self.snapshot.with_id(record["target"]) if "target" in record else ()
        own = [other for other in found if has_subject(other) and agent_of(other) == agent_of(record)]
        slot = statement(record).slot if len(own) > 1 else None
        return next((other for other in own if statement(other).slot == slot), own[0] if own else None)

    def record_named(self, given: str, agents: Sequence[str]) -> Record:
        """The record of one of these agents that an id, or its short form, names."""
        given = check_name(given, "id")
        found = [r for r in self.snapshot.with_id(given) if has_subject(r) and agent_of(r) in agents]
        found = [r for r in found if r["id"] == given] or found
        if not found or all(record.get("op") == "erased" for record in found):
            hint = "take an id from `pail recall`"
            if given.startswith("derived-"):
                hint = "a derived belief has no record: `pail why --id` shows the facts to cite or forget"
            raise Refused(f"no record in this memory has the id {excerpt(given)}", hint, "unknown_id")
        if len(ids := sorted({record["id"] for record in found})) > 1:
            raise Refused(f"{excerpt(given)} is short for {' and '.join(ids)}", "give the full id", "ambiguous_id")
        first = min((record for record in found if record.get("op") != "erased"), key=fold_order)
        return last_copy(self.snapshot, first, self.known_at)


def values_named(views: Iterable[View], record: Record) -> list[Value]:
    """The value that a record is about, or that its target has. Empty if it may bear on any."""
    if "target" not in record:
        return [record["value"]] if "value" in record else []
    return [r["value"] for view in views for r in view.snapshot.with_id(record["target"]) if "value" in r]


def about(fold: Fold, agent: str, subject: str, predicate: str | None = None) -> list[Belief]:
    key = text_key(subject)
    return [
        b for b in fold.beliefs if predicate in (None, b.predicate) and (b.agent, text_key(b.subject)) == (agent, key)
    ]


def _is_replacement(record: Record) -> bool:
    return record.get("op") == "retract" and isinstance(record.get("replaced_by"), str)


def _identity(record: Record) -> object:
    return fold_order(record), statement(record)
