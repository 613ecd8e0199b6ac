"""A backup has all of the user's memories, and a replica that others may share gets none unasked."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pail import Damaged, Memory
from pail.store.backends.location import default_location

BOTH = {("81", "project"), ("Oslo", "personal")}


@pytest.fixture
def api(switched_on, repository, inside, warnings):
    memory = inside(repository("api"))
    memory.remember("user", "lives_in", "Oslo", personal=True), memory.remember("api", "port", "81")
    warnings.clear()
    return memory


def projects_in(replica):
    return sorted(folder.name.rpartition("-")[0] for folder in replica.glob("projects/*"))


def test_the_lines_of_the_backup_page_lose_no_memory(api, repository, inside, held, tmp_path):
    page = (Path(__file__).parents[3] / "docs/backup.md").read_text()
    cron, restore = re.search(r"```crontab\n(.*?)```.*## Restore\s+```sh\n(.*?)```", page, re.DOTALL).groups()
    first = re.search(r"once by hand, with `(.*?)`", page)[1]

    def run(lines):
        script = re.sub(r"(?m)^PATH=.*|^[\d*]\S*( \S+){4} ", "", lines).replace("s3://backups", str(tmp_path))
        script = script.replace("/home/ana/.local/share", os.environ["XDG_DATA_HOME"])
        script = f'set -ae; pail() {{ "{sys.executable}" -m pail "$@"; }}\n{script}'
        done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr if lines is cron else "") == (0, ""), done.stderr
        assert "found an error" not in done.stdout

    run(first)
    (web := inside(repository("web"))).remember("web", "goal", "launch")
    run(cron)
    assert web.stats()["wal_files"] == api.stats()["wal_files"] == 0
    shutil.rmtree(os.environ["XDG_DATA_HOME"])
    run(restore)
    assert set(held(tmp_path / "api")) == BOTH
    assert ("launch", "project") in held(tmp_path / "web")


def test_a_replica_made_before_any_project_gets_the_later_ones(switched_on, repository, inside, tmp_path, warnings):
    inside(tmp_path).sync(tmp_path / "backup", create=True)
    inside(repository("api")).remember("api", "goal", "ship")
    inside(tmp_path).sync(tmp_path / "backup")
    assert projects_in(tmp_path / "backup") == ["api"] and not warnings


@pytest.mark.parametrize("wants_all", [True, False])
def test_an_existing_replica_gets_no_project_until_that_is_settled(api, store, warnings, wants_all):
    api.sync(store, all=True, dry_run=True), api.sync(store), api.sync(store, create=True)
    assert projects_in(store) == [] and ["api" in warning for warning in warnings] == [True, True]
    Memory(personal=not wants_all).sync(store, all=wants_all)
    api.remember("api", "goal", "ship")
    assert api.sync(store).pushed == wants_all
    assert projects_in(store) == ["api"] * wants_all and len(warnings) == 2


def test_one_personal_sync_does_not_end_a_backup(api, tmp_path):
    api.sync(backup := tmp_path / "backup", create=True), api.remember("api", "goal", "ship")
    assert Memory(personal=True).sync(backup).pushed == 0
    assert api.sync(backup).pushed == 1


def test_a_dry_run_counts_all_and_makes_nothing(api, tmp_path):
    counted = api.sync(backup := tmp_path / "backup", create=True, dry_run=True)
    assert not backup.exists() and api.sync(backup, create=True) == counted
    shutil.rmtree(os.environ["XDG_DATA_HOME"])
    assert Memory(default_location()).sync(backup, pull=True, create=True, dry_run=True).pulled == counted.pushed
    assert not os.path.exists(os.environ["XDG_DATA_HOME"])


@pytest.mark.parametrize(("chosen", "value"), [("personal", "Oslo"), ("private", "81"), ("project", "ship")])
def test_a_chosen_memory_is_synced_alone(api, tmp_path, chosen, value):
    Memory.init(project=True).remember("api", "goal", "ship")
    Memory(**{chosen: True}).sync(replica := tmp_path / "replica", create=True)
    assert [belief.value for belief in Memory(replica).recall()] == [value] and projects_in(replica) == []


def test_a_default_store_that_cron_does_not_know_says_what_is_left_out(api, tmp_path, monkeypatch, warnings):
    named = Memory(default_location(), on_warning=warnings.append)
    monkeypatch.delenv("XDG_DATA_HOME")
    named.sync(tmp_path / "backup", create=True)
    assert "XDG_DATA_HOME" in warnings[0]


def test_a_damaged_store_does_not_stop_the_backup_of_the_others(api, repository, inside, tmp_path):
    inside(repository("web")).remember("web", "goal", "launch")
    Memory().compact()
    next(Path(api.location).glob("segments/[!.]*")).write_bytes(b"junk")
    with pytest.raises(Damaged):
        Memory().sync(tmp_path / "backup", create=True)
    assert [belief.value for belief in Memory(next(tmp_path.glob("backup/projects/web-*"))).recall()] == ["launch"]


def test_all_stores_go_to_a_bucket_and_come_back(bucket_url, s3_client, api, held, tmp_path):
    assert Memory().sync(bucket_url, push=True, create=True).pushed > 0
    assert Memory().sync(bucket_url, push=True).pushed == 0
    shutil.rmtree(os.environ["XDG_DATA_HOME"])
    Memory().sync(bucket_url, pull=True)
    assert set(held(tmp_path / "api")) == BOTH


def test_a_replica_with_the_projects_of_another_person_gets_none_unasked(
    api, repository, inside, tmp_path, monkeypatch, warnings
):
    api.sync(shared := tmp_path / "shared", create=True)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "bo"))
    inside(tmp_path).sync(shared)
    (web := inside(repository("web"))).remember("web", "goal", "launch")
    web.sync(shared), web.sync(shared, create=True)
    assert projects_in(shared) == ["api"] and "web" in warnings[-1]
    web.sync(shared, all=True)
    assert projects_in(shared) == ["api", "web"]


def test_a_restored_backup_goes_on_getting_the_projects(api, inside, tmp_path):
    api.sync(backup := tmp_path / "backup", create=True)
    shutil.rmtree(os.environ["XDG_DATA_HOME"])
    inside(tmp_path).sync(backup, pull=True, create=True)
    inside(tmp_path / "api").remember("api", "goal", "ship")
    assert Memory().sync(backup, push=True).pushed == 1


@pytest.mark.parametrize("place", ["backup", "here"])
def test_lint_finds_damage_in_each_memory_that_a_backup_covers(api, inside, tmp_path, place):
    api.sync(backup := tmp_path / "backup", create=True)
    memory = Memory(backup) if place == "backup" else inside(tmp_path)
    assert not [finding for finding in memory.lint() if finding.file]
    folder = backup / "projects" if place == "backup" else Path(default_location() + "-projects")
    file = next(file for file in folder.glob("*/wal/*") if b'"81"' in file.read_bytes())
    file.chmod(0o600)
    file.write_bytes(file.read_bytes().replace(b'"81"', b'"82"'))
    assert [(one.code, one.file) for one in memory.lint() if one.file] == [("damaged_file", str(file))]
    memory.lint(fix=True)
    assert not [finding for finding in memory.lint() if finding.file]
