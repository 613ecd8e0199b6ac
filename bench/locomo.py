"""Recall@10 on LoCoMo, through the public API, beside SQLite FTS5 and plain BM25.

The folder holds NAME.turns.jsonl, ready for `pail remember --batch`, and NAME.questions.jsonl, in which each
question lists its `evidence` turns. Each conversation gets a store of its own.
"""

import json
import re
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import click
import tantivy
from tabulate import tabulate

from pail import Memory

LIMIT = 10
# Small enough that each batch is a WAL file, so that the uncompacted store has both WAL and segments.
TURNS_PER_BATCH = 150

Turn = dict[str, Any]
Ranker = Callable[[str], list[str]]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def fts5(turns: list[Turn]) -> Ranker:
    database = sqlite3.connect(":memory:")
    database.execute("create virtual table turns using fts5(turn unindexed, text, tokenize=porter)")
    rows = [(turn["meta"]["turn"], f"{turn['subject']} {turn['text']}") for turn in turns]
    database.executemany("insert into turns values (?, ?)", rows)

    def rank(question: str) -> list[str]:
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = database.execute("select turn from turns where turns match ? order by rank limit ?", (query, LIMIT))
        return [turn for (turn,) in found]

    return rank


def plain_bm25(turns: list[Turn]) -> Ranker:
    builder = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="en_stem")
    index = tantivy.Index(builder.add_text_field("turn", stored=True).build())
    with index.writer(num_threads=1) as writer:
        for turn in turns:
            writer.add_document(tantivy.Document(text=f"{turn['subject']} {turn['text']}", turn=turn["meta"]["turn"]))
    index.reload()
    searcher = index.searcher()

    def rank(question: str) -> list[str]:
        query = index.parse_query(" ".join(re.findall(r"[^\W_]+", question.lower())), ["text"])
        return [searcher.doc(address)["turn"][0] for _, address in searcher.search(query, LIMIT).hits]

    return rank


def rankers(turns: list[Turn], folder: str) -> Iterator[tuple[str, Ranker]]:
    yield "SQLite FTS5, porter stemmer", fts5(turns)
    yield "tantivy BM25, stemmed", plain_bm25(turns)
    memory = Memory.init(folder)
    for start in range(0, len(turns), TURNS_PER_BATCH):
        memory.remember_batch(turns[start : start + TURNS_PER_BATCH])

    def pail(mode: str) -> Ranker:
        return lambda question: [(b.meta or {})["turn"] for b in memory.recall(question, mode=mode, limit=LIMIT)]

    for mode in ("keyword", "hybrid"):
        yield f"Pail {mode}, uncompacted", pail(mode)
    memory.compact(full=True)
    for mode in ("keyword", "hybrid", "vector"):
        yield f"Pail {mode}, compacted", pail(mode)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    shares: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for path in sorted(folder.glob("*.turns.jsonl")):
        name = path.name.removesuffix(".turns.jsonl")
        questions = read_lines(folder / f"{name}.questions.jsonl")
        with tempfile.TemporaryDirectory() as store:
            for label, rank in rankers(read_lines(path), store):
                found = ((set(each["evidence"]), rank(each["question"])) for each in questions)
                shares[label][name] = [len(evidence.intersection(turns)) / len(evidence) for evidence, turns in found]
    if not shares:
        raise click.UsageError(f"{folder} holds no *.turns.jsonl")
    rows = [
        {"ranking": label, "recall@10": mean(s for each in own.values() for s in each)}
        | {name: mean(each) for name, each in own.items()}
        for label, own in shares.items()
    ]
    click.echo(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
