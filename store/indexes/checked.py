"""What compaction has found of the indexes on a bucket, noted in the cache so that it need not fetch them again."""

from pail.format.hashing import hex_digest
from pail.store.backends.interface import FileInfo
from pail.store.indexes.index_files import segment_of
from pail.store.reading.store import Store


def _place(file: FileInfo, against: str) -> tuple[str, str]:
    from pail.store.indexes import keyword_pack, passages, words

    editions = repr([keyword_pack.LAYOUT, passages.EDITION, words.EDITION])
    return segment_of(file.name), "checked-" + hex_digest(editions, file.name, file.version, against, size_bytes=8)


def note_checked(store: Store, file: FileInfo, against: str = "") -> None:
    """`against` stands for all that the check depends on, other than the file's content."""
    if store.backend.remote and file.version:
        store.cache.put(*_place(file, against), b"")


def was_checked(store: Store, file: FileInfo | None, against: str = "") -> bool:
    return store.backend.remote and file is not None and store.cache.get(*_place(file, against)) is not None
