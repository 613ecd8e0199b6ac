import pytest

from pail import Memory, Refused


def holding(memory, **filters):
    return [belief.value for belief in memory.list(**filters)]


@pytest.fixture
def guess(memory):
    memory.remember("user", "lives_in", "Oslo")
    return memory.remember("user", "lives_in", "Bergen", source="agent_inferred", confidence=0.6)


@pytest.mark.parametrize("compacted", [False, True])
def test_a_guess_waits_and_accepting_makes_it_the_users_word_as_of_now(memory, guess, compacted):
    if compacted:
        memory.compact(full=True)
    [proposal] = memory.pending_list()
    assert (guess.change, holding(memory)) == ("pending", ["Oslo"])
    assert (proposal.id, proposal.value, proposal.would_end) == (guess.id, "Bergen", ["Oslo"])

    result = memory.pending_accept(guess.id[:10])
    [belief] = memory.list()
    assert (result.id, result.change, result.ended) == (belief.id, "replaced", ["Oslo"])
    assert (belief.value, belief.source, belief.confidence) == ("Bergen", "user_stated", 1)
    assert belief.since > proposal.recorded_at
    assert holding(memory, as_of=proposal.recorded_at) == ["Oslo"]
    assert memory.pending_list() == []


def test_rejecting_changes_no_belief_and_settles_repeats_too(memory, guess):
    memory.remember("user", "lives_in", "bergen", source="agent_inferred")
    other = memory.remember("user", "lives_in", "Lima", source="agent_inferred")
    assert memory.pending_reject(guess.id).verdict == "rejected"
    assert [proposal.id for proposal in memory.pending_list()] == [other.id]
    memory.forget("user", "lives_in", "Oslo")
    assert holding(memory) == []


def test_only_what_waits_can_be_reviewed(memory, guess):
    memory.pending_reject(guess.id)
    harmless = memory.remember("user", "diet", "vegan", source="agent_inferred")
    for given, cause in ((guess.id, "already rejected"), (harmless.id, "does not wait"), ("nope", "no record")):
        for review in (memory.pending_accept, memory.pending_reject):
            with pytest.raises(Refused, match=cause):
                review(given)
    assert holding(memory) == ["vegan", "Oslo"]


def test_a_proposal_keeps_its_details_but_not_the_reason_for_proposing_it(memory):
    job = memory.remember("ana", "works_at", "acme")
    meta = {"reason": "seen twice", "ticket": 7}
    details = {"kind": "preference", "until": "+7d", "because": [job.id], "meta": meta, "at": "2020-01-01"}
    proposed = memory.remember("ana", "likes", "tea", pending=True, **details)
    [proposal] = memory.pending_list()
    assert (proposal.reason, holding(memory, predicate="likes")) == ("seen twice", [])
    memory.pending_accept(proposed.id)
    [belief] = memory.list(predicate="likes")
    assert (belief.kind, belief.valid_to, belief.meta) == ("preference", proposal.valid_to, {"ticket": 7})
    assert belief.because == [job.id] and belief.since > proposal.recorded_at


def test_a_proposal_whose_reason_fell_rests_on_the_users_word(memory, warnings):
    job = memory.remember("ana", "works_at", "acme")
    proposed = memory.remember("ana", "likes", "tea", pending=True, because=[job.id])
    memory.forget(id=job.id)
    memory.pending_accept(proposed.id)
    assert holding(memory) == ["tea"] and "your word alone" in warnings[-1]


def test_a_proposal_that_ran_out_is_not_accepted_for_ever(memory):
    proposed = memory.remember("ana", "lives_in", "Rome", pending=True, at="2020-01-01", until="2020-02-01")
    with pytest.raises(Refused, match="has passed"):
        memory.pending_accept(proposed.id)
    assert len(memory.pending_list()) == 1 and holding(memory) == []


@pytest.mark.parametrize("way", ["value", "id", "predicate", "subject", "proposed"])
def test_a_retraction_can_wait_too(memory, way):
    kiwi = memory.remember("ana", "allergic_to", "kiwi")
    if way == "proposed":
        named = {"subject": "ana", "predicate": "allergic_to", "value": "kiwi"}
        memory.remember_batch([{"op": "propose", "proposes": "retract", **named}])
    else:
        choice = {
            "value": {"subject": "ana", "predicate": "allergic_to", "value": "kiwi"},
            "id": {"id": kiwi.id},
            "predicate": {"subject": "ana", "predicate": "allergic_to", "all": True},
            "subject": {"subject": "ana", "all": True},
        }[way]
        assert memory.forget(**choice, source="agent_inferred").pending
    [proposal] = memory.pending_list()
    assert (proposal.proposes, proposal.would_end, holding(memory)) == ("retract", ["kiwi"], ["kiwi"])
    assert memory.pending_accept(proposal.id).ended == ["kiwi"]
    assert holding(memory) == memory.pending_list() == []


def test_a_guess_against_an_excluded_predicate_says_what_it_would_end(memory):
    memory.remember("ana", "likes", "tea")
    memory.remember("ana", "likes", "mate")
    memory.remember("ana", "dislikes", "tea", source="agent_inferred")
    assert [proposal.would_end for proposal in memory.pending_list()] == [["tea"]]


def test_a_guess_far_back_in_a_long_slot_is_still_listed(memory, guess):
    memory.remember_batch({"subject": "user", "predicate": "lives_in", "value": f"town {n}"} for n in range(1500))
    assert [proposal.id for proposal in memory.pending_list()] == [guess.id]
    assert memory.pending_accept(guess.id).ended == ["town 1499"]


def test_another_agent_can_neither_see_nor_settle_it(store, guess):
    other = Memory(store, agent="bob", with_shared=True)
    assert other.pending_list() == []
    with pytest.raises(Refused):
        other.pending_accept(guess.id)
