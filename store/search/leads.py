"""From a record that matched to the belief that is returned for it."""

from pail.format.beliefs import Belief
from pail.format.records import NOTE, Record, agent_of
from pail.format.times import NEVER
from pail.format.values import text_key, value_key
from pail.store.reading.view import View


class Leads:
    def __init__(self, view: View) -> None:
        self._view = view
        self._held: dict[object, list[Belief]] = {}

    def holding(self, record: Record) -> Belief | None:
        """Its own belief if that holds, or else what holds in its place."""
        view, slot = self._view, (agent_of(record), text_key(record["subject"]), record["predicate"])
        if record.get("valid_to", NEVER) <= view.horizon:
            return None  # If it was renewed, the record that did so matches too.
        is_own_belief = slot[2] == NOTE and "thread" in record
        if not is_own_belief and view.units.is_long(*slot):
            # A value that was stated over and over is looked up once, from the end of its slot.
            key = slot, value_key(record["value"]) if view.schema.holds_many(slot[2]) else None
            if key not in self._held:
                self._held[key] = view.beliefs(*slot, [record["value"]] if key[1] else [])
            for belief in self._held[key]:
                if value_key(belief.value) == value_key(record["value"]) and not (slot[2] == NOTE and belief.thread):
                    return belief
        return view.holding_in_place_of(record)
