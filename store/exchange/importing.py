"""Import: a format's rows become one batch, with ids that make a second import of them add nothing."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any, NamedTuple

import orjson

from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.hashing import digest, hex_digest
from pail.format.records import DEFAULT_SUBJECT, ID_BYTES, NOTE, SHARED, Record, agent_of, has_subject, statement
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
from pail.store.exchange.dates import DATE_ORDERS
from pail.store.exchange.declaring import Declarations
from pail.store.exchange.detection import detect
from pail.store.exchange.formats import jsonl
from pail.store.exchange.json_stream import json_rows
from pail.store.exchange.numbers import DECIMAL_MARKS
from pail.store.exchange.source import Item, Source
from pail.store.exchange.source_names import from_file, source_name
from pail.store.reading.store import Store
from pail.store.writing.batch import Batch, FreshId, Row

# Each format's module, and its function from a source and the store's schema to items.
_READERS = {
    "jsonl": ("jsonl", "read"),
    "csv": ("csv_file", "read"),
    "tsv": ("csv_file", "read"),
    "okf": ("markdown", "read_bundle"),
    "markdown": ("markdown", "read"),
    "mcp": ("mcp_memory", "read"),
    "mem0": ("mem0", "read"),
    "agnt": ("agnt", "read"),
    "polign": ("polign", "read"),
    "lemmalog": ("lemmalog", "read"),
    "chat": ("chats", "read"),
    "schema": ("definitions_file", "read"),
}
# Rows of these formats are marked with their file. Pages mark their own, and the other formats spell out their meta.
_MARKED_WITH_FILE = ("mcp", "mem0", "agnt", "lemmalog")
_CIRCUMSTANCES = ("observed_at", "valid_to", "recorded_at", "thread")


class Imported(NamedTuple):
    format: str
    stored: int  # Records, with the definitions that they need.
    already_stored: int  # Also those that were forgotten or purged since.
    skipped: int  # Bad rows, if they were to be skipped.

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def import_(
    store: Store, agent: str, source: Source, name: str | None, *, dry_run: bool, skip_bad: bool, allow_secret: bool
) -> Imported:
    for given, choices in ((name, _READERS), (source.date_order, DATE_ORDERS), (source.decimal, DECIMAL_MARKS)):
        if given is not None and given not in choices:
            raise Refused(f"{excerpt(given)} is not a choice here", "use " + ", ".join(choices), "bad_format")
    store.check_marker()
    name = name or detect(source)
    if name == "jsonl" and jsonl.is_whole_store(source):
        if agent != SHARED:
            store.warn(f"this is the export of a whole store, so each record keeps its agent, and none goes to {agent}")
        batch = Batch(store, SHARED, skip_bad=skip_bad, is_export=True)
        return Imported(name, *batch.load(json_rows(source.blocks()), dry_run=dry_run))
    module, function = _READERS[name]
    rows = _Rows(store, agent)
    items = getattr(import_module(f"pail.store.exchange.formats.{module}"), function)(source, rows.schema)
    if name in _MARKED_WITH_FILE and source.is_named:
        items = from_file(items, source_name(source.name))
    loaded = Batch(store, agent, allow_secret=allow_secret, skip_bad=skip_bad).load(rows.of(items), dry_run=dry_run)
    if not rows.read:
        store.warn(f"{source.name} holds nothing to import")
    return Imported(name, loaded.stored, loaded.already_stored + rows.known, loaded.skipped)


class _Rows:
    def __init__(self, store: Store, agent: str) -> None:
        self._store, self._agent = store, agent
        self._snapshot, self.schema, self._declarations = store.read(
            lambda snapshot: (snapshot, snapshot.schema, Declarations(snapshot, store.warn))
        )
        self._is_empty = not self._snapshot.newest and not self._snapshot.erasures
        self._seen: set[int] = set()  # Hashes of what was said so far, and of the ids that were kept.
        self._repeats: dict[int, int] = {}
        self.read = self.known = 0

    def of(self, items: Iterable[Item]) -> Iterator[Row]:
        for item in items:
            self.read += 1
            if isinstance(item.content, Definition):
                yield from ((item.place, record) for record in self._declarations.stated(item.content))
            elif isinstance(item.content, Refused) and (secret := find_secret(item.content.message)):
                yield item.place, Refused(f"the row holds what looks like {secret}", "take it out", "secret")
            elif not isinstance(item.content, dict):
                yield item.place, item.content
            else:
                try:
                    records = self._records(item, item.content)
                except Refused:
                    # The batch finds the same fault, once it has made sure that its message shows no secret.
                    records = [item.content]
                yield from ((item.place, record) for record in records)
        self._seen.clear()
        self._repeats.clear()

    def _records(self, item: Item, record: Record) -> list[Record]:
        """The definitions that a record needs, and then the record with its id, unless the store has had it."""
        if record.get("op") == "define":
            self._declarations.note_own(record)
        if record.get("id") is not None:
            return self._new_turn(item, record) if item.is_turn else [record]
        said = self._statement(record)
        derived = self._derived_id(said, record, item.dated)
        record["id"] = FreshId(self._kept_id(item.wanted_id, said, record) or derived)
        needed = []
        if not said[0] and said[3] and record.get("value") is not None:
            needed = list(self._declarations.needed(said[3], item, record["value"], said[1:4]))
        # The id itself is proof: a change of type since then may have made the same row another statement.
        is_known = self._was_stored_formerly(item) or self._twins(derived)
        if is_known or (record["id"] != derived and self._twins(record["id"])):
            self.known += 1
            return needed
        return [*needed, record]

    def _new_turn(self, item: Item, record: Record) -> list[Record]:
        """A turn keeps the id that a hook would give it, unless another agent's copy of it has that."""

        def is_own(twin: Record) -> bool:
            return agent_of(twin) == self._agent or not has_subject(twin)

        twins = self._twins(turn_id := record["id"])
        if twins and not any(map(is_own, twins)):
            twins = self._twins(turn_id := hex_digest(turn_id, self._agent, size_bytes=ID_BYTES))
        whole = self._twins(item.whole_reply_id) if item.whole_reply_id else []
        if self._was_stored_formerly(item) or twins or any(map(is_own, whole)) or hash(turn_id) in self._seen:
            self.known += 1
            return []
        self._seen.add(hash(turn_id))
        return [{**record, "id": FreshId(turn_id)}]

    def _was_stored_formerly(self, item: Item) -> bool:
        if item.formerly is None or self._is_empty:
            return False
        try:
            said = self._statement(item.formerly)
            return bool(self._twins(self._derived_id(said, item.formerly, item.dated, is_former=True)))
        except Refused:
            return False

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
            twins = self._twins(check_name(wanted, "id"))
        except Refused:
            return None
        if twins and said[3] and isinstance(record.get("value"), Untyped):
            said = (*said[:4], value_key(check_value(self.schema.read(said[3], record["value"]))), said[5])
        for twin in twins:
            is_purged = twin.get("op") == "erased" and (not has_subject(twin) or agent_of(twin) == said[1])
            if is_purged or statement(twin) == said:
                return wanted
        return None if twins else wanted

    def _twins(self, record_id: str) -> list[Record]:
        if self._is_empty:
            return []
        try:
            found = self._snapshot.with_id(record_id)
        except Gone:
            self._snapshot, found = self._store.read(lambda snapshot: (snapshot, snapshot.with_id(record_id)))
        return [record for record in found if record["id"] == record_id]
