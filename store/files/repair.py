"""`lint --fix`: keep every record that is provably intact, and move the damaged file to quarantine/."""

from collections.abc import Iterator
from contextlib import suppress

from pail.format.errors import Damaged, Refused
from pail.format.findings import WARNING, Finding
from pail.format.records import Entry
from pail.format.segment.layout import generation_of
from pail.format.segment.reader import salvage_lines
from pail.format.wal import is_sealed, parse_line, parse_wal, proven_content
from pail.store.backends.interface import QUARANTINE, SEGMENTS, FileInfo
from pail.store.files.merging import check_written
from pail.store.files.publish import publish, publish_segment
from pail.store.indexes.refresh import refresh_indexes
from pail.store.reading.snapshot import Snapshot, merge_entries
from pail.store.reading.store import Store, wal_problems
from pail.store.system import clock
from pail.store.system.scratch import Sorter, sortable


def repair(store: Store) -> list[Finding]:
    fixed: list[Finding] = []

    def work(snapshot: Snapshot) -> None:
        damaged = damaged_segments(store, snapshot)
        snapshot = Snapshot(
            snapshot.wal,
            {file: s for file, s in snapshot.segments.items() if file not in damaged},
            inherited=snapshot.inherited,
        )
        for file, error in damaged.items():
            fixed.extend(_set_aside(store, snapshot, file, [(0, error.message)]))
        for file, content in snapshot.wal.items():
            # In a file that Pail wrote, a value was right when written: a definition changed, and may change back.
            if not (content.is_sound and is_sealed(file.name)) and (problems := wal_problems(content, snapshot)):
                fixed.extend(_set_aside(store, snapshot, file, sorted({*problems, *content.bad_lines})))

    store.check_marker()
    store.read(work, tolerant=True)
    refresh_indexes(store, embed=False, thorough=True)
    return fixed


def _set_aside(store: Store, snapshot: Snapshot, file: FileInfo, problems: list[tuple[int, str]]) -> list[Finding]:
    data = store.backend.open(file, cached=False)(0, file.size_bytes) if file.size_bytes else b""
    if file.folder == SEGMENTS:
        kept = _save_blocks(store, snapshot, file, data)
    else:
        entries = _intact_lines(file.name, data, {number for number, _ in problems})
        publish(store, merge_entries([sorted(entries)]), snapshot.erasures)
        kept = len(entries)
    taken = {other.name for other in store.backend.list(QUARANTINE)}
    key = f"{QUARANTINE}/{file.name}{'.' + clock.token(4) if file.name in taken else ''}"
    store.backend.put(key, data)
    store.backend.delete_unchanged([file])
    outcome = f"kept {kept} intact records and moved the file to {key}"
    return [
        Finding(
            "bad_line" if line else "damaged_file", WARNING, f"{cause}; {outcome}", file.key, line or None, fixed=True
        )
        for line, cause in problems
    ]


def _intact_lines(name: str, data: bytes, bad_numbers: set[int]) -> list[Entry]:
    proven = proven_content(name, data)
    if proven is None:
        return []
    content = parse_wal(name, proven)
    if proven != data:
        return content.entries  # The numbers are of lines that were added.
    return [entry for number, entry in zip(content.numbers, content.entries, strict=True) if number not in bad_numbers]


def _save_blocks(store: Store, snapshot: Snapshot, file: FileInfo, data: bytes) -> int:
    sorter, kept = Sorter(), 0
    for line in salvage_lines(data):
        with suppress(Refused):
            key, line, _ = parse_line(1, line)
            sorter.add(sortable(key) + line)
            kept += 1

    def entries() -> Iterator[Entry]:
        return (parse_line(1, item[item.index(0) + 1 :]) for item in sorter)

    if kept:
        generation = generation_of(file.name) + 1
        check_written(store, publish_segment(store, merge_entries([entries()]), snapshot.erasures, generation, kept))
    return kept


def damaged_segments(store: Store, snapshot: Snapshot) -> dict[FileInfo, Damaged]:
    """Read every segment whole, from the store itself and not from a cache."""
    damaged = dict(snapshot.damaged)
    for file in snapshot.segments:
        try:
            segment = store.open_segment(file, cached=False)
            for _ in segment.chunks():
                pass
            for _ in segment.checked_entries():
                pass
            segment.check_index()
        except Damaged as error:
            damaged[file] = error
    return damaged
