"""How well Pail handles corrections that nobody tied to what they correct, through the public API.

DATA holds longmemeval/ and memora/. The stores are made once in WORK, and reused by later runs.

"""

import random
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import click
from tabulate import tabulate

from bench.locomo import read_lines, stored
from bench.people import TOPICS, facts
from pail import Belief, Memory

RESTATED_FACTS = 2000
RESTATED_QUESTIONS = 300
START = datetime(2025, 1, 1, tzinfo=UTC)

Draft = dict[str, Any]


class Result(NamedTuple):
    measure: str
    outcomes: list[bool]


def labels(hits: Iterable[Belief]) -> list[Any]:
    return [(hit.meta or {})["turn"] for hit in hits]


def is_current_first(found: list[Any], current: list[Any], outdated: list[Any]) -> bool:
    """A current statement is found, and no outdated one comes before it."""
    return next((label in current for label in found if label in current or label in outdated), False)


def longmemeval(data: Path, work: Path, mode: str) -> Iterator[Result]:
    memory = stored(work / "longmemeval", read_lines(data / "longmemeval" / "pool.turns.jsonl"))
    updates, others = [], []
    for each in read_lines(data / "longmemeval" / "pool.questions.jsonl"):
        found = labels(memory.recall(each["question"], mode=mode))
        if "current" in each:
            updates.append(is_current_first(found, each["current"], each["outdated"]))
        elif each["category"] not in ("abstention", "knowledge-update") and each["evidence"]:
            others.append(bool(found) and found[0] in each["evidence"])
    yield Result("LongMemEval updates: the current turn above the outdated one", updates)
    yield Result("its other questions: the first hit is evidence", others)


def memora(data: Path, work: Path, mode: str) -> Iterator[Result]:
    outcomes = []
    for path in sorted((data / "memora").glob("*.jsonl")):
        shutil.rmtree(work / "memora", ignore_errors=True)
        memory = Memory.init(work / "memora", embedder="none" if mode == "keyword" else None)
        holding: dict[int, str] = {}
        for turn in read_lines(path):
            ended = holding.pop(turn.get("ends", -1), None)
            if ended:
                checked = memory.remember(text=turn["text"], check=True, dry_run=True)
                outcomes.append(ended in [belief.id for belief in checked.candidates or ()])
            holding[turn["turn"]] = memory.remember(text=turn["text"], replaces=[ended] if ended else []).id
    yield Result("Memora: the ended statement is among the candidates", outcomes)


def restated(data: Path, work: Path, mode: str) -> Iterator[Result]:
    said = list(facts(RESTATED_FACTS, corrected_share=1 / 3))
    notes = (
        {
            "text": f"{fact['subject']} {fact['predicate'].replace('_', ' ')} {fact['value']}.",
            "observed_at": (START + timedelta(hours=turn)).isoformat(),
            "meta": {"turn": turn},
        }
        for turn, fact in enumerate(said)
    )
    memory = stored(work / "restated", notes)
    turns: dict[tuple[str, str], list[int]] = {}
    for turn, fact in enumerate(said):
        turns.setdefault((fact["subject"], fact["predicate"]), []).append(turn)
    first: dict[bool, list[bool]] = {True: [], False: []}
    for subject, predicate in random.Random(1).sample(sorted(turns), RESTATED_QUESTIONS):
        own = turns[subject, predicate]
        hits = memory.recall(TOPICS[predicate].questions[0].format(subject), mode=mode)
        first[len(own) > 1].append(
            [said[turn]["value"] for turn in labels(hits[:1]) if turn in own] == [said[own[-1]]["value"]]
        )
    yield Result("one-line notes: the first hit is current", first[True] + first[False])
    yield Result("... of the restated ones alone", first[True])


MEASURES = {
    "longmemeval": longmemeval,
    "memora": memora,
    "restated": restated,
}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(MEASURES)), multiple=True, help="Measure only this.")
@click.option("--mode", type=click.Choice(["hybrid", "keyword"]), default="hybrid")
def main(data: Path, work: Path, only: tuple[str, ...], mode: str) -> None:
    work.mkdir(parents=True, exist_ok=True)
    results = (result for name in only or MEASURES for result in MEASURES[name](data, work, mode))
    rows = [{"measure": measure, "share": mean(outcomes), "of": len(outcomes)} for measure, outcomes in results]
    click.echo(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
