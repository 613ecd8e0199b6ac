"""Models that turn text into vectors: ONNX on this machine, or an endpoint that the caller names."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from threading import Thread
from typing import Any

import numpy
from numpy.typing import NDArray

from pail.format.errors import Remedy, Unavailable
from pail.store.indexes import native
from pail.store.indexes.embedding_endpoint import EmbeddingEndpoint
from pail.store.indexes.prefixes import prefixes_of
from pail.store.indexes.settings import DEFAULT_EMBEDDER, model_key
from pail.store.reading.store import Store

Vectors = NDArray[numpy.int8]
Floats = NDArray[numpy.float32]

MAX_TOKENS = 512
MIN_TEXTS_FOR_THREADS = 16
# The vector of the first sentence identifies a model. The sentences are unrelated, so their mean cosine is the
# model's `zero`, its score for no likeness: 0 for MiniLM, and 0.7 for some others.
_PROBES = (
    "The harbour was quiet before the ferry arrived.",
    "Compile the kernel with debugging symbols.",
    "Two eggs, a cup of flour and some butter.",
    "Interest rates fell for the third quarter running.",
)
_SAME_MODEL_COSINE = 0.95
_MODEL_FILES = ("model_quantized.onnx", "onnx/model_quantized.onnx", "model.onnx", "onnx/model.onnx")


def cosines(vectors: Vectors, query: Vectors) -> Floats:
    rows, one = vectors.astype(numpy.float32), query.astype(numpy.float32)
    lengths = numpy.sqrt(numpy.einsum("ij,ij->i", rows, rows) * one.dot(one))
    result: Floats = numpy.einsum("ij,j->i", rows, one) / numpy.maximum(lengths, 1)
    return result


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
        from pail.store.indexes.model_files import default_model_folder

        model = _Onnx(folder or default_model_folder(store.progress, insist=insist))
        _loaded[name, folder] = Embedder(name, model, is_pinned=not folder)
    return _loaded[name, folder]


# One copy of a model serves every open memory in the process.
_loaded: dict[tuple[str, str | None], Embedder] = {}


class _Onnx:
    """A sentence-transformers model, pooled by the mean of its tokens."""

    def __init__(self, folder: str) -> None:
        path = next((p for name in _MODEL_FILES if os.path.isfile(p := os.path.join(folder, name))), None)
        hint = "the folder needs tokenizer.json, and model.onnx or model_quantized.onnx"
        if path is None:
            raise _unavailable(f"there is no ONNX model in {folder}", hint)
        try:
            onnxruntime = native.onnxruntime()
            options = onnxruntime.SessionOptions()
            options.log_severity_level = 4
            options.intra_op_num_threads = 1  # The cores share the texts instead.
            # Not an executor: that imports logging, which makes a search from the shell a twentieth slower.
            thread = Thread(target=_preload, args=[folder])
            thread.start()
            try:
                self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            finally:
                thread.join()
            self._tokenizer = _tokenizer(folder)
            native.usearch()
            self._inputs = [node.name for node in self._session.get_inputs()]
        except Exception as error:  # Both libraries raise types of their own, straight from Exception.
            raise _unavailable(f"cannot load the model in {folder}: {str(error)[:200]}", hint) from None

    def __call__(self, texts: Sequence[str]) -> Floats:
        if len(texts) < MIN_TEXTS_FOR_THREADS:
            return numpy.array(list(map(self._vector, texts)), dtype=numpy.float32)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_cores()) as pool:
            return numpy.array(list(pool.map(self._vector, texts)), dtype=numpy.float32)

    def _vector(self, text: str) -> Floats:
        """One text a run: a quantised model scales all of a run together, so a vector would depend on the others."""
        ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
        feed = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        try:
            states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise _unavailable(f"the model failed: {str(error)[:200]}", "use a sentence-embedding model") from None
        vector: Floats = states.mean(axis=0) if states.ndim == 2 else states
        return vector


@cache
def _tokenizer(folder: str) -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


def _preload(folder: str) -> None:
    """Load what a search needs besides the model. The caller repeats both calls, and so meets any error itself."""
    with suppress(Exception):
        _tokenizer(folder)
        native.usearch()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
