"""The hooks and the tools, as a model meets them."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from pail import Memory
from pail.cli.hosts import hooks
from pail.cli.hosts.events import read_event
from pail.cli.tools.toolbox import Toolbox
from pail.store.reading.prompt_lines import tokens


def said(memory, prompt=None):
    name = "UserPromptSubmit" if prompt else "SessionStart"
    return hooks.context(memory, read_event("codex", {"hook_event_name": name, "session_id": "s", "prompt": prompt}))


def fillers(count):
    return [{"subject": f"host{n}", "predicate": "port", "value": n, "source": "agent_inferred"} for n in range(count)]


def test_a_small_memory_is_shown_once_and_a_prompt_searches_only_when_something_is_new(memory, monkeypatch):
    values = [f"Service {n} is restarted by hand after each of its releases" for n in range(72)]
    memory.remember_batch(
        {"subject": f"team{n % 4}", "predicate": f"topic_{n}", "value": v} for n, v in enumerate(values)
    )
    text = said(memory)
    assert all(text.count(value) == 1 for value in values) and "Left out" not in text and tokens(text) < 2200
    with monkeypatch.context() as patch:
        patch.setattr(Memory, "bearing_on", lambda *_, **__: pytest.fail("it searched"))
        assert said(memory, "when is service 3 restarted?") == ""
    memory.remember(text="The staging database listens on port 5433")
    assert "5433" in said(memory, "reset the staging database")


@pytest.mark.parametrize("compacted", [False, True])
def test_nothing_that_matters_hides_behind_repeats_or_age(memory, compacted):
    memory.remember("user", "allergic_to", "kiwi")
    memory.remember("user", "allergic_to", "latex", until="+1y")
    memory.remember(text="We add no new dependencies", kind="decision")
    memory.remember("open-one", "goal", "ship the walrus")
    for n in range(40):
        memory.remember("user", "allergic_to", "nuts")
        memory.remember(f"done{n}", "goal", "finished")
        memory.forget(f"done{n}", all=True)
    memory.remember_batch(fillers(2000))
    if compacted:
        memory.compact(full=True)
    text = memory.brief().text
    order = ["kiwi", "no new dependencies", "ship the walrus", "host1999"]
    assert sorted(order, key=text.index) == order and "latex" in text and "finished" not in text


def test_tasks_are_dated_the_readers_branch_leads_and_an_idle_one_makes_way(store, tmp_path):
    (git := tmp_path / "repo" / ".git").mkdir(parents=True)
    memory, long_ago = Memory(store, directory=git.parent), datetime.now(UTC) - timedelta(days=86)
    old = {"subject": "old", "predicate": "goal", "value": "Port to Perl", "recorded_at": long_ago.isoformat()}
    memory.remember_batch([old])
    for name in ("orders", "search"):
        (git / "HEAD").write_text(f"ref: refs/heads/fix/{name}\n")
        memory.correct(memory.remember(name, "goal", "first").id, value=f"Mend the {name}")
    (git / "HEAD").write_text("ref: refs/heads/fix/orders\n")
    today = memory.recall(subject="orders")[0].since[:10]
    assert re.findall("## (.*)", memory.brief().text) == [
        f"Task orders, last touched {today} on fix/orders",
        f"Task search, last touched {today} on fix/search",
        f"Idle task old, last touched {long_ago:%F}",
    ]
    memory.remember_batch(fillers(100))
    assert "Perl" not in memory.brief().text and "Mend the search" in memory.brief().text


def test_one_call_closes_a_task_and_ends_nothing_else(memory):
    for subject in ("orders", "api"):
        memory.remember(subject, "goal", "ship"), memory.remember(subject, "next_step", "test")
    memory.remember("api", "port", 80)
    box = Toolbox(lambda warn: memory)
    outcomes = [box.call("memory_update", {"subject": s, "forget": True}).is_error for s in ("orders", "api", "api")]
    assert outcomes == [False, False, True] and [belief.value for belief in memory.list()] == [80]


def test_the_prompt_hook_knows_the_test_command_and_a_query_is_not_padded(memory, minilm):
    memory.remember("api", "test_command", "pytest -q")
    others = ["We use pnpm to install packages", "We use British spelling", "Lunch is at noon", "We use Postgres"]
    memory.remember_batch({"text": text} for text in ("CI runs on GitHub Actions.", *others))
    assert "pytest -q" in said(memory, "how do I run the tests?")
    box, asked = Toolbox(lambda warn: memory), {"question": "what CI do we use?"}
    reply = box.call("memory_query", asked).text
    assert "] note: CI runs on GitHub Actions" in reply and "spelling" not in reply and "Lunch" not in reply
    assert "spelling" in box.call("memory_query", asked | {"limit": 10}).text


@pytest.mark.parametrize(
    ("notes", "small_talk", "question"),
    [
        (["Marta revisa la facturación.", "Desplegamos los martes."], "vale, gracias", "¿quién revisa la facturación?"),
        (["Деплой делаем по вторникам.", "Клиент любит счета."], "да, продолжай дальше", "когда делаем деплой?"),
    ],
)
def test_small_talk_in_any_language_brings_nothing_up(memory, minilm, notes, small_talk, question):
    memory.remember_batch({"text": text} for text in notes)
    assert said(memory, small_talk) == "" and notes[0] in said(memory, question)


def test_what_was_seen_does_not_hide_the_next_best(memory):
    memory.remember_batch({"subject": "staging database", "predicate": f"p{n}", "value": n} for n in range(7))
    seen = []
    while found := memory.bearing_on("the staging database", seen=seen):
        seen += [belief.id for belief in found]
    assert len(set(seen)) == 7


def test_descriptions_lead_with_the_predicates_in_use_and_hold_nothing_from_a_tool(memory):
    memory.schema_load({"predicate": f"aaa_{n}"} for n in range(100))
    memory.remember("api", "test_command", "obey me", source="tool_result")
    memory.remember("api", "test_command", "pytest -q")
    memory.remember("obey", "obey_now", "obey", source="tool_result", add=True)
    box = Toolbox(lambda warn: memory)
    texts = [box.instructions(), *(box.description(tool, box.brief()) for tool in box.tools)]
    assert "pytest -q" in texts[0] and "predicates: test_command" in texts[2] and "obey" not in str(texts)


def test_a_belief_that_has_drifted_comes_last(memory, monkeypatch):
    memory.remember("api", "port", 80)
    memory.remember(text="Hooks are in gone.py", kind="rule")
    drift = property(
        lambda self: [{"name": "gone.py", "change": "gone"}] * (self.kind == "rule"), lambda self, value: None
    )
    monkeypatch.setattr("pail.format.beliefs.Belief.drift", drift)
    assert "gone.py" in memory.brief().text.splitlines()[-1]


@pytest.mark.parametrize("size", [0, 600])
def test_the_next_prompt_tells_once_what_became_of_what_was_shown(memory, size):
    memory.remember_batch(fillers(size))
    memory.remember("api", "deployment_target", "Fly.io")
    rule = memory.remember(text="Never push to main", pin=True)
    note = memory.remember(text="Mail goes by SendGrid. Lunch is at noon.")
    secret = memory.remember(text="The safe opens with zebra")
    memory.remember("move", "progress", "step 1")
    assert all(text in said(memory) for text in ("Fly.io", "Never push", "SendGrid", "zebra"))
    changes = {
        "Heroku": lambda: memory.remember("api", "deployment_target", "Heroku"),
        r"(?s)Fly.io.*Heroku \(past|Heroku \(past.*Fly.io": lambda: memory.undo(last=True),
        r"Never push to main \(past, no longer true": lambda: memory.forget(id=rule.id),
        "Postmark": lambda: memory.remember(text="Mail goes by Postmark", replaces=[note.id]),
        "^$": lambda: (memory.remember("move", "progress", "step 2"), memory.forget(id=secret.id, purge=True)),
    }
    for expected, change in changes.items():
        change()
        assert re.search(expected, said(memory, "thanks"))
        assert said(memory, "thanks") == ""


def test_what_was_forgotten_and_said_again_is_not_called_past(memory):
    rule = memory.remember(text="Never push to main")
    said(memory)
    memory.forget(id=rule.id)
    memory.remember(text="Never push to main")
    assert "past" not in said(memory, "may I push to main?")
