"""The tools, without the protocol."""

import re

import pytest

from pail import Memory
from pail.cli.tools.toolbox import Toolbox
from pail.store.reading.prompt_lines import tokens

SECRET = "ghp_" + "a1B2c3" * 6


def toolbox(store, agent=None, with_shared=False, **options):
    return Toolbox(lambda warn: Memory(store, agent=agent, with_shared=with_shared, on_warning=warn), **options)


def caller(box):
    def call(name, fails=False, **arguments):
        reply = box.call(name, arguments)
        assert reply.is_error == fails, reply.text
        return reply.text

    return call


@pytest.fixture
def plain(store):
    return caller(toolbox(store))


@pytest.fixture
def typed(store):
    return caller(toolbox(store, typed=True))


def id_in(text):
    return re.search(r"\[(\w+)\]", text)[1]


def holding(memory):
    return sorted(belief.value for belief in memory.list())


def test_which_tools_are_served(store):
    def names(**options):
        return [tool.name for tool in toolbox(store, **options).tools]

    assert names() == ["memory_query", "memory_add", "memory_update"]
    assert names(read_only=True) == ["memory_query"]
    assert names(typed=True) == ["remember", "recall", "history", "forget", "settle", "pin", "undo", "query", "why"]
    assert names(typed=True, read_only=True) == ["recall", "history", "query", "why"]


def test_the_descriptions_show_what_is_stored_and_which_predicates_to_use(store, memory):
    memory.schema_set("has_pet")
    memory.remember("user", "lives_in", "Oslo")
    box = toolbox(store)
    query, add, _ = (box.description(tool, box.brief()) for tool in box.tools)
    assert "lives_in: Oslo" in query and "has_pet" in add and "prefers_editor" in add


def test_a_read_only_toolbox_refuses_a_tool_that_it_does_not_list(store, memory):
    assert "read-only" in caller(toolbox(store, read_only=True))("memory_add", True, content="hello")
    assert holding(memory) == []


def test_plain_content_is_a_note_and_a_plain_instruction_is_refused_with_the_way_to_do_it(plain, memory):
    note = id_in(plain("memory_add", content="The user codes in vim"))
    refusal = plain("memory_update", True, instruction="The user now codes in emacs")
    assert refusal.startswith("No memory was corrected") and f"[{note}] note: The user codes in vim" in refusal
    assert f'{{"id": "{note}", "value"' in refusal and holding(memory) == ["The user codes in vim"]
    assert "replaced The user codes in vim" in plain("memory_update", id=note, value="The user codes in emacs")
    assert holding(memory) == ["The user codes in emacs"]


def test_a_sentence_given_with_its_fact_ends_when_the_fact_does(plain, memory):
    plain("memory_add", content="I use vim, mostly", predicate="prefers_editor", value="vim")
    assert holding(memory) == ["I use vim, mostly", "vim"]
    plain("memory_update", instruction="vim is out", subject="user", predicate="prefers_editor", value="emacs")
    assert holding(memory) == ["emacs"]
    plain("memory_update", predicate="prefers_editor", forget=True)
    assert plain("memory_query", question="vim emacs") == "No memory matches."


def test_an_id_can_put_a_fact_in_place_of_a_note_or_give_a_belief_an_end(plain, memory):
    note = id_in(plain("memory_add", content="Lives in Lima"))
    fact = id_in(plain("memory_update", id=note, predicate="lives_in", value="Oslo"))
    plain("memory_update", id=fact, until="+7d")
    assert [(b.predicate, b.value, bool(b.valid_to)) for b in memory.list()] == [("lives_in", "Oslo", True)]


def test_one_of_many_values_is_replaced_only_by_its_id(plain, memory):
    kiwi = memory.remember("user", "allergic_to", "kiwi").id
    memory.remember("user", "allergic_to", "nuts")
    assert kiwi[:10] in plain("memory_update", True, predicate="allergic_to", value="mango")
    assert kiwi[:10] in plain("memory_update", True, predicate="allergic_to", forget=True)
    assert holding(memory) == ["kiwi", "nuts"]
    plain("memory_update", id=kiwi[:10], value="mango")
    assert holding(memory) == ["mango", "nuts"]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"instruction": "move the user to Bergen"},
        {"subject": "user", "value": "Bergen"},
        {"predicate": "lives_in"},
        {"predicate": "lives_in", "value": "oslo"},
        {"predicate": "lives_in", "value": "Bergen", "source": "agent_inferred"},
        {"predicate": "lives_in", "value": "Bergen", "at": "2001-01-01"},
        {"predicate": "lives_in", "value": "Bergen", "at": "+7d"},
        {"predicate": "lives_in", "value": 7},
        {"predicate": "lives_in", "value": "Bergen", "forget": True},
        {"predicate": "lives_in", "forget": True, "source": "agent_inferred"},
        {"subject": "user", "forget": True},
        {"subject": " ", "predicate": "lives_in", "forget": True},
        {"id": "nope", "value": "Bergen"},
        {"id": "old", "value": "Bergen"},
        {"id": "old", "forget": True},
        {"id": "now", "forget": True, "purge": True},
        {"id": "tea", "value": "mate", "source": "agent_inferred"},
        {"id": "tea", "predicate": "daily_step_goal", "value": "many"},
    ],
    ids=str,
)
def test_an_update_that_changes_nothing_is_an_error(plain, memory, arguments):
    memory.remember("user", "lives_in", "Lima", id="old")
    memory.remember("user", "lives_in", "Oslo", id="now")
    memory.remember("user", "likes", "tea", id="tea")
    plain("memory_update", True, **arguments)
    assert holding(memory) == ["Oslo", "tea"]


def test_an_update_that_only_adds_says_so_and_shows_what_still_holds(plain, memory):
    memory.remember("user", "prefers_editor", "vim")
    reply = plain("memory_update", subject="user", predicate="editor", value="emacs", instruction="no longer vim")
    assert "replaced nothing" in reply and "prefers_editor: vim" in reply and "Warning: editor is undeclared" in reply


def test_a_guess_does_not_win_by_way_of_its_sentence(plain, memory):
    memory.remember("user", "lives_in", "Oslo")
    guess = {"content": "Seems to be in Bergen", "predicate": "lives_in", "value": "Bergen", "source": "agent_inferred"}
    assert plain("memory_add", **guess).startswith("Not applied")
    assert holding(memory) == ["Oslo"]
    assert [(each.value, each.reason) for each in memory.pending_list()] == [("Bergen", "Seems to be in Bergen")]


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("memory_query", {}, '{"question"'),
        ("memory_query", {"questoin": "x"}, "did you mean question"),
        ("memory_query", {"question": 5}, "question must be a string"),
        ("memory_query", {"question": "x", "limit": 0}, "a whole number from 1 up"),
        ("memory_query", {"question": "x", "as_of": "last spring"}, "2026-03-01"),
        ("memory_add", {"content": " "}, "empty"),
        ("memory_add", {"content": "x", "agent": "bob"}, "unknown argument 'agent'"),
        ("memory_add", {"content": "x", "source": "me"}, "one of user_stated"),
        ("memory_add", {"content": "x", "predicate": "diet"}, "value is missing"),
        ("memory_add", {"predicate": "daily_step_goal", "value": "8000"}, "without quotes"),
        ("memory_add", {"predicate": "diet", "value": ["a"]}, "a string or a boolean or a number"),
        ("memory_add", {"predicate": "big", "value": 1 << 70}, "as a string"),
        ("memory_add", {"predicate": "diet", "value": "x", "until": "7d"}, "a later until"),
        ("memory_add", {"content": f"the token is {SECRET}"}, "never store a credential"),
        ("memory_add", {"content": SECRET, "predicate": "diet", "value": "x"}, "never store a credential"),
        ("memory_add", {"content": [SECRET]}, "must be a string"),
        ("remember", {}, "the tools are memory_query"),
    ],
    ids=lambda given: str(given)[:40],
)
def test_an_error_says_how_to_correct_the_call(plain, memory, tool, arguments, advice):
    reply = plain(tool, True, **arguments)
    assert advice in reply and SECRET not in reply and "--" not in reply
    assert holding(memory) == []


def test_the_typed_tools(typed, memory):
    typed("remember", subject="ana", predicate="daily_step_goal", value=8000, at="2026-01-01", confidence=1)
    assert "replaced 8000" in typed("remember", subject="ana", predicate="daily_step_goal", value=9000)
    typed("remember", text="Ana walks to work", subject="ana", meta={"turn": 3})
    assert "9000 (was 8000" in typed("recall", min=8500, max=9000.5)
    assert "goal: 8000" in typed("recall", subject="ana", as_of="2026-02-01")
    assert "walks" in typed("recall", query="work", mode="keyword", limit=1)
    assert re.findall(r"Z (\w+)", typed("history", subject="ana")) == ["stated", "replaced", "stated"]

    memory.rules_add("fit: active(P) :- daily_step_goal(P, N), N > 8500.")
    assert typed("query", goal="active(Who)") == "- Who = ana"
    assert "No answers" in typed("query", goal="active(Who)", without=["daily_step_goal(ana, 9000)"])
    assert "column" in typed("query", True, goal="active(")
    assert "daily_step_goal(ana, 9000)" in typed("why", atom="active(ana)")

    assert "unknown argument 'purge'" in typed("forget", True, subject="ana", all=True, purge=True)
    assert "all: true" in typed("forget", True, subject="ana")
    assert "What holds is: 9000" in typed("forget", True, subject="ana", predicate="daily_step_goal", value=1)
    assert "No longer follows: active(ana)" in typed("forget", subject="ana", all=True)
    assert holding(memory) == [] and "does not hold" in typed("why", atom="active(ana)")


def test_the_recall_tool_has_every_filter(store):
    from pail.store.reading.selection import Filters

    recall = next(tool for tool in toolbox(store, typed=True).tools if tool.name == "recall")
    assert set(Filters.__annotations__) < set(recall.schema["properties"])


def test_a_flood_keeps_to_the_budget_and_says_what_was_left_out(store, memory):
    memory.remember_batch({"subject": "api", "predicate": "uses_technology", "value": f"lib{n}"} for n in range(10_000))
    memory.remember(text="walrus " + "and so on " * 100_000)
    for budget in (300, 2000):
        plain, typed = caller(toolbox(store, budget=budget)), caller(toolbox(store, typed=True, budget=budget))
        many = plain("memory_query", subject="api")
        assert f"Left out: {10_000 - many.count('- ['):,} more" in many
        long = plain("memory_query", question="walrus")
        assert "walrus and so on" in long and "Left out: the end of 1 long line" in long
        others = [plain("memory_update", True, instruction="walrus"), typed("history", subject="api")]
        others += [typed("query", goal="uses_technology(api, X)")]
        assert "lib9999" in others[1]
        for reply in (many, long, *others):
            assert tokens(reply) <= budget and "left out" in reply.lower()
    assert len(toolbox(store).instructions()) < 2048


def test_a_store_warning_reaches_the_model_though_the_brief_met_it_first(store):
    (store / "wal" / "merge.jsonl").write_text("<<<<<<< HEAD\n")
    box = toolbox(store)
    box.brief()
    assert "Warning: wal/merge.jsonl line 1" in box.call("memory_query", {"question": "anything"}).text


def test_one_agents_memory_is_in_no_reply_to_another(store, memory):
    memory.rules_add("busy(T, G) :- goal(T, G).")
    bob = caller(toolbox(store, "bob"))
    secret = id_in(bob("memory_add", content="hunt the walrus", subject="hunt", predicate="goal", value="walrus"))
    for options in ({}, {"agent": "ann"}, {"agent": "ann", "with_shared": True}):
        plain, typed = toolbox(store, **options), toolbox(store, typed=True, **options)
        replies = [
            plain.call("memory_query", {"question": "walrus"}),
            plain.call("memory_update", {"instruction": "the walrus"}),
            plain.call("memory_update", {"id": secret, "forget": True}),
            typed.call("recall", {}),
            typed.call("history", {"since": "7d"}),
            typed.call("query", {"goal": "busy(T, G)"}),
            typed.call("why", {"id": secret}),
            typed.call("why", {"atom": "busy(hunt, seal)"}),
        ]
        assert "walrus" not in plain.instructions() + "".join(reply.text for reply in replies)
    assert "goal: walrus" in bob("memory_query", predicate="goal")
