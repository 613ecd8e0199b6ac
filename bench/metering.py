"""Counting the tokens that Pail exchanges with a language model, and keeping the replies for the next run."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pail.store.system import http


class Usage(NamedTuple):
    tokens_in: int
    tokens_read: int  # Those of `tokens_in` that the server did not have from an earlier request.
    tokens_out: int


class Meter:
    """While it is open, it stands between Pail and every endpoint. The counts are the server's own."""

    def __init__(self, replies: Path | None, stand_in: Callable[[Any], Any] | None = None) -> None:
        """`stand_in` answers a request's body in place of any model."""
        self._replies, self._post, self._stand_in = replies, http.post_json, stand_in
        self._usages: list[Usage] = []

    def __enter__(self) -> "Meter":
        http.post_json, self._get = self._metered, http.get_json
        if self._stand_in:
            http.get_json = lambda *arguments, **options: {}  # Pail asks a server what kind it is.
        return self

    def __exit__(self, *failure: object) -> None:
        http.post_json, http.get_json = self._post, self._get

    def take(self) -> Usage:
        """The sum since the last call."""
        usages, self._usages = self._usages, []
        return Usage(*map(sum, zip(Usage(0, 0, 0), *usages, strict=True)))

    def _metered(self, url: str, body: Any, *arguments: Any, **options: Any) -> Any:
        if "messages" not in body:
            return self._post(url, body, *arguments, **options)
        if self._stand_in:
            return self._stand_in(body)
        path = self._replies and self._replies / hashlib.sha256(json.dumps([url, body]).encode()).hexdigest()
        answer = (
            json.loads(path.read_text()) if path and path.exists() else self._post(url, body, *arguments, **options)
        )
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(answer))
        usage = answer.get("usage") or {}
        tokens_in = usage.get("prompt_tokens") or usage.get("input_tokens") or answer.get("prompt_eval_count", 0)
        tokens_out = usage.get("completion_tokens") or usage.get("output_tokens") or answer.get("eval_count", 0)
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
        self._usages.append(Usage(tokens_in, tokens_in - cached, tokens_out))
        return answer
