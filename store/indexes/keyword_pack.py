"""A tantivy index is a folder with lock files. A store keeps it as one checksummed file, unpacked into the cache."""

import os
from collections.abc import Iterator
from typing import IO

import orjson
import zstandard

from pail.format.segment.reader import RangeReader
from pail.store.backends.interface import FileInfo
from pail.store.indexes.index_files import BadIndex, OutdatedIndex
from pail.store.indexes.words import EDITION

# Changes when an older release could no longer use an index. It can use one of a later `EDITION`, which has more words.
LAYOUT = 1
_CHUNK_BYTES = 8 << 20
_START_BYTES = 256 << 10  # More than one block of zstd.
_STAMP = "pail-stamp"


def _sizes(folder: str) -> dict[str, int]:
    names = sorted(name for name in os.listdir(folder) if not name.startswith(".tantivy") and name != _STAMP)
    return {name: os.path.getsize(os.path.join(folder, name)) for name in names}


def pack(folder: str, segment_name: str, target: IO[bytes]) -> None:
    """One zstd frame: a line of JSON that lists the files, then their bytes."""
    sizes = _sizes(folder)
    with zstandard.ZstdCompressor(level=3, write_checksum=True).stream_writer(target, closefd=False) as writer:
        header = {"layout": LAYOUT, "edition": EDITION, "segment": segment_name, "files": sizes}
        writer.write(orjson.dumps(header) + b"\n")
        for name in sizes:
            with open(os.path.join(folder, name), "rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    writer.write(chunk)
    target.flush()


def _unpacked(file: FileInfo, read: RangeReader) -> Iterator[bytes]:
    unpacker = zstandard.ZstdDecompressor().decompressobj()
    for offset in range(0, file.size_bytes, _CHUNK_BYTES):
        yield unpacker.decompress(read(offset, min(_CHUNK_BYTES, file.size_bytes - offset)))
    if not unpacker.eof or unpacker.unused_data:
        raise BadIndex("it is cut short or has bytes added")


def unpack(file: FileInfo, read: RangeReader, segment_name: str, folder: str | None) -> None:
    """Write the index's files into `folder`. Without one, only check them."""
    try:
        chunks = _unpacked(file, read)
        line, _, rest = next(chunks, b"").partition(b"\n")
        header = orjson.loads(line)
        if (header["layout"], header["segment"]) != (LAYOUT, segment_name):
            raise BadIndex("it was made for another segment or release")
        if header.get("edition", 1) < EDITION:
            raise OutdatedIndex("an older release made it")
        waiting = memoryview(rest)
        for name, size_bytes in header["files"].items() if folder else ():
            with open(os.path.join(folder or "", os.path.basename(name)), "wb") as target:
                while size_bytes > 0:
                    waiting = waiting or memoryview(next(chunks))
                    written = target.write(waiting[:size_bytes])
                    waiting, size_bytes = waiting[written:], size_bytes - written
        for _ in chunks:
            pass
    except (zstandard.ZstdError, ValueError, LookupError, TypeError, AttributeError, StopIteration):
        raise BadIndex("it does not unpack") from None


def is_outdated(file: FileInfo, read: RangeReader) -> bool:
    """Reads only the file's start."""
    try:
        start = zstandard.ZstdDecompressor().decompressobj().decompress(read(0, min(file.size_bytes, _START_BYTES)))
        return bool(orjson.loads(start.partition(b"\n")[0]).get("edition", 1) < EDITION)
    except (zstandard.ZstdError, ValueError, TypeError, AttributeError):
        return False


def _state(folder: str) -> bytes:
    times = {name: os.stat(os.path.join(folder, name)).st_mtime_ns for name in _sizes(folder)}
    return orjson.dumps([LAYOUT, EDITION, _sizes(folder), times])


def seal(folder: str) -> None:
    """tantivy trusts its files. So sync them, and note their sizes and times for `is_intact` to compare."""
    for name in _sizes(folder):
        with open(os.path.join(folder, name), "rb") as file:
            os.fsync(file)
    with open(os.path.join(folder, _STAMP), "wb") as stamp:
        stamp.write(_state(folder))


def is_intact(folder: str) -> bool:
    try:
        with open(os.path.join(folder, _STAMP), "rb") as stamp:
            return stamp.read() == _state(folder)
    except OSError:
        return False
