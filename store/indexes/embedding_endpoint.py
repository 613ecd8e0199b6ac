"""An OpenAI-compatible /v1/embeddings."""

import os
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from pail.format.errors import Unavailable

TEXTS_PER_REQUEST = 32  # The most that Text Embeddings Inference takes by default.
REQUEST_TIMEOUT_S = 60
# How servers refuse too many texts or tokens. Each words it in its own way.
_MAY_BE_TOO_LARGE = (400, 413, 422)


class EmbeddingEndpoint:
    def __init__(self, url: str, name: str) -> None:
        base, mark, query = url.partition("?")
        base = base.rstrip("/").removesuffix("/embeddings")
        self._url = base + ("/v1/embeddings" if base.count("/") <= 2 else "/embeddings") + mark + query
        self._name = name
        self._texts_per_request = TEXTS_PER_REQUEST
        key = os.environ.get("PAIL_EMBED_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def __call__(self, texts: Sequence[str]) -> NDArray[numpy.float32]:
        try:
            vectors = numpy.array(self._rows(texts), dtype=numpy.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size and numpy.isfinite(vectors).all():
                return vectors
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        cause = "the endpoint's answer is not one vector a text"
        raise Unavailable(cause, "point PAIL_EMBED_URL at /v1/embeddings", "model_unavailable")

    def _rows(self, texts: Sequence[str]) -> list[Any]:
        """Requests are halved until the server takes them, and then stay that small."""
        from pail.store.system.http import EndpointError, post_json

        rows: list[Any] = []
        while part := texts[len(rows) : len(rows) + self._texts_per_request]:
            body = {"model": self._name, "input": part}
            try:
                data = post_json(self._url, body, self._headers, timeout_s=REQUEST_TIMEOUT_S)["data"]
                if len(data) != len(part):
                    raise ValueError
            except (EndpointError, ValueError) as error:
                if len(part) == 1 or (isinstance(error, EndpointError) and error.status not in _MAY_BE_TOO_LARGE):
                    raise
                self._texts_per_request = len(part) // 2
            else:
                rows += [item["embedding"] for item in sorted(data, key=lambda item: item.get("index", 0))]
        return rows
