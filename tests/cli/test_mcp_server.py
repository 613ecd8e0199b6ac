"""A real `pail mcp` process, driven by the official client and by raw lines."""

import json
import os
import signal
import subprocess
import sys
import time

import anyio
import pytest
from mcp import Client, StdioServerParameters

from pail import Memory
from tests.scripted_model import Answer, ScriptedModel, proposes, statement

TIMEOUT_S = 120
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
OPENING = [{"id": "hello", "method": "initialize", "params": HELLO}, {"method": "notifications/initialized"}]


def connect(store, *flags, **options):
    arguments = ["-m", "pail", "mcp", "--store", str(store), *flags]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    return Client(server, read_timeout_seconds=TIMEOUT_S, **options)


async def say(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    return result.content[0].text


async def described(client):
    return (await client.list_tools()).tools[0].description


def lines(*messages):
    encoded = (m if isinstance(m, bytes) else json.dumps({"jsonrpc": "2.0", **m}).encode() for m in messages)
    return b"".join(line + b"\n" for line in encoded)


def call(number, tool, **arguments):
    return {"id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_add_correct_query_and_forget_with_20_calls_in_flight_and_a_writer_beside(store, memory, pail, mode):
    memory.remember("task", "goal", "ship the walrus")

    def write_beside():
        for number in range(3):
            pail("remember", "cli", "likes", f"shell{number}")

    async def session():
        async with connect(store, mode=mode) as client:
            assert "ship the walrus" in client.instructions and "ship the walrus" in await described(client)

            async def life(number):
                fact = {"subject": f"person{number}", "predicate": "lives_in"}
                await say(client, "memory_add", **fact, value="Lima")
                await say(client, "memory_add", content=f"Nickname{number} is a note")
                await say(client, "memory_update", True, instruction=f"person{number} moved")
                await say(client, "memory_update", **fact, value="Oslo")
                assert "Oslo (was Lima" in await say(client, "memory_query", question=f"person{number}")
                if number % 2:
                    await say(client, "memory_update", **fact, forget=True)

            async with anyio.create_task_group() as tasks:
                tasks.start_soon(anyio.to_thread.run_sync, write_beside)
                for number in range(20):
                    tasks.start_soon(life, number)
            assert "shell2" in await say(client, "memory_query", question="shell2")

    anyio.run(session)
    assert {belief.subject for belief in memory.list(value="Oslo")} == {f"person{n}" for n in range(0, 20, 2)}
    assert (len(memory.recall(predicate="note")), len(memory.recall(subject="cli"))) == (20, 3)
    assert all(finding.severity != "error" for finding in memory.lint())


@pytest.mark.parametrize("flags", [[], ["--with-hooks"]])
def test_no_write_changes_the_tools_and_with_hooks_they_are_small_and_hold_no_memory(store, memory, flags):
    memory.remember("user", "lives_in", "Oslo")
    heard = []

    async def on_message(message):
        heard.append(message)

    async def session():
        async with connect(store, *flags, mode="legacy", message_handler=on_message) as client:
            before = (await client.list_tools()).model_dump(by_alias=True, exclude_none=True)["tools"]
            for number in range(25):
                await say(client, "memory_add", predicate=f"topic_{number}", value=number)
            assert (await client.list_tools()).model_dump(by_alias=True, exclude_none=True)["tools"] == before
            return json.dumps(before, separators=(",", ":")) + client.instructions

    text = anyio.run(session)
    assert not heard and ("Oslo" in text) == (not flags)
    assert not flags or len(text) <= 4000


def test_each_malformed_request_gets_an_error_and_each_call_its_answer_though_stdin_ends(pail):
    malformed = [
        b"not json",
        b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "\xff"}}',
        b"[" * 100_000,
        b"[]",
        {"id": 2},
        {"id": 3, "method": 7},
        {"id": 4, "method": "no/such"},
        {"id": 5, "method": "tools/call", "params": {"name": "memory_add", "arguments": "text"}},
        {"id": 6, "method": "tools/call", "params": {"name": "memory_add", "arguments": {"content": "\ud800"}}},
        {"id": None, "method": "tools/list"},
    ]
    calls = [call(7, "memory_add", content="Đà Nẵng 🎉"), call(8, "memory_query", subject="user")]
    done = pail("mcp", stdin=lines(*OPENING, *malformed, b"", *calls), env={"LC_ALL": "C"})
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert sum("error" in reply for reply in replies) == len(malformed) == len(replies) - 3
    assert {reply["id"] for reply in replies} == {"hello", None, *range(1, 9)}
    assert replies[-1]["id"] == 8 and "Đà Nẵng 🎉" in replies[-1]["result"]["content"][0]["text"]


def test_initialize_on_a_directory_loads_no_model_and_no_s3_library(pail, memory):
    memory.remember("task", "goal", "ship the walrus")
    done = pail("mcp", stdin=lines(*OPENING), env={"PYTHONPROFILEIMPORTTIME": "1", "PAIL_EMBEDDER": ""})
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    heavy = {"s3fs", "fsspec", "obstore", "botocore", "onnxruntime", "tokenizers", "numpy", "usearch"}
    assert "mcp" in imported and not imported & heavy
    assert "pail.store.exchange.importing" not in imported
    assert "walrus" in json.loads(done.out)["result"]["instructions"]


def instructions(location, wait_s):
    program = (
        f"import pail.cli.mcp.server as s; s.MAX_WAIT_FOR_BUCKET_S = {wait_s}; import pail.__main__ as m; m.main()"
    )
    command = [sys.executable, "-c", program, "mcp", "--store", location]
    done = subprocess.run(command, input=lines(*OPENING), capture_output=True, timeout=TIMEOUT_S, check=True)
    return json.loads(done.stdout)["result"]["instructions"]


def test_the_instructions_have_the_brief_of_a_bucket_unless_it_is_slow(bucket_url, proxy):
    Memory.init(bucket_url).remember("task", "goal", "ship the walrus")
    assert "ship the walrus" in instructions(bucket_url, TIMEOUT_S)
    proxy.interfere = lambda method, path: time.sleep(0.5)
    assert "still being read" in instructions(bucket_url, 0.1)


def test_the_first_list_of_tools_has_the_brief(pail, location):
    Memory.init(location).remember("task", "goal", "ship the walrus")
    done = pail("mcp", "--store", location, stdin=lines(*OPENING, {"id": 1, "method": "tools/list"}))
    assert "ship the walrus" in json.loads(done.stdout.splitlines()[1])["result"]["tools"][0]["description"]


def test_a_mistyped_store_stops_the_server_and_creates_nothing(pail, tmp_path):
    done = pail("mcp", "--store", tmp_path / "typo", stdin=lines(*OPENING), code=4)
    assert str(tmp_path / "typo") in done.err and not done.out and not (tmp_path / "typo").exists()


def test_an_interrupt_ends_it_while_stdin_is_open(store):
    command = [sys.executable, "-m", "pail", "mcp", "--store", store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        server.stdin.write(lines(*OPENING))
        server.stdin.flush()
        assert b"serverInfo" in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert (server.wait(TIMEOUT_S), server.stderr.read()) == (130, b"")


def test_with_a_model_plain_sentences_become_facts_and_corrections(store, memory):
    async def session(model):
        async with connect(store, "--model", "tiny", "--model-url", model.url) as client:
            model.will(proposes(statement("deployment_target", "Fly.io"), statement("allergic_to", "kiwi")))
            text = "We deploy on Fly.io, and I am allergic to kiwi."
            assert "deployment_target: Fly.io" in await say(client, "memory_add", content=text)
            model.will(proposes(statement("deployment_target", "GKE")))
            assert "GKE (replaced Fly.io)" in await say(client, "memory_update", instruction="We moved to GKE.")
            model.will(proposes(statement("allergic_to", "kiwi", op="retract")))
            assert "Forgot" in await say(client, "memory_update", instruction="Forget the kiwi allergy.")
            assert not memory.recall(predicate="allergic_to")

            model.will(proposes())
            assert "No memory was corrected" in await say(client, "memory_update", True, instruction="Fix that.")
            model.will(Answer({"error": "no such model"}, 400))
            failure = await say(client, "memory_update", True, instruction="Now on AWS.")
            assert "stored as a note" in failure and "with id" not in failure

    with ScriptedModel() as model:
        anyio.run(session, model)
    assert [belief.value for belief in memory.list() if belief.predicate != "note"] == ["GKE"]
