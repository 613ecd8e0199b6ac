"""Keeping later records tied to a belief when the record by which they name it is undone.

A reason, and the target of a retraction, name the newest record of a belief. If that only confirmed it, then without
its write they would have named the one before.
"""

from collections.abc import Iterator

from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, Record, agent_of, fold_order, has_subject, observed
from pail.format.segment import terms
from pail.format.times import later
from pail.format.writes import as_copy
from pail.store.reading.snapshot import Snapshot, Span
from pail.store.reading.view import View

# For more assertions than this, one look at all the records that name another is quicker than a look for each.
MAX_LOOKUPS = 1000


class Repointing:
    def __init__(self, before: View, after: Snapshot) -> None:
        self._before, self._after = before, after
        self._ids: list[str] = []
        self._columns: set[tuple[str, str]] = set()

    def note_undone(self, assertion: Record) -> None:
        self._columns.add((agent_of(assertion), assertion["predicate"]))
        if len(self._ids) <= MAX_LOOKUPS:
            self._ids.append(assertion["id"])

    def records(self) -> Iterator[Record]:
        for record in self._naming():
            if record.get("op") == "retract" and "target" in record:
                if (target := self._instead_of(record["target"])) != record["target"]:
                    own_id = hex_digest(record["id"], target, size_bytes=ID_BYTES)
                    yield as_copy(record) | {"id": own_id, "target": target}
            elif record.get("op") in (None, "propose") and "because" in record:
                reasons = list(map(self._instead_of, record["because"]))
                if reasons != record["because"] and record == min(self._after.with_id(record["id"]), key=fold_order):
                    # Of two records with one id and one statement, the earlier counts.
                    times = {"observed_at": observed(record), "recorded_at": later(record["recorded_at"], -1)}
                    yield as_copy(record) | times | {"because": reasons}

    def _naming(self) -> Iterator[Record]:
        """The records that stay, and may name one that is undone."""
        after = self._after
        if len(self._ids) <= MAX_LOOKUPS and all(segment.has_target_terms for segment in after.segments.values()):
            spans = [Span(term(one)) for one in self._ids for term in (terms.target_term, terms.cites_term)]
        else:
            spans = [Span(terms.valueless_term(*column)) for column in self._columns]
            spans += [Span(terms.citing_term(agent)) for agent in after.agents()]
        return (record for _, _, record in after.find(spans) if has_subject(record)) if self._ids else iter(())

    def _instead_of(self, named: str) -> str:
        for record in () if self._after.with_id(named) else self._before.snapshot.with_id(named):
            belief = self._before.belief_of(record)
            for earlier in reversed(belief.records if belief else ()):
                if fold_order(earlier) < fold_order(record) and self._after.counts(earlier):
                    return str(earlier["id"])
        return named
