"""Which model the user chose, and asking it. There is no default endpoint, so no text leaves without that choice."""

import os
from collections.abc import Callable
from functools import lru_cache
from math import inf
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pail.format.errors import Refused, Remedy, Unavailable
from pail.format.values import parse_number
from pail.store.librarian import providers
from pail.store.librarian.conversation import ModelReply, Request
from pail.store.system.config import config_path, user_config

DEFAULT_TIMEOUT_S = 120
LISTING_TIMEOUT_S = 10
HOST_PREFIX = "host:"
# A reply that is cut off at the first limit is asked for again under the second.
REPLY_LIMITS_TOKENS = (2048, 8192)

_HOSTS = {"openai": "api.openai.com", "anthropic": "api.anthropic.com"}
_NO_SUCH_ROUTE = (200, 400, 403, 404, 405, 501)  # The 200 of a web page that answers for every path.
_BAD_REQUEST = (400, 413, 422)
_CUT_OFF = "max_tokens or model output limit was reached"  # OpenAI's 400 when reasoning took all the tokens.
_IN_MEMORY = ("loaded", "loading", "sleeping")  # The router holds a request until its model has loaded.
_NOT_FOR_CHAT = ("--embedding", "--rerank")
CHOOSE_A_MODEL = (
    Remedy("give {model_url} URL or {model} anthropic:NAME or openai:NAME"),
    "or set PAIL_MODEL_URL or PAIL_MODEL",
)


def configured_model(name: str | None = None, url: str | None = None) -> "Model | None":
    """The model that flags or the environment name. Nothing is contacted or checked until it is asked something."""
    # A host in the environment is meant for upkeep, and must not make every write through MCP fail.
    name = name or ("" if host_in_environment() else os.environ.get("PAIL_MODEL")) or ""
    url = url or os.environ.get("PAIL_MODEL_URL") or ""
    return _model(name.strip(), url.strip()) if name or url else None


def host_in_environment() -> str | None:
    name = os.environ.get("PAIL_MODEL", "").strip()
    return name if name.startswith(HOST_PREFIX) else None


def _only_for_upkeep() -> Unavailable:
    return Unavailable("a host's model only judges pairs of notes, in `pail maintain`", CHOOSE_A_MODEL, "bad_model")


def no_model() -> Unavailable:
    if host_in_environment():
        return _only_for_upkeep()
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

    @property
    def root(self) -> str:
        return self.base.removesuffix("/v1")

    def route(self, *parameters: str) -> str:
        query = "&".join(filter(None, (self.query, *parameters)))
        return f"{self.base}/{'messages' if self.is_anthropic else 'chat/completions'}{'?' if query else ''}{query}"


class _Adjustment(NamedTuple):
    """A change to a request, for the servers that refuse it with `sign` in their answer."""

    sign: str
    field: str  # It applies to requests that have this.
    replaced: Callable[[Any], dict[str, Any]]  # From the field's value to the fields in its place.


_ADJUSTMENTS = (
    # OpenAI's reasoning models refuse these two, which older servers need; and its newer ones, tools with reasoning.
    _Adjustment("temperature", "temperature", lambda _: {}),
    _Adjustment("max_completion_tokens", "max_tokens", lambda limit: {"max_completion_tokens": limit}),
    _Adjustment("reasoning_effort", "tools", lambda tools: {"tools": tools, "reasoning_effort": "none"}),
    # DeepSeek gives JSON, but takes no schema.
    _Adjustment(
        "response_format type is unavailable", "response_format", lambda _: {"response_format": {"type": "json_object"}}
    ),
)


class Model:
    """Safe to share between threads."""

    def __init__(self, name: str, url: str) -> None:
        provider, colon, rest = name.partition(":")
        self._provider, self._name = (provider, rest) if colon and provider in _HOSTS else ("", name)
        self._url = url
        self.host = name.removeprefix(HOST_PREFIX) if name.startswith(HOST_PREFIX) else None  # See `hosts.py`.
        self._adjustments: set[_Adjustment] = set()
        self._may_be_ollama = True
        self.choice = {"model": name, "model_url": url}  # As the methods of `Memory` take it.

    def check(self) -> Endpoint:
        """Refuse settings that cannot work, without contacting anything."""
        if self.host is not None:
            raise _only_for_upkeep()
        endpoint = Endpoint(self._provider, self._url)
        if endpoint.needs_name and not self._name:
            raise Unavailable(
                "this provider needs a model's name", (Remedy("give {model}"), "or set PAIL_MODEL"), "bad_model"
            )
        timeout_s()
        return endpoint

    def is_trusted(self) -> bool:
        """Whether the user's config lists it. One that has no name here goes by the name that its server gives."""
        trusted = user_config().get("trusted_models", [])
        if not isinstance(trusted, list) or not all(isinstance(name, str) for name in trusted):
            cause = f"trusted_models in {config_path()} is not a list of names"
            raise Refused(cause, 'write trusted_models = ["NAME"]', "bad_config", path=config_path())
        if not trusted:
            return False
        return not {self.choice["model"], self._name or _loaded_model(self.check())[0]}.isdisjoint(
            filter(None, trusted)
        )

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
        # Looked up for every request: another program may have swapped models since the last.
        name, parameters = (self._name, []) if self._name else _loaded_model(endpoint)
        url = endpoint.route(*parameters)
        if endpoint.is_anthropic:
            body, read = providers.anthropic_body(request, limit_tokens), providers.anthropic_reply
        elif (loaded_tokens := self._ollama_context_tokens(endpoint, name)) is not None:
            body, read = providers.ollama_body(request, limit_tokens, loaded_tokens), providers.ollama_reply
            url = f"{endpoint.root}/api/chat"
        else:
            body, read = providers.openai_body(request, limit_tokens), providers.openai_reply
        answer = self._post(endpoint, url, ({"model": name} if name else {}) | body)
        try:
            return ModelReply("", [], "cut_off", None) if answer is _CUT_OFF else read(answer)
        except (LookupError, TypeError, AttributeError):
            raise Unavailable(
                f"{endpoint.base} did not answer as a model server does", "check the model's URL", "bad_reply"
            ) from None

    def _ollama_context_tokens(self, endpoint: Endpoint, name: str) -> int | None:
        """The length of the context that Ollama has the model loaded with, or 0. None for any other server."""
        from pail.store.system.http import EndpointError

        if not self._may_be_ollama or endpoint.needs_name or endpoint.query or endpoint.root == endpoint.base:
            return None
        try:
            loaded = _listing(endpoint, f"{endpoint.root}/api/ps", "models")
        except EndpointError as error:
            if not error.status:
                raise
            return None  # A gateway may guard other routes in its own way. The request itself will tell.
        if loaded is None:
            self._may_be_ollama = False
            return None
        lengths = (one.get("context_length") for one in loaded if one.get("name") in (name, f"{name}:latest"))
        return next((length for length in lengths if isinstance(length, int)), 0)

    def _post(self, endpoint: Endpoint, url: str, body: dict[str, Any]) -> Any:
        from pail.store.system.http import EndpointError, post_json

        while True:
            sent, made = dict(body), set(self._adjustments)
            for one in (one for one in _ADJUSTMENTS if one in made and one.field in body):
                sent |= one.replaced(sent.pop(one.field))
            try:
                return post_json(url, sent, endpoint.headers, timeout_s=timeout_s())
            except EndpointError as error:
                if error.status not in _BAD_REQUEST:
                    raise
                if _CUT_OFF in error.reply:
                    return _CUT_OFF
                asked = {one for one in _ADJUSTMENTS if one.field in body and one.sign in error.reply} - made
                if not asked:
                    raise Unavailable(error.message, error.hint, "model_request") from None
                self._adjustments |= asked


def timeout_s(default_s: float = DEFAULT_TIMEOUT_S) -> float:
    given_s = parse_number(os.environ.get("PAIL_MODEL_TIMEOUT") or str(default_s))
    if given_s is None or not 0 < given_s < inf:
        raise Unavailable("PAIL_MODEL_TIMEOUT is not a number of seconds", "give one such as 300", "bad_model")
    return min(given_s, 86400)


def _listing(endpoint: Endpoint, url: str, field: str) -> list[dict[str, Any]] | None:
    from pail.store.system.http import EndpointError, get_json

    try:
        answer = get_json(url, endpoint.headers, timeout_s=min(LISTING_TIMEOUT_S, timeout_s()))
    except EndpointError as error:
        if error.status not in _NO_SUCH_ROUTE:
            raise
        return None
    listed = answer.get(field) if isinstance(answer, dict) else None
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else None


def _loaded_model(endpoint: Endpoint) -> tuple[str, list[str]]:
    """The name of the model that is in memory, and query parameters that forbid loading any other."""
    parameters = []
    running = _listing(endpoint, f"{endpoint.root}/running", "running")
    if running is not None:  # llama-swap, whose /v1/models lists all that it could load.
        loaded = [(one.get("model"), one.get("cmd")) for one in running if one.get("state") in ("ready", "starting")]
    elif (models := _listing(endpoint, endpoint.base + "/models", "data")) is None:
        return "", []
    elif states := [(one.get("id"), one["status"]) for one in models if isinstance(one.get("status"), dict)]:
        loaded = [(name, state.get("args")) for name, state in states if state.get("value") in _IN_MEMORY]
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
