"""Batches of any size: every line is checked, then all are stored in one file, in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import groupby, islice
from operator import eq
from typing import Any, NamedTuple

import orjson

from pail.format.errors import Refused, Unavailable, excerpt
from pail.format.records import (
    FIELDS,
    KNOWN_OPS,
    Entry,
    Record,
    agent_of,
    finish,
    has_subject,
    sort_key,
    statement,
    to_entry,
    to_line,
)
from pail.format.schema import Schema, related
from pail.format.times import Time, ticking
from pail.store.backends.interface import Gone
from pail.store.files.publish import publish
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.system.scratch import Sorter, sortable, unsortable
from pail.store.writing import checks
from pail.store.writing.batch_columns import checked_columns, records_of

MAX_PROBLEMS_IN_MESSAGE = 20
MAX_NAMES_IN_WARNING = 8
ROWS_PER_CHUNK = 128  # Few enough that a chunk of the largest values still fits in memory.
_NEW, _COPY = b"n", b"c"
_KNOWN_FIELDS = frozenset(FIELDS)

# Where it came from (a line's number, or any label), and the record or why it could not be read.
Row = tuple[int | str, Mapping[str, Any] | Refused]


class FreshId(str):
    """An id that its maker has found to be in neither the store nor the batch, and that nothing cites."""

    __slots__ = ()


class Loaded(NamedTuple):
    stored: int
    already_stored: int  # Retries by id, and records that were purged.
    skipped: int  # Bad rows, if they were to be skipped.

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def numbered(records: Iterable[Any]) -> Iterator[Row]:
    """Copies, since rows are checked a chunk at a time, and a caller may fill one dict again and again."""
    for number, record in enumerate(records, 1):
        if isinstance(record, dict):
            record = {
                field: _copy(value) if isinstance(value, (dict, list)) else value for field, value in record.items()
            }
        yield number, record


def _copy(value: object) -> object:
    try:
        return deepcopy(value)
    except (RecursionError, TypeError):
        return value  # It is no JSON, and will be refused.


def _sort_item(record: Record, origin: bytes) -> bytes:
    return sortable(sort_key(record)) + origin + to_line(record)


class Batch:
    """With `verbatim`, rows are another store's records: they keep their types, secrets and citations as they are."""

    def __init__(
        self, store: Store, agent: str, *, allow_secret: bool = False, skip_bad: bool = False, verbatim: bool = False
    ) -> None:
        self._store, self._agent = store, agent
        self._allow_secret, self._skip_bad, self._verbatim = allow_secret or verbatim, skip_bad, verbatim
        self._now = clock.now()
        self._ids = clock.new_ids()
        self._sorter = Sorter()
        self._given_ids: dict[int, int] = {}  # Hashes of each id and its statement.
        self._given_slots: dict[int, int] = {}  # Hashes of each id and its slot, if that holds one value.
        self._definitions: list[Record] = []
        self._problems: list[Refused] = []
        self._undeclared: set[str] = set()
        self._unknown_fields: set[str] = set()
        self._accepted = self._known = self._bad = 0
        self._erases = False

    def load(self, rows: Iterable[Row], *, dry_run: bool = False) -> Loaded:
        store = self._store
        store.check_marker()
        self._view = store.read(self._fresh_view)
        self._schema = self._view.schema
        remaining, times, checked = iter(rows), ticking(self._now), 0
        while chunk := list(islice(remaining, ROWS_PER_CHUNK)):
            chunk_times = list(islice(times, len(chunk)))
            if not self._add_plain([given for _, given in chunk], chunk_times):
                self._add_each(chunk, chunk_times)
            checked += len(chunk)
            store.progress("checking records", checked, 0)
        self._refuse_if_bad()
        self._warn()
        if not dry_run:
            snapshot, segment = store.read(self._publish)
            if self._erases:
                from pail.store.files.erasing import finish_erasure

                finish_erasure(store)
            merge_if_wal_is_long(store, snapshot, new_segment=segment)
        return Loaded(self._accepted, self._known, self._bad)

    def _fresh_view(self, snapshot: Snapshot) -> View:
        return View(snapshot, self._now)

    def _looking(self, look: Any, *arguments: object) -> Any:
        """Rows cannot be read twice, so a look-up that loses its segment to compaction is repeated alone."""
        try:
            return look(self._view, *arguments)
        except Gone:

            def again(snapshot: Snapshot) -> object:
                self._view = self._fresh_view(snapshot)
                return look(self._view, *arguments)

            return self._store.read(again)

    def _add_plain(self, rows: Sequence[object], times: Sequence[Time]) -> bool:
        """Add all the rows if they are plain assertions with nothing wrong, and otherwise none."""
        schema = self._schema
        columns = checked_columns(rows, self._agent, self._now, schema, allow_secret=self._allow_secret)
        if columns is None or self._verbatim or any(map(eq, columns.get("observed_at", ()), times)):
            return False
        saw: dict[str, list[str] | None] = {p: None if schema.holds_many(p) else [] for p in set(columns["predicate"])}
        columns |= {"id": list(islice(self._ids, len(rows))), "recorded_at": times}
        columns["saw"] = list(map(saw.__getitem__, columns["predicate"]))
        try:
            self._sorter.add(*[_sort_item(record, _NEW) for record in records_of(columns)])
        except Refused:
            return False
        self._undeclared.update(saw.keys() - schema.declared.keys())
        self._accepted += len(rows)
        return True

    def _add_each(self, rows: Sequence[Row], times: Sequence[Time]) -> None:
        for (place, given), time in zip(rows, times, strict=True):
            try:
                if isinstance(given, Refused):
                    raise given
                self._add(given, time)
            except Refused as error:
                self._reject(error.at(f"line {place}" if isinstance(place, int) else place))

    def _add(self, given: Mapping[str, Any], time: Time) -> None:
        if isinstance(given, dict) and "target" in given and "subject" not in given and given.get("op") == "retract":
            target = self._looking(View.record_named, given["target"], [given.get("agent") or self._agent])
            given = {
                **given,
                "subject": target["subject"],
                "predicate": target.get("predicate"),
                "target": target["id"],
            }
        record = checks.check_draft(given, self._agent, self._now, allow_secret=self._allow_secret)
        is_copy = "recorded_at" in record
        if not self._verbatim:
            self._check_meaning(record, is_copy)
        if "id" not in record:
            record["id"] = next(self._ids)
        elif not isinstance(record["id"], FreshId) and self._is_known(record):
            self._known += 1
            return
        if not is_copy:
            record["recorded_at"] = time
            if "saw" not in record and checks.needs_saw(record, self._schema):
                record["saw"] = []  # Filled in once the records are sorted.
        elif self._view.snapshot.erasures.apply(record) is not record:
            self._known += 1
            return
        self._sorter.add(_sort_item(finish(record), _COPY if is_copy else _NEW))
        self._accepted += 1
        if "op" in record:
            self._erases |= record["op"] == "erase"
            if record["op"] == "define":
                self._definitions.append(record)
                self._schema = Schema([*self._view.store_wide, *self._definitions], strict=self._schema.strict)

    def _check_meaning(self, record: Record, is_copy: bool) -> None:
        op = record.get("op", "assert")
        if op not in checks.STATEMENT_OPS and not (op == "define" or (is_copy and "id" in record)):
            cause = f"a batch cannot make a new {op} record" if op in KNOWN_OPS else f"unknown op {excerpt(op)}"
            raise Refused(cause, "use assert, retract or propose", "bad_op")
        if op not in checks.STATEMENT_OPS:
            return
        checks.admit(record, self._schema)
        if op != "retract" and record.get("predicate", "note") not in self._schema.declared:
            self._undeclared.add(record["predicate"])
        if not _KNOWN_FIELDS.issuperset(record) and len(self._unknown_fields) <= MAX_NAMES_IN_WARNING:
            self._unknown_fields.update(record.keys() - _KNOWN_FIELDS - {"proposes"})
        if not is_copy and "because" in record:
            record["because"] = [self._cited(record, given) for given in record["because"]]
        if not is_copy and "target" in record and hash(record["target"]) not in self._given_ids:
            record["target"] = self._looking(View.record_named, record["target"], [agent_of(record)])["id"]

    def _cited(self, record: Record, given: str) -> str:
        refusal = Refused("this statement would end its own reason", "cite another belief", "ends_own_reason")
        if hash(given) in self._given_ids:
            said = statement(record)
            if self._given_slots.get(hash(given)) == hash(said[:4]) and self._given_ids[hash(given)] != hash(said):
                raise refusal
            return given
        reason: Record = self._looking(checks.cite, agent_of(record), given)
        same_subject = statement(reason)[1:3] == statement(record)[1:3]
        if same_subject and related(record, [reason], self._schema) and statement(reason) != statement(record):
            raise refusal
        return str(reason["id"])

    def _is_known(self, record: Record) -> bool:
        said = hash(statement(record))
        if self._verbatim:
            # Another store's records are copied as they are, clashing ids too; only exact repeats are left out.
            twins: list[Record] = self._looking(lambda view: view.snapshot.with_id(record["id"]))
            return any(twin.get("op") == "erased" or twin == finish(record) for twin in twins)
        earlier = self._given_ids.get(hash(record["id"]))
        if earlier not in (None, said):
            raise checks.id_taken(record["id"])
        known = earlier is not None or self._looking(checks.is_stored, record)
        self._given_ids[hash(record["id"])] = said
        if "op" not in record and not self._schema.holds_many(record["predicate"]):
            self._given_slots[hash(record["id"])] = hash(statement(record)[:4])
        return bool(known)

    def _reject(self, problem: Refused) -> None:
        self._bad += 1
        if self._skip_bad:
            self._store.warn(f"skipped {problem}")
        elif len(self._problems) < MAX_PROBLEMS_IN_MESSAGE:
            self._problems.append(problem)
        else:
            self._store.warn(str(problem))

    def _refuse_if_bad(self) -> None:
        if self._problems:
            first, more = self._problems[0], self._bad - len(self._problems)
            message = "; ".join(problem.message for problem in self._problems) + (f"; and {more} more" if more else "")
            raise Refused(message, f"nothing was stored; {first.hint}", first.code)

    def _warn(self) -> None:
        def some(names: set[str]) -> str:
            return ", ".join(sorted(names)[:MAX_NAMES_IN_WARNING]) + (
                ", ..." if len(names) > MAX_NAMES_IN_WARNING else ""
            )

        if self._undeclared:
            self._store.warn(
                f"undeclared, so each holds one value: {some(self._undeclared)}; "
                "to keep several, run `pail schema set PREDICATE --many`"
            )
        if self._unknown_fields:
            self._store.warn(f"these fields are kept but mean nothing to Pail: {some(self._unknown_fields)}")

    def _publish(self, snapshot: Snapshot) -> tuple[Snapshot, bool]:
        try:
            entries = self._stamped(View(snapshot, self._now))
            return snapshot, publish(self._store, entries, snapshot.erasures, self._accepted) is not None
        except Unavailable as error:
            retry = "the whole batch may have landed; give its lines ids to make a retry harmless"
            raise Unavailable(error.message, f"{error.hint}; {retry}") from None

    def _sorted(self) -> Iterator[tuple[bool, Entry]]:
        """Each record's entry, and whether it is new and so ours to stamp."""
        for item in self._sorter:
            key, _, rest = item.partition(b"\0")
            line = rest[1:]
            yield rest[:1] == _NEW, (unsortable(key), line, orjson.loads(line))

    def _stamped(self, view: View) -> Iterator[Entry]:
        """The sorted entries, with new records dated after what they follow, and given their `saw`."""
        snapshot, items = view.snapshot, self._sorted()
        # Usually the clock is ahead of everything stored, and no time needs to move.
        if max([snapshot.newest, *(record["recorded_at"] for record in snapshot.store_wide)]) >= self._now:
            groups = groupby(items, key=lambda item: item[1][0].split("\0")[:2] if has_subject(item[1][2]) else None)
            items = (item for _, group in groups for item in self._moved_later(view, list(group)))
        return self._with_saw(view, items)

    def _moved_later(self, view: View, items: list[tuple[bool, Entry]]) -> list[tuple[bool, Entry]]:
        first = items[0][1][2]
        stored = view.unit(agent_of(first), first["subject"]) if has_subject(first) else view.store_wide
        moved = [item for item in items if not item[0]]
        previous: list[Record] = []
        for record in sorted((entry[2] for is_new, entry in items if is_new), key=lambda r: str(r["recorded_at"])):
            dated: Time = record["recorded_at"]
            earlier = [*previous, *(checks.to_follow(record, stored, self._schema) if stored else ())]
            checks.stamp(record, dated, earlier, view.snapshot.erasures.cutoff(record))
            if warning := checks.clock_warning(self._now, record["recorded_at"][:19] + ".000000Z"):
                self._store.warn_once(warning.split(", so")[0] + ", so the batch is dated after them")
            previous = [record]
            moved.append((True, to_entry(finish(record))))
        return sorted(moved, key=lambda item: item[1][:2])

    def _with_saw(self, view: View, items: Iterable[tuple[bool, Entry]]) -> Iterator[Entry]:
        is_empty = not view.snapshot.newest
        slot, last = "\0\0", ""
        for is_new, entry in items:
            key, _, record = entry
            if is_new and record.get("saw") == []:
                if key.startswith(slot):
                    saw = [last]
                else:
                    slot = key[: key.rindex("\0") + 1]
                    stored = [] if is_empty else view.unit(agent_of(record), record["subject"], record["predicate"])
                    saw = checks.latest_seen(record, stored) if stored else []
                last = record["id"]
                if saw:
                    record["saw"] = saw
                    entry = key, to_line(record), record
            yield entry
