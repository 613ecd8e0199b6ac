"""What a stored belief rests on: its records, the beliefs that it cites, and the note that it was taken from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Refused, excerpt
from pail.format.fold import is_erased
from pail.format.records import SHARED, Record, agent_of, observed
from pail.format.times import NEVER
from pail.format.values import Value
from pail.store.reading.view import View

_ENDINGS = {
    "replaced": "it was replaced",
    "retracted": "it was forgotten",
    "expired": "it expired",
    "unsupported": "it lost its reasons",
    "outdated": "a fact that was taken from it ended",
}


class Grounds:
    def __init__(self, view: View, agents: Sequence[str]) -> None:
        self._view, self._agents = view, agents
        # By identity, since ids may clash. Holding the belief keeps its identity from being reused.
        self._citations: dict[int, tuple[Belief, _Citations]] = {}

    def _folded(self, record: Record) -> Belief | None:
        view = self._view
        unit = view.unit(agent_of(record), record["subject"], record["predicate"], [record["value"]], past=True)
        if belief := (fold := view.fold(unit)).belief_of(record):
            self._citations[id(belief)] = belief, _Citations(fold.holders)
        return belief

    def named(self, given: str) -> tuple[Record, Belief | None]:
        """The statement that an id names, and the belief that it is part of, held or ended."""
        view = self._view
        record = view.record_named(given, self._agents)
        if record.get("op", "propose") != "propose" or "value" not in record:
            raise Refused("that id names a retraction or a review", "take an id from `pail recall`", "unknown_id")
        if observed(record) > (view.as_of or NEVER) or record["recorded_at"] > (view.known_at or NEVER):
            raise Refused(f"{excerpt(given)} was not yet stated at that time", "give a later time", "unknown_id")
        return record, self._folded(record)

    def last_ended(self, subject: str, predicate: str, value: Value) -> Belief | None:
        beliefs = [
            b for agent in self._agents for b in self._view.beliefs(agent, subject, predicate, [value], past=True)
        ]
        return max((b for b in beliefs if b.status != ACTIVE), key=lambda b: b.ended_at or "", default=None)

    def ending(self, belief: Belief) -> str:
        return f"{_ENDINGS.get(belief.status, 'it ended')} at {(belief.ended_at or '')[:19]}Z"

    def details(self, belief: Belief) -> dict[str, Any]:
        fields = belief.as_dict()
        shown = ("id", "agent", "source", "since", "valid_to", "status", "ended_at", "because")
        details = {name: fields[name] for name in shown if name in fields}
        details["recorded_at"] = belief.records[0]["recorded_at"]
        if belief.status != ACTIVE:
            details["reason"] = self.ending(belief)
            if belief.successor and not is_erased(belief.successor):
                details["replaced_by"] = belief.successor.id
        if belief.evidence:
            details["evidence"] = self._evidence(belief, belief.evidence)
        return details

    def _evidence(self, belief: Belief, evidence: dict[str, Any]) -> dict[str, Any]:
        """With the quoted text, unless the note was forgotten or purged."""
        start, end = evidence.get("start"), evidence.get("end")
        has_offsets = isinstance(start, int) and isinstance(end, int)
        fields = {"id": evidence["id"], **({"start": start, "end": end} if has_offsets else {})}
        for record in self._view.snapshot.with_id(evidence["id"]):
            is_readable = "op" not in record and agent_of(record) in (belief.agent, SHARED)
            if is_readable and record["recorded_at"] <= (self._view.known_at or NEVER):
                # A fact may be dated before the note that tells of it.
                timeless = View(self._view.snapshot, self._view.now, None, self._view.known_at)
                note = (timeless if self._view.as_of else self._view).belief_of(record)
                fields["status"] = note.status if note else "unavailable"
                # An outdated note holds something that has ended, so only a quoted part of it may be shown.
                if note and not note.forgotten and (has_offsets or note.status == ACTIVE):
                    fields["text"] = str(record["value"])[start:end] if has_offsets else str(note.value)
                return fields
        return {**fields, "status": "unavailable"}

    def reasons(self, belief: Belief) -> list[Belief]:
        """Those that it stands on, or else those that it last stood on."""
        if not belief.because:
            return []
        known = belief if id(belief) in self._citations else self._folded(belief.records[0])
        if known is None:
            return []
        citations = self._citations[id(known)][1]
        reasons = citations.basis.get(id(known))
        if reasons is None:
            cited = next(record["because"] for record in reversed(known.records) if record.get("because"))
            reasons = [reason for one in cited for reason in citations.named(known, one)]
        self._citations.update((id(reason), (reason, citations)) for reason in reasons)
        return reasons


class _Citations:
    """Those of one fold. A fold holds all that its beliefs cite, so one serves a whole chain."""

    def __init__(self, holders: dict[str, list[Belief]]) -> None:
        self._holders = holders

    def named(self, belief: Belief, cited: str) -> list[Belief]:
        return [b for b in self._holders.get(cited, ()) if b.agent in (belief.agent, SHARED) and not is_erased(b)]

    @cached_property
    def basis(self) -> dict[int, list[Belief]]:
        """For each belief that holds, reasons that were shown to stand before it, so that none is circular."""
        queue = list({id(b): b for beliefs in self._holders.values() for b in beliefs if b.status == ACTIVE}.values())
        dependents: dict[str, list[Belief]] = {}
        for belief in queue:
            for cited in belief.because:
                dependents.setdefault(cited, []).append(belief)
        basis: dict[int, list[Belief]] = {}
        for belief in queue:
            for record in () if id(belief) in basis else sorted(belief.records, key=lambda r: bool(r.get("because"))):
                standing = [[b for b in self.named(belief, one) if id(b) in basis] for one in record.get("because", ())]
                if all(standing):
                    basis[id(belief)] = [reasons[0] for reasons in standing]
                    queue += [dependent for own in belief.records for dependent in dependents.get(own["id"], ())]
                    break
        return basis
