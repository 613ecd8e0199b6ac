"""The records of a slot that no value leads to: retractions of all values or by id, reviews, and stubs."""

from collections.abc import Collection, Iterable

from pail.format.records import Record
from pail.format.segment import terms
from pail.store.reading.snapshot import Snapshot, Span


class Valueless:
    """If they lie in more than `most_blocks`, those with a target are looked up by it and not all read."""

    def __init__(self, snapshot: Snapshot, agent: str, predicate: str, prefix: str, most_blocks: int) -> None:
        self._snapshot, self._prefix = snapshot, prefix
        self._all = [Span(terms.valueless_term(agent, predicate))]
        is_indexed = all(segment.has_target_terms for segment in snapshot.segments.values())
        self._are_many = is_indexed and snapshot.count_blocks(self._all, prefix) > most_blocks
        self._by_target: dict[str | None, list[Record]] = {}
        for record in self._find([Span(terms.wide_term(agent, predicate))] if self._are_many else self._all):
            self._by_target.setdefault(record.get("target"), []).append(record)

    def _find(self, spans: list[Span]) -> list[Record]:
        return [r for _, _, r in self._snapshot.find(spans, self._prefix) if "value" not in r or "target" in r]

    def all(self) -> list[Record]:
        return self._find(self._all)

    def bearing_on(self, stated: Iterable[Record]) -> list[Record]:
        """Those with no target, those that name one of `stated`, and in turn those that name any of these.

        The others must stay out: a fold would follow each to what replaced its target, and so read every correction.
        """
        records = list(self._by_target.get(None, ()))
        known = ids = {record["id"] for record in (*stated, *records)}
        while ids:
            naming = self._naming(ids)
            records += naming
            ids = {record["id"] for record in naming} - known
            known = known | ids
        return records

    def _naming(self, ids: Collection[str]) -> list[Record]:
        if self._are_many:
            spans = [Span(terms.target_term(one)) for one in ids]
            return [r for _, _, r in self._snapshot.find(spans, self._prefix, only=lambda r: r.get("target") in ids)]
        return [record for one in ids for record in self._by_target.get(one, ())]
