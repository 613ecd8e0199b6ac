"""The small merge that a writer does on its way out, so that the WAL stays short."""

from pail.format.errors import PailError
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.reading.units import MAX_WHOLE_SLOT_BLOCKS

# A writer that finds this much in the WAL compacts it.
LONG_WAL_FILES = 32
LONG_WAL_RECORDS = 400
LONG_WAL_BYTES = 512 << 10


def merge_if_wal_is_long(
    store: Store, seen: Snapshot, *, new_segment: bool = False, changes_past: bool = False
) -> None:
    """After a write: compact a long WAL, and renew the checkpoints. The write is durable, so a failure only warns.

    `changes_past` says that older records may now fold in another way.
    """
    try:
        _merge_if_long(store, seen, new_segment)
        if new_segment or (changes_past and any(one.blocks > MAX_WHOLE_SLOT_BLOCKS for one in seen.segments.values())):
            from pail.store.indexes.checkpoints import refresh_checkpoints

            refresh_checkpoints(store)
    except PailError as error:
        store.warn_once(f"the write is stored, but the store could not be compacted: {error}")


def _merge_if_long(store: Store, seen: Snapshot, new_segment: bool) -> None:
    files = [file for file, content in seen.wal.items() if content.is_sound]
    if (
        new_segment
        or len(files) >= LONG_WAL_FILES
        or sum(len(seen.wal[file].entries) for file in files) >= LONG_WAL_RECORDS
        or sum(file.size_bytes for file in files) >= LONG_WAL_BYTES
    ):
        from pail.store.files.merging import choose, may_hold_erased, merge_files
        from pail.store.indexes.refresh import drop_orphan_keywords, drop_orphans, orphan_keywords

        with store.backend.turn_to_tidy(len(files)) as mine:
            if not mine:
                return
            # This loads no model. It leaves old vectors for reuse, unless they may be of purged text.
            after_purge = bool(seen.erasures) and (
                any(may_hold_erased(seen, file) for file in choose(seen, bounded=True)) or orphan_keywords(store)
            )
            if merge_files(store, bounded=True).files_merged:
                (drop_orphans if after_purge else drop_orphan_keywords)(store)
