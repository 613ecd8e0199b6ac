"""What ties a note to the facts that were taken from it."""

from pail.format.beliefs import Belief
from pail.format.records import Record, finish, observed
from pail.format.times import later
from pail.store.reading.view import View
from pail.store.writing.keeping import taken_from as taken_from
from pail.store.writing.plan import Effect, Plan


def is_unread(view: View, note: Belief) -> bool:
    """Whether no model has been through this note, and none wrote it."""
    if note.evidence or taken_from(view, note):
        return False
    return not any(copy.get("filed") for record in note.records for copy in view.snapshot.with_id(record["id"]))


def mark_read(plan: Plan, note: Record) -> None:
    """Record that a model found nothing in a note.

    The mark is a later copy of the note. Records with one id and one statement are one record, so no belief and
    no history changes; it syncs like any record; and a purge of the note erases it too.
    """
    copies = plan.view.snapshot.with_id(note["id"])
    if not any(copy.get("filed") or copy.get("op") == "erased" for copy in copies):
        # Not the clock's time: replicas then write the same line, and it stays under any erasure's cut-off.
        mark = {**note, "observed_at": observed(note), "recorded_at": later(note["recorded_at"]), "filed": True}
        plan.effects.append(Effect(finish(mark), "confirmed", [], True))
