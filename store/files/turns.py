"""Turns: the order of conditional writes. man/pail-format.5 has the protocol, under CLAIMS.

Each lane in claims/ is a run of numbered files, which are only ever created and deleted. An odd one holds the records
of the writer who took that turn, and the empty even one after it says that they are in the WAL. Anyone can do that
step, so a writer that dies or stalls holds up nobody.
"""

import re
import time
from collections.abc import Sequence

from pail.format import wal
from pail.format.errors import Damaged, Unavailable
from pail.format.hashing import hex_digest
from pail.format.records import Entry, Record
from pail.store.backends.interface import CLAIMS, FileInfo
from pail.store.files.publish import publish, upgrade
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store

# Subjects share these, so that the folder stays small and its names give no subject away.
LANES = 64
# How long a rival leaves a turn to its writer. If all finished it at once, each would add a copy to the WAL.
PATIENCE_S = (0.02, 0.1, 0.4, 1, 2, 4)
_NAME = re.compile(r"(\d{2})-\d{12}")


def lane_of(agent: str, subject_key: str) -> int:
    return int(hex_digest(agent, subject_key, size_bytes=1), 16) % LANES


def list_lanes(store: Store) -> dict[int, list[FileInfo]]:
    """The files of each lane, in order."""
    lanes: dict[int, list[FileInfo]] = {}
    for file in store.backend.list(CLAIMS):
        if found := _NAME.fullmatch(file.name):
            lanes.setdefault(int(found[1]), []).append(file)
    return lanes


def _last(files: Sequence[FileInfo]) -> int:
    return int(files[-1].name[3:]) if files else 0


def _key(lane: int, number: int) -> str:
    return f"{CLAIMS}/{lane:02d}-{number:012d}"


def take_turn(store: Store, lane: int, seen: Sequence[FileInfo], entries: Sequence[Entry]) -> bool:
    """Store the entries, unless another turn in the lane was unfinished in the listing `seen`, or has come since."""
    try:
        if _last(seen) % 2:
            _finish(store, lane, seen, own=b"")
            return False
        store.backend.check_put_new()
    except Unavailable as error:
        raise error.also(landed=False) from None
    upgrade(store)
    # Whether this makes the file proves nothing: a reply can be lost, and a deleted number can be taken again.
    store.backend.put_new(_key(lane, _last(seen) + 1), own := b"".join(line for _, line, _ in entries))
    try:
        _finish(store, lane, list_lanes(store).get(lane, []), own=own)
        return store.read(lambda snapshot: all(_is_stored(snapshot, record) for _, _, record in entries), quick=True)
    except Unavailable as error:
        raise error.also(landed=None) from None


def finish_turns(store: Store) -> None:
    """Afterwards, claims/ holds no record that was there before."""
    for lane, files in list_lanes(store).items():
        _finish(store, lane, files, own=None)


def _finish(store: Store, lane: int, files: Sequence[FileInfo], *, own: bytes | None) -> None:
    """`own` is what a claimer offered. Without it, this waits for nobody, and must delete what is past."""
    past: Sequence[FileInfo] = files[:-1]
    if (number := _last(files)) % 2:
        (data,) = store.backend.read(files[-1:])
        for wait_s in PATIENCE_S if own not in (None, data) else ():
            if data is not None:
                time.sleep(wait_s)
                (data,) = store.backend.read(files[-1:])
        # A number is deleted only below a higher one. So if it is still the last, this is the first file that had it.
        if (last := _last(list_lanes(store).get(lane, []))) > number:
            past = files
        elif last == number and data is not None:
            _publish(store, files[-1], data)
            store.backend.put_new(_key(lane, number + 1), b"")
            past = files
    try:
        store.backend.delete_unchanged(past)
    except Unavailable as error:
        if own is None:
            raise
        store.warn_once(f"finished claims could not be removed: {error}")


def _publish(store: Store, file: FileInfo, data: bytes) -> None:
    content = wal.parse_wal(file.name, data)
    if not content.is_sound:
        raise Damaged(f"{store.backend.location}/{file.key} is damaged", "delete it while nobody is making a claim")

    def put(snapshot: Snapshot) -> None:
        is_there = all(_is_stored(snapshot, record) for _, _, record in content.entries)
        publish(store, [] if is_there else content.entries, snapshot.erasures)

    store.read(put, tolerant=True, quick=True)


def _is_stored(snapshot: Snapshot, record: Record) -> bool:
    """This very record, or its stub. A rival may have chosen the same id."""
    return any(
        twin["recorded_at"] == record["recorded_at"] and twin.get("write") in (None, record.get("write"))
        for twin in snapshot.stored_with_id(record["id"])
    )
