"""Purging: first a permanent erase record, which hides the matches at once; then the files are rewritten."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pail.format.erasure import Selector, erase_fields, selector_of
from pail.format.phrases import names
from pail.format.records import NOTE, Record, agent_of, finish, key_prefix, to_line, touched
from pail.format.times import later
from pail.format.values import text_key, value_text
from pail.store.files.erasing import Clue, finish_erasure
from pail.store.files.publish import publish_wal
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.system import clock

# A shorter value, such as 1, turns up in any debris, so it is looked for only beside its subject.
MIN_TELLING_CHARS = 4


class Purge:
    """The erase records for some selectors and for the notes that their matches were taken from."""

    def __init__(self, view: View, selectors: Sequence[Selector]) -> None:
        snapshot = view.snapshot
        self.matches: list[Record] = []
        self.selectors = list(dict.fromkeys(selectors))
        cutoff = view.now
        seen: set[bytes] = set()
        for selector in self.selectors:
            if len(selector) == 4 and selector[2] != NOTE:
                notes = dict.fromkeys(map(selector_of, correcting_notes(view, selector)))
                self.selectors += [note for note in notes if note not in self.selectors]
            for _, line, record in snapshot.scan(key_prefix(*selector[:3])):
                if selector_of(record)[: len(selector)] != selector or line in seen:
                    continue
                seen.add(line)
                cutoff = max(cutoff, later(touched(record)))
                if record.get("op") != "erased":
                    self.matches.append(record)
                for note in snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ():
                    is_own_note = note.get("predicate") == NOTE and "value" in note and agent_of(note) == selector[0]
                    if is_own_note and selector_of(note) not in self.selectors:
                        self.selectors.append(selector_of(note))
        # One salt for the whole store lets a reader hash each subject once, however many purges there were.
        salt = min(snapshot.erasures.salts, default=None) or clock.token(16)
        self.records = [
            finish({"id": clock.new_id(), **erase_fields(selector, salt), "recorded_at": cutoff})
            for selector in self.selectors
        ]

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
