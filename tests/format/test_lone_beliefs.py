import random

import pytest

from pail.format.fold import Fold
from pail.format.lone_beliefs import lone_beliefs
from pail.format.records import check_fields, finish, has_subject, key_prefix, sort_key
from pail.format.schema import Schema
from tests.naive_fold import NOW, random_records


@pytest.mark.parametrize("seed", range(20))
def test_the_shortcut_gives_what_the_fold_does_or_declines(seed):
    dice, records = random.Random(seed), [finish(check_fields(record)) for record in random_records(seed, 120)]
    schema, outcomes = Schema(records), set()
    own = [
        record for record in records if has_subject(record) and sort_key(record).startswith(key_prefix("shared", "ann"))
    ]
    for _ in range(200):
        some = sorted(dice.sample(own, min(len(own), dice.randint(1, 4))), key=sort_key)
        lone = lone_beliefs(some, schema)
        outcomes.add(lone is None)
        if lone is not None:
            folded = sorted(Fold(some, schema, NOW).beliefs, key=lambda belief: (belief.predicate, belief.since))
            assert [(belief, belief.key) for belief in lone] == [(belief, belief.key) for belief in folded]
    assert outcomes == {True, False}
