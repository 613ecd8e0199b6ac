"""The changes that `history` shows."""

from collections.abc import Iterable, Sequence

from pail.format.beliefs import Event
from pail.format.records import key_prefix, observed
from pail.format.segment import terms
from pail.format.times import Time, to_seconds
from pail.format.values import text_key
from pail.store.reading.selection import Filter
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View


def history(view: View, agents: Sequence[str], wanted: Filter) -> list[Event]:
    if wanted.subject is not None:
        return [event for agent in agents for event in view.events(agent, wanted.subject, wanted.predicate)]
    slots = [(agent, *slot) for agent in agents for slot in changed_slots(view, agent, wanted.since or "")]
    return [event for slot in slots for event in view.events(*slot) if wanted.predicate in (None, event.predicate)]


def in_order(events: Iterable[Event], wanted: Filter) -> list[Event]:
    """Oldest first. One subject's changes at one time keep the order that the fold gave them."""
    recent = [event for event in events if event.at >= (wanted.since or "")]
    # A replacement shows in the history of the old belief only where that of the new one does not show it.
    shown = {(event.id, str(value)) for event in recent if not event.cause for value in event.ended}
    recent = [e for e in recent if not (e.cause and e.change == "replaced" and (e.id, str(e.ended[0])) in shown)]
    return sorted(recent, key=lambda event: (event.at, "" if wanted.subject else event.recorded_at))


def changed_slots(view: View, agent: str, since: Time) -> list[tuple[str, str | None]]:
    """The subjects and predicates whose history may have an event at or after `since`."""
    snapshot = view.snapshot
    spans = [Span(terms.time_term(agent), to_seconds(since)), Span(terms.expiry_term(agent), to_seconds(since))]
    spans += [Span(terms.citing_term(agent))] if snapshot.has_citations else []
    slots: set[tuple[str, str | None]] = set()
    for _, _, record in snapshot.find(spans, key_prefix(agent)):
        if max(observed(record), record.get("valid_to", "")) >= since or "because" in record:
            slots.add((text_key(record["subject"]), record.get("predicate")))
        for note in snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ():
            if "subject" in note:
                slots.add((text_key(note["subject"]), note.get("predicate")))
    return [slot for slot in slots if slot[1] is None or (slot[0], None) not in slots]
