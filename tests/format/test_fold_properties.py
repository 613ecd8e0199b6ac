"""The fold against the naive one, on seeded random records."""

import random

import pytest

from pail.format.fold import Fold
from pail.format.records import check_fields, finish
from pail.format.schema import Schema
from tests.naive_fold import NOW, comparable, day, naive_fold, random_records


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_any_order_gives_the_naive_beliefs_at_any_time(first_seed):
    for seed in range(first_seed, first_seed + 100):
        dice, records = random.Random(seed), random_records(seed, 40)
        stored = [finish(check_fields(record)) for record in records + dice.sample(records, 5)]
        one, other = day(dice.randrange(40)), day(dice.randrange(40))
        for as_of, known_at in ((None, None), (one, None), (None, one), (one, other)):
            dice.shuffle(stored)
            schema = Schema(record for record in stored if not known_at or record["recorded_at"] <= known_at)
            fold = Fold(stored, schema, NOW, as_of, known_at)
            beliefs, pending = naive_fold(records, NOW, as_of, known_at)
            assert comparable(fold.beliefs) == comparable(beliefs), (seed, as_of, known_at)
            # A guess stops waiting once the user has stated or forgotten the same thing.
            assert {record["id"] for record in fold.pending} <= set(pending), seed


def test_the_random_records_reach_every_outcome():
    folds = [naive_fold(random_records(seed, 40)) for seed in range(50)]
    statuses = {belief["status"] for beliefs, _ in folds for belief in beliefs}
    assert statuses == {"active", "replaced", "retracted", "expired", "scheduled"}
    assert any(pending for _, pending in folds)
