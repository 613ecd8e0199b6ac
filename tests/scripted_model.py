"""A model server on loopback that gives scripted answers and keeps what it was sent."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from pail.store.system.config import config_path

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


def trust(*names):
    path = Path(config_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"trusted_models = {json.dumps(names)}\n")


def statement(predicate, value, evidence=None, subject="user", **more):
    return {"subject": subject, "predicate": predicate, "value": value, "evidence": evidence or str(value), **more}


def refuses(message):
    return Answer({"error": {"message": message, "type": "invalid_request_error"}}, 400)


class ScriptedModel(ThreadingHTTPServer):
    """Questions to the judge have a script of their own, and get the verdict "none" when that has run out.

    `topic` is its answer when it is asked what a text corrects.

    `rule` sees each request's body first, and may answer it, as a provider refuses what breaks its rules.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.sent, self.verdicts, self.judged = [], [], [], []
        self.topic, self.asked_for_topic = "", []
        self.rule = lambda body: None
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

    def will_judge(self, *verdicts):
        """Each is an answer, or words of the candidate to choose."""
        self.verdicts += verdicts

    def answer(self, sent):
        if '"required": ["changed"]' in json.dumps(sent.body):
            self.asked_for_topic.append(sent)
            return _saying(sent, {"changed": self.topic})
        if '"required": ["replaces"]' not in json.dumps(sent.body):
            self.sent.append(sent)
            return self.rule(sent.body) or (
                self.answers.pop(0) if self.answers else Answer({"error": "out of script"}, 410)
            )
        self.judged.append(sent)
        verdict = self.verdicts.pop(0) if self.verdicts else None
        if isinstance(verdict, Answer):
            return verdict
        lines = sent.body["messages"][-1]["content"].splitlines()[1:-1]
        number = next(line.partition(".")[0] for line in lines if verdict in line) if verdict else "none"
        return _saying(sent, {"replaces": number})


def _saying(sent, answer):
    return (anthropic_says if sent.path.endswith("/messages") else says)(json.dumps(answer))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Answer(self.server.pages[self.path]) if self.path in self.server.pages else Answer({}, 404))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(Sent(self.path, self.headers, body))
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
