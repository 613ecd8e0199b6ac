"""How often a plain question that names a subject gets that subject's current fact first.

The store has 20,000 invented facts about 4,000 people, a third of them corrected. The questions are model-written:
for each predicate one that uses its words, and two that paraphrase it.
"""

import random
import tempfile

import click
from tabulate import tabulate

from bench.people import TOPICS, facts
from pail import Memory

FACTS = 20_000
QUESTIONS = 300
NONSENSE = ("quantum chromodynamics", "how do volcanoes form?", "mortgage refinancing rates", "the offside rule")


@click.command(help=__doc__)
def main() -> None:
    records = list(facts(FACTS, corrected_share=1 / 3))
    current = {(record["subject"], record["predicate"]): record["value"] for record in records}
    asked = random.Random(1).sample(sorted(current), QUESTIONS)
    rows = []
    with tempfile.TemporaryDirectory() as store:
        memory = Memory.init(store)
        memory.remember_batch(records)
        memory.compact()
        for mode in ("keyword", "hybrid"):
            row: dict[str, object] = {"mode": mode}
            for label, forms in (("in the predicate's words", (0,)), ("paraphrased", (1, 2))):
                right = 0
                for number, (subject, predicate) in enumerate(asked):
                    question = TOPICS[predicate].questions[forms[number % len(forms)]].format(subject)
                    first = [(b.subject, b.predicate, b.value) for b in memory.recall(question, mode=mode)[:1]]
                    right += first == [(subject, predicate, current[subject, predicate])]
                row[label] = right / QUESTIONS
            row["answers to nonsense"] = sum(bool(memory.recall(query, mode=mode)) for query in NONSENSE)
            rows.append(row)
    click.echo(tabulate(rows, "keys", "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
