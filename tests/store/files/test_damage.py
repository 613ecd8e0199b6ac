"""Damage never gives a wrong answer in silence, and `lint --fix` keeps what is provably intact."""

import errno
import os
import shutil

import pytest

from pail import Memory
from pail.format.errors import Damaged, Unavailable
from pail.format.segment import reader, writer
from pail.store.backends import directory
from pail.store.files.publish import create_store
from tests.store.traces import files_of

CHECK_REPAIR_EVERY = 97


def variants(data):
    """Each byte with a bit flipped, and each shorter length."""
    for offset, byte in enumerate(data):
        yield data[:offset] + bytes([byte ^ 1 << offset % 8]) + data[offset + 1 :]
        yield data[:offset]


def answers(store):
    """What each of some questions gets: an answer, or None if there was an error or a warning."""
    results = []
    for ask in (
        lambda memory: memory.recall(subject="ana"),
        lambda memory: memory.recall(predicate="lives_in", value="Lima"),
        lambda memory: memory.history("ben"),
        lambda memory: list(memory.list(ended=True)),
    ):
        warnings = []
        try:
            answer = [each.as_dict() for each in ask(Memory(store, on_warning=warnings.append))]
        except Damaged:
            answer = None
        results.append(None if warnings else answer)
    return results


def records(store):
    return Memory(store)._store.read(lambda snapshot: {line for _, line, _ in snapshot.everything()})


@pytest.mark.parametrize("folder", ["wal", "segments"])
def test_no_flipped_byte_and_no_cut_gives_a_wrong_answer_in_silence(tmp_path, monkeypatch, folder):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 350)
    monkeypatch.setattr(reader, "TAIL_BYTES", 300)
    store = tmp_path / "store"
    memory = Memory(store)
    create_store(memory._store, [])
    told = [("ana", "Oslo"), ("ana", "Lima"), ("ben", "Rome")]
    memory.remember_batch({"subject": subject, "predicate": "lives_in", "value": town} for subject, town in told)
    if folder == "segments":
        memory.compact()
    (path,) = (store / folder).glob("[0-9]*")
    right, intact = answers(store), records(store)
    assert all(right)
    for number, data in enumerate(variants(path.read_bytes())):
        path.write_bytes(data)
        assert all(answer in (None, expected) for answer, expected in zip(answers(store), right, strict=True)), data
        if number % CHECK_REPAIR_EVERY == 0:
            copy = shutil.copytree(store, tmp_path / str(number))
            assert f"{folder}/{path.name}" in [f.file for f in Memory(copy).lint() if f.severity == "error"]
            assert not [f for f in Memory(copy).lint(fix=True) if f.severity == "error"]
            assert records(copy) <= intact and (copy / "quarantine" / path.name).read_bytes() == data


@pytest.fixture
def segment_path(memory, store):
    memory.remember_batch({"subject": f"s{n}", "predicate": "lives_in", "value": f"town {n}"} for n in range(1000))
    (path,) = (store / "segments").glob("*.zst")
    return path


def test_a_segment_that_lost_its_index_loses_no_record(segment_path, store, pail):
    intact = records(store)
    segment_path.write_bytes(segment_path.read_bytes()[:-100])
    assert segment_path.name in pail.error("recall", code=6)["message"]
    Memory(store).lint(fix=True)
    assert records(store) == intact


def test_compaction_never_deletes_a_damaged_file(segment_path, store):
    data = bytearray(segment_path.read_bytes())
    data[len(data) // 3] ^= 1
    segment_path.write_bytes(data)
    (store / "wal/debris.jsonl").write_text("<<<<<<<\n")
    Memory(store).remember("ana", "diet", "vegan")
    with pytest.raises(Damaged, match=segment_path.name):
        Memory(store).compact(full=True)
    assert segment_path.read_bytes() == data and (store / "wal/debris.jsonl").exists()
    assert [belief.value for belief in Memory(store).recall(subject="ana")] == ["vegan"]


@pytest.mark.parametrize("change", [lambda data: data + b"junk\n", lambda data: data.replace(b"\n", b"\r\n")])
def test_repair_keeps_the_records_that_a_seal_still_proves(memory, store, change):
    memory.remember("ana", "diet", "vegan")
    intact = records(store)
    for path in (store / "wal").iterdir():
        path.write_bytes(change(path.read_bytes()))
    assert memory.recall() == []
    memory.lint(fix=True)
    assert records(store) == intact


def test_repair_on_a_bucket_and_of_two_files_with_one_name(location):
    memory = Memory.init(location)
    for subject in ("ana", "ben"):
        line = b'{"subject": "%b", "predicate": "diet", "value": "vegan", "recorded_at": 1.7e9}\n' % subject.encode()
        memory._store.backend.put("wal/merged.jsonl", b"<<<<<<<\n" + line)
        memory.lint(fix=True)
    assert len(memory.recall()) == len(memory._store.backend.list("quarantine")) == 2


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_no_writes_still_reads_and_loses_nothing(segment_path, memory, store, monkeypatch, number):
    class Refusing:
        def __getattr__(self, name):
            return self.refuse if name in ("write", "replace", "mkdir") else getattr(os, name)

        def refuse(self, *arguments):
            raise OSError(number, os.strerror(number))

    memory.remember("ana", "diet", "vegan")
    before = files_of(store)
    monkeypatch.setattr(directory, "os", Refusing())
    for write in (
        lambda: memory.remember("ana", "diet", "omnivore"),
        lambda: memory.forget("ana", all=True, purge=True),
        lambda: memory.compact(full=True),
    ):
        with pytest.raises(Unavailable, match=os.strerror(number)):
            write()
    assert files_of(store) == before
    assert len(memory.recall()) == 1001 and memory.recall("town 7", mode="keyword") and memory.lint() == []
