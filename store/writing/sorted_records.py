"""Any number of finished records, put in the order of a file in bounded memory."""

from collections.abc import Iterator

import orjson

from pail.format.records import Entry, Record, sort_key, to_line
from pail.store.reading.snapshot import merge_entries
from pail.store.system.scratch import Sorter, sortable, unsortable


class SortedRecords:
    def __init__(self) -> None:
        self._sorter = Sorter()
        self.count = 0

    def add(self, record: Record) -> None:
        self._sorter.add(sortable(sort_key(record)) + to_line(record))
        self.count += 1

    def entries(self) -> Iterator[Entry]:
        parts = (item.partition(b"\0") for item in self._sorter)
        return merge_entries([((unsortable(key), line, orjson.loads(line)) for key, _, line in parts)])
