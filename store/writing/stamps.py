"""Stamping a new record with the time, and with `saw`, which puts it after what it changes whatever the clocks say."""

from collections.abc import Sequence

from pail.format.errors import Refused
from pail.format.order import distinct, must_follow
from pail.format.records import Record, agent_of, changes_slot, fold_order, has_subject, observed, starts_later
from pail.format.schema import Schema, related
from pail.format.times import NEVER, Time, later, seconds_between
from pail.store.reading.view import View

MAX_SAW = 8
CLOCK_WARNING_S = 300
# Clocks that differ by less than this agree, and a record is simply dated after the one that it follows.
TIE_S = 1


def records_near(view: View, record: Record, *, past: bool = False) -> list[Record]:
    """The stored records that decide what a new one changes."""
    if record.get("op") == "rename":
        return [other for other in view.snapshot.effective.declarations if other["op"] in ("rename", "define")]
    if not has_subject(record):
        alike = (other for other in view.store_wide if other.get("target") == record.get("target"))
        return [other for other in alike if all(other.get(f) == record.get(f) for f in ("op", "name", "predicate"))]
    if record.get("op") == "mark":
        return []
    if target := view.target_of(record):
        return view.unit_of(target)
    values = [record["value"]] if "value" in record else []
    since = observed(record) if past else NEVER
    return view.unit(agent_of(record), record["subject"], record.get("predicate"), values, since=since)


def _changed_by(view: View, record: Record, near: Sequence[Record]) -> list[Record]:
    if not has_subject(record):
        return distinct(near)
    earlier = related(view.target_of(record) or record, distinct(near), view.schema)
    earlier = [other for other in earlier if other.get("op") != "mark"]
    if "predicate" not in record or not view.schema.holds_many(record["predicate"]):
        return earlier
    ids = {other["id"] for other in earlier}
    return [other for other in earlier if "target" not in other or other["target"] in ids]


def stamp(view: View, record: Record, time: Time, near: Sequence[Record]) -> None:
    """`near` are the records that it may change."""
    seen = _changed_by(view, record, near)
    record["recorded_at"] = time if record.get("observed_at", "") > time else _date(view, record, time, seen)
    if "saw" not in record and needs_saw(record, view.schema):
        record["saw"] = latest_seen(record, seen)
    if more := [*_dated_later(view, record, seen), *_store_wide_seen(view, record)]:
        record["saw"] = list(dict.fromkeys([*record.get("saw", ()), *more]))


def _date(view: View, record: Record, time: Time, seen: Sequence[Record]) -> Time:
    """The clock's time, unless that is a tie or most of the store shows this clock to be slow."""
    reasons = (reason for cited in record.get("because", ()) for reason in view.snapshot.with_id(cited))
    last = max((other["recorded_at"] for other in (*seen, *reasons)), default="")
    is_unset = view.present > view.now
    if is_unset:
        last = max(last, view.present)
    elif last < time:
        return time
    lag_s, expires_first = (
        seconds_between(time, last),
        "observed_at" not in record and record.get("valid_to", NEVER) <= last,
    )
    if is_unset and expires_first:
        cause = f"this clock ({time[:19]}Z) is far behind the store's records, and the expiry would come before them"
        raise Refused(cause, "set the clock right, or give a later expiry", "bad_time")
    if expires_first or last[:4] == NEVER[:4] or not (is_unset or lag_s < TIE_S or time < view.snapshot.usual_time):
        return time
    if lag_s > CLOCK_WARNING_S:
        view.warn(f"this clock ({view.now[:19]}Z) is behind the store's records, so the write is dated {last[:19]}Z")
    return later(last)


def _dated_later(view: View, record: Record, seen: Sequence[Record]) -> list[str]:
    """The ids of what it must follow although dates say otherwise. Of many, not those that another of them saw."""

    def is_ahead(other: Record) -> bool:
        if starts_later(other) and record.get("op") == "retract":  # Which may call it off.
            return bool(other["recorded_at"] >= record["recorded_at"])
        is_of_subject = has_subject(other) and "predicate" not in other and "observed_at" not in record
        return fold_order(other)[:2] >= fold_order(record)[:2] and (is_of_subject or must_follow(record, other))

    ahead = list(filter(is_ahead, seen))
    if ahead and seconds_between(record["recorded_at"], ahead[-1]["recorded_at"]) > CLOCK_WARNING_S:
        view.warn(f"this follows a record dated {ahead[-1]['recorded_at'][:19]}Z, so its clock or this one is wrong")
    covered = {one for other in ahead if "observed_at" not in other for one in other.get("saw", ())}
    return [other["id"] for other in ahead[:-MAX_SAW] if other["id"] not in covered] + [
        r["id"] for r in ahead[-MAX_SAW:]
    ]


def _store_wide_seen(view: View, record: Record) -> list[str]:
    """The purges and renames that would otherwise take it for a record whose writer had not heard of them."""
    effective, time = view.snapshot.effective, record["recorded_at"]
    if effective.changes_nothing or not (has_subject(record) or record["op"] == "rename"):
        return []
    renames = effective.renames
    # A rename leads to other names, under which it may have been purged.
    erasures = (
        effective.erasures.records
        if renames or record.get("op") == "rename"
        else [erasure for _, erasure in effective.erasures.selecting(record)]
    )
    ids = [erasure["id"] for erasure in erasures if erasure["recorded_at"] >= time]
    if record.get("op") == "rename":  # Or an earlier purge of one name would withhold what the other has.
        ids += {erasure.get("write", erasure["id"]): erasure["id"] for erasure in erasures}.values()
    if record.get("op") == "retract" and not {"value", "target"} & record.keys():
        ids += [rename.id for rename in renames.all if rename.recorded_at >= time]
    for field in ("predicate", "to") if "subject" not in record or has_subject(record) else ():
        # A name that was renamed can only be stored if it has been freed since.
        if field == "predicate" and record.get(field) in view.schema.aliases:
            continue
        if field in record and renames.name(None, record[field]) not in (record[field], record.get("predicate")):
            ids += [rename.id for rename in renames.all if (rename.agent, rename.old) == (None, record[field])]
    return ids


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
