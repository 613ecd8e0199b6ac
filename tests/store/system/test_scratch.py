import random
import sqlite3

import pytest

from pail import Unavailable
from pail.store.system import scratch, scratch_table


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(scratch, "SORT_RUN_BYTES", 2000)
    monkeypatch.setattr(scratch, "_BUFFER_BYTES", 100)
    monkeypatch.setattr(scratch_table, "MAX_KEYS_IN_MEMORY", 7)
    monkeypatch.setattr(scratch_table, "SIEVE_BYTES", 16)


@pytest.mark.parametrize("seed", range(5))
def test_a_sorter_sorts_with_repeats_and_may_be_added_to_after_it_was_read(seed):
    dice, sorter, items = random.Random(seed), scratch.Sorter(), []
    for _ in range(4):
        for _ in range(dice.randrange(300)):
            items.append(b"%d\n" % dice.randrange(10 ** dice.randint(1, 30)))
            sorter.add(items[-1])
        assert list(sorter) == sorted(items)


@pytest.mark.parametrize("seed", range(5))
def test_a_table_answers_as_a_dict_does(seed):
    dice, table, expected = random.Random(seed), scratch_table.ScratchTable(), {}
    numbers = [0, -1, -(2**63), 2**63 - 1, *(dice.getrandbits(64) - 2**63 for _ in range(150))]
    for _ in range(600):
        key = dice.choice(numbers)
        assert table.get(key) == expected.get(key)
        expected[key] = dice.choice(numbers)
        table.put(key, expected[key])


def test_a_full_disk_is_a_clear_error(monkeypatch):
    def small(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.execute("pragma max_page_count = 3")
        return database

    monkeypatch.setattr(sqlite3, "connect", small)
    table = scratch_table.ScratchTable()
    with pytest.raises(Unavailable, match="cannot use a temporary file: database or disk is full"):
        for key in range(100_000):
            table.count(key)
