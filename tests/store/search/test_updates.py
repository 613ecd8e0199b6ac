"""Newest first when nobody decided, and the candidates that a write is shown."""

import pytest

from pail import Memory
from pail.store.search.updates import likely_updates, mark_updates

FLY = "We deploy to Fly.io. Alerts go to #ops-alerts."
GKE = "We moved off Fly.io; everything deploys to GKE now."


@pytest.fixture(params=["keyword", "hybrid"])
def either_mode(request):
    if request.param == "hybrid":
        request.getfixturevalue("minilm")


def say(memory, *statements):
    """Notes, and facts as triples, a day apart. Returns their ids."""
    ids = []
    for day, said in enumerate(statements, 1):
        fact, text = ((), said) if isinstance(said, str) else (said, None)
        ids.append(memory.remember(*fact, text=text, at=f"2025-03-{day:02}T12:00:00Z").id)
    return ids


def marks(hits):
    return [(hit.value, hit.newer) for hit in hits]


def pairs(memory):
    def work(view):
        return [(update.older.value, update.newer.value) for update in likely_updates(memory._store, view, "shared")]

    return memory._read(work)


def test_a_note_that_corrects_another_comes_first_and_the_rest_is_still_found(memory, either_mode):
    old, new = say(memory, FLY, GKE)
    for _ in ("in the WAL", "in a segment"):
        assert marks(memory.recall("where do we deploy?")) == [(GKE, None), (FLY, new)]
        assert FLY in [hit.value for hit in memory.recall("where do alerts go?")]
        for query in (None, "deploy"):
            brief = memory.brief(query)
            assert brief.ids == [new, old]
            assert [new[:10] in line for line in brief.text.splitlines() if old[:10] in line] == [True]
        memory.compact()


def test_a_fact_comes_before_the_note_that_it_corrects(memory, either_mode):
    _, new = say(memory, "I live in Hyderabad", ("user", "lives_in", "Bangalore"))
    assert marks(memory.recall("where do I live?")) == [("Bangalore", None), ("I live in Hyderabad", new)]


def test_predicates_made_up_for_one_thing_form_a_chain(memory, either_mode):
    facts = [("user", "editor", "vim"), ("user", "preferred_editor", "zed"), ("user", "uses_editor", "helix")]
    _, zed, helix = say(memory, *facts)
    for question in ("which editor?", "vim"):
        assert marks(memory.recall(question)) == [("helix", None), ("zed", helix), ("vim", zed)]
    assert sorted(pairs(memory)) == [("vim", "zed"), ("zed", "helix")]


@pytest.mark.parametrize("link", [("robert", "same_as", "bob"), ("bob", "same_as", "robert")])
def test_the_newer_fact_of_two_names_for_one_person_comes_first(memory, either_mode, link):
    _, new, _ = say(memory, ("robert", "lives_in", "Oslo"), ("bob", "lives_in", "Lima"), link)
    assert marks(memory.recall("where does robert live?"))[:2] == [("Lima", None), ("Oslo", new)]


@pytest.mark.parametrize(
    "statements",
    [
        ("I can't eat gluten", "Dairy is out too"),
        ("I live in Oslo", "I also live in Lima"),
        ("the API is on port 80", "the database is on port 5432"),
        ("Ana lives in Oslo", "Raj lives in Oslo"),
        ("Ana lives in Oslo", "Raj moved to Lima"),
        ("I live in Leeds", "My sister moved to Paris"),
        ("I love hiking", "I love baking"),
        ("I visited Peru in 2018", "I visited Japan in 2022"),
        ("I keep my keys in the bowl", "I keep my passport in the desk"),
        ("Ticket 412 is about slow pages", "Ticket 518 is about lost mail"),
        ("I live in Oslo", ("user", "lives_in", "Oslo")),
        ("I live in Oslo.", "i live in oslo"),
        (("shop", "api_port", 80), ("shop", "db_port", 5432)),
        (("ana", "lives_in", "Oslo"), ("raj", "lives_in", "Lima")),
        (("user", "likes", "tea"), ("user", "likes", "coffee")),
    ],
)
def test_additions_repetitions_and_different_things_are_no_updates(memory, either_mode, statements):
    say(memory, *statements)
    assert pairs(memory) == []


def test_limit_filters_times_and_agents_are_kept_to(store, memory):
    old, new = say(memory, "I live in Hyderabad", ("user", "lives_in", "Bangalore"))
    assert marks(memory.recall("Hyderabad", limit=1)) == [("Bangalore", None)]
    assert marks(memory.recall("Hyderabad", predicate="note")) == [("I live in Hyderabad", new)]
    assert marks(memory.recall("Hyderabad", as_of="2025-03-01T18:00:00Z")) == [("I live in Hyderabad", None)]
    scores = [hit.score for hit in memory.recall("live Hyderabad")]
    assert scores == sorted(scores, reverse=True)
    memory.forget(id=new)
    Memory(store, agent="other").remember(text="I live in Pune")
    assert [(hit.id, hit.newer) for hit in memory.recall("where do I live?")] == [(old, None)]


def test_a_question_about_the_past_keeps_its_order(memory):
    say(memory, "I live in Hyderabad", "I live in Bangalore")
    assert marks(memory.recall("did I live in Hyderabad before?"))[0] == ("I live in Hyderabad", None)


def test_the_last_of_many_restatements_comes_first(memory):
    memory.remember_batch({"text": f"The build takes {n} seconds"} for n in range(100, 200))
    assert memory.recall("build takes 103 seconds")[0].value == "The build takes 199 seconds"


def test_a_rejected_pair_is_never_marked_again(memory):
    say(memory, FLY, GKE)
    memory.maintain()
    (proposal,) = memory.pending_list()
    memory.pending_reject(proposal.id)
    for _ in ("in the WAL", "in a segment"):
        assert marks(memory.recall("where do alerts go?")) == [(FLY, None)]
        assert pairs(memory) == []
        memory.compact()


def test_any_beliefs_can_be_marked(memory):
    _, new = say(memory, FLY, GKE)
    beliefs = memory.recall()
    memory._read(lambda view: mark_updates(memory._store, view, beliefs, by_meaning=False))
    assert marks(beliefs) == [(FLY, new), (GKE, None)]


@pytest.mark.parametrize("text", ["?", "…", "a", "'s", "Is it?", "来週は大阪で会議です。", "A's " * 900, "Now"])
def test_any_text_can_be_compared(memory, text):
    say(memory, text, f"{text} tea", ("-", "is", text), "tea is hot now")
    assert "tea is hot now" in [hit.value for hit in memory.recall("tea")]
    assert all(older != newer for older, newer in pairs(memory))


def test_candidates_are_the_likely_ones_only(memory, either_mode):
    old, _, editor = say(memory, FLY, "My son is allergic to penicillin", ("user", "editor", "vim"))

    def nominated(*fact, **note):
        return [belief.id for belief in memory.remember(*fact, **note, check=True, dry_run=True).candidates]

    assert nominated(text=GKE) == [old]
    assert nominated("user", "preferred_editor", "zed") == [editor]
    assert nominated(text="The quarterly report is due on Friday") == []
