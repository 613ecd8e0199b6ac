"""The nearest rows of one vector file: an exact scan of all its parts or of the most promising."""

from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from pail.store.indexes import native
from pail.store.indexes.embedders import FloatRows, Floats, Vectors, cosines
from pail.store.indexes.vector_file import Part, VectorFile

# How many rows of a clustered file are scanned at first, whatever its size.
SCANNED_ROWS = 30_000
# Importing usearch takes longer than numpy's scan of fewer rows.
MIN_ROWS_FOR_USEARCH = 200_000
MAX_KEPT_BYTES = 48 << 20
_MAX_LOOKED_UP_ORDINALS = 64

Rows = slice | NDArray[numpy.bool_]


class SegmentVectors:
    """A vector file, with the parts that were read last."""

    def __init__(self, file: VectorFile) -> None:
        self.file = file
        self._kept: dict[int, Part] = {}
        self._kept_bytes = 0
        self._floats: dict[int, FloatRows] = {}

    def part(self, number: int) -> Part:
        part = self._kept.get(number)
        if part is None:
            if self._kept_bytes > MAX_KEPT_BYTES:
                self._kept, self._kept_bytes = {}, 0
            part = self._kept[number] = self.file.part(number)
            self._kept_bytes += part.vectors.nbytes
        return part

    def as_floats(self, number: int) -> FloatRows:
        floats = self._floats.get(number) or FloatRows(self.part(number).vectors)
        if self.file.centroids is None:  # A search scans all of such a file again for each hit's neighbours.
            self._floats[number] = floats
        return floats


class Scan:
    def __init__(self, vectors: SegmentVectors, query: Vectors) -> None:
        self._vectors, self._file, self._query = vectors, vectors.file, query
        self._read: set[int] = set()

    def _promising(self, effort: int, ranges: Sequence[range] | None) -> tuple[list[int], bool]:
        """The parts to read, and whether that leaves any out."""
        file = self._file
        if file.centroids is None:
            return list(range(len(file.part_rows))), False
        order = numpy.argsort(-cosines(file.centroids, self._query), kind="stable")
        count = int(numpy.searchsorted(numpy.cumsum(numpy.array(file.part_rows)[order]), effort * SCANNED_ROWS)) + 1
        if ranges is not None and sum(map(len, ranges)) <= _MAX_LOOKED_UP_ORDINALS * effort:
            own = {file.part_of(ordinal) for ordinals in ranges for ordinal in ordinals}
            # A long note has rows in other parts too, and those that matter are near the query.
            return sorted({*(number for number in own if number is not None), *order[: count // 4].tolist()}), False
        return sorted(order[:count].tolist()), count < len(order)

    def nearest(self, limit: int, effort: int, ranges: Sequence[range] | None) -> tuple[list[tuple[int, float]], bool]:
        """Ordinals within `ranges` and their cosines, best first, and whether some parts were left unread."""
        if ranges is not None and not ranges:
            return [], False
        numbers, unread = self._promising(effort, ranges)
        is_wide = sum(self._file.part_rows[number] for number in numbers) >= MIN_ROWS_FOR_USEARCH
        closest = self._by_usearch if is_wide else self._by_numpy
        owners, distances = [numpy.empty(0, numpy.uint32)], [numpy.empty(0, numpy.float32)]
        for number in numbers:
            ordinals = self._vectors.part(number).ordinals
            wanted: Rows = slice(None)
            if ranges is not None:
                wanted = numpy.any([(ordinals >= r.start) & (ordinals < r.stop) for r in ranges], axis=0)
            if len(ordinals := ordinals[wanted]):
                rows, found = closest(number, wanted, min(limit, len(ordinals)))
                owners.append(ordinals[rows])
                distances.append(found)
        self._read.update(numbers)
        owner, distance = numpy.concatenate(owners), numpy.concatenate(distances)
        best = numpy.lexsort((owner, distance))[:limit]
        return list(zip(owner[best].tolist(), (1 - distance[best]).tolist(), strict=True)), unread

    def _by_numpy(self, number: int, wanted: Rows, count: int) -> tuple[NDArray[numpy.intp], Floats]:
        """Their places among the wanted rows of a part, and their distances."""
        distances = 1 - self._vectors.as_floats(number).cosines(self._query)[wanted]
        rows = numpy.argsort(distances, kind="stable")[:count]
        return rows, distances[rows]

    def _by_usearch(self, number: int, wanted: Rows, count: int) -> tuple[NDArray[numpy.intp], Floats]:
        usearch, vectors = native.usearch(), self._vectors.part(number).vectors[wanted]
        found = usearch.exact_search(vectors, self._query[None], count, threads=1, metric_kind=usearch.MetricKind.Cos)
        return found[0][0], found[1][0]

    def cosine_of(self, ordinal: int, *, may_read: bool) -> float | None:
        if self._file.centroids is None:
            numbers: Sequence[int] = range(len(self._file.part_rows))
        else:
            number = self._file.part_of(ordinal)
            numbers = [number] if number is not None and (may_read or number in self._read) else []
        best = []
        for number in numbers:
            ordinals, vectors = self._vectors.part(number)
            # Within a part, ordinals ascend.
            start, stop = ordinals.searchsorted(numpy.array([ordinal, ordinal + 1], numpy.uint32)).tolist()
            if start < stop:
                best.append(float(cosines(vectors[start:stop], self._query).max()))
        return max(best, default=None)
