"""Format 1, as format 2 reads it. This is the only code that knows the old encodings.

Each old record is translated by itself, and keeps its sort key. So an old file is read as it is, wherever and whenever
it turns up, and replicas that upgrade apart come to the same lines.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, Record, agent_of, has_subject
from pail.format.times import EARLIEST, Time, later
from pail.format.values import text_key

# Gives the records that have an id.
LookUp = Callable[[str], list[Record]]

_PIN = "pin."
_FIRST_NEW_DIGIT = "h"  # Of the random part of a write's id.


def upgraded(record: Record) -> Record:
    """The record itself, unless format 1 encoded something in it that now has a record of its own."""
    op = record.get("op")
    if op == "setting" and record["name"].startswith(_PIN) and record["name"] != _PIN:
        pin = {"op": "pin", "target": record["name"].removeprefix(_PIN), "pinned": record.get("value") is True}
        return _without(record, "name", "value") | pin
    if op == "retract" and "target" not in record and "imported_as" in record.get("meta", ()):
        return _without(record, "value") | {"op": "mark"}
    if op == "propose" and isinstance(record.get("renames_to"), str) and "predicate" in record:
        return _without(record, "value", "renames_to") | {"proposes": "rename", "to": record["renames_to"]}
    if op in ("retract", "propose") and "because" in record and record["because"] == [record.get("replaced_by")]:
        return _without(record, "because")
    return record


def _without(record: Record, *fields: str) -> Record:
    return {field: value for field, value in record.items() if field not in fields}


def is_obsolete(record: Record) -> bool:
    """Whether it was stored only for readers that knew no undo. It never counts, and no rewrite keeps it."""
    return "compensates" in record


def is_old_write(write: object) -> bool:
    return isinstance(write, str) and write[11:12] < _FIRST_NEW_DIGIT


def ends_notes_whole(cause: Record) -> bool:
    """When a format 1 writer ended a fact, its note ended whole, and what was still true was stored as new notes."""
    return is_old_write(cause.get("write"))


def other_writes(record: Record) -> list[str]:
    """A copy is undone with the writes that its original came from."""
    writes = record.get("copied_from")
    return [write for write in writes if isinstance(write, str)] if isinstance(writes, list) else []


def known_from(record: Record) -> Time:
    """When a record came into the store. A rename's copy kept the `recorded_at` of its original."""
    return str(record.get("renamed_at", record["recorded_at"]))


def is_erased_by_date(erasure: Record, record: Record) -> bool | None:
    """An old erasure does not say what it saw, and erases old records by their dates. None if either is new."""
    if "ids" in erasure or not is_old_write(record.get("write", "")):
        return None
    times = [record["recorded_at"], str(record.get("redates", ""))]
    times += [later(record["recorded_at"], -1)] if was_filed(record) else []
    spans = erasure.get("spans") or [[EARLIEST, erasure["recorded_at"]]]
    return any(first <= time <= last for time in times for first, last in spans)


KEPT_IN_STUB = ("redates", "copied_from", "compensates")


def was_filed(record: Record) -> bool:
    """A later copy of a note said that a model had read it."""
    return record.get("filed") is True


def is_kept_part(record: Record, note: Record) -> bool:
    """Whether it is a note that only repeats a part of the one that it cites."""
    return isinstance(part := record.get("value"), str) and "evidence" in record and part in str(note.get("value"))


# A rename copied each record under a new id, and withdrew the original. Both stay as they are.


def is_rename_debris(record: Record) -> bool:
    """What a rename stored besides its copies."""
    if record.get("op") == "setting":
        return record["name"] == "renames" or str(record["name"]).startswith("renamed_")
    return "renamed_at" in record and ("moved_from" not in record or record.get("op") == "reject")


def is_from_rename(record: Record) -> bool:
    return "renamed_at" in record


def originals(record: Record, look_up: LookUp) -> Iterator[Record]:
    """The records that this one is a copy of."""
    found = look_up(str(record["moved_from"])) if "moved_from" in record else ()
    return (other for other in found if has_subject(other) and agent_of(other) == agent_of(record))


def earlier_subjects(same_as: Iterable[Record], look_up: LookUp) -> list[str]:
    """The keys of the subjects that were renamed to the one with these `same_as` records."""
    return [
        text_key(old["subject"]) for record in same_as if "withdraws" in record for old in originals(record, look_up)
    ]


class OldRenames:
    """Leads from the ids and the subjects that format 1 renamed to today's."""

    def __init__(self, settings: Mapping[str, Any], look_up: LookUp, known_at: Time) -> None:
        self._settings, self._look_up, self._known_at = settings, look_up, known_at

    def __bool__(self) -> bool:
        return "renames" in self._settings

    def _written(self, record_id: str) -> Record | None:
        found = (record for record in self._look_up(record_id) if "subject" in record)
        return next((record for record in found if str(record.get("renamed_at", "")) <= self._known_at), None)

    def last_copy(self, record: Record) -> Record:
        while self:
            copy = self._written(hex_digest("moved", record["id"], size_bytes=ID_BYTES))
            if copy is None or copy.get("op") == "erased":
                break
            record = copy
        return record

    def subject(self, agent: str, name: str) -> str:
        passed: dict[str, Record] = {}
        while self and isinstance(to := self._settings.get("renamed_" + hex_digest(agent, text_key(name))), str):
            if to in passed:  # Two replicas each renamed one to the other.
                return str(max(passed.values(), key=lambda record: (record["recorded_at"], record["id"]))["subject"])
            if not (found := self._written(to)):
                break
            passed[to], name = found, found["subject"]
        return name


def lacks_terms(root: Mapping[str, Any]) -> bool:
    """The earliest segments have only some of the postings, so all are worked out from their blocks."""
    return root["format"] == 1 and "sorts" not in root


def is_guessed_update(proposal: Record) -> bool:
    """Format 1's upkeep proposed replacements by their wording alone. Those are no verdicts."""
    return proposal.get("source") == "tool_result" and "seems to update it" in str(proposal.get("meta"))
