"""Timing whole processes. Contenders take turns, so that a slow minute on the machine hits them all alike."""

import os
import subprocess
import sys
import tempfile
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


def run(command: Command, env: Mapping[str, str] | None = None, *, keep_output: bool = True) -> Cost:
    """Run a command that must succeed."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=out if keep_output else subprocess.DEVNULL, stderr=err, env={**os.environ, **(env or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise RuntimeError(f"{command} failed: {err.read().decode()[-2000:]}")
        return Cost(seconds, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)), out.read())


def in_turn(contenders: Mapping[str, Callable[[int], Cost]], rounds: int) -> dict[str, Cost]:
    """The median cost of each contender, after one round to warm up. Each is given the number of the round."""
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, contender in contenders.items():
            cost = contender(number)
            costs[name] += [cost] if number else []
    return {name: Cost(median(c.seconds for c in own), median(c.mib for c in own)) for name, own in costs.items()}
