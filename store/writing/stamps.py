"""Stamping a new record: its times put it after what it changes, and its `saw` says what its writer had seen.

What it changes may be dated after the clock. Then either this clock is slow or that one was fast, and nothing tells
which. Usually the new record is dated just after the other, which is right in both cases. Where that would carry a
fast clock's error on for years, or cannot be done, the other is stored again under its id with this clock's time.
"""

from collections.abc import Sequence
from itertools import islice
from zlib import crc32

from pail.format.errors import Refused
from pail.format.fold import distinct
from pail.format.records import Record, agent_of, changes_slot, finish, has_subject, key_prefix, observed, starts_later
from pail.format.schema import Schema, related
from pail.format.segment.terms import time_term
from pail.format.times import (
    DAY_S,
    EARLIEST_RIGHT_TIME,
    EARLIEST_SET_TIME,
    NEVER,
    YEAR_S,
    Time,
    later,
    seconds_between,
    to_seconds,
)
from pail.format.writes import origin, write_of
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View

MAX_SAW = 8
CLOCK_WARNING_S = 300
# With more records than this ahead of it, it is this clock that is wrong.
MAX_REDATED = 64
MAX_STEP_US = 10_000
_LAST_YEAR = NEVER[:4]


def records_near(view: View, record: Record, *, past: bool = False) -> list[Record]:
    """The stored records that decide what a new one changes."""
    if not has_subject(record):
        return [r for r in view.store_wide if all(r.get(f) == record.get(f) for f in ("op", "name", "predicate"))]
    if target := view.target_of(record):
        return view.unit_of(target)
    values = [record["value"]] if "value" in record else []
    since = observed(record) if past else NEVER
    return view.unit(agent_of(record), record["subject"], record.get("predicate"), values, since=since)


def _changed_by(view: View, record: Record, near: Sequence[Record]) -> list[Record]:
    if not has_subject(record):
        return distinct(near)
    earlier = related(view.target_of(record) or record, distinct(near), view.schema)
    if "predicate" not in record or not view.schema.holds_many(record["predicate"]):
        return earlier
    ids = {other["id"] for other in earlier}
    return [other for other in earlier if "target" not in other or other["target"] in ids]


def stamp(view: View, record: Record, time: Time, near: Sequence[Record]) -> list[Record]:
    """Date a record at `time`, or as much later as it must be. Returns the redated records to store with it."""
    earlier = _changed_by(view, record, near)
    if "saw" not in record and needs_saw(record, view.schema):
        record["saw"] = latest_seen(record, earlier)
    last = max((other["recorded_at"] for other in earlier), default=time)
    copies = []
    is_scheduled = record.get("observed_at", "") > time
    if last > time and not is_scheduled:
        cannot_follow = min(record.get("valid_to", NEVER), _LAST_YEAR) <= last
        if cannot_follow or (seconds_between(time, last) > YEAR_S and _has_past(view, record, time)):
            copies = redated(view, earlier, time)
            earlier = distinct([*earlier, *copies])
    elif is_scheduled:
        earlier = []  # Its own start puts it in order.
    last_recorded = last_observed = ""
    for other in earlier:
        if not (starts_later(other) and observed(other) > time and "op" not in record):
            last_recorded = max(last_recorded, other["recorded_at"])
        if not starts_later(other) or observed(other) <= time:
            last_observed = max(last_observed, observed(other))
    # A reason that is dated far ahead still supports, so only a small difference between clocks is made up.
    for reason in (reason for cited in record.get("because", ()) for reason in view.snapshot.with_id(cited)):
        if time < EARLIEST_RIGHT_TIME or seconds_between(time, reason["recorded_at"]) < DAY_S:
            last_recorded = max(last_recorded, reason["recorded_at"])
    if time < EARLIEST_SET_TIME and any("valid_to" in other for other in earlier):
        last_observed = view.horizon  # A belief may have expired by then, and a restatement must come after that.
    if "observed_at" not in record:
        last_recorded = max(last_recorded, last_observed)
    # Two writers that follow one record must not get one time, or a purge that saw one would erase the other too.
    own_step_us = 1 + crc32(record["id"].encode()) % MAX_STEP_US
    step_us = own_step_us if last_recorded > later(time, MAX_STEP_US) else 1
    in_order = time if time > last_recorded else later(last_recorded, step_us)
    record["recorded_at"] = stamped = view.snapshot.erasures.first_safe_time(record, in_order, own_step_us)
    if "observed_at" not in record and record.get("valid_to", NEVER) <= stamped:
        if record["valid_to"] <= in_order and in_order > later(time, CLOCK_WARNING_S * 10**6):
            cause = f"this clock ({time[:19]}Z) is behind the fact's records, and the expiry would come before them"
            raise Refused(cause, "set the clock right, or give a later expiry", "bad_time")
        record["observed_at"] = in_order
    if stamped > time and seconds_between(time, stamped) > CLOCK_WARNING_S:
        view.warn(f"this clock ({view.now[:19]}Z) is behind the store's records, so the write is dated {stamped[:19]}Z")
    return copies


def _has_past(view: View, record: Record, time: Time) -> bool:
    """Whether the agent has a record from before `time`, or hardly any. If all are later, this clock is the odd one."""
    agent = agent_of(record)
    if sum(view.snapshot.predicate_counts().get(agent, {}).values()) <= 2:
        return True
    before = view.snapshot.find([Span(time_term(agent), high=to_seconds(time))], key_prefix(agent))
    return any(other["recorded_at"] <= time for _, _, other in before)


def redated(view: View, records: Sequence[Record], time: Time) -> list[Record]:
    """Copies of those of one subject's records that are dated after `time`, in their order, dated at `time`.

    Of two records with one id and one statement the earlier counts, so a copy takes its original's place. There are
    none if this clock is likely to be the wrong one, or if the order of the records might not survive.
    """

    def ahead(records: Sequence[Record]) -> list[Record]:
        return [record for record in distinct(records) if record["recorded_at"] > time]

    late = ahead(records)
    if not late or time < EARLIEST_RIGHT_TIME:
        return []
    if has_subject(first := late[0]):
        # `records` may be only the end of a long slot. And a retraction must stay after all that it ends.
        is_wide = any("value" not in record and "mark" not in record for record in late)
        names = view.snapshot.predicates(agent_of(first)) if is_wide else view.schema.family(first["predicate"])
        slots = (key_prefix(agent_of(first), first["subject"], name) for name in ["", *names])
        found = [
            r
            for slot in slots
            for _, _, r in islice(view.snapshot.scan_backwards(slot + time, slot + "~"), MAX_REDATED + 1)
        ]
        is_one_value = not is_wide and all(map(view.schema.holds_many, names))
        twins = (twin for r in found for twin in view.snapshot.with_id(r["id"]) if has_subject(twin))
        late = late if is_one_value else ahead([*records, *found, *twins])
    if len(late) > MAX_REDATED or not all(_stays_before(view, seen, time) for r in late for seen in r.get("saw", ())):
        return []
    copies = []
    for number, record in enumerate(late):
        now = later(time, number)
        times = {"recorded_at": now, "observed_at": min(observed(record), now), "redates": record["recorded_at"]}
        if starts_later(record) or record.get("valid_to", NEVER) <= now:
            return []
        # It stays part of the original's write. If it went with the write that needs it, the fast record would
        # override every later one again.
        copies.append(finish(record | {"write": write_of(record)} | origin(record) | times))
    if any(view.snapshot.erasures.apply(copy) is not copy for copy in copies):
        return []
    view.warn(f"a record dated {late[-1]['recorded_at'][:19]}Z came from a fast clock, and is dated now instead")
    return copies


def _stays_before(view: View, seen_id: str, time: Time) -> bool:
    """Whether a record that a fast writer had seen is sure to come before a copy that is dated `time`.

    One that counts is copied too if it is late. One that was undone is not, and may be brought back.
    """
    if view.snapshot.with_id(seen_id):
        return True
    return any(record["recorded_at"] <= time for record in view.snapshot.with_undone().with_id(seen_id))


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
