"""Purging: first a permanent erase record, which hides the matches at once; then the files are rewritten."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pail.format.erasure import Erasures, Selector, erase_fields, selector_of, spans_to_erase, times_of
from pail.format.phrases import names
from pail.format.records import NOTE, Record, agent_of, finish, key_prefix, statement
from pail.format.times import EARLIEST_RIGHT_TIME, NEVER, YEAR_S, Time, later, seconds_between
from pail.format.values import text_key, value_text
from pail.format.writes import COMPENSATES
from pail.store.files.erasing import Clue, finish_erasure
from pail.store.files.publish import publish_records
from pail.store.reading.selection import Filter, select
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.compensating import for_purge
from pail.store.writing.other_names import under_other_names
from pail.store.writing.stamps import CLOCK_WARNING_S, redated

# A shorter value, such as 1, turns up in any debris, so it is looked for only beside its subject.
MIN_TELLING_CHARS = 4


class Purge:
    """The erase records for some selectors and for the notes that their matches were taken from."""

    def __init__(self, view: View, selectors: Sequence[Selector]) -> None:
        snapshot = view.snapshot.with_undone()
        self.write = clock.new_write(clock.now())
        self.selectors, selected = _reach(view, selectors)
        self.matches = [r for r in selected if r.get("op") != "erased" and COMPENSATES not in r]
        # One salt for the whole store lets a reader hash each subject once, however many purges there were.
        salt = min(snapshot.erasures.salts, default=None) or clock.token(16)
        # A stub ends what came before it, so one from a fast clock would end all that is stated until its day.
        ahead = {statement(r).slot: r for r in selected if "predicate" in r and r["recorded_at"] > view.now}
        is_partial = all(len(selector) > 2 for selector in self.selectors)
        slots = [
            r for r in ahead.values() if is_partial and seconds_between(view.now, r["recorded_at"]) > CLOCK_WARNING_S
        ]
        copies = [
            c
            for r in slots
            for c in redated(view, view.unit(agent_of(r), r["subject"], r["predicate"], since=view.now), view.now)
        ]
        seen_times = [time for record in (*selected, *copies) for time in times_of(record)]
        times = {"recorded_at": _cutoff(view, seen_times), "spans": spans_to_erase(view.now, seen_times)}
        erasures = [finish({"id": clock.new_id(), **erase_fields(one, salt), **times}) for one in self.selectors]
        new = Erasures(erasures)
        stubs = [*map(new.apply, copies), *for_purge(view.snapshot, selected, new)]
        # A stub without a subject must be the very line that any reader makes of the record.
        self.records = [
            r | {"write": self.write} if "subject" in r or r["op"] == "erase" else r for r in erasures + stubs
        ]

    def carry_out(self, store: Store) -> None:
        publish_records(store, self.records, Erasures([]))
        finish_erasure(store, self._clues())

    def _clues(self) -> set[Clue]:
        """What cannot be parsed cannot be matched by hash. Only now is the text known, so it can be looked for."""
        # A damaged line about the same subject and predicate may hold most of the value.
        clues = {selector[1:3] or selector for selector in self.selectors}
        values = {(selector[1], selector[3][1:]) for selector in self.selectors if len(selector) > 3}
        values |= {(text_key(r["subject"]), text_key(value_text(r["value"]))) for r in self.matches if "value" in r}
        return clues | {(value,) if len(value) >= MIN_TELLING_CHARS else (subject, value) for subject, value in values}


def _cutoff(view: View, seen_times: Sequence[Time]) -> Time:
    """The time of an erase record. A reader that knows no spans erases all up to it, so it is never far ahead."""
    now, newest = view.now, view.snapshot.newest
    if now < EARLIEST_RIGHT_TIME:
        near = [
            time for time in seen_times if time < EARLIEST_RIGHT_TIME or seconds_between(min(seen_times), time) < YEAR_S
        ]
    elif newest and seconds_between(newest, now) > YEAR_S:
        return later(newest)
    else:
        near = [time for time in seen_times if seconds_between(now, time) < CLOCK_WARNING_S]
    return max([now, *(later(time) for time in near if time < NEVER)])


def warn_of_mentions(store: Store, view: View, agent: str, subject: str) -> None:
    """Purging a subject leaves what was said about others, and that may name it."""
    mentions = list(islice(select(view, [agent], Filter({"value": subject}, view.now), past=True), 100))
    others = sorted({f"{b.subject} {b.predicate}" for b in mentions if text_key(b.subject) != text_key(subject)})
    if others:
        store.warn(f"the name is also the value of {', '.join(others[:5])}; purge those to remove it there too")


def _reach(view: View, asked: Sequence[Selector]) -> tuple[list[Selector], list[Record]]:
    """All the selectors that go with those asked for, and their records, undone ones too. A round scans a slot once."""
    snapshot = view.snapshot.with_undone()
    views = [
        view,
        *([View(view.snapshot.restoring(view.snapshot.undos.undone), view.now)] if view.snapshot.undos else []),
    ]
    reached, selected = dict[Selector, None](), dict[bytes, Record]()
    waiting = list(asked)
    while fresh := [selector for selector in dict.fromkeys(waiting) if selector not in reached]:
        reached.update(dict.fromkeys(fresh))
        waiting, places = [], dict[Selector, dict[Selector, list[Record]]]()
        for selector in fresh:
            places.setdefault(selector[:3], {})[selector] = []
        for place, own in places.items():
            for _, line, record in snapshot.scan(key_prefix(*place)):
                for selector in own.keys() & {place, selector_of(record)}:
                    own[selector].append(selected.setdefault(line, record))
                    waiting += map(selector_of, _evidence(snapshot, record))
            waiting += [other for each in views for one in own for other in under_other_names(each, one, own[one])]
            waiting += map(selector_of, _correcting_notes(snapshot, view, place, [one[3] for one in own if one[3:]]))
    return list(reached), list(selected.values())


def _evidence(snapshot: Snapshot, record: Record) -> list[Record]:
    """The agent's own note that a record was taken from."""
    notes = snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ()
    return [n for n in notes if n.get("predicate") == NOTE and "value" in n and agent_of(n) == agent_of(record)]


def _correcting_notes(snapshot: Snapshot, view: View, slot: Selector, keys: Sequence[str]) -> Iterator[Record]:
    """The notes that name a value while stating another in its place, as "We moved off Fly.io to GKE" does."""
    texts = [key[1:] for key in keys if not key.startswith("b")]
    if not texts or slot[2] == NOTE or not snapshot.has_citations:
        return
    for member in view.schema.family(slot[2]):
        for _, _, record in snapshot.scan(key_prefix(slot[0], slot[1], member)):
            for note in _evidence(snapshot, record):
                if isinstance(note["value"], str) and any(names(note["value"], text) for text in texts):
                    yield note
