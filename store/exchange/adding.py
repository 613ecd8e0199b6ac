"""A plain import, which only adds. It notes which file has each line, so that memory can follow the file later."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT, Record, agent_of, key_prefix
from pail.format.values import agent_name
from pail.store.exchange.row_ids import ReadRow, RowIds
from pail.store.exchange.source import Source
from pail.store.exchange.source_lines import Line, Lines, Place, assertion, holds, line_of
from pail.store.exchange.source_names import folder_name
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.writing.batch import FreshId, Row

# How far it looks for lines that are gone, only to say so.
MAX_SUBJECTS_CHECKED, MAX_RECORDS_CHECKED = 200, 50_000


class Additions:
    def __init__(self, store: Store, agent: str, source: Source, ids: RowIds) -> None:
        self._store, self._agent, self._ids = store, agent, ids
        self._folder = folder_name(source.name) if source.is_folder else None
        self._subjects: set[str] = set()  # Their key prefixes.
        self._files: set[str] = set()
        self._lines: set[int] = set()  # Hashes of their places.
        self.marks = 0
        self.has_changed = False  # In a way that an import does not follow.

    def rows(self, read: Iterable[ReadRow]) -> Iterator[Row]:
        for row in read:
            if row.line and row.item.file and isinstance(row.record, dict):
                line = Line(Place(self._agent, row.item.file, row.line), self._folder, row.line)
                yield from ((row.item.place, record) for record in self._records(row, row.record, line))
            elif row.stored is None:
                yield row.item.place, row.record
        if self._subjects and not self.has_changed:
            self.has_changed = self._store.view(self._differs)

    def _records(self, row: ReadRow, record: Record, line: Line) -> Iterator[Record]:
        agent = self._agent if record.get("agent") is None else agent_name(record["agent"])
        if not self._ids.is_empty:
            self._files.add(line.place.file)
            self._lines.add(hash(line.place))
            if len(self._subjects) < MAX_SUBJECTS_CHECKED:
                self._subjects.add(key_prefix(agent, record.get("subject") or DEFAULT_SUBJECT))
        if row.item.wanted_id:  # An exported belief comes back with the meta that it had.
            if row.stored is None:
                self.has_changed |= any(agent_of(twin) == agent for twin in self._twins(row.item.wanted_id))
                yield record
        elif row.stored is None:
            own = record.get("meta")
            yield record | {"meta": line.meta(agent, own, is_first=True)} if isinstance(own, dict | None) else record
        elif (first := line_of(row.stored)) and first.place != line.place and not self._twins(line.word_id):
            self.marks += 1
            yield line.mark(row.stored) | {"id": FreshId(line.word_id)}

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
                place.file in self._files or lines.is_in(place.file, self._folder)
            )
            if is_ours and line.is_there != (hash(place) in self._lines):
                record = assertion(view, line.record_id)
                if record and holds(view.belief_of(record)) == line.is_there:
                    return True
        return False
