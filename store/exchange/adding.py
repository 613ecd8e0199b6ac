"""A plain import, which only adds. It notes which file has each line, so that memory can follow the file later."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT, Record, agent_of, key_prefix
from pail.format.values import agent_name
from pail.store.exchange.row_ids import ReadRow, RowIds
from pail.store.exchange.source import Source
from pail.store.exchange.source_lines import Line, Lines, Place, assertion, holds, line_of, own_meta, source_meta
from pail.store.exchange.source_names import folder_names
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system.scratch_table import ScratchTable
from pail.store.writing.batch import FreshId, Row

# How far it looks for lines that are gone, only to say so.
MAX_SUBJECTS_CHECKED, MAX_RECORDS_CHECKED = 200, 50_000


class Additions:
    def __init__(self, store: Store, agent: str, source: Source, ids: RowIds) -> None:
        self._store, self._agent, self._ids = store, agent, ids
        self._folders = folder_names(source.name) if source.is_folder else []
        self._folder = next(iter(self._folders), None)
        self._subjects: set[str] = set()  # Their key prefixes.
        self._files: set[str] = set()
        self._lines = ScratchTable()  # Hashes of the places of those that the store has.
        self._source_meta = lru_cache(maxsize=64)(lambda file, owner: source_meta(agent, file, self._folder, owner))
        self.marks = 0
        self.has_changed = False  # In a way that an import does not follow.

    def rows(self, read: Iterable[ReadRow]) -> Iterator[Row]:
        for row in read:
            record, source = row.record, None
            if isinstance(record, dict) and row.line and row.file:
                agent = self._agent if record.get("agent") is None else agent_name(record["agent"])
                if not self._ids.is_empty:
                    self._files.add(row.file)
                    if len(self._subjects) < MAX_SUBJECTS_CHECKED:
                        self._subjects.add(key_prefix(agent, record.get("subject") or DEFAULT_SUBJECT))
                if row.stored is not None:
                    place = Place(self._agent, row.file, row.line)
                    self._lines.put(hash(place), 1)
                    if not row.item.wanted_id and (mark := self._mark(place, row.stored)):
                        yield row.item.place, mark
                elif row.item.wanted_id:  # An exported belief comes back with the meta that it had.
                    self.has_changed |= any(agent_of(twin) == agent for twin in self._twins(row.item.wanted_id))
                else:
                    source = self._source_meta(row.file, agent)
                    if "meta" in record and isinstance(record["meta"], dict):
                        record["meta"] = own_meta(record["meta"])
            if row.stored is None:
                yield row.item.place, record, row.new_id, source
        if self._subjects and not self.has_changed:
            self.has_changed = self._store.view(self._differs)

    def _mark(self, place: Place, stored: Record) -> Record | None:
        """That this file has a line too, which first came from another."""
        if (first := line_of(stored)) is None or first.place == place:
            return None
        line = Line(place, self._folder, place.line)
        if self._twins(line.word_id):
            return None
        self.marks += 1
        return line.mark(stored) | {"id": FreshId(line.word_id)}

    def _twins(self, record_id: str) -> list[Record]:
        try:
            return self._ids.twins(record_id)
        except (Refused, UnicodeError):
            return []

    def _differs(self, view: View) -> bool:
        entries = chain.from_iterable(map(view.snapshot.scan, sorted(self._subjects)))
        records = [record for _, _, record in islice(entries, MAX_RECORDS_CHECKED)]
        lines = Lines(records)
        for place, line in lines.last.items():
            is_ours = place.importer == self._agent and (
                place.file in self._files or lines.is_in(place.file, self._folders)
            )
            if is_ours and line.is_there != bool(self._lines.get(hash(place))):
                record = assertion(view, line.record_id)
                if record and holds(view.belief_of(record)) == line.is_there:
                    return True
        return False
