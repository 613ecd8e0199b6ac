"""Pairs of an older note and a later one: is a stale note ever shown alone, and is a true one called outdated?

The files in bench/pair_data/ are model-written, without sight of the code. The limits in store/search/ were chosen on
`tuning`, and `unseen` was scored only after that. The `-writes` files are an agent's notes in their order.
"""

import os
import random
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import click
from tabulate import tabulate

from bench.locomo import read_lines
from pail import Memory
from pail.cli.hosts import hooks
from pail.cli.hosts.events import read_event

PAIRS = Path(__file__).with_name("pair_data")
START = datetime(2025, 1, 1, tzinfo=UTC)

Pair = dict[str, str]


def stores(name: str, folder: Path) -> Iterator[tuple[Memory, list[Pair]]]:
    """Each store's notes are spread over a year."""
    by_store, chance = defaultdict(list), random.Random(1)
    for pair in read_lines(PAIRS / f"{name}.jsonl"):
        by_store[pair["store"]].append(pair)
    for number, pairs in enumerate(by_store.values()):
        memory = Memory.init(folder / str(number), on_warning=lambda message: None)
        memory.remember_batch(
            {"text": pair[side], "observed_at": (START + timedelta(hours=hour)).isoformat()}
            for pair in pairs
            for side, hour in zip(("older", "later"), sorted(chance.sample(range(365 * 24), 2)), strict=True)
        )
        memory.fetch_model()
        memory.compact()
        yield memory, pairs


def added(memory: Memory, conversation: str, name: str, prompt: str = "") -> str:
    """What a hook adds to a conversation."""
    fields = {"hook_event_name": name, "session_id": conversation, "prompt": prompt}
    return hooks.context(memory, read_event("claude-code", fields))


def outcomes(memory: Memory, pair: Pair) -> Iterator[tuple[str, float]]:
    older, later, is_corrected = pair["older"], pair["later"], pair["kind"] != "neighbour"
    hits = memory.recall(pair["question"])
    found, hooked = [hit.value for hit in hits], added(memory, uuid.uuid4().hex, "UserPromptSubmit", pair["question"])
    true = later if is_corrected else older
    if is_corrected:
        yield "a stale note without its correction, in recall", older in found and later not in found
        yield "... in the prompt hook", older in hooked and later not in hooked
        yield "the hook has the correction", later in hooked
    else:
        yield "a true note is marked as outdated", any(hit.newer for hit in hits if hit.value == older)
        yield "the hook has the note that is still true", older in hooked
    yield "lines that the hook shows", hooked.count("\n- ")
    yield "the first hit is the true answer", found[:1] == [true]


def hints(name: str, folder: Path) -> Iterator[tuple[str, float]]:
    memory, ids = Memory.init(folder / "writes"), list[str]()
    for note in read_lines(PAIRS / f"{name}-writes.jsonl"):
        replaces = [] if note["replaces"] is None else [ids[note["replaces"]]]
        named = [one.id for one in memory.remember(text=note["text"], check=True, dry_run=True).candidates or ()]
        yield "an ordinary write gets a hint", bool(named)
        if named:
            yield "... and the hint holds the right note", bool(replaces) and replaces[0] in named
        if replaces:
            yield "a correction's hint holds the right note", replaces[0] in named
        ids.append(memory.remember(text=note["text"], replaces=replaces).id)


def table(measured: Iterator[tuple[str, float]]) -> str:
    grouped: dict[str, list[Any]] = defaultdict(list)
    for measure, outcome in measured:
        grouped[measure].append(outcome)
    rows = [(measure, mean(each), len(each)) for measure, each in grouped.items()]
    return tabulate(rows, ["measure", "mean", "of"], "github", floatfmt=".2f")


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(["tuning", "unseen"]))
@click.option("--mode", type=click.Choice(["hybrid", "keyword"]), default="hybrid")
def main(name: str, mode: str) -> None:
    os.environ["PAIL_EMBEDDER"] = "none" if mode == "keyword" else "default"
    with tempfile.TemporaryDirectory() as scratch:
        made = stores(name, Path(scratch))
        click.echo(table(each for memory, pairs in made for pair in pairs for each in outcomes(memory, pair)))
        click.echo(table(hints(name, Path(scratch))))


if __name__ == "__main__":
    main()
