"""The HTML page of a project's three memories."""

import subprocess

import pytest

from pail import Memory
from tests.store.exchange.html.test_page_data import data_of


@pytest.fixture
def memory(repository, switched_on, inside):
    inside(folder := repository("Ann's shop"), project=True)
    for flag in ("private", "project", "personal"):
        Memory(**{flag: True}).remember("api", "goal", flag)
        Memory(**{flag: True}).remember("api", "likes", flag, pending=True)
    return inside(folder)


def test_each_row_says_which_memory_it_is_from(memory):
    data = data_of(memory)
    assert {row["value"]: (row["store"], row.get("status")) for row in data["beliefs"]} == {
        "private": ("private", None),
        "project": ("project", "shadowed"),
        "personal": ("personal", "shadowed"),
    }
    assert [one["store"] for one in data["proposals"]] == ["personal", "project", "private"]
    assert [(one["id"], one["store"]) for one in data["changes"][:6]] == [(w.write, w.store) for w in memory.log()[:6]]


def test_the_page_says_which_memories_it_covers(memory, inside, tmp_path):
    private, team = "your private memory of Ann's shop", "the team's project memory of Ann's shop"
    assert data_of(memory)["covers"] == f"{private}, {team} and your personal memory"
    alone = data_of(Memory(project=True))
    assert (alone["covers"], alone["omits"]) == (team, f"It does not cover {private} or your personal memory.")
    assert data_of(inside(tmp_path))["covers"] == "your personal memory"


def test_its_commands_work_from_another_folder(memory, tmp_path):
    data = data_of(memory)
    ids = " ".join(one["id"] for one in data["proposals"])
    subprocess.run(f"{data['command']} pending reject {ids}", shell=True, check=True, cwd=tmp_path)
    assert memory.pending_list() == []
