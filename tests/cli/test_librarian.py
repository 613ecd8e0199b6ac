import json
import os
import subprocess
import sys

import pytest

from pail.format.errors import Refused, Unavailable
from pail.store.librarian import context
from tests.scripted_model import HANG, Answer, ScriptedModel, anthropic_says, calls, proposes, says, statement, trust

TEXT = "I'm vegan now"
DIET = statement("diet", "vegan")
TOKEN = "ghp_" + "a1" * 20
AT_ONCE = (("Retry-After", "0"),)


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        monkeypatch.setenv("PAIL_MODEL_URL", server.url)
        yield server


def values(memory):
    return [belief.value for belief in memory.list()]


def read(memory, text=TEXT, name=None, **options):
    return memory.extract(text, model=name, **options)


def upkeep(memory, *, apply):
    actions = memory.maintain(apply=apply, model_url=os.environ["PAIL_MODEL_URL"])
    return [(action.change, action.value) for action in actions]


def started(store, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, "-m", "pail", *arguments], env={**os.environ, "PAIL_STORE": str(store)}, **pipes
    )


def test_moving_off_fly_io(pail, server):
    first = "We deploy to Fly.io. Alerts go to #ops-alerts."
    fly = statement("deployment_target", "Fly.io", "We deploy to Fly.io", op="assert", observed_at=None, valid_to=None)
    server.will(proposes(fly), proposes())
    off = statement("deployment_target", "Fly.io", "moved off Fly.io", op="retract", observed_at="7d")
    server.will(proposes(off, statement("deployment_target", "GKE", "deploys to GKE", observed_at="7d")))
    pail("remember", first, "--extract")
    second = pail("remember", "We moved off Fly.io last week; everything deploys to GKE now.", "--extract")
    assert "replaced user deployment_target GKE (was Fly.io)" in second.out
    answers = pail.json("recall", "Where do we deploy?")
    assert (answers[0]["value"], answers[0]["before"]) == ("GKE", ["Fly.io"])
    assert first not in [answer["value"] for answer in answers]
    assert "Alerts go to #ops-alerts." in pail.values("recall", "alerts")


def test_statements_from_the_caller(pail, tmp_path):
    lines = [json.dumps(DIET), "", "{broken", json.dumps(statement("allergic_to", "shellfish"))]
    done = pail("remember", f"{TEXT}, allergic to shellfish", "--statements", "-", "--json", stdin="\n".join(lines))
    result = json.loads(done.out)
    assert [fact["value"] for fact in result["facts"]] == ["vegan", "shellfish"]
    assert "line 3 was not stored" in done.err
    pail("forget", "user", "allergic_to", "shellfish")
    pail("export", "--to", "okf", tmp_path / "pages")
    pages = "".join(page.read_text() for page in (tmp_path / "pages").rglob("*.md"))
    assert "vegan" in pages and "shellfish" not in pages
    assert result["id"] in pail("why", "--id", result["facts"][0]["id"], "--json").out


@pytest.mark.parametrize("trusted", [[], ["tiny"]])
def test_the_model_is_shown_what_exists_but_no_credential(memory, server, trusted):
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("billing-api", "listens_on", 8080)
    memory.remember("user", "deploy_key", TOKEN, allow_secret=True)
    server.will(proposes())
    text = "I left for Bergen, with billing-api and its deploy key"
    trust(*trusted)
    read(memory, text)
    [(path, _, body)] = server.sent
    question = body["messages"][-1]["content"]
    assert all(part in question for part in ("- listens_on", "- diet: ", "- deploy_key"))
    assert ('["I","lives_in","Oslo"]' in question) == ('["billing-api","listens_on",8080]' in question) == bool(trusted)
    assert TOKEN not in json.dumps([sent.body for sent in server.sent + server.judged + server.asked_for_topic])
    assert question.endswith(f"Text: {text}")
    assert (path, body["response_format"]["type"]) == ("/v1/chat/completions", "json_schema")


def test_a_text_with_a_credential_is_not_sent(memory, server):
    with pytest.raises(Refused):
        read(memory, f"the token is {TOKEN}")
    assert server.sent == values(memory) == []


BAD_REPLIES = [
    says('{"statements": [{"subj'),
    says('{"answer": 3}'),
    says(None),
]


@pytest.mark.parametrize("bad", BAD_REPLIES)
def test_a_reply_in_the_wrong_form_gets_one_repair_round(memory, server, bad):
    server.will(bad, bad)
    assert len(read(memory).rejected) == 1
    assert values(memory) == [TEXT]
    assert [message["role"] for message in server.sent[-1].body["messages"][-3:]] == ["user", "assistant", "user"]
    assert len(server.sent[-1].body["messages"]) == len(server.sent[0].body["messages"]) + 2
    server.will(bad, proposes(statement("diet", "vegan")))
    assert read(memory).rejected == []
    assert values(memory) == ["vegan", TEXT]


@pytest.mark.parametrize(
    ("bad", "code"),
    [(statement("likes", "tea"), "bad_evidence"), (statement("daily_step_goal", "many", "vegan"), "not_in_text")],
)
def test_a_false_statement_is_not_asked_for_again_and_spoils_nothing(memory, server, bad, code):
    server.will(proposes(DIET, bad))
    assert [one["code"] for one in read(memory).rejected] == [code]
    assert (values(memory), len(server.sent)) == (["vegan", TEXT], 1)


def test_what_was_valid_survives_a_failed_repair(memory, server):
    server.will(proposes(DIET), says("Sure!"))
    assert [one["code"] for one in read(memory, f"{TEXT}. I like tea.").rejected] == ["bad_json"]
    assert values(memory) == ["vegan", f"{TEXT}. I like tea."]


def test_thinking_and_fences_are_taken_off(memory, server):
    server.will(says(f"<think>hm</think>\n```json\n{json.dumps([DIET])}\n```"))
    assert len(read(memory).facts) == 1


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([HANG], "did not answer in"),
        ([Answer({}, 429, AT_ONCE)] * 3, "429"),
        ([Answer({"error": {"code": "insufficient_quota"}}, 429)], "429"),
        ([Answer({}, 401)], "401"),
        ([Answer({"error": {"message": "context size exceeded"}}, 400)], "context size"),
        ([Answer({"choices": []})], "did not answer as"),
        ([Answer([1])], "did not answer as"),
        ([says(json.dumps([DIET]), "length")] * 2, "cut off"),
        ([says(None, refusal="no")], "declined"),
    ],
)
def test_a_model_that_fails_loses_no_text(memory, server, monkeypatch, answers, cause):
    if HANG in answers:
        monkeypatch.setenv("PAIL_MODEL_TIMEOUT", "0.3")
    server.will(*answers)
    with pytest.raises(Unavailable, match=cause) as failure:
        read(memory, name="tiny")
    [note] = memory.list()
    assert f"--id {note.id}" in failure.value.hint
    monkeypatch.delenv("PAIL_MODEL_TIMEOUT", raising=False)
    server.will(proposes(DIET))
    read(memory, id=note.id)
    assert (values(memory), len(server.sent)) == (["vegan", TEXT], len(answers) + 1)


def test_a_killed_process_loses_no_text(memory, store, server):
    server.will(HANG)
    with started(store, "remember", TEXT, "--extract") as process:
        assert server.hanging.wait(60)
        process.kill()
    assert values(memory) == [TEXT]


@pytest.mark.parametrize("flags", [(), ("--model", "gpt-4o"), ("--model-url", "file:///x")])
def test_without_an_endpoint_the_text_is_only_kept(pail, memory, flags):
    assert pail.error("remember", TEXT, "--extract", *flags, code=5)["code"] in ("no_model", "bad_model")
    assert values(memory) == [TEXT]


def test_limits_and_refused_parameters_are_worked_around(memory, server):
    server.will(
        Answer({}, 429, AT_ONCE),
        Answer({"error": {"message": "Use 'max_completion_tokens' instead."}}, 400),
        Answer({"error": {"message": "'temperature' does not support 0"}}, 400),
        says('{"statem', "length"),
        proposes(DIET),
    )
    assert len(read(memory).facts) == 1
    first, last = server.sent[0].body, server.sent[-1].body
    assert last["max_completion_tokens"] > first["max_tokens"]
    assert not {"max_tokens", "temperature"} & last.keys()


def test_anthropic(memory, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    server.will(Answer({}, 529, AT_ONCE), anthropic_says("{", stop_reason="max_tokens"), anthropic_says())
    server.will(anthropic_says(json.dumps({"statements": [DIET]})))
    assert len(read(memory, name="anthropic:claude").facts) == 1
    path, headers, body = server.sent[-1]
    assert (path, headers["x-api-key"], headers["anthropic-version"]) == ("/v1/messages", "key", "2023-06-01")
    assert (body["model"], body["output_config"]["format"]["type"]) == ("claude", "json_schema")
    assert all(message["content"] for message in body["messages"]) and "maxItems" not in json.dumps(body)


def test_a_providers_key_goes_to_no_other_server(memory, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    server.will(proposes(), proposes())
    read(memory, name="qwen3:4b")
    monkeypatch.setenv("PAIL_MODEL_KEY", "ours")
    read(memory, name="qwen3:4b")
    assert [(sent.body["model"], sent.headers["Authorization"]) for sent in server.sent] == [
        ("qwen3:4b", None),
        ("qwen3:4b", "Bearer ours"),
    ]


def routed(**states):
    return {"/v1/models": {"data": [{"id": name, "status": {"value": state}} for name, state in states.items()]}}


def swapped(*running):
    return {"/v1/models": {"data": [{"id": "a"}]}, "/running": {"running": running}}


@pytest.mark.parametrize(
    ("pages", "name", "query"),
    [
        ({"/v1/models": {"data": [{"id": "b"}]}}, "b", ""),
        (routed(a="unloaded", b="loaded"), "b", "autoload=false"),
        (swapped({"model": "e", "state": "ready", "cmd": "x --embeddings"}, {"model": "b", "state": "ready"}), "b", ""),
        (routed(a="unloaded", b="loading"), "b", "autoload=false"),
        (routed(a="unloaded"), None, ""),
        (swapped(), None, ""),
        (swapped({"model": "a", "state": "stopping"}), None, ""),
        ({"/v1/models": {"data": [{"id": "a"}, {"id": "b"}]}}, None, ""),
    ],
)
def test_without_a_name_only_a_loaded_model_is_asked(memory, server, pages, name, query):
    server.pages = pages
    server.will(proposes())
    if name is None:
        with pytest.raises(Unavailable, match="--model"):
            read(memory)
    else:
        read(memory)
    assert [(s.body["model"], s.path.partition("?")[2]) for s in server.sent] == ([(name, query)] if name else [])


@pytest.mark.parametrize("trusted", [[], ["tiny"]])
def test_a_long_text_is_read_in_pieces_and_kept_whole(memory, server, monkeypatch, trusted):
    trust(*trusted)
    monkeypatch.setattr(context, "MAX_PIECE_CHARS", 24)
    text = "I live in Oslo now. I am vegan."
    server.will(proposes(statement("lives_in", "Oslo")), proposes(DIET))
    read(memory, text)
    assert [sent.body["messages"][-1]["content"].rpartition("Text: ")[2] for sent in server.sent] == [
        "I live in Oslo now.",
        "I am vegan.",
    ]
    assert values(memory) == ["vegan", "Oslo", text]


def test_maintain_files_each_note_once(memory, server):
    memory.remember(text=TEXT)
    memory.remember(text="Nice weather", thread="chat")
    memory.remember(text=f"key {TOKEN}", allow_secret=True)
    history = memory.history("user")
    server.will(proposes(DIET), proposes())
    assert upkeep(memory, apply=False) == [("pending", "vegan")]
    assert memory.history("user") == history
    assert upkeep(memory, apply=False) == []
    assert upkeep(memory, apply=True) == [("stated", "vegan")]
    assert (memory.pending_list(), upkeep(memory, apply=True), len(server.sent)) == ([], [], 2)
    assert [finding for finding in memory.lint() if finding.severity == "error"] == []


@pytest.mark.parametrize("apply", [False, True])
def test_an_old_note_brings_nothing_back(memory, server, apply):
    memory.remember(text="I live in Oslo since last week, and I like kiwi and tea")
    memory.remember("user", "lives_in", "Bergen")
    for value, purge in (("kiwi", True), ("tea", False)):
        memory.remember("user", "likes", value)
        memory.forget("user", "likes", value, purge=purge)
    oslo = statement("lives_in", "Oslo", observed_at="7d")
    server.will(proposes(oslo, statement("likes", "kiwi"), statement("likes", "tea")), proposes())
    upkeep(memory, apply=apply)
    assert [belief.value for belief in memory.list() if belief.predicate != "note"] == ["Bergen"]
    assert (memory.pending_list(), upkeep(memory, apply=apply)) == ([], [])


def test_maintain_does_the_rest_when_the_model_is_down(pail, memory, server):
    memory.remember(text="See atlas")
    memory.remember("atlas", "goal", "ship")
    done = pail("maintain", "--apply", code=5)
    assert "stated user mentions atlas" in done.out
    assert "Backlinks" in pail("show", "atlas").out
    server.will(proposes())
    assert pail("maintain").out == ""
    pail("show", "nobody", "-e", code=1)


def test_a_chat_that_is_killed_still_knows(pail, store, server):
    server.will(calls("remember", {"subject": "user", "predicate": "lives_in", "value": "Oslo"}), HANG)
    with started(store, "chat") as process:
        process.stdin.write(b"I live in Oslo\n")
        process.stdin.flush()
        assert server.hanging.wait(60)
        process.kill()
        assert b'-> remember {"subject":"user"' in process.stdout.read()
    server.will(calls("recall", "{broken"), calls("recall", {"predicate": "lives_in"}), says("In \x1b[2JOslo."))
    done = pail("chat", stdin="Where do I live?\n")
    assert done.out.endswith("In \\x1b[2JOslo.\n")
    system, *_, error, _, result = server.sent[-1].body["messages"]
    assert "Oslo" in system["content"] and "Oslo" in result["content"] and "Error" in error["content"]


def test_chat_with_anthropic_sends_no_credential(pail, memory, server):
    memory.remember("user", "note", f"key {TOKEN}", allow_secret=True)
    use = {"type": "tool_use", "id": "t1", "name": "recall", "input": {"subject": "user"}}
    server.will(anthropic_says(use, stop_reason="tool_use"), anthropic_says("A key."))
    done = pail("chat", "--json", "--model", "anthropic:claude", stdin=f"What is there?\nuse {TOKEN}\n", code=3)
    assert [json.loads(line)["type"] for line in done.out.splitlines()] == ["call", "answer"]
    assert server.sent[-1].body["messages"][-1]["content"][0]["tool_use_id"] == "t1"
    assert TOKEN[:20] not in json.dumps([sent.body for sent in server.sent])


def test_the_first_person_is_the_notes_subject(memory, server):
    server.will(proposes(statement("diet", "vegan", subject="I")))
    assert [fact["subject"] for fact in read(memory, subject="ana").facts] == ["ana"]
