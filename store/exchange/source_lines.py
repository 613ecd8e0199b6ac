"""Which lines each imported file had when it was last read, as the `meta` of records tells.

A line is known by the id that an import gives it. Its first record says that its file has it, and each later word on
that line of that file has the next number. Where no belief is to begin or end, that word is a mark.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief
from pail.format.hashing import hex_digest
from pail.format.records import ID_BYTES, IMPORTED_FROM, NOTE, Record, agent_of, has_subject, statement
from pail.format.upgrade import is_from_rename
from pail.store.reading.view import View

_WITH, _BY, _AS = "imported_with", "imported_by", "imported_as"
IMPORT_KEYS = (IMPORTED_FROM, _WITH, _BY, _AS)


class Place(NamedTuple):
    importer: str  # An agent. The shared memory may import rows of others.
    file: str
    line: str


class Line(NamedTuple):
    place: Place
    folder: str | None  # If the file was read as part of one.
    record_id: str  # Of the assertion that says it, which may have come from another file.
    number: int = 0
    is_there: bool = True
    ended_it: bool = False  # Its going ended the belief.

    @property
    def word_id(self) -> str:
        """The same for two jobs that make the same change at once."""
        return hex_digest("line", *self.place, str(self.number), str(self.is_there), size_bytes=ID_BYTES)

    def meta(self, agent: str, own: dict[str, Any] | None = None, *, is_first: bool = False) -> dict[str, Any]:
        """For a record of `agent` that says this of the line, with the row's `own` meta."""
        meta = own_meta(own or {}) | source_meta(self.place.importer, self.place.file, self.folder, agent)
        if not is_first:
            state = "there" if self.is_there else "ended" if self.ended_it else "gone"
            meta[_AS] = {"line": self.place.line, "record": self.record_id, "number": self.number, "state": state}
        return meta

    def mark(self, about: Record) -> Record:
        place = {"agent": agent_of(about), "subject": about["subject"], "predicate": NOTE}
        meta = self.meta(agent_of(about))
        return {"id": self.word_id, "op": "mark", **place, "meta": meta}


def own_meta(meta: dict[str, Any]) -> dict[str, Any]:
    """Without what an earlier import said of its source."""
    return meta if meta.keys().isdisjoint(IMPORT_KEYS) else {k: v for k, v in meta.items() if k not in IMPORT_KEYS}


def source_meta(importer: str, file: str, folder: str | None, agent: str) -> dict[str, Any]:
    """What the first record of a line says of its source, if it is a record of `agent`."""
    return {IMPORTED_FROM: file} | ({_WITH: folder} if folder else {}) | ({_BY: importer} if agent != importer else {})


def line_of(record: Record) -> Line | None:
    """What a record says of a file's line. A rename's copy and a kept part of a note only inherit their meta."""
    meta = record.get("meta") if record.get("op") in (None, "retract", "mark") else None
    if (
        not meta
        or not isinstance(file := meta.get(IMPORTED_FROM), str)
        or is_from_rename(record)
        or "evidence" in record
    ):
        return None
    importer, folder = str(meta.get(_BY) or agent_of(record)), str(meta[_WITH]) if meta.get(_WITH) else None
    match meta.get(_AS):
        case {"line": str(line), "record": str(record_id), "number": int(number), "state": state}:
            return Line(Place(importer, file, line), folder, record_id, number, state == "there", state == "ended")
    return None if "op" in record else Line(Place(importer, file, record["id"]), folder, record["id"])


class Lines:
    """The last word on each line, among some records."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.last: dict[Place, Line] = {}
        self.said_by: dict[Place, Record] = {}  # The record that is that word.
        self.folders: dict[str, set[str]] = {}  # By file.
        self.record_ids: set[str] = set()  # Of every assertion that ever stood for a line.
        self.ended_ids: set[str] = set()  # Of those that ended because their line went.
        for record, line in _words(records):
            if line.ended_it:
                self.ended_ids.add(line.record_id)
            self.record_ids.add(line.record_id)
            if line.folder:
                self.folders.setdefault(line.place.file, set()).add(line.folder)
            if line.place not in self.last or line.number > self.last[line.place].number:
                self.last[line.place], self.said_by[line.place] = line, record

    def is_in(self, file: str, folders: Iterable[str]) -> bool:
        """`folders` are the names of one folder."""
        return file in self.folders and not self.folders[file].isdisjoint(folders)


def _words(records: Iterable[Record]) -> Iterator[tuple[Record, Line]]:
    """Oldest first. An accepted proposal to move a fact inherits its meta, and is no line."""
    words, proposed = [], set()
    for record in records:
        if "meta" not in record:
            continue
        if record.get("op") == "propose":
            proposed.add((statement(record).fact, str(record["meta"].get(IMPORTED_FROM))))
        elif line := line_of(record):
            words.append((record, line))
    for record, line in sorted(words, key=lambda word: str(word[0]["recorded_at"])):
        if not proposed or (statement(record).fact, line.place.file) not in proposed:
            yield record, line


def assertion(view: View, record_id: str) -> Record | None:
    """The assertion with this id, as renames have left it. None if it was purged."""
    found = (r for r in view.snapshot.with_id(record_id) if r["id"] == record_id and has_subject(r) and "op" not in r)
    return next((view.old_renames.last_copy(record) for record in found), None)


def holds(belief: Belief | None) -> bool:
    return belief is not None and belief.status in (ACTIVE, SCHEDULED)
