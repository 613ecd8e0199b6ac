"""Putting new files into a store. Each is whole and durable before its function returns."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from pail.format.erasure import Erasures
from pail.format.errors import Unavailable
from pail.format.records import Entry, Record, to_line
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


def upgrade(store: Store) -> None:
    """Before a store gets a file in today's format: raise its marker, so that older releases refuse it.

    The old files are read as they are, so a crash at any point leaves a whole store.
    """
    if store.format == layout.FORMAT_VERSION:
        return
    store.check_marker()
    if store.format < layout.FORMAT_VERSION:
        try:
            if store.backend.remote:  # Its readers trust a cached marker, but they do look at each segment's format.
                _put_segment(store, (), Erasures([]), 1, 0)
            store.backend.put(
                MARKER, re.sub(rb'("format"\s*:\s*)[-+.\w]+', rb"\g<1>%d" % layout.FORMAT_VERSION, store.marker)
            )
        except Unavailable as error:
            raise error.also(landed=False) from None
        store.warn(
            f"{store.backend.location} is now in format {layout.FORMAT_VERSION}, which earlier releases of Pail refuse"
        )
        store.check_marker()


def put_wal(store: Store, lines: Sequence[bytes]) -> None:
    data = b"".join(lines)
    store.backend.put(f"{WAL}/{wal_name(data, clock.now(), clock.token())}", data)


def publish_segment(
    store: Store, entries: Iterable[Entry], erasures: Erasures, generation: int = 1, total: int = 0
) -> FileInfo:
    """Write sorted entries as one segment, less what is erased, and its keyword index after it."""
    upgrade(store)
    return _put_segment(store, entries, erasures, generation, total)


def _put_segment(store: Store, entries: Iterable[Entry], erasures: Erasures, generation: int, total: int) -> FileInfo:
    from pail.format.segment.writer import SegmentWriter
    from pail.store.indexes.keyword_index import KeywordIndexWriter
    from pail.store.system.scratch import scratch_file, scratch_space

    with scratch_space(), scratch_file() as file, KeywordIndexWriter(store) as keywords:
        writer = SegmentWriter(file.write, scratch_file)
        for block in writer.write(merge_entries([erasures.rewrite(entries)])):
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
    if lines := [line for _, line, _ in erasures.rewrite(head)]:
        upgrade(store)
        put_wal(store, lines)
    else:
        # The records were all there already, but their writer may have died before making them durable.
        store.backend.flush()
    return None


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
    segments = {**snapshot.segments, FileInfo(SEGMENTS, segment.name, segment.size_bytes, ""): segment}
    return Snapshot(snapshot.wal, segments, checkpoint_files=snapshot.checkpoint_files, inherited=snapshot.inherited)


def create_store(store: Store, records: Sequence[Record]) -> None:
    """Make a store. The marker comes last, so that no reader finds one without its first records."""
    store.backend.create()
    if records:
        put_wal(store, [to_line(record) for record in records])
    store.backend.put(MARKER, b'{"format": %d}\n' % layout.FORMAT_VERSION)
