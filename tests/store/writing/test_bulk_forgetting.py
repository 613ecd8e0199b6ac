import pytest

from pail import Memory, Refused
from tests.store.traces import traces


@pytest.fixture
def filled(memory, store):
    memory.remember("ana", "lives_in", "Oslo", at="2020-01-01")
    memory.remember("ana", "lives_in", "Lima", at="2021-01-01", confidence=0.5)
    memory.remember("ana", "daily_step_goal", 8000, at="2021-01-01", kind="decision")
    memory.remember("ben", "likes", "walrus", source="agent_inferred")
    memory.remember(text="narwhal", thread="chat")
    memory.remember(text="narwhal two", thread="other")
    Memory(store, agent="scout").remember("ben", "likes", "tea", source="agent_inferred")
    return memory


def held(memory):
    return {belief.value for belief in memory.list()}


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize(
    "where",
    [
        {"subject": "ana"},
        {"predicate": "lives_in"},
        {"value": "walrus"},
        {"min": 100, "max": 9000},
        {"kind": "decision"},
        {"source": "agent_inferred"},
        {"min_confidence": 0.9, "subject": "ana"},
        {"since": "1d"},
        {"kind": "nothing"},
    ],
    ids=str,
)
def test_what_list_shows_is_what_goes(filled, store, settle, where, purge):
    settle()
    before, listed = held(filled), {belief.value for belief in filled.list(**where)}
    assert {b.value for b in filled.forget(all=True, where=where, purge=purge, dry_run=True).ended} == listed
    assert held(filled) == before
    done = filled.forget(all=True, where=where, purge=purge)
    assert {belief.value for belief in done.ended} == listed and held(filled) == before - listed
    assert held(Memory(store, agent="scout")) == {"tea"}
    if listed and not purge:
        filled.undo(done.write)
        assert held(filled) == before


def test_a_thread_is_purged_with_what_had_ended_or_was_undone(filled, store, settle):
    filled.forget(id=filled.remember(text="forgotten beluga", thread="chat").id)
    filled.undo(filled.remember(text="undone beluga", thread="chat").write)
    settle()
    assert [b.value for b in filled.forget(all=True, where={"thread": "chat"}, purge=True).ended] == ["narwhal"]
    assert "narwhal two" in held(filled) and traces("beluga", store) == []


def test_a_time_chooses_among_the_beliefs_of_then(filled):
    assert filled.forget(all=True, where={"as_of": "2020-06-01"}).ended == []
    assert {b.value for b in filled.forget(all=True, where={"as_of": "2021-06-01"}).ended} == {"Lima", 8000}


@pytest.mark.parametrize(
    "options",
    [
        {"where": {}, "all": True},
        {"where": {"kind": None}, "all": True},
        {"where": {"kind": "fact"}},
        {"where": {"subject": "ana"}, "subject": "ben", "all": True},
        {"where": {"knd": "fact"}, "all": True},
        {"where": {"thread": ""}, "all": True},
        {"where": {"subject": ""}, "all": True},
        {"where": {"kind": ""}, "all": True},
        {"where": {"since": ""}, "all": True},
        {"where": {"source": ""}, "all": True},
        {"where": {"value": ""}, "all": True},
        {"where": {"as_of": ""}, "all": True},
        {"where": {"predicate": ""}, "all": True},
    ],
    ids=str,
)
def test_an_unclear_or_empty_filter_forgets_nothing(filled, options):
    before = held(filled)
    with pytest.raises((Refused, TypeError)):
        filled.forget(**options)
    assert held(filled) == before
