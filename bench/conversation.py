"""The tokens that the hooks add to a conversation, and how often the needed memory reaches the model.

Beside Pail stand a file with the same entries that is loaded whole, and one that is cut at Pail's cost. A conversation
has ten prompts, of which five need a memory. All memories and prompts are model-written: those of bench/prompts/,
then the notes of bench/pair_data/tuning.jsonl but its corrections, which `bench.pairs` scores, then invented people.
Tokens are Pail's own estimate.
"""

import json
import random
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from statistics import mean
from typing import Any

import click
from tabulate import tabulate

from bench.bearing import memories, unrelated
from bench.locomo import read_lines
from bench.pairs import PAIRS
from bench.people import facts
from pail import Memory
from pail.cli.hosts import hooks
from pail.cli.hosts.events import read_event
from pail.cli.tools.toolbox import Toolbox
from pail.store.reading.prompt_lines import line_tokens, tokens

CONVERSATIONS, NEEDING = 40, 5

Entry = tuple[dict[str, Any], str]  # With the prompt that needs it, if one does.


def entries(size: int, chance: random.Random) -> list[Entry]:
    rows = chance.sample(memories(), len(memories()))
    made: list[Entry] = [({k: row[k] for k in ("subject", "predicate", "value")}, row["prompt"] or "") for row in rows]
    for pair in read_lines(PAIRS / "tuning.jsonl"):
        is_neighbour, note = pair["kind"] == "neighbour", {"subject": "user", "predicate": "note"}
        made.append((note | {"value": pair["older"]}, pair["question"]))
        made += [(note | {"value": pair["later"]}, "")] * is_neighbour
    made += [(fact, "") for fact in facts(max(0, size - len(made)))]
    return chance.sample(made[:size], size)


def file_line(fact: dict[str, Any]) -> str:
    about = "" if fact["subject"] == "user" else f"{fact['subject']} "
    return f"- {about}{'' if fact['predicate'] == 'note' else fact['predicate'] + ': '}{fact['value']}"


def added(memory: Memory, conversation: str, name: str, prompt: str = "") -> str:
    fields = {"hook_event_name": name, "session_id": conversation, "prompt": prompt}
    return hooks.context(memory, read_event("claude-code", fields))


def measure(size: int, folder: str) -> list[object]:
    chance, start = random.Random(size), datetime.now(UTC) - timedelta(days=90)
    made, memory = entries(size, chance), Memory.init(folder, on_warning=lambda message: None)
    times = ((start + timedelta(days=90 * number / size)).isoformat() for number in range(size))
    memory.remember_batch(fact | {"observed_at": time} for (fact, _), time in zip(made, times, strict=True))
    memory.fetch_model()
    memory.compact()
    ends = list(accumulate(line_tokens(file_line(fact)) for fact, _ in made))
    asked = [number for number, (_, prompt) in enumerate(made) if prompt]
    small_talk = chance.sample(unrelated(), CONVERSATIONS * NEEDING)
    costs, reached, in_cut_file, silent = [], [], [], []
    for _ in range(CONVERSATIONS):
        conversation, needed = uuid.uuid4().hex, chance.sample(asked, NEEDING)
        context = added(memory, conversation, "SessionStart")
        for number in needed:
            context += (noise := added(memory, conversation, "UserPromptSubmit", small_talk.pop()))
            context += added(memory, conversation, "UserPromptSubmit", made[number][1])
            silent.append(not noise)
            reached.append(f": {made[number][0]['value']}" in context)
        costs.append(tokens(context))
        in_cut_file += [ends[number] <= costs[-1] for number in needed]

    box = Toolbox(lambda warn: memory, with_hooks=True)
    tools = [{"name": one.name, "description": one.description, "input_schema": one.schema} for one in box.tools]
    replies = [box.call("memory_query", {"question": made[number][1]}).text for number in asked[:50]]
    answered = mean(f": {made[number][0]['value']}" in reply for number, reply in zip(asked, replies, strict=False))
    return [
        size, round(mean(costs)), tokens(json.dumps(tools) + box.instructions()), mean(reached), mean(silent), ends[-1],
        mean(in_cut_file), answered, mean(reply.count("- [") for reply in replies),
    ]  # fmt: skip


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=click.IntRange(min=50))
def main(sizes: tuple[int, ...]) -> None:
    rows = []
    for size in sizes or (50, 500, 5000):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(size, scratch))
    headers = ["entries", "hooks' tokens", "tools' tokens", "reached", "silent", "whole file's tokens"]
    click.echo(tabulate(rows, [*headers, "cut file reached", "a query answers", "its lines"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
