"""Merging: many files become one segment, and only then are deleted."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pail.format.records import Entry, to_entry
from pail.format.segment.layout import generation_of
from pail.format.segment.reader import Segment
from pail.store.backends.interface import SEGMENTS, FileInfo
from pail.store.files.evidence import evidence_erasures
from pail.store.files.publish import publish, publish_segment
from pail.store.indexes.checkpoints import write_checkpoints
from pail.store.reading.snapshot import Snapshot, merge_entries
from pail.store.reading.store import Store

# A segment joins a merge if it is at most this many times the size of all the smaller files in it together.
MERGE_RATIO = 2
# Smaller segments always join: rewriting them costs less than opening them on every read.
SMALL_SEGMENT_RECORDS = 1000
# The most that a writer merges on its way out. Larger merges wait for `pail compact`.
MAX_TIDY_RECORDS = 30_000
MAX_TIDY_BYTES = 8 << 20


class Compacted(NamedTuple):
    files_merged: int
    records: int  # In the merged files.
    embedded: int = 0  # Texts.

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def records_in(snapshot: Snapshot, file: FileInfo) -> int:
    return snapshot.segments[file].records if file.folder == SEGMENTS else len(snapshot.wal[file].entries)


def choose(snapshot: Snapshot, *, full: bool = False, bounded: bool = False) -> list[FileInfo]:
    """The undamaged WAL files, and the segments that are not much larger than what is merged with them.

    Unless `bounded`, also those in an older format.
    """
    wal = [file for file, content in snapshot.wal.items() if content.is_sound]
    segments = sorted(snapshot.segments, key=lambda file: (records_in(snapshot, file), file.name))
    records, size_bytes, taken = sum(records_in(snapshot, file) for file in wal), 0, 0
    for count, file in enumerate(segments, 1):
        joins = full or records_in(snapshot, file) <= max(SMALL_SEGMENT_RECORDS, MERGE_RATIO * records)
        records, size_bytes = records + records_in(snapshot, file), size_bytes + file.size_bytes
        if bounded and (records > MAX_TIDY_RECORDS or size_bytes > MAX_TIDY_BYTES):
            break
        if joins:
            taken = count
    outdated = [] if bounded else [file for file in segments if snapshot.segments[file].is_outdated]
    merged = wal + segments[:taken] if wal or taken > 1 else []
    return merged + [file for file in outdated if file not in merged]


def may_hold_erased(snapshot: Snapshot, file: FileInfo) -> bool:
    """Exact for a WAL file. A segment may, unless it was written under the same erasures."""
    if not snapshot.erasures:
        return False
    if file.folder == SEGMENTS:
        return snapshot.segments[file].erasures != snapshot.erasures.fingerprint()
    return snapshot.erasures.hide_any(snapshot.wal[file].entries)


def _merged_entries(snapshot: Snapshot, inputs: Sequence[FileInfo]) -> Iterator[Entry]:
    recent = sorted(entry for file in inputs if file.folder != SEGMENTS for entry in snapshot.wal[file].entries)
    runs = [recent, *(snapshot.segments[file].checked_entries() for file in inputs if file.folder == SEGMENTS)]
    if any(may_hold_erased(snapshot, file) for file in inputs):
        # A stub never appears without its erasure, so a reader that listed the WAL before the purge sees all of it.
        runs.append(sorted(map(to_entry, snapshot.erasures.records)))
    return merge_entries(runs)


def _generation(file: FileInfo) -> int:
    return generation_of(file.name) if file.folder == SEGMENTS else 0


def _holds_all(segment: Segment, entries: Iterable[Entry]) -> bool:
    held = None
    for entry in entries:
        held = held or iter(segment.between(entry[0], chr(sys.maxunicode)))
        if next((other[1] for other in held if other[:2] >= entry[:2]), None) != entry[1]:
            return False
    return held is not None


def _delete_already_merged(store: Store, snapshot: Snapshot, inputs: Sequence[FileInfo]) -> list[FileInfo]:
    """Delete the inputs that an earlier merge copied and left behind, and return the others.

    A writer that may not delete fails here, before it has made another copy.
    """
    remaining = list(inputs)
    most_records = max(SMALL_SEGMENT_RECORDS, MERGE_RATIO * sum(records_in(snapshot, file) for file in inputs))
    for copy, segment in snapshot.segments.items():
        if segment.records > most_records or may_hold_erased(snapshot, copy):
            continue
        # Only an older generation, so that two processes never each delete a file in favour of the other's.
        older = (file for file in remaining if _generation(file) < _generation(copy))
        merged = [f for f in older if _holds_all(segment, snapshot.erasures.rewrite(_merged_entries(snapshot, [f])))]
        if merged:
            check_written(store, copy)
            store.backend.flush()  # Its writer may have died before making it durable.
            store.backend.delete_unchanged(merged)
            remaining = [file for file in remaining if file not in merged]
    return remaining


def replace_files(store: Store, snapshot: Snapshot, inputs: Sequence[FileInfo]) -> None:
    """Write one segment with all the records of `inputs`, less what is erased, and then delete them.

    In a plain store, each WAL file becomes another WAL file.
    """
    if any(may_hold_erased(snapshot, file) for file in inputs) and (
        unseen := evidence_erasures(snapshot, snapshot.erasures)
    ):
        publish(store, unseen, snapshot.erasures)
    if store.is_plain:
        for file in (texts := [file for file in inputs if file.folder != SEGMENTS]):
            publish(store, sorted(snapshot.wal[file].entries), snapshot.erasures)
        store.backend.delete_unchanged(texts)
        inputs = [file for file in inputs if file.folder == SEGMENTS]
    remaining = _delete_already_merged(store, snapshot, inputs)
    inputs, is_short_of_files = remaining, store.is_plain or len(remaining) < len(inputs)
    if total := sum(records_in(snapshot, file) for file in inputs):
        entries, generation = _merged_entries(snapshot, inputs), 1 + max(map(_generation, inputs))
        merged = check_written(store, publish_segment(store, entries, snapshot.erasures, generation, total))
        others = (segment for file, segment in snapshot.segments.items() if file not in inputs)
        if not is_short_of_files:
            write_checkpoints(store, snapshot, [file for file in inputs if file.folder != SEGMENTS], [*others, merged])
    # Delete last: a crash before this leaves duplicates, which readers drop.
    store.backend.delete_unchanged(inputs)


def check_written(store: Store, file: FileInfo) -> Segment:
    """Read a new segment back. If it is gone already, `Store.read` starts the compaction again and deletes nothing."""
    for _ in (segment := store.open_segment(file, cached=False)).chunks():
        pass
    return segment


def merge_files(store: Store, *, full: bool = False, bounded: bool = False) -> Compacted:
    def work(snapshot: Snapshot) -> Compacted:
        inputs = [] if store.is_plain else choose(snapshot, full=full, bounded=bounded)
        if inputs:
            replace_files(store, snapshot, inputs)
        return Compacted(len(inputs), sum(records_in(snapshot, file) for file in inputs))

    return store.read(work, tolerant=True)
