"""Man pages and completions, in the programs that read them, and the examples in the docs."""

import os
import re
import select
import shutil
import subprocess
import sys

import pytest

from pail.cli.main import COMMANDS
from pail.cli.reference.pages import command_pages, format_page
from pail.cli.reference.shells import SCRIPTS
from pail.cli.reference.tree import command_tree
from tests.conftest import ROOT

SHELL_TIMEOUT_S = 60


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def shell(script, **env):
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["sh", "-ec", script], env={**os.environ, "PATH": path, **env}, capture_output=True, text=True
    )
    assert done.returncode == 0, (script, done.stderr)
    return done.stdout


def example_in_format_page(start):
    blocks = re.findall(r"^\.nf\n(.*?)^\.fi", format_page(), re.MULTILINE | re.DOTALL)
    return next(block for block in blocks if block.startswith(start)).replace(r"\-", "-").replace(r"\(aq", "'")


def test_the_shell_snippet_writes_a_fact_and_the_zstd_recipe_lists_it(memory, store):
    need("jq", "zstd")
    for city in ("Oslo", 'Đà "Nẵng"'):
        shell(example_in_format_page("mkdir"), S=str(store), city=city)
    (belief,) = memory.recall()
    assert (belief.value, belief.before) == ('Đà "Nẵng"', ["Oslo"])
    memory.compact()
    assert memory.recall() == [belief]
    listed = shell(example_in_format_page("zstd"), S=str(store))
    assert listed == '["user","lives_in","Oslo"]\n["user","lives_in","Đà \\"Nẵng\\""]\n'


def test_the_usage_guide_prints_what_it_shows():
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / "usage.md").read_text(), re.DOTALL)
    steps = [step.partition("\n") for step in re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]]
    assert steps
    for command, _, shown in steps:
        printed = shell(command)
        assert not shown or printed == shown, command


def test_the_python_guide_runs(tmp_path):
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)[0]
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)


def test_every_command_has_an_example_and_the_shared_flags():
    for node in command_tree().walk():
        assert {"--store", "--agent", "--json"} <= {name for flag in node.flags for name in flag.names}, node.name
        assert node.children or "Example" in node.help, node.name


def test_every_page_formats_without_a_warning():
    need("groff")
    pages = command_pages(command_tree())
    assert len(pages) == len(COMMANDS) + 1
    for name, page in {**pages, "pail-format.5": format_page()}.items():
        done = subprocess.run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou"], input=page, capture_output=True, text=True)
        assert done.stderr == "", name
        if name == "pail-schema.1":
            assert "--one, --many" in done.stdout and "pail schema dump > schema.json" in done.stdout


def test_the_tool_prints_its_pages_and_scripts(pail):
    assert pail("man", "format").out == (ROOT / "man" / "pail-format.5").read_text()
    assert ".TH PAIL-RECALL 1" in pail("man", "recall").out
    assert pail.json("completions", "zsh")[0]["text"].startswith("#compdef pail\n")
    pail("man", "nothing", code=2)


# What is typed before Tab, and what it must become.
TABS = [
    ("pail rememb", "pail remember"),
    ("pail --store list --json hist", "pail --store list --json history"),
    ("pail recall --known", "pail recall --known-at"),
    ("pail recall editor --mode key", "pail recall editor --mode keyword"),
    ("pail list --format=ts", "pail list --format=tsv"),
    ("pail schema du", "pail schema dump"),
    ("pail schema set pet --type boo", "pail schema set pet --type boolean"),
    ("pail remember --batch fac", "pail remember --batch facts.jsonl"),
    ("pail schema load fac", "pail schema load facts.jsonl"),
    ("pail remember user fac", "pail remember user fac"),
    ("pail man form", "pail man format"),
    ("pail show an", "pail show ana"),
    ("pail recall -s an", "pail recall -s ana"),
    ("pail list --predicate=lives", "pail list --predicate=lives_in"),
    ("pail remember --kind fact ana aller", "pail remember --kind fact ana allergic_to"),
    ("pail --agent rev", "pail --agent reviewer"),
    ("pail --agent=reviewer forget pa", "pail --agent=reviewer forget patch"),
    ("pail rename predicate likes disl", "pail rename predicate likes dislikes"),
    ("pail --store nowhere show an", "pail --store nowhere show an"),
    ("pail show bell", "pail show bell"),
]
# The command must get this subject as it is stored, and the shell must run nothing in it.
ODD = 'it\'s $(touch ran) `touch ran`; "a" !! * \\ é:x'
ODD_TABS = ["pail show it", "pail show 'it", "pail show \"it's ", "pail show it\\'s\\ "]


@pytest.fixture
def scripts(tmp_path, memory, store, monkeypatch):
    memory.remember_batch({"subject": subject, "text": "Hello"} for subject in ("ana", ODD, "bell\a", "repo:web"))
    memory.remember_batch([{"agent": "reviewer", "subject": "patch", "text": "Hello"}])
    monkeypatch.setenv("PAIL_STORE", str(store))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    (tmp_path / "facts.jsonl").touch()
    for name, script in SCRIPTS.values():
        (tmp_path / name).write_text(script(command_tree()))
    return tmp_path


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        (["bash", "--norc", "-i"], "source ./pail.bash"),
        (["zsh", "-f", "-i"], "fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
        (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source ./_pail"),
    ],
    ids=["bash", "zsh", "zsh_sourced"],
)
def test_tab_completes_on_a_terminal(scripts, command, setup):
    need(command[0])
    leader, follower = os.openpty()
    # Opening the terminal in a new session makes it the shell's own.
    attach = ["sh", "-c", 'exec "$@" <>"$0" >&0 2>&0', os.ttyname(follower), *command]
    process = subprocess.Popen(attach, cwd=scripts, start_new_session=True, env={**os.environ, "TERM": "xterm"})

    def enter(line):
        os.write(leader, line.encode() + b"\n")
        shown = b""
        while not (echoed := re.search(rb"<<(pail .*)>>.*ready> ", shown, re.DOTALL)):
            assert select.select([leader], [], [], SHELL_TIMEOUT_S)[0], shown
            shown += os.read(leader, 65536)
        return echoed[1].decode().removesuffix("=")

    try:
        enter(f"""{setup}; PS1='ready''> '; pail() {{ printf '%s\\n' "<""<pail $*>"">"; }}; pail start""")
        assert [enter(typed + "\t") for typed, _ in TABS] == [completed for _, completed in TABS]
        assert [enter(typed + "\t") for typed in ODD_TABS] == [f"pail show {ODD}"] * len(ODD_TABS)
        assert enter("pail show repo:w\t") == "pail show repo:web"
        assert not (scripts / "ran").exists()
    finally:
        process.kill()
        process.wait()
        os.close(leader)
        os.close(follower)


def test_tab_completes_in_fish(scripts):
    need("fish")
    script = "function pail; end; source pail.fish; for line in $argv; complete -C $line; echo ==; end"
    command = ["fish", "--no-config", "-c", script, *(typed for typed, _ in TABS), "pail show it"]
    done = subprocess.run(command, cwd=scripts, capture_output=True, text=True, check=True)
    offers = [[line.split("\t")[0] for line in part.splitlines()] for part in done.stdout.split("==\n")[:-1]]
    assert offers.pop() == [ODD] and not (scripts / "ran").exists()
    assert offers == [[] if typed == completed else completed.split()[-1:] for typed, completed in TABS]


def test_tab_makes_no_store_and_says_nothing_without_one(isolated):
    assert shell("pail completions zsh --line 'pail show a' 2>&1") == ""
    assert not os.path.exists(os.environ["XDG_DATA_HOME"])


def test_of_many_subjects_tab_offers_no_start_that_some_lack(memory):
    subjects = [f"a{number:04}" for number in range(250)] + ["az"]
    memory.remember_batch({"subject": subject, "text": "Hello"} for subject in subjects)
    memory.remember_batch({"subject": "a0001", "text": f"Note {number}"} for number in range(500))
    memory.forget("a0000", all=True, purge=True)
    assert memory.names("subjects", "A") == [*subjects[1:201], "az"]
