"""The speed benchmark's rows for the hooks of an agent's host."""

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.local import question
from bench.people import name_of
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.timing import PAIL, Cost, run

NO_TOPIC = "go on"


def _hook(store: Path, name: str, **fields: str) -> Cost:
    """Through a shell, as a host runs it, and in a new conversation."""
    with tempfile.NamedTemporaryFile("w") as event:
        json.dump({"hook_event_name": name, "session_id": str(uuid.uuid4()), **fields}, event)
        event.flush()
        cost = run(["sh", "-c", 'exec "$@" < "$0"', event.name, PAIL, "hook", "claude-code", "--store", store])
    if b"additionalContext" not in cost.stdout and fields.get("prompt") != NO_TOPIC:
        raise RuntimeError(f"{name} {fields} brought nothing up, so its time would mean nothing")
    return cost


def hooks(setting: Setting) -> Iterator[Row]:
    stores, count = setting.stores, setting.medium
    prompts: dict[str, Callable[[int], str]] = {
        "notes": lambda number: f"when did I meet {name_of(number * 37)} for coffee?",
        "facts with vectors": lambda number: question(count, number),
    }
    for (kind, prompt), source in zip(prompts.items(), (stores.many_notes, stores.with_vectors), strict=True):
        floor_s, costs = against_floor(_contenders(stores.in_use(source(count)), prompt), setting.rounds)
        yield process_row(f"start hook at {count:,} {kind}", costs["start"], floor_s, 2)
        yield ratio_row(
            "prompt hook there, against hybrid `recall`", costs["prompt"].seconds / costs["recall"].seconds, 1.1
        )
        yield Row('prompt hook there, on "go on"', f"{costs['go on'].seconds / floor_s:.2f} F")


def _contenders(store: Path, prompt: Callable[[int], str]) -> dict[str, Callable[[int], Cost]]:
    return {
        "start": lambda _: _hook(store, "SessionStart"),
        "prompt": lambda number: _hook(store, "UserPromptSubmit", prompt=prompt(number)),
        "recall": lambda number: pail(store, "recall", prompt(number)),
        "go on": lambda _: _hook(store, "UserPromptSubmit", prompt=NO_TOPIC),
    }
