"""Each repository's private memory, beside the personal one."""

import os
import pickle

import pytest

from pail import Memory, Refused
from pail.store.projects.register import projects_folder
from pail.store.reading.prompt_lines import tokens


@pytest.fixture
def api(switched_on, repository, inside):
    memory = inside(repository("api"))
    memory.remember("user", "prefers_editor", "vim", personal=True)
    memory.remember("ana", "prefers_editor", "emacs")
    return memory


def said(results):
    return [(result.value, result.store) for result in results]


BOTH = [("emacs", "project"), ("vim", "personal")]


def test_with_the_switch_off_a_repository_changes_nothing(repository, inside, tmp_path):
    written = inside(repository("api")).remember("user", "lives_in", "Oslo")
    (belief,) = inside(tmp_path).recall()
    assert inside(tmp_path / "api").recall() == [belief]
    assert "store" not in belief.as_dict() | written.as_dict()
    assert not os.path.exists(projects_folder())


def test_a_named_store_has_no_project(api, store, monkeypatch):
    assert Memory(store).recall() == []
    monkeypatch.setenv("PAIL_STORE", str(store))
    Memory().remember("user", "lives_in", "Oslo", personal=True)
    assert said(Memory().recall()) == [("Oslo", None)]


def test_only_a_write_makes_the_store_and_it_inherits_the_personal_definitions(switched_on, repository, inside):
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
    assert memory.schema() == Memory(personal=True).schema() != Memory(memory.location).schema()
    assert memory.stats()["wal_files"] == 3


def test_every_read_says_its_store(api):
    assert said(api.recall()) == said(api.list()) == sorted(said(api.recall("editor"))) == BOTH
    assert said(api.show("user").beliefs) == said(api.recall("vim", limit=1)) == BOTH[1:]
    assert BOTH[1] in said(api.bearing_on("is vim my text editor?"))
    assert said(api.recall("editor", value="vim")) == BOTH[1:]
    assert said(api.history(since="1d")) == said(api.history(query="editor")) == BOTH[::-1]
    assert pickle.loads(pickle.dumps(api.history("user")[0])).as_dict()["store"] == "personal"
    assert said(Memory(personal=True).recall()) == BOTH[1:]
    assert (api.stats()["memory"], api.stats()["personal"]["memory"]) == ("project", "personal")


@pytest.mark.parametrize("personal", [False, True])
def test_a_weak_best_hit_goes_below_the_good_hits_of_the_other_store(api, personal):
    api.remember(text="Rotate the billing database password monthly", personal=personal)
    api.remember(text="The billing database password is kept in the vault", personal=personal)
    api.remember(text="Rotate the tyres", personal=not personal)
    hits = api.recall("rotate billing database password")
    assert ["billing" in hit.value for hit in hits[:2]] == [True, True]


@pytest.mark.parametrize("budget", [1, 30, 99, 100, 200, 500])
def test_a_brief_keeps_to_one_budget(api, budget):
    api.remember_batch({"text": f"Service {number} listens on port {number}"} for number in range(60))
    api.remember("user", "prefers_editor", "vim", personal=True)
    brief = api.brief(budget=budget)
    assert brief.tokens == tokens(brief.text) <= budget
    lines = [line for line in brief.text.splitlines() if line.startswith("- ")]
    assert len(lines) == len(brief.ids) and all(line.endswith(("project)", "personal)")) for line in lines)
    if budget >= 200:
        assert "vim (personal)" in brief.text


def test_the_pins_of_both_stores_come_first_and_nothing_is_said_twice(api):
    api.remember(text="Answer in English", pin=True, personal=True)
    api.remember(text="Never push to main", pin=True)
    for personal in (False, True):
        api.remember_batch(({"text": f"Filler {personal} {n}"} for n in range(60)), personal=personal)
        api.remember("user", "name", "Åse", personal=personal)
        api.remember(text="A proposal", pending=True, personal=personal)
    api.pin(api.recall(value="vim")[0].id)
    text = api.brief().text
    assert max(map(text.index, ["to main (project)", "English (personal)", "vim (personal)"])) < text.index("Åse")
    assert text.count("Åse") == text.count("vim") == 1 and text.endswith("2 proposals wait for the user's review.\n")


def test_an_id_works_in_either_store_or_says_why_not(api):
    emacs, vim = api.recall()
    assert api.why(id=vim.id).store == "personal"
    for attempt in (
        lambda: Memory(project=True).remember("api", "goal", "a plugin", because=[vim.id]),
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


def test_a_rule_sees_the_facts_of_every_memory(api, warnings):
    api.rules_add("types_in(Who, E) :- prefers_editor(Who, E).")
    assert [answer.bindings["E"] for answer in api.query("types_in(Who, E)")] == ["emacs", "vim"]
    assert api.why("prefers_editor(user, vim)").holds
    assert warnings == []


def test_a_personal_fact_is_corrected_and_its_subject_renamed_from_a_repository(api):
    api.remember("user", "prefers_editor", "helix")
    assert "vim" not in [belief.value for belief in api.bearing_on("is vim my text editor?")]
    assert api.rename_subject("user", "bo").store == "personal"
    assert said(api.recall(subject="bo")) == [("helix", "personal")]
