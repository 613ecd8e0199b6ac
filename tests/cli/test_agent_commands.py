"""`pail brief`, `pail pending` and `pail agent`."""

import signal
import subprocess
import sys

from pail import Memory

_WORKER = """
import os, signal, sys, pail
memory = pail.Memory(sys.argv[1], agent="worker")
memory.remember("migration", "goal", "Move the API to GKE")
for step in range(3):
    memory.remember("migration", "progress", f"{step} services moved")
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_killed_agent_resumes_from_its_brief(pail, location, tmp_path):
    Memory.init(location)
    assert subprocess.run([sys.executable, "-c", _WORKER, location]).returncode == -signal.SIGKILL
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "new machine")}
    heading, goal, progress, *_ = pail(
        "brief", "--store", location, "--agent", "worker", env=elsewhere
    ).out.splitlines()
    assert (
        heading.startswith("## Task migration")
        and goal.endswith("goal: Move the API to GKE")
        and progress.endswith("2 services moved")
    )


def test_a_brief_as_json(pail, memory):
    fact = memory.remember("user", "likes", "tea")
    [brief] = pail.json("brief", "-5 tea", "--budget", 80)
    assert brief["ids"] == [fact.id] and "likes: tea" in brief["text"] and brief["tokens"] <= 80
    assert pail.error("brief", "--budget", 0, code=2)["code"] == "usage"


def test_a_guess_waits_for_approval(pail, memory):
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "lives_in", "Bergen", source="agent_inferred")
    proposed = memory.remember("user", "likes", "tea", pending=True, meta={"reason": "ordered it twice"})
    _, guess, proposal = pail("pending", "list").out.splitlines()
    assert "Oslo" in guess and "ordered it twice" in proposal
    assert "accepted user lives_in Bergen (was Oslo)" in pail("pending", "accept", guess.split()[0]).out
    assert pail.json("pending", "reject", proposed.id)[0]["verdict"] == "rejected"
    assert pail.error("pending", "accept", proposed.id)["code"] == "not_pending"
    assert pail("pending", "list", "-e", code=1).out == ""
    assert [belief.value for belief in memory.list()] == ["Bergen"]


def test_remove_and_prune(pail, store):
    bob = Memory(store, agent="bob")
    bob.remember("user", "likes", "tea")
    assert pail.error("agent", "remove", "shared")["code"] == "bad_agent"
    pail("agent", "remove", "bob")
    listed = [(each["agent"], each["status"]) for each in pail.json("agent", "list")]
    assert listed == [("shared", "active"), ("bob", "orphaned")]
    assert pail("agent", "prune", "--dry-run").out == "would erase 1 record of bob\n" and bob.recall()
    assert pail("agent", "prune").out == "erased 1 record of bob\n" and not bob.recall()
