"""Puts the simulated parts in the place of the real ones, and shrinks the limits so that small stores meet them."""

import io
import os
from contextlib import contextmanager, nullcontext
from functools import cached_property
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from pail.format.segment import reader, writer
from pail.store.backends import directory
from pail.store.backends.bucket import backend as bucket
from pail.store.backends.bucket import ranges
from pail.store.files import compaction, erasing, merging, publish, sync, tidying, turns
from pail.store.indexes import keyword_index, refresh
from pail.store.reading import snapshot, store
from pail.store.search.keywords import Keywords
from pail.store.system import clock, parallel, scratch
from pail.store.writing import commit
from tests.store.simulation.replicas import System
from tests.store.simulation.world import World

LAZY = (snapshot.Snapshot, reader.Segment, Keywords)
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


class CacheInMemory:
    def __init__(self, entries, location):
        self._entries, self._location = entries, location

    def _groups(self):
        return self._entries.setdefault(self._location, {})

    def get(self, group, name):
        return self._groups().get(group, {}).get(name)

    def put(self, group, name, data):
        self._groups().setdefault(group, {})[name] = data

    def drop(self, group):
        self._groups().pop(group, None)

    def keep_only(self, suffix, groups):
        for group in [group for group in self._groups() if group.endswith(suffix) and group not in groups]:
            self.drop(group)

    def wipe(self, reason):
        self._entries.clear()
        self.put("wiped", reason, b"")

    def left_behind(self, reason, suffixes, live):
        return []

    def was_wiped_for(self, reason):
        return self.get("wiped", reason) is not None


class NoKeywords:
    def __init__(self, *arguments, **options):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    add = publish = __init__


def _nothing(*arguments, **options):
    return 0


def _telling(world):
    def tell_and_publish(store, entries, *arguments):
        entries = list(entries)
        world.current.on_store([record for _, _, record in entries])
        return publish.publish(store, entries, *arguments)

    return tell_and_publish


@contextmanager
def staged(seed, *, with_indexes=False):
    """Real keyword indexes need a real cache, and take most of the time."""
    world = World(seed)
    world.system, world.has_indexes = System(world), with_indexes
    simulated = {
        clock: {"now": world.now, "token": world.token},
        commit: {"publish": _telling(world)},
        directory: {"os": world.system, "_try_lock": world.system.try_lock, "_sync": world.system.fsync},
        bucket: {"time": SimpleNamespace(monotonic=lambda: 0, sleep=lambda wait_s: None)},
        ranges: {"PAGE_BYTES": 256},
        parallel: {"run": world.in_any_order},
        scratch: {"scratch_file": io.BytesIO},
        reader: {"TAIL_BYTES": 700},
        writer: {"BLOCK_BYTES": 600},
        publish: {"MAX_WAL_FILE_RECORDS": 2},
        tidying: {"LONG_WAL_FILES": 3},
        turns: {"PATIENCE_S": (0,)},
        merging: {"SMALL_SEGMENT_RECORDS": 1, "MERGE_RATIO": 1},
    }
    without_indexes = {
        bucket: {"Cache": lambda location: CacheInMemory(world.cache, location)},
        store: {"Cache": lambda location: CacheInMemory(world.cache, location)},
        keyword_index: {"KeywordIndexWriter": NoKeywords},
        refresh: {"drop_orphan_keywords": _nothing},
        erasing: {"drop_orphans": _nothing},
        compaction: {"refresh_indexes": _nothing},
        sync: {"carry_indexes": _nothing},
    }
    cache = TemporaryDirectory(dir=IN_MEMORY) if with_indexes else nullcontext()
    with pytest.MonkeyPatch.context() as patch, cache as cache_folder:
        if with_indexes:
            patch.setenv("XDG_CACHE_HOME", cache_folder)
            patch.setenv("PAIL_EMBEDDER", "none")
        for module, replacements in [*simulated.items(), *({} if with_indexes else without_indexes).items()]:
            for name, replacement in replacements.items():
                patch.setattr(module, name, replacement)
        # Python 3.11 holds one lock for all instances while it computes such a property, and a process may sleep there.
        for member in [member for owner in LAZY for member in vars(owner).values()]:
            if isinstance(member, cached_property) and hasattr(member, "lock"):
                patch.setattr(member, "lock", nullcontext())
        yield world
