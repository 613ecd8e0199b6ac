"""JSON over HTTP, to an endpoint that the user chose."""

import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2
import orjson

from pail.format.errors import Unavailable

USER_AGENT = f"pail/{version('pail-memory')}"
MAX_ATTEMPTS = 3
FIRST_WAIT_S = 0.5
MAX_WAIT_S = 30.0
MAX_REPLY_BYTES = 64 << 20
MAX_ERROR_BYTES = 4096
# Time-outs, conflicts, rate limits and overload. 529 is Anthropic's.
_WORTH_RETRYING = frozenset({408, 409, 429, 500, 502, 503, 504, 529})
_HINTS = {401: "check the API key", 403: "check the API key", 404: "check the URL and the model's name"}
_CONNECTION_LOST = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)


class EndpointError(Unavailable):
    """`status` is the HTTP status, or 0 if there was no answer. `reply` is the start of the answer's body."""

    default_code = "model_unavailable"

    def __init__(self, message: str, hint: str, status: int = 0, reply: str = "") -> None:
        super().__init__(message, hint)
        self.status, self.reply = status, reply


def post_json(url: str, body: object, headers: Mapping[str, str] | None = None, *, timeout_s: float = 60) -> Any:
    return _exchange(url, orjson.dumps(body), {"Content-Type": "application/json", **(headers or {})}, timeout_s)


def get_json(url: str, headers: Mapping[str, str] | None = None, *, timeout_s: float = 10) -> Any:
    return _exchange(url, None, headers or {}, timeout_s)


def _exchange(address: str, body: bytes | None, headers: Mapping[str, str], timeout_s: float) -> Any:
    try:
        url = httpx2.URL(address)
    except (httpx2.InvalidURL, ValueError):
        url = httpx2.URL()
    if not url.raw_host or b"%" in url.raw_host or url.scheme not in ("http", "https"):
        raise EndpointError("the endpoint is not an http or https URL", "give one such as http://localhost:8080/v1")
    shown = url.copy_with(userinfo=b"", query=None, fragment=None)
    try:
        status, content = _send(url, body, {"User-Agent": USER_AGENT, **headers}, timeout_s)
        if httpx2.codes.is_success(status):
            return orjson.loads(content)
    except orjson.JSONDecodeError:
        raise EndpointError(f"{shown} did not answer with JSON", "check the URL", 200) from None
    except (ValueError, httpx2.LocalProtocolError):  # Their messages quote the key.
        raise EndpointError(f"the URL or the key for {shown} is malformed", "check for stray characters") from None
    except httpx2.TimeoutException:
        raise EndpointError(f"{shown} did not answer in {timeout_s:g} s", "check the server") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, OverflowError, ImportError) as error:
        raise EndpointError(f"cannot reach {shown}: {error}", "check the URL and the server") from None
    reply = content.decode(errors="replace")
    for name in ("Authorization", "x-api-key"):
        reply = reply.replace(headers.get(name, "").removeprefix("Bearer ") or "\0", "[key]")
    hint = _HINTS.get(status, "try again later" if status in _WORTH_RETRYING else "check the server")
    cause = "" if status == 401 else f": {_cause(reply)}"  # A 401 may quote a part of the key.
    raise EndpointError(f"{shown} answered {status}{cause}", hint, status, reply)


def _send(url: httpx2.URL, body: bytes | None, headers: Mapping[str, str], timeout_s: float) -> tuple[int, bytes]:
    """The last attempt's status and body. No redirect is followed: it would take the key to another host."""
    is_direct = url.host in ("localhost", "::1") or url.host.startswith("127.") or proxy_bypass(url.netloc.decode())
    # Left to read the environment itself, httpx2 fails on a SOCKS proxy in ALL_PROXY even if it would not use it.
    proxy = None if is_direct else getproxies().get(url.scheme)
    transport = httpx2.HTTPTransport(proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy)
    with httpx2.Client(transport=transport, headers=headers, timeout=timeout_s) as client:
        for attempt in range(1, MAX_ATTEMPTS + 1):
            wait_s, content = FIRST_WAIT_S * 2.0 ** (attempt - 1), bytearray()
            try:
                with client.stream("GET" if body is None else "POST", url, content=body) as response:
                    limit_bytes = MAX_REPLY_BYTES if response.is_success else MAX_ERROR_BYTES
                    for chunk in response.iter_bytes():
                        content += chunk
                        if len(content) > limit_bytes:
                            break
            except _CONNECTION_LOST:
                if attempt == MAX_ATTEMPTS:
                    raise
            else:
                asked = response.headers.get("Retry-After", "")
                wait_s = float(asked) if asked.replace(".", "", 1).isdecimal() else wait_s
                # An account without credit gets a 429 too, and waiting does not help it.
                is_final = response.status_code not in _WORTH_RETRYING or b"insufficient_quota" in content
                if is_final or wait_s > MAX_WAIT_S or attempt == MAX_ATTEMPTS:
                    break
            time.sleep(wait_s)
    return response.status_code, bytes(content[:limit_bytes])


def _cause(reply: str) -> str:
    try:
        error = orjson.loads(reply)["error"]
        reply = str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        pass
    return " ".join(reply.split())[:200]
