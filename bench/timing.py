"""Timing whole processes. Contenders take turns, so that a slow minute on the machine hits them all alike."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

PAIL = str(Path(sys.executable).with_name("pail"))
# F: the least that any Python command with Pail's libraries can cost.
FLOOR = (sys.executable, "-c", "import click, orjson, zstandard")

Command = Sequence[str | Path]
_Name = TypeVar("_Name")


class Cost(NamedTuple):
    seconds: float
    mib: float  # Peak resident memory.
    stdout: bytes = b""


class Row(NamedTuple):
    """Of the speed benchmark's table."""

    what: str
    ms: str = ""
    times_f: str = ""
    mib: str = ""
    beside: str = ""  # Any other figure, such as a ratio to a peer.


def cost_row(what: str, cost: Cost, floor_s: float = 0, beside: str = "") -> Row:
    ms = f"{cost.seconds * 1000:,.{int(cost.seconds < 0.02)}f}"
    return Row(
        what, ms, f"{cost.seconds / floor_s:.2f}" if floor_s else "", f"{cost.mib:.0f}" if cost.mib else "", beside
    )


# A child's peak memory starts at its parent's, so the parent must be smaller than anything that is measured.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def compile_pail() -> None:
    """pip compiles what it installs, but an editable install under PYTHONDONTWRITEBYTECODE would do so on every run."""
    import pail

    for folder in Path(pail.__file__).parent.iterdir():
        (compileall.compile_dir if folder.is_dir() else compileall.compile_file)(folder, quiet=1)


def run(
    command: Command,
    env: Mapping[str, str] | None = None,
    *,
    keep_output: bool = True,
    cwd: Path | None = None,
    given: bytes = b"",
) -> Cost:
    """Run a command that must succeed."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command],
        input=given,
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        cwd=cwd,
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[-2000:]}")
    seconds, peak = done.stderr.split()[-2:]
    return Cost(float(seconds), int(peak) / (1 << (20 if sys.platform == "darwin" else 10)), done.stdout or b"")


def pail(store: Path | str, *arguments: object, env: Mapping[str, str] | None = None, keep_output: bool = True) -> Cost:
    cost = run([PAIL, "--json", "--store", store, *map(str, arguments)], env, keep_output=keep_output)
    return showing(b"{", cost) if keep_output else cost


def showing(text: bytes, cost: Cost) -> Cost:
    if text not in cost.stdout:
        raise RuntimeError(f"{text!r} is not in {cost.stdout[:2000]!r}, so its time would mean nothing")
    return cost


def median_call(call: Callable[[int], object], calls: int = 50) -> Cost:
    """Of a call within this process. It is given its number."""
    times = []
    for number in range(calls):
        started = time.perf_counter()
        call(number)
        times.append(time.perf_counter() - started)
    return Cost(median(times), 0)


def in_turn(contenders: Mapping[_Name, Callable[[int], Cost]], rounds: int) -> dict[_Name, Cost]:
    """The median cost of each contender, after one round to warm up. Each is given the number of the round."""
    compile_pail()
    costs: dict[_Name, list[Cost]] = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, contender in contenders.items():
            cost = contender(number)
            costs[name] += [cost] if number else []
    return {name: Cost(median(c.seconds for c in own), median(c.mib for c in own)) for name, own in costs.items()}
