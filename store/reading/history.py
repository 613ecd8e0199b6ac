"""The changes that `history` shows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from pail.format.beliefs import Event
from pail.format.effective import undone_writes
from pail.format.records import USER_STATED, Record, key_prefix, observed
from pail.format.segment import terms
from pail.format.times import Time, to_seconds
from pail.format.upgrade import is_from_rename
from pail.format.values import Value, text_key, value_key
from pail.format.writes import write_of
from pail.store.reading.selection import Filter
from pail.store.reading.snapshot import Span
from pail.store.reading.units import ALWAYS
from pail.store.reading.view import View, values_named
from pail.store.reading.writes import Writes

# A subject's key and a predicate, or None for all of them.
_Slot = tuple[str, str | None]


def history(view: View, agents: Sequence[str], wanted: Filter) -> list[Event]:
    return [*_changes(view, agents, wanted), *_undoings(view, agents, wanted)]


def _undoings(view: View, agents: Sequence[str], wanted: Filter) -> Iterator[Event]:
    """For each undo, the statements and retractions that it took back, or that it brought back."""
    if not (turns := _turns(view.snapshot.effective.undos, wanted.since or ALWAYS)):
        return
    for agent in agents:
        if wanted.subject is None or wanted.since:
            records = Writes(view.snapshot).records(turns, agent=agent, prefix=key_prefix(agent, wanted.subject))
        else:  # All of this past is read anyway, and it is most often shorter than the list of undos.
            names = [None] if wanted.predicate is None else ["", wanted.predicate]
            scans = (view.snapshot.with_undone().scan(key_prefix(agent, wanted.subject, name)) for name in names)
            records = (record for scan in scans for _, _, record in scan)
        for record in records:
            is_told = record.get("op") in (None, "retract") and not is_from_rename(record)
            is_wanted = is_told and wanted.predicate in (None, record.get("predicate", wanted.predicate))
            for at, change in turns.get(write_of(record), ()) if is_wanted else ():
                value = next(iter(values_named([view], record)), None)
                about = (agent, record["subject"], record.get("predicate", ""), value)
                told = f"forgetting {change}" if "op" in record else change
                yield Event(record["id"], *about, told, at, at, [], record.get("source", USER_STATED))


def _turns(undos: Sequence[Record], since: Time) -> dict[str, list[tuple[Time, str]]]:
    """For each write, when it was undone and when redone."""
    turns: dict[str, list[tuple[Time, str]]] = {}
    undone, own, named = set[str](), set[str](), set[str]()
    for number, undo in enumerate(undos):
        own.add(write := write_of(undo))
        named.update(undo["writes"])
        if write in named or not own.isdisjoint(undo["writes"]):
            turned = undone ^ undone_writes(undos[: number + 1]).keys()
        else:
            turned = set(undo["writes"]) - undone
        undone ^= turned
        for one in turned if undo["recorded_at"] >= since else ():
            turns.setdefault(one, []).append((undo["recorded_at"], "undone" if one in undone else "redone"))
    return turns


def _changes(view: View, agents: Sequence[str], wanted: Filter) -> list[Event]:
    wanted.follow_renames(view, agents)
    if wanted.subject is not None and wanted.since is None:
        return [event for agent in agents for event in view.events(agent, wanted.subject, wanted.predicate)]
    since, events = wanted.since or ALWAYS, []
    for agent in agents:
        changed = _changed_slots(view, agent, wanted.subject, since)
        for (subject, predicate), values in changed.items():
            is_wanted = None in (predicate, wanted.predicate) or predicate == wanted.predicate
            if (
                is_wanted
                and wanted.subject in (None, subject)
                and (predicate is None or (subject, None) not in changed)
            ):
                found = view.events(agent, subject, predicate, list(values.values()) if values else (), since)
                events += [event for event in found if wanted.predicate in (None, event.predicate)]
    return events


def in_order(events: Iterable[Event], wanted: Filter) -> list[Event]:
    """Oldest first. One subject's changes at one time keep the order that the fold gave them."""
    recent = [event for event in events if event.at >= (wanted.since or "")]
    # A replacement shows in the history of the old belief only where that of the new one does not show it.
    shown = {(event.id, str(value)) for event in recent if not event.cause for value in event.ended}
    recent = [e for e in recent if not (e.cause and e.change == "replaced" and (e.id, str(e.ended[0])) in shown)]
    return sorted(recent, key=lambda event: (event.at, "" if wanted.subject else event.recorded_at))


def _changed_slots(view: View, agent: str, subject: str | None, since: Time) -> dict[_Slot, dict[str, Value] | None]:
    """The slots whose history may have an event at or after `since`, each with the values, or None for any."""
    snapshot, seconds = view.snapshot, to_seconds(since)
    spans = [Span(terms.time_term(agent), seconds), Span(terms.expiry_term(agent), seconds, to_seconds(view.now))]
    found = chain(snapshot.find(spans, key_prefix(agent, subject)))
    if snapshot.has_citations:
        found = chain(found, snapshot.find([Span(terms.citing_term(agent))], key_prefix(agent)))
    slots: dict[_Slot, dict[str, Value] | None] = {}

    def add(record: Record) -> None:
        name = record.get("predicate")
        targets = [r for r in snapshot.with_id(record["target"]) if "value" in r] if "target" in record else []
        for predicate in view.schema.family(name) if name else [None]:
            values = slots.setdefault((text_key(record["subject"]), predicate), {})
            if values is not None and ("value" in record or targets):
                values.update((value_key(r["value"]), r["value"]) for r in targets or [record])
            else:
                slots[text_key(record["subject"]), predicate] = None

    for _, _, record in found:
        rests_on_others = "because" in record and "op" not in record
        if observed(record) >= since or since <= record.get("valid_to", "") <= view.now or rests_on_others:
            add(record)
        for note in snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ():
            if "subject" in note:
                add(note)
    return slots
