"""A batch that is checked a column at a time gives exactly what it gives row by row."""

import itertools
import random

import pytest

from pail import Memory, Refused
from pail.store.system import clock
from pail.store.writing import batch

GOOD = {
    "subject": ["ana", "Ana ", "Đà"],
    "predicate": ["lives_in", "Lives In", "likes", "undeclared"],
    "value": ["Oslo", "tea", "a longer value, with 3.10"],
    "text": ["a note", "another\nnote"],
    "kind": ["fact", "Decision"],
    "source": ["user_stated", "tool_result"],
    "confidence": [1, 1.0, 0.5],
    "observed_at": ["2020-01-01", "2021-05-05T10:00:00+02:00", "3d", 1_600_000_000],
    "thread": ["t", "u"],
    "meta": [{}, {"a": [1]}],
}
BAD = [None, "", " ", True, 7, ["x"], {"a": float("nan")}, "\udcff", "a\0b", "x\tghp_" + "a" * 36, "daily_step_goal"]


def outcome(path, rows, agent, monkeypatch):
    ids = map(str, itertools.count())
    monkeypatch.setattr(clock, "new_ids", lambda: ids)
    warnings = []
    memory = Memory.init(path, agent=agent, on_warning=warnings.append)
    try:
        memory.remember_batch(rows)
    except Refused as error:
        return str(error)
    return warnings, memory._store.read(lambda snapshot: [line for _, line, _ in snapshot.everything()])


@pytest.mark.parametrize("seed", range(80))
def test_columns_and_rows_agree(tmp_path, monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(clock, "now", lambda: "2026-01-01T00:00:00.999995Z")
    shape = dice.choice([["subject", "predicate", "value"], ["text"], ["text", "subject"]])
    shape += dice.sample(list(GOOD)[4:], dice.randint(0, 4))
    rows = [{field: dice.choice(GOOD[field]) for field in shape} for _ in range(12)]
    if seed % 2:
        dice.choice(rows)[dice.choice(shape)] = dice.choice(BAD)
    agent = dice.choice(["shared", "scout"])
    by_column = outcome(tmp_path / "columns", rows, agent, monkeypatch)
    monkeypatch.setattr(batch, "checked_columns", lambda *arguments, **options: None)
    assert by_column == outcome(tmp_path / "rows", rows, agent, monkeypatch)
    assert seed % 2 or len(by_column[1]) > 12


def test_a_caller_may_fill_one_dict_again_and_again(memory):
    def rows():
        row = {"meta": {}}
        for number in range(3):
            row["text"], row["meta"]["number"] = f"note {number}", number
            yield row

    memory.remember_batch(rows())
    assert [(belief.value, belief.meta["number"]) for belief in memory.list()] == [(f"note {n}", n) for n in range(3)]
