"""Corrections as people and models make them: the advice in a reply must work when it is followed."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from pail import Memory
from pail.cli.output.tables import print_tables
from pail.store.librarian.models import configured_model
from pail.store.reading.prompt_lines import belief_line
from tests.cli.test_mcp_tools import caller, holding, id_in, toolbox
from tests.conftest import ROOT
from tests.scripted_model import ScriptedModel, proposes, trust


@pytest.fixture
def plain(store):
    return caller(toolbox(store))


def follow(call, reply):
    """Make the last call that a reply spells out."""
    tool, arguments = re.findall(r"(\w+) (\{.*\})$", reply, re.MULTILINE)[-1]
    return call(tool, **json.loads(arguments))


def paste(output, label):
    command = output.split(label)[1].splitlines()[0]
    script = f'pail() {{ {shlex.quote(sys.executable)} -m pail "$@"; }}; {command}'
    subprocess.run(["bash", "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--thread", "ops"]], ids=str)
def test_the_printed_command_finishes_the_job(pail, store, flags):
    memory, text = Memory(store, agent="a"), "-We deploy to GKE, it's $HOME `now`\n\\o/"
    memory.remember(text="We deploy to Fly.io")
    paste(pail("--store", store, "--agent", "a", "remember", "--check", *flags, "--", text).out, "if so: ")
    assert [(belief.value, belief.before) for belief in memory.list()] == [(text, ["We deploy to Fly.io"])]


def test_the_printed_command_keeps_both(pail, memory, store):
    memory.remember("user", "child", "Isla Rose")
    paste(pail("--store", store, "remember", "user", "child", "Finn").out, "to keep both: ")
    assert holding(memory) == ["Finn", "Isla Rose"]


@pytest.mark.parametrize("tool", ["memory_add", "remember"])
def test_a_reply_gives_the_call_that_keeps_both(store, memory, tool):
    call = caller(toolbox(store, typed=tool == "remember"))
    call(tool, subject="user", predicate="child", value="Isla")
    reply = call(tool, subject="user", predicate="child", value="Finn")
    assert "pail schema" not in reply
    follow(call, reply)
    assert holding(memory) == ["Finn", "Isla"]


@pytest.mark.parametrize(("tool", "field"), [("memory_add", "content"), ("remember", "text")])
def test_a_write_nominates_with_the_call_that_replaces(store, memory, tool, field):
    call = caller(toolbox(store, typed=tool == "remember"))
    call(tool, **{field: "We deploy to Fly.io"})
    follow(call, call(tool, **{field: "We deploy to GKE"}))
    assert holding(memory) == ["We deploy to GKE"]


def test_a_plain_update_answers_with_the_exact_call(plain, memory):
    plain("memory_add", content="We deploy to Fly.io")
    follow(plain, plain("memory_update", True, instruction="We deploy to GKE"))
    assert [(b.value, b.before) for b in memory.list()] == [("We deploy to GKE", ["We deploy to Fly.io"])]


def test_the_allergy_is_still_found_after_the_move(plain):
    said = "I live in Leeds and my son is allergic to penicillin"
    plain("memory_add", content=said, predicate="lives_in", value="Leeds")
    assert "Kept from the old note" in plain("memory_add", predicate="lives_in", value="Bristol")
    found = plain("memory_query", question="penicillin")
    assert "allergic to penicillin" in found and "Leeds" not in found


@pytest.mark.parametrize("field", ["instruction", "value"])
def test_a_fact_ends_with_the_note_that_is_updated(plain, memory, field):
    plain("memory_add", content="I love coffee", predicate="likes", value="coffee")
    plain("memory_update", id=id_in(plain("memory_query", predicate="note")), **{field: "I gave up coffee"})
    assert holding(memory) == ["I gave up coffee"]


def test_an_update_never_advises_a_shared_id(store, memory):
    shared = memory.remember(text="We deploy to Fly.io")
    call = caller(toolbox(store, agent="a", with_shared=True))
    reply = call("memory_update", True, instruction="We deploy to GKE")
    assert '"id"' not in reply and "memory_add" in reply
    assert "shared memory" in call("memory_update", True, id=shared.id, instruction="We deploy to GKE")
    call("memory_add", content="We deploy to GKE")
    follow(call, call("memory_update", True, instruction="We deploy to Render"))
    assert holding(Memory(store, agent="a")) == ["We deploy to Render"]


def test_pending_list_says_where_proposals_wait(pail, store):
    agent = Memory(store, agent="a", on_warning=lambda message: None)
    agent.remember("user", "live_in", "Oslo")
    pail("maintain")
    assert agent.pending_list()
    assert "pail --agent a pending list" in pail("pending", "list").err
    assert pail("--agent", "b", "pending", "list").err == "pail: nothing waits for review\n"


def test_empty_arguments_are_absent_and_a_limit_may_be_quoted(plain):
    for drink in ("tea", "mate"):
        assert "user likes" in plain("memory_add", subject="", at="", predicate="likes", value=drink)
    assert len(plain("memory_query", subject="", predicate="likes", limit="1").splitlines()) == 1
    assert "whole number" in plain("memory_query", True, predicate="likes", limit="few")


def test_a_scheduled_write_says_that_it_does_not_hold_yet(plain, memory):
    plain("memory_add", predicate="lives_in", value="Oslo")
    assert plain("memory_update", predicate="lives_in", value="Lima", starts="+7d").startswith("Scheduled")
    assert holding(memory) == ["Oslo"]


@pytest.mark.parametrize("typed", [False, True])
def test_no_schema_has_a_key_beside_any_of(store, typed):
    shapes = [shape for tool in toolbox(store, typed=typed).tools for shape in tool.schema["properties"].values()]
    unions = [shape for shape in shapes if "anyOf" in shape]
    assert unions and all(list(shape) == ["anyOf"] for shape in unions)


def test_a_hyphen_reads_the_query_from_stdin(pail, memory):
    memory.remember(text="Allergic to kiwi")
    assert pail.values("recall", "-", stdin="\ufeffkiwi\r\n") == ["Allergic to kiwi"]
    assert pail("brief", "-", stdin="kiwi\n").out == pail("brief", "kiwi").out


def test_the_newer_mark_is_shown_only_when_present(memory, capfd):
    memory.remember(text="We deploy to Fly.io")
    [belief] = memory.list()
    for newer in (None, "0123456789abcdef0123"):
        belief.newer, belief.later = newer, [newer] if newer else []
        print_tables([belief.as_dict()], ["value", "newer"])
        sys.stdout.flush()
        assert ("NEWER" in capfd.readouterr().out) == bool(newer)
        assert ("newer value [0123456789]" in belief_line(belief, "shared", 50).text(50)) == bool(newer)


def test_the_guide_prints_what_it_shows(pail):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / "corrections.md").read_text(), re.DOTALL)
    steps = [step.partition("\n") for step in re.split(r"^\$ pail ", "".join(blocks), flags=re.MULTILINE)[1:]]
    assert steps
    for command, _, shown in steps:
        printed = pail(*shlex.split(command)).out
        assert not shown or sorted(printed.splitlines()) == sorted(shown.splitlines()), command


@pytest.mark.parametrize(("trusted", "ends"), [("tiny", True), ("other", False)])
def test_a_plain_update_between_notes_is_settled_by_the_judge(store, memory, trusted, ends):
    old, new = "The standup is at nine", "The standup is at ten now"
    memory.remember(text=old)
    trust(trusted)
    with ScriptedModel() as server:
        server.rule, server.topic = lambda body: proposes(), "standup"
        server.will_judge("at nine")
        call = caller(toolbox(store, model=configured_model("tiny", server.url)))
        reply = call("memory_update", instruction=new, fails=not ends)
    assert ("Forgot" if ends else "Not applied: ending") in reply
    assert set(holding(memory)) == ({new} if ends else {old, new})
