"""The real all-MiniLM-L6-v2."""

import errno
import functools
import hashlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pail.store.indexes import model_files
from pail.store.indexes.model_files import REPOSITORY, REVISION
from pail.store.indexes.onnx_model import OnnxModel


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


class Hub(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.server.requests.append((self.path, self.headers))
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        super().end_headers()


@pytest.fixture
def hub_requests():
    return []


@pytest.fixture
def hub(minilm, tmp_path, monkeypatch, hub_requests):
    """A model hub on loopback, and the environment of a machine that has no model yet."""
    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)
    files = tmp_path / "hub" / REPOSITORY / "resolve" / REVISION
    (files / "onnx").mkdir(parents=True)
    shutil.copy(minilm / "model_quantized.onnx", files / "onnx")
    shutil.copy(minilm / "tokenizer.json", files)
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Hub, directory=tmp_path / "hub"))
    server.requests = hub_requests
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


def test_a_change_to_the_upstream_main_does_not_matter_and_nothing_is_reported(pail, personal, hub, hub_requests):
    files, env = hub
    main = shutil.copytree(files, files.with_name("main"))
    (main / "tokenizer.json").write_text("{}")
    done = pail("recall", "prawns or lobster", "--format", "value", env={**env, "HF_TOKEN": "hf_secret"})
    assert (done.out, done.err) == ("shellfish\n", "")
    assert all(REVISION in path and "Authorization" not in headers for path, headers in hub_requests)


@pytest.mark.parametrize("offline", ["0", "1"])
def test_a_copy_in_hf_home_is_used(pail, personal, hub, hub_requests, tmp_path, offline):
    files, env = hub
    shutil.copytree(files, tmp_path / "hf/hub" / f"models--{REPOSITORY.replace('/', '--')}" / "snapshots" / REVISION)
    env |= {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": offline}
    assert pail.values("recall", "prawns or lobster", env=env) == ["shellfish"]
    assert hub_requests == []


def test_the_copy_that_the_release_left_is_used_without_importing_the_hub(pail, personal, hub, minilm, tmp_path):
    shutil.copytree(
        minilm, tmp_path / "cache/pail/models/all-MiniLM-L6-v2", ignore=shutil.ignore_patterns("*.verified")
    )
    done = pail("recall", "prawns or lobster", "--format", "value", env={**hub[1], "PYTHONPROFILEIMPORTTIME": "1"})
    assert done.out == "shellfish\n"
    assert "onnxruntime" in done.err and "huggingface_hub" not in done.err and " logging\n" not in done.err


def test_without_a_network_a_search_is_by_keyword_with_one_notice(pail, personal, hub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {**hub[1], "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        for more, cause in [({"HF_HUB_OFFLINE": "1"}, "forbids"), ({}, "refused"), ({}, "a few minutes ago")]:
            done = pail("recall", "editor", "--format", "value", env=env | more)
            [notice] = done.err.splitlines()
            assert done.out == "emacs\n" and cause in notice


@pytest.mark.parametrize("first", ["from pail.store.indexes import native; native.usearch()", "import usearch"])
def test_loading_usearch_first_does_not_crash_the_process(minilm, personal, first):
    program = f"{first}; import pail; print(pail.Memory({personal.location!r}).recall('editor')[0].value)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "emacs\n"


def test_a_small_store_is_searched_without_importing_usearch(minilm, pail, personal):
    personal.compact()
    done = pail("recall", "prawns or lobster", "--format", "value", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.out == "shellfish\n" and "usearch" not in done.err


def test_the_optimised_copy_gives_the_same_vectors_and_is_made_again_if_spoilt(minilm, tmp_path):
    folder = shutil.copytree(minilm, tmp_path / "model", ignore=shutil.ignore_patterns("optimised*"))
    texts = ["I am allergic to shellfish", "a"]
    expected = OnnxModel(str(folder))(texts).tolist()
    assert list(folder.glob("optimised*")) == []
    for _ in range(2):
        assert OnnxModel(str(folder), keep_optimised=True)(texts).tolist() == expected
        [copy] = folder.glob("optimised*.ort")
        assert copy.stat().st_size > 20_000_000
        copy.write_bytes(copy.read_bytes()[:1000])


def test_a_cache_that_cannot_take_the_optimised_copy_still_serves(minilm, tmp_path, monkeypatch):
    folder = shutil.copytree(minilm, tmp_path / "model", ignore=shutil.ignore_patterns("optimised*"))

    def full(*paths):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(model_files, "_copy", full)
    assert OnnxModel(str(folder), keep_optimised=True)(["a"]).shape == (1, 384)
    assert list(folder.glob("optimised*")) == []


def test_without_onnxruntime_a_search_is_by_keyword_and_nothing_is_downloaded(personal, hub, hub_requests):
    program = "import sys; sys.modules['onnxruntime'] = None; from pail.cli.process import main; main()"
    command = [sys.executable, "-c", program, "--store", personal.location, "recall", "editor", "--format", "value"]
    done = subprocess.run(command, env=os.environ | hub[1], capture_output=True, text=True)
    [notice] = done.stderr.splitlines()
    assert (done.stdout, hub_requests) == ("emacs\n", []) and "onnxruntime is not installed" in notice
