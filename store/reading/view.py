"""Beliefs as of some time: which records a question needs, and their fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from pail.format.beliefs import ACTIVE, SHADOWED, Belief, Drift, Event
from pail.format.errors import Refused, excerpt
from pail.format.fold import STANDS_IN, Fold
from pail.format.hashing import hex_digest
from pail.format.records import (
    LAYER,
    NOTE,
    PERSONAL,
    SHARED,
    Entry,
    Record,
    agent_of,
    cited_ids,
    fold_order,
    has_subject,
    is_replacement,
    key_prefix,
    observed,
    statement,
)
from pail.format.segment import terms
from pail.format.times import NEVER, YEAR_S, Time, seconds_between, to_seconds
from pail.format.upgrade import OldRenames
from pail.format.values import Value, check_name, text_key, value_key
from pail.store.reading.snapshot import Snapshot, Span
from pail.store.reading.units import ALWAYS, Units

# After following this many citations, a scan folds all the citing subjects once, or a chain would cost its square.
MAX_CITATIONS_FOLLOWED = 2000
# A clock that is this far behind most of a store was never set, as after a power cut on a machine without a battery.
UNSET_CLOCK_S = 20 * YEAR_S
_FEW_LOOKUPS = 16
_LOOKUPS_PER_BLOCK = 6  # Finding what cites so many ids takes as long as reading a block.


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
        self.drift_of: Callable[[Belief], Sequence[Drift]] | None = None
        self.schema = snapshot.schema
        is_far_behind = now < snapshot.newest and seconds_between(now, snapshot.newest) > UNSET_CLOCK_S
        # Where the records are too few to tell, a clock that counts from zero is the wrong one.
        is_unset = is_far_behind and (
            to_seconds(now) < YEAR_S or seconds_between(now, snapshot.usual_time or now) > UNSET_CLOCK_S
        )
        self.present = snapshot.newest if is_unset else now
        self.horizon = as_of or known_at or self.present
        self.units = Units(snapshot, self.horizon)
        self._citations_followed = 0
        self._cited: dict[str, list[Record]] = {}  # What cites each id that was looked up.
        self._citing: dict[str, list[Record]] | None = None
        self._linked: dict[str, tuple[Fold, dict[str, list[Belief]]]] = {}
        self._linked_events: dict[str, dict[str, list[Event]]] = {}
        self._folds: dict[int, tuple[list[Record], Fold]] = {}
        self._beliefs: dict[object, Belief | None] = {}
        self._ends: dict[int, Belief | None] = {}
        self._is_folding_facts = False

    @property
    def store_wide(self) -> list[Record]:
        return self.snapshot.store_wide

    @cached_property
    def old_renames(self) -> OldRenames:
        return OldRenames(self.snapshot.settings, self.snapshot.with_id, self.known_at or NEVER)

    def plus(self, records: Iterable[Record]) -> "View":
        """The view as it would be with these records too."""
        return View(self.snapshot.plus(records), self.now, self.as_of, self.known_at, self.warn)

    def fingerprint(self) -> str | None:
        """Of the records, and of the next expiry, after which another belief may show."""
        snapshot, now_s = self.snapshot, to_seconds(self.now)
        if snapshot.newest > self.now:
            return None
        recent = (repr(line) for _, line, _ in snapshot.recent)
        lasting = [record.get("valid_to", "") > self.now for _, _, record in snapshot.recent]
        ends = (
            next(segment.postings(terms.expiry_term(agent), now_s), None)
            for segment in snapshot.segments.values()
            for agent in segment.summary
        )
        return hex_digest(repr([*snapshot.segments, *lasting, *ends]), *recent)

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

    def unit_of(self, record: Record, *, shared: bool = True) -> list[Record]:
        """Records whose fold is right about the belief that `record` is part of."""
        if "predicate" not in record:
            return self.unit(agent_of(record), record["subject"], past=True)
        # A later record that is cited must still be tied to its belief, which a checkpoint may not reach.
        since = ALWAYS if self.known_at or observed(record) > self.horizon else NEVER
        return self.units.of_record(record, since, shared=shared)

    def citing(self, record_id: str) -> Sequence[Record]:
        """As the snapshot's, until that has cost as much as reading all the records that cite anything."""
        if self._citing is None and len(self._cited) > _FEW_LOOKUPS and len(self._cited) > self._most_lookups:
            self._citing = {}
            for agent in self.snapshot.agents():
                for _, _, record in self.snapshot.find([Span(terms.citing_term(agent))], key_prefix(agent)):
                    for cited in set(cited_ids(record)):
                        self._citing.setdefault(cited, []).append(record)
        if self._citing is None and record_id not in self._cited:
            self._cited[record_id] = self.snapshot.citing(record_id)
        return (self._cited if self._citing is None else self._citing).get(record_id, ())

    @cached_property
    def _most_lookups(self) -> int:
        agents, count = self.snapshot.agents(), self.snapshot.count_blocks
        return _LOOKUPS_PER_BLOCK * sum(count([Span(terms.citing_term(one))], key_prefix(one)) for one in agents)

    def _named(self, record_id: str) -> list[Record]:
        """The records with this id. For an undone assertion, a mark that names the belief which it confirmed."""
        found = self.snapshot.with_id(record_id)
        if found or not self.snapshot.effective.undone:
            return found
        undone = (r for r in self.snapshot.with_undone().with_id(record_id) if "op" not in r)
        fields = ("id", "agent", "subject", "predicate", "value", "recorded_at", "observed_at", LAYER)
        return [{field: r[field] for field in fields if field in r} | {"op": "mark", STANDS_IN: True} for r in undone]

    def _with_reasons(self, records: list[Record]) -> tuple[list[Record], list[Belief]]:
        """Add all that decides whether these stand: the beliefs that they cite, and the facts taken from notes.

        A fact in a long slot is folded there, once for all its notes, and is given apart if it has ended.
        """
        records, fallen = list(records), list[Belief]()
        have: set[object] = set()
        followed: set[tuple[str, str]] = set()
        for record in records if self.snapshot.has_citations else ():
            agent, needed = agent_of(record), []
            for cited in record.get("because", ()):
                if (agent, cited) not in followed:
                    followed.add((agent, cited))
                    needed += [r for r in self._named(cited) if agent_of(r) in (agent, SHARED)]
            if record.get("predicate") == NOTE and "op" not in record:
                for taken in (r for r in self.citing(record["id"]) if "evidence" in r and agent_of(r) == agent):
                    if self._is_folding_facts or not self._is_in_long_slot(taken):
                        needed.append(taken)
                    elif (fact := self._fact_apart(taken)) and fact.ended_by:
                        fallen.append(fact)
            for reason in filter(has_subject, needed):
                self._citations_followed += 1
                have = have or set(map(_identity, records))
                # A note only ever comes with its unit. A retraction may have come with that of another note.
                if reason.get("predicate") == NOTE and "op" not in reason and _identity(reason) in have:
                    continue
                for other in (*self.unit_of(reason, shared=False), *([reason] if STANDS_IN in reason else ())):
                    if _identity(other) not in have:
                        have.add(_identity(other))
                        records.append(other)
        if self.snapshot.effective.undone:
            targets = {r["target"] for r in records if r.get("op") == "retract" and "target" in r}
            records += [r for one in targets - {r["id"] for r in records} for r in self._named(one) if STANDS_IN in r]
        return records, fallen

    def _is_in_long_slot(self, record: Record) -> bool:
        is_fact = "op" not in record and not self.schema.holds_many(record["predicate"])
        return is_fact and self.units.is_long(agent_of(record), record["subject"], record["predicate"])

    def _fact_apart(self, record: Record) -> Belief | None:
        self._is_folding_facts = True  # The fact may rest on its own note.
        try:
            return self.belief_of(record)
        finally:
            self._is_folding_facts = False

    def _with_replacements(self, records: list[Record]) -> list[Record]:
        """Add what these directly replaced elsewhere, and what directly replaced them."""
        if not self.snapshot.has_citations:
            return records
        replacing = [
            one for r in records if "op" not in r for one in self.citing(r["id"]) if one.get("op") == "retract"
        ]
        ids = {str(r.get("target")) for r in replacing if is_replacement(r)}
        ids.update(r["replaced_by"] for r in records if r.get("op") == "retract" and is_replacement(r))
        others = [r for one in ids - {r["id"] for r in records} for r in self._named(one)]
        units = (self.unit_of(r, shared=False) if "value" in r else [r] if "erased_at" in r else () for r in others)
        added = [one for unit in units for one in unit]
        return list({_identity(r): r for r in (*records, *added)}.values()) if added else records

    # Folds.

    def fold(self, records: list[Record]) -> Fold:
        """Fold one or more units, with whatever they rest on."""
        records, fallen = self._with_reasons(self._with_replacements(records))
        store_wide = self.snapshot.effective.erasure_and_rename_ids
        fold = Fold(records, self.schema, self.present, self.as_of, self.known_at, fallen, store_wide)
        for belief in fold.beliefs if self.snapshot.is_layered else ():
            belief.store = belief.store or PERSONAL
        if self.drift_of:
            for belief in fold.beliefs:
                belief.drift = self.drift_of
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
            and (not keys or value_key(belief.stated) in keys)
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
        if "op" in record or self.snapshot.effective.is_undone(record):
            return None
        if (key := (record["id"], statement(record), record.get(LAYER))) not in self._beliefs:
            self._beliefs[key] = self._fold_of(record).belief_of(record)
        return self._beliefs[key]

    def is_left_behind(self, record: Record) -> bool:
        """Whether a checkpoint has passed an assertion, so that it has ended or other records stand for it."""
        slot = agent_of(record), record["subject"], record["predicate"]
        resumed = not self.known_at and self.units.is_long(*slot) and self.units.resumed(*slot)
        return bool(resumed and not resumed.covers(record))

    def holding(self, record: Record) -> Belief | None:
        """For a search: the belief that an assertion is part of, if that holds. It reads no long past."""
        belief = None if self.is_left_behind(record) else self.belief_of(record)
        return belief if belief and belief.status == ACTIVE else None

    def _fold_of(self, record: Record) -> Fold:
        """A whole slot, or a checkpoint's records, are folded once for all that are asked about."""
        if id(records := self.unit_of(record)) not in self._folds:
            owner = statement(record).slot[:2]
            fold = self.subject_fold(*owner, records)[0] if self._is_linked(records) else self.fold(records)
            self._folds[id(records)] = records, fold
        return self._folds[id(records)][1]

    def holding_in_place_of(self, record: Record) -> Belief | None:
        """The belief that an assertion is part of if that holds, or else what replaced it in the end, if that does."""
        belief = self.belief_of(record)
        # A forgotten value leads nowhere, nor does one that would have expired by now.
        if belief and belief.status != ACTIVE and (belief.forgotten or (belief.valid_to or NEVER) <= self.horizon):
            return None
        return belief and self.last_of(belief)

    def last_of(self, first: Belief) -> Belief | None:
        """The belief itself if it holds, or else the end of the chain that replaced it, if that does."""
        belief: Belief | None = first
        passed: set[int] = set()
        while (
            belief
            and belief.status in ("replaced", SHADOWED)
            and id(belief) not in self._ends
            and id(belief) not in passed
        ):
            passed.add(id(belief))
            # A fold may have only the belief that replaced one of its own directly, and not what became of that.
            belief = belief.successor and (self.belief_of(belief.successor.records[-1]) or belief.successor)
        last = belief and self._ends.get(id(belief), belief if belief.status == ACTIVE else None)
        self._ends.update(dict.fromkeys(passed, last))
        return last

    def named_belief(self, record_id: str) -> Belief | None:
        """The belief, held or ended, that a stored id names, even if the record with that id only was undone."""
        for record in sorted((r for r in self._named(record_id) if r["id"] == record_id), key=fold_order):
            if STANDS_IN in record:
                return next(iter(self.fold([*self.unit_of(record), record]).holders.get(record_id, ())), None)
            if "op" not in record:
                return self.belief_of(self.old_renames.last_copy(record))
        return None

    def target_of(self, record: Record) -> Record | None:
        """What a record targets. Two replicas may have given one id to two statements, so its own slot comes first."""
        found = self.snapshot.with_id(record["target"]) if "target" in record else ()
        own = [other for other in found if has_subject(other) and agent_of(other) == agent_of(record)]
        slot = statement(record).slot if len(own) > 1 else None
        return next((other for other in own if statement(other).slot == slot), own[0] if own else None)

    def record_named(self, given: str, agents: Sequence[str], *, stored: bool = False) -> Record:
        """The record of one of these agents that an id, or its short form, names. With `stored`, it need not count."""
        given, snapshot = check_name(given, "id"), self.snapshot
        named = snapshot.with_id(given) or map(
            snapshot.erasures.apply, snapshot.stored_with_id(given) if stored else ()
        )
        found = [r for r in named if has_subject(r) and agent_of(r) in agents]
        found = [r for r in found if r["id"] == given] or found
        if not found or all(record.get("op") == "erased" for record in found):
            hint = "take an id from `pail recall`"
            if given.startswith("derived-"):
                hint = "a derived belief has no record: `pail why --id` shows the facts to cite or forget"
            raise Refused(f"no record in this memory has the id {excerpt(given)}", hint, "unknown_id")
        if len(ids := sorted({record["id"] for record in found})) > 1:
            raise Refused(f"{excerpt(given)} is short for {' and '.join(ids)}", "give the full id", "ambiguous_id")
        first = min((record for record in found if record.get("op") != "erased"), key=fold_order)
        return self.old_renames.last_copy(first)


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


def _identity(record: Record) -> object:
    return fold_order(record), statement(record), record.get(LAYER)
