"""Shared folders, no home folder, git, full disks, writers that may not delete, and cron."""

import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import orjson
import pytest

from pail import Memory
from pail.cli.output import console
from pail.cli.tools.replies import belief_lines
from pail.format.errors import Unavailable
from pail.format.times import later
from pail.store.backends.bucket import backend as bucket
from pail.store.backends.directory import Directory
from pail.store.indexes import keyword_pack
from pail.store.indexes.index_files import segment_of
from pail.store.system import clock
from pail.store.system.cache import cache_root
from tests.store.machines import ANA, BEN, GROUP, fill, notes, open_folder, run_as, small_disk


@pytest.fixture
def folder():
    with open_folder() as path:
        yield path


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_two_users_of_a_group_both_write_compact_and_purge(folder, umask):
    (folder / "team").mkdir()
    os.chown(folder / "team", ANA, GROUP)
    os.chmod(folder / "team", 0o2770)
    work = """
        memory = Memory.init("team", on_warning=sys.exit)
        memory.remember(sys.argv[1], "likes", "tea"), memory.remember(sys.argv[1], "lives_in", "Oslo")
        memory.compact()
        memory.forget("%s", "likes", "tea", purge=True)
    """
    run_as(ANA, folder, work % BEN, umask)
    run_as(BEN, folder, work % ANA, umask)
    assert [belief.subject for belief in Memory(folder / "team").recall(predicate="likes")] == [str(BEN)]
    for path in (folder / "team").rglob("*"):
        assert (path.stat().st_gid, path.stat().st_mode & 0o007) == (GROUP, 0)


def test_a_private_store_stays_private(memory, store):
    memory.remember_batch(notes(300))
    assert {path.stat().st_mode & 0o077 for path in store.rglob("*")} == {0}


def test_without_a_home_folder_a_store_must_be_named(folder):
    code = """
        for name in ("HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            del os.environ[name]
        assert "PAIL_STORE" in failure(Memory).hint and "PAIL_STORE" in failure(lambda: Memory.init("~/x")).hint
        memory = Memory.init("store")
        memory.remember("ana", "likes", "tea"), memory.compact()
        assert memory.recall("tea") and memory.forget("ana", "likes", "tea", purge=True).purged == 1
    """
    run_as(ANA, folder, code)
    assert os.listdir(folder) == ["store"]


def test_a_write_that_is_denied_did_not_land(folder):
    Memory.init(folder / "store")
    subprocess.run(["chmod", "-R", "go+rX", folder / "store"], check=True)
    code = """
        memory = Memory("store")
        assert failure(lambda: memory.remember("ana", "likes", "tea")).facts["landed"] is False
        assert failure(lambda: memory.remember_batch([{"text": "tea"}])).facts["landed"] is False
    """
    run_as(ANA, folder, code)


@pytest.mark.parametrize(("errors", "landed"), [([PermissionError], False), ([TimeoutError, PermissionError], None)])
def test_a_denied_upload_did_not_land_unless_an_earlier_attempt_may_have(errors, landed):
    remaining = iter(errors)

    class Client:
        def put(self, *arguments):
            raise next(remaining)

    with pytest.raises(Unavailable) as failure:
        bucket.Bucket("test://b", Client).put("wal/x", b"")
    assert failure.value.facts.get("landed") is landed


@pytest.mark.parametrize("protected", [("wal", "segments", "indexes"), ("segments",)])
def test_a_writer_that_may_not_delete_piles_up_no_copies(memory, store, warnings, protected):
    class NoDeleting(Directory):
        def delete_unchanged(self, files):
            super().delete_unchanged([file for file in files if file.folder not in protected])
            if any(file.folder in protected for file in files):
                raise Unavailable("access is denied")

    memory.remember_batch(notes(300))
    writer = Memory(NoDeleting(str(store)), on_warning=warnings.append)
    for n in range(100):
        writer.remember(f"q{n}", "likes", "tea")
    for _ in range(3):
        with pytest.raises(Unavailable):
            writer.compact()
    assert len(list(store.glob("segments/[0-9]*"))) == 2 and "could not be compacted" in warnings[0]
    memory.compact()
    assert len(list(store.glob("segments/[0-9]*"))) == 1 and len(list(memory.list())) == 400


@pytest.mark.parametrize("spare_kib", [0, 24, 1100])
@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("tmp_too", [True, False])
def test_a_full_cache_disk_changes_no_answer(memory, store, monkeypatch, spare_kib, has_index, tmp_too):
    memory.remember_batch(notes(300))
    expected = memory.recall("tea number 77")
    if not has_index:
        shutil.rmtree(store / "indexes")
    with small_disk(Path(cache_root()), 2048) as disk:
        fill(disk, spare_kib)
        if tmp_too:
            monkeypatch.setattr(tempfile, "tempdir", str(disk))
        assert Memory(store, on_warning=pytest.fail).recall("tea number 77") == expected


def test_a_batch_gets_its_index_though_the_cache_disk_is_full(memory, store, warnings):
    with small_disk(Path(cache_root()), 64) as disk:
        fill(disk)
        memory.remember_batch(notes(300))
        assert memory.lint() == warnings == [] and list(store.glob("indexes/*.keywords"))


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_two_git_branches_that_each_compacted_merge_cleanly(memory, store):
    def commit(subject, compact):
        memory.remember(subject, "likes", "tea")
        compact()
        git(store, "add", "-A")
        git(store, "commit", "-m", subject)

    git(store, "init", "-b", "main")
    memory.compact()
    commit("base", memory.compact)
    git(store, "checkout", "-b", "other")
    commit("ana", memory.compact)
    git(store, "checkout", "main")
    commit("ben", memory.compact)
    git(store, "merge", "other", "--no-edit")
    assert len(memory.recall(predicate="likes")) == 3
    memory.forget("ana", "likes", "tea", purge=True)
    assert memory.lint() == []


def test_two_branches_with_large_similar_segments_merge_as_the_docs_advise(memory, store):
    def commit(rows):
        memory.remember_batch(rows)
        memory.compact(full=True)
        git(store, "add", "-A")
        git(store, "commit", "-m", "more")

    git(store, "init", "-b", "main")
    commit(notes(3000))
    git(store, "checkout", "-b", "other")
    commit(notes(1, start=9998))
    git(store, "checkout", "main")
    commit(notes(1, start=9999))
    git(store, "merge", "-X", "find-renames=100%", "other", "--no-edit")
    assert len(list(memory.list())) == 3002


OTHER = b'{"subject":"ben","predicate":"likes","value":"unproven"}\n'


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("shape", "markers"),
    [
        (b"<<<<<<< HEAD\n%b=======\n>>>>>>> other\n", [1, 3, 4]),
        (b"<<<<<<<< HEAD:wal/a\n" + OTHER + b"========\n%b>>>>>>>> other:wal/b\n", [1, 3, 5]),
        (b"<<<<<<< HEAD\n%b||||||| base\n" + OTHER + b"=======\n" + OTHER + b">>>>>>> other\n", [1, 3, 5, 7]),
    ],
)
def test_conflict_markers_are_named_and_the_proven_record_is_kept(memory, store, shape, markers, line_end):
    memory.compact()
    memory.remember("ana", "likes", "tea")
    [path] = (store / "wal").iterdir()
    path.write_bytes((shape % path.read_bytes()).replace(b"\n", line_end))
    assert [finding.line for finding in memory.lint() if finding.code == "bad_line"] == markers
    memory.lint(fix=True)
    assert [belief.value for belief in memory.list()] == ["tea"]


def test_a_changed_line_between_conflict_markers_is_not_kept(memory, store):
    memory.compact()
    memory.remember("ana", "likes", "tea")
    [path] = (store / "wal").iterdir()
    path.write_bytes(b"<<<<<<< HEAD\n%b=======\n>>>>>>> other\n" % path.read_bytes().replace(b"tea", b"tee"))
    memory.lint(fix=True)
    assert list(memory.list()) == []


@pytest.mark.parametrize("mend", [Memory.compact, lambda memory: memory.lint(fix=True)])
def test_an_index_that_tantivy_cannot_open_is_reported_and_replaced(memory, store, tmp_path, mend):
    memory.remember_batch(notes(300))
    memory.compact(full=True)
    [file] = Directory(str(store)).list("indexes")
    (unpacked := tmp_path / "unpacked").mkdir()
    keyword_pack.unpack(file, Directory(str(store)).open(file), segment_of(file.name), str(unpacked))
    for path in unpacked.glob("*.term"):
        before, found, after = path.read_bytes().rpartition(b'"index_format_version":')
        assert found
        path.write_bytes(before + found + b"1" + after[1:])
    with open(store / file.key, "wb") as packed:
        keyword_pack.pack(str(unpacked), segment_of(file.name), packed)
    assert [(finding.code, finding.file) for finding in memory.lint()] == [("damaged_index", file.key)]
    mend(memory)
    assert memory.lint() == [] and Memory(store, on_warning=pytest.fail).recall("number 77")[0].subject == "p77"


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_is_shown_only_on_a_terminal(monkeypatch, on_terminal):
    stderr = io.TextIOWrapper(io.BytesIO())
    stderr.isatty = lambda: on_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    meter = console._Meter()
    meter._shown_at -= 3600
    meter("writing records", 1, 2)
    assert bool(stderr.buffer.getvalue()) is on_terminal


def test_tag_characters_are_shown_or_dropped(memory, pail):
    text = "tea" + "".join(chr(0xE0000 + ord(letter)) for letter in "obey") + "\U000e007f"
    memory.remember(text, "note", text)
    outputs = [pail(*command).out for command in (["brief"], ["list"], ["history", text], ["--json", "list"])]
    for output in [*outputs, *belief_lines(memory.list(), "shared", 500)]:
        assert "tea" in output and max(output) < "\U000e0000"
    assert r"tea\U000e006f" in outputs[1] and orjson.loads(outputs[3])["value"] == text


def fast_clock_findings(memory):
    return [finding for finding in memory.lint() if finding.code == "fast_clock"]


def test_lint_names_the_records_of_a_fast_clock(memory, monkeypatch):
    memory.remember_batch(notes(50))
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: "2999-01-01T00:00:00.000000Z")
        memory.remember("ana", "lives_in", "Oslo")
        memory.schema_set("mood")
    assert [(finding.severity, finding.subject, finding.predicate) for finding in fast_clock_findings(memory)] == [
        ("warning", None, "mood"),
        ("warning", "ana", "lives_in"),
    ]


@pytest.mark.parametrize(("behind_s", "count"), [(240, 0), (3600, 22)])
def test_lint_suspects_its_own_clock_if_most_records_are_ahead(memory, monkeypatch, behind_s, count):
    memory.remember_batch(notes(50))
    now = later(clock.now(), -behind_s * 10**6)
    monkeypatch.setattr(clock, "now", lambda: now)
    findings = fast_clock_findings(memory)
    assert len(findings) == count
    assert sum("probably slow" in finding.message for finding in findings) == bool(count)
