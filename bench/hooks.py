"""The speed benchmark's rows for the hooks of an agent's host."""

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.bearing import memories
from bench.people import name_of
from bench.rows import Row, Setting, against_floor, pail, process_row, ratio_row
from bench.timing import PAIL, Cost, run
from pail import Memory

NO_TOPIC = "go on"
NEWEST_NOTES = 30


def _hook(store: Path, name: str, **fields: str) -> Cost:
    """Through a shell, as a host runs it, and in a new conversation."""
    with tempfile.NamedTemporaryFile("w") as event:
        json.dump({"hook_event_name": name, "session_id": str(uuid.uuid4()), **fields}, event)
        event.flush()
        cost = run(["sh", "-c", 'exec "$@" < "$0"', event.name, PAIL, "hook", "claude-code", f"--store={store}"])
    if b"additionalContext" not in cost.stdout and fields.get("prompt") != NO_TOPIC:
        raise RuntimeError(f"{name} {fields} brought nothing up, so its time would mean nothing")
    return cost


def hooks(setting: Setting) -> Iterator[Row]:
    stores, count = setting.stores, setting.medium
    store = stores.in_use(stores.many_notes_with_vectors(count))
    _add_what_matters(Memory(store))
    floor_s, costs = against_floor(_contenders(store), setting.rounds)
    yield process_row(f"start hook at {count:,} notes, with pins and a profile", costs["start"], floor_s, 2)
    yield ratio_row(
        "prompt hook there, against hybrid `recall`", costs["prompt"].seconds / costs["recall"].seconds, 1.1
    )
    yield Row('prompt hook there, on "go on"', f"{costs['go on'].seconds / floor_s:.2f} F")


def _add_what_matters(memory: Memory) -> None:
    for rule in ("Never push to main", "Answer in English", "Ask before deleting files"):
        memory.remember(text=rule, pin=True)
    facts = {"name": "Åse", "allergic_to": "kiwi", "likes": "tea", "diet": "vegan", "timezone": "CET"}
    memory.remember_batch({"subject": "user", "predicate": name, "value": value} for name, value in facts.items())
    memory.remember("user", "lives_in", "Bergen", pending=True)
    # The newest changes are notes too, which cost a brief more than facts do.
    notes = [row["value"] for row in memories() if row["predicate"] == "note"]
    memory.remember_batch({"text": text} for text in notes[:NEWEST_NOTES])


def _prompt(number: int) -> str:
    return f"when did I meet {name_of(number * 37)} for coffee?"


def _contenders(store: Path) -> dict[str, Callable[[int], Cost]]:
    return {
        "start": lambda _: _hook(store, "SessionStart"),
        "prompt": lambda number: _hook(store, "UserPromptSubmit", prompt=_prompt(number)),
        "recall": lambda number: pail(store, "recall", _prompt(number)),
        "go on": lambda _: _hook(store, "UserPromptSubmit", prompt=NO_TOPIC),
    }
