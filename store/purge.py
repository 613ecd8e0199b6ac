"""Purging: first a permanent erase record, which hides the matches at once; then the files are rewritten."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import orjson

from pail.format import wal
from pail.format.erasure import Erasures, Selector, erase_fields, selector_of
from pail.format.errors import Damaged, Refused, Unavailable
from pail.format.hashing import hex_digest
from pail.format.records import NOTE, Record, agent_of, finish, key_prefix, to_line, touched
from pail.format.segment import FRAME_MAGIC, salvage_lines
from pail.format.times import later
from pail.format.values import text_key, value_text
from pail.store import clock
from pail.store.backend import QUARANTINE, SEGMENTS, WAL, FileInfo
from pail.store.compaction import may_hold_erased, replace_files
from pail.store.extraction.notes import correcting_notes
from pail.store.publish import publish_wal
from pail.store.selection import Filter, select
from pail.store.snapshot import Snapshot
from pail.store.store import Store, is_data
from pail.store.view import View

MAX_REWRITE_ROUNDS = 5
# A shorter value, such as 1, turns up in any debris, so it is looked for only beside its subject.
MIN_TELLING_CHARS = 4

# Texts that, all in one line, suggest that it holds purged content.
Clue = tuple[str, ...]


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


def finish_erasure(store: Store, clues: Collection[Clue] = ()) -> None:
    """Rewrite every file that still holds an erased record, and drop what was derived from those files."""
    from pail.store.search.upkeep import drop_orphans

    def rewrite(snapshot: Snapshot) -> tuple[Snapshot, bool]:
        inputs = list(holding_erased(store, snapshot))
        if inputs:
            replace_files(store, snapshot, inputs)
        return snapshot, bool(inputs)

    for round_number in range(MAX_REWRITE_ROUNDS):
        snapshot, rewrote = store.read(rewrite, tolerant=True)
        if not rewrote:
            break
        if round_number == MAX_REWRITE_ROUNDS - 1:
            raise Unavailable("other work keeps writing erased records back", "they are hidden; run `pail compact`")
    if not snapshot.erasures:
        return
    store.backend.sweep()
    drop_orphans(store)
    # The wipe leaves its mark last, so an interrupted purge is finished by the next call.
    fingerprint = snapshot.erasures.fingerprint()
    if round_number or clues or not store.cache.was_wiped_for(fingerprint):
        store.resources.clear()
        store.cache.wipe(fingerprint)
        for file in snapshot.segments:
            _mark_clean(store, snapshot, file)
    if obstacles := _clean_other_files(store, snapshot, clues):
        remedy = "check and delete the damaged file"
        if any(map(is_data, obstacles)):
            remedy = "run `pail lint --fix` to save what is intact, check and delete the file in quarantine/"
        raise Damaged(
            f"the records are hidden, but their content may remain in {', '.join(file.key for file in obstacles)}",
            f"{remedy}, and purge again",
            "purge_blocked",
        )


def holding_erased(store: Store, snapshot: Snapshot) -> Iterator[FileInfo]:
    """The undamaged files that hold a record which an erasure hides."""
    for file, content in snapshot.wal.items():
        if content.is_sound and may_hold_erased(snapshot, file):
            yield file
    for file, segment in snapshot.segments.items():
        if may_hold_erased(snapshot, file) and store.cache.get(file.name, _clean_mark(snapshot, file)) is None:
            if snapshot.erasures.hide_any(segment.entries()):
                yield file
            else:
                _mark_clean(store, snapshot, file)


def _clean_mark(snapshot: Snapshot, file: FileInfo) -> str:
    return "clean-" + hex_digest(snapshot.erasures.fingerprint(), file.version, size_bytes=8)


def _mark_clean(store: Store, snapshot: Snapshot, file: FileInfo) -> None:
    """Spares every later compaction and sync the scan of a large segment that no purge touched."""
    if may_hold_erased(snapshot, file):
        store.cache.put(file.name, _clean_mark(snapshot, file), b"")


def _clean_other_files(store: Store, snapshot: Snapshot, clues: Collection[Clue]) -> list[FileInfo]:
    """Take erased lines out of quarantined text and delete temp files with them. Returns the files in the way."""
    backend = store.backend
    strays = [file for folder in (WAL, SEGMENTS) for file in backend.list(folder) if not is_data(file)]
    unsound = [file for file, content in snapshot.wal.items() if not content.is_sound]
    files = [*backend.list(QUARANTINE), *unsound, *(file for file in strays if file.name != ".epoch")]
    obstacles = list(snapshot.damaged)
    for file in files:
        data = backend.read([file])[0] or b""
        is_packed = ".zst" in file.name or FRAME_MAGIC in data
        lines = list(salvage_lines(data)) if is_packed else wal.split_lines(data)
        # Where a seal is broken, even a line that parses may have a wrong byte in it.
        kept, suspect = _sift(snapshot.erasures, lines, clues, trust_records=not wal.is_sealed(file.name))
        holds_erased = len(kept) < len(lines)
        if file.name.startswith(".") and file.folder != QUARANTINE:
            if holds_erased or suspect:
                backend.delete_unchanged([file])
        elif is_packed:
            # Its damaged part cannot be read, so nobody can say what it holds.
            if data and (holds_erased or clues):
                obstacles.append(file)
        elif file.folder == QUARANTINE:
            if holds_erased:
                backend.put(file.key, b"\n".join(kept))
            if suspect:
                obstacles.append(file)
        elif holds_erased or suspect:
            obstacles.append(file)
    return obstacles


def _sift(
    erasures: Erasures, lines: Sequence[bytes], clues: Collection[Clue], *, trust_records: bool
) -> tuple[list[bytes], bool]:
    """The lines that are not erased records, and whether a doubtful one among them shows a clue."""
    kept, suspect = [], False
    for number, line in enumerate(lines, 1):
        try:
            record = wal.parse_line(number, line)[2]
            if erasures.apply(record) is not record:
                continue
            is_doubtful = not trust_records and record.get("op") != "erased"
        except Refused:
            is_doubtful = True
        if is_doubtful and not suspect:
            text = text_key(_unescaped(line))
            suspect = any(all(part in text or _as_in_json(part) in text for part in clue) for clue in clues)
        kept.append(line)
    return kept, suspect


def _as_in_json(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]


def _unescaped(line: bytes) -> str:
    import re

    def character(escape: re.Match[str]) -> str:
        return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")

    return re.sub(r"(?:\\u[0-9a-fA-F]{4})+", character, line.decode(errors="replace").replace("\0", ""))
