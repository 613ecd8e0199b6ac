"""An OpenAI-compatible /v1/embeddings."""

import os
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from pail.format.errors import Unavailable

TEXTS_PER_REQUEST = 32  # The most that Text Embeddings Inference takes by default.
REQUEST_TIMEOUT_S = 60


class EmbeddingEndpoint:
    def __init__(self, url: str, name: str) -> None:
        base, mark, query = url.partition("?")
        base = base.rstrip("/").removesuffix("/embeddings")
        self._url = base + ("/v1/embeddings" if base.count("/") <= 2 else "/embeddings") + mark + query
        self._name = name
        key = os.environ.get("PAIL_EMBED_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __call__(self, texts: Sequence[str]) -> NDArray[numpy.float32]:
        from pail.store.system.http import post_json

        rows: list[Any] = []
        try:
            for start in range(0, len(texts), TEXTS_PER_REQUEST):
                body = {"model": self._name, "input": texts[start : start + TEXTS_PER_REQUEST]}
                data = post_json(self._url, body, self._headers, timeout_s=REQUEST_TIMEOUT_S)["data"]
                rows += [item["embedding"] for item in sorted(data, key=lambda item: item.get("index", 0))]
            vectors = numpy.array(rows, dtype=numpy.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size and numpy.isfinite(vectors).all():
                return vectors
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        cause = "the endpoint's answer is not one vector a text"
        raise Unavailable(cause, "point PAIL_EMBED_URL at /v1/embeddings", "model_unavailable")
