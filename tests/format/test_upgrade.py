"""A format 1 store with every feature gives its answers before and after the upgrade."""

import json
import shutil
from pathlib import Path

import pytest

from pail import Memory
from pail.store.system import clock
from tests.conftest import Pail
from tests.format.frozen_features.questions import NOTES, NOW, answers
from tests.store.traces import files_of

FROZEN = Path(__file__).parent / "frozen_features"
ANSWERS = json.loads((FROZEN / "answers.json").read_text())


@pytest.fixture(autouse=True)
def then(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOW)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FROZEN / "store", tmp_path / "old")


def asked(path):
    return json.loads(json.dumps(answers(Memory(path), Memory(path, agent="coder"))))


def format_of(path):
    return json.loads((path / "pail.json").read_text())["format"]


def write_aside(path, warnings):
    """A write that changes none of the answers."""
    Memory(path, agent="other", on_warning=warnings.append).remember("someone", "likes", "rain")


def test_reading_changes_no_file(old):
    before = files_of(old)
    assert asked(old) == ANSWERS["store"]
    assert files_of(old) == before


@pytest.mark.parametrize("compact", [False, True])
def test_the_first_write_upgrades_it_with_one_notice(old, warnings, compact):
    write_aside(old, warnings)
    write_aside(old, warnings)
    if compact:
        Memory(old).compact(full=True)
    assert format_of(old) == 2 and len(warnings) == 1 and "format 2" in warnings[0]
    assert asked(old) == ANSWERS["store"]


@pytest.mark.parametrize("puts", [0, 1])
def test_a_crash_during_the_upgrade_leaves_a_whole_store(old, monkeypatch, warnings, puts):
    memory = Memory(old, agent="other", on_warning=warnings.append)
    put, allowed = memory._store.backend.put, iter(range(puts))
    monkeypatch.setattr(memory._store.backend, "put", lambda *given: (next(allowed), put(*given))[1])
    with pytest.raises(StopIteration):
        memory.remember("someone", "likes", "rain")
    assert format_of(old) == 1 + puts and asked(old) == ANSWERS["store"]
    write_aside(old, warnings)
    assert format_of(old) == 2 and asked(old) == ANSWERS["store"]


@pytest.mark.parametrize("way", ["copy", "sync"])
def test_format_1_files_that_arrive_later_count(old, tmp_path, warnings, way):
    replica = shutil.copytree(old, tmp_path / "replica")
    shutil.copytree(FROZEN / "late", replica / "wal", dirs_exist_ok=True)
    write_aside(old, warnings)
    Memory(old).compact(full=True)
    if way == "copy":
        shutil.copytree(FROZEN / "late", old / "wal", dirs_exist_ok=True)
    else:
        Memory(old, on_warning=warnings.append).sync(replica)
        assert asked(replica) == ANSWERS["with late files"]
    assert asked(old) == ANSWERS["with late files"]


def test_replicas_that_upgrade_apart_converge(old, tmp_path, warnings):
    replica = shutil.copytree(old, tmp_path / "replica")
    for path in (old, replica):
        write_aside(path, warnings)
        Memory(path).compact(full=True)
    Memory(old).sync(replica)
    assert asked(old) == asked(replica) == ANSWERS["store"]


def test_a_format_1_export_opens_whole(tmp_path):
    Memory.init(tmp_path / "new").import_(FROZEN / "export.jsonl")
    assert asked(tmp_path / "new") == ANSWERS["store"]


def test_a_file_that_format_1_followed_is_still_followed(old, warnings):
    memory, notes = Memory(old, on_warning=warnings.append), Path.home() / "notes.md"
    notes.write_text(NOTES[2])
    memory.import_(notes, sync=True)
    assert asked(old) == ANSWERS["store"]
    notes.write_text(NOTES[1])
    memory.import_(notes, sync=True)
    assert "Builds use make" not in [belief.value for belief in memory.list()]


def test_the_release_refuses_an_upgraded_store(old, release_code, warnings):
    release = Pail(old, {"PYTHONPATH": str(release_code)})
    release("list")
    write_aside(old, warnings)
    before = files_of(old)
    release("list", code=6)
    release("remember", "user", "likes", "rain", code=6)
    assert files_of(old) == before
