"""A purge leaves nothing, or says what is left until it is gone."""

import os
import shutil

import pytest

from pail import Memory
from pail.format.errors import Damaged, Unavailable
from pail.format.segment.reader import Segment
from pail.store.files import erasing
from pail.store.indexes.index_files import segment_of
from pail.store.system import cache
from tests.conftest import Pail
from tests.store.machines import ANA, fill, notes, open_folder, run_as, small_disk
from tests.store.traces import traces

SECRET = "Zanzibarqux"


def with_secret(location, **options):
    memory = Memory.init(location, **options)
    memory.remember_batch([*notes(300), {"subject": "ana", "predicate": "lives_in", "value": SECRET}])
    return memory


def purge(memory):
    return memory.forget("ana", "lives_in", SECRET, purge=True)


def unfinished(memory):
    files = [finding.file for finding in memory.lint() if finding.code == "unfinished_purge"]
    assert memory.stats()["unfinished_purge"] is bool(files)
    return files


def test_a_purge_with_a_read_only_cache_fails_and_names_the_files():
    with open_folder() as folder:
        code = """
            memory = Memory.init("store")
            memory.remember("ana", "lives_in", "Zanzibar"), memory.compact(), memory.recall("Zanzibar")
            folders = [path for path, _, _ in os.walk(os.environ["XDG_CACHE_HOME"])]
            for path in folders:
                os.chmod(path, 0o500)
            error = failure(lambda: memory.forget("ana", "lives_in", "Zanzibar", purge=True))
            left = error.facts["files"]
            assert error.code == "purge_blocked" and all(map(os.path.isfile, left)), error
            assert any(path.endswith(".term") and path in error.message for path in left), error
            assert [found.file for found in memory.lint() if found.code == "unfinished_purge"] == left
            assert memory.stats()["unfinished_purge"] and failure(memory.compact).facts["files"] == left
            for path in folders:
                os.chmod(path, 0o700)
            memory.compact()
            assert not memory.stats()["unfinished_purge"] and not any(map(os.path.exists, left))
        """
        run_as(ANA, folder, code)


def test_a_cache_file_that_will_not_go_is_named(tmp_path, monkeypatch):
    memory = with_secret(tmp_path / "store")
    memory._store.cache.put("group", "name", SECRET.encode())
    monkeypatch.setattr(cache, "_is_deleted", lambda path: False)
    with pytest.raises(Damaged, match="group/name"):
        purge(memory)


def test_a_purge_that_fills_the_disk_shows_until_it_is_finished(tmp_path):
    with small_disk(tmp_path / "disk", 512) as disk:
        memory = with_secret(disk / "store")
        [segment] = (f"segments/{name}" for name in os.listdir(disk / "store/segments") if name[0] != ".")
        fill(disk, spare_kib=4)
        with pytest.raises(Unavailable, match=f"No space left.*may remain in {segment}") as failure:
            purge(memory)
        assert "landed" not in failure.value.facts
        assert unfinished(memory) == [segment]
        pail = Pail(disk / "store")
        assert "unfinished" in pail("stats").out and segment in pail("lint", code=1).out
        (disk / "filler").unlink()
        memory.compact()
        assert unfinished(memory) == traces(SECRET, disk / "store") == []


@pytest.mark.parametrize("step", ["replace_files", "drop_orphans"])
def test_an_interrupted_purge_shows_until_it_is_finished(location, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    memory = with_secret(location)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasing, step, interrupt)
        purge(memory)
    [file] = unfinished(Memory(location))
    assert f"{location}/{file}" in traces(SECRET, location)
    memory.compact()
    assert unfinished(memory) == []
    shutil.rmtree(cache.cache_root())
    assert memory.recall("tea") and unfinished(memory) == []


def test_a_stray_copy_keeps_a_purge_unfinished(memory, store):
    memory.remember("ana", "lives_in", SECRET)
    (store / "wal/copy.bak").write_bytes(b"".join(path.read_bytes() for path in (store / "wal").iterdir()))
    with pytest.raises(Damaged):
        purge(memory)
    assert unfinished(memory) == ["wal/copy.bak"]


def test_stats_scans_no_segment_without_erasures_or_after_a_finished_purge(tmp_path, monkeypatch):
    memory = with_secret(tmp_path / "store")
    memory.remember_batch(notes(3000, start=300))
    for _ in range(2):
        with monkeypatch.context() as patch:
            patch.setattr(Segment, "entries", None)
            assert Memory(tmp_path / "store").stats()["unfinished_purge"] is False
        purge(memory)


@pytest.mark.parametrize("versioned", [True, False])
def test_a_purge_warns_if_the_bucket_keeps_versions(s3_server, bucket_url, s3_client, warnings, versioned):
    bucket = f"versions-{os.urandom(4).hex()}"
    s3_server.client.create_bucket(Bucket=bucket)
    memory = with_secret(f"s3://{bucket}/store", on_warning=warnings.append)
    if versioned:
        s3_server.client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    purge(memory)
    assert sum("keeps old versions" in warning for warning in warnings) == versioned


@pytest.mark.parametrize(
    ("settings", "warns"),
    [
        ({"versioning": {"enabled": True}}, True),
        ({"softDeletePolicy": {"retentionDurationSeconds": "604800"}}, True),
        ({"softDeletePolicy": {"retentionDurationSeconds": "0"}}, False),
    ],
)
def test_a_purge_warns_of_google_s_versions_and_soft_delete(gcs_url, monkeypatch, warnings, settings, warns):
    from gcsfs.core import GCSFileSystem

    call = GCSFileSystem._call

    async def with_settings(self, method, path, *arguments, **options):
        reply = await call(self, method, path, *arguments, **options)
        return reply | settings if path == "b/{}" else reply

    monkeypatch.setattr(GCSFileSystem, "_call", with_settings)
    purge(with_secret(gcs_url, on_warning=warnings.append))
    assert sum("keeps old versions" in warning for warning in warnings) == warns


def test_a_purge_of_one_store_leaves_the_index_that_another_is_building(tmp_path, warnings):
    other, purges = with_secret(tmp_path / "other"), []

    def meanwhile(task, done, total):
        if task == "writing records" and not purges:
            purges.append(purge(other))

    memory = Memory.init(tmp_path / "store", on_warning=warnings.append, on_progress=meanwhile)
    memory.remember_batch(notes(1500))
    assert purges and warnings == []
    indexed = {segment_of(path.name) for path in tmp_path.glob("store/indexes/*")}
    assert indexed == {path.name for path in tmp_path.glob("store/segments/[0-9]*")}
    assert memory.recall("number 77")[0].subject == "p77"


def test_a_purge_deletes_a_half_built_index_that_was_abandoned(tmp_path):
    memory = with_secret(tmp_path / "store")
    folder = cache.Cache("another name").path(cache.BUILDING, "abandoned")
    cache.make_private(folder)
    with open(os.path.join(folder, "terms"), "w") as file:
        file.write(SECRET)
    purge(memory)
    assert traces(SECRET, tmp_path / "store") == []
