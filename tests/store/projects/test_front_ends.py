"""Projects on the command line and in the tools."""

import json
import subprocess
import sys

import pytest

from pail import Tools


def pail(folder, *words):
    done = subprocess.run([sys.executable, "-m", "pail", *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_commands_say_the_store_and_keep_the_columns_of_the_shell_formats(switched_on, repository):
    top = repository("api")
    assert pail(top, "remember", "user", "diet", "vegan", "--personal").stdout.endswith("(personal)\n")
    assert json.loads(pail(top, "remember", "ana", "diet", "keto", "--json").stdout)["store"] == "project"
    assert [line.split()[-1] for line in pail(top, "recall").stdout.splitlines()] == ["STORE", "project", "personal"]
    assert pail(top, "--personal", "list", "--format", "tsv").stdout.count("\t") == 5
    assert "(personal)" in pail(top, "--personal", "forget", "user", "--all").stdout


def test_the_notice_of_a_cloned_store_goes_to_stderr(repository, git, tmp_path):
    pail(top := repository("api"), "init", "--project")
    git(top, "add", "-A"), git(top, "commit", "-m", "memory"), git(tmp_path, "clone", "api", "clone")
    done = pail(tmp_path / "clone", "recall", "--json")
    assert done.stdout == "" and "pail init --project" in done.stderr


@pytest.mark.parametrize(("add", "ask"), [("memory_add", "memory_query"), ("remember", "recall")])
def test_tools_take_personal_and_say_the_store(switched_on, repository, monkeypatch, add, ask):
    monkeypatch.chdir(repository("api"))
    tools, fact = Tools(typed=add == "remember"), {"subject": "user", "predicate": "diet"}
    assert "vegan (personal)" in tools.call(add, {**fact, "value": "vegan", "personal": True})
    assert "keto (project)" in tools.call(add, {**fact, "subject": "ana", "value": "keto"})
    lines = tools.call(ask, {"predicate": "diet"}).splitlines()
    assert sorted(line.split()[-1] for line in lines) == ["personal)", "project)"]
    end = ("forget", {"all": True}) if add == "remember" else ("memory_update", {"forget": True})
    assert "vegan (personal)" in tools.call(end[0], {**fact, **end[1], "personal": True})


def test_lint_names_the_command_that_moves_a_fact_out_and_other_writes_say_where_they_went(repository, monkeypatch):
    pail(top := repository("api"), "init", "--project")
    pail(top, "remember", "user", "diet", "vegan", "--project")
    assert "pail lint --move-out" in pail(top, "lint", "--json").stdout
    assert "moved" in pail(top, "lint", "--move-out").stdout
    monkeypatch.setenv("VISUAL", "sed -i s/vegan/keto/")
    assert pail(top, "edit").stdout == "replaced user diet keto (was vegan) (private)\n"
    pail(top, "remember", "user", "lives_in", "Oslo")
    assert pail(top, "rename", "subject", "user", "ana").stdout.endswith("(private, personal)\n")
