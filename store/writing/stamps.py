"""Stamping a new record: its times put it after what it changes, and its `saw` says what its writer had seen."""

from collections.abc import Sequence

from pail.format.records import Record, agent_of, changes_slot, has_subject, observed, starts_later
from pail.format.schema import Schema, related
from pail.format.times import Time, later, to_seconds
from pail.store.reading.view import View

MAX_SAW = 8
CLOCK_WARNING_S = 300


def _focus(view: View, record: Record) -> Record:
    """The stored record that this one targets, or else itself."""
    targets = view.snapshot.with_id(record["target"]) if "target" in record else ()
    return next((r for r in targets if has_subject(r) and agent_of(r) == agent_of(record)), record)


def records_near(view: View, record: Record, *, past: bool = False) -> list[Record]:
    """The stored records that decide what a new one changes."""
    if not has_subject(record):
        return [r for r in view.store_wide if all(r.get(f) == record.get(f) for f in ("op", "name", "predicate"))]
    if (focus := _focus(view, record)) is not record:
        return view.unit_of(focus)
    values = [record["value"]] if "value" in record else []
    return view.unit(agent_of(record), record["subject"], record.get("predicate"), values, past=past)


def stamp(view: View, record: Record, time: Time, near: Sequence[Record]) -> list[Record]:
    """Date a record at `time`, unless it must be later to follow what it changes, cites or would be erased by."""
    earlier = related(_focus(view, record), near, view.schema) if has_subject(record) else list(near)
    if "saw" not in record and needs_saw(record, view.schema):
        record["saw"] = latest_seen(record, earlier)
    if any("valid_to" in other for other in earlier):
        earlier = list(near)  # Any of them may have made a belief expire, and a restatement must come after that.
    earlier += [reason for cited in record.get("because", ()) for reason in view.snapshot.with_id(cited)]
    last_recorded = last_observed = view.snapshot.erasures.cutoff(record)
    for other in earlier:
        last_recorded = max(last_recorded, other["recorded_at"], other.get("erased_at", ""))
        last_observed = max(last_observed, "" if starts_later(other) else observed(other))
    record["recorded_at"] = stamped = time if time > last_recorded else later(last_recorded)
    if "observed_at" not in record and last_observed >= stamped:
        record["observed_at"] = later(last_observed)
    if stamped > time and to_seconds(stamped) - to_seconds(time) > CLOCK_WARNING_S:
        view.warn(f"this clock ({view.now[:19]}Z) is behind the store's records, so the write is dated {stamped[:19]}Z")
    return []


def needs_saw(record: Record, schema: Schema) -> bool:
    """A change to a one-valued predicate says what it saw, so that lint can tell a correction from a conflict."""
    return ("op" not in record or changes_slot(record)) and not schema.holds_many(record["predicate"])


def latest_seen(record: Record, earlier: Sequence[Record]) -> list[str]:
    """The ids of the changes to its slot that no later writer saw. One without `saw` counts as having seen all."""
    slot = [other for other in earlier if changes_slot(other) and other["predicate"] == record["predicate"]]
    seen = {one for other in slot for one in other.get("saw", ())}
    all_seen_at = max((other["recorded_at"] for other in slot if "saw" not in other), default="")
    unseen = (other["id"] for other in slot if other["id"] not in seen and other["recorded_at"] >= all_seen_at)
    return list(dict.fromkeys(unseen))[-MAX_SAW:]
