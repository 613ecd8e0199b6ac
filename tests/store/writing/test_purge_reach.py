"""A purge reaches every copy that Pail made, lists the other records that say the value, and ends nothing else."""

import os
import shutil

import pytest

from pail import Memory, Refused
from pail.format.times import later
from pail.store.system import clock
from tests.store.traces import traces

SECRET = "zebra-4711"


def held(memory, **filters):
    return sorted(str(belief.value) for belief in memory.list(**filters))


@pytest.fixture
def in_a_month(monkeypatch):
    return lambda: monkeypatch.setattr(clock, "now", lambda now=clock.now: later(now(), 30 * 86_400 * 10**6))


def test_an_undone_record_is_erased_by_its_id(memory, store, settle):
    secret = memory.remember(text=f"The safe opens with {SECRET}")
    memory.undo(last=True)
    settle()
    memory.forget(id=secret.id, purge=True)
    assert traces(SECRET, store) == []


def test_the_other_records_that_say_a_value_are_listed_and_one_command_erases_them(pail, memory, store, tmp_path):
    memory.remember("home", "door_code", SECRET)
    for turn in (f"User: my door code is {SECRET}", f"Assistant: Noted, {SECRET}. I will book the plumber for Monday."):
        memory.remember(text=turn, kind="turn", thread="chat")
    (tmp_path / "notes.md").write_text(f"- The door code is {SECRET}. Bins go out on Monday.\n")
    memory.import_(tmp_path / "notes.md")
    said = pail("forget", "home", "door_code", SECRET, "--purge")
    assert "still in 3 other records" in said.out and f"pail forget --mentions={SECRET} --purge" in said.out
    pail("forget", "--mentions", SECRET, "--purge")
    assert traces(SECRET, store) == []
    assert "The door code is […]. Bins go out on Monday." in held(memory) and any(
        "plumber" in value for value in held(memory)
    )


def test_a_value_that_upkeep_copied_into_a_proposal_goes_too(memory, store):
    memory.remember("user", "allergic_to", "kiwi")
    memory.remember("user", "alergic_to", SECRET)
    memory.remember("user", "allergic_to", SECRET, pending=True, meta={"reason": "it was stored under alergic_to"})
    memory.maintain()
    memory.forget("user", "alergic_to", SECRET, purge=True)
    for proposal in memory.pending_list():
        memory.pending_accept(proposal.id)
    assert held(memory) == ["kiwi"] and traces(SECRET, store) == []


def test_the_purge_of_a_corrected_note_names_the_sentence_that_still_held(memory, settle):
    old = memory.remember(text="We deploy to Fly. Alerts go to #ops.")
    memory.remember(text="We deploy to GKE.", replaces=[old.id])
    settle()
    assert [belief.value for belief in memory.forget(id=old.id, purge=True).ended] == ["Alerts go to #ops."]
    assert held(memory) == ["We deploy to GKE."]


def test_the_purge_of_an_ended_fact_ends_nothing(memory, settle):
    memory.remember("ana", "works_at", "Acme", evidence="Ana works at Acme. She cycles to work every day.")
    memory.remember("ana", "works_at", "Beta")
    settle()
    assert memory.forget("ana", "works_at", "Acme", purge=True).ended == []
    assert held(memory) == ["Beta", "She cycles to work every day."]


def test_the_purge_of_a_scheduled_replacement_leaves_the_old_note(memory, settle, in_a_month):
    old = memory.remember(text="Standup is at nine.")
    new = memory.remember(text="Standup is at ten.", replaces=[old.id], starts="+7d")
    settle()
    memory.forget(id=new.id, purge=True)
    in_a_month()
    assert held(memory) == ["Standup is at nine."]


def test_a_forget_by_filter_calls_off_what_is_scheduled(memory, settle, in_a_month):
    memory.remember("bo", "lives_in", "Lima", starts="+7d", kind="plan")
    settle()
    assert [belief.value for belief in memory.forget("bo", all=True, where={"kind": "plan"}).ended] == ["Lima"]
    in_a_month()
    assert held(memory) == []


@pytest.mark.parametrize("way", ["sync", "push", "pull", "copy"])
def test_the_note_of_a_fact_that_the_purge_had_not_seen_loses_the_value(memory, store, tmp_path, way):
    replica = Memory.init(tmp_path / "replica")
    replica.remember("home", "door_code", SECRET, evidence=f"The door code is {SECRET}. The bins go out on Monday.")
    memory.remember("home", "door_code", SECRET)
    memory.forget("home", "door_code", SECRET, purge=True)
    if way == "copy":
        shutil.copytree(tmp_path / "replica" / "wal", store / "wal", dirs_exist_ok=True)
        memory.compact()
    elif way == "push":
        replica.sync(store, push=True)
    else:
        memory.sync(replica.location, pull=way == "pull")
    assert held(memory) == ["The bins go out on Monday."] and traces(SECRET, store) == []
    memory.sync(replica.location)
    assert held(replica) == held(memory) and traces(SECRET, replica.location) == []
    assert memory.sync(replica.location) == (0, 0)


def test_a_text_is_erased_from_rules_and_definitions(pail, memory, store, tmp_path, warnings, settle):
    memory.rules_add('opens(X) :- door_code(X, "old").')
    memory.rules_add(f'safe(X) :- door_code(X, "{SECRET}").')
    memory.schema_set("lock", type="enum", allowed=[SECRET, "none"], description=f"Such as {SECRET}")
    memory.remember("home", "lock", "none")
    memory.rename_predicate("lock", "door_lock")
    memory.remember("home", "door_code", SECRET)
    memory.sync(tmp_path / "replica", create=True)
    settle()
    left = memory.forget("home", "door_code", SECRET, purge=True).remaining
    assert {one["subject"] for one in left} == {"rule", "definition"}
    assert "rule safe_" in pail("forget", "--mentions", SECRET, "--purge", "--dry-run").out
    assert memory.forget(mentions=SECRET, purge=True).purged >= 3
    assert any("no longer applies" in warning for warning in warnings)
    memory.sync(tmp_path / "replica")
    assert traces(SECRET, store, tmp_path / "replica") == []
    assert [rule.name[:5] for rule in memory.rules_list()] == ["opens"] and held(memory) == ["none"]
    assert not [finding for finding in memory.lint() if finding.severity == "error"]
    assert memory.forget(mentions=SECRET, purge=True).purged == 0


@pytest.mark.parametrize("way", ["value", "subject", "mentions", "sync"])
def test_a_purge_deletes_a_refused_edit_that_holds_the_value_and_no_other(memory, tmp_path, monkeypatch, warnings, way):
    def refused(subject):
        with pytest.raises(Refused) as raised:
            memory.edit(lambda text: text + "nonsense\n", subject)
        return raised.value.facts["file"]

    memory.remember("home", "door_code", SECRET)
    memory.remember("bo", "likes", "tea")
    holding, other = refused("home"), refused("bo")
    if way == "sync":
        memory.sync(tmp_path / "replica", create=True)
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
            Memory(tmp_path / "replica").forget("home", "door_code", SECRET, purge=True)
        memory.sync(tmp_path / "replica")
    elif way == "mentions":
        memory.forget(mentions=SECRET, purge=True)
    else:
        memory.forget(*["home", "door_code", SECRET][: 3 if way == "value" else 1], all=way == "subject", purge=True)
    assert traces(SECRET) == [] and holding in warnings[-1] and os.path.exists(other)


def test_a_short_note_keeps_all_but_the_mention(memory):
    memory.remember(text="Okafor: Mia needs insulin")
    memory.forget(mentions="Okafor", purge=True)
    assert held(memory) == ["[…]: Mia needs insulin"]


def test_an_item_shows_that_its_heading_was_erased(memory, store, tmp_path):
    (tmp_path / "git.md").write_text("Okafor says never do these:\n\n- Force-push to main\n")
    memory.import_(tmp_path / "git.md")
    memory.forget(mentions="Okafor", purge=True)
    assert [belief.headings for belief in memory.list()] == [["[…]"]] and traces("Okafor", store) == []
    assert not [finding for finding in memory.lint() if finding.severity == "error"]


def test_a_purge_of_mentions_names_where_the_text_stays(pail, memory):
    memory.remember("invoice 4711", "state", "paid")
    memory.remember(text="hello", thread="call 4711")
    memory.remember(text="PIN4711 opens the door")
    memory.remember(text="Room 47110 is free")
    said = pail("forget", "--mentions", "4711", "--purge").err
    assert said.count("is still in") == 3 and "pail forget 'invoice 4711' --all --purge" in said
    assert "--thread 'call 4711'" in said and "pin4711" in said
