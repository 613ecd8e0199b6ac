"""Taking erased records out of the files of a store, and out of all that was derived from them."""

import re
from collections.abc import Collection, Iterator, Sequence

import orjson

from pail.format import wal
from pail.format.erasure import Erasures
from pail.format.errors import Damaged, Refused, Unavailable
from pail.format.hashing import hex_digest
from pail.format.segment.reader import FRAME_MAGIC, salvage_lines
from pail.format.values import text_key
from pail.store.backends.interface import QUARANTINE, SEGMENTS, WAL, FileInfo
from pail.store.files.merging import may_hold_erased, replace_files
from pail.store.indexes.refresh import drop_orphans
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store, is_data

MAX_REWRITE_ROUNDS = 5
# Texts that, all in one line, suggest that it holds purged content.
Clue = tuple[str, ...]


def finish_erasure(store: Store, clues: Collection[Clue] = ()) -> None:
    """Rewrite every file that still holds an erased record, and drop what was derived from those files."""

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
    def character(escape: re.Match[str]) -> str:
        return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")

    return re.sub(r"(?:\\u[0-9a-fA-F]{4})+", character, line.decode(errors="replace").replace("\0", ""))
