"""The ids of imported rows, which make a second import of them add nothing."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from pail.format.definition import Definition
from pail.format.errors import Refused
from pail.format.hashing import digest, hex_digest
from pail.format.records import DEFAULT_SUBJECT, ID_BYTES, NOTE, Record, agent_of, has_subject, statement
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
from pail.store.exchange.source import Item
from pail.store.reading.store import Store, Warn
from pail.store.writing.batch import FreshId

_CIRCUMSTANCES = ("observed_at", "valid_to", "recorded_at", "thread")


class ReadRow(NamedTuple):
    """An item as a record, or a definition that it needs, or why it is bad."""

    item: Item
    record: Record | Refused
    line: str | None = None  # Of a statement in a named file, the id by which the store knows that line.
    stored: Record | None = None  # What an earlier import, or the store's export, made of the same row.


class RowIds:
    def __init__(self, store: Store, agent: str, warn: Warn) -> None:
        self._store, self._agent = store, agent
        self._snapshot, self.schema, self._declarations = store.read(
            lambda snapshot: (snapshot, snapshot.schema, Declarations(snapshot, warn))
        )
        self.is_empty = not self._snapshot.newest and not self._snapshot.erasures
        self._seen: set[int] = set()  # Hashes of what was said so far, and of the ids that were kept.
        self._repeats: dict[int, int] = {}
        self.read = self.known = 0

    def of(self, items: Iterable[Item]) -> Iterator[ReadRow]:
        for item in items:
            self.read += 1
            if isinstance(item.content, Definition):
                yield from (ReadRow(item, record) for record in self._declarations.stated(item.content))
            elif isinstance(item.content, Refused) and (secret := find_secret(item.content.message)):
                yield ReadRow(item, Refused(f"the row holds what looks like {secret}", "take it out", "secret"))
            elif not isinstance(item.content, dict):
                yield ReadRow(item, item.content)
            else:
                try:
                    rows = self._rows(item, item.content)
                except Refused:
                    # The batch finds the same fault, once it has made sure that its message shows no secret.
                    rows = [ReadRow(item, item.content)]
                yield from rows
        self._seen.clear()
        self._repeats.clear()

    def _rows(self, item: Item, record: Record) -> list[ReadRow]:
        """The definitions that a record needs, and then the record with its id."""
        if record.get("op") == "define":
            self._declarations.note_own(record)
        if record.get("id") is not None:
            return [ReadRow(item, one) for one in (self._new_turn(item, record) if item.is_turn else [record])]
        said = self._statement(record)
        derived = self._derived_id(said, record, item.dated)
        record["id"] = FreshId(self._kept_id(item.wanted_id, said, record) or derived)
        needed = []
        if not said[0] and said[3] and record.get("value") is not None:
            needed = [
                ReadRow(item, one) for one in self._declarations.needed(said[3], item, record["value"], said[1:4])
            ]
        # The id itself is proof: a change of type since then may have made the same row another statement.
        former = self._stored_formerly(item)
        twins = (self.twins(record["id"]) if record["id"] != derived else []) or former or self.twins(derived)
        self.known += bool(twins)
        is_line = item.file is not None and not said[0] and "recorded_at" not in record
        line = str((twins[0] if twins else record)["id"]) if is_line else None
        return [*needed, ReadRow(item, record, line, twins[0] if twins else None)]

    def _new_turn(self, item: Item, record: Record) -> list[Record]:
        """A turn keeps the id that a hook would give it, unless another agent's copy of it has that."""

        def is_own(twin: Record) -> bool:
            return agent_of(twin) == self._agent or not has_subject(twin)

        twins = self.twins(turn_id := record["id"])
        if twins and not any(map(is_own, twins)):
            twins = self.twins(turn_id := hex_digest(turn_id, self._agent, size_bytes=ID_BYTES))
        whole = self.twins(item.whole_reply_id) if item.whole_reply_id else []
        if self._stored_formerly(item) or twins or any(map(is_own, whole)) or hash(turn_id) in self._seen:
            self.known += 1
            return []
        self._seen.add(hash(turn_id))
        return [{**record, "id": FreshId(turn_id)}]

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
        op = None if record.get("op") in (None, "assert") else record["op"]
        if op not in (None, "retract", "propose") or (op and record.get("subject") is None):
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
        identity = [*said, *map(record.get, _CIRCUMSTANCES if is_dated else ())]
        try:
            text = orjson.dumps(identity, option=orjson.OPT_SORT_KEYS)
        except TypeError:
            raise Refused("the row is not valid Unicode", "save the file as UTF-8", "bad_encoding") from None
        key, repeats = hash(text) + is_former, 0
        if key in self._seen:
            repeats = self._repeats[key] = self._repeats.get(key, 0) + 1
        self._seen.add(key)
        return digest(b"import %d %b" % (repeats, text), ID_BYTES).hex()

    def _kept_id(self, wanted: str | None, said: tuple[Any, ...], record: Record) -> str | None:
        """An exported row keeps its id, so that its own store knows it, unless the row was edited or copied."""
        if wanted is None or hash(wanted) in self._seen:
            return None
        self._seen.add(hash(wanted))
        try:
            twins = self.twins(check_name(wanted, "id"))
        except Refused:
            return None
        if twins and said[3] and isinstance(record.get("value"), Untyped):
            said = (*said[:4], value_key(check_value(self.schema.read(said[3], record["value"]))), said[5])
        for twin in twins:
            is_purged = twin.get("op") == "erased" and (not has_subject(twin) or agent_of(twin) == said[1])
            if is_purged or statement(twin) == said:
                return wanted
        return None if twins else wanted

    def twins(self, record_id: str) -> list[Record]:
        if self.is_empty:
            return []
        try:
            found = self._snapshot.with_id(record_id)
        except Gone:
            self._snapshot, found = self._store.read(lambda snapshot: (snapshot, snapshot.with_id(record_id)))
        return [record for record in found if record["id"] == record_id]
