import io
import random

import pytest

from pail import Memory, Refused
from pail.format import fold


def said(beliefs):
    return sorted((belief.subject, belief.predicate, belief.value) for belief in beliefs)


def test_two_predicates_merge_in_time_order(memory):
    first = memory.remember("user", "editor", "vim", at="2020-01-01", id="mine")
    memory.remember("user", "prefers_editor", "zed", at="2021-01-01")
    memory.remember("user", "editor", "helix", at="2022-01-01")
    assert memory.rename_predicate("editor", "prefers_editor", dry_run=True).moved == 2
    assert len(memory.recall()) == 2
    assert said(memory.rename_predicate("editor", "prefers_editor").ended) == [("user", "prefers_editor", "zed")]
    (held,) = memory.list()
    assert (held.value, held.since[:10], held.before) == ("helix", "2022-01-01", ["zed"])
    assert [(e.predicate, e.value) for e in memory.history("user")] == [
        ("prefers_editor", name) for name in ("vim", "zed", "helix")
    ]
    assert said(memory.list(as_of="2020-06-01")) == [("user", "prefers_editor", "vim")]
    memory.remember("user", "editor", "vim", at="2020-01-01", id=first.id)
    assert memory.remember("user", "editor", "ed").ended == ["helix"]
    assert memory.lint() == []


def test_a_subject_moves_with_its_links_notes_and_conclusions(memory, store):
    memory.remember("bob", "lives_in", "Oslo")
    home = memory.remember("robert", "lives_in", "Lima", evidence="Robert moved to Lima")
    link = memory.remember("ana", "works_at", "Robert")
    memory.remember("bob", "same_as", "robert")
    zone = memory.remember("cy", "timezone", "PET", because=[home.id, link.id])
    scout = Memory(store, agent="scout")
    scout.remember("trip", "goal", "Peru", because=[home.id])
    assert said(memory.rename_subject("robert", "bob").ended) == [("bob", "lives_in", "Oslo")]
    assert said(memory.list()) == [
        ("ana", "works_at", "bob"),
        ("bob", "lives_in", "Lima"),
        ("bob", "note", "Robert moved to Lima"),
        ("cy", "timezone", "PET"),
    ]
    assert [belief.id for belief in memory.list(subject="cy")] == [zone.id]
    assert len(scout.recall()) == 1 and memory.show("robert").subject == "bob"
    assert [answer.bindings for answer in memory.query("works_at(X, robert), lives_in(robert, Y)")] == [
        {"X": "ana", "Y": "Lima"}
    ]
    memory.forget(id=home.id)
    assert memory.remember("dee", "works_at", "ROBERT").value == "bob"
    assert memory.remember("robert", "diet", "vegan").subject == "bob"
    assert said(memory.list()) == [("ana", "works_at", "bob"), ("bob", "diet", "vegan"), ("dee", "works_at", "bob")]
    assert scout.recall() == []


def test_the_note_behind_a_moved_fact_stays_until_the_fact_ends(memory):
    memory.remember("user", "editor", "vim", evidence="I use vim")
    (note,) = memory.list(predicate="note")
    memory.rename_predicate("editor", "prefers_editor")
    assert list(memory.list(predicate="note")) == [note]
    memory.remember("user", "editor", "zed")
    assert said(memory.list()) == [("user", "prefers_editor", "zed")]


def test_what_had_ended_stays_ended_and_ends_nothing_else(memory):
    memory.remember("user", "likes", "tea")
    memory.remember("user", "enjoys", "golf")
    memory.forget("user", "enjoys", all=True)
    memory.remember("user", "enjoys", "jazz")
    memory.remember("user", "enjoys", "chess")
    memory.remember("user", "enjoys", "rain", pending=True)
    assert memory.rename_predicate("enjoys", "likes").ended == []
    assert said(memory.list()) == [("user", "likes", "chess"), ("user", "likes", "tea")]
    assert [(one.predicate, one.value) for one in memory.pending_list()] == [("likes", "rain")]


def test_a_scheduled_value_moves_and_a_cancelled_one_stays_cancelled(memory):
    memory.remember("bo", "city", "Rome", starts="+7d")
    memory.forget(id=memory.remember("cy", "city", "Bern", starts="+7d").id)
    memory.rename_predicate("city", "lives_in")
    assert said(memory.list(as_of="+8d")) == [("bo", "lives_in", "Rome")]


def test_a_rename_that_would_lose_values_is_refused(memory):
    memory.remember("user", "steps", "many")
    for food in ("tea", "jam"):
        memory.remember("user", "likes", food)
    before = memory.revision()
    for old, new in ("steps", "daily_step_goal"), ("likes", "diet"), ("likes", "dislikes"), ("note", "x"), ("y", "z"):
        with pytest.raises(Refused):
            memory.rename_predicate(old, new)
    for old, new in ("user", "USER"), ("nobody", "user"), ("user", ""):
        with pytest.raises(Refused):
            memory.rename_subject(old, new)
    assert memory.revision() is before


def test_replicas_that_make_the_same_rename_converge(memory, tmp_path):
    vim = memory.remember("user", "editor", "vim")
    memory.sync(tmp_path / "other", create=True)
    for replica in (memory, Memory(tmp_path / "other")):
        replica.rename_predicate("editor", "prefers_editor")
    memory.sync(tmp_path / "other")
    assert [(event.id, event.predicate) for event in memory.history("user")] == [(vim.id, "prefers_editor")]
    assert memory.rename_predicate("editor", "prefers_editor") == ("editor", "prefers_editor", 0, [], None)


def test_a_renamed_store_survives_export_and_a_repeated_import(memory, tmp_path):
    rows = b"subject,predicate,value\nrobert,editor,vim\n"
    memory.import_(io.BytesIO(rows), format="csv")
    memory.rename_predicate("editor", "prefers_editor")
    memory.rename_subject("robert", "bob")
    memory.remember("bob", "editor", "zed")
    memory.import_(io.BytesIO(rows), format="csv")
    memory.export(tmp_path / "all.jsonl")
    other = Memory.init(tmp_path / "other")
    other.import_(tmp_path / "all.jsonl")
    assert list(other.list()) == list(memory.list())
    assert other.remember("robert", "editor", "ed").ended == ["zed"]


@pytest.mark.parametrize("seed", range(12))
def test_renaming_there_and_back_changes_no_belief(memory, seed):
    dice = random.Random(seed)
    memory.schema_set("knows", type="ref", cardinality=dice.choice(["one", "many"]))
    for _ in range(20):
        subject, predicate = dice.choice("ab"), dice.choice(["knows", "knows", "likes", "dislikes", "diet"])
        value, holding = dice.choice("abc"), [belief.id for belief in memory.list()]
        cited = [dice.choice(holding)] if holding else []
        extras = [{}, {"at": f"202{dice.randrange(3)}-01-01"}, {"evidence": f"it is {value}"}, {"because": cited}]
        extras += [{"source": "agent_inferred"}, {"replaces": cited}, {"starts": "+7d"}, {"pending": True}]
        try:
            if dice.random() < 0.8:
                memory.remember(subject, predicate, value, **dice.choice(extras))
            else:
                named = dice.choice([(predicate, value), (predicate,), ()])
                memory.forget(subject, *named, all=len(named) < 2)
        except Refused:
            continue

    def state():
        return sorted((*said([b])[0], b.status, b.since, sorted(b.before)) for b in memory.list(ended=True))

    before, waiting = state(), len(memory.pending_list())
    for rename, old, new in (memory.rename_subject, "a", "z"), (memory.rename_predicate, "knows", "met"):
        assert rename(old, new).ended == rename(new, old).ended == []
    memory.compact(full=True)
    assert state() == before and len(memory.pending_list()) == waiting


def test_the_work_grows_in_step_with_the_beliefs(tmp_path, monkeypatch):
    in_order, folded = fold.in_order, []
    monkeypatch.setattr(fold, "in_order", lambda records: folded.append(len(records)) or in_order(records))
    costs = []
    for size in (150, 600):
        memory = Memory.init(tmp_path / str(size))
        memory.remember_batch({"subject": f"p{n}", "predicate": "works_at", "value": "robert"} for n in range(size))
        memory.remember_batch({"subject": "robert", "text": f"note {n}"} for n in range(size))
        folded.clear()
        assert memory.rename_subject("robert", "bob").moved == 2 * size
        costs.append(sum(folded))
        assert len(memory.show("bob").backlinks) == size
    assert costs[1] < 6 * costs[0]  # Four times the beliefs. A square would make it 16.
