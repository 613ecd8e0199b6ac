"""A sentence-transformers model that onnxruntime runs on this machine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy
from numpy.typing import NDArray

from pail.format.errors import Unavailable
from pail.store.indexes import native, tokenizer
from pail.store.indexes.model_files import default_model_folder, made_once
from pail.store.reading.store import Progress

MIN_TEXTS_FOR_THREADS = 16
_MODEL_FILES = ("model_quantized.onnx", "onnx/model_quantized.onnx", "model.onnx", "onnx/model.onnx")


def default_model(progress: Progress, *, insist: bool) -> "OnnxModel":
    _check_runtime()  # Before a download that would be of no use.
    return OnnxModel(default_model_folder(progress, insist=insist), keep_optimised=True)


def _check_runtime() -> None:
    if not find_spec("onnxruntime"):
        cause = "onnxruntime is not installed, and some platforms have no build of it"
        raise _unavailable(cause, "install it, or set PAIL_EMBED_URL to an embedding server, or PAIL_EMBEDDER=none")


class OnnxModel:
    """Pooled by the mean of its tokens. With `keep_optimised`, its folder gets a copy that is quicker to load."""

    def __init__(self, folder: str, *, keep_optimised: bool = False) -> None:
        _check_runtime()
        path = next((p for name in _MODEL_FILES if os.path.isfile(p := os.path.join(folder, name))), None)
        hint = "the folder needs tokenizer.json, and model.onnx or model_quantized.onnx"
        if path is None:
            raise _unavailable(f"there is no ONNX model in {folder}", hint)
        try:
            tokenizer.start_loading(folder)
            native.onnxruntime()
            copy = _optimised_copy(path) if keep_optimised else None
            self._session = _session(copy or path, is_optimised=bool(copy))
            self._tokenizer = tokenizer.tokenizer_in(folder)
            self._inputs = [node.name for node in self._session.get_inputs()]
        except Exception as error:  # Both libraries raise types of their own, straight from Exception.
            raise _unavailable(f"cannot load the model in {folder}: {str(error)[:200]}", hint) from None

    def __call__(self, texts: Sequence[str]) -> NDArray[numpy.float32]:
        if len(texts) < MIN_TEXTS_FOR_THREADS:
            return numpy.array(list(map(self._vector, texts)), dtype=numpy.float32)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_cores()) as pool:
            return numpy.array(list(pool.map(self._vector, texts)), dtype=numpy.float32)

    def _vector(self, text: str) -> NDArray[numpy.float32]:
        """One text a run: a quantised model scales all of a run together, so a vector would depend on the others."""
        ids = numpy.array([self._tokenizer.encode(text).ids], dtype=numpy.int64)
        feed = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        try:
            states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        except Exception as error:
            raise _unavailable(f"the model failed: {str(error)[:200]}", "use a sentence-embedding model") from None
        vector: NDArray[numpy.float32] = states.mean(axis=0) if states.ndim == 2 else states
        return vector


def _unavailable(cause: str, hint: str) -> Unavailable:
    return Unavailable(cause, hint, "model_unavailable")


def _session(path: str, save_as: str = "", *, is_optimised: bool = False) -> Any:
    onnxruntime = native.onnxruntime()
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # The cores share the texts instead.
    # The level above this one makes a graph that is right for only one kind of processor.
    options.graph_optimization_level = levels.ORT_DISABLE_ALL if is_optimised else levels.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = save_as
    if is_optimised:
        # The weights are then mapped and not copied, which takes a third of the time. Older runtimes ignore this.
        options.add_session_config_entry("session.use_memory_mapped_ort_model", "1")
        options.add_session_config_entry("session.use_ort_model_bytes_for_initializers", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _optimised_copy(path: str) -> str | None:
    """None if it cannot be kept, as in a cache that is full or read-only."""
    name = f"optimised-{native.onnxruntime().__version__}-{os.uname().machine}.ort"  # The ending sets the format.
    with suppress(Exception):  # onnxruntime has its own type for a failed write.
        return made_once(os.path.join(os.path.dirname(path), name), partial(_session, path))
    return None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
