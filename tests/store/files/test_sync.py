"""Sync: both sides end up with the same records, whatever happened to either, and little is sent to get there."""

import shutil

import pytest

from pail import Memory
from pail.format.errors import Damaged, NoStore, Refused, Unavailable
from pail.store.backends.directory import Directory
from pail.store.files import sync
from pail.store.system.cache import cache_root
from tests.store.traces import files_of


def facts(memory, numbers):
    memory.remember_batch({"subject": f"s{n}", "predicate": "lives_in", "value": f"town {n * 7919}"} for n in numbers)


def records(location):
    return Memory(location)._store.read(lambda snapshot: [line for _, line, _ in snapshot.everything()])


def test_sides_that_compacted_on_their_own_exchange_only_what_is_new(memory, store, location):
    facts(memory, range(300))
    memory.sync(location, create=True)
    other = Memory(location)
    facts(memory, range(300, 302))
    other.remember("ben", "diet", "vegan")
    memory.compact(full=True)
    other.compact(full=True)
    before = files_of(store), files_of(location)
    assert memory.sync(location, dry_run=True) == (2, 1)
    assert (files_of(store), files_of(location)) == before
    assert memory.sync(location) == (2, 1)
    assert memory.sync(location) == other.sync(store) == (0, 0)
    assert records(store) == records(location)


def test_push_and_pull_go_one_way(memory, tmp_path):
    other = Memory.init(tmp_path / "other")
    memory.remember("ana", "diet", "vegan")
    other.remember("ben", "diet", "vegan")
    assert memory.sync(other.location, push=True) == (1, 0) and len(memory.recall()) == 1
    memory.remember("cho", "diet", "vegan")
    assert memory.sync(other.location, pull=True) == (0, 1) and len(other.recall()) == 2


@pytest.mark.parametrize("side", ["here", "there"])
@pytest.mark.parametrize("fate", ["wiped", "made anew", "restored"])
def test_a_side_that_was_wiped_or_restored_is_filled_again(tmp_path, side, fate):
    memory = Memory.init(tmp_path / "here")
    facts(memory, range(250))
    memory.sync(tmp_path / "there", create=True)
    shutil.copytree(tmp_path / side, tmp_path / "old")
    facts(memory, range(250, 500))
    memory.remember("s1", "lives_in", "Oslo")
    memory.sync(tmp_path / "there")
    expected = records(tmp_path / "here")
    shutil.rmtree(tmp_path / side)
    if fate == "wiped":
        with pytest.raises(NoStore):
            memory.sync(tmp_path / "there")
    elif fate == "restored":
        shutil.copytree(tmp_path / "old", tmp_path / side)
    else:
        Memory.init(tmp_path / side)
    assert sum(memory.sync(tmp_path / "there", create=fate == "wiped")) >= 251
    assert records(tmp_path / "here") == records(tmp_path / "there") == expected


@pytest.mark.parametrize("push", [False, True])
def test_later_syncs_transfer_about_as_much_as_is_new(memory, store, bucket_url, proxy, push):
    def traffic_bytes(expected):
        def run():
            assert Memory(store).sync(bucket_url, push=push) == expected

        return sum(each.sent_bytes + each.received_bytes for each in proxy.during(run) if not each.is_listing)

    facts(memory, range(5000))
    facts(memory, range(5000, 5300))
    memory.remember("ana", "diet", "vegan")
    memory.forget("ana", "diet", "vegan", purge=True)
    memory.sync(bucket_url, push=push, create=True)
    assert traffic_bytes((0, 0)) < 100
    memory.remember("ben", "diet", "vegan")
    assert traffic_bytes((1, 0)) < 1000
    memory.remember("cho", "diet", "vegan")
    memory.compact(full=True)
    assert traffic_bytes((1, 0)) < 1000
    shutil.rmtree(cache_root())
    assert Memory(store).sync(bucket_url) == (0, 0)


def test_an_interrupted_sync_goes_on_where_it_stopped(memory, store, tmp_path):
    class Failing(Directory):
        def put(self, key, data):
            if key.startswith("segments/") and self.list("segments"):
                raise Unavailable("unplugged")
            super().put(key, data)

    facts(memory, range(3000))
    facts(memory, range(3000, 3300))
    other = Memory.init(tmp_path / "other")
    with pytest.raises(Unavailable):
        memory.sync(Failing(other.location))
    assert len(other.recall()) == 3000
    reports = []
    assert Memory(store, on_progress=lambda *report: reports.append(report)).sync(other.location) == (300, 0)
    assert ("sending records", 300, 300) in reports and records(store) == records(other.location)


def test_a_source_that_compacts_while_the_target_is_read_is_read_again(bucket_url, tmp_path, monkeypatch):
    source, compare = Memory.init(bucket_url), sync._Transfer.__init__
    facts(source, range(4000))
    source.remember("ana", "diet", "vegan")

    def compact_first(*arguments):
        monkeypatch.setattr(sync._Transfer, "__init__", compare)
        Memory(bucket_url).compact(full=True)
        compare(*arguments)

    monkeypatch.setattr(sync._Transfer, "__init__", compact_first)
    assert Memory.init(tmp_path / "target").sync(bucket_url, pull=True) == (0, 4001)


def test_damage_is_not_copied_and_a_backup_mends_it(memory, store, tmp_path):
    facts(memory, range(1000))
    memory.sync(tmp_path / "backup", create=True)
    (path,) = (store / "segments").glob("*.zst")
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)
    with pytest.raises(Damaged):
        Memory(store).sync(tmp_path / "second", create=True)
    assert not list((tmp_path / "second").glob("segments/*.zst"))
    memory = Memory(store)
    assert any(finding.fixed for finding in memory.lint(fix=True))
    assert 0 < memory.sync(tmp_path / "backup").pulled < 200
    assert records(store) == records(tmp_path / "backup") and len(memory.recall()) == 1000


def test_a_store_does_not_sync_with_itself_or_with_a_mistyped_name(memory, store, tmp_path):
    with pytest.raises(Refused):
        memory.sync(f"{store}/")
    with pytest.raises(NoStore):
        memory.sync(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
