"""Spherical k-means, which lets a search read a few parts of a large vector file and skip the rest."""

from collections.abc import Callable

import numpy
from numpy.typing import NDArray

from pail.store.indexes.embedders import Floats, Vectors, quantised

SAMPLE_ROWS_PER_CLUSTER = 32
ROUNDS = 8
_CHUNK_ROWS = 2048

Rows = NDArray[numpy.int64]


def _unit(vectors: NDArray[numpy.int8] | Floats) -> Floats:
    rows = vectors.astype(numpy.float32)
    rows /= numpy.maximum(numpy.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows


def _nearest(vectors: Vectors, centroids: Floats) -> Rows:
    chunks = (vectors[start : start + _CHUNK_ROWS] for start in range(0, len(vectors), _CHUNK_ROWS))
    return numpy.concatenate([(chunk.astype(numpy.float32) @ centroids.T).argmax(axis=1) for chunk in chunks])


def _sums(vectors: Vectors, clusters: Rows, count: int) -> Floats:
    sums = numpy.zeros((count, vectors.shape[1]), numpy.float32)
    order = numpy.argsort(clusters, kind="stable")
    present, starts = numpy.unique(clusters[order], return_index=True)
    for cluster, rows in zip(present, numpy.split(order, starts[1:]), strict=True):
        sums[cluster] = _unit(vectors[rows]).sum(axis=0)
    return sums


def cluster(
    total: int, read: Callable[[Rows], Vectors], count: int, progress: Callable[[int], None]
) -> tuple[Vectors, Rows]:
    """Centroids, and the cluster of each of `total` rows. Only a sample is in memory at once."""
    dice = numpy.random.default_rng(0)
    sample = read(numpy.sort(dice.choice(total, min(total, SAMPLE_ROWS_PER_CLUSTER * count), replace=False)))
    centroids = _unit(sample[dice.choice(len(sample), count, replace=False)])
    for _ in range(ROUNDS):
        sums = _sums(sample, _nearest(sample, centroids), count)
        empty = ~sums.any(axis=1)
        sums[empty] = sample[dice.choice(len(sample), int(empty.sum()))]
        centroids = _unit(sums)
    clusters = numpy.empty(total, numpy.int64)
    for start in range(0, total, 8 * _CHUNK_ROWS):
        rows = numpy.arange(start, min(total, start + 8 * _CHUNK_ROWS))
        clusters[rows] = _nearest(read(rows), centroids)
        progress(start)
    return quantised(centroids), clusters
