"""What every backend promises, on a directory, on an S3 server through both libraries, and on other fsspec URLs."""

import io
import multiprocessing
import os
import random
import tempfile

import pytest

from pail import Memory
from pail.format.errors import NoStore
from pail.store.backends.interface import FileInfo, Gone
from pail.store.backends.location import open_backend


@pytest.fixture(params=["directory", "s3fs", "obstore", "gcs", "memory"])
def place(request, tmp_path, monkeypatch):
    if request.param == "directory":
        return str(tmp_path / "a store")
    if request.param == "gcs":
        return request.getfixturevalue("gcs_url")
    if request.param == "memory":
        return f"memory://{os.urandom(6).hex()}"
    pytest.importorskip(request.param)
    monkeypatch.setenv("PAIL_S3_CLIENT", request.param)
    return request.getfixturevalue("bucket_url") + "/ä 100% [a]+b#c?"


@pytest.fixture
def backend(place):
    backend = open_backend(place)
    backend.create()
    return backend


def names(backend, folder):
    return [file.name for file in backend.list(folder)]


def test_an_empty_place_has_no_marker_and_no_files(backend, place):
    assert backend.marker(may_cache=True) is None
    assert list(backend.list("segments")) == []
    with pytest.raises(NoStore):
        Memory(place).recall()


def test_a_listing_is_by_name_with_hidden_files_and_sizes(backend):
    files = {"b.jsonl": b"22", ".hidden": b"1", "a é%20+*.jsonl": b"333", "empty.jsonl": b""}
    for name, data in files.items():
        backend.put(f"wal/{name}", data)
    backend.put("walrus/other.jsonl", b"no")
    listed = backend.list("wal")
    assert [(file.name, file.size_bytes) for file in listed] == sorted((n, len(d)) for n, d in files.items())
    for _ in ("cold", "warm"):
        assert list(backend.read(listed)) == [files[file.name] for file in listed]


def test_another_writer_is_seen_at_once(backend, place):
    assert names(backend, "wal") == []
    open_backend(place).put("wal/a.jsonl", b"1")
    assert list(backend.read(backend.list("wal"))) == [b"1"]
    open_backend(place).put("wal/a.jsonl", b"2")
    assert list(backend.read(backend.list("wal"))) == [b"2"]


@pytest.mark.parametrize("cached", [True, False])
def test_ranges_are_exact(backend, cached):
    dice = random.Random(1)
    data = dice.randbytes(300_000)
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.flush()
        backend.put("segments/s.jsonl.zst", file)
        assert not file.closed
    read = backend.open(backend.list("segments")[0], cached=cached)
    spans = [(0, 1), (0, 0), (16384, 16384), (299_999, 1), (299_990, 50), (300_000, 5), (7, 250_000), (0, 300_000)]
    spans += [(dice.randrange(300_000), dice.randrange(40_000)) for _ in range(10)]
    for offset, size_bytes in spans * 2:
        assert read(offset, size_bytes) == data[offset : offset + size_bytes]


def test_a_put_can_be_repeated(backend):
    file = io.BytesIO(b"content")
    backend.put("indexes/a", file)
    backend.put("indexes/a", file)
    assert list(backend.read(backend.list("indexes"))) == [b"content"]


def test_a_deleted_file_is_gone(backend):
    backend.put("segments/a", b"123")
    listed = backend.list("segments")
    backend.delete_unchanged(listed)
    backend.delete_unchanged(listed)
    assert list(backend.read(listed)) == [None]
    with pytest.raises(Gone):
        backend.open(listed[0])(0, 3)


def test_a_file_that_changed_since_it_was_listed_is_not_deleted(backend):
    backend.put("wal/a.jsonl", b"1")
    backend.put("wal/b.jsonl", b"1")
    listed = backend.list("wal")
    backend.put("wal/a.jsonl", b"2")
    backend.delete_unchanged(listed)
    assert names(backend, "wal") == ["a.jsonl"]


def test_a_file_just_written_needs_no_version(backend):
    backend.put("indexes/a", b"123")
    file = FileInfo("indexes", "a", 3, "")
    assert backend.open(file)(1, 2) == b"23"
    backend.delete_unchanged([file])
    assert names(backend, "indexes") == []


def test_a_memory_lives_through_every_kind_of_upkeep(place, tmp_path):
    memory = Memory.init(place)
    for editor in ("vim", "emacs"):
        memory.remember("user", "prefers_editor", editor)
    memory.remember_batch({"subject": f"s{n}", "predicate": "size", "value": n} for n in range(300))
    memory.compact(full=True)
    memory.forget("s1", all=True, purge=True)
    memory.sync(tmp_path / "copy", create=True)
    for each in (Memory(place), Memory(tmp_path / "copy")):
        assert [belief.value for belief in each.recall(subject="user")] == ["emacs"]
        assert len(each.recall(predicate="size")) == 299
        assert all(finding.severity == "warning" for finding in each.lint())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_an_open_memory_works_on_both_sides_of_a_fork(place):
    if place.startswith("memory:"):
        pytest.skip("each process has its own")
    memory = Memory.init(place)
    child = multiprocessing.get_context("fork").Process(target=memory.remember, args=("child", "size", 1))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0
    memory.remember("parent", "size", 2)
    assert [belief.subject for belief in memory.recall()] == ["child", "parent"]
