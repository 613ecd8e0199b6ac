"""The tools in a loop of one's own: the examples of the Python guide, against a scripted client."""

import json
import re
from types import SimpleNamespace

import pytest
from pydantic import BaseModel, ConfigDict

from pail import Memory, Tools
from tests.conftest import ROOT

_, OPENAI, ANTHROPIC = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
CALLS = [("memory_add", {"predicate": "lives_in", "value": "Oslo"}), ("memory_query", {"question": "home city"})]


class Sent(BaseModel):
    """Both SDKs give pydantic objects."""

    model_config = ConfigDict(extra="allow")


def run(example, replies):
    requests, remaining = [], iter(replies)
    endpoint = SimpleNamespace(create=lambda **request: requests.append(request) or next(remaining))
    client = SimpleNamespace(messages=endpoint, chat=SimpleNamespace(completions=endpoint))
    exec(example, {"client": client, "model": "m", "messages": [{"role": "user", "content": "I live in Oslo"}]})
    assert len(requests) == len(replies) and [belief.value for belief in Memory().recall()] == ["Oslo"]
    return requests[-1]


def test_the_openai_loop():
    calls = [Sent(id=name, function={"name": name, "arguments": json.dumps(given)}) for name, given in CALLS]
    request = run(OPENAI, [Sent(choices=[Sent(message=Sent(tool_calls=some))]) for some in (calls, None)])
    assert {(one["type"], *one["function"]) for one in request["tools"]} == {
        ("function", "name", "description", "parameters")
    }
    last = request["messages"][-1]
    assert (last["role"], last["tool_call_id"]) == ("tool", "memory_query") and "lives_in: Oslo" in last["content"]


def test_the_anthropic_loop():
    blocks = [Sent(type="text"), *(Sent(type="tool_use", id=name, name=name, input=given) for name, given in CALLS)]
    request = run(ANTHROPIC, [Sent(stop_reason="tool_use", content=blocks), Sent(stop_reason="end_turn")])
    assert {tuple(one) for one in request["tools"]} == {("name", "description", "input_schema")}
    last = request["messages"][-1]["content"][-1]
    assert (last["type"], last["tool_use_id"], last["is_error"]) == ("tool_result", "memory_query", False)
    assert "lives_in: Oslo" in last["content"]


@pytest.mark.parametrize("arguments", ['{"text": ', "[1]", "", None, {"txet": "Hello"}])
def test_a_bad_call_is_a_reply(store, arguments):
    block = Tools(store, typed=True).answer({"id": "1", "name": "remember", "input": arguments})
    assert block["is_error"] and block["content"].endswith("Nothing was changed.")


def test_a_warning_reaches_the_model_and_the_caller(store, warnings):
    tools = Tools(store, agent="coder", on_warning=warnings.append)
    assert "pet is undeclared" in tools.call("memory_add", {"predicate": "pet", "value": "cat"})
    assert len(warnings) == 1 and tools.memory.recall()[0].agent == "coder"
    assert "read-only" in Tools(store, read_only=True).call("memory_add", {"content": "Hello"})
