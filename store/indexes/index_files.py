"""The names of the files under indexes/."""

from pail.format.segment.layout import SUFFIX
from pail.store.backends.interface import INDEXES, FileInfo
from pail.store.reading.store import Store

KEYWORDS, VECTORS = ".keywords", ".vectors"


class BadIndex(Exception):
    """An index is damaged, or not what its name says. It is derived, so the remedy is to build it again."""


class OutdatedIndex(BadIndex):
    """It is whole, but lacks words that are searched today. It is replaced without a warning."""


def keywords_name(segment_name: str) -> str:
    return segment_name.removesuffix(SUFFIX) + KEYWORDS


def vectors_name(segment_name: str, model_key: str) -> str:
    return f"{segment_name.removesuffix(SUFFIX)}.{model_key}{VECTORS}"


def model_key_of(name: str) -> str:
    return name.removesuffix(VECTORS).rpartition(".")[2]


def segment_of(name: str) -> str:
    """The name of the segment that an index file belongs to."""
    return name.rsplit(".", 2 if name.endswith(VECTORS) else 1)[0] + SUFFIX


def list_indexes(store: Store) -> dict[str, FileInfo]:
    return {file.name: file for file in store.backend.list(INDEXES) if not file.name.startswith(".")}
