import sys
import tomllib

import click
import pytest
from packaging.requirements import Requirement

from pail import Refused
from pail.cli import main
from tests.conftest import ROOT

# What a command needs beside the number.
ARGUMENTS = {"recall": [[], ["tea"]], "why": [["likes(user, tea)"]], "remember": [["A note"]], "forget": [["--all"]]}
NUMBER_OPTIONS = [
    (name, *arguments, option.opts[-1])
    for name in main.COMMANDS
    for option in main.pail.get_command(None, name).params
    if name != "hook" and isinstance(option.type, click.types.IntParamType | click.types.FloatParamType)
    for arguments in ARGUMENTS.get(name, [[]])
]


@pytest.mark.parametrize("line", NUMBER_OPTIONS, ids=" ".join)
def test_a_number_of_twenty_digits_is_refused(pail, memory, line):
    memory.remember("user", "likes", "tea")
    assert pail(*line, "9" * 20, code=None).returncode in (2, 3)


def test_the_largest_count_works_and_the_next_is_refused(memory, endpoint):
    memory.remember(text="Green tea")
    memory.compact(full=True)
    memory.remember(text="Black tea")
    for read in (
        lambda count: memory.recall(limit=count),
        lambda count: memory.recall("tea", limit=count),
        lambda count: memory.bearing_on("black tea or green tea?", limit=count),
        lambda count: memory.log(limit=count),
        lambda count: memory.brief("tea", budget=count).ids,
    ):
        assert len(read(sys.maxsize)) == len(read(1000)) > 0
        with pytest.raises(Refused, match="too large"):
            read(sys.maxsize + 1)


def test_the_help_has_the_core_first_and_lists_a_command_that_no_group_names(monkeypatch):
    monkeypatch.delitem(main.GROUPS, "Help")
    page = main.pail.get_help(click.Context(main.pail)).partition("Core commands:")[2]
    listed = [line.split()[0] for line in page.splitlines() if line[:2] == "  " and line[2] != " "]
    assert " ".join(listed[:9]) == "init remember recall list history forget lint compact sync"
    assert sorted(listed) == sorted(main.COMMANDS)
    assert "\n  man " in page.partition("Other commands:")[2]


@pytest.mark.parametrize("line", ["--odd hook codex", "--store x hook nobody", "hook codex --deadline nan", "hook"])
def test_no_wrong_line_makes_a_hook_fail(pail, line):
    assert pail(*line.split()).err.startswith(("pail: ", "Usage"))


@pytest.mark.parametrize(("machine", "is_held_back"), [("x86_64", True), ("arm64", False)])
def test_only_an_intel_mac_gets_the_last_cryptography_with_a_wheel_for_it(machine, is_held_back):
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    [need] = (one for one in needs if one.name == "cryptography")
    assert need.marker.evaluate({"sys_platform": "darwin", "platform_machine": machine}) == is_held_back
    assert "48.0.1" in need.specifier and "49.0.0" not in need.specifier
