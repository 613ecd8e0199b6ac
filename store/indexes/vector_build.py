"""Building a segment's vector file: reuse every vector that some file already has, and embed the rest."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from typing import IO

import numpy

from pail.format.schema import Schema
from pail.format.segment.reader import Segment
from pail.store.backends.interface import INDEXES, Gone
from pail.store.indexes import passages
from pail.store.indexes.clustering import Rows, cluster
from pail.store.indexes.embedders import Embedder, Vectors, same_model
from pail.store.indexes.index_files import BadIndex, vectors_name
from pail.store.indexes.vector_file import Hashes, Ordinals, VectorFile, write_vectors
from pail.store.reading.store import Store
from pail.store.system import clock

# Up to here a search scans every row, which takes a few milliseconds.
MAX_UNCLUSTERED_ROWS = 30_000
ROWS_PER_PART = 400
MAX_CLUSTERS = 4096
# An interrupted compaction loses at most this many embeddings.
TEXTS_PER_CHECKPOINT = 2048
TEXTS_PER_STEP = 256
MAX_LACKING_LISTED = 4000


def reuse(reusable: Iterable[VectorFile], probe: Vectors, wanted: Hashes) -> Iterator[tuple[Rows, Vectors]]:
    """Positions in `wanted`, which ascends, with their vectors. A file that is damaged or gone gives what it can."""
    found = numpy.zeros(len(wanted), bool)
    for file in reusable:
        if found.all() or not same_model(probe, file.probe):
            continue
        with suppress(BadIndex, Gone):
            hashes, start = file.hashes(), 0
            for number, rows in enumerate(file.part_rows):
                own, start = hashes[start : start + rows], start + rows
                positions = numpy.minimum(numpy.searchsorted(wanted, own), len(wanted) - 1)
                useful = numpy.flatnonzero((wanted[positions] == own) & ~found[positions])
                if len(useful):
                    with suppress(BadIndex):
                        vectors = file.part(number).vectors[useful]
                        found[positions[useful]] = True
                        yield positions[useful], vectors


def standalone_file(probe: Vectors, hashes: Hashes, vectors: Vectors) -> bytes:
    """A vector file that belongs to no segment, and serves only to be reused."""
    packed = BytesIO()
    write_vectors(packed, probe, [(hashes, numpy.zeros(len(hashes), numpy.uint32), vectors)])
    return packed.getvalue()


class _ScratchVectors:
    """The vectors of a sorted list of hashes, in a temporary file."""

    def __init__(self, file: IO[bytes], count: int, dimensions: int) -> None:
        self._file, self._dimensions = file, dimensions
        self.slots = numpy.full(count, -1, numpy.int32)

    def add(self, positions: Rows, vectors: Vectors) -> None:
        first = self._file.tell() // self._dimensions
        self.slots[positions] = numpy.arange(first, first + len(positions))
        self._file.write(vectors.tobytes())
        self._file.flush()

    def read(self, positions: Rows) -> Vectors:
        size, descriptor = self._dimensions, self._file.fileno()
        data = b"".join([os.pread(descriptor, size, slot * size) for slot in self.slots[positions].tolist()])
        return numpy.frombuffer(data, numpy.int8).reshape(len(positions), size)


class VectorBuild:
    """Without an embedder, the file holds what could be reused and says what it lacks."""

    def __init__(self, store: Store, segment: Segment, schema: Schema, key: str, probe: Vectors) -> None:
        self._store, self._segment, self._schema, self._key, self._probe = store, segment, schema, key, probe
        self._descriptions: dict[str, str] = {}
        self.embedded = 0

    def _passages(self) -> Iterator[tuple[int, str]]:
        for ordinal, (_, _, record) in enumerate(self._segment.entries()):
            if "op" not in record:
                if record["predicate"] not in self._descriptions:
                    self._descriptions[record["predicate"]] = passages.description(self._schema, record["predicate"])
                yield from ((ordinal, text) for text in passages.passages(record, self._schema))

    def can_add_to(self, own: VectorFile, reusable: Sequence[VectorFile]) -> bool:
        """Whether another file has a vector that `own` lacks. Asking is far cheaper than building it again."""
        if own.lacking_ordinals:
            records = map(self._segment.record_at, own.lacking_ordinals)
            texts: Iterable[str] = (text for record in records for text in passages.passages(record, self._schema))
        else:
            texts = (text for _, text in self._passages())
        wanted = numpy.fromiter(map(passages.text_hash, texts), numpy.uint64)
        try:
            return next(reuse(reusable, self._probe, numpy.setdiff1d(wanted, own.hashes())), None) is not None
        except BadIndex:
            return True

    def run(self, reusable: Sequence[VectorFile], embedder: Embedder | None) -> None:
        from pail.store.system.scratch import scratch_file, scratch_space  # A search imports this module too.

        owners, hashed = array("I"), array("Q")
        for ordinal, text in self._passages():
            owners.append(ordinal)
            hashed.append(passages.text_hash(text))
            if len(owners) % 50_000 == 0:
                self._store.progress("matching vectors", ordinal, self._segment.records)
        ordinals: Ordinals = numpy.asarray(owners, numpy.uint32)
        hashes, positions = numpy.unique(numpy.asarray(hashed, numpy.uint64), return_inverse=True)
        with scratch_space(), scratch_file() as unsorted, scratch_file() as built:
            scratch = _ScratchVectors(unsorted, len(hashes), len(self._probe))
            for found in reuse(reusable, self._probe, hashes):
                scratch.add(*found)
            if embedder is not None and (scratch.slots < 0).any():
                self._embed(embedder, scratch, hashes, positions)
            present = scratch.slots[positions] >= 0
            if not present.any():
                return
            lacking = numpy.unique(ordinals[~present])
            ordinals, positions = ordinals[present], positions[present]
            centroids, groups = self._grouped(len(positions), lambda rows: scratch.read(positions[rows]))
            write_vectors(
                built,
                self._probe,
                ((hashes[positions[rows]], ordinals[rows], scratch.read(positions[rows])) for rows in groups),
                centroids,
                descriptions=self._descriptions,
                edition=passages.EDITION,
                lacking=len(lacking),
                lacking_ordinals=lacking.tolist() if len(lacking) <= MAX_LACKING_LISTED else [],
            )
            self._store.backend.put(f"{INDEXES}/{vectors_name(self._segment.name, self._key)}", built)

    def _embed(self, embedder: Embedder, scratch: _ScratchVectors, hashes: Hashes, positions: Rows) -> None:
        total = int((scratch.slots < 0).sum())
        waiting: dict[int, str] = {}
        for position, (_, text) in zip(positions, self._passages(), strict=True):
            if scratch.slots[position] < 0:
                waiting[int(position)] = text
                if len(waiting) == min(TEXTS_PER_CHECKPOINT, total - self.embedded):
                    self._embed_some(embedder, scratch, hashes, waiting, total)
                    waiting = {}

    def _embed_some(
        self, embedder: Embedder, scratch: _ScratchVectors, hashes: Hashes, texts: dict[int, str], total: int
    ) -> None:
        order = numpy.array(sorted(texts, key=lambda position: len(texts[position])))
        done = 0
        try:
            while done < len(order):
                step = order[done : done + TEXTS_PER_STEP]
                scratch.add(step, embedder.embed([texts[position] for position in step]))
                done, self.embedded = done + len(step), self.embedded + len(step)
                self._store.progress("embedding", self.embedded, total)
        finally:
            # Also on Ctrl-C or a failed request. A small job that is done needs no checkpoint: its file is next.
            if done and (self.embedded < total or total > TEXTS_PER_CHECKPOINT):
                checkpoint = standalone_file(self._probe, hashes[order[:done]], scratch.read(order[:done]))
                self._store.backend.put(f"{INDEXES}/{vectors_name('loose-' + clock.token(), self._key)}", checkpoint)

    def _grouped(self, total: int, read: Callable[[Rows], Vectors]) -> tuple[Vectors | None, list[Rows]]:
        if total <= MAX_UNCLUSTERED_ROWS:
            return None, numpy.array_split(numpy.arange(total), -(-total // (10 * ROWS_PER_PART)))
        count = min(MAX_CLUSTERS, total // ROWS_PER_PART)
        centroids, clusters = cluster(total, read, count, lambda done: self._store.progress("clustering", done, total))
        order = numpy.argsort(clusters, kind="stable")
        present, starts = numpy.unique(clusters[order], return_index=True)
        # Many equal texts make one huge cluster. It is cut up, so that no part is a long read.
        pieces = [
            (number, piece)
            for number, rows in zip(present, numpy.split(order, starts[1:]), strict=True)
            for piece in numpy.array_split(rows, -(-len(rows) // (10 * ROWS_PER_PART)))
        ]
        return centroids[[number for number, _ in pieces]], [piece for _, piece in pieces]
