"""What matters is found behind any number of newer records that do not, and those are passed only once."""

import pytest

from pail import Memory

RULE = "Never deploy on a Friday"

API, EXPIRED = {"subject": "api"}, {"observed_at": "2020-01-01", "valid_to": "2020-01-02"}


def rules(count):
    return [{"id": f"rule-{n}", "text": f"Passing rule {n}", "kind": "rule"} for n in range(count)]


def retractions(count):
    return [{"op": "retract", "subject": "user", "predicate": "note", "target": f"rule-{n}"} for n in range(count)]


def closed_tasks(count):
    for n in range(count):
        yield {"subject": f"task {n}", "predicate": "goal", "value": f"Goal {n}"}
        yield {"op": "retract", "subject": f"task {n}"}


FLOODS = {
    "repeats": lambda count: [{"text": "Use tabs", "kind": "rule"}] * count,
    "new values": lambda count: [{"predicate": "port", "value": n, "kind": "rule"} | API for n in range(count)],
    "guesses": lambda count: [rule | {"source": "agent_inferred"} for rule in rules(count)],
    "forgotten rules": lambda count: rules(count) + retractions(count),
    "expired rules": lambda count: [rule | EXPIRED for rule in rules(count)],
    "closed tasks": closed_tasks,
}  # fmt: skip


def crowded(location, flood):
    memory = Memory.init(location)
    memory.remember(text=RULE, kind="rule")
    memory.remember("migration", "goal", "Move the orders")
    memory.remember_batch(flood)
    memory.remember_batch({"text": f"Filler number {n}"} for n in range(300))
    memory.compact(full=True, vectors=False)
    return memory


@pytest.mark.parametrize("flood", FLOODS)
def test_a_rule_and_a_task_hide_behind_no_flood(tmp_path, counted_brief, flood):
    parsed = []
    for size in (1100, 3300):
        memory = crowded(tmp_path / str(size), FLOODS[flood](size))
        first, (again, count) = memory.brief(), counted_brief(memory.location)
        assert RULE in first.text and "Move the orders" in first.text and again == first
        parsed.append(count)
    assert parsed[1] <= 1.5 * parsed[0]


def test_what_was_passed_comes_back_when_its_ending_is_undone_and_goes_when_that_is(tmp_path):
    memory = crowded(tmp_path / "store", rules(40))
    ended = memory.remember_batch(retractions(40))
    memory.compact(full=True, vectors=False)
    assert "Passing rule" not in memory.brief().text
    undone = memory.undo(ended.write)
    assert "Passing rule 39" in memory.brief().text
    memory.undo(undone.write)
    assert "Passing rule" not in memory.brief().text and RULE in memory.brief().text


def test_undone_rules_come_back_with_their_write(tmp_path):
    memory = crowded(tmp_path / "store", [])
    stated = memory.remember_batch(rules(40))
    memory.remember_batch([{"text": "Use tabs", "kind": "rule"}] * 20 + [{"text": f"Newer {n}"} for n in range(300)])
    undone = memory.undo(stated.write)
    memory.compact(full=True, vectors=False)
    assert "Passing rule" not in memory.brief().text
    memory.undo(undone.write)
    assert "Passing rule 39" in memory.brief().text


def test_a_proposal_is_counted_behind_many_that_were_reviewed(memory):
    memory.remember(text="An old proposal", pending=True)
    memory.remember_batch({"id": f"p{n}", "op": "propose", "text": f"Proposal {n}"} for n in range(40))
    memory.pending_review([f"p{n}" for n in range(40)], accept=False)
    memory.compact(full=True, vectors=False)
    assert memory.brief().text.endswith("1 proposal waits for the user's review.\n")
