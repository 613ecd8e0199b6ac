"""What `lint` and `maintain` do for corrections."""

import pytest

from pail.store.indexes import model_files
from pail.store.upkeep.similar_predicates import similar_predicates


def renames(actions):
    return [(action.predicate, action.value, action.change) for action in actions if action.op == "rename"]


def test_three_names_for_an_editor_are_found_and_never_merged_unasked(memory):
    for predicate, value in (("editor", "vim"), ("preferred_editor", "zed"), ("uses_editor", "helix")):
        memory.remember("user", predicate, value)
    names = ["editor", "preferred_editor", "uses_editor"]
    assert sorted({f.predicate for f in memory.lint() if f.code == "similar_predicates"}) == names
    actions = memory.maintain(apply=True)
    assert renames(actions) == [(name, "prefers_editor", "pending") for name in names]
    assert "`pail rename predicate editor prefers_editor`" in actions[0].reason
    assert memory.maintain() == memory.maintain(apply=True) == []
    memory.pending_reject(actions[0].id)
    assert len(memory.recall()) == 3
    for name in names:
        memory.rename_predicate(name, "prefers_editor")
    assert [belief.value for belief in memory.recall()] == ["helix"]
    assert memory.lint() == renames(memory.maintain()) == []


def test_different_things_are_not_proposed(memory):
    for name in ("start_date", "end_date", "works_on", "email", "work_email", "address_1", "address_2", "lived_in"):
        memory.remember("user", name, name)
    assert renames(memory.maintain()) == []


def test_the_embedder_finds_names_that_share_no_word(memory, endpoint):
    endpoint.synonyms["physician"] = "doctor"
    for name in ("doctor", "physician", "dentist"):
        memory.remember("user", name, name.upper())
    assert renames(memory.maintain()) == [("physician", "doctor", "pending")]


def test_comparing_names_downloads_no_model(memory, monkeypatch, warnings):
    monkeypatch.delenv("PAIL_EMBEDDER")
    monkeypatch.setattr(model_files, "_fetch", lambda *arguments: pytest.fail("a download was started"))
    pairs = memory._store.view(lambda view: similar_predicates(["car", "my_car", "boat"], view, memory._store))
    assert (pairs, warnings) == ([("my_car", "car")], [])


def test_lint_reports_a_clash_between_names_that_are_the_same(memory):
    for fact in [("robert", "lives_in", "Oslo"), ("bob", "lives_in", "Lima"), ("robert", "same_as", "bob")]:
        memory.remember(*fact)
    for name in ("robert", "bob"):
        memory.remember(name, "diet", "vegan")
        memory.remember(name, "likes", name)
    (clash,) = memory.lint()
    assert (clash.code, clash.subject, clash.predicate) == ("same_as_clash", "robert", "lives_in")
    assert "`pail rename subject robert bob`" in clash.message
    memory.rename_subject("robert", "bob")
    assert memory.lint() == []


def test_without_a_model_no_update_is_guessed(memory):
    memory.remember(text="We deploy to Fly.io")
    memory.remember(text="We deploy to GKE now")
    assert memory.maintain(apply=True) == memory.pending_list() == []
