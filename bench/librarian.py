"""How well a language model does as the librarian, through the public API.

Extraction is scored on librarian_texts.jsonl, which a model wrote and labelled. The judge is scored on corrections
from Memora, whose folder holds one PERSONA.jsonl each, with `turn`, `text` and the turn that it `ends`.
"""

import json
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click
from tabulate import tabulate

from bench.locomo import read_lines
from bench.metering import Meter
from pail import Memory
from pail.format.language.numbers import numbers
from pail.format.language.words import names, words
from pail.store.librarian.context import sentences
from pail.store.librarian.judge import judge
from pail.store.librarian.models import Model, configured_model, no_model
from pail.store.reading.store import Store

TEXTS = Path(__file__).with_name("librarian_texts.jsonl")
CORRECTIONS = 60
# Every store holds these, unless a text brings its own value. A weak model copies them into its answers.
LURES = {"prefers_editor": "Vim", "uses_technology": "Python", "deployment_target": "Fly.io", "lives_in": "Oslo"}

Fact = tuple[str, str, Any]


def same(found: Fact, label: list[Any]) -> bool:
    """A label's subject may list several. Only case, an article and a plural's s may differ."""

    def key(value: Any) -> list[str]:
        return [word.removesuffix("s") for word in words(str(value)) if word not in ("a", "an", "the")]

    return key(found[0]) in map(key, label[0].split("|")) and found[1] == label[1] and key(found[2]) == key(label[2])


def labelled_answer(body: dict[str, Any]) -> dict[str, Any]:
    """What a perfect model would say, as far as the schema lets it. This shows what the questions and checks cost."""
    passage = body["messages"][-1]["content"].rpartition("Text: ")[2]
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    statements = []
    row = next((row for row in read_lines(TEXTS) if passage in [*sentences(row["text"]), row["text"]]), {})
    for op, key in (("assert", "facts"), ("retract", "ends")):
        for subjects, predicate, value in row.get(key, ()) if "statements" in fields else ():
            choices = fields["statements"]["items"]["properties"]
            subject = subjects.split("|")[0].replace("user", "I")
            statement = {"subject": subject, "predicate": predicate, "value": value, "op": op}
            fits = all(statement[name] in choices[name].get("enum", [statement[name]]) for name in choices)
            if fits and ("op" in choices or op == "assert") and (names(passage, value) or passage == row["text"]):
                statements.append(statement)
    return {
        "choices": [{"message": {"content": json.dumps({"statements": statements, "replaces": "none", "changed": ""})}}]
    }


def facts_of(memory: Memory) -> set[Fact]:
    return {(b.subject, b.predicate, b.value) for b in memory.list() if b.predicate != "note"}


def score_text(folder: Path, row: dict[str, Any], model: Model) -> tuple[Counter[str], list[str]]:
    """The counts for one text in a store of its own, and its faults."""
    memory = Memory.init(folder)
    if "vocabulary" in row:
        memory.schema_add(row["vocabulary"])
    for fact in [
        *(("user", *lure) for lure in LURES.items() if not names(row["text"], lure[1])),
        *row.get("known", ()),
    ]:
        memory.remember(*fact, at="2020-01-01")
    before = facts_of(memory)
    result = memory.extract(row["text"], **model.choice)
    after, labels, ends = facts_of(memory), row.get("facts", []), row.get("ends", [])
    said = [((one["subject"], one["predicate"], one["value"]), one) for one in result.facts]
    believed = {fact for fact, one in said if one["op"] == "assert" and fact in after and one["change"] != "pending"}
    waiting = [fact for fact, one in said if one["change"] == "pending"]
    wrong = [fact for fact in believed if not any(same(fact, label) for label in labels + row.get("allowed", []))]
    missed = [label for label in labels if not any(same(fact, label) for fact in believed)]
    # A right value for a predicate that holds one ends the lure, too.
    due = {fact[:2] for fact in believed if fact not in wrong and fact[1] != "uses_technology"}
    ended = [fact for fact in before - after if fact[:2] not in due and not any(same(fact, label) for label in ends)]
    in_text = [one for _, _, one in numbers(row["text"])]
    counts = Counter(
        texts=1,
        believed=len(believed),
        right=len(believed) - len(wrong),
        labelled=len(labels),
        found=len(labels) - len(missed),
        absent=sum(not names(row["text"], fact[2]) and fact[2] not in in_text for fact in believed),
        waiting=len(waiting),
        waiting_right=sum(any(same(fact, label) for label in labels + ends) for fact in waiting),
        dropped=len(result.rejected),
        to_end=len(ends),
        ended=sum(any(same(fact, label) for fact in before - after) for label in ends),
        wrong_endings=len(ended),
    )
    faults = {"wrong": wrong, "missed": missed, "wrongly ended": ended, "waits": waiting}
    lines = [f"{kind} {' '.join(map(str, fact))}" for kind, facts in faults.items() for fact in facts]
    return counts, lines + [f"dropped: {one['message']}" for one in result.rejected]


def score_texts(scratch: Path, part: str, model: Model, meter: Meter, verbose: bool) -> dict[str, Any]:
    total: Counter[str] = Counter()
    usages = []
    for number, row in enumerate(read_lines(TEXTS)):
        if part in ("all", row["part"]):
            counts, faults = score_text(scratch / f"text-{number}", row, model)
            total.update(counts)
            usage = meter.take()
            usages += [usage] if len(sentences(row["text"])) == 1 else []
            if verbose:
                click.echo("\n    ".join([row["text"], *faults]), err=True)
    return {
        "texts": total["texts"],
        "precision": _share(total["right"], total["believed"]),
        "recall": _share(total["found"], total["labelled"]),
        "believed values absent from their text": total["absent"],
        "labelled endings made": _share(total["ended"], total["to_end"]),
        "wrong endings": total["wrong_endings"],
        "waiting for review, and right": _share(total["waiting_right"], total["waiting"]),
        "dropped": total["dropped"],
        **_medians("a one-sentence text", usages),
    }


class Correction(NamedTuple):
    text: str
    notes: list[str]  # All that held when it was said.
    ends: str | None  # None if that note was taken away.


def corrections(folder: Path, part: str) -> Iterator[Correction]:
    """A seeded sample. In each part, every other one lacks the note that it ends."""
    every = []
    for path in sorted(folder.glob("*.jsonl")):
        held: dict[int, str] = {}
        for turn in read_lines(path):
            if turn.get("ends") in held:
                every.append(Correction(turn["text"], list(held.values()), held.pop(turn["ends"])))
            held[turn["turn"]] = turn["text"]
    for number, one in enumerate(random.Random(0).sample(every, CORRECTIONS)):
        if part in ("all", "aside" if number % 3 == 2 else "development"):
            notes = [note for note in one.notes if note != one.text and not (number % 2 and note == one.ends)]
            yield Correction(one.text, notes, None if number % 2 else one.ends)


def score_judge(scratch: Path, folder: Path, part: str, model: Model, meter: Meter, verbose: bool) -> dict[str, Any]:
    """The verdicts themselves, whether or not they would wait for review."""
    total: Counter[str] = Counter()
    usages = []
    for number, one in enumerate(corrections(folder, part)):
        memory = Memory.init(scratch / f"correction-{number}")
        memory.remember_batch({"text": note} for note in one.notes)
        stored = memory.remember(text=one.text, check=True)
        store: Store = memory._store
        [note] = store.view(lambda view, wanted=stored.id: view.snapshot.with_id(wanted))
        verdict = judge(store, note, model, is_asked=True, pending=True)
        chosen = verdict.fact["value"] if verdict else None
        outcome = "left" if chosen is None else "right" if chosen == one.ends else "wrong"
        total.update(["all", outcome, f"{outcome} {'with' if one.ends else 'without'}"])
        total.update({"with": bool(one.ends), "nominated": one.ends in [b.value for b in stored.candidates or ()]})
        usages.append(meter.take())
        if verbose:
            click.echo(
                f"{outcome}: {one.text[:100]}\n    chosen: {chosen!s:.100}\n    label: {one.ends!s:.100}", err=True
            )
    return {
        "corrections": total["all"],
        "right note nominated": _share(total["nominated"], total["with"]),
        "verdicts: precision": _share(total["right"], total["right"] + total["wrong"]),
        "verdicts: recall": _share(total["right"], total["with"]),
        "verdicts: wrong endings": _share(total["wrong"], total["all"]),
        "of those, with the right note taken away": total["wrong without"],
        **_medians("a verdict", usages),
    }


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part} of {whole})" if whole else "none"


def _medians(what: str, usages: list[Any]) -> dict[str, Any]:
    kinds = {"in": "tokens_in", "in and not cached": "tokens_read", "out": "tokens_out"}
    if all(usage.tokens_read == usage.tokens_in for usage in usages):
        del kinds["in and not cached"]  # The server does not say.
    return {f"median tokens {kind}, {what}": median(getattr(u, field) for u in usages) for kind, field in kinds.items()}


@click.command(help=__doc__)
@click.option("--model", help="As for `pail remember --extract`.")
@click.option("--model-url")
@click.option("--part", type=click.Choice(["development", "aside", "all"]), default="development", show_default=True)
@click.option("--memora", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Score the judge too.")
@click.option("--texts/--no-texts", default=True, help="Score extraction.")
@click.option("--trusted", is_flag=True, help="As if the config trusted the model. Needs --model.")
@click.option("--perfect", is_flag=True, help="Answer from the labels of the texts, and ask no model.")
@click.option("--replies", type=click.Path(file_okay=False, path_type=Path), help="Keep replies here, and reuse them.")
@click.option("--verbose", is_flag=True, help="Print each text with its faults.")
def main(model, model_url, part, memora, texts, trusted, perfect, replies, verbose) -> None:
    if perfect:
        model, model_url = "labels", "http://127.0.0.1/v1"  # Never contacted.
    if (chosen := configured_model(model, model_url)) is None:
        raise click.UsageError(no_model().message)
    figures = {}
    with tempfile.TemporaryDirectory() as scratch, Meter(replies, labelled_answer if perfect else None) as meter:
        os.environ["XDG_CONFIG_HOME"] = scratch
        Path(scratch, "pail").mkdir()
        Path(scratch, "pail/config.toml").write_text(f"trusted_models = {json.dumps([model] if trusted else [])}\n")
        if texts:
            figures |= score_texts(Path(scratch), part, chosen, meter, verbose)
        if memora:
            figures |= score_judge(Path(scratch), memora, part, chosen, meter, verbose)
    click.echo(tabulate(figures.items(), tablefmt="plain"))


if __name__ == "__main__":
    main()
