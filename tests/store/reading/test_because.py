"""`--because`: a belief holds only while the beliefs that it cites do."""

import json
from random import Random

import pytest

from pail import Memory, Refused
from pail.format.fold import Fold
from pail.store.reading import view


def statuses(memory, **filters):
    return {(b.subject, b.predicate, b.value): b.status for b in memory.list(ended=True, **filters)}


def write_by_hand(store, records):
    lines = (json.dumps({"recorded_at": 1.7e9 + number, **record}) + "\n" for number, record in enumerate(records))
    (store / "wal" / "by-hand.jsonl").write_text("".join(lines))


def test_a_new_employer_ends_the_salary_estimate_and_what_rests_on_that(memory):
    job = memory.remember("alice", "works_at", "acme")
    salary = memory.remember("alice", "salary", 90000, because=[job.id])
    memory.remember("alice", "bracket", "high", because=[salary.id])
    moved = memory.remember("alice", "works_at", "beta")
    assert [one["value"] for one in moved.ceased] == [90000, "high"]
    assert [belief.value for belief in memory.recall(subject="alice")] == ["beta"]
    assert memory.recall("salary", mode="keyword") == []
    assert statuses(memory)["alice", "salary", 90000] == statuses(memory)["alice", "bracket", "high"] == "unsupported"
    event = memory.history("alice", "salary")[-1]
    assert (event.change, event.cause["id"], event.cause["status"]) == ("unsupported", job.id, "replaced")
    assert memory.history("alice", "bracket")[-1].cause["id"] == salary.id
    memory.remember("alice", "works_at", "acme")
    assert memory.recall(predicate="salary") == []


def test_every_cited_belief_is_needed(memory):
    reasons = [memory.remember("ana", "likes", food).id for food in ("tea", "jam")]
    memory.remember("ana", "diet", "sweet", because=reasons)
    assert [one["value"] for one in memory.forget("ana", "likes", "jam").ceased] == ["sweet"]


def test_the_same_statement_on_other_grounds_or_on_none_survives(memory):
    tea, jam = (memory.remember("ana", "likes", food).id for food in ("tea", "jam"))
    for because in ([tea], [jam]):
        memory.remember("ana", "diet", "sweet", because=because)
    for because in ([tea], []):
        memory.remember("ana", "lives_in", "York", because=because)
    assert memory.forget(id=tea).ceased == []
    assert [node["id"] for node in memory.why("diet(ana, sweet)").supports] == [jam]
    assert [one["value"] for one in memory.forget(id=jam).ceased] == ["sweet"]
    assert [belief.value for belief in memory.recall(subject="ana")] == ["York"]


def test_a_backdated_statement_does_not_break_a_citation(memory):
    first = memory.remember("ana", "lives_in", "Oslo", at="2026-01-01")
    newest = memory.remember("ana", "lives_in", "Oslo", at="2026-06-01")
    memory.remember("ana", "timezone", "CET", because=[first.id])
    assert memory.remember("ana", "lives_in", "Lima", at="2026-03-01").ceased == []
    assert [belief.because for belief in memory.recall(predicate="timezone")] == [[newest.id]]


def test_a_conclusion_dated_before_the_last_confirmation_of_its_reason_held_then(memory):
    job = memory.remember("ana", "works_at", "acme", at="2026-01-01")
    memory.remember("ana", "works_at", "acme", at="2026-06-01")
    memory.remember("ana", "salary", 5, at="2026-03-01", because=[job.id])
    assert [belief.value for belief in memory.recall(predicate="salary", as_of="2026-04-01")] == [5]
    memory.remember("ana", "works_at", "beta", at="2026-02-01")
    assert memory.recall(predicate="salary", as_of="2026-04-01") == []


def test_a_conclusion_falls_when_its_reason_expires_and_is_still_known_for_earlier(memory):
    visa = memory.remember("ana", "visa", "work", until="+7d")
    memory.remember("ana", "works_at", "acme", because=[visa.id])
    assert len(memory.recall(as_of="+6d")) == 2
    assert statuses(memory, as_of="+8d")["ana", "works_at", "acme"] == "unsupported"


def test_cycles_support_nothing(memory, store):
    cites = {"a": ["b"], "b": ["a"], "self": ["self"], "lost": ["no-such-id"], "above": ["a"]}
    write_by_hand(
        store, [{"id": i, "subject": i, "predicate": "p", "value": 1, "because": c} for i, c in cites.items()]
    )
    assert set(statuses(memory).values()) == {"unsupported"}
    assert not memory.why(id="a").holds
    root = memory.remember("root", "p", 1)
    one = memory.remember("one", "p", 1, because=[root.id])
    two = memory.remember("two", "p", 1, because=[one.id])
    memory.remember("one", "p", 1, because=[two.id])
    assert memory.why(id=two.id).supports[0]["supports"][0]["id"] == root.id
    assert memory.why(id=one.id).supports[0]["id"] == root.id
    assert len(memory.forget(id=root.id).ceased) == 2
    assert memory.recall() == []


def test_a_statement_that_would_end_its_own_reason_is_refused(memory):
    job, tea = memory.remember("ana", "works_at", "acme"), memory.remember("ana", "likes", "tea")
    pay = memory.remember("ana", "salary", 5, because=[job.id])
    before = memory.recall()
    fact = {"subject": "bo", "predicate": "diet"}
    for attempt in (
        lambda: memory.remember("ana", "works_at", "beta", because=[job.id]),
        lambda: memory.remember("ana", "works_at", "beta", because=[pay.id]),
        lambda: memory.remember("ana", "dislikes", "tea", because=[tea.id]),
        lambda: memory.remember_batch([{"subject": "ana", "predicate": "works_at", "value": "b", "because": [job.id]}]),
        lambda: memory.remember_batch([{**fact, "value": "a", "id": "x"}, {**fact, "value": "b", "because": ["x"]}]),
    ):
        with pytest.raises(Refused) as refusal:
            attempt()
        assert refusal.value.code == "ends_own_reason"
    assert memory.recall() == before


def test_only_a_belief_that_holds_for_this_agent_can_be_cited(memory, store):
    old, shared = memory.remember("ana", "diet", "vegan"), memory.remember("ana", "diet", "keto")
    coder, other = Memory(store, agent="coder"), Memory(store, agent="other")
    for cited, code in ((old.id, "reason_ended"), (other.remember("x", "diet", "y").id, "unknown_id")):
        with pytest.raises(Refused) as refusal:
            coder.remember("ana", "likes", "eggs", because=[cited])
        assert refusal.value.code == code
    coder.remember("ana", "likes", "eggs", because=[shared.id[:10]])
    memory.forget(id=shared.id)
    assert coder.recall() == []


@pytest.mark.parametrize("what", [{"predicate": "works_at", "value": "acme"}, {"all": True}])
def test_purging_a_reason_ends_the_conclusion_and_leaves_no_trace_in_it(memory, what):
    job = memory.remember("ana", "works_at", "acme")
    lunch = memory.remember("bo", "likes", "lunch", because=[job.id])
    assert [one["id"] for one in memory.forget("ana", **what, purge=True).ceased] == [lunch.id]
    assert statuses(memory) == {("bo", "likes", "lunch"): "unsupported"}
    assert "acme" not in str([memory.history("bo"), memory.why(id=lunch.id)])


def test_what_rests_on_an_outdated_note_is_reported(memory):
    note = memory.remember(text="I am vegan")
    memory.remember_batch([{"subject": "user", "predicate": "diet", "value": "vegan", "evidence": {"id": note.id}}])
    memory.remember("user", "likes", "tofu", because=[note.id])
    assert [one["value"] for one in memory.forget("user", "diet", "vegan").ceased] == ["tofu"]


def standing(grounds):
    """The naive model: the least set of beliefs in which each has one list of reasons that are all in the set."""
    stand = set()
    while more := {b for b, lists in grounds.items() if b not in stand and any(set(one) <= stand for one in lists)}:
        stand |= more
    return {belief: lists for belief, lists in grounds.items() if belief in stand}


@pytest.mark.parametrize("seed", range(10))
def test_random_citations_agree_with_a_naive_model(memory, monkeypatch, seed):
    monkeypatch.setattr(view, "MAX_CITATIONS_FOLLOWED", 2000 if seed % 2 else 0)
    random, grounds, moments = Random(seed), {}, []  # A belief is its subject, predicate, value and first id.
    for _ in range(30):
        said = random.choice("abc"), random.choice(("diet", "likes")), random.choice("xyz")
        same = next((belief for belief in grounds if belief[:3] == said), None)
        if same and random.random() < 0.4:
            ended, reasons = {same}, None
        else:
            ended = {b for b in grounds if b[:2] == said[:2] and b != same and said[1] == "diet"}
            reasons = random.sample(sorted(grounds), min(len(grounds), random.choice((0, 1, 1, 2))))
        after = {belief: lists for belief, lists in grounds.items() if belief not in ended}
        if reasons is None:
            result = memory.forget(*said)
        elif not set(reasons) <= standing(after).keys():
            with pytest.raises(Refused):
                memory.remember(*said, because=[reason[3] for reason in reasons])
            continue
        else:
            result = memory.remember(*said, because=[reason[3] for reason in reasons])
            after[same or (*said, result.id)] = [*grounds.get(same, ()), reasons]
        before, grounds = grounds, standing(after)
        assert {one["id"] for one in result.ceased} == {b[3] for b in before.keys() - grounds.keys() - ended}
        assert {belief.id for belief in memory.list()} == {belief[3] for belief in grounds}
        assert {b.id for b in memory.recall(subject=said[0], predicate="diet")} == {
            b[3] for b in grounds if b[:2] == (said[0], "diet")
        }
        moments.append((memory.history(since="1d")[-1].at, {belief[3] for belief in grounds}))
        if random.random() < 0.1:
            memory.compact()
    for moment, ids in moments[::3]:
        assert {b.id for b in memory.list(as_of=moment)} == {b.id for b in memory.list(known_at=moment)} == ids


@pytest.mark.parametrize(("depth", "direction"), [(5000, 1), (1200, -1)])
def test_a_deep_chain_is_folded_a_few_times_and_not_once_a_link(memory, store, monkeypatch, depth, direction):
    links = [{"id": f"i{n}", "subject": f"s{n}", "predicate": "step", "value": n} for n in range(depth)]
    write_by_hand(
        store, [links[0], *({**link, "because": [f"i{link['value'] - 1}"]} for link in links[1:])][::direction]
    )
    folded, run = [0], Fold._run

    def counted(fold):
        folded[0] += len(fold.records)
        assert folded[0] < 30 * depth
        run(fold)

    monkeypatch.setattr(Fold, "_run", counted)
    assert len(list(memory.list(predicate="step"))) == len(memory.history(since="2000-01-01")) == depth
    assert [belief.value for belief in memory.recall(subject=f"s{depth - 1}")] == [depth - 1]
    proof = memory.why(id=f"i{depth - 1}").as_dict()
    assert proof["truncated"] and len(json.dumps(proof)) < 50_000
    assert len(memory.forget(id="i0").ceased) == depth - 1
    assert memory.recall(subject=f"s{depth - 1}") == []
