"""The records that are in no segment yet. A team's memory has thousands, so each way in is built only when used."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from pail.format.records import Entry, Record, agent_of, cited_ids, has_subject, key_range, short_id
from pail.format.segment import terms

# About as many as a block of a segment holds.
RECORDS_PER_BLOCK = 100

_Postings = dict[int, list[tuple[float, Entry]]]


class RecentIndex:
    """The look-ups that a segment has on disk, for sorted entries in memory."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._postings: dict[tuple[str, str, bool], _Postings] = {}

    def _positions(self, low: str, high: str) -> tuple[int, int]:
        return bisect_left(self._entries, (low,)), bisect_left(self._entries, (high,))

    def between(self, low: str, high: str) -> list[Entry]:
        start, stop = self._positions(low, high)
        return self._entries[start:stop]

    def blocks_spanned(self, prefix: str) -> int:
        """How many blocks the records under `prefix` would fill."""
        start, stop = self._positions(*key_range(prefix))
        return (stop - start) // RECORDS_PER_BLOCK

    def with_id(self, record_id: str) -> Sequence[Record]:
        """Those whose ids have the same short form."""
        return self._by_short_id.get(short_id(record_id), ())

    def citing(self, record_id: str) -> Sequence[Record]:
        return self._by_cited_id.get(record_id, ())

    def targeting(self, record_id: str) -> Sequence[Record]:
        return self._by_target.get(record_id, ())

    def with_posting(self, first_key: str, stop_key: str, term: int, low: float, high: float) -> list[Entry]:
        """Those in a range of keys with a posting of `term` from `low` to `high`."""
        # The postings that a whole column shares cost the most to work out, and few questions need them.
        is_shared = term in self._column_terms
        key = first_key, stop_key, is_shared
        if key not in self._postings:
            found: _Postings = {}
            for entry in self.between(first_key, stop_key):
                postings = terms.statement_postings([entry[2]]) if is_shared else terms.own_postings(entry[2])
                for each, order in postings:
                    found.setdefault(each, []).append((order, entry))
            self._postings[key] = found
        return [entry for order, entry in self._postings[key].get(term, ()) if low <= order <= high]

    @cached_property
    def _column_terms(self) -> set[int]:
        columns = {(agent_of(record), record.get("predicate", "")) for _, _, record in self._entries}
        return {term for column in columns for term in terms.column_terms(*column)}

    @cached_property
    def _by_short_id(self) -> dict[str, list[Record]]:
        return self._grouped(lambda record: [short_id(record["id"])])

    @cached_property
    def _by_cited_id(self) -> dict[str, list[Record]]:
        return self._grouped(lambda record: dict.fromkeys(cited_ids(record)))

    @cached_property
    def _by_target(self) -> dict[str, list[Record]]:
        return self._grouped(lambda r: [r["target"]] if "target" in r and "op" in r and has_subject(r) else ())

    def _grouped(self, keys_of: Callable[[Record], Iterable[str]]) -> dict[str, list[Record]]:
        groups: dict[str, list[Record]] = {}
        for _, _, record in self._entries:
            for key in keys_of(record):
                groups.setdefault(key, []).append(record)
        return groups
