"""The vector files of one model in one store, and this machine's own vectors for what those do not cover."""

from collections.abc import Iterator
from contextlib import suppress

from pail.format.records import NOTE
from pail.format.schema import Schema
from pail.store.backends.interface import FileInfo, Gone
from pail.store.indexes import passages
from pail.store.indexes.embedders import Embedder, same_model
from pail.store.indexes.index_files import VECTORS, BadIndex, list_indexes, model_key_of
from pail.store.indexes.vector_file import VectorFile
from pail.store.reading.store import Store

CACHE_GROUP = "vectors"


class VectorSources:
    def __init__(self, store: Store, key: str, *, cached: bool = True) -> None:
        self._store, self._key, self._cached = store, key, cached
        self.files = {n: f for n, f in list_indexes(store).items() if n.endswith(VECTORS) and model_key_of(n) == key}
        self.damaged: set[str] = set()

    def open(self, name: str) -> VectorFile | None:
        file = self.files.get(name)
        try:
            return None if file is None else open_vectors(self._store, file, cached=self._cached)
        except BadIndex:
            self.damaged.add(name)
        except Gone:
            pass
        return None

    def local(self) -> Iterator[VectorFile]:
        """What searches on this machine had to embed."""
        if data := self._store.cache.get(CACHE_GROUP, self._key):
            with suppress(BadIndex):
                yield VectorFile("", len(data), lambda offset, size_bytes: data[offset : offset + size_bytes])

    def drop_local_if_purged(self, erasures: str) -> None:
        """A purge on another machine cannot reach this cache. `erasures` is the fingerprint of those known now."""
        if self._store.cache.get(CACHE_GROUP, "erasures") != erasures.encode():
            self._store.cache.drop(CACHE_GROUP)
            self._store.cache.put(CACHE_GROUP, "erasures", erasures.encode())

    def keep_local(self, data: bytes) -> None:
        self._store.cache.put(CACHE_GROUP, self._key, data)

    def reusable(self, max_bytes: int | None = None) -> Iterator[VectorFile]:
        """Every file that vectors can be taken from, the smallest first."""
        yield from self.local()
        for file in sorted(self.files.values(), key=lambda file: file.size_bytes):
            if (max_bytes is None or file.size_bytes <= max_bytes) and (opened := self.open(file.name)):
                yield opened


def open_vectors(store: Store, file: FileInfo, *, cached: bool) -> VectorFile:
    return VectorFile(file.name, file.size_bytes, store.backend.open(file, cached=cached))


def redescribed(vectors: VectorFile, schema: Schema) -> set[str]:
    """The predicates whose descriptions have changed since these vectors were made."""
    return {name for name, was in vectors.descriptions.items() if was != passages.description(schema, name)}


def is_up_to_date(vectors: VectorFile, schema: Schema, embedder: Embedder) -> bool:
    """Whether this model would make the same vectors today."""
    is_worded_alike = vectors.edition >= passages.EDITION or NOTE not in vectors.descriptions
    return is_worded_alike and same_model(embedder.probe, vectors.probe) and not redescribed(vectors, schema)
