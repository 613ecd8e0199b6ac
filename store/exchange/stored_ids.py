"""Finding the stored records that have the ids of an import's rows."""

from itertools import chain
from weakref import finalize

import orjson

from pail.format.records import MAX_LINE_BYTES, Record
from pail.store.backends.interface import Gone
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.system.scratch import scratch_file, scratch_reader, scratch_space
from pail.store.system.scratch_table import ScratchTable

# About as many records can be copied in the time that it takes to find one in a segment.
RECORDS_PER_LOOKUP = 8
MIN_LOOKUPS_FOR_COPY = 1000
_ASK_THE_STORE = -1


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
