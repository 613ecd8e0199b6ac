"""Deciding in one step: `replaces`, `check`, `dry_run` and `add`."""

import pytest

from pail import Memory, Refused, Unavailable


def held(memory, **filters):
    return sorted(belief.value for belief in memory.list(**filters))


def test_a_fact_replaces_notes_and_facts(memory):
    note = memory.remember(text="I live in Hyderabad")
    fact = memory.remember("me", "city", "Pune")
    result = memory.remember("user", "lives_in", "Bangalore", replaces=[note.id[:10], fact.id, fact.id])
    assert (result.change, result.ended) == ("replaced", ["I live in Hyderabad", "Pune"])
    [belief] = memory.list()
    assert belief.before == result.ended
    assert [(e.change, e.ended) for e in memory.history("me")] == [("stated", []), ("replaced", ["Pune"])]


def test_saying_it_again_with_replaces_finishes_the_job_and_can_be_retried(memory):
    old = memory.remember(text="We deploy to Fly.io")
    new = memory.remember(text="We deploy to GKE", check=True)
    assert [belief.id for belief in new.candidates] == [old.id]
    for id, change in [(None, "replaced"), (None, "confirmed"), (new.id, "confirmed")]:
        assert memory.remember(text="We deploy to GKE", replaces=old.id, id=id).change == change
    assert [(belief.id, belief.before) for belief in memory.list()] == [(new.id, ["We deploy to Fly.io"])]


def test_a_dry_run_gives_the_whole_result_and_stores_nothing(memory):
    old = memory.remember(text="We deploy to Fly.io")
    revision = memory.revision()
    trial = memory.remember(text="We deploy to GKE", check=True, dry_run=True)
    assert trial.as_dict()["candidates"][0]["id"] == old.id
    assert memory.remember(text="GKE", replaces=[old.id], dry_run=True).ended == ["We deploy to Fly.io"]
    assert memory.revision() is revision


def test_a_plain_result_has_no_field_of_a_replacement(memory):
    assert list(memory.remember(text="hi").as_dict()) == [
        "id",
        "change",
        "ended",
        "subject",
        "predicate",
        "value",
        "ceased",
        "write",
    ]
    assert memory.remember(text="zebra", check=True).as_dict()["candidates"] == []


def test_a_failing_search_does_not_hide_the_write(memory, warnings, monkeypatch):
    monkeypatch.setattr("pail.store.search.nominating.candidates", lambda *_: 1 / 0)
    assert memory.remember(text="We deploy to GKE", check=True).candidates == []
    assert held(memory) == ["We deploy to GKE"] and "could not be looked up" in warnings[0]


def test_an_ended_shared_or_unknown_id_is_refused_and_nothing_is_stored(memory, store):
    old = memory.remember("user", "lives_in", "Lima")
    new = memory.remember("user", "lives_in", "Oslo")
    agent = Memory(store, agent="a", with_shared=True)
    for who, id, words in [(memory, old.id, "holds now"), (agent, new.id, "shared memory"), (memory, "x", "no record")]:
        with pytest.raises(Refused, match=words):
            who.remember(text="I moved", replaces=[id])
    assert held(agent) == ["Oslo"]


def test_a_backdated_replacement_ends_the_old_one_at_its_start_or_else_now(memory):
    early = memory.remember(text="I drive a Golf", at="2020-01-01")
    late = memory.remember(text="My Golf is blue")
    memory.remember(text="I sold the car", at="2022-01-01", replaces=[early.id, late.id])
    assert held(memory) == held(memory, as_of="2023-01-01") == ["I sold the car"]
    assert held(memory, as_of="2021-01-01") == ["I drive a Golf"]


def test_what_is_history_at_once_or_rests_on_the_old_one_replaces_nothing(memory):
    old = memory.remember("user", "lives_in", "Oslo")
    with pytest.raises(Refused, match="history at once"):
        memory.remember("user", "lives_in", "Lima", at="2020-01-01", replaces=[old.id])
    with pytest.raises(Refused, match="its own reason"):
        memory.remember(text="I moved", because=[old.id], replaces=[old.id])
    assert held(memory) == ["Oslo"]


def test_a_scheduled_replacement_waits_for_its_day(memory):
    old = memory.remember(text="I work at Acme")
    result = memory.remember(text="I work at Initech", starts="+7d", replaces=[old.id])
    assert (result.change, result.ended) == ("scheduled", [])
    assert held(memory) == ["I work at Acme"]
    assert held(memory, as_of="+8d") == ["I work at Initech"]


def test_forgetting_a_scheduled_replacement_calls_it_off(memory):
    old = memory.remember(text="I work at Acme. My son is Finn.")
    new = memory.remember(text="I work at Initech", starts="+7d", replaces=[old.id])
    assert held(memory, as_of="+8d") == ["I work at Initech", "My son is Finn."]
    memory.forget(id=new.id)
    for _ in range(2):
        assert held(memory) == held(memory, as_of="+8d") == [old.value]
        memory.compact(full=True)
    assert [finding for finding in memory.lint() if finding.severity == "error"] == []


@pytest.mark.parametrize("how", [{"pending": True}, {"source": "agent_inferred"}])
def test_both_halves_wait_and_one_accept_applies_them(memory, how):
    old = memory.remember(text="I work at Acme")
    assert memory.remember(text="I work at Initech", replaces=[old.id], **how).change == "pending"
    assert held(memory) == ["I work at Acme"]
    [proposal] = memory.pending_list()
    assert proposal.would_end == memory.pending_accept(proposal.id).ended == ["I work at Acme"]
    assert [(b.value, b.before) for b in memory.list()] == [("I work at Initech", ["I work at Acme"])]


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_proposed_pair_is_accepted_as_a_replacement_while_the_newer_holds(memory, pail, is_forgotten):
    old, new = memory.remember(text="I work at Acme"), memory.remember(text="I joined Initech")
    pair = {"target": old.id, "replaced_by": new.id, "because": [new.id]}
    memory.remember_batch([{"op": "propose", "proposes": "retract", "subject": "user", "predicate": "note", **pair}])
    [proposal] = memory.pending_list()
    if is_forgotten:
        memory.forget(id=new.id)
        with pytest.raises(Refused, match="no longer holds"):
            memory.pending_accept(proposal.id)
        assert held(memory) == ["I work at Acme"]
    else:
        table = pail("pending", "list").out
        assert "I work at Acme" in table and "I joined Initech" in table
        assert memory.pending_accept(proposal.id).change == "replaced"
        assert [belief.before for belief in memory.list()] == [["I work at Acme"]]


@pytest.mark.parametrize("again", ["Isla", "Finn"])
def test_adding_either_side_of_a_replacement_keeps_both(memory, again):
    memory.remember("user", "child", "Isla")
    assert memory.remember("user", "child", "Finn").addable == "Isla"
    memory.remember("user", "child", again, add=True)
    assert held(memory) == ["Finn", "Isla"]


def test_adding_revives_no_other_value_for_any_subject_or_agent(memory, store):
    other = Memory(store, agent="a")
    for who, subject in [(memory, "user"), (memory, "bo"), (other, "user")]:
        for editor in ("vim", "zed", "vim", "emacs"):
            who.remember(subject, "editor", editor)
    memory.remember("user", "editor", "helix", add=True)
    assert held(memory) == ["emacs", "emacs", "helix"]
    assert [(belief.value, belief.before) for belief in other.list()] == [("emacs", ["vim"])]


def test_adding_is_refused_for_a_predicate_declared_as_one(memory):
    with pytest.raises(Refused, match="declared to hold one"):
        memory.remember("user", "lives_in", "Oslo", add=True)


def test_a_write_that_cannot_have_landed_says_so(memory, monkeypatch):
    def denied(*_):
        raise Unavailable("permission denied", landed=False)

    monkeypatch.setattr("pail.store.writing.commit.publish", denied)
    with pytest.raises(Unavailable, match=r"denied; the write was not stored$"):
        memory.remember(text="hi")


@pytest.mark.parametrize("ending", ["forget", "replace"])
def test_an_id_that_two_replicas_gave_to_two_facts_ends_only_the_one_that_was_meant(tmp_path, memory, ending):
    other = Memory.init(tmp_path / "other")
    other.remember("ana", "likes", "jam", id="1")
    tea = memory.remember("zoe", "likes", "tea")
    memory.remember("zoe", "likes", "tea", id="1", kind="preference")
    memory.sync(tmp_path / "other")
    if ending == "forget":
        assert [belief.value for belief in memory.forget(id=tea.id).ended] == ["tea"]
    else:
        assert memory.remember(text="Zoe has gone off it", replaces=[tea.id]).ended == ["tea"]
    assert [belief.value for belief in memory.recall(predicate="likes")] == ["jam"]


def test_among_many_alike_the_latest_is_a_candidate(memory):
    for day, thing in enumerate(("bread", "milk", "eggs", "jam"), 1):
        memory.remember(text=f"Bought the {thing}, so take it off the shopping list.", at=f"2025-03-0{day}")
    wanted = memory.remember(text="Put tea on the shopping list.", at="2025-03-09").id
    checked = memory.remember(text="Bought the tea, so take it off the shopping list.", check=True, dry_run=True)
    assert len(checked.candidates) == 3 and checked.candidates[-1].id == wanted


def test_a_backdated_note_gets_no_hint_to_replace_what_came_after(memory):
    memory.remember(text="The standup is at nine every weekday")
    assert not memory.remember(text="The standup is at eight every weekday", at="2020-01-01", check=True).candidates


def test_a_proposal_and_its_twin_that_replaces_are_accepted_together(memory):
    old = memory.remember(text="The standup is at nine").id
    ids = [memory.remember(text="The standup is at ten", pending=True, replaces=named).id for named in ([], [old])]
    memory.pending_review(ids, accept=True)
    assert held(memory) == ["The standup is at ten"]
