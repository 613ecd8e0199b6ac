"""The real all-MiniLM-L6-v2."""

import functools
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pail.store.indexes.model_files import REPOSITORY


@pytest.fixture
def personal(memory):
    facts = {"allergic_to": "shellfish", "prefers_editor": "emacs", "lives_in": "Oslo", "daily_step_goal": 9000}
    memory.remember_batch({"subject": "user", "predicate": name, "value": value} for name, value in facts.items())
    return memory


def test_meaning_finds_what_no_word_matches_and_nonsense_finds_nothing(minilm, personal, settle):
    personal.remember(text="The dog needs its rabies shot in spring")
    settle()
    for mode in ("hybrid", "vector"):
        assert personal.recall("What food must I avoid?", mode=mode)[0].value == "shellfish"
        assert personal.recall("can I have prawns or lobster?", mode=mode)[0].value == "shellfish"
        assert "rabies" in personal.recall("pet vaccination", mode=mode)[0].value
        assert personal.recall("quantum chromodynamics", mode=mode) == []
        assert personal.recall("how tall is the user?", mode=mode) == []


def test_a_long_note_is_found_by_its_end(minilm, personal, settle):
    note = (
        "The quarterly budget meeting went over the ledger line by line. " * 80
        + "Finally, the dog needs its rabies shot."
    )
    personal.remember(text=note)
    settle()
    assert personal.recall("rabies vaccination for a puppy", mode="vector")[0].value == note


@pytest.fixture
def hub(minilm, tmp_path):
    """A model hub on loopback, and the environment of a machine that has no model yet."""
    files = tmp_path / "hub" / REPOSITORY / "resolve" / "main"
    (files / "onnx").mkdir(parents=True)
    shutil.copy(minilm / "model_quantized.onnx", files / "onnx")
    shutil.copy(minilm / "tokenizer.json", files)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "hub")
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield files, {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    server.shutdown()
    server.server_close()


def test_the_model_is_downloaded_once_and_nothing_else_is_left_in_the_cache(pail, personal, hub, tmp_path):
    files, env = hub
    assert pail.values("recall", "prawns or lobster", env=env) == ["shellfish"]
    shutil.rmtree(files)
    assert pail.values("recall", "prawns or lobster", env=env) == ["shellfish"]
    # onnxruntime's telemetry, if it ran, would have made a folder beside this one.
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["pail"]


def test_a_download_with_another_hash_is_refused_and_a_folder_serves_instead(pail, personal, hub, minilm):
    files, env = hub
    with open(files / "onnx" / "model_quantized.onnx", "r+b") as model:
        model.seek(1_000_000)
        model.write(b"tampered")
    done = pail("recall", "editor", "--format", "value", env=env)
    assert done.out == "emacs\n"
    assert done.err.count("pinned hash") == 1
    assert pail.values("recall", "prawns or lobster", env={**env, "PAIL_EMBED_DIR": str(minilm)}) == ["shellfish"]


@pytest.mark.parametrize("first", ["from pail.store.search import native; native.usearch()", "import usearch"])
def test_loading_usearch_first_does_not_crash_the_process(minilm, personal, first):
    program = f"{first}; import pail; print(pail.Memory({personal.location!r}).recall('editor')[0].value)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "emacs\n"
