"""Import: a format's rows become one batch."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from pail.format.errors import Refused, Remedy, excerpt
from pail.format.records import SHARED, SOURCES, USER_STATED
from pail.store.exchange.adding import Additions
from pail.store.exchange.cells import DATE_ORDERS, DECIMAL_MARKS
from pail.store.exchange.changes import Change
from pail.store.exchange.detection import detect
from pail.store.exchange.following import Following
from pail.store.exchange.formats import jsonl
from pail.store.exchange.json_stream import json_rows
from pail.store.exchange.row_ids import ReadRow, RowIds
from pail.store.exchange.source import Item, Source
from pail.store.exchange.source_names import source_name
from pail.store.reading.store import Store
from pail.store.system import clock
from pail.store.writing.batch import Batch, Loaded, Outcome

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
# These hold a history or definitions, which no edit of the file takes back.
_NOT_FOLLOWED = ("polign", "chat", "schema")
PAGES = ("okf", "markdown")  # Their reader names each page.
ROWS_READ_AHEAD = 64
_T = TypeVar("_T")


class _Counts(NamedTuple):
    format: str
    stored: int  # Records, with the definitions that they need.
    already_stored: int  # Also those that were forgotten or purged since.
    skipped: int  # Bad rows, if they were to be skipped.


class Imported(_Counts, Outcome):
    changes: Sequence[Change] | None = None  # Only with `sync`.

    def as_dict(self) -> dict[str, Any]:
        fields = self._asdict() | self._outcome()
        return fields if self.changes is None else fields | {"changes": [one.as_dict() for one in self.changes]}


def _imported(
    name: str, loaded: Loaded, *, marks: int = 0, known: int = 0, changes: Sequence[Change] | None = None
) -> Imported:
    """`marks` are records that are no rows, and `known` are rows that the batch was not given."""
    result = Imported(name, max(0, loaded.stored - marks), loaded.already_stored + known, loaded.skipped)
    result.write, result.ends, result.ended, result.changes = loaded.write, loaded.ends, loaded.ended, changes
    return result


def import_(
    store: Store,
    agent: str,
    source: Source,
    name: str | None,
    *,
    dry_run: bool,
    skip_bad: bool,
    allow_secret: bool,
    sync: bool = False,
    items: Iterable[Item] | None = None,
) -> Imported:
    """`items` are those of the source that are for this store, if it was read already."""
    spellings = (source.date_order, DATE_ORDERS), (source.decimal, DECIMAL_MARKS)
    for given, choices in ((name, _READERS), (source.said_by, SOURCES), *spellings):
        if given is not None and given not in choices:
            raise Refused(f"{excerpt(given)} is not a choice here", "use " + ", ".join(choices), "bad_format")
    store.check_marker()
    if sync:
        return _sync(store, agent, source, name, items, dry_run=dry_run, skip_bad=skip_bad, allow_secret=allow_secret)
    name = name or detect(source)
    if name == "jsonl" and jsonl.is_whole_store(source):
        if source.said_by:
            raise Refused("the records of a whole store keep their sources", "import it without one", "bad_source")
        if agent != SHARED:
            store.warn(f"this is the export of a whole store, so each record keeps its agent, and none goes to {agent}")
        batch = Batch(store, SHARED, skip_bad=skip_bad, is_export=True)
        is_in_use = store.read(lambda snapshot: bool(snapshot.newest))
        loaded = batch.load(json_rows(source.blocks()), dry_run=dry_run)
        if is_in_use and loaded.stored:
            store.warn("a whole store's records keep their own writes, so no one undo takes this import back")
        return _imported(name, loaded)
    ids = RowIds(store, agent, store.warn)
    rows = _read(store, agent, source, name, ids, items, sync=False)
    additions = Additions(store, agent, source, ids)
    batch = Batch(store, agent, allow_secret=allow_secret, skip_bad=skip_bad)
    loaded = batch.load(_read_ahead(additions.rows(rows)), dry_run=dry_run)
    if not ids.read:
        store.warn(f"{source.name} holds nothing to import")
    if additions.has_changed:
        store.warn(
            f"{source.name} has changed, and an import only adds; to make memory follow it, import it with --sync"
        )
    return _imported(name, loaded, marks=additions.marks, known=ids.known)


def _read_ahead(rows: Iterable[_T]) -> Iterator[_T]:
    """A step that takes many rows in turn keeps its code in the processor's caches, and is a fifth quicker."""
    unread = iter(rows)
    while some := list(islice(unread, ROWS_READ_AHEAD)):
        yield from some


def _read(
    store: Store, agent: str, source: Source, name: str, ids: RowIds, items: Iterable[Item] | None, *, sync: bool
) -> Iterator[ReadRow]:
    if items is None:
        module, function = _READERS[name]
        items = getattr(import_module(f"pail.store.exchange.formats.{module}"), function)(source, ids.schema)
    if source.said_by:
        items = (_said_by(item, source.said_by) for item in items)
    if name in PAGES:
        from pail.store.exchange.known_pages import recognised

        items = recognised(items, store, agent, source, ids, sync=sync)
    is_one_file = source.is_named and name not in (*PAGES, *_NOT_FOLLOWED)
    return ids.of(_read_ahead(items), source_name(source.name) if is_one_file else None)


def _said_by(item: Item, said_by: str) -> Item:
    """A row that says it is not the user's, such as an assistant's turn, keeps its own source."""
    record = item.content
    is_statement = isinstance(record, dict) and record.get("op") in (None, "assert", "propose", "retract")
    if isinstance(record, dict) and is_statement and record.get("source") in (None, USER_STATED):
        return item._replace(content={**record, "source": said_by})
    return item


def _sync(
    store: Store,
    agent: str,
    source: Source,
    name: str | None,
    items: Iterable[Item] | None,
    *,
    dry_run: bool,
    skip_bad: bool,
    allow_secret: bool,
) -> Imported:
    without = Remedy("or import it without {sync}")
    if not source.is_named:
        raise Refused("a stream has no name by which to follow it", ("give a file or a folder", without), "bad_file")
    # A job that runs every hour would repeat the same remarks about the same file.
    remarks: list[str] = []
    source.warn = remarks.append
    is_quiet = False
    try:
        name = name or detect(source)
        if name in _NOT_FOLLOWED or (name == "jsonl" and jsonl.is_whole_store(source)):
            hint = "follow markdown, a table or a list of memories", without
            raise Refused(f"{source.name} is no list of what holds now, so memory cannot follow it", hint, "bad_format")
        ids = RowIds(store, agent, remarks.append)
        rows = list(_read(store, agent, source, name, ids, items, sync=True))
        plan = store.read(lambda snapshot: Following(snapshot, clock.now(), agent, source, rows, allow_secret))
        remarks += plan.remarks
        if is_quiet := not plan.rows:
            nothing = Loaded(0, 0, 0)
            nothing.ends = 0 if dry_run else None
            return _imported(name, nothing, known=ids.known, changes=[])
    finally:
        for remark in [] if is_quiet else remarks:
            store.warn(remark)
    # `Following` has looked for secrets, and a line that is stored again was admitted before.
    loaded = Batch(store, agent, allow_secret=True, skip_bad=skip_bad).load(plan.rows, dry_run=dry_run)
    return _imported(name, loaded, marks=plan.marks, known=ids.known - plan.restated, changes=plan.changes)
