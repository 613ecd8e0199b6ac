"""Three memories read as one give the answers of one store, and each write goes to the memory that it belongs in."""

import json
import random

import pytest

from pail import Memory, Refused
from pail.store.search import later
from pail.store.system import clock
from tests.naive_fold import NOW, key, random_records
from tests.store.traces import traces

WORDS = ["deploy", "cache", "invoice", "queue", "tests", "Oslo", "backup", "review", "token", "branch"]
FLAGS = ("private", "project", "personal")


@pytest.fixture
def memory(shop, inside):
    return inside(shop)


def stores_of(memory):
    return sorted((belief.value, belief.store) for belief in memory.list())


def plain(results):
    return [{name: field for name, field in one.as_dict().items() if name != "store"} for one in results]


def load(memory, records):
    memory.remember_batch([{"op": "setting", "name": "x", "id": "x", "recorded_at": NOW}])
    with open(f"{memory.location}/wal/script.jsonl", "w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("seed", range(25))
def test_layers_that_share_no_slot_answer_as_one_store(shop, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(clock, "now", lambda: NOW)
    for name in ("NEIGHBOURS", "FEW_NEIGHBOURS"):  # Each index offers so many, so three would offer more than one.
        monkeypatch.setattr(later, name, 100)
    dice, records = random.Random(seed), random_records(seed, 60)
    for number in range(30):
        note = {"subject": f"s{number % 6}", "predicate": "note", "value": " ".join(dice.sample(WORDS, 3))}
        records.append({"id": f"n{number}", **note, "recorded_at": f"2024-01-{number + 1:02}T00:00:00.000000Z"})
    layer_of = {}
    parts = {flag: [] for flag in FLAGS}
    for record in records:
        subject = key(record.get("subject"))
        parts[layer_of.setdefault(subject, dice.choice(FLAGS)) if "subject" in record else "personal"].append(record)
    quiet = {"on_warning": lambda message: None}
    for flag, own in parts.items():
        load(part := Memory(**{flag: True}, **quiet), own)
        if dice.random() < 0.5:
            part._stores.to_read = lambda part=part: [part._store]
            part.compact()
    load(one := Memory.init(tmp_path / "one", **quiet), records)
    layered = Memory(**quiet)
    for ask in (
        lambda memory: memory.list(ended=True),
        lambda memory: memory.list(as_of="2020-02-01"),
        lambda memory: memory.recall(value="Oslo"),
        lambda memory: memory.recall("deploy the cache"),
        lambda memory: memory.recall("Oslo backup", limit=3),
        lambda memory: memory.history("ann"),
        lambda memory: memory.query("city(Who, Where)"),
    ):
        assert plain(ask(layered)) == plain(ask(one))


def test_the_nearer_memory_wins_where_two_disagree_and_ends_nothing(shop, inside, tmp_path):
    for flag, value in (("private", "Fly"), ("project", "GKE"), ("personal", "Heroku")):
        Memory(**{flag: True}).remember("api", "deployment_target", value)
    assert stores_of(Memory()) == [("Fly", "private")]
    assert [belief.value for belief in Memory().recall("Heroku")] == ["Fly"]
    Memory(private=True).forget("api", all=True, purge=True)
    assert stores_of(Memory()) == [("GKE", "project")]
    assert [belief.value for belief in inside(tmp_path).list()] == ["Heroku"]


def test_what_a_team_says_of_the_user_never_hides_the_users_own(memory):
    memory.remember("user", "lives_in", "Oslo")
    team = Memory(project=True)
    team.remember("user", "lives_in", "Lima")
    assert stores_of(memory) == [("Oslo", "personal")]
    team.forget("user", all=True, purge=True)
    assert stores_of(memory) == [("Oslo", "personal")]


def test_a_write_goes_where_it_belongs(memory, shop):
    assert memory.remember("user", "medication", "sertraline").store == "personal"
    assert memory.remember("user", "sandbox", "eu-2").store == "private"
    assert memory.remember(text="User: fix the build", kind="turn", thread="t").store == "private"
    assert memory.remember_batch([{"text": "User: go on", "kind": "turn", "thread": "t"}]).store == "private"
    assert memory.remember(text="Deploys run from main").store == "project"
    assert memory.remember("ana", "lives_in", "Lima").store == "project"
    assert [traces(text, shop / ".pail") for text in ("sertraline", "eu-2", "User:")] == [[], [], []]
    Memory(personal=True).schema_set("shell", about_person=True)
    assert memory.remember("user", "shell", "fish").store == "personal"


def test_a_correction_goes_to_the_memory_that_holds_what_it_corrects(memory):
    memory.remember("user", "prefers_editor", "vim", personal=True)
    memory.remember("bo", "works_at", "Acme", personal=True)
    assert memory.remember("user", "prefers_editor", "emacs").ended == ["vim"]
    assert memory.remember("bo", "works_at", "Initech").ended == ["Acme"]
    assert stores_of(memory) == [("Initech", "personal"), ("emacs", "personal")]


def test_a_definition_is_inherited_also_when_it_is_made_later(memory):
    private = Memory(private=True)
    private.remember("api", "port", 80)
    Memory(personal=True).schema_set("port", cardinality="many")
    assert private.remember("api", "port", 443).ended == []
    assert stores_of(memory) == [(80, "private"), (443, "private")]


def test_a_branch_without_the_teams_memory_loses_no_write(memory, shop, tmp_path):
    (shop / ".pail").rename(tmp_path / "away")
    Memory().remember(text="Written on the branch")
    (tmp_path / "away").rename(shop / ".pail")
    assert stores_of(Memory()) == [("Written on the branch", "private")]


def test_forgetting_and_renaming_by_name_reach_every_memory(memory):
    for flag, value in zip(FLAGS, ("tea", "jam", "rye"), strict=True):
        Memory(**{flag: True}).remember("robert", "likes", value)
    assert memory.rename_subject("robert", "bob").moved == 3
    assert [belief.subject for belief in Memory(personal=True).list()] == ["bob"]
    assert sorted(belief.store for belief in memory.forget("bob", all=True).ended) == sorted(FLAGS)
    assert stores_of(memory) == []
    with pytest.raises(Refused, match="nothing is known"):
        memory.rename_subject("nobody", "somebody")


@pytest.mark.parametrize("verdict", ["replaced_by", "holds_with"])
def test_a_pair_across_two_memories_is_shown_and_settled(memory, verdict):
    older = memory.remember(text="The weekly standup is on Monday at nine.", personal=True)
    later = memory.remember(text="The weekly standup is on Tuesday at ten.")
    assert [hit.later for hit in memory.recall("weekly standup") if hit.id == older.id] == [[later.id]]
    memory.settle(older.id, **{verdict: later.id})
    hits = memory.recall("weekly standup")
    assert not any(hit.later for hit in hits) and len(hits) == 1 + (verdict == "holds_with")


def test_a_private_value_says_so_when_the_team_has_since_said_another(memory):
    private, team = Memory(private=True), Memory(project=True)
    team.remember("api", "port", "7000", at="2025-01-01")
    private.remember("api", "port", "8000", at="2025-02-01")
    assert "team" not in memory.brief().text
    team.remember("api", "port", "9000", at="2025-03-01")
    (shown,) = memory.list(subject="api")
    assert (shown.value, shown.as_dict()["team_value"]) == ("8000", "9000")
    assert "8000 (the team's memory has since said 9000" in memory.brief().text
    private.remember("api", "port", "8000")
    assert "team" not in memory.brief().text


def test_ending_the_teams_note_by_a_private_one_warns(memory, warnings):
    old, new = (memory.remember(text=text).id for text in ("We deploy to Heroku.", "I moved us to Fly.io."))
    memory.settle(old, replaced_by=new)
    assert "in your private memory only" in warnings[-1]


def test_a_waiting_verdict_across_two_memories_is_listed_and_accepted(memory):
    old = memory.remember(text="We deploy to Heroku").id
    new = Memory(private=True).remember(text="We deploy to Fly", source="agent_inferred").id
    assert memory.settle(old, replaced_by=new).change == "pending"
    (proposal,) = memory.pending_list()
    assert proposal.replaced_by["id"] == new and memory.pending_accept(proposal.id).change == "replaced"
    assert stores_of(memory) == [("We deploy to Fly", "private")]


@pytest.mark.parametrize(
    ("correction", "left"),
    [
        ("I deploy to GKE.", ["Alerts go to #ops. Standup is at nine."]),
        ("I spent two weeks migrating after the outage, and closed the Fly account.", []),
    ],
)
def test_a_repeated_verdict_across_two_memories_does_what_it_does_in_one(memory, correction, left):
    old = memory.remember(text="We deploy to Fly. Alerts go to #ops. Standup is at nine.").id
    new = memory.remember(text=correction).id
    assert [one.later for one in memory.settle(old, replaced_by=new).kept] == [[] if left else [new]]
    memory.settle(old, replaced_by=new)
    assert [value for value, store in stores_of(memory) if store == "project"] == left


def test_two_verdicts_that_cross_are_not_accepted_together(memory):
    one, other = (memory.remember(text=text).id for text in ("We deploy to Heroku", "We deploy to Fly"))
    proposal = {"op": "propose", "proposes": "retract", "subject": "user", "predicate": "note"}
    crossed = [proposal | {"target": a, "replaced_by": b} for a, b in ((one, other), (other, one))]
    Memory(project=True).remember_batch(crossed)
    with pytest.raises(Refused, match="has lapsed"):
        memory.pending_review([each.id for each in memory.pending_list()], accept=True)
    assert len(stores_of(memory)) == 2
