"""Each repository's private memory, beside the personal one."""

import os
import pickle
import shutil
from pathlib import Path

import pytest

from pail import Damaged, Memory, Refused
from pail.store.projects.register import projects_folder
from pail.store.reading.prompt_lines import tokens


@pytest.fixture
def api(switched_on, repository, inside):
    memory = inside(repository("api"))
    memory.remember("user", "prefers_editor", "vim", personal=True)
    memory.remember("user", "prefers_editor", "emacs")
    return memory


def said(results):
    return [(result.value, result.store) for result in results]


BOTH, ONLY_PERSONAL = [("emacs", "project"), ("vim", "personal")], [("vim", "personal")]


def test_with_the_switch_off_a_repository_changes_nothing(repository, inside, tmp_path):
    written = inside(repository("api")).remember("user", "lives_in", "Oslo")
    (belief,) = inside(tmp_path).recall()
    assert inside(tmp_path / "api").recall() == [belief]
    assert "store" not in belief.as_dict() | written.as_dict()
    assert not os.path.exists(projects_folder())


def test_two_repositories_of_one_name_and_origin_share_only_the_personal_memory(api, git, tmp_path, held, inside):
    for place in ("one", "two"):
        git(tmp_path, "clone", "api", f"{place}/api")
        inside(tmp_path / place / "api").remember("user", "prefers_editor", place)
    assert held(tmp_path / "api") == BOTH
    assert held(tmp_path / "one/api") == [("one", "project"), *ONLY_PERSONAL]
    assert held(tmp_path / "two/api") == [("two", "project"), *ONLY_PERSONAL]
    assert held(tmp_path) == [("vim", None)]


def test_subfolders_worktrees_links_and_moves_find_the_same_memory(api, git, tmp_path, held):
    (tmp_path / "api/src/deep").mkdir(parents=True)
    git(tmp_path / "api", "worktree", "add", "../branch")
    (tmp_path / "link").symlink_to(tmp_path / "api/src")
    for folder in ("api/src/deep", "branch", "link", "api/.git"):
        assert held(tmp_path / folder) == BOTH, folder
    (tmp_path / "api").rename(moved := tmp_path / os.fsdecode("Tromsø 1".encode()))
    assert held(moved) == BOTH
    shutil.copytree(moved, tmp_path / "copy")
    assert held(tmp_path / "copy") == ONLY_PERSONAL


def test_a_submodule_is_a_project_of_its_own(api, git, repository, tmp_path, held, inside):
    git(tmp_path / "api", "submodule", "add", repository("library"), "vendor")
    inside(tmp_path / "api/vendor").remember("user", "prefers_editor", "ed")
    assert held(tmp_path / "api/vendor") == [("ed", "project"), *ONLY_PERSONAL]
    assert held(tmp_path / "api") == BOTH


def test_a_new_clone_in_its_place_inherits_a_memory_but_another_repository_does_not(
    api, git, repository, tmp_path, held, inside, warnings
):
    git(tmp_path, "clone", "api", "work")
    inside(tmp_path / "work").remember("user", "prefers_editor", "emacs")
    for origin, expected in ((tmp_path / "api", BOTH), (repository("other"), ONLY_PERSONAL)):
        os.chdir(tmp_path)
        shutil.rmtree("work")
        git(tmp_path, "clone", origin.name, "work")
        assert held(tmp_path / "work") == expected
    assert ["--project --pull" in warning for warning in warnings] == [True]


def test_a_home_folder_in_git_is_no_project(api, git, isolated, held):
    git(isolated, "init")
    (isolated / "notes").mkdir()
    assert held(isolated / "notes") == [("vim", None)]


def test_a_named_store_has_no_project(api, store, monkeypatch):
    assert Memory(store).recall() == []
    monkeypatch.setenv("PAIL_STORE", str(store))
    Memory().remember("user", "lives_in", "Oslo", personal=True)
    assert said(Memory().recall()) == [("Oslo", None)]


def test_only_a_write_makes_the_store_and_it_starts_with_the_personal_definitions(switched_on, repository, inside):
    memory = inside(repository("api"))
    memory.schema_add("personal", "coding")
    Memory(personal=True).schema_set("rooms", type="number", cardinality="many")
    reader = Memory()
    memory.recall("anything"), memory.brief(), memory.lint(), memory.compact(), memory.stats(), memory.rules_list()
    memory.remember("flat", "rooms", 3, dry_run=True)
    memory.forget("flat", "rooms", 3)
    with pytest.raises(Refused):
        memory.remember("flat", "rooms", "three")
    assert not os.path.exists(projects_folder())
    revision = reader.revision()
    assert reader.revision() is revision
    memory.remember("flat", "rooms", 3), memory.remember("flat", "rooms", 4)
    assert reader.revision() is not revision
    assert said(reader.recall()) == [(3, "project"), (4, "project")]
    assert Memory(memory.location).schema() == Memory(personal=True).schema()
    assert memory.stats()["wal_files"] == 3


def test_every_read_says_its_store_and_has_the_project_first(api):
    assert said(api.recall()) == said(api.list()) == said(api.show("user").beliefs) == BOTH
    assert said(api.recall("editor")) == said(api.recall("vim")) == BOTH
    assert said(api.bearing_on("is vim my text editor?")) == BOTH
    assert said(api.recall("vim", limit=1)) == said(api.recall(limit=1)) == BOTH[:1]
    assert said(api.recall("editor", value="vim")) == ONLY_PERSONAL
    assert said(api.history("user")) == said(api.history(query="editor")) == BOTH[::-1]
    assert pickle.loads(pickle.dumps(api.history("user")[0])).as_dict()["store"] == "personal"
    assert said(Memory(personal=True).recall()) == ONLY_PERSONAL
    assert (api.stats()["memory"], api.stats()["personal"]["memory"]) == ("project", "personal")


@pytest.mark.parametrize("personal", [False, True])
def test_a_weak_best_hit_goes_below_the_good_hits_of_the_other_store(api, personal):
    api.remember(text="Rotate the billing database password monthly", personal=personal)
    api.remember(text="The billing database password is kept in the vault", personal=personal)
    api.remember(text="Rotate the tyres", personal=not personal)
    hits = api.recall("rotate billing database password")
    alone = Memory(Memory(personal=personal).location).recall("rotate billing database password")
    assert len(alone) == 2 and [hit.value for hit in hits] == [*(hit.value for hit in alone), "Rotate the tyres"]
    assert hits[2].score < hits[0].score / 2


@pytest.mark.parametrize("budget", [1, 30, 99, 100, 200, 500])
def test_a_brief_keeps_to_one_budget(api, budget):
    api.remember_batch({"text": f"Service {number} listens on port {number}"} for number in range(60))
    api.remember("user", "prefers_editor", "vim", personal=True)
    brief = api.brief(budget=budget)
    assert brief.tokens == tokens(brief.text) <= budget
    lines = [line for line in brief.text.splitlines() if line.startswith("- ")]
    assert len(lines) == len(brief.ids) and all(line.endswith(("project)", "personal)")) for line in lines)
    if budget >= 200:
        assert brief.text.index("emacs (project)") < brief.text.index("vim (personal)")


def test_the_pins_of_both_stores_come_first_and_nothing_is_said_twice(api):
    api.remember(text="Answer in English", pin=True, personal=True)
    api.remember(text="Never push to main", pin=True)
    for personal in (False, True):
        api.remember_batch(({"text": f"Filler {personal} {n}"} for n in range(60)), personal=personal)
        api.remember("user", "name", "Åse", personal=personal)
        api.remember(text="A proposal", pending=True, personal=personal)
    api.pin(api.recall(value="vim")[0].id)
    text = api.brief().text
    marks = ["to main (project)", "English (personal)", "vim (personal)", "# This project", "emacs", "# Personal"]
    assert sorted(marks, key=text.index) == marks
    assert text.count("Åse") == text.count("vim") == 1 and text.endswith("2 proposals wait for the user's review.\n")


def test_an_id_works_in_either_store_or_says_why_not(api):
    emacs, vim = api.recall()
    assert api.why(id=vim.id).store == "personal"
    for attempt in (
        lambda: api.remember("api", "goal", "a plugin", because=[vim.id]),
        lambda: api.remember(text="No editor", replaces=[emacs.id, vim.id]),
        lambda: api.forget(id=emacs.id, personal=True),
    ):
        with pytest.raises(Refused) as raised:
            attempt()
        assert raised.value.code == "other_store"
    helix = api.correct(vim.id[:10], value="helix")
    zed = api.remember("user", "prefers_editor", "zed", replaces=[helix.id])
    assert (helix.store, zed.store, zed.ended) == ("personal", "personal", ["helix"])
    (
        api.remember("user", "diet", "vegan", pending=True, personal=True),
        api.remember("api", "goal", "ship", pending=True),
    )
    assert said(waiting := api.pending_list()) == [("vegan", "personal"), ("ship", "project")]
    assert api.pending_counts() == {"shared": 2}
    assert [api.pending_reject(one.id).store for one in waiting] == ["personal", "project"]
    assert said(api.forget(id=zed.id).ended) == [("zed", "personal")]
    assert said(api.recall()) == BOTH[:1]


def test_candidates_come_from_both_stores(api):
    api.remember(text="We deploy the site to Fly", personal=True), api.remember(text="We deploy the site on Fridays")
    found = api.remember(text="We deploy the site to GKE now", check=True).candidates
    assert {belief.store for belief in found} == {"project", "personal"}


def test_forgetting_by_name_says_what_the_personal_memory_still_has(api, warnings):
    assert said(api.forget("user", all=True, purge=True).ended) == BOTH[:1]
    assert [warning.cause for warning in warnings] == ["the personal memory still has that"]
    assert said(api.recall()) == ONLY_PERSONAL


def test_a_rename_in_the_project_hides_nothing_personal(api):
    api.rename_subject("user", "ana")
    assert ONLY_PERSONAL[0] in said(api.history("user")) and ONLY_PERSONAL[0] in said(api.recall(subject="user"))


def test_a_rule_sees_the_facts_of_its_own_store(api, warnings):
    api.rules_add("types_in(Who, E) :- prefers_editor(Who, E).")
    assert [(a.bindings["E"], a.store) for a in api.query("types_in(user, E)")] == BOTH[:1]
    assert [(a.bindings["E"], a.store) for a in api.query("prefers_editor(user, E)")] == BOTH
    assert api.why("prefers_editor(user, vim)").holds
    assert warnings == []


def test_one_sync_backs_up_every_store_and_one_restores_them(api, repository, inside, held, tmp_path):
    inside(repository("web")).remember("web", "goal", "launch")
    assert inside(tmp_path).sync(tmp_path / "backup", all=True, push=True, create=True, dry_run=True).pushed == 60
    assert not (tmp_path / "backup").exists()
    assert Memory().sync(tmp_path / "backup", all=True, push=True, create=True).pushed == 60
    assert Memory().sync(tmp_path / "backup", all=True, push=True).pushed == 0
    for folder in (os.environ["XDG_DATA_HOME"], tmp_path / "api"):
        shutil.rmtree(folder)
    repository("api")
    Memory().sync(tmp_path / "backup", all=True, pull=True)
    assert held(tmp_path / "api") == BOTH
    assert held(tmp_path / "web") == [*ONLY_PERSONAL, ("launch", "project")]


def test_a_damaged_store_does_not_stop_the_backup_of_the_others(api, repository, inside, tmp_path):
    inside(repository("web")).remember("web", "goal", "launch")
    assert Memory().compact(all=True).files_merged == 6
    next(Path(api.location).glob("segments/[!.]*")).write_bytes(b"junk")
    with pytest.raises(Damaged):
        Memory().sync(tmp_path / "backup", all=True, create=True)
    assert said(Memory(next(tmp_path.glob("backup/projects/web-*"))).recall()) == [("launch", None)]


def test_a_plain_sync_never_sends_a_project_to_the_personal_replica(api, tmp_path):
    api.sync(tmp_path / "mine", create=True), api.sync(tmp_path / "ours", create=True, project=True)
    assert [Memory(tmp_path / name).recall()[0].value for name in ("mine", "ours")] == ["vim", "emacs"]
    assert len(Memory(tmp_path / "mine").recall()) == 1


def test_all_stores_go_to_a_bucket_and_come_back(bucket_url, s3_client, repository, switched_on, inside, held):
    one, two = repository("one"), repository("two")
    inside(one).remember("api", "port", "81")
    inside(two).remember("api", "port", "82")
    inside(two).remember("user", "lives_in", "Oslo", personal=True)
    assert Memory().sync(bucket_url, all=True, push=True, create=True).pushed > 0
    assert Memory().sync(bucket_url, all=True, push=True).pushed == 0
    shutil.rmtree(os.environ["XDG_DATA_HOME"])
    Memory().sync(bucket_url, all=True, pull=True)
    assert held(one) == [("81", "project"), ("Oslo", "personal")]
    assert held(two) == [("82", "project"), ("Oslo", "personal")]
