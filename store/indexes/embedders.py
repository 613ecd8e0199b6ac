"""Models that turn text into vectors: ONNX on this machine, or an endpoint that the caller names."""

import os
from collections.abc import Callable, Sequence

import numpy
from numpy.typing import NDArray

from pail.format.errors import Remedy, Unavailable
from pail.store.indexes.embedding_endpoint import EmbeddingEndpoint
from pail.store.indexes.onnx_model import OnnxModel, default_model
from pail.store.indexes.settings import DEFAULT_EMBEDDER, model_key, prefixes_of
from pail.store.reading.store import Store

Vectors = NDArray[numpy.int8]
Floats = NDArray[numpy.float32]

# The vector of the first sentence identifies a model. The sentences are unrelated, so their mean cosine is the
# model's `zero`, its score for no likeness: 0 for MiniLM, and 0.7 for some others.
_PROBES = (
    "The harbour was quiet before the ferry arrived.",
    "Compile the kernel with debugging symbols.",
    "Two eggs, a cup of flour and some butter.",
    "Interest rates fell for the third quarter running.",
)
_SAME_MODEL_COSINE = 0.95


class FloatRows:
    """Vectors that are ready to be compared with several others."""

    def __init__(self, vectors: Vectors) -> None:
        self._rows = vectors.astype(numpy.float32)
        self._squares = numpy.vecdot(self._rows, self._rows)

    def cosines(self, query: Vectors) -> Floats:
        one = query.astype(numpy.float32)
        lengths = numpy.sqrt(self._squares * one.dot(one))
        result: Floats = numpy.vecdot(self._rows, one) / numpy.maximum(lengths, 1)
        return result


def cosines(vectors: Vectors, query: Vectors) -> Floats:
    return FloatRows(vectors).cosines(query)


def quantised(vectors: Floats) -> Vectors:
    """Each row is scaled to fill 8 bits, which leaves its cosines as they are."""
    peak = numpy.maximum(numpy.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    result: Vectors = numpy.rint(vectors * (127 / peak)).astype(numpy.int8)
    return result


def mean_direction(vectors: Vectors) -> Vectors:
    rows = vectors.astype(numpy.float32)
    units = rows / numpy.maximum(numpy.linalg.norm(rows, axis=1, keepdims=True), 1)
    mean: Vectors = quantised(units.sum(axis=0, keepdims=True))[0]
    return mean


def same_model(probe: Vectors, other: Vectors) -> bool:
    return probe.shape == other.shape and bool(cosines(probe[None], other)[0] >= _SAME_MODEL_COSINE)


class Embedder:
    """`probe` is the model's fingerprint. It is kept with the vectors, since a name can be given to any model."""

    def __init__(self, name: str, run: Callable[[Sequence[str]], Floats], *, is_pinned: bool = False) -> None:
        self.name, self.key = name, model_key(name)
        self._run, self._prefixes = run, prefixes_of(name)
        probes = quantised(run([self._prefixes.stored + _PROBES[0]]))
        self.probe: Vectors = probes[0]
        self.zero = 0.0
        if not is_pinned:
            probes = numpy.concatenate([probes, self.embed(_PROBES[1:])])
            alike = float(numpy.mean([cosines(probes[:row], probes[row])[-1] for row in range(1, len(probes))]))
            self.zero = min(alike, 0.95) if alike > 0.1 else 0.0

    def embed(self, texts: Sequence[str], *, queries: int = 0) -> Vectors:
        """The first `queries` of the texts are searched with. The others are searched for."""
        query, stored = self._prefixes
        vectors = self._run([(query if row < queries else stored) + text for row, text in enumerate(texts)])
        if vectors.shape != (len(texts), len(self.probe)) or not numpy.isfinite(vectors).all():
            raise _unavailable(f"the model {self.name} gave vectors of another size, or not numbers", "check the model")
        return quantised(vectors)


def _unavailable(cause: str, hint: str) -> Unavailable:
    return Unavailable(cause, hint, "model_unavailable")


def open_embedder(store: Store, name: str, *, insist: bool = False) -> Embedder:
    """Raises `Unavailable` if the model cannot be loaded or reached."""
    url, folder = os.environ.get("PAIL_EMBED_URL"), os.environ.get("PAIL_EMBED_DIR")
    if url:
        # Never kept: the server may have been restarted with another model.
        return Embedder(name, EmbeddingEndpoint(url, name))
    if not folder and name != DEFAULT_EMBEDDER:
        error = _unavailable(f"nothing says where the model {name} is", "set PAIL_EMBED_URL or PAIL_EMBED_DIR")
        raise error.also(Remedy("or run `pail compact {embedder} default`"))
    if (name, folder) not in _loaded:
        model = OnnxModel(folder) if folder else default_model(store.progress, insist=insist)
        _loaded[name, folder] = Embedder(name, model, is_pinned=not folder)
    return _loaded[name, folder]


# One copy of a model serves every open memory in the process.
_loaded: dict[tuple[str, str | None], Embedder] = {}
