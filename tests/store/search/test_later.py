"""A hit comes with the later beliefs on its matter. Without an embedder, unless a test asks for one."""

from datetime import date, timedelta

import pytest

from pail import Memory

OLD, NEW, ASKED = "My bicycle is a red Brompton.", "The Brompton was stolen.", "what bicycle do I have?"
OTHERS = ["Lunch is at noon.", "Invoices go out monthly.", "Tests run with pytest.", "Dana likes jazz."]


def note(memory, *texts):
    return [memory.remember(text=text, at=f"2025-03-{day:02}").id for day, text in enumerate(texts, 1)]


def ids(hits):
    return [hit.id for hit in hits]


@pytest.fixture
def pair(memory):
    return note(memory, *OTHERS, OLD, NEW)[-2:]


@pytest.mark.parametrize("is_compacted", [False, True])
def test_a_later_note_comes_along_though_it_shares_no_word_with_the_question(memory, pair, is_compacted):
    if is_compacted:
        memory.compact(full=True)
    old, new = memory.recall(ASKED)
    assert (ids([old, new]), old.later, old.newer, list(new.later)) == (pair, pair[1:], None, [])
    assert old.as_dict()["later"] == pair[1:]


def test_an_embedder_finds_a_later_note_that_shares_no_word_with_the_older(minilm, memory):
    *_, old, new = note(memory, *OTHERS, "I am a vegetarian.", "Started eating meat again.")
    assert {hit.id: list(hit.later) for hit in memory.recall("am I a vegetarian?", limit=2)} == {old: [new], new: []}


def test_a_chain_is_followed(memory):
    chain = note(memory, *OTHERS, OLD, "Swapped the Brompton for a green Vespa.", "Sold the green Vespa.")[-3:]
    assert sorted(ids(memory.recall(ASKED))) == sorted(chain)


def test_the_later_goes_first_when_it_answers_as_well(memory):
    *_, old, new = note(memory, *OTHERS, "The staging port is 5433.", "The staging port is now 6000.")
    assert ids(memory.recall("staging port")) == [new, old]


def test_of_a_value_that_is_said_daily_the_last_comes_first(memory):
    days = note(memory, *(f"My weight today is {70 + day / 10} kg." for day in range(28)))
    hits = memory.recall("what is my weight?", limit=3)
    assert hits[0].id == days[-1] and len(hits) <= 3


def test_only_the_first_hit_may_pass_the_limit_with_its_later_ones(memory, pair):
    assert ids(memory.recall(ASKED, limit=1)) == pair and memory.recall(ASKED, limit=0) == []
    for limit in (1, 2, 3):
        found = ids(memory.recall("lunch at noon by bicycle", limit=limit))
        assert len(found) <= limit and (pair[0] not in found or pair[1] in found)


@pytest.mark.parametrize("query", [None, "staging", "which port is 5433?"])
def test_no_budget_leaves_the_older_alone_in_a_brief(memory, query):
    *_, old, new = note(memory, *OTHERS, "The staging port is 5433.", "The staging port is now 6000.")
    for budget in range(30, 200, 5):
        brief = memory.brief(query, budget=budget)
        assert old not in brief.ids or new in brief.ids, (budget, brief.text)
    assert all(part in memory.brief(query).text for part in (f"see the later [{new[:10]}]", "2025-03-05", "2025-03-06"))


@pytest.mark.parametrize("query", [None, ASKED])
def test_a_pin_brings_its_later_note_and_where_only_the_pin_fits_it_names_it(memory, pair, query):
    memory.pin(pair[0])
    for budget in range(50, 200, 5):
        brief = memory.brief(query, budget=budget)
        assert pair[0] not in brief.ids or f"see the later [{pair[1][:10]}]" in brief.text, (budget, brief.text)
        assert brief.tokens <= budget and (budget < 120 or set(pair) <= set(brief.ids)), (budget, brief.text)


def test_a_forgotten_later_note_does_not_come_along(memory, pair):
    memory.forget(id=pair[1])
    assert [(hit.id, list(hit.later)) for hit in memory.recall(ASKED)] == [(pair[0], [])]


def test_newer_is_set_where_same_as_makes_two_values_rivals(memory):
    old = memory.remember("bob", "lives_in", "Oslo", at="2024-01-01").id
    new = memory.remember("robert", "lives_in", "Bergen", at="2025-01-01").id
    assert not any(hit.newer for hit in memory.recall("where does bob live?"))
    memory.remember("bob", "same_as", "robert")
    assert {hit.id: hit.newer for hit in memory.recall("where does bob live?")}[old] == new


def test_newer_is_set_where_an_alias_from_elsewhere_makes_two_values_rivals(memory, tmp_path):
    old = memory.remember("user", "home_town", "Oslo", at="2024-01-01").id
    new = memory.remember("user", "resides", "Bergen", at="2025-01-01").id
    Memory.init(tmp_path / "other").schema_set("resides", cardinality="one", aliases=["home_town"])
    memory.sync(tmp_path / "other")
    assert [(hit.id, hit.newer) for hit in memory.recall("Oslo")] == [(new, None), (old, new)]


def test_newer_is_set_while_a_verdict_waits(memory):
    (old,) = note(memory, OLD)
    new = memory.remember(text=NEW, source="agent_inferred").id
    assert memory.settle(old, replaced_by=new).change == "pending"
    assert [(hit.id, hit.newer) for hit in memory.recall(ASKED)] == [(new, None), (old, new)]
    memory.pending_reject(memory.pending_list()[0].id)
    assert [(hit.id, hit.newer, list(hit.later)) for hit in memory.recall(ASKED)] == [(old, None, [])]


def test_a_note_that_belongs_with_others_does_not_hide_a_weaker_correction(minilm, memory):
    old, *_, new = note(
        memory,
        "Only Walt is certified to drive the forklift.",
        "The delivery truck is driven by Sam on Mondays.",
        "Sam drives the delivery truck on Fridays too.",
        "The delivery truck driver needs a clean licence.",
        *OTHERS,
        "Priya and Ben both passed their lift evaluation on Thursday.",
    )
    assert new in next(hit for hit in memory.recall("who may drive the forklift?") if hit.id == old).later


@pytest.mark.parametrize("is_compacted", [False, True])
def test_the_last_of_hundreds_of_repeats_comes_first(memory, is_compacted):
    days = [date(2024, 1, 1) + timedelta(number) for number in range(500)]
    memory.remember_batch(
        {"text": f"My weight today is {7000 + number} grams.", "observed_at": f"{day}T08:00:00Z"}
        for number, day in enumerate(days)
    )
    if is_compacted:
        memory.compact(full=True)
    assert memory.recall("what is my weight?")[0].value == "My weight today is 7499 grams."
    assert memory.recall("weight 7003")[0].value == "My weight today is 7003 grams."


@pytest.mark.parametrize("count", [3, 6, 12])
@pytest.mark.parametrize("asked", ["where do we deploy the app?", "Heroku"])
def test_no_earlier_value_of_a_setting_is_shown_without_the_last(memory, count, asked):
    hosts = "Heroku Fly.io Render GKE ECS Nomad Vercel Netlify Railway Hetzner Linode Azure".split()[:count]  # noqa: SIM905
    last = note(memory, *(f"We deploy the app to {host}" for host in hosts))[-1]
    assert last in ids(memory.recall(asked, limit=1))


@pytest.mark.parametrize("newer", [200, 600])
def test_a_decision_is_not_briefed_without_its_later_note(memory, newer):
    old = memory.remember(text="Our CI runs on Jenkins.", at="2025-01-01", kind="decision").id
    new = memory.remember(text="Our CI moved from Jenkins to GitHub Actions.", at="2025-02-01").id
    memory.remember_batch({"text": f"Filler number {n}"} for n in range(newer))
    assert {old, new} <= set(memory.brief().ids)


def test_a_verdict_makes_no_way_for_a_weaker_match(minilm, memory):
    old, *_, beside, _ = note(
        memory,
        "The local Redis listens on port 6379.",
        "Branch names start with the ticket number.",
        "The frontend uses React with TanStack Query.",
        "The local Postgres listens on port 6543.",
        "Sessions expire after 12 hours.",
    )
    assert memory.recall("Redis port", limit=1)[-1].id == beside
    memory.settle(old, holds_with=beside)
    assert ids(memory.recall("Redis port", limit=1)) == [old]
    new = memory.remember(text="Redis has moved to port 6380.").id
    assert [list(hit.later) for hit in memory.recall("Redis port") if hit.id == old] == [[new]]


def test_a_chain_outlasts_the_settling_of_its_middle(memory):
    *_, old, middle, last = note(memory, *OTHERS, OLD, "Swapped my red Brompton for a Vespa.", "Sold the Vespa.")
    memory.settle(middle, replaced_by=last)
    assert [(hit.id, list(hit.later)) for hit in memory.recall(ASKED) if hit.id == old] == [(old, [last])]
    assert f"see the later [{last[:10]}]" in memory.brief().text


def test_a_brief_marks_a_pair_that_shares_a_name(memory):
    flaky = "test_invoice_rounding is flaky, just rerun it."
    *_, new = note(memory, flaky, *OTHERS, "Fixed the race in test_invoice_rounding; a failure there is a real bug.")
    (marked,) = (line for line in memory.brief().text.splitlines() if "see the later" in line)
    assert flaky in marked and new[:10] in marked


@pytest.mark.parametrize("is_compacted", [False, True])
def test_endings_do_not_part_two_russian_notes(memory, is_compacted):
    *_, old, new = note(memory, *OTHERS, "Моя гитара лежит у Андрея.", "Андрей заезжал вчера и привёз гитару.")
    if is_compacted:
        memory.compact(full=True)
    assert [list(hit.later) for hit in memory.recall("где лежит?") if hit.id == old] == [[new]]


def test_an_assistants_reply_is_no_later_note_on_what_the_person_said(memory):
    asked = memory.remember(text="Should the staging port be 5433?", thread="chat").id
    memory.remember("assistant", "note", "Yes, the staging port should be 5433.", thread="chat")
    assert [list(hit.later) for hit in memory.recall("staging port") if hit.id == asked] == [[]]


def test_a_new_employer_comes_first_though_many_others_work_there(minilm, memory):
    others = (f"{name} Kuderk works at Cobalt Foods." for name in ("Ana", "Bo", "Chen", "Dara", "Eli"))
    *_, new = note(memory, *others, "Pidin Okoro works at Flint Labs.", "Pidin Okoro works at Cobalt Foods.")
    assert memory.recall("Where does Pidin Okoro work?")[0].id == new
