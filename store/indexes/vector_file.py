"""A file of int8 vectors for one segment and one model, in parts that can be read by range.

The file ends with a JSON header, its size and its CRC-32. The header gives the offset, size and CRC-32 of every
section. A row is a passage: the hash of its text, the ordinal of its record, and its vector.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import IO, Any, NamedTuple
from zlib import crc32

import numpy
import orjson
from numpy.typing import NDArray

from pail.format.segment.reader import RangeReader
from pail.store.indexes.embedders import Vectors
from pail.store.indexes.index_files import BadIndex

Hashes = NDArray[numpy.uint64]
Ordinals = NDArray[numpy.uint32]

LAYOUT = 1
ORDINALS_PER_PAGE = 1 << 14
NO_PART = 0xFFFF
_TRAILER = struct.Struct("<II")
_TAIL_BYTES = 64 << 10


class Part(NamedTuple):
    ordinals: Ordinals
    vectors: Vectors


def write_vectors(
    target: IO[bytes],
    probe: Vectors,
    parts: Iterable[tuple[Hashes, Ordinals, Vectors]],
    centroids: Vectors | None = None,
    **about: Any,
) -> None:
    """`about` may hold `descriptions` and the `edition` of the passages, `lacking` (a count) and `lacking_ordinals`."""

    def section(*arrays: NDArray[Any]) -> list[int]:
        data = b"".join(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes() for array in arrays)
        target.write(data)
        return [target.tell() - len(data), len(data), crc32(data)]

    places, hashes, owners = [], [numpy.empty(0, numpy.uint64)], []
    for part_hashes, ordinals, vectors in parts:
        places.append(section(ordinals, vectors))
        hashes.append(part_hashes)
        owners.append(ordinals)
    header = {"layout": LAYOUT, "probe": probe.tobytes().hex(), "parts": places, **about}
    header["hashes"] = section(numpy.concatenate(hashes))
    if centroids is not None:
        part_of = numpy.full(max(int(ordinals.max()) for ordinals in owners) + 1, NO_PART, numpy.uint16)
        for number, ordinals in enumerate(owners):
            part_of[ordinals] = number
        header["centroids"] = section(centroids)
        header["part_of"] = [
            section(part_of[at : at + ORDINALS_PER_PAGE]) for at in range(0, len(part_of), ORDINALS_PER_PAGE)
        ]
    packed = orjson.dumps(header)
    target.write(packed + _TRAILER.pack(len(packed), crc32(packed)))
    target.flush()


class VectorFile:
    """Raises `BadIndex` when what it reads does not match its checksum."""

    def __init__(self, name: str, size_bytes: int, read: RangeReader) -> None:
        self.name = name
        self._read = read
        self._pages: dict[int, NDArray[numpy.uint16]] = {}
        try:
            tail = read(max(0, size_bytes - _TAIL_BYTES), min(size_bytes, _TAIL_BYTES)) if size_bytes else b""
            length, checksum = _TRAILER.unpack(tail[-_TRAILER.size :])
            if length + _TRAILER.size > size_bytes:
                raise BadIndex(name)
            if length + _TRAILER.size > len(tail):
                tail = read(size_bytes - _TRAILER.size - length, length + _TRAILER.size)
            packed = tail[-_TRAILER.size - length : -_TRAILER.size]
            self._header = header = orjson.loads(packed)
            if crc32(packed) != checksum or header["layout"] != LAYOUT:
                raise BadIndex(name)
            self.probe: Vectors = numpy.frombuffer(bytes.fromhex(header["probe"]), numpy.int8)
            self.part_rows = [size // (4 + len(self.probe)) for _, size, _ in header["parts"]]
        except (struct.error, ValueError, LookupError, TypeError):
            raise BadIndex(name) from None
        self.rows = sum(self.part_rows)
        self.descriptions: dict[str, str] = header.get("descriptions", {})
        self.edition: int = header.get("edition", 1)
        self.lacking: int = header.get("lacking", 0)
        self.lacking_ordinals: list[int] = header.get("lacking_ordinals", [])

    def _section(self, place: Sequence[int]) -> bytes:
        offset, size_bytes, checksum = place
        data = self._read(offset, size_bytes) if size_bytes else b""
        if len(data) != size_bytes or crc32(data) != checksum:
            raise BadIndex(self.name)
        return data

    def hashes(self) -> Hashes:
        """Of every row, part after part."""
        return numpy.frombuffer(self._section(self._header["hashes"]), "<u8")

    def part(self, number: int) -> Part:
        data, rows = self._section(self._header["parts"][number]), self.part_rows[number]
        vectors = numpy.frombuffer(data, numpy.int8, offset=4 * rows).reshape(rows, len(self.probe))
        return Part(numpy.frombuffer(data, "<u4", rows), vectors)

    @cached_property
    def centroids(self) -> Vectors | None:
        """One for each part, if the rows were clustered."""
        place = self._header.get("centroids")
        return (
            None if place is None else numpy.frombuffer(self._section(place), numpy.int8).reshape(-1, len(self.probe))
        )

    def part_of(self, ordinal: int) -> int | None:
        """In a clustered file, a part that has a row of this record."""
        page, position = divmod(ordinal, ORDINALS_PER_PAGE)
        places = self._header.get("part_of", ())
        if page < len(places) and page not in self._pages:
            self._pages[page] = numpy.frombuffer(self._section(places[page]), "<u2")
        numbers = self._pages.get(page, ())
        return int(numbers[position]) if position < len(numbers) and numbers[position] != NO_PART else None

    def check(self) -> None:
        header = self._header
        for place in [*header["parts"], header["hashes"], *header.get("part_of", ())]:
            self._section(place)
        self.centroids  # noqa: B018
