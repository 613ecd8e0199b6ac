"""A team's memory in git."""

import os
import shutil
from pathlib import Path

import pytest

from pail import Memory, Refused
from pail.format import wal
from pail.format.segment.reader import salvage_lines
from pail.store.reading.digest import LOOSE_FILES

MANY = 3 * LOOSE_FILES


@pytest.fixture
def top(repository):
    return repository("api")


@pytest.fixture
def team(top, inside, git):
    (top / ".gitignore").write_text("*.jsonl\n")
    memory = inside(top, project=True)
    memory.remember("api", "goal", "ship")
    commit(git, top)
    return memory


def commit(git, folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "more")


def files_with(text, *folders):
    return [
        file for folder in folders for file in Path(folder).rglob("*") if file.is_file() and text in file.read_bytes()
    ]


def cached(text, folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return any(text in line for file in files for line in salvage_lines(file.read_bytes()))


def write_many(memory, count=MANY + 5):
    for number in range(count):
        memory.remember(f"service {number}", "deployment_target", f"host-{number}-x")


def test_a_clone_is_not_used_until_the_user_accepts_it(team, top, git, tmp_path, inside, held, warnings):
    git(tmp_path, "clone", "-c", "core.autocrlf=true", "api", "clone")
    inside(clone := tmp_path / "clone").remember("user", "lives_in", "Oslo")
    assert "pail init --project" in warnings[0] and "init" not in warnings[0].cause
    assert held(clone) == [("Oslo", None)] and git(clone, "status", "--porcelain") == ""
    warnings.clear()
    inside(clone, project=True)
    git(clone, "worktree", "add", "../branch")
    assert held(clone) == held(tmp_path / "branch") == [("ship", "project"), ("Oslo", "personal")]
    assert warnings == [] and git(clone, "status", "--porcelain") == ""


def test_trust_passes_neither_to_a_new_clone_nor_to_a_folder_that_points_at_the_repository(
    team, top, git, tmp_path, inside, held
):
    shutil.copytree(top / ".pail", tmp_path / "archive/.pail")
    (tmp_path / "archive/.git").write_text(f"gitdir: {top}/.git\n")
    assert held(tmp_path / "archive") == []
    git(tmp_path, "clone", "api", "clone")
    inside(tmp_path / "clone", project=True)
    os.chdir(tmp_path)
    shutil.rmtree("clone")
    git(tmp_path, "clone", "api", "clone")
    assert held(tmp_path / "clone") == []


@pytest.mark.parametrize("part", [".pail", ".pail/wal", ".pail/indexes"])
def test_a_linked_folder_is_not_followed(team, top, store, held, inside, warnings, part):
    shutil.rmtree(top / part, ignore_errors=True)
    (top / part).symlink_to(store if part == ".pail" else store / "wal")
    assert held(top) == [] and "symbolic link" in warnings[0]
    with pytest.raises(Refused):
        inside(top, project=True)


def test_a_linked_file_is_not_read(team, top, memory, store, held):
    memory.remember(text="private")
    for file in store.glob("wal/*"):
        (top / ".pail/wal" / file.name).symlink_to(file)
    team.compact()
    assert held(top) == [("ship", "project")]


def test_it_stands_beside_the_private_memory_and_gets_no_private_definition(switched_on, top, inside, warnings):
    private = inside(top)
    private.schema_add("coding")
    Memory(personal=True).schema_set("diagnosis", cardinality="many")
    private.remember("api", "goal", "ship")
    team = inside(top, project=True)
    assert [(belief.value, belief.store) for belief in team.recall()] == [("ship", "private")] and warnings == []
    assert Memory(top / ".pail").schema() == [one for one in team.schema() if one.predicate != "diagnosis"]


def test_branches_merge_without_conflict(team, top, git, held):
    for branch, count in (("one", 40), ("two", 3), ("three", 5)):
        git(top, "switch", "-c", branch, "main")
        write_many(team, count)
        team.remember("api", "goal", branch)
        if branch == "three":
            team.compact()
        commit(git, top)
    git(top, "merge", "one"), git(top, "merge", "two")
    assert held(top)[0] == ("three", "project") and len(held(top)) == 41
    assert git(top, "status", "--porcelain") == ""
    assert not [name for name in git(top, "ls-files").split() if "indexes" in name or "epoch" in name]


def test_writers_leave_it_as_text_and_the_cache_changes_no_answer(team, top, held, monkeypatch):
    write_many(team), write_many(Memory(top / ".pail"), 2)
    assert team.stats()["segments"] == 0
    expected = held(top)
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    assert held(top) == expected and len(expected) == MANY + 6
    parsed, parse = [], wal.parse_wal
    monkeypatch.setattr(wal, "parse_wal", lambda name, data: parsed.append(name) or parse(name, data))
    assert held(top) == expected and len({*parsed} & {*os.listdir(top / ".pail/wal")}) <= LOOSE_FILES
    (file,) = files_with(b"host-7-x", top / ".pail")
    file.write_bytes(file.read_bytes().replace(b"host-7-x", b"host-7-yy"))
    assert held(top) == [one for one in expected if one[0] != "host-7-x"]


def test_a_purge_clears_the_files_and_the_cache_here_and_for_a_teammate(team, top, git, tmp_path, inside, monkeypatch):
    write_many(team)
    commit(git, top)
    git(tmp_path, "clone", "api", "clone")
    mine, theirs = os.environ["XDG_CACHE_HOME"], tmp_path / "their cache"
    with monkeypatch.context() as patched:
        patched.setenv("XDG_CACHE_HOME", str(theirs))
        teammate = inside(tmp_path / "clone", project=True)
        teammate.recall()
    assert cached(b"host-7-x", mine) and cached(b"host-7-x", theirs)
    team.forget("service 7", all=True, purge=True)
    commit(git, top)
    git(tmp_path / "clone", "pull")
    assert len(teammate.recall()) == MANY + 5
    assert not cached(b"host-7-x", mine) and not cached(b"host-7-x", theirs)
    assert files_with(b"host-7-x", mine, theirs, top / ".pail", tmp_path / "clone/.pail") == []


def test_the_digest_follows_branches_and_still_names_a_damaged_file(team, top, git, held, warnings):
    (top / ".pail/wal/by-hand.jsonl").write_text("no record\n")
    write_many(team)
    commit(git, top)
    expected = held(top)
    git(top, "checkout", "-b", "feature")
    team.forget("service 7", all=True)
    team.remember_batch({"text": f"Branch note {number}. " * 20} for number in range(500))
    commit(git, top)
    assert len(held(top)) == len(expected) + 499 and team.recall("note 77", mode="keyword")[0].value.count("77") == 20
    git(top, "checkout", "-")
    warnings.clear()
    assert held(top) == expected and "by-hand.jsonl" in warnings[0]
    assert team.recall("branch", mode="keyword") == []


def test_only_compact_makes_a_segment(team, top, memory, store, held):
    team.remember_batch({"text": f"Ours {number}."} for number in range(300))
    memory.remember_batch({"text": f"Theirs {number}."} for number in range(300))
    team.sync(store, project=True, pull=True)
    team.forget("user", "note", "Ours 7.", purge=True)
    team.maintain()
    assert team.stats()["segments"] == 0 and len(held(top)) == 600
    assert files_with(b"Ours 7.", top / ".pail") == [] and not team.stats()["unfinished_purge"]
    team.compact()
    assert team.stats()["wal_files"] == 0 and len(held(top)) == 600
    team.forget("user", "note", "Ours 8.", purge=True)
    assert len(held(top)) == 599 and not team.stats()["unfinished_purge"]


def test_it_needs_a_repository(inside, tmp_path):
    with pytest.raises(Refused, match="not in a git repository"):
        inside(tmp_path, project=True)


@pytest.mark.parametrize(
    ("said", "is_shared"),
    [
        ({"subject": "me", "predicate": "medication", "value": "lithium"}, False),
        ({"text": "I am pregnant"}, False),
        ({"text": "Since May I’m off work"}, False),
        ({"text": "The doctor doubled my dose"}, False),
        ({"text": "i have ADHD, so keep it short"}, False),
        ({"text": "Don't ping me after six"}, False),
        ({"text": "The My Account page loops over i in order"}, True),
        ({"text": "Disk I/O is set in my.cnf"}, True),
        ({"subject": "api", "text": "I moved the routes"}, True),
    ],
)
def test_what_someone_says_of_themselves_stays_out_of_git(team, said, is_shared):
    assert (team.remember(**said).as_dict()["store"] == "project") == is_shared
