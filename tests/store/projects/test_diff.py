"""`pail diff`, between times and between git revisions."""

import json

import pytest

from pail import Memory, Refused
from pail.store.system import clock
from tests.store.projects.test_front_ends import pail


def said(changes):
    return {(one.change, one.belief.value if one.belief else one.name, one.author) for one in changes}


@pytest.fixture
def team(repository, inside):
    return inside(repository("api"), project=True)


@pytest.fixture
def commit(git, tmp_path):
    def by(author):
        git(tmp_path / "api", "add", "-A")
        git(tmp_path / "api", "commit", "-m", "memory", f"--author={author} <a@example.com>")

    return by


def test_between_times_only_the_net_change_shows(memory):
    memory.remember("user", "lives_in", "Oslo")
    vim, wrong = memory.remember("user", "prefers_editor", "vim"), memory.remember(text="A mistake")
    start = clock.now()
    memory.remember("user", "lives_in", "Rome"), memory.remember("user", "lives_in", "Bergen")
    memory.pin(vim.id), memory.undo(wrong.write)
    end = clock.now()
    memory.remember("user", "diet", "vegan", until="+1d")
    expected = [("ended", "Oslo"), ("began", "Bergen"), ("pinned", "vim"), ("ended", "A mistake")]
    assert said(memory.diff(start, end)) == {(*one, None) for one in expected}
    assert said(memory.diff(end)) == {("began", "vegan", None)}
    assert said(memory.diff(clock.now(), "+2d")) == {("ended", "vegan", None)}
    with pytest.raises(Refused, match="before it starts"):
        memory.diff(end, start)


def test_a_pull_request_that_forgets_a_rule_is_readable(team, commit, git, tmp_path):
    rule = team.remember(text="Never push to main", pin=True)
    team.remember("api", "goal", "ship")
    wrong = team.remember(text="A mistake")
    (datalog,) = team.rules_add("aims(X) :- goal(X, Y).")
    commit("Ana"), git(top := tmp_path / "api", "switch", "-c", "feature")
    team.forget(id=rule.id), team.rules_remove(datalog.name), commit("Bo")
    team.remember(text="Use `make`\n# @all <img>"), commit("Åse")
    team.undo(wrong.write), commit("Di")
    team.compact(), commit("Cy")
    assert said(team.diff("main..feature")) == {
        ("ended", "Never push to main", "Bo"),
        ("unpinned", "Never push to main", "Bo"),
        ("ended", datalog.name, "Bo"),
        ("began", "Use `make`\n# @all <img>", "Åse"),
        ("ended", "A mistake", "Di"),
    }
    assert "ended note Never push to main (by Bo)\n" in pail(top, "diff", "main..").stdout
    markdown = pail(top, "diff", "main...feature", "--markdown").stdout
    assert "- began note `` Use `make`\\n# @all <img> `` (by `Åse`)\n" in markdown
    lines = pail(top, "diff", "main..feature", "--json").stdout.splitlines()
    assert list(map(json.loads, lines)) == [one.as_dict() for one in team.diff("main..feature")]


def test_three_dots_leave_out_what_main_did_and_a_deleted_file_shows(team, commit, git, tmp_path, warnings):
    commit("Ana"), team.remember(text="Old"), commit("Ana")
    top = tmp_path / "api"
    git(top, "switch", "-c", "feature"), git(top, "revert", "-n", "HEAD"), commit("Bo"), git(top, "switch", "main")
    team.remember(text="New"), commit("Cy")
    assert said(team.diff("main...feature")) == {("ended", "Old", "Bo")} and not warnings
    assert said(team.diff("main..feature")) == {("ended", "Old", "Bo"), ("ended", "New", "Cy")}
    assert "main...feature" in warnings[0]


def test_git_runs_no_program_that_the_repository_names(team, commit, git, tmp_path):
    commit("Ana"), team.remember(text="New")
    (top := tmp_path / "api").joinpath(".gitattributes").write_text("* diff=own\n")
    commit("Bo")
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o700)
    for name in ("core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "gpg.program"):
        git(top, "config", name, program)
    assert said(team.diff("HEAD~1..HEAD")) == {("began", "New", "Bo")}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("span", ["main..nowhere", "--output=x..main", "^main..main", "HEAD~1..HEAD~1", "a..b..c"])
def test_a_bad_range_is_refused(team, commit, span):
    commit("Ana")
    with pytest.raises(Refused) as raised:
        team.diff(span)
    assert raised.value.code == "bad_revision"


def test_a_named_store_has_no_revisions(team, store):
    with pytest.raises(Refused, match="only a team's"):
        Memory(store).diff("main..main")


def test_a_note_that_lost_a_part_shows_what_is_left(memory):
    memory.remember("user", "lives_in", "Oslo", evidence="I live in Oslo. My bike is red.")
    start = clock.now()
    memory.remember("user", "lives_in", "Rome")
    notes = {(one.change, one.belief.value) for one in memory.diff(start) if one.belief.predicate == "note"}
    assert notes == {("ended", "I live in Oslo. My bike is red."), ("began", "My bike is red.")}
