"""What a stored belief rests on: its records, the beliefs that it cites, and the note that it was taken from."""

from collections.abc import Sequence
from typing import Any

from pail.format.beliefs import ACTIVE, Belief
from pail.format.errors import Refused, excerpt
from pail.format.fold import is_erased
from pail.format.records import SHARED, Record, agent_of, observed, statement
from pail.format.times import NEVER
from pail.format.values import Value
from pail.store.view import View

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
        # A fold holds all that its beliefs cite, so one fold serves a whole chain.
        self._holders: dict[int, tuple[Belief, dict[str, list[Belief]]]] = {}

    def _folded(self, record: Record) -> Belief | None:
        view = self._view
        unit = view.unit(agent_of(record), record["subject"], record["predicate"], [record["value"]], past=True)
        holders, said = view.fold(unit).holders, statement(record)[1:5]
        belief = next((b for b in holders.get(record["id"], ()) if statement(b.records[0])[1:5] == said), None)
        if belief:
            self._holders[id(belief)] = belief, holders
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
                    fields["text"] = str(record["value"])[slice(start, end) if has_offsets else slice(None)]
                return fields
        return {**fields, "status": "unavailable"}

    def reasons(self, belief: Belief, above: Sequence[str]) -> list[Belief]:
        """Those that it stands on, or else those that it last stood on. `above` are the ids on the way to it."""
        if not belief.because or (belief.status == ACTIVE and not all(r.get("because") for r in belief.records)):
            return []
        known = belief if id(belief) in self._holders else self._folded(belief.records[0])
        holders = self._holders[id(known)][1] if known else {}
        choices = []
        for record in reversed(belief.records):
            found = [
                [one for one in holders.get(cited, ()) if one.agent in (belief.agent, SHARED) and not is_erased(one)]
                for cited in record.get("because", ())
            ]
            reasons = [min(each, key=lambda one: one.status != ACTIVE) for each in found if each]
            stands = len(reasons) == len(found) and all(one.status == ACTIVE for one in reasons)
            is_circular = any(one.id in above for one in reasons)
            choices.append((stands == (belief.status == ACTIVE), not is_circular, reasons))
        reasons = [one for one in max(choices, key=lambda choice: choice[:2])[2] if one.id not in above]
        self._holders.update((id(one), (one, holders)) for one in reasons)
        return reasons
