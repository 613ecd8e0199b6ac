"""Looking for text in every file of a store and of the cache, as someone with the disk in hand would."""

import re
from contextlib import suppress
from pathlib import Path

import zstandard

from pail.format.segment.reader import FRAME_MAGIC
from pail.store.backends.location import open_backend
from pail.store.system.cache import cache_root

SEGMENT_STEM = r"\d{8}-[0-9a-f]{16}"


def files_of(location):
    if "://" in str(location):
        backend = open_backend(location)
        files = [file for folder in ("wal", "segments", "indexes", "quarantine") for file in backend.list(folder)]
        return {file.key: backend.open(file, cached=False)(0, file.size_bytes) for file in files}
    return {str(path.relative_to(location)): path.read_bytes() for path in Path(location).rglob("*") if path.is_file()}


def unpacked(data):
    """The bytes themselves, and those of every zstd frame in them, wherever it starts."""
    parts, offset = [data], data.find(FRAME_MAGIC)
    while offset >= 0:
        with suppress(zstandard.ZstdError):
            parts.append(zstandard.ZstdDecompressor().decompressobj().decompress(data[offset:]))
        offset = data.find(FRAME_MAGIC, offset + 1)
    return b"\n".join(parts)


def traces(text, *locations):
    """The files in these stores and in the cache that have `text` in their name or content, in any case.

    An index does not spell its words out, so every index of a segment that a store no longer has counts too.
    """
    needle = text.lower().encode()
    files = {f"{place}/{name}": data for place in (cache_root(), *locations) for name, data in files_of(place).items()}
    live = {stem for name in files for stem in re.findall(rf"/segments/({SEGMENT_STEM})", name)}
    return [
        name
        for name, data in files.items()
        if needle in unpacked(name.encode() + data).lower()
        or (re.search("keywords|vectors", name) and not live.issuperset(re.findall(SEGMENT_STEM, name)))
    ]
