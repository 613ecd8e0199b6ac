"""Each server here refuses what its provider's documentation says that it refuses."""

import hashlib
import json

import pytest

from tests.scripted_model import Answer, ScriptedModel, anthropic_says, calls, proposes, refuses, says, statement

FACT = {"subject": "user", "predicate": "lives_in", "value": "Oslo"}
TWO_MESSAGES = "I live in Oslo\nWhere do I live?\n"


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel() as server:
        monkeypatch.setenv("PAIL_MODEL_URL", server.url)
        yield server


def test_anthropic_binds_thinking_to_all_that_came_before(pail, server):
    def signature(body, messages):
        return hashlib.sha256(json.dumps([body["system"], body["tools"], messages]).encode()).hexdigest()

    def rule(body):
        messages = body["messages"]
        for place, message in enumerate(messages):
            for block in message["content"] if message["role"] == "assistant" else ():
                if block["type"] == "thinking" and block["signature"] != signature(body, messages[:place]):
                    return refuses("The block is bound to a different conversation")
        thinking = {"type": "thinking", "thinking": "", "signature": signature(body, messages)}
        if isinstance(messages[-1]["content"], str):
            use = {"type": "tool_use", "id": f"t{len(messages)}", "name": "remember", "input": FACT}
            return anthropic_says(thinking, use, stop_reason="tool_use")
        if messages[-2]["content"][0]["type"] != "thinking":
            return refuses("a final assistant message must start with a thinking block")
        return anthropic_says(thinking, "Oslo.")

    server.rule = rule
    assert pail("chat", "--model", "anthropic:claude", stdin=TWO_MESSAGES).out.count("Oslo.\n") == 2
    assert server.sent[0].body["system"] != server.sent[-1].body["system"]


def test_openai_takes_tools_only_without_reasoning(pail, memory, server):
    def rule(body):
        if "tools" in body and body.get("reasoning_effort") != "none":
            return refuses("Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.")

    server.rule = rule
    server.will(calls("remember", FACT), says("Noted."), says("Oslo."))
    assert pail("chat", stdin=TWO_MESSAGES).out.endswith("Oslo.\n")
    assert len(server.sent) == 4


def test_a_model_that_refuses_both_ways_is_not_asked_for_ever(pail, server):
    server.rule = lambda body: refuses("reasoning_effort does not support 'none' with this model")
    assert "reasoning_effort" in pail("chat", stdin="Hello\n", code=5).err
    assert len(server.sent) == 2


def test_openai_reports_a_cut_off_as_a_bad_request(memory, server):
    cut_off = refuses("Could not finish the message because max_tokens or model output limit was reached.")
    server.rule = lambda body: cut_off if body["max_tokens"] < 5000 else proposes(statement("diet", "vegan"))
    assert len(memory.extract("I'm vegan").facts) == 1


@pytest.mark.parametrize(
    ("of_message", "of_call"),
    [({"reasoning_content": "hm"}, {}), ({}, {"extra_content": {"google": {"thought_signature": "c2ln"}}})],
    ids=["deepseek", "gemini"],
)
def test_reasoning_goes_back_with_its_tool_call(pail, server, of_message, of_call):
    def rule(body):
        for message in body["messages"]:
            for call in message.get("tool_calls", ()):
                if message | of_message != message or call | of_call != call:
                    return refuses("the reasoning must be passed back to the API")

    server.rule = rule
    call = {"id": "c1", "type": "function", "function": {"name": "remember", "arguments": json.dumps(FACT)}, **of_call}
    server.will(says(None, "tool_calls", tool_calls=[call], **of_message), says("Noted."), says("Oslo."))
    assert pail("chat", stdin=TWO_MESSAGES).out.endswith("Oslo.\n")


def test_deepseek_takes_no_schema(memory, server):
    def rule(body):
        if body["response_format"] != {"type": "json_object"}:
            return refuses("This response_format type is unavailable now")

    server.rule = rule
    server.will(proposes(statement("diet", "vegan")))
    assert len(memory.extract("I'm vegan").facts) == 1


def ollama_says(content="", **message):
    return Answer({"message": {"role": "assistant", "content": content, **message}, "done_reason": "stop"})


@pytest.mark.parametrize("loaded_tokens", [None, 4096, 50_000])
def test_ollama_is_given_a_context_that_holds_the_chat(pail, memory, server, loaded_tokens):
    def rule(body):
        arguments = [call["function"]["arguments"] for one in body["messages"] for call in one.get("tool_calls", ())]
        if not all(isinstance(one, dict) for one in arguments):
            return Answer({"error": "cannot unmarshal string into arguments"}, 400)
        if len(json.dumps(body)) // 4 + body["options"]["num_predict"] > body["options"]["num_ctx"]:
            return ollama_says("What was the question?")

    server.rule = rule
    server.pages["/api/ps"] = {
        "models": [{"name": "small:latest", "context_length": loaded_tokens}] * bool(loaded_tokens)
    }
    server.will(ollama_says(tool_calls=[{"function": {"name": "remember", "arguments": FACT}}]))
    server.will(ollama_says("Noted."), ollama_says("Oslo."))
    assert pail("chat", "--model", "small", stdin=TWO_MESSAGES).out.endswith("Oslo.\n")
    assert {(sent.path, sent.body["truncate"], sent.body["stream"]) for sent in server.sent} == {
        ("/api/chat", False, False)
    }
    assert (server.sent[0].body["options"]["num_ctx"] == 50_000) == (loaded_tokens == 50_000)
    server.will(ollama_says(json.dumps({"statements": [statement("diet", "vegan")]})))
    assert len(memory.extract("I'm vegan", model="small").facts) == 1
    assert "statements" in server.sent[-1].body["format"]["properties"]
