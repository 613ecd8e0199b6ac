"""From what a caller gives to a record: the checks and the stamps that single writes and batches share."""

from collections.abc import Mapping, Sequence
from typing import Any

from pail.format.beliefs import ACTIVE
from pail.format.errors import Refused, excerpt
from pail.format.records import NOTE, SHARED, Record, agent_of, check_fields, has_subject, observed, statement
from pail.format.schema import Schema, related
from pail.format.secrets import check_no_secret
from pail.format.times import NEVER, TIME_HINT, Time, later, parse_time, to_seconds
from pail.format.values import is_number
from pail.store.reading.view import View

DEFAULT_SUBJECT = "user"
STATEMENT_OPS = ("assert", "retract", "propose")
MAX_SAW = 8
CLOCK_WARNING_S = 300
MIN_UNIX_SECONDS = 10**8  # A smaller number is a year, a date without dashes or a spreadsheet's day.


def check_draft(given: Mapping[str, Any], agent: str, now: Time, *, allow_secret: bool) -> Record:
    """All the checks that need no store. `text` is short for a note, and times may be ages or local."""
    if not isinstance(given, dict):
        if not isinstance(given, Mapping):
            raise Refused("a record must be a JSON object", 'write {"subject": ..., "predicate": ..., "value": ...}')
        given = dict(given)
    if "text" in given or "observed_at" in given or "valid_to" in given or "recorded_at" in given:
        given = dict(given)
        is_statement = given.get("op") in (None, *STATEMENT_OPS)
        if is_statement and "text" in given and "value" not in given and given.get("predicate", NOTE) == NOTE:
            given.update(predicate=NOTE, value=given.pop("text"))
            if given.get("subject") is None:
                given["subject"] = DEFAULT_SUBJECT
        for field in ("observed_at", "valid_to", "recorded_at"):
            if (time := given.get(field)) is not None:
                given[field] = draft_time(field, time, now)
    if not allow_secret:
        # First, because other refusals quote the input.
        check_no_secret(given)
    record = check_fields(given)
    if agent != SHARED and has_subject(record):
        if given.get("agent") is not None and agent_of(record) != agent:
            raise Refused(
                f"the agent {agent} cannot write to the memory of {agent_of(record)}",
                "leave out the record's agent field, or run without --agent",
                "wrong_agent",
            )
        record["agent"] = agent
    return record


def draft_time(field: str, time: Any, now: Time) -> Time:
    if not isinstance(time, str) and is_number(time) and 0 < time < MIN_UNIX_SECONDS:
        raise Refused(f"the {field} {time} would be Unix seconds in the 1970s", TIME_HINT, "bad_time")
    return NEVER if time == "never" and field == "valid_to" else parse_time(time, now)


def admit(record: Record, schema: Schema) -> None:
    """Give the value its type, or refuse it."""
    if "value" in record and "predicate" in record and record.get("op", "assert") in ("assert", "propose"):
        record["value"] = schema.admit(record["predicate"], record["value"])


def is_stored(view: View, record: Record) -> bool:
    """Whether a record with a caller's id is a retry. Refuses an id that already says something else."""
    twins = [twin for twin in view.snapshot.with_id(record["id"]) if twin["id"] == record["id"]]
    if twins and not any(twin.get("op") == "erased" or statement(twin) == statement(record) for twin in twins):
        raise id_taken(record["id"])
    return bool(twins)


def id_taken(record_id: str) -> Refused:
    return Refused(
        f"the id {excerpt(record_id)} already belongs to another statement",
        "use a new id, or none; to correct a fact, just state the new value",
        "id_taken",
    )


def cite(view: View, agent: str, given: str) -> Record:
    """The newest record of the belief that an id names: a backdated statement cannot cut that one off."""
    belief = view.belief_of(view.record_named(given, (agent, SHARED)))
    if belief is None or belief.status != ACTIVE:
        raise Refused(
            f"{excerpt(given)} names no belief that holds now, so nothing can rest on it",
            "cite an id from `pail recall`",
            "reason_ended",
        )
    return belief.records[-1]


def to_follow(record: Record, others: Sequence[Record], schema: Schema) -> list[Record]:
    """Those of a subject's records that a new one must be dated after."""
    near = related(record, others, schema)
    # Any of the subject's records may have made a belief expire, and a restatement must come after that.
    return list(others) if any("valid_to" in other for other in near) else near


def stamp(record: Record, now: Time, earlier: Sequence[Record], cutoff: Time = "") -> None:
    """Date a record after the earlier ones and after an erasure's cut-off, whatever the clock says."""
    last_recorded = last_observed = cutoff
    for other in earlier:
        last_recorded = max(last_recorded, other["recorded_at"], other.get("erased_at", ""))
        last_observed = max(last_observed, observed(other))
    record["recorded_at"] = now if now > last_recorded else later(last_recorded)
    if "observed_at" not in record and last_observed >= record["recorded_at"]:
        record["observed_at"] = later(last_observed)


def clock_warning(now: Time, stamped: Time) -> str | None:
    if stamped > now and to_seconds(stamped) - to_seconds(now) > CLOCK_WARNING_S:
        return f"this clock ({now[:19]}Z) is behind the store's records, so the write is dated {stamped[:19]}Z"
    return None


def heads(slot: Sequence[Record]) -> list[Record]:
    """The records of one slot that no later writer saw. One without `saw` counts as having seen all before it."""
    seen = {earlier for record in slot for earlier in record.get("saw", ())}
    blind = max((record["recorded_at"] for record in slot if "saw" not in record), default="")
    return [record for record in slot if record["id"] not in seen and record["recorded_at"] >= blind]


def changes_slot(record: Record) -> bool:
    return record.get("op", "assert") in ("assert", "retract") and "predicate" in record


def needs_saw(record: Record, schema: Schema) -> bool:
    """A change to a one-valued predicate says what it saw, so that lint can tell a correction from a conflict."""
    return changes_slot(record) and not schema.holds_many(record["predicate"])


def latest_seen(record: Record, earlier: Sequence[Record]) -> list[str]:
    slot = [other for other in earlier if changes_slot(other) and other["predicate"] == record["predicate"]]
    return list(dict.fromkeys(head["id"] for head in heads(slot)))[-MAX_SAW:]
