"""Real processes on one store, killed at random. Run as a module, this is one of them."""

import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from pail import Memory
from pail.format.errors import Unavailable

WRITERS, COMPACTORS, READERS = 16, 2, 2
BATCH_SIZES = (3, 210)  # One makes a WAL file, and the other a segment.
MAX_WAIT_S = 600


def acknowledged(folder):
    """The name and the number of records of every write that returned."""
    lines = (folder / "acknowledged").read_text().split("\n")[:-1]
    return {name: int(size) for name, size in map(str.split, lines)}


def check(memory, folder):
    """A read has every write that was acknowledged before it began, and all or nothing of each batch."""
    promised, sizes = acknowledged(folder), {}
    for belief in memory.list(predicate="part"):
        sizes.setdefault(belief.subject.partition("/")[0], []).append(belief.value)
    assert not promised.keys() - sizes.keys(), f"lost: {promised.keys() - sizes.keys()}"
    assert all(len(parts) == parts[0] for parts in sizes.values()), "a batch is half visible"


def work(role, location, folder):
    def warned(message):
        assert "not believed" not in message, message

    memory, parent = Memory(location, on_warning=warned), os.getppid()
    log = os.open(folder / ("acknowledged" if role == "writer" else role), os.O_WRONLY | os.O_APPEND)
    token = os.urandom(4).hex()
    for number in count():
        if os.getppid() != parent:
            return
        name, size = f"{token}-{number}", random.choices([1, *BATCH_SIZES], [40, 9, 1])[0]
        # On a crowded machine a request may time out. That is an error which the caller sees, and no loss.
        with suppress(Unavailable):
            if role == "reader":
                check(memory, folder)
            elif role == "compactor":
                memory.compact(full=number % 3 == 2)
            elif size == 1:
                memory.remember(name, "part", 1)
            else:
                memory.remember_batch(
                    {"subject": f"{name}/{n}", "predicate": "part", "value": size} for n in range(size)
                )
            os.write(log, f"{name} {size}\n".encode())
        if role == "writer":
            time.sleep(random.random() / 2)


def run(location, folder, writes):
    """Kill and restart processes until so many writes are acknowledged. Returns what was done, by kind."""
    memory = Memory.init(location)
    logs = [folder / name for name in ("acknowledged", "reader", "compactor")]
    for path in logs:
        path.touch()
    roles = ["writer"] * WRITERS + ["compactor"] * COMPACTORS + ["reader"] * READERS
    root, deadline, kills = Path(__file__).parents[3], time.monotonic() + MAX_WAIT_S, 0

    def start(role):
        return subprocess.Popen([sys.executable, "-m", __spec__.name, role, location, folder], cwd=root)

    def done():
        return [path.read_text().count("\n") for path in logs]

    processes = list(map(start, roles))
    try:
        while done()[0] < writes or min(done()) < 2:
            assert time.monotonic() < deadline, done()
            assert all(process.poll() is None for process in processes), "a process failed"
            time.sleep(random.random() / 20)
            # By progress and not by the clock, or on a slow machine they would all die while starting.
            if done()[0] > 8 * (kills + 1):
                index = random.randrange(len(roles))
                processes[index].kill()
                assert processes[index].wait() == -9
                processes[index], kills = start(roles[index]), kills + 1
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()
    check(memory, folder)
    memory.compact(full=True)
    check(Memory(location), folder)
    assert [finding for finding in memory.lint() if finding.severity == "error"] == []
    return dict(zip(("writes", "reads", "compactions"), done(), strict=True), kills=kills)


if __name__ == "__main__":
    work(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
