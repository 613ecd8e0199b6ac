"""Taking erased records out of the files of a store, and out of all that was derived from them."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

from pail.format import wal
from pail.format.erasure import Erasures
from pail.format.errors import Damaged, PailError, Refused, Unavailable
from pail.format.hashing import hex_digest
from pail.format.segment import layout
from pail.format.segment.reader import FRAME_MAGIC, salvage_lines
from pail.format.values import text_key
from pail.store.backends.interface import CLAIMS, QUARANTINE, SEGMENTS, WAL, FileInfo, MayKeepVersions
from pail.store.files.merging import may_hold_erased, replace_files
from pail.store.files.turns import finish_turns
from pail.store.indexes.refresh import drop_orphans, orphan_keywords
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store, is_data

MAX_REWRITE_ROUNDS = 5
MAX_FILES_NAMED = 20
_FINISH = "`pail compact` finishes any purge that was cut short"
_HOLD_NO_RECORDS = (".epoch", ".gitignore", ".gitattributes")
# Texts that, all in one line, suggest that it holds purged content.
Clue = tuple[str, ...]


class _Leftover(NamedTuple):
    """A file that is no sound WAL file or segment, and that may hold purged content."""

    file: FileInfo
    is_temp: bool = False  # It can be deleted.
    cleaned: bytes | None = None  # What it can be replaced with.
    is_obstacle: bool = False  # Someone has to look at it.


def finish_erasure(store: Store, clues: Collection[Clue] = ()) -> None:
    """Rewrite every file that still holds an erased record, and drop what was derived from those files.

    If something is left, the error names it.
    """
    try:
        _finish(store, clues)
    except Unavailable as error:
        left: list[str] = []
        with suppress(PailError):
            left = store.read(lambda snapshot: _left_in_store(store, snapshot), tolerant=True)
        if not left:
            raise Unavailable(error.message, (*error.remedies, _FINISH), error.code) from None
        raise Unavailable(
            f"{error.message}; {_remains(left)}", (*error.remedies, _FINISH), error.code, files=left
        ) from None


def _remains(files: Sequence[str]) -> str:
    more = f" and {len(files) - MAX_FILES_NAMED:,} more files" if len(files) > MAX_FILES_NAMED else ""
    return f"the records are hidden, but their content may remain in {', '.join(files[:MAX_FILES_NAMED])}{more}"


def _finish(store: Store, clues: Collection[Clue]) -> None:
    def rewrite(snapshot: Snapshot) -> tuple[Snapshot, bool]:
        inputs = list(holding_erased(store, snapshot))
        if inputs:
            replace_files(store, snapshot, inputs)
        return snapshot, bool(inputs)

    finish_turns(store)
    for round_number in range(MAX_REWRITE_ROUNDS):
        snapshot, rewrote = store.read(rewrite, tolerant=True)
        if not rewrote:
            break
        if round_number == MAX_REWRITE_ROUNDS - 1:
            raise Unavailable("other work keeps writing erased records back")
    if not snapshot.erasures:
        return
    store.backend.sweep()
    drop_orphans(store)
    if (round_number or clues) and isinstance(store.backend, MayKeepVersions) and store.backend.keeps_versions():
        store.warn_once(
            f"the bucket of {store.backend.location} keeps old versions of deleted files, and the purged content is"
            " still in those; delete them, or have a lifecycle rule expire them"
        )
    # The wipe leaves its mark last, so an interrupted purge is finished by the next call.
    fingerprint, in_cache = snapshot.erasures.fingerprint(), list[str]()
    if round_number or clues or not store.cache.was_wiped_for(fingerprint):
        store.resources.clear()
        in_cache = store.cache.wipe(fingerprint) or []
        for file in snapshot.segments:
            _mark_clean(store, snapshot, file)
    obstacles = _clean_other_files(store, snapshot, clues)
    remedies = ["make the cache writable or delete it"] if in_cache else []
    if any(map(is_data, obstacles)):
        remedies.append("run `pail lint --fix` to save what is intact, check and delete the file in quarantine/")
    elif obstacles:
        remedies.append("check and delete the damaged file")
    if left := [*(file.key for file in obstacles), *in_cache]:
        raise Damaged(_remains(left), f"{', '.join(remedies)}, and purge again", "purge_blocked", files=left)


def left_by_purges(store: Store, snapshot: Snapshot) -> list[str]:
    """The files of the store, and of this user's cache, that keep a purge from being finished."""
    if not snapshot.erasures:
        return []
    live = {file.name for file in (*snapshot.wal, *snapshot.segments, *snapshot.damaged)}
    in_cache = store.cache.left_behind(snapshot.erasures.fingerprint(), (wal.SUFFIX, layout.SUFFIX), live)
    return _left_in_store(store, snapshot) + in_cache


def _left_in_store(store: Store, snapshot: Snapshot) -> list[str]:
    if not snapshot.erasures:
        return []
    others = (leftover.file for leftover in _leftovers(store, snapshot, ()))
    return [
        file.key for file in (*holding_erased(store, snapshot), *snapshot.damaged, *others, *orphan_keywords(store))
    ]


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
    obstacles = list(snapshot.damaged)
    for leftover in _leftovers(store, snapshot, clues):
        if leftover.is_temp:
            store.backend.delete_unchanged([leftover.file])
        if leftover.cleaned is not None:
            store.backend.put(leftover.file.key, leftover.cleaned)
        if leftover.is_obstacle:
            obstacles.append(leftover.file)
    return obstacles


def _leftovers(store: Store, snapshot: Snapshot, clues: Collection[Clue]) -> Iterator[_Leftover]:
    backend = store.backend
    strays = [file for folder in (WAL, SEGMENTS, CLAIMS) for file in backend.list(folder) if not is_data(file)]
    unsound = [file for file, content in snapshot.wal.items() if not content.is_sound]
    for file in [
        *backend.list(QUARANTINE),
        *unsound,
        *(file for file in strays if file.size_bytes and file.name not in _HOLD_NO_RECORDS),
    ]:
        data = backend.read([file])[0] or b""
        is_packed = ".zst" in file.name or FRAME_MAGIC in data
        lines = list(salvage_lines(data)) if is_packed else wal.split_lines(data)
        # Where a seal is broken, even a line that parses may have a wrong byte in it.
        kept, suspect = _sift(snapshot.erasures, lines, clues, trust_records=not wal.is_sealed(file.name))
        holds_erased = len(kept) < len(lines)
        if file.name.startswith(".") and file.folder != QUARANTINE:
            if holds_erased or suspect:
                yield _Leftover(file, is_temp=True)
        elif is_packed:
            # Its damaged part cannot be read, so nobody can say what it holds.
            if data and (holds_erased or clues):
                yield _Leftover(file, is_obstacle=True)
        elif file.folder == QUARANTINE and holds_erased:
            yield _Leftover(file, cleaned=b"\n".join(kept), is_obstacle=suspect)
        elif holds_erased or suspect:
            yield _Leftover(file, is_obstacle=True)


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
