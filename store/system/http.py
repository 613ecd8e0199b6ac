"""JSON over HTTP, to an endpoint that the user chose."""

import time
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

import orjson

from pail.format.errors import Unavailable

MAX_ATTEMPTS = 3
FIRST_WAIT_S = 0.5
MAX_WAIT_S = 30.0
MAX_REPLY_BYTES = 64 << 20
# Time-outs, conflicts, rate limits and overload. 529 is Anthropic's.
_WORTH_RETRYING = frozenset({408, 409, 429, 500, 502, 503, 504, 529})
_HINTS = {401: "check the API key", 403: "check the API key", 404: "check the URL and the model's name"}


class EndpointError(Unavailable):
    """`status` is the HTTP status, or 0 if there was no answer. `reply` is the start of the answer's body."""

    default_code = "model_unavailable"

    def __init__(self, message: str, hint: str, status: int = 0, reply: str = "") -> None:
        super().__init__(message, hint)
        self.status, self.reply = status, reply


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the text and the key to a host that the user did not choose."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


def post_json(url: str, body: object, headers: Mapping[str, str] | None = None, *, timeout_s: float = 60) -> Any:
    return _exchange(url, orjson.dumps(body), {"Content-Type": "application/json", **(headers or {})}, timeout_s)


def get_json(url: str, headers: Mapping[str, str] | None = None, *, timeout_s: float = 10) -> Any:
    return _exchange(url, None, headers or {}, timeout_s)


def _exchange(url: str, body: bytes | None, headers: Mapping[str, str], timeout_s: float) -> Any:
    try:
        parts = urlsplit(url)
        host = parts.hostname
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https"):
        raise EndpointError("the endpoint is not an http or https URL", "give one such as http://localhost:8080/v1")
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    is_local = host in ("localhost", "::1") or host.startswith("127.")
    opener = build_opener(_NoRedirects, ProxyHandler({} if is_local else None))
    attempt = 0
    while True:
        attempt += 1
        try:
            with opener.open(Request(url, body, dict(headers)), timeout=timeout_s) as response:
                return orjson.loads(response.read(MAX_REPLY_BYTES))
        except HTTPError as error:
            reply = _reply_of(error)
            for name in ("Authorization", "x-api-key"):
                reply = reply.replace(headers.get(name, "").removeprefix("Bearer ") or "\0", "[key]")
            wait_s = _wait_s(error, attempt)
            # An empty account is a 429 too, and no wait mends it.
            hopeless = error.code not in _WORTH_RETRYING or "insufficient_quota" in reply or wait_s > MAX_WAIT_S
            if hopeless or attempt == MAX_ATTEMPTS:
                hint = _HINTS.get(
                    error.code, "try again later" if error.code in _WORTH_RETRYING else "check the server"
                )
                cause = "" if error.code == 401 else f": {_cause(reply)}"  # A 401 may quote the key.
                raise EndpointError(f"{shown} answered {error.code}{cause}", hint, error.code, reply) from None
            time.sleep(wait_s)
        except orjson.JSONDecodeError:
            raise EndpointError(f"{shown} did not answer with JSON", "check the URL", 200) from None
        except ValueError:
            raise EndpointError(f"the URL or the key for {shown} is malformed", "check for stray characters") from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, TimeoutError):
                raise EndpointError(f"{shown} did not answer in {timeout_s:g} s", "check the server") from None
            if attempt == MAX_ATTEMPTS or not isinstance(reason, ConnectionResetError | HTTPException):
                raise EndpointError(f"cannot reach {shown}: {reason}", "check the URL and the server") from None
            time.sleep(FIRST_WAIT_S)


def _reply_of(error: HTTPError) -> str:
    try:
        with error:
            return error.read(4096).decode(errors="replace")
    except (OSError, HTTPException):
        return ""


def _cause(reply: str) -> str:
    try:
        error = orjson.loads(reply)["error"]
        reply = str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        pass
    return " ".join(reply.split())[:200]


def _wait_s(error: HTTPError, attempt: int) -> float:
    asked = error.headers.get("Retry-After", "")
    return float(asked) if asked.replace(".", "", 1).isdecimal() else FIRST_WAIT_S * 2.0 ** (attempt - 1)
