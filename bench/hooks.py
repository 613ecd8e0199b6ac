"""The speed benchmark's rows for the hooks of an agent's host."""

import json
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from bench.lived_in import CALLS, live_in, notes
from bench.people import name_of
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.timing import PAIL, Cost, run
from pail import Memory
from pail.store.system.config import PROJECTS_ON

NO_TOPIC = "go on"
NEWEST_NOTES = 30


def _hook(store: Path | None, name: str, env: Mapping[str, str] | None = None, /, **fields: str) -> Cost:
    """Through a shell, as a host runs it, and in a new conversation."""
    line = [PAIL, "hook", "claude-code", *([f"--store={store}"] if store else [])]
    with tempfile.NamedTemporaryFile("w") as event:
        json.dump({"hook_event_name": name, "session_id": str(uuid.uuid4()), **fields}, event)
        event.flush()
        cost = run(["sh", "-c", 'exec "$@" < "$0"', event.name, *line], env)
    if b"additionalContext" not in cost.stdout and fields.get("prompt") != NO_TOPIC:
        raise RuntimeError(f"{name} {fields} brought nothing up, so its time would mean nothing")
    return cost


def hooks(setting: Setting) -> Iterator[Row]:
    stores, count = setting.stores, setting.medium
    store = stores.in_use(stores.many_notes_with_vectors(count))
    _add_what_matters(Memory(store))
    with tempfile.TemporaryDirectory() as scratch:
        in_project = _start_in_project(store, Path(scratch).resolve())
        floor_s, costs = against_floor({**_contenders(store), "project": in_project}, setting.rounds)
    yield process_row(f"start hook at {count:,} notes, with pins and a profile", costs["start"], floor_s, 2)
    yield process_row(f"... from a project with {NEWEST_NOTES} notes of its own", costs["project"], floor_s, 2)
    yield ratio_row(
        "prompt hook there, against hybrid `recall`", costs["prompt"].seconds / costs["recall"].seconds, 1.1
    )
    yield Row('prompt hook there, on "go on"', f"{costs['go on'].seconds / floor_s:.2f} F")
    yield from _lived_in(store, setting.rounds)


def _start_in_project(store: Path, folder: Path) -> Callable[[int], Cost]:
    """As `pail setup` leaves it: project memory is on, and `store` is the personal one."""
    env = {"XDG_DATA_HOME": str(folder / "data"), "XDG_CONFIG_HOME": str(folder / "config")}
    shutil.copytree(store, folder / "data/pail")
    (folder / "config/pail").mkdir(parents=True)
    (folder / "config/pail/config.toml").write_text(PROJECTS_ON)
    subprocess.run(["git", "init", "-q", folder / "work"], check=True)
    batch = "".join(json.dumps({"text": text}) + "\n" for text in notes()[NEWEST_NOTES : 2 * NEWEST_NOTES]).encode()
    command = [PAIL, "remember", "--batch", "-"]
    subprocess.run(command, input=batch, cwd=folder / "work", env=os.environ | env, check=True, capture_output=True)
    return lambda _: _hook(None, "SessionStart", env, cwd=str(folder / "work"))


def _lived_in(store: Path, rounds: int) -> Iterator[Row]:
    live_in(Memory(store, on_warning=lambda message: None))
    floor_s, costs = against_floor(
        {
            f"start hook there, after {CALLS} calls that correct, cite, review and undo": _contenders(store)["start"],
            "... keyword `recall`": lambda _: pail(store, "recall", "--mode", "keyword", "uploads bucket"),
            "... `pending list`": lambda _: pail(store, "pending", "list"),
        },
        rounds,
    )
    for what, cost in costs.items():
        yield process_row(what, cost, floor_s, 2) if "hook" in what else Row(what, f"{cost.seconds / floor_s:.2f} F")


def _add_what_matters(memory: Memory) -> None:
    for rule in ("Never push to main", "Answer in English", "Ask before deleting files"):
        memory.remember(text=rule, pin=True)
    facts = {"name": "Åse", "allergic_to": "kiwi", "likes": "tea", "diet": "vegan", "timezone": "CET"}
    memory.remember_batch({"subject": "user", "predicate": name, "value": value} for name, value in facts.items())
    memory.remember("user", "lives_in", "Bergen", pending=True)
    # The newest changes are notes too, which cost a brief more than facts do.
    memory.remember_batch({"text": text} for text in notes()[:NEWEST_NOTES])


def _prompt(number: int) -> str:
    return f"when did I meet {name_of(number * 37)} for coffee?"


def _contenders(store: Path) -> dict[str, Callable[[int], Cost]]:
    return {
        "start": lambda _: _hook(store, "SessionStart"),
        "prompt": lambda number: _hook(store, "UserPromptSubmit", prompt=_prompt(number)),
        "recall": lambda number: pail(store, "recall", _prompt(number)),
        "go on": lambda _: _hook(store, "UserPromptSubmit", prompt=NO_TOPIC),
    }
