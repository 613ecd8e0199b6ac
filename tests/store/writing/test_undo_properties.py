"""Undoing a write is compared with a second store, where the same history is lived without that write.

PAIL_TEST_SEEDS sets how many seeds to try.
"""

import os
import random
import shutil
from contextlib import suppress
from functools import partial

import pytest

from pail import Memory, Refused
from pail.format.times import from_microseconds
from pail.store.system import clock

START_US, MINUTE_US = 1_790_000_000 * 10**6, 60 * 10**6
STEPS = 14
SEEDS = range(*map(int, os.environ.get("PAIL_TEST_SEEDS", "8").split()))
SUBJECTS, VALUES = ("ana", "ben"), ("oslo", "rome", "kiwi")
PREDICATES = ("lives_in", "lives_in", "likes", "dislikes", "visits")  # One value; sets that exclude; undeclared.
RULES = ("a: fan(X) :- likes(X, _).", "a: fan(X) :- lives_in(X, oslo).", "b: fan(X) :- visits(X, _).")


class Clock:
    """Each step has its own minute and its own dice, so it makes the same times and ids in any history."""

    def __init__(self, monkeypatch):
        monkeypatch.setattr(clock, "now", lambda: from_microseconds(START_US + self.step * MINUTE_US))
        monkeypatch.setattr(clock, "token", lambda size_bytes=8: self._token(size_bytes))
        self.go_to(0)

    def go_to(self, step):
        self.step, self._dice = step, {}

    def _token(self, size_bytes):
        dice = self._dice.setdefault(size_bytes, random.Random(f"{self.step} {size_bytes}"))
        return os.urandom(8).hex() if size_bytes == 8 else dice.randbytes(size_bytes).hex()  # 8 is for file names.


def minute(number):
    return from_microseconds(START_US + int(number * MINUTE_US))


def ids_of(memory, subject, predicate, value):
    return [belief.id for belief in memory.list(subject=subject, predicate=predicate, value=value)]


def random_step(dice, memory, number, subjects):
    """A function that makes one write. It names beliefs by what they say, as a person would."""
    subject, predicate, value = said = dice.choice(subjects), dice.choice(PREDICATES), dice.choice(VALUES)
    held = [(b.subject, b.predicate, b.value) for b in memory.list()]
    old = dice.choice(held) if held else said
    earlier, later = minute(dice.uniform(0, number - 1)), minute(number + dice.uniform(0.1, 8))
    rows = [(dice.choice(subjects), dice.choice(PREDICATES), dice.choice(VALUES)) for _ in range(3)]
    rule, cardinality = dice.choice(RULES), dice.choice(["one", "many"])

    def conclude(m):
        if reasons := ids_of(m, *old):
            return m.remember(subject, "note", f"so {number}", because=reasons)

    def forget_by_id(m):
        if ids := ids_of(m, *old):
            return m.forget(id=ids[0])

    steps = {
        lambda m: m.remember(*said): 8,
        lambda m: m.remember(*old) if old[1] != "note" else None: 2,
        lambda m: m.remember(*said, at=earlier): 2,
        lambda m: m.remember(*said, starts=later): 1,
        lambda m: m.remember(*said, until=later): 1,
        lambda m: m.remember(*said, source="agent_inferred"): 2,
        lambda m: m.remember(*said, evidence=f"{subject} {predicate} {value} {number}"): 1,
        lambda m: m.remember(subject, "note", f"note{number}", id=f"id{number}", replaces=ids_of(m, *old)): 2,
        lambda m: m.remember_batch(dict(zip(("subject", "predicate", "value"), r, strict=True)) for r in rows): 2,
        conclude: 3,
        forget_by_id: 2,
        lambda m: m.forget(*old): 2,
        lambda m: m.forget(subject, predicate, all=True): 1,
        lambda m: m.forget(*old, purge=True): 1,
        lambda m: m.schema_set("visits", cardinality=cardinality): 1,
        lambda m: m.rules_add(rule)[0]: 1,
        lambda m: m.rules_remove(rule[0])[0]: 1,
    }
    return dice.choices(list(steps), list(steps.values()))[0]


def live(path, time, steps):
    memory = Memory.init(path, on_warning=lambda message: None)
    for number, step in steps.items():
        time.go_to(number)
        with suppress(Refused):
            step(memory)
    return memory


def random_history(path, time, dice):
    """The steps that stored something, and the ids of their writes, by their minutes."""
    memory, steps, writes, subjects = live(path, time, {}), {}, {}, SUBJECTS
    for number in range(1, STEPS + 1):
        time.go_to(number)
        step = random_step(dice, memory, number, subjects)
        if "ben" in subjects and dice.random() < 0.05:
            step, subjects = partial(Memory.rename_subject, old="ben", new="cho"), ("ana", "cho")
        with suppress(Refused):
            if (result := step(memory)) is not None and result.write:
                steps[number], writes[number] = step, result.write
        if dice.random() < 0.1:
            memory.compact()
    return steps, writes


def state(memory):
    return {
        "beliefs": sorted([b.subject, b.predicate, b.value, b.id, b.since] for b in memory.list()),
        "rules": sorted([rule.name, rule.text] for rule in memory.rules_list()),
    }


def answers(memory):
    """What the other ways of reading give. Not the later notes of a hit: how rare a word is counts undone records."""
    hits = memory.recall(" ".join(VALUES), mode="keyword", limit=100)
    return {
        "search": sorted(hit.id for hit in hits if not hit.follows or any(word in hit.value for word in VALUES)),
        "newest": sorted(belief.id for belief in memory.recall(limit=100)),
        "pending": [proposal.id for proposal in memory.pending_list()],
        "fans": sorted(str(answer.bindings) for answer in memory.query("fan(X)")) if memory.rules_list() else [],
        "schema": memory.schema(),
    }


def copy_of(path, name):
    return Memory(shutil.copytree(path, path.with_name(name)), on_warning=lambda message: None)


@pytest.mark.parametrize("seed", SEEDS)
def test_undoing_any_write_equals_never_making_it(tmp_path, monkeypatch, seed):
    dice, time, whole = random.Random(seed), Clock(monkeypatch), tmp_path / "whole"
    steps, writes = random_history(whole, time, dice)
    assert [entry.write for entry in Memory(whole).log()] == [*writes.values()][::-1]
    purges = {entry.write for entry in Memory(whole).log() if any(one["change"] == "purge" for one in entry.other)}
    for number, write in writes.items():
        if write in purges:
            continue
        never = live(tmp_path / f"never-{number}", time, {n: step for n, step in steps.items() if n != number})
        memory, replica = copy_of(whole, f"undone-{number}"), copy_of(whole, f"replica-{number}")
        time.go_to(STEPS + 10)  # All that starts or expires has done so.
        expected, before = state(never), state(memory)
        if dice.random() < 0.5:
            replica.compact(full=True)

        undone = memory.undo(write)
        assert state(memory) == expected, number
        assert answers(memory) == answers(never), number
        said = [{(b.subject, b.predicate, b.value) for b in beliefs} for beliefs in (undone.ended, undone.began)]
        was, now = ({tuple(belief[:3]) for belief in each["beliefs"]} for each in (before, expected))
        assert said[0] == was - now and now - was <= said[1] <= now, number
        memory.sync(replica.location, push=True)
        assert state(replica) == expected, number
        replica.compact(full=True)
        assert (state(replica), answers(replica)) == (expected, answers(never)), number

        # Each undo of the last undo turns it round again.
        for turn in range(1, dice.choice([1, 1, 2, 3]) + 1):
            time.go_to(STEPS + 10 + turn)
            undone = memory.undo(undone.write)
            assert state(memory) == (before if turn % 2 else expected), number
