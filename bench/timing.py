"""Timing whole processes. Contenders take turns, so that a slow minute on the machine hits them all alike."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

PAIL = str(Path(sys.executable).with_name("pail"))
# The least that any Python command with Pail's libraries can cost.
FLOOR = (sys.executable, "-c", "import click, orjson, zstandard")

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    mib: float  # Peak resident memory.
    stdout: bytes = b""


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


def run(command: Command, env: Mapping[str, str] | None = None, *, keep_output: bool = True) -> Cost:
    """Run a command that must succeed."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command],
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr.decode()[-2000:]}")
    seconds, peak = done.stderr.split()[-2:]
    return Cost(float(seconds), int(peak) / (1 << (20 if sys.platform == "darwin" else 10)), done.stdout or b"")


def median_s(call: Callable[[int], object], calls: int = 100) -> float:
    """The median time of a call within this process. It is given its number."""
    times = []
    for number in range(calls):
        started = time.perf_counter()
        call(number)
        times.append(time.perf_counter() - started)
    return median(times)


def in_turn(contenders: Mapping[str, Callable[[int], Cost]], rounds: int) -> dict[str, Cost]:
    """The median cost of each contender, after one round to warm up. Each is given the number of the round."""
    compile_pail()
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, contender in contenders.items():
            cost = contender(number)
            costs[name] += [cost] if number else []
    return {name: Cost(median(c.seconds for c in own), median(c.mib for c in own)) for name, own in costs.items()}
