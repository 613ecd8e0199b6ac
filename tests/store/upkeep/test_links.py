import pytest

from pail import Memory
from pail.store.reading.snapshot import Snapshot
from pail.store.system import scratch
from pail.store.upkeep.links import reading as links
from pail.store.upkeep.links.graph import name_gist

LINK_CODES = ("orphan", "broken_link", "duplicate_subject", "duplicate_note")


def said(beliefs):
    return [(belief.subject, belief.predicate, belief.value) for belief in beliefs]


def found(memory):
    return sorted((finding.code, finding.subject) for finding in memory.lint() if finding.code in LINK_CODES)


@pytest.fixture
def planted(memory):
    for fact in [
        ("ana", "works_at", "acme"),
        ("acme", "lives_in", "Oslo"),
        ("acme", "note", "Runs Project Atlas."),
        ("bo", "works_at", "Acme, Inc."),
        ("cy", "works_at", "initech"),
        ("project-atlas", "goal", "ship"),
        ("hermit", "diet", "nettles"),
        ("Dee Dee", "works_at", "acme"),
        ("dee_dee", "works_at", "acme"),
        ("ana", "note", "Prefers calls in the morning"),
        ("ana", "note", "prefers calls,  in the morning!"),
        ("ana", "live_in", "Lima"),
    ]:
        memory.remember(*fact)
    return memory


def test_a_link_is_read_from_both_ends_while_it_holds(memory):
    memory.remember("ana", "works_at", "Acme", at="2020-01-01")
    memory.remember("acme", "lives_in", "Oslo")
    memory.remember("bo", "likes", "acme")
    link = [("ana", "works_at", "Acme")]
    assert said(memory.show("ANA").links) == said(memory.show("acme").backlinks) == link
    assert said(memory.show("acme").beliefs) == [("acme", "lives_in", "Oslo")]
    memory.remember("ana", "works_at", "initech")
    assert memory.show("acme").backlinks == []
    assert said(memory.show("acme", as_of="2021-01-01").backlinks) == link


def test_backlinks_need_no_scan(memory, monkeypatch):
    memory.remember_batch({"subject": f"p{n}", "predicate": "works_at", "value": f"firm{n}"} for n in range(5000))
    scan, prefixes = Snapshot.scan, []
    monkeypatch.setattr(Snapshot, "scan", lambda self, prefix: prefixes.append(prefix) or scan(self, prefix))
    assert said(memory.show("firm77").backlinks) == [("p77", "works_at", "firm77")]
    assert prefixes and all(prefix.count("\0") > 1 for prefix in prefixes)


def test_same_as_widens_search_and_merges_nothing(memory):
    memory.remember("robert", "lives_in", "Oslo")
    memory.remember("bobby", "lives_in", "Lima")
    assert "Oslo" not in [belief.value for belief in memory.recall("bobby")]
    memory.remember("robert", "same_as", "bobby")
    for name in ("bobby", "robert"):
        assert {"Oslo", "Lima"} <= {belief.value for belief in memory.recall(name)}
    assert said(memory.recall(subject="bobby")) == [("bobby", "lives_in", "Lima")]
    memory.forget("robert", "same_as", "bobby")
    assert "Oslo" not in [belief.value for belief in memory.recall("bobby")]


@pytest.mark.parametrize("run_bytes", [100, scratch.SORT_RUN_BYTES])
def test_lint_finds_each_planted_fault(planted, monkeypatch, run_bytes):
    monkeypatch.setattr(scratch, "SORT_RUN_BYTES", run_bytes)
    assert found(planted) == [
        ("broken_link", "bo"),
        ("broken_link", "cy"),
        ("duplicate_note", "ana"),
        ("duplicate_subject", "dee_dee"),
        ("orphan", "hermit"),
        ("orphan", "project-atlas"),
    ]
    assert "similar_predicates" in {finding.code for finding in planted.lint()}
    assert {finding.severity for finding in planted.lint()} == {"warning"}


def test_an_ordinary_store_is_quiet(memory, store):
    for fact in [("user", "diet", "vegan"), ("ann", "diet", "keto"), ("anna", "note", "-5"), ("anna", "note", "5")]:
        memory.remember(*fact)
    for _ in range(2):
        memory.remember(text="ok!", thread="chat")
    assert found(memory) == []
    memory.remember("ann", "same_as", "annie")
    memory.remember("anna", "works_at", "ann")
    Memory(store, agent="scout").remember("bo", "works_at", "ann")
    assert found(memory) == []


def test_a_flood_of_findings_is_counted(planted, monkeypatch):
    monkeypatch.setattr(links, "MAX_FINDINGS_LISTED", 1)
    assert [f.message for f in planted.lint() if f.code == "orphan"][1:] == ["and 1 more of this kind"]


def test_which_names_look_alike():
    assert len({name_gist(name) for name in ("The Acme Corp.", "acme-inc", "ACME", "ac me")}) == 1
    assert name_gist("web-1") == name_gist("Web 1") == name_gist("web1")
    distinct = ("c", "c++", "c#", "v1.2", "v12", "v1-2", "1.5", "15", "-15", ".env", "env", "a.b@x.io", "ab@x.io", "--")
    assert len(set(map(name_gist, distinct))) == len(distinct)


def test_apply_mends_what_it_can_and_changes_nothing_else(planted):
    before = {belief.id: belief for belief in planted.list()}
    planted.maintain(apply=True)
    after = {belief.id: belief for belief in planted.list()}
    assert said(belief for key, belief in before.items() if after.get(key) != belief) == [
        ("ana", "live_in", "Lima"),
        ("ana", "note", "prefers calls,  in the morning!"),
    ]
    assert said(belief for key, belief in after.items() if key not in before) == [
        ("acme", "mentions", "project-atlas"),
        ("acme", "same_as", "Acme, Inc."),
        ("ana", "lives_in", "Lima"),
        ("Dee Dee", "same_as", "dee_dee"),
    ]
    assert [(f.code, f.subject) for f in planted.lint()] == [("orphan", "hermit"), ("broken_link", "cy")]
    assert planted.maintain(apply=True) == planted.maintain() == []


def test_proposals_change_no_belief_and_are_made_once(planted, store):
    before = list(planted.list())
    actions = planted.maintain()
    assert list(planted.list()) == before
    assert list((store / "wal").iterdir()) == []
    assert {(p.id, p.reason) for p in planted.pending_list()} == {(a.id, a.reason) for a in actions}
    assert [action.change for action in actions] == ["pending"] * 6
    assert planted.maintain() == []
    assert len(planted.maintain(apply=True)) == 6
    assert planted.pending_list() == []


@pytest.mark.parametrize("verdict", [Memory.pending_reject, Memory.pending_accept])
def test_a_reviewed_proposal_is_not_made_again(planted, verdict):
    for action in planted.maintain():
        verdict(planted, action.id)
    assert planted.maintain() == planted.maintain(apply=True) == []
    assert len(found(planted)) == (6 if verdict is Memory.pending_reject else 2)


def test_replicas_make_the_same_proposals(planted, tmp_path):
    planted.sync(tmp_path / "other", create=True)
    other = Memory(tmp_path / "other")
    assert planted.maintain() == other.maintain()
    planted.sync(tmp_path / "other")
    assert len(planted.pending_list()) == 6
    assert not [finding for finding in planted.lint() if finding.severity == "error"]


def test_what_the_user_undid_is_not_done_again(planted):
    planted.maintain(apply=True)
    planted.forget("acme", "mentions", "project-atlas")
    planted.forget("Dee Dee", "same_as", "dee_dee", purge=True)
    assert planted.maintain(apply=True) == []


def test_a_link_ends_with_the_mention_that_it_rests_on(memory):
    memory.remember("user", "allergic_to", "kiwi")
    memory.remember("user", "likes", "kiwis")
    memory.remember("kiwi", "note", "a fruit")
    assert said(memory.maintain(apply=True)) == [("user", "mentions", "kiwi")]
    memory.forget("user", "allergic_to", "kiwi")
    assert said(memory.list(subject="user")) == [("user", "likes", "kiwis")]


def test_a_value_is_not_moved_over_another_or_to_another_meaning(memory):
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "live_in", "Lima")
    memory.remember("bo", "lives_in", "Rome")
    memory.forget("bo", "lives_in", "Rome")
    memory.remember("bo", "live_in", "Rome", at="7d")
    memory.remember("ana", "works_on", "pail")
    memory.remember("ana", "daily_steps_goal", "lots")
    assert memory.maintain(apply=True) == []


def test_of_two_notes_the_one_that_a_fact_cites_is_kept(memory):
    memory.remember(text="I am vegan")
    memory.remember_statements(
        "I am vegan.", [{"subject": "user", "predicate": "diet", "value": "vegan", "evidence": "vegan"}]
    )
    memory.maintain(apply=True)
    assert [belief.value for belief in memory.list()] == ["vegan", "I am vegan."]


def test_upkeep_stays_within_each_agent_and_spares_a_removed_one(memory, store):
    agents = {name: Memory(store, agent=name) for name in ("a", "b", "gone")}
    for agent in agents.values():
        agent.remember("user", "note", "See atlas")
        agent.remember("atlas", "goal", "ship")
    memory.remember("user", "note", "atlas")
    memory.agent_remove("gone")
    assert [action.agent for action in agents["a"].maintain()] == ["a"]
    assert [action.agent for action in memory.maintain()] == ["b"]


def test_a_note_is_not_given_up_for_a_weaker_one(memory):
    memory.remember(text="Away", until="+1d")
    memory.remember(text="away.", source="agent_inferred")
    memory.remember(text="Away!")
    memory.remember(text="Away...", meta={"ticket": 7})
    assert [action.value for action in memory.maintain(apply=True)] == ["away."]


@pytest.mark.parametrize("apply", [False, True])
def test_mends_that_were_undone_are_not_made_again(memory, planted, apply):
    before = said(memory.list())
    writes = {action.write for action in memory.maintain(apply=apply)}
    assert writes and all(memory.undo(write).records for write in writes)
    assert memory.maintain(apply=apply) == [] and (said(memory.list()), memory.pending_list()) == (before, [])
