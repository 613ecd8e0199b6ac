"""The speed benchmark's rows for what people wait on: whole commands and hooks, in a lived-in repository."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.lived_in import LARGE, MEDIUM, TENTH, WHOLE, Home, Size, lived_in, pairs, path_of
from bench.people import name_of
from bench.stores import Setting
from bench.timing import FLOOR, PAIL, Cost, Row, cost_row, in_turn, median_call, run, showing
from pail.store.indexes.model_files import cached_path

# As Pail loads it: from the optimised copy, which is mapped, and with no wait for the interpreter to end.
_BARE = """
import glob, os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy, onnxruntime, tokenizers
options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.graph_optimization_level = 1, onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
options.add_session_config_entry("session.use_memory_mapped_ort_model", "1")
options.add_session_config_entry("session.use_ort_model_bytes_for_initializers", "1")
model = onnxruntime.InferenceSession(glob.glob(f"{sys.argv[1]}/*-{onnxruntime.__version__}-*.ort")[0], options)
tokenizer = tokenizers.Tokenizer.from_file(f"{sys.argv[1]}/tokenizer.json")
tokenizer.padding = None
ids = numpy.array([tokenizer.compile().encode(sys.argv[2]).ids])
model.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0][0].mean(axis=0)
os._exit(0)
"""
_WITH_MODEL = ("hybrid `recall`", "the prompt hook")
_QUESTIONS = [pair["question"] for pair in pairs()]


def _question(number: int) -> str:
    return _QUESTIONS[number * 7 % len(_QUESTIONS)]


def _command(home: Home, *words: str) -> Cost:
    return showing(b"{", run([PAIL, "--json", *words], home.environment, cwd=home.repository))


def _hook(home: Home, conversation: object, prompt: str = "") -> Cost:
    event = {"session_id": str(conversation), "cwd": str(home.repository), "prompt": prompt}
    given = json.dumps(event | {"hook_event_name": "UserPromptSubmit" if prompt else "SessionStart"}).encode()
    cost = run([PAIL, "hook", "claude-code"], home.environment, cwd=home.repository, given=given)
    return cost if prompt else showing(b"## Pinned", cost)


def _commands(home: Home) -> dict[str, Callable[[int], Cost]]:
    """The writes stay, so the WAL grows and is merged as in real use."""
    return {
        "exact `recall`": lambda n: _command(home, "recall", "-s", name_of(n % 99), "-p", "lives_in"),
        "`history` of a fact": lambda n: _command(home, "history", name_of(n % 99), "lives_in"),
        "`remember` a fact": lambda n: _command(home, "remember", name_of(n % 99), "lives_in", f"Town {n}"),
        "`remember` a note": lambda n: _command(home, "remember", f"Build {n} broke the nightly export"),
        "a claim": lambda n: _command(home, "remember", f"job {n}", "deployment_target", "worker 1", "--if-absent"),
        "`forget`": lambda n: _command(home, "forget", f"job {n}", "--all"),
        "`log`": lambda n: _command(home, "log"),
        "keyword `recall`": lambda n: _command(home, "recall", _question(n + 50), "--mode", "keyword"),
        "the start hook": lambda n: _hook(home, n),
        "the prompt hook": lambda n: _hook(home, n, _question(n + 100)),
        "hybrid `recall`": lambda n: _command(home, "recall", _question(n)),
    }


def _start_after_removal(home: Home, number: int) -> Cost:
    """Of a file that a note names, and of one that held a name in it."""
    gone = [path_of(40_000 + 2 * number + step) for step in (0, 1)]
    _command(home, "remember", f"Billing calls handle_{40_001 + 2 * number} and then {gone[0]}")
    home.git("rm", "-q", "--ignore-unmatch", *gone)
    home.git("commit", "-qm", "Remove two files")
    return _hook(home, f"removal {number}")


def _in_use(work: Path, size: Size) -> Home:
    """Searches have embedded what has no vectors, and each of them does only so much of that."""
    home = lived_in(work, size).copy_to(work / f"in-use-{size.beliefs}")
    for _ in range(3):
        _command(home, "recall", _question(0))
    return home


def everyday(setting: Setting) -> Iterator[Row]:
    homes = {size: _in_use(setting.stores.work, size) for size in (WHOLE, MEDIUM, TENTH, LARGE)}
    whole = homes.pop(WHOLE)
    if b"Left out" in _hook(whole, "whole").stdout:
        raise RuntimeError("the small memory was not shown whole")
    bare = [sys.executable, "-c", _BARE, Path(cached_path("tokenizer.json")).parent]
    contenders: dict[tuple[str, Size | None], Callable[[int], Cost]] = {
        (name, size): one for size, home in homes.items() for name, one in _commands(home).items()
    }
    contenders |= {
        ("the start hook, showing everything", WHOLE): lambda n: _hook(whole, n),
        ("the prompt hook after that", WHOLE): lambda n: _hook(whole, n, _question(n)),
        ("F", None): lambda n: run(FLOOR),
        ("a bare script that embeds one query", None): lambda n: run([*bare, _question(n)]),
    }
    costs = in_turn(contenders, setting.rounds)
    homes[LARGE].git("grep", "-c", "handle_")  # So that the files are in memory, as those of a repository in use are.
    removal = "the start hook after a commit that removes 2 of 50,000 files", LARGE
    costs |= in_turn({removal: lambda n: _start_after_removal(homes[LARGE], n)}, 5)
    floor_s, bare_s = (cost.seconds for (_, size), cost in costs.items() if size is None)
    for (name, size), cost in costs.items():
        beside = [f"{cost.seconds / bare_s:.2f} times the bare script"] if name in _WITH_MODEL else []
        if size == LARGE and (name, TENTH) in costs:
            beside.append(f"{cost.seconds / costs[name, TENTH].seconds:.2f} times a tenth")
        yield cost_row(f"{size} beliefs: {name}" if size else name, cost, floor_s, ", ".join(beside))
    yield from _staying_open(homes[LARGE])


def _staying_open(home: Home) -> Iterator[Row]:
    """The server is asked over its pipes, so that no client library is timed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": home.repository}
    with home.memory() as memory, subprocess.Popen([PAIL, "mcp", "--typed"], **pipes) as server:

        def send(**message: object) -> None:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        def ask(method: str, **params: object) -> None:
            send(id=1, method=method, params=params)
            reply = next(reply for reply in map(json.loads, server.stdout) if "id" in reply)
            if "error" in reply or reply["result"].get("isError"):
                raise RuntimeError(reply)

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "0"})
        send(method="notifications/initialized")
        hosts = {
            "an open `Memory`": memory.recall,
            "`pail mcp`": lambda **a: ask("tools/call", name="recall", arguments=a),
        }
        for host, recall in hosts.items():
            exact = median_call(lambda n, recall=recall: recall(subject=name_of(n), predicate="diet"))
            yield cost_row(f"{LARGE} beliefs: an exact read by {host}", exact)
            hybrid = median_call(lambda n, recall=recall: recall(query=_question(n)))
            yield cost_row(f"{LARGE} beliefs: hybrid `recall` by {host}", hybrid)
