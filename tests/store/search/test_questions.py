"""Questions as people ask them, on the files that they keep."""

import shutil
from datetime import date, timedelta

import pytest

from pail import Memory, Refused, Tools
from pail.format.turns import turn_record

PEOPLE = """# People
## Mira
- Allergic to peanuts
- Plays chess
## Tomas
- Allergic to shellfish
- Plays chess
# Never do
- Force-push to main
"""


@pytest.fixture(params=["keyword", "hybrid"])
def by(request):
    if request.param == "hybrid":
        request.getfixturevalue("minilm")


def found(memory, query, **options):
    return [belief.value for belief in memory.recall(query, **options)]


def imported(memory, tmp_path, text):
    (tmp_path / "MEMORY.md").write_text(text)
    memory.import_(tmp_path / "MEMORY.md")


def asked(store, question):
    return Tools(store).call("memory_query", {"question": question})


def days_ago(count):
    return (date.today() - timedelta(count)).isoformat()


# Context.


def test_a_heading_says_whose_allergy_it_is(memory, settle, by, tmp_path):
    imported(memory, tmp_path, PEOPLE)
    settle()
    for name, food in (("Mira", "peanuts"), ("Tomas", "shellfish")):
        hits = memory.recall(f"what is {name} allergic to?")
        assert (hits[0].value, hits[0].headings) == (f"Allergic to {food}", [f"People > {name}"])
        assert not any(hit.newer for hit in hits)
        best = memory.recall(f"what does {name} play?")[0]
        assert best.value == "Plays chess" and f"People > {name}" in best.headings


def test_headings_are_shown_in_tables_briefs_and_replies(memory, store, pail, tmp_path):
    imported(memory, tmp_path, PEOPLE)
    assert 'note under "Never do": Force-push to main' in memory.brief().text
    assert 'under "People > Mira": Allergic to peanuts' in asked(store, "Mira's allergy")
    for command in (["recall", "force push"], ["list"]):
        assert any("Never do" in line and "Force-push" in line for line in pail(*command).out.splitlines())
    assert pail("recall", "force push", "-n", "1", "--format", "value").out == "Force-push to main\n"


def test_one_belief_may_stand_under_two_headings(memory, settle):
    memory.remember_batch({"text": "Plays chess", "meta": {"section": name}} for name in ("Mira", "Tomas"))
    settle()
    assert [hit.headings for hit in memory.recall("Mira")] == [["Mira", "Tomas"]]


@pytest.mark.parametrize("meta", [{"section": 7}, {"outer_sections": "x"}, {"section": " ", "outer_sections": [[]]}])
def test_meta_of_another_shape_is_no_heading(memory, settle, meta):
    memory.remember(text="a heron", meta=meta)
    settle()
    assert [hit.headings for hit in memory.recall("heron")] == [[]]


def test_the_indexes_of_the_release_serve(release, store, memory, warnings, endpoint, tmp_path):
    (tmp_path / "MEMORY.md").write_text(PEOPLE)
    release("import", tmp_path / "MEMORY.md")
    release("compact")
    release("recall", "peanuts")
    endpoint.texts.clear()
    assert found(memory, "what is Mira allergic to?")[0] == "Allergic to peanuts"
    assert not endpoint.embedded("peanuts") and not memory.lint() and not warnings


def test_a_long_note_shows_the_part_that_matched(memory, store, pail, tmp_path):
    rows = [f"| service-{number} | {8000 + number} | team of the number {number} |" for number in range(30)]
    rows.insert(25, "| billing | 9412 | Ines |")
    imported(memory, tmp_path, "\n".join(["| service | port | owner |", "|---|---|---|", *rows]))
    question = "which port does the billing service use?"
    [hit] = memory.recall(question)
    assert hit.value[hit.match["start"] : hit.match["end"]] == rows[25]
    memory.remember(text="A later note")
    for shown in (pail("recall", question).out, memory.brief(question, budget=120).text):
        assert "| service | port | owner | … | billing | 9412 | Ines |" in shown
    assert "9412" in Tools(store, budget=200).call("memory_query", {"question": question})


def test_a_long_note_that_matches_by_meaning_shows_that_passage(memory, minilm):
    memory.remember(text="The build is cached between runs. " * 40 + "My dachshund barks at the vacuum cleaner. " * 6)
    [hit] = memory.recall("noisy pet dog")
    assert "dachshund" in hit.value[hit.match["start"] : hit.match["end"]]


# Time.


def test_a_day_finds_what_was_observed_then(memory, settle, by):
    for day, text in (
        ("17", "Planted 18 tulips in 2025"),
        ("18", "Fixed the boiler"),
        ("19", "What happened, happened"),
    ):
        memory.remember(text=text, at=f"2025-03-{day}T12:00")
    memory.remember(text="Went sailing", at="2025-05-02")
    settle()
    for day in ("2025-03-18", "18 March 2025", "March 18th, 2025", "Mar 18"):
        assert found(memory, f"what happened on {day}?") == ["Fixed the boiler"]
    assert len(found(memory, "what did I do in March 2025?")) == 3
    assert len(found(memory, "what happened between 2025-03-19 and May 2025?")) == 2
    assert found(memory, "what happened on 2025-04-01?") == []
    assert found(memory, "what did I repair on 2025-03-18?")[0] == "Fixed the boiler"


def test_yesterday_is_a_day_and_not_a_word(memory, pail, settle, by):
    memory.remember(text="Yesterday I did a lot", at=days_ago(40))
    memory.remember(text="Repotted the fig", at=days_ago(1))
    memory.remember(text="Bought stamps")
    settle()
    assert found(memory, "what did I do yesterday?") == ["Repotted the fig"]
    assert sorted(pail.values("recall", "--since", "yesterday")) == ["Bought stamps", "Repotted the fig"]
    memory.remember(text="Saw an otter yesterday")
    settle()
    assert sorted(found(memory, "what did I do yesterday?")) == ["Repotted the fig", "Saw an otter yesterday"]
    assert found(memory, "is there a volcano erupting today?") == []


def test_a_day_is_the_local_one(pail):
    pail("remember", "--text", "Late supper", "--at", "2025-03-19T03:00:00Z")
    question = ("recall", "what happened on 2025-03-18?")
    assert pail.values(*question, env={"TZ": "PST8"}) == ["Late supper"]
    assert pail.values(*question, env={"TZ": "UTC"}) == []


def test_a_past_time_gives_what_held_then_only_to_who_can_see_the_mark(memory, store, pail, settle, by, warnings):
    for city, day in (("Kyiv", "2024-01-10"), ("Oslo", "2025-01-10"), ("Lima", "2025-06-10")):
        memory.remember("user", "lives_in", city, at=day)
    settle()
    question = "where did I live in March 2025?"
    assert [(hit.value, hit.status) for hit in memory.recall(question, past=True)] == [("Oslo", "replaced")]
    assert not warnings
    assert found(memory, question) == ["Lima"] and "--past" in warnings.pop()
    assert found(memory, "where did I live in 2025?", past=True) == ["Lima", "Oslo", "Kyiv"]
    assert found(memory, "where do I live?", past=True) == ["Lima"]
    if settle == memory.compact:
        assert pail.values("recall", question) == ["Lima"] and pail.values("recall", question, "--past") == ["Oslo"]
        table = pail("recall", question).out
        assert all(part in table for part in ("Oslo", "PAST", "replaced 2025-06-10")) and "Lima" not in table
        assert "Oslo (past, no longer true: held from 2025-01" in asked(store, question)
    memory.forget("user", "lives_in", "Oslo")
    assert "Oslo" not in found(memory, question, past=True)


def test_a_month_without_a_year_is_the_last_one(memory):
    month = date.today().replace(day=1) - timedelta(100)
    memory.remember("user", "lives_in", "Oslo", at=days_ago(300))
    memory.remember("user", "lives_in", "Lima", at=days_ago(5))
    assert found(memory, f"where did I live in {month:%B}?", past=True) == ["Oslo"]
    assert [belief.value for belief in memory.recall(as_of=f"{month:%B}")] == ["Oslo"]
    with pytest.raises(Refused):
        memory.remember("user", "lives_in", "Rome", starts=f"{month:%B}")


# Links.


def test_a_link_is_followed_either_way(memory, settle, by):
    facts = [
        ("Ana", "works_at", "Acme"), ("Ana", "lives_in", "Lima"), ("Ana", "diet", "vegan"), ("Ana", "likes", "tea"),
        ("Acme", "headquarters_city", "Oslo"), ("Acme", "founded", 1990), ("Bo", "lives_in", "Rome"),
        ("Bo", "works_at", "Globex"), ("Globex", "headquarters_city", "Kyiv"), ("Bo", "diet", "keto"),
    ]  # fmt: skip
    memory.remember_batch(dict(zip(("subject", "predicate", "value"), fact, strict=True)) for fact in facts)
    settle()
    assert "Oslo" in found(memory, "which city is Ana's employer in?")[:2]
    assert "keto" in found(memory, "what is the diet of the person who works at Globex?")[:2]
    assert found(memory, "where does Ana work?")[0] == "Acme"
    assert found(memory, "what is Ana's diet?")[0] == "vegan"
    assert "Oslo" not in found(memory, "which city is Ana's employer in?", predicate="works_at")
    memory.remember("Ana", "works_at", "Globex")
    assert "Kyiv" in found(memory, "which city is Ana's employer in?")[:2]


# Not knowing.


def test_an_unknown_name_is_told_with_the_nearest(memory, store, settle, by, warnings):
    memory.remember_batch({"subject": who, "predicate": "lives_in", "value": "Oslo"} for who in ("Zeb", "Ana", "user"))
    Memory(store, agent="other").remember("Zed", "lives_in", "Rome")
    settle()
    for question in ("Where does Zed live?", "Zed's home", "Where does my friend Zed live?"):
        assert "Rome" not in found(memory, question)
        assert warnings.pop().lower().replace("'", '"') == 'memory knows nothing of "zed"; the nearest known: "zeb"'
    assert "knows nothing of" in asked(store, "Where does Zed live?")
    assert memory.recall("Does Ana live near Zed's house?")[0].subject == "Ana" and warnings.pop()
    assert found(memory, "where does zed live")
    for question in ("Where does Ana live?", "Where do I live?", "Who lives in Oslo?", "Where Does Ana Live On Monday"):
        assert found(memory, question)
    assert not warnings


def test_a_name_that_only_a_note_has_is_known(memory, settle, warnings):
    memory.remember(text="Samantha lives in Leeds, in the same street as Bo")
    settle()
    assert found(memory, "Where does Bo live?") == found(memory, "Where does Sam live?") != [] == warnings


def test_an_unknown_agent_is_told_with_the_nearest(pail):
    pail("--agent", "chem301", "remember", "--text", "The exam is on Friday")
    for command in (["brief"], ["recall", "exam"], ["recall"], ["list"], ["history", "user"], ["show", "user"]):
        assert pail("--agent", "chem310", *command).err.count("chem301") == 1, command
    assert "unknown" not in pail("--agent", "chem301", "recall", "zebra").err


@pytest.mark.parametrize(
    ("notes", "related", "unrelated"),
    [
        (
            ["У меня аллергия на арахис", "Я живу в Казани", "Встреча в пятницу на даче", "Как дела у кота Барсика"],
            "На что у меня аллергии?",
            ["Как починить двигатель на самолёте?", "Какая столица у Австралии?"],
        ),
        (
            ["我对花生过敏", "我住在成都", "我的猫叫什么都不理", "周五的会议在三楼"],
            "我对什么过敏？",
            ["火山是怎么形成的？", "澳大利亚的首都是什么？"],
        ),
        (
            ["Ich bin gegen Erdnüsse allergisch", "Ich wohne in der Nähe von Bonn", "Die Katze ist im Garten"],
            "Wogegen bin ich allergisch?",
            ["Wie ist die Hauptstadt von Australien?"],
        ),
        (
            ["لدي حساسية من الفول", "أسكن في عمان", "الاجتماع في الصباح"],
            "هل لدي حساسية؟",
            ["كيف تتكون البراكين في البحر؟"],
        ),
    ],
)
def test_an_unrelated_question_gets_nothing_in_any_script(memory, by, notes, related, unrelated):
    memory.remember_batch({"text": text} for text in notes)
    assert found(memory, related)[0] == notes[0]
    assert [found(memory, question) for question in unrelated] == [[]] * len(unrelated)


# Forgiving words.


def test_typos_and_camel_case(memory, settle, by, warnings):
    notes = [
        "We run Kubernetes",
        "The bug is in parseInvoiceHeader",
        "Call load_user_profile first",
        "The house is red",
    ]
    memory.remember_batch({"text": text} for text in notes)
    memory.remember("user", "allergic_to", "kiwi")
    settle()
    for typo in ("Kuberentes", "kubernets", "kubernetse", "Kubbernetes", "kubarnetes"):
        assert found(memory, typo)[:1] == notes[:1]
    assert "typo" in warnings[0]
    assert found(memory, "invoice header")[0] == found(memory, "parseInvoiceHeader")[0] == notes[1]
    assert found(memory, "loadUserProfile")[0] == notes[2]
    assert found(memory, "what am I alergic to?")[0] == "kiwi"
    assert found(memory, "horse", mode="keyword") == []


def test_a_guess_at_a_typo_never_outranks_an_exact_match(memory, settle):
    memory.remember_batch({"text": text} for text in ("The kayak is blue", "The trial is long", "The trail is long"))
    memory.remember(text="The printer is old")
    settle()
    assert found(memory, "trail") == ["The trail is long"]
    assert found(memory, "kayak pritner") == ["The kayak is blue", "The printer is old"]


def test_what_do_you_know_about_me(memory, settle):
    memory.remember_batch({"subject": "user", "predicate": "likes", "value": f"thing {n}"} for n in range(12))
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("Ana", "lives_in", "Lima")
    memory.remember(text="Ask me about bees")
    settle()
    for question in ("what do you know about me?", "Who am I?", "tell me everything you remember about me"):
        hits = memory.recall(question)
        assert len(hits) == 10 and {hit.subject for hit in hits} == {"user"} and "Oslo" in found(memory, question)
    assert found(memory, "about me", limit=20)[-1] == "Ask me about bees"
    assert found(memory, "what do you know about me and bees?")[0] == "Ask me about bees"


# Ranking.


def test_turns_of_chats_never_outrank_a_stated_fact(memory, settle, by):
    memory.remember("user", "lives_in", "Oslo", at="2025-01-01")
    memory.remember(text="The staging database is Postgres", at="2025-01-01")
    said = ["Where do I live now? I live in Paris, where I live well", "The staging database is now MySQL, staging"]
    memory.remember_batch(turn_record(f"t{n}", "user", f"{text} {n}") for n in range(70) for text in said)
    settle()
    for question, stated in (("where do I live?", "Oslo"), ("staging database", "The staging database is Postgres")):
        hits = memory.recall(question)
        assert (hits[0].value, hits[0].newer, hits[1].kind) == (stated, None, "turn")
    assert memory.recall("MySQL")[0].kind == "turn"


def test_a_standing_instruction_comes_with_a_request_that_it_bears_on(memory, settle, minilm):
    rule = "Always give quantities in grams when I ask about cooking"
    memory.remember_batch({"text": f"Made a pancake batter with flour and eggs, try {n}"} for n in range(60))
    memory.remember_batch([{"text": rule}, {"text": "Never deploy on a Friday"}])
    settle()
    hits = found(memory, "how much flour goes in a pancake batter?")
    assert rule in hits[1:] and "Never deploy on a Friday" not in hits


def test_a_vector_does_not_depend_on_its_batch(minilm, memory):
    from pail.store.indexes.embedders import open_embedder

    embedder = open_embedder(memory._store, "all-MiniLM-L6-v2")
    texts = [f"the {colour} {thing} is here" for colour in ("red", "old", "big") for thing in "abcdefgh"]
    assert embedder.embed(texts).tolist() == [embedder.embed([text])[0].tolist() for text in texts]


def test_the_answer_is_the_same_after_the_cache_is_cleared(minilm, memory, store):
    for drink in ("tea", "milk", "beer", "wine", "water", "juice"):
        memory.remember(text=f"She drinks {drink}")
        before = memory.recall("which beverage?")
    for folder in minilm.parent.parent.iterdir():
        if folder.name != "models":
            shutil.rmtree(folder)
    assert Memory(store).recall("which beverage?") == before != []
