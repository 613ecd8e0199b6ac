"""The protocol under random schedules, and under a fault or a rival at every call."""

from itertools import count

import pytest

from tests.store.simulation import old_format, seeds
from tests.store.simulation.directed import ACTIONS, DIRECTED, lose_all_unsynced, two_old_replicas, two_replicas, when
from tests.store.simulation.settling import settle
from tests.store.simulation.world import CRASH, ERROR, LATE, LOST_REPLY, POWER_CUT

KINDS = ("disk", "bucket")


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_schedules_keep_every_promise(first):
    for seed in range(first, first + 50):
        try:
            seeds.run(seed)
        except Exception as error:
            error.add_note(f"replay with: python -m tests.store.simulation.seeds {seed} 1")
            raise


def test_a_seed_replays_exactly():
    assert seeds.run(7) == seeds.run(7) != seeds.run(8)


RARE_SEEDS = {
    "a slow clock purges a correction that saw an undone write": 4833,
    "a record meets its own stub in compaction": 8146,
    "two purges come in either order": 13864,
    "a purged subject has a value under a predicate's old name": 21954,
    "a writer saw a purge under only one of its names": 32962,
    "a pinned note is read while the purge that blanked it is unfinished": 43188,
    "such a note is corrected": 53531,
}


@pytest.mark.parametrize("case", RARE_SEEDS)
def test_a_rare_schedule_ends_with_the_replicas_alike(case):
    assert seeds.run(RARE_SEEDS[case])


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize(
    ("kind", "fault"),
    [("disk", POWER_CUT), ("disk", ERROR), ("disk", LOST_REPLY)]
    + [("bucket", fault) for fault in (CRASH, ERROR, LOST_REPLY, LATE)],
)
def test_a_fault_at_every_call(kind, fault, action):
    for number in count():
        with two_replicas(kind, number) as (world, history, here, there):
            at = world.calls + 1 + number
            world.fault = lambda call, key, at=at, world=world: fault if world.calls == at else None
            ACTIONS[action](history, here, there)
            if world.calls < at:
                break
            settle(history)
    assert number >= 4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("action", "rival"),
    [("read", "compact"), ("read", "purge"), ("compact", "write"), ("compact", "compact"), ("compact", "purge"),
     ("purge", "compact"), ("sync", "compact"), ("sync", "purge"), ("write", "purge"),
     ("undo", "compact"), ("compact", "undo"), ("read", "undo"), ("undo", "purge"), ("purge", "undo")],
)  # fmt: skip
def test_a_rival_at_every_call(kind, action, rival):
    for number in count():
        with two_replicas(kind) as (world, history, here, there):
            at = world.calls + 1 + number
            done = when(world, lambda call, key: world.calls == at, lambda: ACTIONS[rival](history, here, there))  # noqa: B023
            assert ACTIONS[action](history, here, there), "a race alone must not make a command fail"
            if not done:
                break
            settle(history)
    assert number >= 4


@pytest.mark.parametrize(("kind", "fault"), [("disk", POWER_CUT), ("bucket", CRASH), ("bucket", LATE)])
def test_a_fault_at_every_call_of_an_upgrade(kind, fault):
    for number in count():
        with two_old_replicas(kind, number) as (world, history, here, there):
            history.read(here)
            at = world.calls + 1 + number
            world.fault = lambda call, key, at=at, world=world: fault if world.calls == at else None
            history.attempt(history.write, here)
            if world.calls < at:
                assert [old_format.format_of(replica) for replica in (here, there)] == [2, 1]
                break
            settle(history)
    assert number >= 4


def test_a_power_cut_after_an_upgrade_that_is_not_yet_durable_leaves_no_new_file_under_the_old_marker():
    with two_old_replicas("disk") as (world, history, here, _):
        world.fault = lambda call, key: CRASH if old_format.format_of(here) == 2 else None
        assert not history.attempt(history.write, here)
        world.fault = lambda call, key: CRASH if (call, key) == ("fsync", "wal") else None
        assert not history.attempt(history.write, here)
        here.root.entries["store"].entries["wal"].unsynced.clear()
        here.cut_power(lose_all_unsynced)
        history.check_markers()


@pytest.mark.parametrize("schedule", DIRECTED)
def test_a_directed_schedule(schedule):
    schedule()


def test_a_put_that_lands_after_a_purge_stays_hidden_until_compaction_removes_it():
    with two_replicas("bucket") as (world, history, here, _):
        write = history.new_write(here)
        world.fault = lambda call, key: LATE if call == "put" and not world.late else None
        history.write(here, write)
        history.purge(here, write)
        world.land_late_requests()
        assert any(write.value.encode() in data for data in here.files().values())
        assert write.value not in [belief.value for belief in history.read(here)]
        settle(history)
