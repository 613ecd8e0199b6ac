"""From a record that matched to the belief that is returned for it."""

from collections.abc import Sequence

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import NOTE, Record, agent_of, observed
from pail.format.times import NEVER, Time
from pail.format.values import text_key, value_key
from pail.store.reading.view import View


class HitBeliefs:
    """`spans` are the past times that the question is about. With `past`, what held then is returned as it is."""

    def __init__(self, view: View, spans: Sequence[tuple[Time, Time]] = (), *, past: bool = False) -> None:
        self._view, self._past = view, past
        # With a time of its own, the view already says what held then.
        self._spans = [] if view.as_of or view.known_at else spans
        self._then: dict[object, list[Belief]] = {}
        self.hidden: set[str] = set()  # The ids of the records that would have led to an ended belief.
        self._held: dict[object, list[Belief]] = {}

    def beliefs(self, record: Record) -> list[Belief]:
        then = self._held_then(record) if self._spans else []
        if then and self._past:
            return then
        if any(belief.status != ACTIVE for belief in then):
            self.hidden.add(record["id"])
        if (belief := self._holding(record)) is None:
            return []
        corrections = (self._view.last_of(part) for part in belief.ended_parts if belief.stated == record["value"])
        return [belief, *filter(None, corrections)]

    def _held_then(self, record: Record) -> list[Belief]:
        """Its own belief if that held at the time, and for a one-valued fact the others that did. The latest first."""
        view, slot = self._view, (agent_of(record), text_key(record["subject"]), record["predicate"])
        found = [view.belief_of(record)] if any(observed(record) <= end for _, end in self._spans) else []
        if not view.schema.holds_many(slot[2]):
            if slot not in self._then:
                views = (View(view.snapshot, view.now, min(time, view.now)) for span in self._spans for time in span)
                held = (view.belief_of(belief.records[0]) for each in views for belief in each.beliefs(*slot))
                self._then[slot] = [belief for belief in held if belief]
            found += self._then[slot]
        kept = {belief.id: belief for belief in found if belief and self._held_in_a_span(belief)}
        return sorted(kept.values(), key=lambda belief: belief.since, reverse=True)

    def _held_in_a_span(self, belief: Belief) -> bool:
        """What was forgotten or erased is not brought back by a question."""
        if belief.forgotten or belief.status not in (ACTIVE, "replaced", "expired"):
            return False
        return any(belief.since <= end and start < (belief.ended_at or NEVER) for start, end in self._spans)

    def _holding(self, record: Record) -> Belief | None:
        """Its own belief if that holds, or else what holds in its place."""
        view, slot = self._view, (agent_of(record), text_key(record["subject"]), record["predicate"])
        if record.get("valid_to", NEVER) <= view.horizon:
            return None  # If it was renewed, the record that did so matches too.
        if slot[2] != NOTE and view.units.is_long(*slot):
            # A value that was stated over and over is looked up once, from the end of its slot.
            key = slot, value_key(record["value"]) if view.schema.holds_many(slot[2]) else None
            if key not in self._held:
                self._held[key] = view.beliefs(*slot, [record["value"]] if key[1] else [])
            for belief in self._held[key]:
                if value_key(belief.stated) == value_key(record["value"]):
                    return belief
            if view.is_left_behind(record):
                return None  # It ended so many changes ago that it no longer leads to today's value.
        return view.holding_in_place_of(record)
