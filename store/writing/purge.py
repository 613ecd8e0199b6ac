"""Purging: first a permanent erase record, which hides the matches at once; then the files are rewritten."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pail.format.erasure import Erasures, Selector, erase_fields, selector_of, spans_to_erase, times_of
from pail.format.phrases import names
from pail.format.records import NOTE, Record, agent_of, finish, key_prefix, statement, to_line
from pail.format.times import EARLIEST_RIGHT_TIME, NEVER, YEAR_S, Time, later, seconds_between
from pail.format.values import text_key, value_text
from pail.format.writes import COMPENSATES
from pail.store.files.erasing import Clue, finish_erasure
from pail.store.files.publish import publish_wal
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock
from pail.store.writing.other_names import under_other_names
from pail.store.writing.stamps import CLOCK_WARNING_S, redated

# A shorter value, such as 1, turns up in any debris, so it is looked for only beside its subject.
MIN_TELLING_CHARS = 4


class Purge:
    """The erase records for some selectors and for the notes that their matches were taken from."""

    def __init__(self, view: View, selectors: Sequence[Selector]) -> None:
        snapshot = view.snapshot.with_undone()
        self.matches: list[Record] = []
        self.selectors = list(dict.fromkeys(selectors))
        selected: list[Record] = []
        seen: set[bytes] = set()
        for selector in self.selectors:
            self.selectors += [other for other in under_other_names(view, selector) if other not in self.selectors]
            if len(selector) == 4 and selector[2] != NOTE:
                notes = dict.fromkeys(map(selector_of, correcting_notes(view, selector)))
                self.selectors += [note for note in notes if note not in self.selectors]
            for _, line, record in snapshot.scan(key_prefix(*selector[:3])):
                if selector_of(record)[: len(selector)] != selector or line in seen:
                    continue
                seen.add(line)
                selected.append(record)
                if record.get("op") != "erased" and COMPENSATES not in record:
                    self.matches.append(record)
                for note in snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ():
                    is_own_note = note.get("predicate") == NOTE and "value" in note and agent_of(note) == selector[0]
                    if is_own_note and selector_of(note) not in self.selectors:
                        self.selectors.append(selector_of(note))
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
        self.records = [*erasures, *map(Erasures(erasures).apply, copies)]

    def carry_out(self, store: Store) -> None:
        publish_wal(store, [to_line(record) for record in self.records])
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


def correcting_notes(view: View, selector: Selector) -> Iterator[Record]:
    """The notes that name a value while stating another in its place, as "We moved off Fly.io to GKE" does."""
    agent, subject, predicate, key = selector
    if not view.snapshot.has_citations or key.startswith("b"):
        return
    for member in view.schema.family(predicate):
        for _, _, record in view.snapshot.scan(key_prefix(agent, subject, member)):
            for note in view.snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ():
                is_own_note = note.get("predicate") == NOTE and agent_of(note) == agent
                if is_own_note and isinstance(note.get("value"), str) and names(note["value"], key[1:]):
                    yield note
