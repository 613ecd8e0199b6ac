"""`maintain` without a model is linear, and a second run costs what is new. Work is counted in calls."""

import cProfile

import pytest

from pail import Memory
from pail.store.system import cache, clock
from pail.store.upkeep import maintain


def work(store, command=Memory.maintain):
    with cProfile.Profile() as profile:
        command(Memory(store, directory=store))  # Not in this repository, as waiting for git takes calls.
    return sum(entry.callcount for entry in profile.getstats())


def test_the_first_run_is_linear_and_the_next_cost_what_is_new(tmp_path, monkeypatch):
    monkeypatch.setattr(maintain, "compact", lambda store: None)  # It has its own tests of cost.
    monkeypatch.setattr(cache, "_trim", lambda *given, **how: None)  # It runs by chance.
    costs = []
    for count in (500, 5000):
        memory = Memory.init(store := tmp_path / str(count))
        memory.remember_batch({"text": f"Service {n} listens on port {n * 7}"} for n in range(count))
        memory.compact()
        first, again = work(store), work(store)
        for n in range(3):
            memory.remember(text=f"Something else, number {n}")
        memory.compact()
        costs.append((first, again, work(store)))
    small, large = costs
    assert large[0] < 12 * small[0]
    assert large[1] < 1.2 * small[1] and large[1] < large[0] / 20
    assert large[2] < 1.2 * small[2]


PASTS = {
    "conclusions": lambda n: [{"subject": f"person {n}", "predicate": "likes", "value": "tea", "because": [f"n{n}"]}],
    "forgotten by their words": lambda n: [{"op": "retract", "text": f"Note {n + step}"} for step in range(3)],
    "proposals": lambda n: [{"op": "propose", "text": f"Maybe {n}"}, {"op": "retract", "target": f"n{n}"}],
    "plans": lambda n: [{"text": f"Soon {n}", "observed_at": "2099-01-01"}, {"op": "retract", "target": f"n{n}"}],
}


@pytest.mark.parametrize("past", PASTS)
def test_lint_is_linear_whatever_befell_the_notes(tmp_path, past):
    costs = []
    for count in (600, 2400):
        memory = Memory.init(store := tmp_path / str(count))
        memory.remember_batch({"id": f"n{n}", "text": f"Note {n}"} for n in range(count))
        memory.remember_batch(row for n in range(0, count, 10) for row in PASTS[past](n))
        memory.compact(full=True, vectors=False)
        costs.append(work(store, Memory.lint))
    assert costs[1] < 4.8 * costs[0]


@pytest.mark.parametrize(
    ("new", "code"),
    [
        (("user", "note", "likes  TEA!"), "duplicate_note"),
        (("user", "note", "Leads Project Atlas"), "orphan"),
        (("tea", "note", "A drink"), "orphan"),
        (("project_atlas", "note", "Late"), "duplicate_subject"),
        (("user", "live_in", "Lima"), "similar_predicates"),
    ],
)
def test_what_is_new_is_still_compared_with_what_is_old(memory, settle, new, code):
    memory.remember("project-atlas", "goal", "ship")
    assert memory.maintain() == []
    memory.remember(text="Likes tea")
    assert memory.maintain() == []
    memory.remember(*new)
    settle()
    assert {action.code for action in memory.maintain()} == {code}


def test_a_belief_that_runs_out_is_news(memory, monkeypatch):
    memory.remember(text="See atlas")
    memory.remember("atlas", "works_at", "acme", until="2090-01-01")
    memory.remember("atlas", "goal", "ship")
    assert memory.maintain() == []
    monkeypatch.setattr(clock, "now", lambda: "2090-01-02T00:00:00.000000Z")
    assert [action.code for action in memory.maintain()] == ["orphan"]


def test_what_is_written_during_a_run_is_left_for_the_next(memory):
    for text in ("Likes tea", "likes tea!", "Likes figs"):
        memory.remember(text=text)
    assert len(memory.maintain(on_action=lambda action: memory.remember(text="likes figs!"))) == 1
    assert [action.value for action in memory.maintain()] == ["likes figs!"]
