"""A loopback proxy in front of the tests' S3 server, which counts requests and can answer some of them itself."""

import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

SILENCE, LOSE_REPLY = "silence", "lose reply"


class Request(NamedTuple):
    method: str
    path: str
    sent_bytes: int
    received_bytes: int

    @property
    def is_listing(self):
        return "list-type" in self.path


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        proxy, path = self.server, unquote(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        verdict = proxy.interfere(self.command, path)
        if verdict == SILENCE:
            proxy.requests.append(Request(self.command, path, len(body), 0))
            proxy.closing.wait()
        elif isinstance(verdict, tuple):
            status, headers = verdict[0], [("Content-Type", "application/xml")]
            reply = f"<Error><Code>{verdict[1]}</Code><Message>Said the\nproxy.</Message></Error>".encode()
        else:
            upstream = HTTPConnection(proxy.upstream, timeout=60)
            upstream.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            response = upstream.getresponse()
            status, headers, reply = response.status, response.getheaders(), response.read()
            upstream.close()
        if verdict in (SILENCE, LOSE_REPLY):
            self.close_connection = True
            return
        proxy.requests.append(Request(self.command, path, len(body), len(reply)))
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_POST = do_DELETE = do_HEAD = _serve

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = endpoint.removeprefix("http://")
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        # Takes a method and a path. Returns None to pass it on, SILENCE, LOSE_REPLY, or a status and an S3 error code.
        self.interfere = lambda method, path: None

    def during(self, action):
        """The requests that `action` makes."""
        self.requests = []
        action()
        return self.requests


@contextmanager
def proxy_to(endpoint):
    with Proxy(endpoint) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.closing.set()
            proxy.shutdown()
