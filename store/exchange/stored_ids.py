"""Finding the stored records that have the ids of an import's rows."""

from itertools import chain

from pail.format.records import Record
from pail.store.backends.interface import Gone
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.system.scratch_table import Sieve

# About as many records can be read in a row in the time that it takes to look for one id.
RECORDS_PER_LOOKUP = 4
MIN_MISSES_FOR_SIEVE = 1000


class StoredIds:
    """Once the ids that were not found have cost as much as reading the whole store, it does that, and sifts."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._sieve: Sieve | None = None
        records = len(snapshot.recent) + sum(segment.records for segment in snapshot.segments.values())
        self._misses_left = max(MIN_MISSES_FOR_SIEVE, records // RECORDS_PER_LOOKUP)

    def records(self, record_id: str) -> list[Record]:
        if self._sieve and not self._sieve.may_hold(hash(record_id)):
            return []
        try:
            found = self._snapshot.with_id(record_id)
        except Gone:
            self._snapshot, found = self._store.read(lambda snapshot: (snapshot, snapshot.with_id(record_id)))
        if not found:
            self._misses_left -= 1
            if self._misses_left == 0:
                self._snapshot, self._sieve = self._store.read(lambda snapshot: (snapshot, _sieve_of(snapshot)))
        return [record for record in found if record["id"] == record_id]


def _sieve_of(snapshot: Snapshot) -> Sieve:
    sieve, entries = Sieve(), chain(snapshot.recent, *(segment.entries() for segment in snapshot.segments.values()))
    sieve.update(hash(record["id"]) for _, _, record in entries)
    return sieve
