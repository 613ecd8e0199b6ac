"""The tokens that the hooks add to a conversation, and how often the needed memory reaches the model.

Beside Pail stand a file with the same entries that is loaded whole, and one that is cut at Pail's cost. A conversation
has ten prompts, of which five need a memory. A `question` asks for what a note says, a `reworded` one asks as if its
words were forgotten, and a `request` needs the note without asking for it. The limits were chosen with all in view.
The first 500 entries are one developer's notes, in bench/prompts/, and more come from bench/pair_data/ and from
invented people. All are model-written. Tokens are Pail's own estimate.
"""

import json
import random
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from statistics import mean
from typing import Any

import click
from tabulate import tabulate

from bench.locomo import read_lines
from bench.pairs import PAIRS, added
from bench.people import facts
from pail import Memory
from pail.cli.tools.toolbox import Toolbox
from pail.store.reading.prompt_lines import line_tokens, tokens

PROMPTS = Path(__file__).with_name("prompts")
CONVERSATIONS, NEEDING = 40, 5

Entry = dict[str, Any]


def notes() -> list[Entry]:
    return read_lines(PROMPTS / "developer.jsonl")


def unrelated() -> list[str]:
    return (PROMPTS / "developer-unrelated.txt").read_text("utf-8").splitlines()


def entries(size: int, chance: random.Random) -> list[Entry]:
    made = chance.sample(notes(), len(notes()))
    made += [{"text": pair[side]} for pair in read_lines(PAIRS / "tuning.jsonl") for side in ("older", "later")]
    made += [{"text": "{subject} {predicate}: {value}".format(**fact).replace("_", " ")} for fact in facts(size)]
    return chance.sample(made[:size], size)


def stored(made: list[Entry], folder: str) -> Memory:
    memory, start = Memory.init(folder, on_warning=lambda message: None), datetime.now(UTC) - timedelta(days=90)
    memory.remember_batch(
        {"text": entry["text"], "observed_at": (start + timedelta(days=90 * number / len(made))).isoformat()}
        for number, entry in enumerate(made)
    )
    memory.fetch_model()
    memory.compact()
    return memory


def measure(memory: Memory, made: list[Entry], kind: str, chance: random.Random) -> dict[str, object]:
    ends = list(accumulate(line_tokens(f"- {entry['text']}") for entry in made))
    asked = [number for number, entry in enumerate(made) if kind in entry]
    small_talk = chance.sample(unrelated(), CONVERSATIONS * NEEDING)
    costs, reached, in_cut_file, silent = [], [], [], []
    for turn in range(CONVERSATIONS):
        needed = [asked[(turn * NEEDING + step) % len(asked)] for step in range(NEEDING)]
        context = added(memory, conversation := uuid.uuid4().hex, "SessionStart")
        for number in needed:
            context += (noise := added(memory, conversation, "UserPromptSubmit", small_talk.pop()))
            context += added(memory, conversation, "UserPromptSubmit", made[number][kind])
            silent.append(not noise)
            reached.append(made[number]["text"] in context)
        costs.append(tokens(context))
        in_cut_file += [ends[number] <= costs[-1] for number in needed]
    paired = [bool(hit.later) for number in asked for hit in memory.recall(made[number][kind])[:1]]
    box = Toolbox(lambda warn: memory, with_hooks=True)
    tools = [{"name": one.name, "description": one.description, "input_schema": one.schema} for one in box.tools]
    return {
        "entries": len(made),
        "prompts": kind,
        "hooks' tokens": round(mean(costs)),
        "tools' characters": len(json.dumps(tools) + box.instructions()),
        "reached": mean(reached),
        "silent": mean(silent),
        "whole file's tokens": ends[-1],
        "cut file reached": mean(in_cut_file),
        "first hit has a later note": mean(paired),
    }


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=click.IntRange(min=50))
def main(sizes: tuple[int, ...]) -> None:
    rows = []
    for size in sizes or (50, 500, 5000):
        made = entries(size, chance := random.Random(size))
        with tempfile.TemporaryDirectory() as scratch:
            memory = stored(made, scratch)
            rows += [measure(memory, made, kind, chance) for kind in ("question", "reworded", "request")]
    click.echo(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
