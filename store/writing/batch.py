"""Batches of any size: every line is checked, then all are stored in one file, in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from pail.format.beliefs import Belief
from pail.format.definition import Definition
from pail.format.errors import Refused
from pail.format.records import (
    FIELDS,
    NOTE,
    Entry,
    Record,
    agent_of,
    finish,
    has_subject,
    key_prefix,
    key_range,
    sort_key,
    statement,
    to_entry,
    to_line,
    touched,
)
from pail.format.segment.terms import time_term
from pail.format.times import Time, later, ticking, to_seconds
from pail.format.upgrade import is_obsolete
from pail.store.backends.interface import Gone
from pail.store.files.publish import with_scratch_segment
from pail.store.reading.differences import differences
from pail.store.reading.snapshot import Snapshot, Span
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.system.scratch import Sorter, sortable, unsortable
from pail.store.writing.authority import held_back, mark_task_state, provenance
from pail.store.writing.batch_authority import is_in_doubt, rows_that_wait
from pail.store.writing.checks import Checks, check_batch_op, check_definition, check_reasons, lost_reason
from pail.store.writing.commit import Prepared, store_write
from pail.store.writing.stamps import latest_seen, needs_saw, records_near, stamp

MAX_PROBLEMS = 1000
MAX_PROBLEMS_IN_MESSAGE = 20
MAX_NAMES_IN_WARNING = 8
MAX_ENDED_SHOWN = 100
MAX_ROWS_CHECKED_FOR_UNDO = 2000  # That is only for a warning.
ROWS_PER_PROGRESS = 1024
MAX_ROWS_CHAINED_AT_ONCE = 128  # Few enough that as many of the largest values fit in memory.
SLOTS_PER_BLOCK_READ = 4  # Reading a whole block takes as long as looking up this many slots.
_NEW, _COPY = b"n", b"c"
_ROW_TIME = "\0row"  # Only in a preview: the time that a row was given, which tells its place in the batch.
_KNOWN_FIELDS = frozenset(
    {*FIELDS, "later", "ends", "pinned", "proposes", "replaced_by", "write", "anchors"}
    | {"via", "author", "held", "task_state"}
)
_ORDINARY_FIELDS = _KNOWN_FIELDS - {"observed_at", "because"}

Place = int | str  # A line's number, or any label.
Draft = Mapping[str, Any]
# An import may add the fresh id that it has worked out for a draft, and what the meta is to say of its file.
Row = tuple[Place, Draft | Refused] | tuple[Place, Draft | Refused, str | None, dict[str, Any] | None]


class FreshId(str):
    """An id that its maker has found to be in neither the store nor the batch, and that nothing cites."""

    __slots__ = ()


class Outcome:
    """What a batch gives besides its counts. These are no fields, so its result unpacks and compares as the counts."""

    write: str | None = None  # None if nothing was stored, and for an export, whose records keep their writes.
    ends: int | None = None  # In a dry run: how many beliefs would end.
    ended: Sequence[Belief] = ()  # The first of those.

    def _outcome(self) -> dict[str, Any]:
        ending = {} if self.ends is None else {"ends": self.ends, "ended": [one.as_dict() for one in self.ended]}
        return {"write": self.write} | ending


class _Counts(NamedTuple):
    stored: int
    already_stored: int  # Retries by id, and records that were purged.
    skipped: int  # Bad rows, if they were to be skipped.


class Loaded(_Counts, Outcome):
    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | self._outcome()


class _UpToRow(Snapshot):
    """A preview of a batch, without its later rows and those that were dropped."""

    def __init__(self, preview: Snapshot, last: Time, dropped: set[str]) -> None:
        super().__init__(preview.wal, preview.segments)
        self._last, self._dropped = last, dropped

    def visible(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        return super().visible(
            e for e in entries if e[2].get(_ROW_TIME, "") <= self._last and e[2]["id"] not in self._dropped
        )


class Batch:
    """With `is_export`, rows are another store's records: they keep their types, secrets and citations as they are."""

    def __init__(
        self, store: Store, agent: str, *, allow_secret: bool = False, skip_bad: bool = False, is_export: bool = False
    ) -> None:
        store.check_marker()
        self._store, self._skip_bad, self._is_export = store, skip_bad, is_export
        self._allow_secret = allow_secret or is_export
        self._now, self._ids, self._sorter = clock.now(), clock.new_ids(), Sorter()
        self._write = clock.new_write(self._now)
        self._checks = store.read(lambda snapshot: Checks(View(snapshot, self._now), agent))
        self._store_wide: list[Record] = []
        self._citing: dict[str, Place] = {}  # Where each new record with reasons came from, by id.
        self._late: set[str] = set()  # The key prefixes of subjects whose rows need more than the clock's time.
        self._renamed = set(self._checks.view.snapshot.effective.renames.old_names(None))
        self._dropped: set[str] = set()  # The ids of rows that were found bad once all were in.
        self._in_doubt: set[str] = set()  # The ids of rows that may have to wait for review.
        self._waiting: set[str] = set()  # Those that do.
        self._provenance = provenance(store, {})
        self._problems: list[Refused] = []
        self._predicates: set[str] = set()
        self._unknown_fields: set[str] = set()
        self._accepted = self._known = self._bad = self._scheduled = self._withheld = 0
        self._was_undone = False
        self._anchor = store.anchoring()

    def load(self, rows: Iterable[Row], *, dry_run: bool = False, part_of: str | None = None) -> Loaded:
        store, self._write = self._store, part_of or self._write
        for count, (row, time) in enumerate(zip(rows, ticking(self._now), strict=False), 1):
            try:
                try:
                    self._add(time, row)
                except Gone:
                    self._add_again(time, row)
            except Refused as error:
                self._reject(row[0], error)
                if self._bad >= MAX_PROBLEMS and not self._skip_bad:
                    store.warn(f"stopped reading after {MAX_PROBLEMS:,} bad rows")
                    break
            if count % ROWS_PER_PROGRESS == 0:
                store.progress("checking records", count, 0)
        if self._in_doubt:
            self._waiting = store.read(self._rows_that_wait)
        if self._citing or self._is_export:
            store.read(self._check_whole)
        self._refuse_or_warn()
        loaded = Loaded(self._accepted, self._known, self._bad)
        if dry_run:
            loaded.ends, loaded.ended = store.read(self._would_end)
            return loaded
        loaded.write = self._write if self._accepted and not self._is_export else None
        store_write(store, lambda snapshot: self._prepare(snapshot, loaded.write))
        return loaded

    def _rows_that_wait(self, snapshot: Snapshot) -> set[str]:
        rows = (entry[2] for _, entry in self._sorted())
        return set(rows_that_wait(self._store, View(snapshot, self._now), self._store_wide, rows, self._in_doubt))

    def _would_end(self, snapshot: Snapshot) -> tuple[int, list[Belief]]:
        """How many of the beliefs that hold the rows would end, and the first of them."""
        if not snapshot.newest or not self._accepted:
            return 0, []
        records = (entry[2] for _, entry in self._sorted())
        changed = differences(View(snapshot, self._now), self._with_rows(snapshot), records, only_ends=True)
        ending = (old for old, new in changed if old and not new)
        shown = list(islice(ending, MAX_ENDED_SHOWN))
        return len(shown) + sum(1 for _ in ending), shown

    def _add_again(self, time: Time, row: Row) -> None:
        """Rows cannot be read twice, so one whose look-up lost its segment to compaction is repeated alone."""

        def again(snapshot: Snapshot) -> None:
            self._checks.view = View(snapshot, self._now)
            self._add(time, row)

        self._store.read(again)

    def _add(self, time: Time, row: Row) -> None:
        if isinstance(draft := row[1], Refused):
            raise draft
        checks, is_export = self._checks, self._is_export
        record = checks.record(draft, allow_secret=self._allow_secret, is_export=is_export)
        self._store.check_row(record)
        fresh_id = None
        if len(row) > 2:
            fresh_id = row[2]
            if row[3]:
                checks.add_source(record, row[3], allow_secret=self._allow_secret)
        is_copy, has_id = "recorded_at" in record, "id" in record
        has_own_id = has_id and not isinstance(record["id"], FreshId)
        if fresh_id:
            record["id"] = fresh_id
        if "op" in record and not is_export:
            check_batch_op(record)
        if not (has_id or fresh_id):
            record["id"] = next(self._ids)
        elif has_own_id and checks.is_repeat(record, is_export=is_export):
            self._known += 1
            return
        elif self._accepted < MAX_ROWS_CHECKED_FOR_UNDO and checks.view.snapshot.effective.undone and not is_export:
            self._was_undone = self._was_undone or self._is_undone(record)
        if not is_copy:
            record["recorded_at"] = time
            self._anchor(record)
            if "because" in record or "target" in record:
                checks.resolve_ids(record)
            if "saw" not in record and needs_saw(record, checks.schema):
                record["saw"] = []  # Filled in once the records are sorted.
        elif is_obsolete(record) or checks.view.snapshot.erasures.apply(record).get("op") != record.get("op"):
            self._known += 1
            return
        elif checks.view.snapshot.effective.withholding(record):
            self._withheld += 1
        if not is_export:
            if "op" not in record or record["op"] != "undo":
                record["write"] = self._write
            if not (is_copy and has_id and not fresh_id):  # Or else it was judged where it was made.
                if "source" in record and is_in_doubt(record):
                    mark_task_state(record)
                    self._in_doubt.add(record["id"])
                for name in self._provenance:
                    if name not in record:
                        record[name] = self._provenance[name]
        record = finish(record)
        item = sortable(sort_key(record)) + (_COPY if is_copy else _NEW) + to_line(record)
        if "op" in record and not has_subject(record):
            self._add_store_wide(record)
        elif not is_export:
            if "op" not in record or record["op"] not in ("retract", "mark"):
                self._predicates.add(record.get("predicate", NOTE))
            if self._renamed or not _ORDINARY_FIELDS.issuperset(record):
                self._note_unusual(row[0], record, is_copy)
        self._sorter.add(item)
        self._accepted += 1
        if has_own_id and not is_export:
            checks.note_given(record)

    def _note_unusual(self, place: Place, record: Record, is_copy: bool) -> None:
        if len(self._unknown_fields) <= MAX_NAMES_IN_WARNING:
            self._unknown_fields.update(record.keys() - _KNOWN_FIELDS)
        if "observed_at" in record:
            self._scheduled += record["observed_at"] > max(record["recorded_at"], self._now)
        if is_citing := "because" in record and not is_copy:
            self._citing[record["id"]] = place
        if is_citing or record.get("predicate") in self._renamed:
            self._late.add(key_prefix(agent_of(record), record["subject"]))

    def _is_undone(self, record: Record) -> bool:
        snapshot = self._checks.view.snapshot
        return any(map(snapshot.effective.is_undone, snapshot.stored_with_id(record["id"])))

    def _add_store_wide(self, record: Record) -> None:
        if record["op"] == "define" and not self._is_export:
            definition, view = Definition.from_record(record), self._checks.view
            may_hide_rows = definition.type and definition.predicate in self._predicates
            may_hide_rows = may_hide_rows or not self._predicates.isdisjoint(definition.aliases)
            before = self._with_rows(view.snapshot) if may_hide_rows else view.plus(self._store_wide)
            check_definition(before, before.plus([record]), definition)
            self._checks.schema = self._checks.schema.plus(definition)
        self._store_wide.append(record)

    def _with_rows(self, snapshot: Snapshot) -> View:
        """The store as it would be with the rows so far."""
        rows = (
            (new, to_entry({**entry[2], _ROW_TIME: entry[2]["recorded_at"] if new else ""}))
            for new, entry in self._sorted()
        )
        return View(with_scratch_segment(snapshot, self._stamped(View(snapshot, self._now), rows)), self._now)

    def _check_whole(self, snapshot: Snapshot) -> None:
        """The rules that need the effect of other rows, which a batch does not fold one by one."""
        if self._is_export:
            before = View(snapshot, self._now)
            after = before.plus(self._store_wide)
            for name, definition in after.schema.declared.items():
                if definition != before.schema[name]:
                    check_definition(before, after, definition)
            return
        after = self._with_rows(snapshot)
        rows = (r for one in self._citing.keys() - self._dropped for r in after.snapshot.with_id(one) if _ROW_TIME in r)
        suspects = sorted((r for r in rows if lost_reason(after, r)), key=itemgetter(_ROW_TIME))

        def up_to(time: Time) -> View:
            """A later row may end a reason, and that does not count against an earlier one."""
            return View(_UpToRow(after.snapshot, time, self._dropped), self._now)

        last = up_to(suspects[-1][_ROW_TIME] if suspects else "")
        for record in [suspect for suspect in suspects if lost_reason(last, suspect)]:
            try:
                check_reasons(up_to(later(record[_ROW_TIME], -1)), up_to(record[_ROW_TIME]), record)
            except Refused as error:
                self._dropped.add(record["id"])
                self._accepted -= 1
                self._reject(self._citing[record["id"]], error)
                if not self._skip_bad and self._bad > MAX_PROBLEMS_IN_MESSAGE:
                    return

    def _reject(self, place: Place, error: Refused) -> None:
        problem = error.at(f"line {place}" if isinstance(place, int) else place)
        self._bad += 1
        if self._skip_bad or len(self._problems) >= MAX_PROBLEMS_IN_MESSAGE:
            self._store.warn(f"skipped {problem}" if self._skip_bad else str(problem))
        else:
            self._problems.append(problem)

    def _refuse_or_warn(self) -> None:
        def some(names: set[str]) -> str:
            more = ["..."] if len(names) > MAX_NAMES_IN_WARNING else []
            return ", ".join(sorted(names)[:MAX_NAMES_IN_WARNING] + more)

        if self._problems:
            first, more = self._problems[0], self._bad - len(self._problems)
            message = "; ".join(problem.message for problem in self._problems) + (f"; and {more} more" if more else "")
            raise Refused(message, ("nothing was stored", *first.remedies), first.code, **first.facts)
        if undeclared := self._predicates - self._checks.schema.declared.keys():
            remedy = "to keep several, run `pail schema set PREDICATE --many`"
            self._store.warn(f"undeclared, so each holds one value: {some(undeclared)}; {remedy}")
        if self._scheduled:
            self._store.warn(
                f"rows dated in the future wait for their day: {self._scheduled:,}; see `pail list --ended`"
            )
        if self._waiting:
            cause = f"rows that would change what the user said or pinned wait for review: {len(self._waiting):,}"
            self._store.warn(f"{cause}; see `pail pending list`")
        if self._withheld:
            self._store.warn(
                f"rows dated before a purge that they match are not believed: {self._withheld:,}; see `pail lint`"
            )
        if self._was_undone:
            self._store.warn("an undo had taken back some of these rows, and giving them again overrules it")
        if self._unknown_fields:
            self._store.warn(f"these fields are kept but mean nothing to Pail: {some(self._unknown_fields)}")

    def _prepare(self, snapshot: Snapshot, write: str | None) -> Prepared:
        entries = self._stamped(View(snapshot, self._now, warn=self._store.warn_once), self._sorted())
        advice = "the whole batch may have landed; give its lines ids to make a retry harmless"
        return Prepared(
            entries, self._accepted, write, self._store_wide, lambda error: error.also(advice), "nothing was stored"
        )

    def _stamped(self, view: View, rows: Iterator[tuple[bool, Entry]]) -> Iterator[Entry]:
        """The sorted entries, with new records given their `saw`."""
        # Usually the clock is ahead of everything stored, and only the last change of a slot has to be named.
        if (
            self._late
            or self._renamed_meanwhile(view)
            or max([view.snapshot.newest, *map(touched, view.store_wide)]) >= self._now
        ):
            rows = self._stamped_one_by_one(view, rows)
        last: dict[str, str] = {}  # By slot, the id of its last change so far.
        while some := list(islice(rows, MAX_ROWS_CHAINED_AT_ONCE)):
            entries = [entry for _, entry in some]
            changes = [
                (record["recorded_at"], key.rpartition("\0")[0], at, record)
                for at, (is_new, (key, _, record)) in enumerate(some)
                if is_new and record.get("saw") == []
            ]
            slot = entries[0][0].rpartition("\0")[0]
            last = {slot: last[slot]} if slot in last else {}
            in_use = _slots_in_use(view.snapshot, [change[1] for change in changes])
            for _, slot, at, record in sorted(changes, key=itemgetter(0)):
                if slot in last or slot in in_use or "target" in record:
                    record["saw"] = [last[slot]] if slot in last else latest_seen(record, records_near(view, record))
                    entries[at] = entries[at][0], to_line(record), record
                last[slot] = record["id"]
            yield from entries

    def _renamed_meanwhile(self, view: View) -> bool:
        return len(view.snapshot.effective.renames.all) > len(self._checks.view.snapshot.effective.renames.all)

    def _under_new_names(self, view: View, record: Record) -> Record:
        """A row as it will be read, if a rename has come since it was checked."""
        if not (has_subject(record) and self._renamed_meanwhile(view)):
            return record
        known = [rename.id for rename in self._checks.view.snapshot.effective.renames.all]
        moved = view.snapshot.effective.renames.apply(record | {"saw": known}) or record
        return record | {field: moved[field] for field in ("subject", "predicate", "value") if field in moved}

    def _sorted(self) -> Iterator[tuple[bool, Entry]]:
        """Whether each row is new, and so ours to stamp, and its entry."""
        for item in self._sorter:
            key, _, rest = item.partition(b"\0")
            record = orjson.loads(line := rest[1:])
            if self._waiting and record["id"] in self._waiting:
                record = finish(held_back({name: field for name, field in record.items() if name != "saw"}))
                line = to_line(record)
            if not self._dropped or record["id"] not in self._dropped:
                yield rest[:1] == _NEW, (unsortable(key), line, record)

    def _stamped_one_by_one(self, view: View, rows: Iterator[tuple[bool, Entry]]) -> Iterator[tuple[bool, Entry]]:
        snapshot, late = view.snapshot, {"", *self._late}
        for agent in snapshot.agents():
            found = snapshot.find([Span(time_term(agent), to_seconds(self._now))], key_prefix(agent))
            late.update(key_prefix(agent, r["subject"]) for _, _, r in found if r["recorded_at"] >= self._now)
        is_all_late = (
            view.present > view.now
            or self._renamed_meanwhile(view)
            or any(
                record["recorded_at"] >= self._now for record in view.store_wide if record["op"] in ("erase", "rename")
            )
        )
        for subject, group in groupby(rows, key=lambda row: _subject_prefix(row[1][2])):
            if subject not in late and not is_all_late:
                yield from group
                continue
            own, earlier = list(group), dict[object, dict[object, Record]]()
            for record in sorted((entry[2] for is_new, entry in own if is_new), key=itemgetter("recorded_at")):
                # Of the earlier rows, the last for each slot or value, and for each of those the last with a date.
                said = statement(record)
                place = said.value if view.schema.keeps_values_apart(said.predicate or "") else None
                groups = earlier.values() if said.value is None else (earlier.get(one, {}) for one in {place, None})
                if record.get("saw") == []:
                    del record["saw"]
                read = self._under_new_names(view, record)
                near = [*records_near(view, read), *(row for rows in groups for row in rows.values())]
                stamp(view, read, record["recorded_at"], near if has_subject(record) else records_near(view, record))
                record.update({field: read[field] for field in ("recorded_at", "saw") if field in read})
                if has_subject(record):
                    earlier.setdefault(place, {})[said.predicate, "observed_at" in record] = read
            stamped = [(is_new, to_entry(finish(entry[2]))) for is_new, entry in own]
            yield from sorted(stamped, key=lambda row: row[1][:2])


def _slots_in_use(snapshot: Snapshot, slots: Sequence[str]) -> set[str]:
    """Those of the sorted slots, as their keys start, that have records; or all if it is quicker to look at each."""
    if not slots or not snapshot.newest:
        return set()
    if snapshot.effective.renames:
        return set(slots)
    low, high = slots[0] + "\0", key_range(slots[-1] + "\0")[1]
    blocks = [(segment, segment.blocks_between(low, high)) for segment in snapshot.segments.values()]
    if sum(len(numbers) for _, numbers in blocks) * SLOTS_PER_BLOCK_READ > len(slots):
        return set(slots)
    entries = chain(snapshot.recent_between(low, high), *(segment.entries(numbers) for segment, numbers in blocks))
    return {key.rpartition("\0")[0] for key, _, _ in entries}


def _subject_prefix(record: Record) -> str:
    return key_prefix(agent_of(record), record["subject"]) if has_subject(record) else ""
