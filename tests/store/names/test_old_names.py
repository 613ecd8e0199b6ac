"""Old names and ids in reads, purges and reviews, and upkeep of many agents."""

import cProfile
import pstats

import pytest

from pail import Memory, Refused
from pail.store.files import merging
from pail.store.system import clock


def said(beliefs):
    return [(belief.subject, belief.predicate, belief.value) for belief in beliefs]


def on_disk(memory, tmp_path):
    memory.export(tmp_path / "all.jsonl")
    return (tmp_path / "all.jsonl").read_text().lower()


@pytest.fixture
def renamed(memory):
    memory.remember("robert", "editor", "xyzzyvim")
    memory.remember("robert", "diet", "vegan")
    memory.rename_predicate("editor", "prefers_editor")
    memory.rename_subject("robert", "bobby")
    return memory


def test_filters_and_history_follow_old_names(renamed):
    fact = [("bobby", "prefers_editor", "xyzzyvim")]
    assert said(renamed.recall(subject="Robert", predicate="editor")) == fact
    assert said(renamed.recall("xyzzyvim", subject="robert")) == fact
    assert said(renamed.history("robert", "editor")) == fact
    renamed.remember("ana", "works_at", "bobby")
    assert said(renamed.recall(predicate="works_at", value="robert")) == [("ana", "works_at", "bobby")]


def test_what_was_known_before_a_rename_is_unchanged(memory):
    fact = memory.remember("robert", "lives_in", "Lima")
    memory.remember("cy", "timezone", "PET", because=[fact.id])
    then, before = clock.now(), list(memory.list())
    memory.rename_subject("robert", "bob")
    assert list(memory.list(known_at=then)) == before
    assert said(memory.list(subject="robert", known_at=then)) == [("robert", "lives_in", "Lima")]
    corrected = memory.correct(fact.id, value="Rome")
    assert (corrected.subject, corrected.ended) == ("bob", ["Lima"])


@pytest.mark.parametrize("subject", ["robert", "bobby"])
@pytest.mark.parametrize("predicate", ["editor", "prefers_editor"])
def test_a_purge_of_a_value_erases_it_under_every_name(renamed, tmp_path, subject, predicate):
    renamed.forget(subject, predicate, "xyzzyvim", purge=True)
    assert "xyzzyvim" not in on_disk(renamed, tmp_path)
    assert said(renamed.list(ended=True)) == [("bobby", "diet", "vegan")]


@pytest.mark.parametrize("subject", ["robert", "bobby"])
def test_a_purge_of_a_subject_leaves_neither_name(renamed, tmp_path, subject):
    renamed.forget(subject, all=True, purge=True)
    assert not [word for word in ("robert", "bobby", "vegan") if word in on_disk(renamed, tmp_path)]
    assert renamed.remember("robert", "diet", "keto").subject == "robert"


def test_a_purge_spares_what_a_freed_name_holds_since(renamed, tmp_path):
    renamed.schema_set("prefers_editor", aliases=[])
    renamed.remember("bobby", "editor", "Max Perkins")
    renamed.forget("bobby", "prefers_editor", all=True, purge=True)
    assert "xyzzyvim" not in on_disk(renamed, tmp_path)
    assert [belief.value for belief in renamed.list()] == ["vegan", "Max Perkins"]


def test_a_batch_cannot_make_an_alias_of_a_name_that_it_used(memory):
    rows = [
        {"subject": "a", "predicate": "ide", "value": "vim"},
        {"op": "define", "predicate": "x", "aliases": ["ide"]},
    ]
    with pytest.raises(Refused, match="ide has stored values"):
        memory.remember_batch(rows)


def test_accepting_a_proposed_rename_carries_it_out(memory):
    memory.remember("user", "prefers_editor", "vim")
    memory.remember("user", "editor", "zed")
    memory.maintain()
    (proposal,) = (one for one in memory.pending_list() if one.proposes == "rename")
    reviewed = memory.pending_accept(proposal.id)
    assert (reviewed.change, reviewed.value, reviewed.ended) == ("renamed", "prefers_editor", ["vim"])
    assert said(memory.list()) == [("user", "prefers_editor", "zed")]


def test_upkeep_grows_in_step_with_the_agents(tmp_path, monkeypatch):
    # A look-up reads every segment, so both sizes must have the same two: the batch's, and one for what maintain adds.
    monkeypatch.setattr(merging, "SMALL_SEGMENT_RECORDS", 100)
    calls = []
    for size in (1, 100, 400):  # The first run imports what the others need.
        memory = Memory.init(tmp_path / str(size))
        facts = [("lives_in", "Oslo"), ("works_at", "acme"), ("editor", "vim"), ("same_as", "me")]
        rows = (
            {"agent": f"a{n}", "subject": "user", "predicate": p, "value": v} for n in range(size) for p, v in facts
        )
        memory.remember_batch(rows)
        memory.compact(vectors=False)
        with cProfile.Profile() as profile:
            memory.maintain()
        calls.append(pstats.Stats(profile).total_calls)
    assert calls[2] < 4.5 * calls[1]
