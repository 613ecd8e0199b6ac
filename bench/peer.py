"""polign-recall beside Pail at 1,000 facts, through its public client and command. It has a Python of its own."""

import json
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from bench.people import name_of
from bench.stores import Setting
from bench.timing import Cost, Row, cost_row, in_turn, median_call, pail, run
from pail import Memory

SMALL = 1000
_QUIET = {"RECALL_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
_CLIENT = (
    "import sys, time\nfrom polign_recall import Client\nwith Client(local_dir=sys.argv[1], typed=True) as memory:\n "
)
_EDITORS = ("vim", "emacs", "helix", "zed")
_OPEN_READS = 50


def _stop_server(folder: Path) -> None:
    """The client leaves its server running."""
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = json.loads((folder / "runtime.json").read_text())["pid"]
        os.kill(pid, signal.SIGTERM)
        for _ in range(100):
            os.kill(pid, 0)
            time.sleep(0.05)


def peer(setting: Setting, python: str) -> Iterator[Row]:
    facts = [(name_of(number), "prefers_editor", _EDITORS[number % 4]) for number in range(SMALL)]
    subject = facts[SMALL // 2][0]
    with tempfile.TemporaryDirectory(dir=setting.stores.work) as scratch:
        theirs, ours = Path(scratch, "peer"), Path(scratch, "pail")
        environment = {**_QUIET, "HOME": scratch}

        def client(code: str) -> Cost:
            return run([python, "-c", _CLIENT + code, theirs], environment)

        def command(*arguments: str) -> Cost:
            cost = run([Path(python).with_name("recall"), "-backend", "local", "-url", theirs, *arguments], environment)
            if b"prefers" not in cost.stdout:
                raise RuntimeError(f"polign-recall found nothing: {cost.stdout!r}")
            return cost

        def cold(code: str) -> Cost:
            _stop_server(theirs)
            return client(code)

        memory = Memory.init(ours)
        memory.remember_batch(dict(zip(("subject", "predicate", "value"), fact, strict=True)) for fact in facts)
        memory.compact()
        read, query = f"assert memory.recall({subject!r}, 'prefers_editor')", f"Which editor does {subject} use?"
        try:
            client(f"for fact in {facts!r}: memory.remember(*fact)")
            pairs = {
                "exact read": (
                    lambda _: pail(ours, "recall", "-s", subject, "-p", "prefers_editor"),
                    lambda _: client(read),
                ),
                "search (Pail: hybrid)": (
                    lambda _: pail(ours, "recall", query),
                    lambda _: client(f"assert memory.recall(query={query!r})"),
                ),
                "search (Pail: keyword)": (
                    lambda _: pail(ours, "recall", query, "--mode", "keyword"),
                    lambda _: client(f"assert memory.recall(query={query!r})"),
                ),
                "write": (
                    lambda n: pail(ours, "remember", subject, "prefers_editor", f"ed{n}"),
                    lambda n: client(f"memory.remember({subject!r}, 'prefers_editor', 'ed{n}')"),
                ),
                "history, by its own command": (
                    lambda _: pail(ours, "history", facts[1][0], "prefers_editor"),
                    lambda _: command("history", "-json", "-subject", facts[1][0], "-predicate", "prefers_editor"),
                ),
                "exact read, its server not running": (
                    lambda _: pail(ours, "recall", "-s", subject, "-p", "prefers_editor"),
                    lambda _: cold(read),
                ),
            }
            for name, pair in pairs.items():
                costs = in_turn(dict(zip(("ours", "theirs"), pair, strict=True)), min(setting.rounds, 9))
                yield _row(f"{name}, whole process", costs["ours"], costs["theirs"].seconds)
            timed = f"for _ in range({_OPEN_READS}): t = time.perf_counter(); {read}; print(time.perf_counter() - t)"
            opened = median_call(lambda _: memory.recall(subject=subject, predicate="prefers_editor"), _OPEN_READS)
            yield _row("exact read, open client", opened, median(map(float, client(timed).stdout.split())))
        finally:
            _stop_server(theirs)


def _row(what: str, ours: Cost, theirs_s: float) -> Row:
    return cost_row(f"{SMALL:,} facts: {what}", ours, beside=f"polign-recall: {theirs_s * 1000:,.1f} ms")
