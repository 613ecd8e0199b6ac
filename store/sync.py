"""Sync: give each side the records that it lacks. Records are compared by content, never by file name or clock."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pail.format.erasure import Erasures
from pail.format.errors import NoStore, Refused
from pail.format.hashing import digest
from pail.format.records import Entry, to_entry
from pail.format.segment import Segment
from pail.format.segment_layout import seal_of
from pail.store.publish import create_store, publish
from pail.store.scratch import copy_to_scratch
from pail.store.snapshot import Snapshot, merge_entries
from pail.store.store import Store
from pail.store.writing import stay_small

DIGEST_BYTES = 12
# A segment of which the other side lacks this share is copied as it is, with its indexes.
COPY_WHOLE_SHARE = 0.9


class Synced(NamedTuple):
    pushed: int
    pulled: int

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def sync(here: Store, there: Store, *, push: bool, pull: bool, create: bool = False, dry_run: bool = False) -> Synced:
    if here.backend.location == there.backend.location:
        raise Refused("a store cannot sync with itself", "name another store", "bad_store")
    absent = [store for store in (here, there) if not _exists(store)]
    if absent and (not create or len(absent) == 2):
        hint = "check the name, or pass --create to make it a copy of the other"
        raise NoStore(f"there is no store at {absent[0].backend.location}", hint)
    if absent and dry_run:
        source = there if absent[0] is here else here
        records = source.read(lambda snapshot: sum(1 for _ in snapshot.everything()))
        return Synced(records if push and source is here else 0, records if pull and source is there else 0)
    for store in absent:
        create_store(store, [])
    ways = [(here, there) if push else None, (there, here) if pull else None]
    # Erasures go first, so that an interrupted sync has not spread what they erase.
    erased = [_send_erasures(*way) if way and not dry_run else 0 for way in ways]
    sent = [_send(*way, dry_run=dry_run) if way else 0 for way in ways]
    return Synced(erased[0] + sent[0], erased[1] + sent[1])


def _exists(store: Store) -> bool:
    try:
        store.check_marker()
    except NoStore:
        return False
    return True


def _send_erasures(source: Store, target: Store) -> int:
    from pail.store.purge import finish_erasure

    theirs = target.read(lambda snapshot: snapshot.erasures.records)
    missing = [record for record in source.read(lambda snapshot: snapshot.erasures.records) if record not in theirs]
    if missing:
        publish(target, sorted(map(to_entry, missing)), Erasures([]))
        finish_erasure(target)
    return len(missing)


def _send(source: Store, target: Store, *, dry_run: bool) -> int:
    # The count survives a restart on a vanished segment: what was sent before it is then no longer missing.
    sent = 0

    def work(offered: Snapshot) -> None:
        nonlocal sent
        transfer = target.read(lambda held: _Transfer(source, offered, target, held))
        if dry_run:
            sent = len(transfer.missing)
            return
        for records in transfer.run():
            sent += records
        # What the target already had may have been renamed into place by a writer that died before syncing.
        target.backend.flush()
        if sent:
            stay_small(target, transfer.held, new_segment=transfer.wrote_segment)

    source.read(work)
    return sent


class _Transfer:
    def __init__(self, source: Store, offered: Snapshot, target: Store, held: Snapshot) -> None:
        self.source, self.offered, self.target, self.held = source, offered, target, held
        self.erasures = Erasures([*offered.erasures.records, *held.erasures.records])
        self.wrote_segment = False
        self._digests_name = f"digests-{self.erasures.fingerprint()}"
        # A sealed name stands for its content.
        same = {segment.name for segment in held.segments.values() if seal_of(segment.name)}
        self.segments = {file: segment for file, segment in offered.segments.items() if file.name not in same}
        self.recent = list(self.erasures.rewrite(offered.recent))
        self.missing = {_digest(line) for _, line, _ in self.recent}
        for segment in self.segments.values():
            self.missing.update(self._digests(source, segment))
        self.missing.difference_update(_digest(line) for _, line, _ in self.erasures.rewrite(held.recent))
        for segment in held.segments.values():
            if self.missing:
                self.missing.difference_update(self._digests(target, segment))

    def _is_clean(self, segment: Segment) -> bool:
        return not self.erasures or segment.erasures == self.erasures.fingerprint()

    def _digests(self, store: Store, segment: Segment) -> Iterator[bytes]:
        """A digest of each record, after erasure. Cached by the segment's sealed name, which is its content."""
        name = self._digests_name
        sealed = seal_of(segment.name) is not None
        packed = store.cache.get(segment.name, name) if sealed else None
        if packed is None:
            if self._is_clean(segment):
                lines: Iterable[bytes] = (line for block in segment.stream(range(segment.blocks)) for line in block)
            else:
                lines = (line for _, line, _ in self.erasures.rewrite(segment.entries()))
            digests = bytearray()
            for count, line in enumerate(lines, 1):
                digests += _digest(line)
                if count % 50_000 == 0:
                    store.progress("comparing records", count, segment.records)
            packed = bytes(digests)
            if sealed:
                store.cache.put(segment.name, name, packed)
        return (packed[start : start + DIGEST_BYTES] for start in range(0, len(packed), DIGEST_BYTES))

    def _lacking(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        return merge_entries([(entry for entry in entries if _digest(entry[1]) in self.missing)])

    def run(self) -> Iterator[int]:
        """Write one file for each file that has something new, so no batch is split. Yields each count of records."""
        from pail.store.search.upkeep import carry_indexes

        total = len(self.missing)
        for file, segment in self.segments.items():
            count = sum(each in self.missing for each in self._digests(self.source, segment))
            if not count:
                continue
            if count >= COPY_WHOLE_SHARE * segment.records and self._is_clean(segment) and seal_of(file.name):
                with copy_to_scratch(segment.chunks()) as copy:
                    self.target.backend.put(file.key, copy)
                self.wrote_segment = True
                if (digests := self.source.cache.get(file.name, self._digests_name)) is not None:
                    self.target.cache.put(file.name, self._digests_name, digests)
            else:
                lacking = self._lacking(self.erasures.rewrite(segment.entries()))
                self.wrote_segment |= publish(self.target, lacking, self.erasures, count) is not None
            before = len(self.missing)
            self.missing.difference_update(self._digests(self.source, segment))
            yield before - len(self.missing)
            self.source.progress("sending records", total - len(self.missing), total)
        if recent := list(self._lacking(self.recent)):
            self.wrote_segment |= publish(self.target, recent, self.erasures) is not None
            yield len(recent)
        carry_indexes(self.source, self.target)


def _digest(line: bytes) -> bytes:
    return digest(line, DIGEST_BYTES)
