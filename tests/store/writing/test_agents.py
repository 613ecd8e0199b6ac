import pytest

from pail import Memory, Refused
from pail.format.segment.reader import salvage_lines
from pail.store.system import clock


@pytest.fixture
def bob(store):
    bob = Memory(store, agent="Bobcat")
    bob.remember("bobs_task", "goal", "find the walrus")
    return bob


def statuses(memory):
    return {agent.agent: agent.status for agent in memory.agent_list()}


@pytest.mark.parametrize("compacted", [False, True])
def test_one_agents_memory_shows_up_for_no_other(store, memory, bob, compacted):
    memory.remember("user", "lives_in", "Oslo")
    if compacted:
        memory.compact(full=True)
    for other in (memory, Memory(store, agent="bob"), Memory(store, agent="ann", with_shared=True)):
        assert other.recall("walrus") == other.recall(predicate="goal") == other.history("bobs_task") == []
        assert not any(word in other.brief("walrus").text for word in ("walrus", "bobs_task", "goal"))
    assert "Oslo" not in bob.brief("Oslo").text
    both = Memory(store, agent="bobcat", with_shared=True).brief().text
    assert "walrus" in both and "Oslo (shared)" in both


def test_removing_orphans_and_only_pruning_erases(store, memory, bob):
    Memory(store, agent="ann").remember("user", "likes", "tea")
    memory.compact(full=True)
    assert memory.agent_prune() == []
    assert memory.agent_remove("BOBCAT") == memory.agent_remove("bobcat")
    assert statuses(memory) == {"shared": "active", "ann": "active", "bobcat": "orphaned"}
    memory.compact(full=True)
    assert [agent.agent for agent in memory.agent_prune(dry_run=True)] == ["bobcat"]
    assert len(bob.recall()) == 1

    assert [(agent.agent, agent.records) for agent in memory.agent_prune()] == [("bobcat", 1)]
    assert bob.recall() == [] and statuses(memory) == {"shared": "active", "ann": "active"}
    assert len(Memory(store, agent="ann").recall()) == 1
    for file in (file for file in store.rglob("*") if file.is_file()):
        content = file.read_bytes() + b"".join(salvage_lines(file.read_bytes()))
        assert b"walrus" not in content and b"bobcat" not in content

    bob.remember("bobs_task", "goal", "start afresh")
    assert memory.agent_prune() == [] and [belief.value for belief in bob.recall()] == ["start afresh"]


def test_a_write_after_removal_saves_the_agent_whatever_its_clock_says(memory, bob, monkeypatch):
    memory.agent_remove("bobcat")
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: "1970-01-02T00:00:00.000000Z")
        bob.remember("user", "likes", "tea")
    assert statuses(memory)["bobcat"] == "active"
    assert memory.agent_prune() == [] and len(bob.recall()) == 2


def test_a_prune_reaches_replicas_and_spares_what_they_wrote_meanwhile(tmp_path, memory, bob):
    memory.sync(tmp_path / "other", create=True)
    there = Memory(tmp_path / "other", agent="bobcat")
    there.remember("user", "likes", "tea")
    memory.agent_remove("bobcat")
    memory.agent_prune()
    memory.sync(tmp_path / "other")
    assert [belief.value for belief in there.recall()] == [belief.value for belief in bob.recall()] == ["tea"]


@pytest.mark.parametrize("name", ["shared", " Shared", "nobody", ""])
def test_shared_and_unknown_agents_cannot_be_removed(memory, name):
    memory.remember("user", "likes", "tea")
    with pytest.raises(Refused):
        memory.agent_remove(name)
    assert memory.agent_prune() == [] and statuses(memory) == {"shared": "active"}
