"""Embedders for tests: the real default model, and a scripted endpoint on loopback."""

import json
import os
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pail import Unavailable
from pail.store.indexes.model_files import default_model_folder


@pytest.fixture
def minilm(request, monkeypatch):
    """Turns the default model on. It is downloaded once, into pytest's cache, and its folder is returned."""
    models = Path(os.environ["XDG_CACHE_HOME"], "pail", "models")
    models.parent.mkdir(parents=True, exist_ok=True)
    models.symlink_to(request.config.cache.mkdir("models"))
    monkeypatch.delenv("PAIL_EMBEDDER")
    try:
        return Path(default_model_folder(lambda *progress: None, insist=bool(os.environ.get("CI"))))
    except Unavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


class Embeddings(ThreadingHTTPServer):
    """Gives each word a direction of its own. Another `seed` is another model of the same size."""

    DIMENSIONS = 256
    MAX_TEXTS = 32  # As Text Embeddings Inference has it.

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.path = "/v1/embeddings"
        self.seed = 0
        self.synonyms = {}
        self.texts = []
        self.requests_left = 10**9
        self.keys = set()

    def vector(self, text):
        vector = [0.0] * self.DIMENSIONS
        for word in re.findall(r"\w+", text.lower()):
            word = self.synonyms.get(word, word)
            for salt in "abc":
                hashed = zlib.crc32(f"{salt}{word[::-1]}{self.seed}{word}".encode()) * 2654435761 >> 20
                vector[hashed % self.DIMENSIONS] += 1 if hashed >> 10 & 1 else -1
        return vector

    def embedded(self, word):
        return [text for text in self.texts if word in text]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        server.keys.add(self.headers.get("Authorization"))
        server.requests_left -= 1
        works = server.requests_left >= 0 and self.path == server.path and len(texts) <= server.MAX_TEXTS
        server.texts += texts if works else []
        data = [{"index": index, "embedding": server.vector(text)} for index, text in enumerate(texts)]
        body = json.dumps({"data": data[::-1]} if works else {"error": {"message": "no"}}).encode()
        self.send_response(200 if works else 400)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    server = Embeddings()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PAIL_EMBED_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("PAIL_EMBEDDER", "scripted")
    yield server
    server.shutdown()
    server.server_close()
