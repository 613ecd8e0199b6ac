"""The speed benchmark's rows for what people wait on: tables, the model, a server's start, and a large answer."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from bench import rules
from bench.local import Contenders, question, writing
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.stores import somebody
from bench.timing import PAIL, Cost, in_turn, run
from pail.store.system.config import PROJECTS_ON

EVERYDAY_FACTS = 5000
CLOSURE_EDGES = 25_000
_SDK_PARTS = "import anyio, mcp.types, mcp.server.lowlevel.server, mcp.server.stdio, mcp.server.subscriptions"
_INITIALIZE = (
    b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",'
    b'"capabilities":{},"clientInfo":{"name":"bench","version":"0"}}}\n'
)


def tables(setting: Setting) -> Iterator[Row]:
    store, subject = setting.stores.in_use(setting.stores.plain(setting.large)), somebody(setting.large)
    commands = {"recall -s": ["recall", "-s"], "list -s": ["list", "-s"], "history": ["history"]}
    contenders: Contenders = {
        name: lambda _, words=words: run([PAIL, "--store", store, *words, subject]) for name, words in commands.items()
    }
    floor_s, costs = against_floor(contenders, setting.rounds)
    for name, cost in costs.items():
        yield process_row(f"`{name}` as a table of five rows, at {setting.large:,}", cost, floor_s, 1.25)


def everyday(setting: Setting) -> Iterator[Row]:
    count = EVERYDAY_FACTS
    store = setting.stores.in_use(setting.stores.with_vectors(count))
    contenders: Contenders = {
        "hybrid `recall`": lambda number: pail(store, "recall", question(count, number)),
        "`brief QUERY`": lambda number: pail(store, "brief", question(count, number)),
        "`remember --check`": lambda number: writing(
            store, "remember", f"{somebody(count, number)} moved to Tromsø", "--check", keep_output=False
        ),
    }
    floor_s, costs = against_floor(contenders, setting.rounds)
    for (name, cost), max_floors in zip(costs.items(), (4.0, 4.2, 4.2), strict=True):
        yield process_row(f"{name} at {count:,}", cost, floor_s, max_floors)


def _until_initialized(store: Path) -> Cost:
    started = time.perf_counter()
    with subprocess.Popen([PAIL, "mcp", "--store", store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        server.stdin.write(_INITIALIZE)
        server.stdin.flush()
        if b'"result"' not in (reply := server.stdout.readline()):
            raise RuntimeError(reply)
        return Cost(time.perf_counter() - started, 0)


def mcp_start(setting: Setting) -> Iterator[Row]:
    store = setting.stores.in_use(setting.stores.plain(EVERYDAY_FACTS))
    contenders: Contenders = {
        "server": lambda _: _until_initialized(store),
        "sdk": lambda _: run([sys.executable, "-c", f"{_SDK_PARTS}; import os; os._exit(0)"]),
    }
    costs = in_turn(contenders, setting.slow_rounds)
    ratio = costs["server"].seconds / costs["sdk"].seconds
    yield ratio_row("`pail mcp` until it answers `initialize`, against importing the SDK", ratio, 1.1)


def closure(setting: Setting) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        command = rules.make_store(Path(scratch, "company"), rules.company(CLOSURE_EDGES))
        clingo, ours = rules.closure(command, Path(scratch), CLOSURE_EDGES, setting.slow_rounds)
    yield ratio_row(f"the closure of {CLOSURE_EDGES:,} edges, against clingo", ours.seconds / clingo.seconds, 2)


def beside_a_project(setting: Setting) -> Iterator[Row]:
    """The large store is the personal one, and the commands run in a repository that has a small one of its own."""
    count, subject = setting.medium, somebody(setting.medium)
    personal = setting.stores.in_use(setting.stores.with_vectors(count))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        env = {"XDG_DATA_HOME": f"{scratch}/data", "XDG_CONFIG_HOME": f"{scratch}/config"}
        Path("config/pail").mkdir(parents=True)
        Path("config/pail/config.toml").write_text(PROJECTS_ON)
        Path("data").mkdir()
        Path("data/pail").symlink_to(personal)
        run(["git", "init", "-q"])

        def command(*words: str) -> Cost:
            return run([PAIL, "--json", *words], env)

        for number in range(20):
            command("remember", f"service {number}", "deployment_target", "Fly.io")
        limits = {"exact `recall`": 1.4, "`history`": 1.4, "`remember`": 1.4, "keyword `recall`": 2}
        contenders: Contenders = {
            "exact `recall`": lambda _: command("recall", "-s", subject, "-p", "lives_in"),
            "`history`": lambda _: command("history", subject, "lives_in"),
            "`remember`": lambda number: command("remember", "service 0", "deployment_target", f"host {number}"),
            "keyword `recall`": lambda number: command("recall", question(count, number), "--mode", "keyword"),
            "hybrid `recall`": lambda number: command("recall", question(count, number)),
        }
        floor_s, costs = against_floor(contenders, setting.rounds)
    for name, cost in costs.items():
        yield process_row(f"{name} in a project, beside {count:,} personal", cost, floor_s, limits.get(name, 7.5))
