import pytest

from tests.scripted_model import Answer, proposes, says, statement, trust

CORRECTED, NEW = "The standup is at nine.", "The standup is at ten now, not nine."
OLD = f"{CORRECTED} Alerts go to #ops."


@pytest.fixture(autouse=True)
def no_facts(server):
    server.rule, server.topic = lambda body: proposes(), "standup"


def notes(memory):
    return {belief.value for belief in memory.list(predicate="note")}


@pytest.mark.parametrize(
    ("trusted", "old_source", "details", "ends"),
    [
        ("tiny", "user_stated", {"is_correction": True}, True),
        ("tiny", "agent_inferred", {}, True),
        ("tiny", "user_stated", {}, False),
        ("tiny", "user_stated", {"is_correction": True, "source": "agent_inferred"}, False),
        ("tiny", "user_stated", {"is_correction": True, "pending": True}, False),
        ("other", "user_stated", {"is_correction": True}, False),
        ("other", "agent_inferred", {}, False),
    ],
)
def test_when_a_verdict_ends_a_belief_and_when_it_waits(memory, server, trusted, old_source, details, ends):
    trust(trusted)
    memory.remember(text=OLD, source=old_source)
    server.will_judge("at nine")
    result = memory.extract(NEW, **details)
    assert [(fact["op"], fact["value"], fact["change"]) for fact in result.facts] == [
        ("retract", OLD, "retracted" if ends else "pending")
    ]
    assert result.ended == [CORRECTED] * ends
    if not ends:
        assert notes(memory) == {OLD, NEW}
        memory.pending_accept(result.facts[0]["id"])
    assert (notes(memory), memory.pending_list()) == ({NEW, "Alerts go to #ops."}, [])
    assert [belief.before for belief in memory.list() if belief.value == NEW] == [[CORRECTED]]


def test_a_rejected_verdict_does_not_come_back(memory, server):
    memory.remember(text=OLD)
    server.will_judge("at nine", "at nine")
    memory.pending_reject(memory.extract(NEW, id="new").facts[0]["id"])
    assert (memory.extract(NEW, id="new").facts, memory.pending_list(), len(server.judged)) == ([], [], 1)


def test_the_verdict_none_changes_nothing(memory, server):
    trust("tiny")
    memory.remember(text=OLD)
    assert memory.extract(NEW, is_correction=True).facts == []
    assert (notes(memory), len(server.judged)) == ({OLD, NEW}, 1)


@pytest.mark.parametrize("answer", [Answer({}, 400), says('{"replaces": "7"}'), says("The first"), says("[]")])
def test_a_judge_that_fails_loses_no_fact(memory, server, warnings, answer):
    trust("tiny")
    memory.remember(text=OLD)
    server.rule = lambda body: proposes(statement("likes", "tea"))
    server.will_judge(answer)
    assert [fact["value"] for fact in memory.extract(f"{NEW} I like tea.", is_correction=True).facts] == ["tea"]
    assert OLD in notes(memory) and "was not judged" in warnings[-1]


def test_the_judge_sees_no_credential_nothing_later_and_no_fact_of_the_note(memory, server):
    trust("tiny")
    memory.remember(text="The standup is at ten now, key ghp_" + "a1" * 20, allow_secret=True, at="2020-01-01")
    memory.remember(text=OLD)
    server.rule = lambda body: proposes(statement("likes", "standup"))
    assert len(memory.extract("I like the standup at ten now.", at="2021-01-01").facts) == 1
    assert server.judged == []


@pytest.mark.parametrize(
    ("old_source", "apply", "change"),
    [("agent_inferred", True, "retracted"), ("agent_inferred", False, "pending"), ("user_stated", True, "pending")],
)
def test_maintain_has_each_unread_note_judged_once(memory, server, old_source, apply, change):
    trust("tiny")
    memory.remember(text=OLD, source=old_source)
    memory.remember(text=NEW)
    server.will_judge("at nine")
    action = memory.maintain(apply=apply, model_url=server.url)[0]
    ended = "The standup is at nine." if change == "retracted" else OLD
    assert (action.code, action.op, action.value, action.change) == ("judged_pair", "retract", ended, change)
    assert "a model judged" in action.reason and (OLD in notes(memory)) == (change == "pending")
    assert (memory.maintain(apply=True, model_url=server.url), len(server.judged)) == ([], 1)


def test_the_judge_is_not_asked_about_a_predicate_that_the_note_gave_a_fact_for(memory, server):
    trust("tiny")
    memory.remember("user", "deployment_target", "Render")
    text = "The deployment target of billing-api is Render."
    memory.extract(text)
    assert len(server.judged) == 1
    memory.forget(predicate="note", subject="user", value=text)
    server.rule = lambda body: proposes(statement("deployment_target", "Render", subject="billing-api"))
    assert len(memory.extract(text).facts) == len(server.judged) == 1


@pytest.mark.parametrize(
    ("topic", "shown"),
    [("the standups", True), ("standup at ten", False), ("alerts", False), ("is at", False), ("", False)],
)
def test_a_small_judge_is_shown_only_what_shares_the_words_that_it_copied(memory, server, topic, shown):
    memory.remember(text=OLD)
    server.topic = topic
    memory.extract(NEW)
    assert (len(server.asked_for_topic), len(server.judged)) == (1, shown)


@pytest.mark.parametrize(
    ("trusted", "is_correction", "questions"), [("other", False, 0), ("other", True, 2), ("tiny", False, 1)]
)
def test_a_small_judge_is_not_asked_about_a_text_with_no_sign_of_change(
    memory, server, trusted, is_correction, questions
):
    trust(trusted)
    memory.remember(text=OLD)
    memory.extract("The standup is at ten.", is_correction=is_correction)
    assert len(server.asked_for_topic + server.judged) == questions


def test_a_note_and_its_verdict_are_one_write(memory, server):
    trust("tiny")
    memory.remember(text=OLD)
    server.will_judge("at nine")
    assert memory.extract(NEW, is_correction=True).write == memory.log()[0].write and len(memory.log()) == 2
    memory.undo(last=True)
    assert notes(memory) == {OLD}
