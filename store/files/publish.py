"""Putting new files into a store. Each is whole and durable before its function returns."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from pail.format.erasure import Erasures
from pail.format.records import Entry, Record, to_entry, to_line
from pail.format.segment import layout
from pail.format.segment.reader import Segment
from pail.format.wal import wal_name
from pail.store.backends.interface import MARKER, SEGMENTS, WAL, FileInfo
from pail.store.reading.snapshot import Snapshot, merge_entries
from pail.store.reading.store import Store
from pail.store.system import clock

# Every read parses the whole WAL, so anything larger goes straight into a segment.
MAX_WAL_FILE_RECORDS = 200
MAX_WAL_FILE_BYTES = 128 << 10


def publish_wal(store: Store, lines: Sequence[bytes]) -> None:
    data = b"".join(lines)
    store.backend.put(f"{WAL}/{wal_name(data, clock.now(), clock.token())}", data)


def publish_segment(
    store: Store, entries: Iterable[Entry], erasures: Erasures, generation: int = 1, total: int = 0
) -> FileInfo:
    """Write sorted entries as one segment, less what is erased, and its keyword index after it."""
    from pail.format.segment.writer import SegmentWriter
    from pail.store.indexes.keyword_index import KeywordIndexWriter
    from pail.store.system.scratch import scratch_file, scratch_space

    with scratch_space(), scratch_file() as file, KeywordIndexWriter(store) as keywords:
        writer = SegmentWriter(file.write, scratch_file)
        for block in writer.write(merge_entries([erasures.rewrite(entries)]) if erasures else entries):
            keywords.add(writer.records - len(block), block)
            store.progress("writing records", writer.records, total)
        writer.finish(erasures.fingerprint())
        file.flush()
        name = layout.segment_name(generation, clock.token(), writer.size_bytes, writer.checksum)
        store.backend.put(f"{SEGMENTS}/{name}", file)
        keywords.publish(name)
    return FileInfo(SEGMENTS, name, writer.size_bytes, "")


def publish(store: Store, entries: Iterable[Entry], erasures: Erasures, total: int = 0) -> FileInfo | None:
    """Write sorted entries as one file: a WAL file if they are few, or else a segment, which is returned.

    A plain store gets a WAL file, however many they are.
    """
    entries = iter(entries)
    head = list(islice(entries, None if store.is_plain else MAX_WAL_FILE_RECORDS + 1))
    is_large = len(head) > MAX_WAL_FILE_RECORDS or (len(head) > 1 and sum(len(e[1]) for e in head) > MAX_WAL_FILE_BYTES)
    if is_large and not store.is_plain:
        return publish_segment(store, chain(head, entries), erasures, total=total)
    if head:
        publish_wal(store, [line for _, line, _ in erasures.rewrite(head)])
    else:
        # The records were all there already, but their writer may have died before making them durable.
        store.backend.flush()
    return None


def publish_records(store: Store, records: Sequence[Record], erasures: Erasures) -> bool:
    """Write records as one file, in their own order if that is a WAL file. Returns whether it is a segment."""
    if len(records) <= MAX_WAL_FILE_RECORDS or store.is_plain:
        publish_wal(store, [to_line(record) for record in records])
        return False
    entries = sorted(map(to_entry, records), key=lambda entry: entry[:2])
    publish_segment(store, entries, erasures, total=len(entries))
    return True


def with_scratch_segment(snapshot: Snapshot, entries: Iterable[Entry]) -> Snapshot:
    """The snapshot as it would be with these sorted entries too, however many they are. Nothing is stored."""
    from pail.format.segment.writer import SegmentWriter
    from pail.store.system.scratch import scratch_file, scratch_reader, scratch_space

    with scratch_space():
        writer = SegmentWriter((file := scratch_file()).write, scratch_file)
        for _ in writer.write(entries):
            pass
        writer.finish("")
        file.flush()
    segment = Segment("unstored", writer.size_bytes, scratch_reader(file))
    return Snapshot(
        snapshot.wal, {**snapshot.segments, FileInfo(SEGMENTS, segment.name, segment.size_bytes, ""): segment}
    )


def create_store(store: Store, records: Sequence[Record]) -> None:
    """Make a store. The marker comes last, so that no reader finds one without its first records."""
    store.backend.create()
    if records:
        publish_wal(store, [to_line(record) for record in records])
    store.backend.put(MARKER, b'{"format": %d}\n' % layout.FORMAT_VERSION)
