"""Sync: give each side the records that it lacks. Records are compared by content, never by file name or clock."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pail.format.erasure import Erasures
from pail.format.errors import Damaged, NoStore, Refused, Remedy
from pail.format.hashing import digest
from pail.format.records import Entry, Record, to_entry, to_line
from pail.format.segment.layout import FORMAT_VERSION, seal_of
from pail.format.segment.reader import Segment
from pail.store.backends.interface import Gone
from pail.store.files.erasing import finish_erasure, holding_erased
from pail.store.files.evidence import evidence_erasures
from pail.store.files.publish import create_store, publish, upgrade
from pail.store.files.tidying import merge_if_wal_is_long
from pail.store.indexes.refresh import carry_indexes
from pail.store.reading.snapshot import Snapshot, merge_entries
from pail.store.reading.store import Store
from pail.store.reading.withheld import withheld, withheld_message
from pail.store.system.scratch import copy_to_scratch

MAX_WITHHELD_NAMED = 10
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
        hint = Remedy("check the name, or pass {create} to make it a copy of the other")
        raise NoStore(f"there is no store at {absent[0].backend.location}", hint)
    if absent and dry_run:
        source = there if absent[0] is here else here
        records = source.read(lambda snapshot: sum(1 for _ in snapshot.everything()))
        return Synced(records if push and source is here else 0, records if pull and source is there else 0)
    for store in absent:
        create_store(store, [])
    obstacles: list[Damaged] = []
    pushing, pulling = _Way(here, there, obstacles), _Way(there, here, obstacles)
    ways = [pushing] * push + [pulling] * pull
    # Erasures go first, both ways, so that an interrupted sync has not spread what they erase.
    for way in () if dry_run else ways:
        way.source.read(way.send_erasures)
    for way in ways:
        way.source.read(way.count if dry_run else way.send)
    if not dry_run and (pushing.has_erasures or pulling.has_erasures):
        _name_withheld(here, here if pull else there)
    for obstacle in obstacles:
        raise obstacle
    return Synced(pushing.sent, pulling.sent)


def _name_withheld(here: Store, receiver: Store) -> None:
    records = receiver.read(lambda snapshot: withheld(receiver, snapshot))
    for record in records[:MAX_WITHHELD_NAMED]:
        here.warn(("" if receiver is here else f"in {receiver.backend.location}, ") + withheld_message(record))
    if len(records) > MAX_WITHHELD_NAMED:
        here.warn(f"nor are {len(records) - MAX_WITHHELD_NAMED:,} more, which `pail lint` lists")


def _exists(store: Store) -> bool:
    try:
        store.check_marker()
    except NoStore:
        return False
    return True


class _SourceChanged(Exception):
    """A segment of the source is gone, which reading the target again would not mend."""


class _Way:
    """One direction of a sync. Its methods run again if a segment of the source vanishes."""

    def __init__(self, source: Store, target: Store, obstacles: list[Damaged]) -> None:
        self.source, self.target = source, target
        self.sent = 0  # What was sent before a restart is no longer missing after it, so nothing counts twice.
        self.has_erasures = False  # On either side.
        self._obstacles = obstacles
        self._delivered = Erasures([]).fingerprint()

    def send_erasures(self, offered: Snapshot) -> None:
        if offered.erasures.fingerprint() == self._delivered:
            return
        wanted = sorted(map(to_entry, offered.erasures.records))

        def compare(held: Snapshot) -> tuple[list[Entry], bool]:
            theirs = set(map(to_line, held.erasures.records))
            missing = [entry for entry in wanted if entry[1] not in theirs]
            # An earlier sync may have been interrupted between delivering an erasure and carrying it out.
            return missing, bool(missing) or any(holding_erased(self.target, held))

        missing, is_unfinished = self.target.read(compare)
        publish(self.target, missing, Erasures([]))
        self.sent += len(missing)
        if is_unfinished:
            self._finish_erasure()
        self._delivered = offered.erasures.fingerprint()

    def _finish_erasure(self) -> None:
        try:
            finish_erasure(self.target)
        except Damaged as error:
            # A damaged file on one side is reported, but must not keep a backup from being made.
            self._obstacles.append(error)

    def _compare(self, offered: Snapshot) -> "_Transfer":
        erased = offered.erasures.records
        try:
            return self.target.read(lambda held: _Transfer(self.source, offered, self.target, held, erased))
        except _SourceChanged:
            raise Gone from None

    def count(self, offered: Snapshot) -> None:
        self.sent = len(self._compare(offered).missing)

    def send(self, offered: Snapshot) -> None:
        self.send_erasures(offered)  # Those of a purge since the sync began.
        transfer = self._compare(offered)
        is_stale = transfer.missing and transfer.erasures.fingerprint() != offered.erasures.fingerprint()
        if is_stale and (unseen := evidence_erasures(offered, transfer.erasures)):
            publish(self.target, unseen, Erasures([]))
            self._finish_erasure()
            transfer = self._compare(offered)
        self.has_erasures = bool(transfer.erasures)
        # What the target already has may have been renamed into place by a writer that died before syncing.
        self.target.backend.flush()
        has_news = bool(transfer.missing)
        for records in transfer.run():
            self.sent += records
        if has_news:
            merge_if_wal_is_long(self.target, transfer.held, new_segment=transfer.wrote_segment, changes_past=True)
            if self.target.backend.remote:
                self.target.read(transfer.learn)


class _Transfer:
    def __init__(self, source: Store, offered: Snapshot, target: Store, held: Snapshot, erased: list[Record]) -> None:
        self.source, self.offered, self.target, self.held = source, offered, target, held
        self.erasures = Erasures([*erased, *held.erasures.records])
        self.wrote_segment = False
        self._digests_name = f"digests-{FORMAT_VERSION}-{self.erasures.fingerprint()}"
        # A sealed name stands for its content.
        same = {segment.name for segment in held.segments.values() if seal_of(segment.name)}
        self.segments = {file: segment for file, segment in offered.segments.items() if file.name not in same}
        self.recent = list(self.erasures.rewrite(offered.recent))
        self.missing = {_digest(line) for _, line, _ in self.recent}
        try:
            for segment in self.segments.values():
                self.missing.update(self._digests(source, segment))
        except Gone:
            raise _SourceChanged from None
        self.missing.difference_update(_digest(line) for _, line, _ in self.erasures.rewrite(held.recent))
        for segment in held.segments.values():
            if self.missing:
                self.missing.difference_update(self._digests(target, segment))

    def learn(self, held: Snapshot) -> None:
        """Cache the digests of the segments that this sync made, so that the next one need not fetch them."""
        for file, segment in held.segments.items():
            if file not in self.held.segments:
                self._digests(self.target, segment)

    def _is_clean(self, segment: Segment) -> bool:
        return not segment.is_outdated and (not self.erasures or segment.erasures == self.erasures.fingerprint())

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
        total = len(self.missing)
        for file, segment in self.segments.items():
            count = sum(each in self.missing for each in self._digests(self.source, segment))
            if not count:
                continue
            is_whole = count >= COPY_WHOLE_SHARE * segment.records and self._is_clean(segment) and seal_of(file.name)
            if is_whole and not self.target.is_plain:
                upgrade(self.target)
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
