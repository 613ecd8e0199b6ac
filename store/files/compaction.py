"""Compaction: merge files, finish purges, and bring the indexes up to date."""

from pail.format.errors import Damaged
from pail.store.files.erasing import finish_erasure
from pail.store.files.merging import Compacted, merge_files
from pail.store.indexes.checkpoints import refresh_checkpoints
from pail.store.indexes.refresh import refresh_indexes
from pail.store.reading.store import Store


def compact(store: Store, *, full: bool = False, vectors: bool = True) -> Compacted:
    store.check_marker(may_cache=True)
    store.backend.sweep()
    merged = merge_files(store, full=full)
    obstacle: Damaged | None = None
    try:
        finish_erasure(store)
    except Damaged as error:
        obstacle = error
    refresh_checkpoints(store)
    embedded = refresh_indexes(store, embed=vectors)
    store.read(lambda snapshot: None)  # Reports the damaged files that were left where they are.
    if obstacle:
        raise obstacle
    return merged._replace(embedded=embedded)
