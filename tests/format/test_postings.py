import io
import random

import pytest

from pail.format.segment import layout, postings


def pages(seed):
    dice, sorter = random.Random(seed), postings.PostingSorter(io.BytesIO)
    for block in range(60):
        terms = [dice.choice([0, 7, 2**32 - 1, dice.getrandbits(32)]) for _ in range(dice.randint(1, 20))]
        sorter.add(block, terms, [dice.choice([0.0, -2.5, 1e300, dice.random()]) for _ in terms])
    return list(sorter.pages(16))


@pytest.mark.parametrize("run_postings", [1, 50, 10_000])
@pytest.mark.parametrize("seed", range(3))
def test_postings_that_are_sorted_in_runs_give_the_same_pages(monkeypatch, seed, run_postings):
    expected = pages(seed)
    monkeypatch.setattr(postings, "NUMPY_POSTINGS", 0)
    monkeypatch.setattr(postings, "RUN_POSTINGS", run_postings)
    monkeypatch.setattr(postings, "MERGE_READ_POSTINGS", 5)
    assert pages(seed) == expected and len(expected) > 20


def test_only_one_run_of_postings_stays_in_memory(monkeypatch):
    monkeypatch.setattr(postings, "RUN_POSTINGS", 100)
    files = []
    sorter = postings.PostingSorter(lambda: files.append(io.BytesIO()) or files[-1])
    for block in range(505):
        sorter.add(block, list(range(10)), [0.0] * 10)
    assert sum(file.tell() for file in files) == 5000 * layout.POSTING_BYTES
