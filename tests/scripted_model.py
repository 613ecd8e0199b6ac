"""A model server on loopback that gives scripted answers and keeps what it was sent."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG = object()


class Answer(NamedTuple):
    body: object
    status: int = 200
    headers: tuple = ()


class Sent(NamedTuple):
    path: str
    headers: object
    body: dict


def says(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return Answer({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


def proposes(*statements):
    return says(json.dumps({"statements": statements}))


def calls(name, arguments):
    function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    return says(None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}])


def anthropic_says(*blocks, stop_reason="end_turn"):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return Answer({"type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason})


def statement(predicate, value, evidence=None, subject="user", **more):
    return {"subject": subject, "predicate": predicate, "value": value, "evidence": evidence or str(value), **more}


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.sent = [], []
        self.pages = {"/v1/models": {"data": [{"id": "tiny"}]}}
        self.hanging, self.closing = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def will(self, *answers):
        self.answers += answers


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Answer(self.server.pages[self.path]) if self.path in self.server.pages else Answer({}, 404))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.sent.append(Sent(self.path, self.headers, body))
        answer = self.server.answers.pop(0) if self.server.answers else Answer({"error": "out of script"}, 410)
        if answer is HANG:
            self.server.hanging.set()
            self.server.closing.wait()
        else:
            self._send(answer)

    def _send(self, answer):
        data = json.dumps(answer.body).encode()
        with suppress(OSError):
            self.send_response(answer.status)
            for name, value in (*answer.headers, ("Content-Length", len(data))):
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass
