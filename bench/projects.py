"""The speed benchmark's rows for projects, in CPU time. `python -m bench.projects` runs them alone."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.rows import Row, Setting, ratio_row
from bench.timing import FLOOR, PAIL, Command, Cost, in_turn
from pail.format.records import finish, to_line
from pail.format.wal import wal_name
from pail.store.system import clock
from pail.store.system.config import PROJECTS_ON

WRITES = 5000


def _cpu(command: Command, folder: Path, env: dict[str, str]) -> Callable[[int], Cost]:
    def used_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def run(_: int) -> Cost:
        before = used_s()
        subprocess.run(command, cwd=folder, env=os.environ | env, check=True, capture_output=True)
        return Cost(used_s() - before, 0)

    return run


def _write_singly(store: Path) -> None:
    """The files that as many calls of `remember` leave, without their time."""
    for number in range(WRITES):
        fact = {"subject": f"service {number}", "predicate": "deployment_target", "value": f"host {number % 97}"}
        line = to_line(finish({"id": clock.new_id(), **fact, "recorded_at": clock.now()}))
        (store / "wal" / wal_name(line, clock.now(), clock.token())).write_bytes(line)


def _rows(rounds: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch).resolve()
        off = {f"XDG_{name}_HOME": str(work / name.lower()) for name in ("DATA", "CACHE", "CONFIG")}
        on = off | {"XDG_CONFIG_HOME": str(work / "on")}
        (work / "on/pail").mkdir(parents=True)
        (work / "on/pail/config.toml").write_text(PROJECTS_ON)
        team, private = work / "team", work / "private"
        for top in (team, private):
            subprocess.run(["git", "init", "-q", top], check=True)
        fact = ("remember", "service 7", "deployment_target", "host 7")
        for top, words in ((team, ("init", "--project")), (private, fact), (work, fact)):
            _cpu([PAIL, *words], top, on)(0)
        _write_singly(team / ".pail")
        recall = [PAIL, "--json", "recall", "-s", "service 7", "-p", "deployment_target"]
        reads: dict[str, Command] = {
            "exact `recall`": recall,
            "`history`": [PAIL, "--json", "history", "service 7"],
            "`brief`": [PAIL, "brief"],
        }
        contenders = {name: _cpu(command, team, off) for name, command in reads.items()}
        contenders |= {"F": _cpu(FLOOR, work, off), "named": _cpu([*recall, "--store", work / "data/pail"], work, off)}
        contenders |= {"off": _cpu(recall, private, off), "on": _cpu(recall, private, on)}
        used_s = {name: cost.seconds for name, cost in in_turn(contenders, rounds).items()}
    for name in reads:
        floors = used_s[name] / used_s["F"]
        measured = f"{floors:.2f} F ({used_s[name] * 1000:.0f} ms of CPU)"
        yield Row(f"{name} in a team's memory of {WRITES:,} single writes", measured, "3 F", floors <= 3)
    yield ratio_row("exact `recall` in a repository, against a named store", used_s["off"] / used_s["named"], 1.05)
    yield Row("... with project memory on", f"{used_s['on'] / used_s['named']:.2f} times")


def projects(setting: Setting) -> Iterator[Row]:
    return _rows(setting.rounds)


if __name__ == "__main__":
    for row in _rows(int(sys.argv[1]) if sys.argv[1:] else 21):
        print(row.what, row.measured, sep=": ")
