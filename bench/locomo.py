"""Recall@10 on LoCoMo, LongMemEval and BEAM, through the public API, beside SQLite FTS5 and the embedder alone.

DATA holds locomo/, longmemeval/ and beam/. Each has NAME.turns.jsonl, ready for `pail remember --batch`, and
NAME.questions.jsonl, in which each question lists its `evidence` turns. Each NAME gets a store of its own, which is
made once in WORK and reused by later runs.
"""

import json
import re
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import click
import numpy
from tabulate import tabulate

from pail import Memory
from pail.store.indexes.embedders import cosines, open_embedder
from pail.store.indexes.index_files import vectors_name
from pail.store.indexes.settings import chosen_embedder
from pail.store.indexes.vector_sources import VectorSources

LIMIT = 10
SETS = ("locomo", "longmemeval", "beam")

Turn = dict[str, Any]
Ranker = Callable[[str], list[Any]]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def fts5(turns: list[Turn]) -> Ranker:
    database = sqlite3.connect(":memory:")
    database.execute("create virtual table turns using fts5(turn unindexed, text, tokenize=porter)")
    rows = [(turn["meta"]["turn"], f"{turn.get('subject', '')} {turn['text']}") for turn in turns]
    database.executemany("insert into turns values (?, ?)", rows)

    def rank(question: str) -> list[str]:
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = database.execute("select turn from turns where turns match ? order by rank limit ?", (query, LIMIT))
        return [turn for (turn,) in found]

    return rank


def stored(path: Path, drafts: Iterable[Turn]) -> Memory:
    if not path.exists():
        part = path.with_suffix(".part")
        shutil.rmtree(part, ignore_errors=True)
        memory = Memory.init(part)
        memory.remember_batch(drafts, allow_secret=True)  # Some of BEAM's messages hold made-up credentials.
        memory.compact(full=True)
        part.rename(path)
    return Memory(path, on_warning=lambda message: None)


def embedder_alone(memory: Memory) -> Ranker:
    """By the cosine of each turn's nearest passage, with the vectors that the store has."""
    store = memory._store
    snapshot = store.read(lambda snapshot: snapshot)
    embedder, [segment] = open_embedder(store, chosen_embedder(snapshot)), snapshot.segments.values()
    file = VectorSources(store, embedder.key).open(vectors_name(segment.name, embedder.key))
    assert file is not None
    ordinals, vectors = map(numpy.concatenate, zip(*map(file.part, range(len(file.part_rows))), strict=True))

    def rank(question: str) -> list[Any]:
        order = numpy.argsort(-cosines(vectors, embedder.embed([question], queries=1)[0]), kind="stable")
        nearest = list(dict.fromkeys(ordinals[order].tolist()))[:LIMIT]
        return [segment.record_at(ordinal)["meta"]["turn"] for ordinal in nearest]

    return rank


def rankers(turns: list[Turn], memory: Memory, modes: Iterable[str]) -> Iterator[tuple[str, Ranker]]:
    def pail(mode: str) -> Ranker:
        return lambda question: [(b.meta or {})["turn"] for b in memory.recall(question, mode=mode, limit=LIMIT)]

    yield "SQLite FTS5, porter stemmer", fts5(turns)
    yield "the embedder alone", embedder_alone(memory)
    yield from ((f"Pail {mode}", pail(mode)) for mode in modes)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--mode", "modes", type=click.Choice(["hybrid", "keyword", "vector"]), multiple=True, default=["hybrid"])
@click.option("--by-category", is_flag=True, help="Also give each kind of question.")
def main(data: Path, work: Path, modes: tuple[str, ...], by_category: bool) -> None:
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path in (path for name in SETS for path in sorted((data / name).glob("*.turns.jsonl"))):
        group, name, turns = path.parent.name, path.name.removesuffix(".turns.jsonl"), read_lines(path)
        questions = [each for each in read_lines(path.with_name(f"{name}.questions.jsonl")) if each["evidence"]]
        for label, rank in rankers(turns, stored(work / group / name, turns), modes):
            for each in questions:
                evidence = set(each["evidence"])
                share = len(evidence.intersection(rank(each["question"]))) / len(evidence)
                for row in (group, f"{group}: {each['category']}") if by_category else (group,):
                    shares[row][label].append(share)
    if not shares:
        raise click.UsageError(f"{data} holds no SET/*.turns.jsonl")
    rows = [
        {"recall@10": row, "questions": max(map(len, own.values()))}
        | {label: mean(each) for label, each in own.items()}
        for row, own in shares.items()
    ]
    click.echo(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
