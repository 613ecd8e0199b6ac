"""How often the prompt hook is silent when it should be, and how often it brings up the right memory.

The memories and prompts in bench/prompts/ are model-written. Every third prompt was kept aside while the limits in
store/search/bearing.py were chosen. `--crowd` and `--notes` add other memories, and `--turns` stores every
prompt as a turn first, as `setup --capture` would have.
"""

import csv
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import click
from tabulate import tabulate

from bench.people import facts
from pail import Memory
from pail.format.turns import turn_record

PROMPTS = Path(__file__).with_name("prompts")


def memories() -> list[dict[str, str]]:
    with open(PROMPTS / "memories.tsv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def unrelated() -> list[str]:
    return (PROMPTS / "unrelated.txt").read_text("utf-8").splitlines()


def _shares(outcomes: Sequence[bool]) -> list[str]:
    aside = outcomes[2::3]
    tuned = [outcome for number, outcome in enumerate(outcomes) if number % 3 != 2]
    return [f"{sum(part)} of {len(part)}" for part in (tuned, aside, outcomes)]


@click.command(help=__doc__)
@click.option("--crowd", default=0, type=click.IntRange(min=0), help="This many facts more.")
@click.option("--notes", type=click.File(encoding="utf-8"), help="More notes, one a line.")
@click.option("--turns", is_flag=True, help="Store each prompt as a turn.")
def main(crowd: int, notes: TextIO | None, turns: bool) -> None:
    asked = [row for row in memories() if row["prompt"]]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory.init(scratch)
        memory.remember_batch({name: row[name] for name in ("subject", "predicate", "value")} for row in memories())
        memory.remember_batch(facts(crowd))
        memory.remember_batch({"text": line.strip()} for line in notes or () if line.strip())
        if turns:
            said = [*unrelated(), *(row["prompt"] for row in asked)]
            memory.remember_batch(filter(None, (turn_record("earlier", "user", text) for text in said)))
        memory.fetch_model()
        memory.compact()
        for embedder in ("default", "none"):
            os.environ["PAIL_EMBEDDER"] = embedder
            silent = [not memory.bearing_on(prompt) for prompt in unrelated()]
            found = [[belief.value for belief in memory.bearing_on(row["prompt"])] for row in asked]
            hits = [row["value"] in map(str, values) for row, values in zip(asked, found, strict=True)]
            rows.append([embedder, "silent when nothing bears", *_shares(silent)])
            rows.append([embedder, "shows the memory that bears", *_shares(hits)])
            rows.append(
                [
                    embedder,
                    "shows no other beside it",
                    *_shares([len(v) == h for v, h in zip(found, hits, strict=True)]),
                ]
            )
    click.echo(tabulate(rows, ["embedder", "", "tuned on", "kept aside", "all"], "github"))


if __name__ == "__main__":
    main()
