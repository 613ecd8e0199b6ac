"""The ids of imported rows, which make a second import of them add nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any
from weakref import finalize

import orjson

from pail.format.definition import Definition
from pail.format.errors import Refused
from pail.format.hashing import digest, hex_digest
from pail.format.records import (
    DEFAULT_SUBJECT,
    ID_BYTES,
    MAX_LINE_BYTES,
    NOTE,
    Record,
    agent_of,
    has_subject,
    statement,
)
from pail.format.secrets import find_secret
from pail.format.values import (
    Untyped,
    agent_name,
    check_name,
    check_value,
    guess_value,
    predicate_name,
    text_key,
    value_key,
)
from pail.store.backends.interface import Gone
from pail.store.exchange.declaring import Declarations
from pail.store.exchange.forks import Chat, Forks
from pail.store.exchange.source import Item
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store, Warn
from pail.store.system.scratch import scratch_file, scratch_reader, scratch_space
from pail.store.system.scratch_table import ScratchTable
from pail.store.writing.batch import FreshId

# About as many records can be copied in the time that it takes to find one in a segment.
RECORDS_PER_LOOKUP = 8
MIN_LOOKUPS_FOR_COPY = 1000
_ASK_THE_STORE = -1


@dataclass(slots=True)
class ReadRow:
    """An item as a record, or a definition that it needs, or why it is bad."""

    item: Item
    file: str | None  # The name by which the store knows its file.
    record: Record | Refused
    new_id: str | None = None  # Made from what the record says, unless that came with an id.
    line: str | None = None  # Of a statement in a named file, the id by which the store knows that line.
    stored: Record | None = None  # What an earlier import, or the store's export, made of the same row.


def _row_id(said: bytes, repeats: int) -> str:
    return digest(b"import %d %b" % (repeats, said), ID_BYTES).hex()


class RowIds:
    def __init__(self, store: Store, agent: str, warn: Warn) -> None:
        self._agent = agent
        snapshot, self.schema, self._declarations = store.read(
            lambda snapshot: (snapshot, snapshot.schema, Declarations(snapshot, warn))
        )
        self.is_empty = not snapshot.newest and not snapshot.erasures
        self._stored, self._forks = StoredIds(store, snapshot), Forks(store, agent)
        self._seen = ScratchTable()  # Counts the hashes of what was said so far, and of the ids that were kept.
        self.read = self.known = 0

    def of(self, items: Iterable[Item], name: str | None) -> Iterator[ReadRow]:
        """`name` is that of the file, for the items that do not know it."""
        for item in items:
            self.read += 1
            if item.is_purged:
                self.known += 1
                continue
            content, file = item.content, item.file or name
            if not isinstance(content, dict) or content.get("id") is not None:
                yield from (ReadRow(item, file, record) for record in self._without_new_id(item))
                continue
            try:
                needed, row = self._with_new_id(item, file, content)
            except Refused:
                # The batch finds the same fault, once it has made sure that its message shows no secret.
                needed, row = [], ReadRow(item, file, content)
            for definition in needed:
                yield ReadRow(item, file, definition)
            yield row
        self._seen = ScratchTable()

    def _without_new_id(self, item: Item) -> Iterable[Record | Refused]:
        content = item.content
        if isinstance(content, Definition):
            return self._declarations.stated(content)
        if isinstance(content, Refused) and (secret := find_secret(content.message)):
            return [Refused(f"the row holds what looks like {secret}", "take it out", "secret")]
        if isinstance(content, dict) and content.get("op") == "define":
            self._declarations.note_own(content)
        return self._new_turn(item, item.chat, content) if item.chat and isinstance(content, dict) else [content]

    def _with_new_id(self, item: Item, file: str | None, record: Record) -> tuple[list[Record], ReadRow]:
        """The definitions that a record needs, and its row."""
        said = self._statement(record)
        op, predicate, needed, stored = said[0], said[3], [], None
        if op == "define":
            self._declarations.note_own(record)
        own = derived = self._derived_id(said, record, item.dated)
        if item.wanted_id is not None and self._keeps_id(item.wanted_id, said, record):
            own = record["id"] = FreshId(item.wanted_id)
        new_id = derived if own is derived else None
        if not op and predicate and (value := record.get("value")) is not None:
            needed = self._declarations.needed(predicate, item, value, said[1:4])
        if not self.is_empty:
            # The id itself is proof: a change of type since then may have made the same row another statement.
            former = self._stored_formerly(item)
            if twins := (self.twins(own) if own != derived else []) or former or self.twins(derived):
                stored, own = twins[0], twins[0]["id"]
                self.known += 1
        is_line = file is not None and not op and "recorded_at" not in record
        return needed, ReadRow(item, file, record, new_id, own if is_line else None, stored)

    def _new_turn(self, item: Item, chat: Chat, record: Record) -> list[Record]:
        """A turn keeps the id that a hook would give it, unless another agent's copy of it has that."""

        def is_own(twin: Record) -> bool:
            return agent_of(twin) == self._agent or not has_subject(twin)

        def own_copy(shared: str) -> tuple[str, list[Record]]:
            if (twins := self.twins(shared)) and not any(map(is_own, twins)):
                twins = self.twins(shared := hex_digest(shared, self._agent, size_bytes=ID_BYTES))
            return shared, twins

        ids = self._forks.ids(chat, record["subject"], item.wordings)
        is_known = any(self._seen.get(hash(one)) or own_copy(one)[1] for one in ids)
        if self._stored_formerly(item) or is_known or self._forks.is_purged(record):
            self.known += 1
            return []
        self._seen.count(hash(record["id"]))
        return [{**record, "id": FreshId(own_copy(record["id"])[0])}]

    def _stored_formerly(self, item: Item) -> list[Record]:
        if item.formerly is None or self.is_empty:
            return []
        try:
            said = self._statement(item.formerly)
            return self.twins(self._derived_id(said, item.formerly, item.dated, is_former=True))
        except Refused:
            return []

    def _statement(self, record: Record) -> tuple[Any, ...]:
        """As `records.statement`, but for a draft, and the same under any schema."""
        if (op := record.get("op")) == "assert":
            op = None
        if op is not None and (op not in ("retract", "propose") or record.get("subject") is None):
            return op, None, None, None, record, None
        subject, predicate, value = record.get("subject"), record.get("predicate"), record.get("value")
        if value is None and "text" in record:
            subject, predicate, value = DEFAULT_SUBJECT if subject is None else subject, NOTE, record["text"]
        if isinstance(value, Untyped):
            value = guess_value(value)
        return (
            op,
            self._agent if record.get("agent") is None else agent_name(record["agent"]),
            text_key(check_name(subject, "subject")),
            None if predicate is None else predicate_name(predicate),
            None if value is None else value_key(check_value(value)),
            record.get("target"),
        )

    def _derived_id(self, said: tuple[Any, ...], record: Record, is_dated: bool, *, is_former: bool = False) -> str:
        """A hash of what a row says, and of how often the file said just that before: cat, dog, cat ends with cat."""
        if is_dated:
            said += (record.get("observed_at"), record.get("valid_to"), record.get("recorded_at"), record.get("thread"))
        try:
            text = orjson.dumps(said, option=orjson.OPT_SORT_KEYS)
        except TypeError:
            raise Refused("the row is not valid Unicode", "save the file as UTF-8", "bad_encoding") from None
        return _row_id(text, self._seen.count(hash(text) ^ is_former))

    def has(self, record: Record) -> bool:
        """Whether an import stored this line of a page."""
        try:
            return not self.is_empty and bool(self.twins(_row_id(orjson.dumps(self._statement(record)), 0)))
        except (Refused, TypeError):
            return False

    def _keeps_id(self, wanted: str, said: tuple[Any, ...], record: Record) -> bool:
        """An exported row keeps its id, so that its own store knows it, unless the row was edited or copied."""
        if self._seen.count(hash(wanted)):
            return False
        try:
            twins = self.twins(check_name(wanted, "id"))
        except Refused:
            return False
        if twins and said[3] and isinstance(record.get("value"), Untyped):
            said = (*said[:4], value_key(check_value(self.schema.read(said[3], record["value"]))), said[5])
        for twin in twins:
            is_purged = twin.get("op") == "erased" and (not has_subject(twin) or agent_of(twin) == said[1])
            if is_purged or statement(twin) == said:
                return True
        return not twins

    def twins(self, record_id: str) -> list[Record]:
        return [] if self.is_empty else self._stored.records(record_id)


class StoredIds:
    """Asks the store for each id, until that has cost as much as copying all its records into a table by id."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._copy: _CopyById | None = None
        records = len(snapshot.recent) + sum(segment.records for segment in snapshot.segments.values())
        self._lookups_left = max(MIN_LOOKUPS_FOR_COPY, records // RECORDS_PER_LOOKUP)

    def records(self, record_id: str) -> list[Record]:
        self._lookups_left -= 1
        if self._lookups_left == 0:
            self._snapshot, self._copy = self._store.read(lambda snapshot: (snapshot, _CopyById(snapshot)))
        found = self._copy.with_id(record_id) if self._copy else None
        if found is None:
            try:
                found = self._snapshot.with_id(record_id)
            except Gone:
                self._snapshot, found = self._store.read(lambda snapshot: (snapshot, snapshot.with_id(record_id)))
        return [record for record in found if record["id"] == record_id]


class _CopyById:
    def __init__(self, snapshot: Snapshot) -> None:
        file, offset = scratch_file(), 0
        finalize(self, file.close)
        self._read, self._places = scratch_reader(file), ScratchTable()  # A line's offset and size, as one number.
        with scratch_space():
            for _, line, record in chain(snapshot.recent, *(one.entries() for one in snapshot.segments.values())):
                key = hash(record["id"])
                is_plain = snapshot.of(record) is record
                if is_plain and len(line) < MAX_LINE_BYTES and self._places.get(key) is None:
                    self._places.put(key, offset * MAX_LINE_BYTES + len(line))
                    offset += file.write(line)
                else:
                    self._places.put(key, _ASK_THE_STORE)
            file.flush()

    def with_id(self, record_id: str) -> list[Record] | None:
        """None for an id that several records have, or one that does not count as it is stored."""
        if (place := self._places.get(hash(record_id))) is None:
            return []
        return None if place == _ASK_THE_STORE else [orjson.loads(self._read(*divmod(place, MAX_LINE_BYTES)))]
