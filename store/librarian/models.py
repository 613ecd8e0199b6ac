"""Which model the user chose, and asking it. There is no default endpoint, so no text leaves without that choice."""

import os
from functools import lru_cache
from math import inf
from typing import Any
from urllib.parse import urlsplit

from pail.format.errors import Remedy, Unavailable
from pail.format.values import parse_number
from pail.store.librarian import providers
from pail.store.librarian.conversation import ModelReply, Request

DEFAULT_TIMEOUT_S = 120
LISTING_TIMEOUT_S = 10
# A reply that is cut off at the first limit is asked for again under the second.
REPLY_LIMITS_TOKENS = (2048, 8192)

_HOSTS = {"openai": "api.openai.com", "anthropic": "api.anthropic.com"}
_NO_SUCH_ROUTE = (200, 400, 403, 404, 405, 501)  # The 200 of a web page that answers for every path.
_BAD_REQUEST = (400, 413, 422)
_NOT_FOR_CHAT = ("--embedding", "--rerank")
CHOOSE_A_MODEL = (
    Remedy("give {model_url} URL or {model} anthropic:NAME or openai:NAME"),
    "or set PAIL_MODEL_URL or PAIL_MODEL",
)


def configured_model(name: str | None = None, url: str | None = None) -> "Model | None":
    """The model that flags or the environment name. Nothing is contacted or checked until it is asked something."""
    name = name or os.environ.get("PAIL_MODEL") or ""
    url = url or os.environ.get("PAIL_MODEL_URL") or ""
    return _model(name.strip(), url.strip()) if name or url else None


def no_model() -> Unavailable:
    return Unavailable("no model endpoint is chosen", CHOOSE_A_MODEL, "no_model")


class Endpoint:
    def __init__(self, provider: str, url: str) -> None:
        if not (url or provider):
            raise no_model()
        try:
            parts = urlsplit(url or f"https://{_HOSTS[provider]}")
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or parts.username or not url.isprintable() or not url.isascii() or " " in url:
            raise Unavailable(
                "the model's URL is not a plain http or https URL",
                "give one such as http://127.0.0.1:8080/v1, and put a key in PAIL_MODEL_KEY",
                "bad_model",
            )
        path = parts.path.rstrip("/")
        provider = provider or next((name for name, host in _HOSTS.items() if host == parts.hostname), "")
        self.is_anthropic = provider == "anthropic" or path.endswith("/messages")
        path = path.removesuffix("/messages").removesuffix("/chat/completions") or "/v1"
        self.base = f"{parts.scheme}://{parts.netloc}{path}"
        self.query = parts.query
        # A provider's own key goes only to that provider, never to whatever server a URL names.
        key = os.environ.get("PAIL_MODEL_KEY") or (provider and os.environ.get(f"{provider.upper()}_API_KEY")) or ""
        key = key.strip()
        if not (key.isascii() and key.isprintable()):
            raise Unavailable("the model's key is not plain text", "check the variable that holds it", "bad_model")
        if not key and parts.hostname in _HOSTS.values():
            raise Unavailable(f"there is no key for {provider}", f"set {provider.upper()}_API_KEY", "bad_model")
        self.headers = {"anthropic-version": providers.ANTHROPIC_VERSION} if self.is_anthropic else {}
        if key:
            self.headers |= {"x-api-key": key} if self.is_anthropic else {"Authorization": f"Bearer {key}"}
        self.needs_name = self.is_anthropic or parts.hostname in _HOSTS.values()

    def route(self, *parameters: str) -> str:
        query = "&".join(filter(None, (self.query, *parameters)))
        return f"{self.base}/{'messages' if self.is_anthropic else 'chat/completions'}{'?' if query else ''}{query}"


class Model:
    """Safe to share between threads."""

    def __init__(self, name: str, url: str) -> None:
        provider, colon, rest = name.partition(":")
        self._provider, self._name = (provider, rest) if colon and provider in _HOSTS else ("", name)
        self._url = url
        self._refused_fields: set[str] = set()
        self.choice = {"model": name, "model_url": url}  # As the methods of `Memory` take it.

    def check(self) -> Endpoint:
        """Refuse settings that cannot work, without contacting anything."""
        endpoint = Endpoint(self._provider, self._url)
        if endpoint.needs_name and not self._name:
            raise Unavailable(
                "this provider needs a model's name", (Remedy("give {model}"), "or set PAIL_MODEL"), "bad_model"
            )
        _timeout_s()
        return endpoint

    def ask(self, request: Request) -> ModelReply:
        """A whole reply. Part of one is never handed on: it may lack the very retraction that mattered."""
        endpoint = self.check()
        for limit_tokens in REPLY_LIMITS_TOKENS:
            reply = self._ask(endpoint, request, limit_tokens)
            if reply.stop == "refused":
                raise Unavailable("the model declined to answer", "try another model", "model_refused")
            if reply.stop != "cut_off":
                return reply
        raise Unavailable(
            "the model's reply was cut off", "use a shorter text, or a model with a longer context", "model_cut_off"
        )

    def _ask(self, endpoint: Endpoint, request: Request, limit_tokens: int) -> ModelReply:
        build = providers.anthropic_body if endpoint.is_anthropic else providers.openai_body
        # Looked up for every request: another program may have swapped models since the last.
        name, parameters = (self._name, []) if self._name else _loaded_model(endpoint)
        body = ({"model": name} if name else {}) | build(request, limit_tokens)
        answer = self._post(endpoint, endpoint.route(*parameters), body)
        try:
            return providers.anthropic_reply(answer) if endpoint.is_anthropic else providers.openai_reply(answer)
        except (LookupError, TypeError, AttributeError):
            raise Unavailable(
                f"{endpoint.base} did not answer as a model server does", "check the model's URL", "bad_reply"
            ) from None

    def _post(self, endpoint: Endpoint, url: str, body: dict[str, Any]) -> Any:
        """OpenAI's reasoning models refuse `temperature` and `max_tokens`, and Ollama knows no other limit."""
        from pail.store.system.http import EndpointError, post_json

        while True:
            if "temperature" in self._refused_fields:
                body.pop("temperature", None)
            if "max_tokens" in self._refused_fields and "max_tokens" in body:
                body["max_completion_tokens"] = body.pop("max_tokens")
            try:
                return post_json(url, body, endpoint.headers, timeout_s=_timeout_s())
            except EndpointError as error:
                signs = {"temperature": "temperature", "max_tokens": "max_completion_tokens"}
                refused = {field for field, sign in signs.items() if field in body and sign in error.reply}
                if error.status not in _BAD_REQUEST:
                    raise
                if not refused:
                    raise Unavailable(error.message, error.hint, "model_request") from None
                self._refused_fields |= refused


def _timeout_s() -> float:
    timeout_s = parse_number(os.environ.get("PAIL_MODEL_TIMEOUT") or str(DEFAULT_TIMEOUT_S))
    if timeout_s is None or not 0 < timeout_s < inf:
        raise Unavailable("PAIL_MODEL_TIMEOUT is not a number of seconds", "give one such as 300", "bad_model")
    return min(timeout_s, 86400)


def _listing(endpoint: Endpoint, url: str, field: str) -> list[dict[str, Any]] | None:
    from pail.store.system.http import EndpointError, get_json

    try:
        answer = get_json(url, endpoint.headers, timeout_s=min(LISTING_TIMEOUT_S, _timeout_s()))
    except EndpointError as error:
        if error.status not in _NO_SUCH_ROUTE:
            raise
        return None
    listed = answer.get(field) if isinstance(answer, dict) else None
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else None


def _loaded_model(endpoint: Endpoint) -> tuple[str, list[str]]:
    """The name of the model that is in memory, and query parameters that forbid loading any other."""
    parameters = []
    running = _listing(endpoint, endpoint.base.removesuffix("/v1") + "/running", "running")
    if running is not None:  # llama-swap, whose /v1/models lists all that it could load.
        loaded = [(one.get("model"), one.get("cmd")) for one in running if one.get("state") in ("ready", "starting")]
    elif (models := _listing(endpoint, endpoint.base + "/models", "data")) is None:
        return "", []
    elif states := [(one.get("id"), one["status"]) for one in models if isinstance(one.get("status"), dict)]:
        loaded = [(name, state.get("args")) for name, state in states if state.get("value") in ("loaded", "sleeping")]
        parameters = ["autoload=false"]  # llama-server as a router.
    elif len(models) == 1:
        loaded = [(models[0].get("id"), None)]
    else:
        raise Unavailable(
            f"{endpoint.base} has {len(models)} models and does not say which is loaded",
            Remedy("name one with {model}"),
            "no_model",
        )
    for name, command in loaded:
        if isinstance(name, str) and not any(flag in str(command) for flag in _NOT_FOR_CHAT):
            return name, parameters
    raise Unavailable(
        f"no chat model is loaded at {endpoint.base}", ("load one", Remedy("or name one with {model}")), "no_model"
    )


# A process that stays open asks one model many times, and need learn only once which fields it refuses.
_model = lru_cache(maxsize=8)(Model)
