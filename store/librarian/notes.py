"""What ties a note to the facts that were taken from it."""

from pail.format.beliefs import Belief
from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, NOTE, Record
from pail.format.upgrade import was_filed
from pail.store.reading.view import View
from pail.store.writing.plan import Plan
from pail.store.writing.replacing import taken_from as taken_from


def _mark_id(note: Record) -> str:
    """The same on every replica."""
    return hex_digest("filed", note["id"], size_bytes=ID_BYTES)


def is_unread(view: View, note: Belief) -> bool:
    """Whether no model has been through this note, and none wrote it."""
    if note.evidence or taken_from(view, note):
        return False
    with_id = view.snapshot.with_id
    return not any(with_id(_mark_id(record)) or any(map(was_filed, with_id(record["id"]))) for record in note.records)


def mark_read(plan: Plan, note: Record) -> None:
    """Record that a model found nothing in a note."""
    with_id = plan.view.snapshot.with_id
    if not with_id(_mark_id(note)) and any("op" not in record for record in with_id(note["id"])):
        place = {"subject": note["subject"], "predicate": NOTE, "target": note["id"]}
        plan.add({"id": _mark_id(note), "op": "mark", **place, "filed": True}, allow_secret=True)
