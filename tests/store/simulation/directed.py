"""Schedules that chance would seldom find, and the means to write one."""

from contextlib import contextmanager

import pytest

from pail.store.files import merging
from pail.store.system import parallel
from tests.store.simulation.history import History
from tests.store.simulation.replicas import Objects
from tests.store.simulation.stage import staged
from tests.store.simulation.world import CRASH, Process

ACTIONS = {
    "write": lambda history, here, there: history.attempt(history.write, here),
    "batch": lambda history, here, there: history.attempt(history.batch, here),
    "read": lambda history, here, there: history.attempt(history.read, here),
    "compact": lambda history, here, there: history.attempt(history.compact, here, full=True),
    "purge": lambda history, here, there: history.attempt(history.purge, here, write=history.facts()[0], of="subject"),
    "undo": lambda history, here, there: history.attempt(history.undo, here, write=history.facts()[0]),
    "sync": lambda history, here, there: history.attempt(history.sync, here, there),
}


@contextmanager
def two_old_replicas(kind, seed=0):
    """Both are in format 1."""
    with staged(seed) as world:
        here, there = (world.system.add_disk(name) if kind == "disk" else Objects(world, name) for name in "ab")
        history = History(world, [here, there], in_format_1=[here, there])
        for replica in (here, there):
            history.deliver_old_file(replica)
        yield world, history, here, there


@contextmanager
def two_replicas(kind, seed=0):
    """Each has a WAL file, and the first a segment too."""
    with staged(seed) as world:
        here, there = (world.system.add_disk(name) if kind == "disk" else Objects(world, name) for name in "ab")
        here.page_size, here.shuffles = 1, False
        history = History(world, [here, there])
        history.write(here, history.new_write(here, "ana"))
        history.compact(here)
        history.write(here, history.new_write(here, "ana"))
        history.write(there)
        # As new processes on other machines would find them.
        history.close()
        world.cache.clear()
        yield world, history, here, there


def when(world, wanted, action, times=1):
    """Let another process do `action` just before the next calls that `wanted` picks."""
    done = []

    def fault(call, key):
        if len(done) < times and wanted(call, key):
            done.append(call)
            interrupted, world.current, world.fault = world.current, Process(), lambda call, key: None
            action()
            world.current, world.fault = interrupted, fault

    world.fault = fault
    return done


def lose_all_unsynced(history):
    return history[0]


def segment_merges_twice_behind_the_cursor():
    with two_replicas("disk") as (world, history, here, _):
        history.compact(here, full=True)
        here.backend().put("segments/cursor", b"")
        folder = here.root.entries["store"].entries["segments"]
        ahead = set()
        here.order = lambda name: (1 if name == "cursor" else 2 if name in ahead else 0, name)

        def wanted(call, key):
            if (call, key) == ("list", "segments"):
                ahead.update(folder.entries)
                pages.clear()
            if (call, key) == ("next page", "segments"):
                pages.append(key)
                return len(pages) == 1

        pages = []
        done = when(world, wanted, lambda: (history.write(here), history.compact(here, full=True)), times=2)
        history.close()
        history.read(here)
        assert len(done) == 2


def retry_finds_a_file_that_is_not_yet_durable():
    with two_replicas("disk") as (world, history, here, _):
        write = history.new_write(here)
        world.fault = lambda call, key: CRASH if (call, key) == ("fsync", "wal") else None
        assert not history.attempt(history.write, here, write=write)
        world.fault = lambda call, key: None
        history.write(here, write)
        here.cut_power(lose_all_unsynced)
        history.read(here)


def sync_finds_a_file_that_is_not_yet_durable():
    with two_replicas("disk") as (world, history, here, there):
        world.fault = lambda call, key: (
            CRASH if (call, key) == ("fsync", "wal") and world.trace[-2][1] == "rename" else None
        )
        assert not history.attempt(history.sync, there, here, pull=False)
        world.fault = lambda call, key: None
        history.sync(there, here, pull=False)
        here.cut_power(lose_all_unsynced)
        history.read(here)


def subject_is_purged_between_the_two_listings():
    """The old value is in the WAL that was read, and its correction in a segment that the purge rewrites."""
    with two_replicas("bucket") as (world, history, here, _), pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "merge_files", lambda store, **options: merging.Compacted(0, 0))
        patch.setattr(parallel, "run", lambda jobs: [job() for job in jobs])
        history.batch(here, size=3)
        history.close()
        done = when(world, lambda *call: call == ("list", "segments"), lambda: ACTIONS["purge"](history, here, None))
        history.read(here)
        assert done


def wal_is_merged_after_both_listings_and_before_it_is_read():
    with two_replicas("bucket") as (world, history, here, _), pytest.MonkeyPatch.context() as patch:
        patch.setattr(parallel, "run", lambda jobs: [job() for job in reversed(jobs)][::-1])
        patch.setattr(merging, "choose", lambda snapshot, **options: list(snapshot.wal))
        done = when(world, lambda call, key: call == "read" and key.startswith("wal/"), lambda: history.compact(here))
        history.read(here)
        assert done


DIRECTED = [
    segment_merges_twice_behind_the_cursor,
    retry_finds_a_file_that_is_not_yet_durable,
    sync_finds_a_file_that_is_not_yet_durable,
    subject_is_purged_between_the_two_listings,
    wal_is_merged_after_both_listings_and_before_it_is_read,
]
