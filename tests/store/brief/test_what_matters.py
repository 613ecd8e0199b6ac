"""The profile, repeats, proposals and turns."""

import random

import pytest

from pail import Memory
from pail.format.turns import turn_record


def notes(count):
    return [{"text": f"Filler number {n}"} for n in range(count)]


def turns(count):
    return [turn_record("chat", ("user", "assistant")[n % 2], f"Chatter number {n}") for n in range(count)]


def part(text, heading):
    return text.partition(f"## {heading}\n")[2].partition("#")[0]


@pytest.mark.parametrize("compacted", [False, True])
def test_the_profile_has_standing_facts_and_preferences_however_old(memory, compacted):
    for allergy in ("kiwi", "nuts", "latex"):
        memory.remember("user", "allergic_to", allergy)
    memory.remember("user", "lives_in", "Lima")
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "shoe_size", 44)
    memory.remember(text="Answers should be short", kind="preference")
    memory.forget("user", "allergic_to", "latex")
    memory.remember("user", "mood", "tired", until="+1d")
    memory.remember("ana", "lives_in", "Rome")
    memory.remember_batch({"subject": "user", "predicate": "likes", "value": f"film {n}"} for n in range(400))
    memory.remember_batch(notes(3000))
    if compacted:
        memory.compact(full=True)
    text = memory.brief().text
    profile = part(text, "Rules and vital facts") + part(text, "Profile")
    assert all(word in profile for word in ("kiwi", "nuts", "Oslo", "44", "should be short", "film 399"))
    assert not any(word in profile for word in ("latex", "tired", "Rome", "Filler"))
    assert "Filler number 2999" in text


def test_hundreds_of_predicates_do_not_hide_an_allergy(memory):
    memory.remember("user", "allergic_to", "kiwi")
    memory.remember_batch({"subject": "user", "predicate": f"topic_{n}", "value": n} for n in range(500))
    assert "kiwi" in part(memory.brief().text, "Rules and vital facts")


def test_no_line_repeats_another(memory, store):
    memory.remember("user", "lives_in", "Oslo", evidence="The user has a home in Oslo.", pin=True)
    memory.remember("api", "port", 8080, evidence="The API listens on 8080")
    memory.remember("user", "allergic_to", "kiwi", evidence="I react to kiwi. I carry an EpiPen.")
    for thread, text in (("a", "Backups run at night"), ("b", "Backups run at night.")):
        memory.remember(text=text, thread=thread)
    own = Memory(store, agent="a", with_shared=True)
    own.remember("api", "port", 8080)
    for query in (None, "the API listens on 8080 in Oslo"):
        brief = own.brief(query, budget=2000)
        assert [brief.text.count(word) for word in ("Oslo", "Backups", "EpiPen")] == [1, 1, 1]
        assert memory.brief(query, budget=2000).text.count("8080") == 1
        assert brief.left_out == 0
    assert own.brief(budget=2000).text.count("port: 8080") == 1


@pytest.mark.parametrize("seed", range(4))
def test_it_counts_the_proposals_that_the_review_lists(memory, seed):
    chance = random.Random(seed)
    for step in range(40):
        fact = ("user", chance.choice(["lives_in", "likes", "dislikes", "note"]), chance.choice("abc"))
        how = chance.choice([{}, {}, {"source": "agent_inferred"}, {"pending": True}, None])
        if how is not None:
            memory.remember(*fact, **how)
        elif waiting := memory.pending_list():
            memory.pending_reject(chance.choice(waiting).id)
        else:
            memory.forget(*fact, source="agent_inferred")
        if step == 20:
            memory.compact(full=True)
        count, last = len(memory.pending_list()), memory.brief().text.splitlines()[-1]
        assert last.startswith(f"{count} proposal") if count else "proposal" not in last


def test_a_count_of_proposals_that_may_be_short_says_so(memory):
    memory.remember(text="An old proposal", pending=True)
    memory.remember_batch(
        {"subject": f"h{n}", "predicate": "port", "value": n, "source": "agent_inferred"} for n in range(100)
    )
    assert memory.brief().text.endswith("1 or more proposals wait for the user's review.\n")


@pytest.mark.parametrize("count", [20, 3000])
def test_turns_change_nothing_in_the_brief(memory, count):
    memory.remember_batch(notes(5))
    memory.remember(text="A proposal", pending=True)
    before = memory.brief("chatter number")
    memory.remember_batch(turns(count))
    assert memory.brief().text.count("Filler") == 5 and memory.brief().text.endswith(
        "1 proposal waits for the user's review.\n"
    )
    memory.compact(full=True)
    after = memory.brief("chatter number")
    assert sorted(after.ids) == sorted(before.ids) and (after.left_out, after.left_out_exact) == (0, True)


@pytest.mark.parametrize(
    "flood",
    [
        notes,
        turns,
        lambda count: [{"subject": "user", "predicate": "likes", "value": f"film {n}"} for n in range(count)],
        lambda count: [{"subject": "user", "predicate": "lives_in", "value": f"city {n}"} for n in range(count)],
        lambda count: [{"subject": "user", "predicate": f"topic_{n}", "value": n} for n in range(count)],
        lambda count: [{**note, "op": "propose"} for note in notes(count)],
        lambda count: [{**note, "kind": "preference"} for note in notes(count)],
    ],
    ids=["notes", "turns", "values", "corrections", "predicates", "proposals", "preferences"],
)
def test_pins_and_the_profile_cost_the_same_in_a_larger_store(tmp_path, counted_brief, flood):
    parsed = []
    for size in (2000, 8000):
        memory = Memory.init(tmp_path / str(size))
        memory.remember(text="Never deploy", pin=True)
        memory.remember("user", "lives_in", "Oslo", pin=True)
        memory.remember("user", "allergic_to", "kiwi")
        memory.remember_batch(flood(size))
        memory.compact(full=True)
        brief, count = counted_brief(memory.location)
        assert "Never deploy" in brief.text and "lives_in" in part(brief.text, "Pinned") and "kiwi" in brief.text
        parsed.append(count)
    assert parsed[1] <= 1.5 * parsed[0]


@pytest.mark.parametrize("compacted", [False, True])
def test_no_rule_or_allergy_hides_behind_newer_decisions(memory, compacted):
    memory.remember(text="Never run DROP on production", kind="rule")
    memory.remember("user", "allergy", "latex")
    memory.remember_batch([{"text": f"We chose option {n}", "kind": "decision"} for n in range(300)] + notes(300))
    if compacted:
        memory.compact()
    assert all(text in memory.brief().text for text in ("Never run DROP", "latex"))
