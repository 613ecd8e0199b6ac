"""The size of a store, from its listings and segment indexes, and whether its purges are finished."""

from typing import Any

from pail.store.backends.interface import INDEXES
from pail.store.files.erasing import left_by_purges
from pail.store.indexes.settings import chosen_embedder
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store


def stats(store: Store, snapshot: Snapshot) -> dict[str, Any]:
    return {
        "store": store.backend.location,
        "format": store.format,
        "records": len(snapshot.recent) + sum(segment.records for segment in snapshot.segments.values()),
        "wal_files": len(snapshot.wal),
        "wal_records": len(snapshot.recent),
        "segments": len(snapshot.segments),
        "data_bytes": sum(file.size_bytes for file in (*snapshot.wal, *snapshot.segments)),
        "index_bytes": sum(file.size_bytes for file in store.backend.list(INDEXES)),
        "agents": len(snapshot.agents()),
        "predicates": len(snapshot.schema.declared),
        "erasures": len(snapshot.erasures.records),
        "strict": snapshot.schema.strict,
        "embedder": chosen_embedder(snapshot),
        "unfinished_purge": bool(left_by_purges(store, snapshot)),
    }
