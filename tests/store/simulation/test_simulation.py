"""The protocol under random schedules, under a fault or a rival at every call, and with each safeguard taken away."""

from contextlib import contextmanager
from itertools import count

import pytest

from pail.format.times import EARLIEST, later
from pail.store.backends import directory
from pail.store.backends.directory import Directory
from pail.store.files import erasing, merging
from pail.store.reading.store import Store
from pail.store.system import parallel
from pail.store.writing import purge
from tests.store.simulation import seeds
from tests.store.simulation.history import History
from tests.store.simulation.replicas import Objects
from tests.store.simulation.stage import staged
from tests.store.simulation.world import CRASH, ERROR, LATE, LOST_REPLY, POWER_CUT, Process

KINDS = ("disk", "bucket")
ACTIONS = {
    "write": lambda history, here, there: history.attempt(history.write, here),
    "batch": lambda history, here, there: history.attempt(history.batch, here),
    "read": lambda history, here, there: history.attempt(history.read, here),
    "compact": lambda history, here, there: history.attempt(history.compact, here, full=True),
    "purge": lambda history, here, there: history.attempt(
        history.purge, here, write=history.writes["value-000"], whole_subject=True
    ),
    "undo": lambda history, here, there: history.attempt(history.undo, here, value="value-000"),
    "sync": lambda history, here, there: history.attempt(history.sync, here, there),
}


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
            history.settle()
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
            history.settle()
    assert number >= 4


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
    with two_replicas("bucket") as (world, history, here, _):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(merging, "merge_files", lambda store, **options: merging.Compacted(0, 0))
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
        assert any(write.value.encode() in data for data in here.files())
        assert write.value not in [belief.value for belief in history.read(here)]
        history.settle()


# Each mutation takes one safeguard away. If the simulation passed with it, its passing would prove nothing.


def delete_before_writing(patch):
    replace_files = merging.replace_files

    def mutated(store, snapshot, inputs):
        for file in inputs:
            if file in snapshot.segments:
                patch.setattr(snapshot.segments[file], "checked_entries", list(snapshot.segments[file].entries()).copy)
        store.backend.delete_unchanged(inputs)
        replace_files(store, snapshot, inputs)

    patch.setattr(merging, "replace_files", mutated)
    patch.setattr(erasing, "replace_files", mutated)


def list_segments_before_the_wal(patch):
    read = Store.read

    def mutated(store, work, **options):
        early, listing = [store.backend.list("segments")], store.backend.list
        store.backend.list = lambda folder: early.pop() if folder == "segments" and early else listing(folder)
        try:
            return read(store, work, **options)
        finally:
            store.backend.list = listing

    patch.setattr(Store, "read", mutated)


def purge_all_time_up_to_a_cut_off(patch):
    """All time up to the clock, or up to just after the latest match."""
    patch.setattr(purge, "spans_to_erase", lambda now, seen: [[EARLIEST, max([now, *map(later, seen)])]])


def never_sync_a_folder(patch):
    patch.setattr(directory, "_sync_folder", lambda path: None)


@pytest.mark.parametrize(
    "mutate", [delete_before_writing, list_segments_before_the_wal, never_sync_a_folder, purge_all_time_up_to_a_cut_off]
)
def test_random_schedules_catch_a_mutation(mutate, monkeypatch):
    mutate(monkeypatch)
    with pytest.raises(Exception, match=r"a read missed|there is no store"):
        for seed in range(300):
            seeds.run(seed)


def trust_two_listings_that_agree(patch):
    def mutated(self, folder):
        while (files := self._list_once(folder)) != self._list_once(folder):
            pass
        return files

    patch.setattr(Directory, "_list_once", _without_the_epoch(Directory._list_once))
    patch.setattr(Directory, "list", mutated)


def _without_the_epoch(list_once):
    return lambda self, folder: [file for file in list_once(self, folder) if file.name != ".epoch"]


def acknowledge_what_is_listed(patch):
    patch.setattr(Directory, "flush", lambda self: None)


def write_stubs_without_their_erasure(patch):
    patch.setattr(merging, "may_hold_erased", lambda snapshot, file: False)


def list_the_segments_only_once(patch):
    listing = Store._list

    def mutated(store, folder):
        if folder == "wal":
            store.listed = {}
        return store.listed.setdefault(folder, listing(store, folder))

    patch.setattr(Store, "_list", mutated)


@pytest.mark.parametrize(
    ("mutate", "schedule"),
    list(
        zip(
            [
                trust_two_listings_that_agree,
                *[acknowledge_what_is_listed] * 2,
                write_stubs_without_their_erasure,
                list_the_segments_only_once,
            ],
            DIRECTED,
            strict=True,
        )
    ),
)
def test_a_directed_schedule_catches_its_mutation(mutate, schedule, monkeypatch):
    mutate(monkeypatch)
    with pytest.raises(AssertionError, match=r"a read missed|holds although"):
        schedule()
