"""Fixtures for every test. None touches the user's own store, cache or cloud account."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pail import Memory

pytest_plugins = ["tests.buckets", "tests.models", "tests.release"]

ROOT = Path(__file__).resolve().parent.parent
OUTSIDE_DATA = Path(os.environ.get("PAIL_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """A home of its own, no cloud credentials, and no embedder unless the test asks for one."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("PAIL_", "AWS_", "GOOGLE_", "OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(home / name.lower()))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("PAIL_EMBEDDER", "none")
    monkeypatch.setenv("PAIL_DEBUG", "1")
    for name in ("COLUMNS", "HF_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def store(tmp_path):
    """The path of a new store."""
    Memory.init(tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def memory(store, warnings):
    return Memory(store, on_warning=warnings.append)


class Pail:
    """Runs the real command in a process of its own."""

    def __init__(self, store, env=None):
        self.store = store
        self.env = env or {}

    def __call__(self, *arguments, code=0, stdin=None, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "pail", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            env={**os.environ, "PAIL_STORE": str(self.store), **self.env, **(env or {})},
            timeout=300,
        )
        done.out, done.err = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.err, done.err
        assert code is None or done.returncode == code, (done.returncode, done.out, done.err)
        return done

    def json(self, *arguments, **options):
        return [json.loads(line) for line in self("--json", *arguments, **options).stdout.splitlines()]

    def values(self, *arguments, **options):
        return [result["value"] for result in self.json(*arguments, **options)]

    def error(self, *arguments, code=3, **options):
        return json.loads(self("--json", *arguments, code=code, **options).stderr.splitlines()[-1])["error"]


@pytest.fixture
def pail(store):
    return Pail(store)


@pytest.fixture
def outside_data():
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the outside data sets are absent; set PAIL_TEST_DATA to their folder")
    return OUTSIDE_DATA
