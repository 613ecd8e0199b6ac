"""A loopback proxy in front of the tests' S3 server, which counts requests and round trips and can spoil replies."""

import threading
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

SILENCE, LOSE_REPLY = "silence", "lose reply"
QUIET_S = (0.1, 0.5, 2)


class Request(NamedTuple):
    method: str
    path: str
    sent_bytes: int
    received_bytes: int
    round_trip: int  # Counts from 1, while replies are held.
    span: str  # The Range header.

    @property
    def is_listing(self):
        return "list-type" in self.path


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        proxy, path = self.server, unquote(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        round_trip, span = proxy.hold(), self.headers.get("Range", "")
        verdict = proxy.interfere(self.command, path)
        if verdict == SILENCE:
            proxy.requests.append(Request(self.command, path, len(body), 0, round_trip, span))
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
        proxy.requests.append(Request(self.command, path, len(body), len(reply), round_trip, span))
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
        self._quiet_s, self._round_trips, self._arrivals = 0, 0, 0
        self._changed = threading.Condition()

    def hold(self):
        """Wait until no request has come for a while. All that waited together are one round trip: its number."""
        with self._changed:
            self._arrivals += 1
            arrival, round_trip = self._arrivals, self._round_trips + 1
            if not self._changed.wait_for(lambda: self._arrivals > arrival, self._quiet_s):
                self._round_trips = round_trip
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._round_trips >= round_trip)
        return round_trip

    def during(self, action, quiet_s=0):
        """The requests that `action` makes. With `quiet_s`, replies are held until it has sent none for that long."""
        self.requests, self._quiet_s, self._round_trips = [], quiet_s, 0
        try:
            action()
        finally:
            self._quiet_s = 0
        return self.requests

    def in_round_trips(self, action, prepare, target):
        """The requests of `action`, which runs after `prepare`, with the round trip of each.

        A request that waits for another's reply is always counted in a later round trip, so no count is too low. One
        can be too high, if the machine stalls between two requests. So one above `target` is taken again, more slowly.
        """
        for quiet_s in QUIET_S:
            prepare()
            if round_trips(requests := self.during(action, quiet_s)) <= target:
                break
        return requests


def round_trips(requests):
    return max(request.round_trip for request in requests)


@contextmanager
def proxy_to(endpoint):
    with Proxy(endpoint) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.closing.set()
            proxy.shutdown()
