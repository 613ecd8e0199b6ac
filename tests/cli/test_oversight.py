"""The log, undo and bulk changes, from a shell and through the tools."""

import json
import os
import signal
import subprocess
import sys

import pytest

from pail import Memory
from tests.cli.test_mcp_tools import caller, toolbox


def test_every_writing_command_gives_the_id_that_the_log_shows(pail, tmp_path):
    (file := tmp_path / "notes.md").write_text("- Rows on Sundays\n")
    writes = []

    def write(*words, **options):
        result = pail.json(*words, **options)[0]
        writes.append(result["write"])
        return result

    write("remember", "ana", "home", "Oslo")
    write("remember", "--batch", "-", stdin='{"text": "hi", "agent": "scout"}')
    write("pending", "accept", write("remember", "ana", "diet", "vegan", "--pending")["id"])
    write("import", file)
    write("edit", "ana", env={"VISUAL": "perl -pi -e s/Oslo/Lima/"})
    write("schema", "set", "visits")
    write("schema", "load", "-", stdin='{"predicate": "owns"}')
    write("schema", "add", "coding")
    write("rules", "add", "-", stdin="r: away(X) :- visits(X, _).")
    write("rules", "remove", "r")
    write("rename", "subject", "ana", "ann")
    write("rename", "predicate", "home", "lives_in")
    write("forget", "ann", "diet", "vegan")
    write("undo", "--last")
    write("forget", "ann", "diet", "vegan", "--purge")
    write("agent", "remove", "scout")
    assert [entry["write"] for entry in pail.json("log", "--all-agents")][::-1] == writes
    assert pail.error("undo", writes[-2])["code"] == "purge_is_final"


def test_the_log_is_for_people_too_and_stored_text_stays_text(pail, memory):
    memory.remember("ana", "lives_in", "Oslo", at="2020-01-01")
    lima = memory.remember("ana", "lives_in", "Lima\n\x1b[2J")
    undone = memory.undo(lima.write)
    lines = pail("log").out.splitlines()
    assert lines[0].startswith(undone.write) and lines[0].endswith(f"shared  undid {lima.write}")
    assert lines[3].endswith(f"(undone by {undone.write})") and lines[5] == "  ended ana lives_in Oslo"
    assert lines[-1] == "  began ana lives_in Oslo (from 2020-01-01)" and len(lines) == 8
    assert "\x1b" not in "".join(lines)
    assert "undone already" in pail("undo", lima.write).err
    pail("undo", code=2)


def test_follow_prints_each_write_as_it_comes_until_interrupted(store, memory):
    first = memory.remember(text="one")
    command = [sys.executable, "-m", "pail", "log", "--follow", "--json", "--store", store]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        try:
            assert json.loads(process.stdout.readline())["write"] == first.write
            second = memory.remember(text="two")
            assert json.loads(process.stdout.readline())["write"] == second.write
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.communicate() == (b"", b"")


def test_a_dry_run_says_what_would_end_once(pail, memory, tmp_path):
    (file := tmp_path / "facts.csv").write_text("subject,predicate,value\nana,diet,vegan\nana,likes,tea\n")
    memory.import_(file, sync=True)
    oslo = memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "timezone", "CET", because=[oslo.id])
    file.write_text("subject,predicate,value\nana,diet,keto\nana,lives_in,Rome\n")
    falls = ["  would end ana lives_in Oslo", "  would end ana timezone CET"]
    assert pail("import", file, "--sync", "--dry-run").out.splitlines() == [
        "would add ana lives_in Rome",
        "would replace ana diet keto (was vegan)",
        "would remove ana likes tea",
        "would store 4 records from csv",
        *falls,
    ]
    row = '{"subject": "ana", "predicate": "lives_in", "value": "Rome"}'
    assert pail("remember", "--batch", "-", "--dry-run", stdin=row).out.splitlines() == ["would store 1 record", *falls]
    assert len(memory.log()) == 3


def test_forget_takes_filters_only_with_all(pail, memory):
    memory.remember("ana", "likes", "tea")
    memory.remember("ana", "likes", "jam", source="agent_inferred")
    memory.remember("ana", "likes", "oats", source="tool_result")
    memory.remember(text="hi", thread="chat")
    pail("forget", "--source", "agent_inferred", code=2)
    pail("forget", "--all", code=2)
    assert pail("forget", "--source", "agent_inferred", "--all").out == "forgot ana likes jam (agent_inferred)\n"
    pail("forget", "--thread", "chat", "--all", "--purge")
    pail("forget", "-s", "ana", "--source", "tool_result", "--all")
    assert pail.values("list") == ["tea"]


@pytest.mark.parametrize("typed", [False, True])
def test_a_tool_undoes_only_what_its_server_wrote(store, memory, typed):
    call, other = caller(toolbox(store, typed=typed)), caller(toolbox(store, typed=typed))
    add, undo, how = ("remember", "undo", {}) if typed else ("memory_add", "memory_update", {"undo": True})
    memory.remember("user", "lives_in", "Oslo")
    call(add, subject="user", predicate="lives_in", value="Lima")
    memory.remember("user", "diet", "vegan")
    assert "was made here" in other(undo, fails=True, **how)
    assert "Holds: " in call(undo, **how)
    call(undo, fails=True, **how)
    assert [belief.value for belief in Memory(store).list()] == ["vegan", "Oslo"]
