"""`forget --purge`: what is erased is in no file, stays erased, and takes nothing else with it."""

import json
import shutil

import pytest

from pail import Memory
from pail.format.errors import Damaged
from pail.store.files import erasing, merging, sync
from tests.store.traces import files_of, traces

SECRET = "zanzibarqux"


def values(memory, **filters):
    return [belief.value for belief in memory.recall(**filters)]


def crowd(memory, count=250):
    memory.remember_batch({"subject": f"s{n}", "predicate": "lives_in", "value": f"town {n}"} for n in range(count))


def shell_line(value, subject="ana"):
    return json.dumps({"subject": subject, "predicate": "lives_in", "value": value, "recorded_at": 1.7e9}) + "\n"


def purge_secret(memory):
    return memory.forget("ana", "lives_in", SECRET, purge=True)


def test_a_purged_value_is_in_no_file_index_or_cache(location):
    memory = Memory.init(location)
    memory.remember("ana", "lives_in", SECRET.upper(), meta={"note": "metaqux"})
    crowd(memory)
    memory.compact()
    memory.remember("ana", "lives_in", SECRET)
    memory.forget("ana", "lives_in", SECRET)
    assert memory.history(query=SECRET, mode="keyword")
    assert traces(SECRET, location)
    assert purge_secret(memory).purged == 3
    assert traces(SECRET, location) == traces("metaqux", location) == []
    for reader in (memory, Memory(location)):
        assert reader.recall(SECRET, mode="keyword") == reader.history(query=SECRET, mode="keyword") == []
        assert SECRET not in repr(reader.history("ana")).lower()
        assert len(values(reader)) == 250 and values(reader, query="town 17", mode="keyword")[0] == "town 17"
    assert not [finding for finding in memory.lint() if finding.severity == "error"]


def test_the_cache_of_another_name_for_the_store_is_cleared_too(memory, store, tmp_path):
    memory.remember("ana", "lives_in", SECRET)
    crowd(memory)
    (tmp_path / "alias").symlink_to(store)
    assert values(Memory(tmp_path / "alias"), query=SECRET, mode="keyword") == [SECRET]
    purge_secret(memory)
    assert traces(SECRET, store) == []


@pytest.mark.parametrize("compacted", [False, True])
def test_an_older_value_does_not_revive_and_other_subjects_keep_theirs(memory, compacted):
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "lives_in", SECRET)
    memory.remember("anabel", "lives_in", SECRET)
    if compacted:
        memory.compact()
    purge_secret(memory)
    for _ in range(2):
        assert [(belief.subject, belief.value) for belief in memory.recall()] == [("anabel", SECRET)]
        assert "Oslo" in [event.value for event in memory.history("ana")]
        memory.compact(full=True)


def test_purging_a_subject_leaves_not_even_its_name(location):
    memory = Memory.init(location)
    memory.remember("Quxwell", "lives_in", "Oslo")
    memory.remember("Quxwell", "diet", "vegan")
    memory.remember(text="a note", subject="quxwell")
    crowd(memory)
    memory.forget("Quxwell", "diet", "vegan", purge=True)
    memory.forget("Quxwell", all=True)
    memory.forget("QUXWELL", all=True, purge=True)
    assert traces("quxwell", location) == []
    assert len(values(memory)) == 250


@pytest.mark.parametrize("selector", [{"predicate": "lives_in", "value": SECRET}, {"all": True}])
def test_the_same_fact_can_be_stated_again(memory, tmp_path, selector):
    memory.remember("ana", "lives_in", SECRET)
    memory.sync(tmp_path / "other", create=True)
    memory.forget("ana", **selector, purge=True)
    assert memory.remember("ana", "lives_in", SECRET).change == "stated"
    memory.compact(full=True)
    memory.sync(tmp_path / "other")
    assert values(memory) == values(Memory(tmp_path / "other")) == [SECRET]
    assert [event.value for event in memory.history("ana")].count(SECRET) == 1


def test_a_record_dated_ahead_is_purged_too(memory, store):
    (store / "wal/ahead.jsonl").write_text(shell_line(SECRET).replace("1700000000.0", '"2999-01-01"'))
    purge_secret(memory)
    assert traces(SECRET, store) == []
    memory.remember("ana", "lives_in", SECRET)
    assert values(memory) == [SECRET]


def test_sync_carries_the_erasure_and_a_stale_replica_cannot_bring_the_value_back(location, tmp_path):
    memory = Memory.init(tmp_path / "here")
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "lives_in", SECRET)
    crowd(memory)
    memory.sync(location, create=True)
    shutil.copytree(tmp_path / "here", tmp_path / "stale")
    Memory(tmp_path / "stale").remember("ben", "diet", "vegan")
    Memory(tmp_path / "stale").compact(full=True)
    purge_secret(memory)
    memory.sync(location, push=True)
    assert traces(SECRET, tmp_path / "here", location) == []
    Memory(tmp_path / "stale").sync(location, push=True)
    memory.sync(tmp_path / "stale", pull=True)
    assert values(Memory(location), subject="ana") == values(memory, subject="ana") == []
    assert values(Memory(location), subject="ben") == ["vegan"]
    assert traces(SECRET, tmp_path / "here", location) == []
    Memory(tmp_path / "stale").sync(location)
    assert traces(SECRET, tmp_path / "stale", location) == []


def test_files_copied_in_from_an_old_backup_stay_hidden_until_compaction_erases_them(memory, store, tmp_path):
    memory.remember("ana", "lives_in", SECRET)
    crowd(memory)
    shutil.copytree(store, tmp_path / "old")
    purge_secret(memory)
    shutil.copytree(tmp_path / "old", store, dirs_exist_ok=True)
    assert values(memory, subject="ana") == values(memory, query=SECRET, mode="keyword") == []
    memory.compact()
    assert traces(SECRET, store) == []


@pytest.mark.parametrize(
    ("module", "name"), [(erasing, "finish_erasure"), (merging, "check_written"), (erasing, "drop_orphans")]
)
@pytest.mark.parametrize("finisher", ["compact", "purge"])
def test_an_interrupted_purge_hides_at_once_and_is_finished_later(memory, store, monkeypatch, module, name, finisher):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    memory.remember("ana", "lives_in", SECRET)
    crowd(memory, 1100)
    assert values(memory, query=SECRET, mode="keyword") == [SECRET]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, name, interrupt)
        purge_secret(memory)
    assert values(memory, subject="ana") == [] and traces(SECRET, store)
    Memory(store).compact() if finisher == "compact" else purge_secret(Memory(store))
    assert traces(SECRET, store) == []


def test_a_sync_that_was_interrupted_after_delivering_an_erasure_is_finished_by_the_next(memory, tmp_path, monkeypatch):
    memory.remember("ana", "lives_in", SECRET)
    memory.sync(tmp_path / "other", create=True)
    purge_secret(memory)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(sync, "finish_erasure", None)
        memory.sync(tmp_path / "other")
    memory.sync(tmp_path / "other")
    assert traces(SECRET, tmp_path / "other") == []


def test_a_dry_run_shows_what_would_go_and_changes_nothing(pail, memory, store):
    memory.remember("ana", "lives_in", SECRET)
    memory.remember("ana", "lives_in", "Oslo")
    before = files_of(store)
    shown = pail("forget", "ana", "lives_in", SECRET, "--purge", "--dry-run")
    assert SECRET in shown.out + shown.err and "Oslo" not in shown.out + shown.err
    assert files_of(store) == before


def test_temp_files_and_quarantined_lines_are_cleaned(memory, store):
    (store / "wal/mixed.jsonl").write_text(shell_line(SECRET) + "<<<<<<< HEAD\n" + shell_line("Lima", "ben"))
    (store / "wal/.Ab3dE9xZ").write_text(shell_line(SECRET)[:-30])
    (store / "wal/.pail-tmp-0123").write_text(shell_line(SECRET))
    memory.lint(fix=True)
    purge_secret(memory)
    assert traces(SECRET, store) == []
    assert b"<<<<<<< HEAD" in (store / "quarantine/mixed.jsonl").read_bytes() and values(memory) == ["Lima"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-20],
        lambda data: data[: data.index(SECRET.encode()) + 8],
        lambda data: data.replace(b'"ana"', b'"anb"'),
        lambda data: data.replace(b"qux", b"qvx"),
    ],
)
def test_a_damaged_wal_file_that_may_hold_the_value_fails_the_purge_by_name(memory, store, damage):
    memory.remember("ana", "lives_in", SECRET)
    path = next(path for path in (store / "wal").iterdir() if SECRET in path.read_text())
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(Damaged, match=f"wal/{path.name}"):
        purge_secret(memory)
    memory.lint(fix=True)
    with pytest.raises(Damaged, match=f"quarantine/{path.name}"):
        purge_secret(memory)
    (store / "quarantine" / path.name).unlink()
    purge_secret(memory)
    assert traces(SECRET[:8], store) == []


@pytest.mark.parametrize("offset", [30, -5])
def test_a_damaged_segment_fails_the_purge_by_name(pail, memory, store, offset):
    memory.remember("ana", "lives_in", SECRET)
    crowd(memory)
    (path,) = (store / "segments").glob("*.zst")
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    assert path.name in pail.error("forget", "ana", "lives_in", SECRET, "--purge", code=6)["message"]
    Memory(store).lint(fix=True)
    with pytest.raises(Damaged, match=f"quarantine/{path.name}"):
        purge_secret(Memory(store))


def test_debris_about_something_else_does_not_stand_in_the_way(memory, store):
    memory.remember("ana", "floor", 1)
    memory.compact()
    (store / "wal/debris.jsonl").write_text('<<<<<<< 1\n{"subject": "ben", "value": 1')
    (store / "segments/README.txt").write_text("1 segment")
    assert memory.forget("ana", "floor", 1, purge=True).purged == 1


def test_debris_that_blocks_an_erasure_on_the_other_side_does_not_block_the_backup(memory, tmp_path):
    memory.sync(tmp_path / "other", create=True)
    (tmp_path / "other/wal/debris.jsonl").write_text(shell_line(SECRET) + "<<<<<<<\n")
    purge_secret(memory)
    memory.remember("ben", "diet", "vegan")
    with pytest.raises(Damaged, match=r"debris\.jsonl"):
        memory.sync(tmp_path / "other")
    assert values(Memory(tmp_path / "other")) == ["vegan"]


def test_two_stores_with_erasures_do_not_clear_each_other_s_cache_again_and_again(memory, tmp_path):
    purge_secret(memory)
    memory.sync(tmp_path / "other", create=True)
    memory._store.cache.put("group", "name", b"kept")
    for each in (memory, Memory(tmp_path / "other")) * 2:
        each.compact()
    assert memory._store.cache.get("group", "name") == b"kept"
