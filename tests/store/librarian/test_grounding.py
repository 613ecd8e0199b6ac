import random
from datetime import datetime

import pytest

from pail.format.errors import Refused
from pail.format.language.words import names
from tests.scripted_model import proposes, statement, trust

BELIEVED, WAITS, DROPPED = "believed", "waits", "dropped"


def said(subject, predicate, value, op="assert"):
    return {"subject": subject, "predicate": predicate, "value": value, "op": op}


def facts(memory):
    return {(b.subject, b.predicate, b.value) for b in memory.list() if b.predicate != "note"}


def outcome(memory, server, text, *fact):
    server.rule = lambda body: proposes(said(*fact))
    changes = {one["change"] for one in memory.extract(text).facts}
    return BELIEVED if changes - {"pending"} else WAITS if changes else DROPPED


@pytest.mark.parametrize("trusted", [[], ["tiny"]])
def test_what_the_text_does_not_have_is_never_believed(memory, server, trusted):
    trust(*trusted)
    server.will(
        proposes(
            statement("prefers_editor", "Vim", "I'm vegetarian"),
            said("I", "uses_technology", "Python"),
            said("diet", "diet", "vegetarian"),
            said("I", "diet", "veg"),
            said("I", "diet", "vegetarian"),
        )
    )
    result = memory.extract("I'm vegetarian.")
    assert [one["code"] for one in result.rejected] == ["not_in_text", "not_in_text", "unknown_subject", "not_in_text"]
    assert (facts(memory), memory.pending_list()) == ({("user", "diet", "vegetarian")}, [])


def test_a_value_must_stand_in_its_own_quote_unless_the_caller_gives_it(memory, server):
    text, given = "I live in Oslo and love Rome", statement("lives_in", "Rome", "I live in Oslo")
    server.will(proposes(given))
    assert memory.extract(text).facts == []
    assert len(memory.remember_statements(text, [given]).facts) == 1


@pytest.mark.parametrize(
    ("text", "fact", "expected"),
    [
        ("Alerts go to #ops-alerts.", ("I", "deployment_target", "#ops-alerts"), WAITS),
        ("We deploy to Fly.io.", ("I", "deployment_target", "Fly"), DROPPED),
        ("We use C++ here.", ("I", "uses_technology", "C"), DROPPED),
        ("We use C++ here.", ("I", "uses_technology", "c++"), BELIEVED),
        ("We use JavaScript.", ("I", "uses_technology", "Java"), DROPPED),
        ("I toured Rome and live in Bern.", ("I", "lives_in", "Rome"), WAITS),
        ("I DON’T live in Bern", ("I", "lives_in", "Bern"), DROPPED),
        ("I don't use Go, Zig or Nim.", ("I", "uses_technology", "Nim"), DROPPED),
        ("I don't use Go, but I use Nim.", ("I", "uses_technology", "Nim"), BELIEVED),
        ("I can't bear fog.", ("I", "dislikes", "fog"), BELIEVED),
        ("I don't like fog.", ("I", "likes", "fog"), DROPPED),
        ("I like fog.", ("I", "dislikes", "fog"), WAITS),
        ("I'm not vegan.", ("I", "diet", "not vegan"), DROPPED),
        ("I love No Doubt.", ("I", "likes", "No Doubt"), BELIEVED),
        ("I like it.", ("I", "likes", "it"), DROPPED),
        ("I lived in Bern.", ("I", "lives_in", "Bern"), DROPPED),
        ("I've lived in Bern for years.", ("I", "lives_in", "Bern"), BELIEVED),
        ("I moved from Bern to Graz.", ("I", "lives_in", "Bern"), DROPPED),
        ("I moved from Bern to Graz.", ("I", "lives_in", "Graz"), BELIEVED),
        ("Unless it floods, we live in Bern.", ("I", "lives_in", "Bern"), DROPPED),
        ("Do I live in Bern?", ("I", "lives_in", "Bern"), DROPPED),
        ("Can you remember that I live in Bern?", ("I", "lives_in", "Bern"), BELIEVED),
        ("I will live in Bern.", ("I", "lives_in", "Bern"), DROPPED),
        ("Next I will write the tests.", ("I", "next_step", "write the tests"), BELIEVED),
        ("Bo lives in Bern.", ("I", "lives_in", "Bern"), WAITS),
        ("My cat loves tuna.", ("I", "likes", "tuna"), WAITS),
        ("My wife's name is Eva.", ("I", "name", "Eva"), WAITS),
        ("The waiter is vegan.", ("I", "diet", "vegan"), WAITS),
        ("Bo says that I live in Bern.", ("Bo", "lives_in", "Bern"), WAITS),
        ("Bo is here. He lives in Bern.", ("Bo", "lives_in", "Bern"), BELIEVED),
        ("Bo is here and Al is too. He lives in Bern.", ("Bo", "lives_in", "Bern"), WAITS),
        ("He lives in Bern.", ("He", "lives_in", "Bern"), DROPPED),
        ("ledger-api is hosted on Render.", ("ledger-api", "deployment_target", "Render"), BELIEVED),
        ("Ich wohne nicht in Köln.", ("I", "lives_in", "Köln"), WAITS),
        ("私は東京に住んでいます。", ("I", "lives_in", "東京"), WAITS),
        ("Ich bin nicht vegan.", ("I", "diet", "vegan"), WAITS),
        ("Mon editor: pas Vim.", ("I", "prefers_editor", "Vim"), WAITS),
        ("Zoë loves São Paulo.", ("Zoë", "likes", "São Paulo"), BELIEVED),
        ("I love crème brûlée.", ("I", "likes", "crème brûlée"), BELIEVED),
        ("I write my code at night.", ("I", "uses_technology", "code"), DROPPED),
        ("My step goal is high.", ("I", "goal", "high"), WAITS),
    ],
)
def test_the_wording_must_bear_a_statement_out(memory, server, text, fact, expected):
    assert outcome(memory, server, text, *fact) == expected
    assert len(facts(memory)) == (expected == BELIEVED)


@pytest.mark.parametrize(("text", "value"), [("Ich wohne in Köln.", "Köln"), ("私は東京に住んでいます。", "東京")])
def test_a_trusted_models_reading_of_the_wording_stands(memory, server, text, value):
    trust("tiny")
    assert outcome(memory, server, text, "I", "lives_in", value) == BELIEVED


def test_a_guess_replaces_nothing_until_it_is_accepted(memory, server):
    memory.remember("user", "deployment_target", "Fly.io")
    assert outcome(memory, server, "It's all GKE here.", "I", "deployment_target", "GKE") == WAITS
    memory.maintain(apply=True)
    [guess] = memory.pending_list()
    assert (guess.source, guess.would_end) == ("agent_inferred", ["Fly.io"]) and "guess" in guess.reason
    memory.pending_accept(guess.id)
    assert facts(memory) == {("user", "deployment_target", "GKE")}


def test_a_guess_outlives_a_retraction_from_the_same_text(memory, server):
    memory.remember("user", "deployment_target", "Fly.io")
    server.will(proposes(said("I", "deployment_target", "Fly.io", "retract"), said("I", "deployment_target", "GKE")))
    result = memory.extract("We moved off Fly.io; it's all GKE here.")
    assert ([one["change"] for one in result.facts], result.rejected) == (["retracted", "pending"], [])
    memory.pending_accept(result.facts[1]["id"])
    assert facts(memory) == {("user", "deployment_target", "GKE")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I am no longer allergic to kiwi.", BELIEVED),
        ("I am allergic to kiwi.", DROPPED),
        ("I didn't buy kiwi.", WAITS),
        ("Bo is not allergic to kiwi.", WAITS),
        ("That allergy is gone.", WAITS),
        ("Nice day.", DROPPED),
    ],
)
def test_a_retraction_needs_words_that_end_the_fact(memory, server, text, expected):
    memory.remember("user", "allergic_to", "kiwi")
    assert outcome(memory, server, text, "I", "allergic_to", "kiwi", "retract") == expected
    assert len(facts(memory)) == (expected != BELIEVED)


@pytest.mark.parametrize(
    ("kind", "text", "given", "stored"),
    [
        ("number", "My budget is 12,500.", 12500, 12500),
        ("number", "My budget is 12,500.", "12,500", 12500),
        ("number", "My budget is 12,500.", 12, None),
        ("number", "My budget is 1.5k.", 1500, 1500),
        ("number", "My budget is two hundred and five.", 205, 205),
        ("number", "My budget is -3.", 3, None),
        ("date", "My budget is due 3 March 2027.", "2027-03-03", "2027-03-03"),
        ("date", "My budget is due March 3rd, 2027.", "March 3rd, 2027", "2027-03-03"),
        ("date", "My budget is due 3 March 2027.", "2027-03-04", None),
        ("date", "My budget is due 03/04/2027.", "2027-03-04", None),
        ("enum", "My budget is Very Tight.", "very_tight", "very_tight"),
        ("enum", "My budget is Very Tight.", "loose", None),
        ("boolean", "I have a budget.", True, True),
        ("boolean", "I have no budget.", True, None),
        ("boolean", "I have no budget.", False, False),
        ("boolean", "I have a cat.", True, None),
    ],
)
def test_a_value_may_be_a_checkable_form_of_its_words(memory, server, kind, text, given, stored):
    memory.schema_set("budget", type=kind, **({"allowed": ["very_tight", "loose"]} if kind == "enum" else {}))
    outcome(memory, server, text, "I", "budget", given)
    assert facts(memory) == (set() if stored is None else {("user", "budget", stored)})


def test_a_known_alias_stands_for_a_value_or_a_subject(memory, server):
    assert outcome(memory, server, "Bob uses k8s.", "Robert", "uses_technology", "Kubernetes") == DROPPED
    memory.remember("Kubernetes", "same_as", "k8s")
    memory.remember("Robert", "same_as", "Bob")
    assert outcome(memory, server, "Bob uses k8s.", "Robert", "uses_technology", "Kubernetes") == BELIEVED


@pytest.mark.parametrize("trusted", [[], ["tiny"]])
@pytest.mark.parametrize(
    ("text", "holds", "waiting"),
    [
        ("I live in Bern and Graz.", set(), 2),
        ("I live in Bern; sorry, I live in Graz.", {"Graz"}, 0),
        ("I live in Graz since 2021, and I live in Bern since 2019.", {"Graz"}, 0),
    ],
)
def test_two_values_for_one_place_need_an_order(memory, server, text, holds, waiting, trusted):
    trust(*trusted)
    server.will(proposes(said("I", "lives_in", "Graz"), said("I", "lives_in", "Bern")))
    memory.extract(text)
    assert ({value for *_, value in facts(memory)}, len(memory.pending_list())) == (holds, waiting)


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("I moved to Bern last week.", "2024-03-04", None),
        ("I moved to Bern two months ago.", "2024-01-15", None),
        ("I moved to Bern in May.", "2023-05-01", None),
        ("I live in Bern since Monday.", "2024-03-11", None),
        ("I live in Bern until 2 June 2090.", "2024-03-15", "2090-06-02"),
        ("I lived in Bern from 2015 to 2017.", "2015-01-01", "2017-01-01"),
        ("I moved to Bern on 31 February.", "2024-03-15", None),
        ("I live in Bern, and I was ill last year.", "2024-03-15", None),
    ],
)
def test_dates_are_read_from_the_text_and_not_from_the_model(memory, server, text, since, until):
    server.will(proposes({**said("I", "lives_in", "Bern"), "observed_at": "1999-01-01"}))
    memory.extract(text, at="2024-03-15T12:00")
    [belief] = memory.list(predicate="lives_in", ended=True)
    days = [time and str(datetime.fromisoformat(time).astimezone().date()) for time in (belief.since, belief.valid_to)]
    assert days == [since, until]


def test_the_questions_share_their_start_and_offer_choices(memory, server):
    server.will(proposes(), proposes())
    memory.extract("Dr. Bo Li lives in Bern. I like tea; Al hates it.")
    first, second = (sent.body for sent in server.sent)
    assert first["messages"][:-1] == second["messages"][:-1] and len(first["messages"]) > 4
    fields = second["response_format"]["json_schema"]["schema"]["properties"]["statements"]["items"]["properties"]
    assert (list(fields), fields["subject"]["enum"]) == (["subject", "predicate", "value"], ["I", "Al"])


def test_only_predicates_that_fit_are_offered(memory, server, minilm):
    server.will(proposes())
    memory.extract("Good morning! Shrimp makes my throat swell.")
    [sent] = server.sent
    offered = [line for line in sent.body["messages"][-1]["content"].splitlines() if line.startswith("- ")]
    assert len(offered) <= 4 and any("allergic_to" in line for line in offered)


def test_a_bad_list_of_trusted_models_is_named_and_the_text_is_kept(memory, server):
    trust(3)
    with pytest.raises(Refused, match="trusted_models"):
        memory.extract("I'm vegan")
    assert [belief.value for belief in memory.list()] == ["I'm vegan"]


@pytest.mark.parametrize("trusted", [[], ["tiny"]])
def test_a_model_that_answers_at_random_gets_no_absent_value_believed(memory, server, trusted):
    trust(*trusted)
    rng = random.Random(1)
    pool = [
        "I",
        "like",
        "use",
        "tea",
        "Go",
        "not",
        "Bo",
        ",",
        ".",
        "and",
        "(",
        "[a",
        "\\",
        "9" * 40,
        "東京",
        "in May",
        "É",
    ]
    odd = [None, 3, True, [], {}, "", " ", "."]
    for _ in range(40):
        text = "I like " + " ".join(rng.choices(pool, k=8))
        options = (["I", "Bo", *odd[:2]], ["likes", "uses_technology", "daily_step_goal", "", None], pool + odd)
        server.rule = lambda body, options=options: proposes(*(said(*map(rng.choice, options)) for _ in range(9)), 7)
        for fact in memory.extract(text).facts:
            assert names(text, fact["value"]) and (fact["subject"] == "user" or names(text, fact["subject"]))
    assert facts(memory)
