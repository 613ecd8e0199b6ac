"""From a record that a rename moved to its copy."""

from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, Record
from pail.format.times import NEVER, Time
from pail.store.reading.snapshot import Snapshot

# A setting that the first rename makes, so that other stores need no look-up.
HAS_RENAMES = "renames"


def copy_id(record_id: str) -> str:
    """The id that a rename gives a record's copy. Two replicas that make the same rename agree on it."""
    return hex_digest("moved", record_id, size_bytes=ID_BYTES)


def written_by_rename(snapshot: Snapshot, record_id: str, known_at: Time | None) -> Record | None:
    found = (record for record in snapshot.with_id(record_id) if "subject" in record)
    return next((record for record in found if str(record.get("renamed_at", "")) <= (known_at or NEVER)), None)


def last_copy(snapshot: Snapshot, record: Record, known_at: Time | None = None) -> Record:
    """What renames have made of a record; the record itself if none has moved it."""
    while HAS_RENAMES in snapshot.settings:
        copy = written_by_rename(snapshot, copy_id(record["id"]), known_at)
        if copy is None or copy.get("op") == "erased":
            break
        record = copy
    return record
