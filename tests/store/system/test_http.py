"""JSON over HTTP, against a scripted server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from pail import __version__
from pail.store.system import http
from pail.store.system.http import EndpointError, get_json, post_json

HANG_UP = None
FINE = (200, {}, b"[1]")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        if answer := self.server.answers.pop(0):
            status, headers, body = answer
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests, server.waits_s = f"http://127.0.0.1:{server.server_port}", [], []
        monkeypatch.setattr(http, "time", SimpleNamespace(sleep=server.waits_s.append))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_requests_carry_pails_own_user_agent(server):
    server.answers = [FINE, FINE]
    assert get_json(server.url) == post_json(server.url, {}) == [1]
    sent = [(request.command, request.headers["User-Agent"]) for request in server.requests]
    assert sent == [("GET", f"pail/{__version__}"), ("POST", f"pail/{__version__}")]


def test_a_lost_connection_and_a_rate_limit_are_retried(server):
    server.answers = [HANG_UP, (429, {"Retry-After": "7"}, b""), FINE]
    assert post_json(server.url, {}) == [1]
    assert server.waits_s == [0.5, 7]


@pytest.mark.parametrize(
    ("answer", "status", "requests"),
    [
        (HANG_UP, 0, 3),
        ((503, {}, b""), 503, 3),
        ((429, {"Retry-After": "3600"}, b""), 429, 1),
        ((307, {"Location": "/elsewhere"}, b""), 307, 1),
        ((200, {}, b"[" + b"1," * 100 + b"1]"), 200, 1),
    ],
)
def test_retries_waits_redirects_and_replies_are_bounded(server, monkeypatch, answer, status, requests):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 100)
    server.answers = [answer] * 9
    with pytest.raises(EndpointError) as failure:
        post_json(server.url, {})
    assert (failure.value.status, len(server.requests)) == (status, requests)


@pytest.mark.parametrize("key", ["secret", "secret\n", "secret\u2019"])
def test_no_key_is_echoed(server, key):
    server.answers = [(400, {}, b'{"error": {"message": "bad key secret"}}')]
    with pytest.raises(EndpointError) as failure:
        get_json(f"{server.url}/v1?key=secret", {"Authorization": f"Bearer {key}"})
    assert "secret" not in str(failure.value) + failure.value.reply


@pytest.mark.parametrize("url", ["", "localhost:8080", "file:///x", "http://", "http://[", "http://localhost:port"])
def test_what_is_no_url_is_named(url):
    with pytest.raises(EndpointError, match="not an http or https URL"):
        get_json(url)


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_is_used_except_for_loopback(server, monkeypatch, scheme):
    monkeypatch.setenv("http_proxy", f"{scheme}127.0.0.1:{server.server_port}")
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "")
    server.answers = [FINE, FINE]
    assert get_json("http://model.invalid/v1") == get_json(f"{server.url}/v1") == [1]
    assert [request.path for request in server.requests] == ["http://model.invalid/v1", "/v1"]
