"""A project is known by its origin or its mark, and a conversation keeps its project."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from pail import Memory, Refused
from pail.store.projects.register import projects_folder
from pail.store.system.identity import address_of, hashed

pytestmark = pytest.mark.usefixtures("switched_on")
URL = "https://github.com/Acme/api.git"
FOUND = [("81", "project")]


@pytest.fixture
def clone(repository, git):
    def make(name, url=URL):
        git(folder := repository(name), "remote", "add", "origin", url)
        return folder

    return make


@pytest.fixture
def api(clone, inside):
    inside(folder := clone("api")).remember("api", "port", "81")
    return folder


def run(*words, stdin=""):
    done = subprocess.run([sys.executable, "-m", "pail", *words], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_spelling_is_one_address_and_other_repositories_are_not():
    same = [
        URL,
        "git@github.com:acme/api",
        "ssh://git@ssh.github.com:443/acme/api.git/",
        "https://a:b@GitHub.com/acme/api",
    ]
    assert {address_of(url, "/") for url in same} == {"github.com/acme/api"}
    apart = [
        "ann@h:api",
        "bob@h:api",
        "http://h:3000/api",
        "http://h:4000/api",
        "http://h/api",
        "http://h/API",
        "/h/api",
    ]
    assert len({address_of(url, "/") for url in apart}) == len(apart)


def test_a_copied_data_folder_is_found_by_a_fresh_clone(api, clone, held, tmp_path, monkeypatch):
    shutil.copytree(os.environ["XDG_DATA_HOME"], tmp_path / "data")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert held(clone("elsewhere", "git@github.com:acme/api")) == FOUND
    assert held(clone("other/api", "git@github.com:rival/api")) == []


def test_a_restored_backup_is_found_by_a_fresh_clone(api, clone, held, tmp_path):
    Memory().sync(tmp_path / "backup", all=True, push=True, create=True)
    shutil.rmtree(os.environ["XDG_DATA_HOME"])
    Memory().sync(tmp_path / "backup", all=True, pull=True)
    assert held(clone("elsewhere", "git@github.com:acme/api")) == FOUND


def test_without_an_origin_a_rename_keeps_it_and_a_new_repository_does_not(repository, inside, held, git, tmp_path):
    (repository("api") / ".git/description").unlink(missing_ok=True)
    inside(tmp_path / "api").remember("api", "port", "81")
    (tmp_path / "api").rename(moved := tmp_path / "Tromsø")
    (repository("api") / ".git/description").unlink(missing_ok=True)
    assert held(tmp_path / "api") == []
    git(moved, "worktree", "add", "../branch")
    assert held(moved) == held(tmp_path / "branch") == FOUND
    git(moved, "remote", "add", "origin", URL)
    assert held(moved) == FOUND


def test_a_memory_follows_a_new_origin_unless_another_clone_uses_it(api, clone, git, held):
    git(api, "remote", "set-url", "origin", moved := "git@example.com:acme/api")
    second = clone("second", moved)
    assert held(api) == held(second) == FOUND
    assert held(clone("template")) == []
    git(second, "remote", "set-url", "origin", "git@example.com:acme/web")
    assert (held(second), held(api)) == ([], FOUND)


def test_each_clone_keeps_what_the_first_release_made_for_it(clone, held):
    folders = [clone("one"), clone("two")]
    for number, folder in enumerate(folders):
        Memory.init(store := Path(projects_folder(), f"{folder.name}-{number:012}")).remember(
            "api", "port", folder.name
        )
        (description := folder / ".git/description").touch()
        card = {"git_dir": str(folder / ".git"), "made_ns": description.stat().st_mtime_ns, "origin": hashed(URL)}
        card |= {"inode": (folder / ".git").stat().st_ino, "trusted": []}
        (store / "project.json").write_text(json.dumps(card))
    first = held(third := clone("three", "git@github.com:Acme/api"))
    assert [held(folder) for folder in folders * 2] == [[("one", "project")], [("two", "project")]] * 2
    assert held(third) == first != []


def test_each_clone_accepts_a_teams_memory_by_itself(api, clone, inside, held):
    inside(api, project=True).remember("api", "goal", "ship")
    shutil.copytree(api / ".pail", (second := clone("second")) / ".pail")
    assert held(second) == FOUND
    assert ("ship", "project") in held(api)


def test_a_memory_is_listed_and_linked(api, clone, inside, held):
    inside(fork := clone("fork", "git@github.com:me/api")).remember("api", "port", "82")
    (name,) = [one["name"] for one in map(json.loads, run("projects", "--json").splitlines()) if not one["here"]]
    assert name in run("projects", "--link", name)
    assert held(fork) == held(api) == held(clone("again", "https://github.com/me/api")) == FOUND
    with pytest.raises(Refused):
        Memory().projects_link("../pail")


def test_a_conversation_keeps_its_project(api, repository, git, inside, held, tmp_path):
    inside(api).remember(text="Never push to main", pin=True)
    git(api, "submodule", "add", repository("library"), "vendor")
    git(api, "worktree", "add", "../branch")

    def hook(name, folder, **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(folder), **fields}
        return run("hook", "claude-code", "--capture", stdin=json.dumps(event))

    hook("SessionStart", tmp_path / "branch")
    shutil.rmtree(tmp_path / "branch")
    for number, folder in enumerate((tmp_path, api / "vendor", tmp_path / "branch")):
        hook("UserPromptSubmit", folder, prompt=f"please look at ticket {number}")
    assert "Never push" in hook("SessionStart", tmp_path, source="compact")
    assert len(inside(api).recall(kind="turn")) == 3
    assert inside(api / "vendor").recall(kind="turn") == []


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.filterwarnings("ignore:.*roots")
def test_a_server_asks_its_client_for_the_roots(repository, held, tmp_path, mode):
    folder = repository("my shop")

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=one.as_uri()) for one in (tmp_path, folder)])

    async def session():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "pail", "mcp"], env=dict(os.environ), cwd="/"
        )
        async with Client(server, mode=mode, list_roots_callback=roots) as client:
            assert "holds nothing" not in client.instructions
            await client.call_tool("memory_add", {"subject": "api", "predicate": "port", "value": "81"})

    anyio.run(session)
    assert [store for _, store in held(folder)] == ["project"]


def test_each_chat_goes_to_the_private_memory_of_its_project(api, repository, inside, tmp_path, warnings):
    (chats := tmp_path / "chats").mkdir()
    for name, folder in {
        "api": api / "gone",
        "web": repository("web"),
        "none": tmp_path,
        "lost": tmp_path / "lost",
    }.items():
        row = {"type": "user", "sessionId": name, "cwd": str(folder), "message": {"content": f"a chat about {name}"}}
        (chats / f"{name}.jsonl").write_text(json.dumps(row) + "\n")
    inside(api, project=True)
    assert inside(api).import_(chats, dry_run=True).stored == 3
    assert [inside(api).import_(chats).stored for _ in range(2)] == [3, 0]
    assert any("not found here: 1" in warning for warning in warnings)
    for name, store in (("api", "private"), ("web", "project")):
        turns = inside(tmp_path / name).recall(kind="turn")
        assert {(one.value.split()[-1], one.store) for one in turns} == {(name, store), ("none", "personal")}


@pytest.mark.parametrize("had_origin", [False, True])
def test_a_copied_repository_with_an_origin_of_its_own_has_its_own_memory(repository, git, inside, held, had_origin):
    first = repository("template")
    git(first, "remote", "add", "origin" if had_origin else "upstream", URL)
    inside(first).remember("api", "port", "81")
    copy = shutil.copytree(first, first.with_name("client"))
    git(copy, "config", "remote.origin.url", "https://example.com/client/api")
    inside(copy).remember("api", "host", "client")
    assert (held(first), held(copy)) == (FOUND, [("client", "project")])
