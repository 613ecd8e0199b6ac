"""The parsed WAL of a plain store, which may have thousands of files, kept in the cache as one.

A file is taken from here only while its size, inode and time are what they were.
"""

import gc
import marshal
import sys
from collections.abc import Mapping

from pail.format.wal import Wal
from pail.store.backends.interface import WAL, Backend, FileInfo
from pail.store.system.cache import Cache

# Fewer files than this are parsed in less time than writing the cache takes.
MIN_UNCACHED_FILES = 64
# Raise the number when parsing changes. What marshal writes is for one version of Python.
_GROUP, _NAME = "parsed-wal", f"2-{sys.implementation.cache_tag}"


class WalCache:
    def __init__(self, cache: Cache, backend: Backend) -> None:
        self._cache, self._backend = cache, backend
        self._held: set[FileInfo] = set()

    def load(self) -> dict[FileInfo, Wal]:
        if (data := self._cache.get(_GROUP, _NAME)) is None:
            return {}
        # None of these many objects is garbage, and looking for some would double the time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            files = {FileInfo._make(file): Wal._make(content) for file, content in marshal.loads(data)}
        except (ValueError, EOFError, TypeError):
            files = {}
        finally:
            if was_collecting:
                gc.enable()
        self._held = set(files)
        return files

    def keep(self, files: Mapping[FileInfo, Wal]) -> None:
        """Follow the WAL. What has left it, perhaps by a teammate's purge, leaves the cache at once."""
        has_lost = not self._held <= files.keys()
        if not has_lost and len(files) - len(self._held) < MIN_UNCACHED_FILES:
            return
        self._cache.drop(_GROUP)
        self._held = set(files) if len(files) >= MIN_UNCACHED_FILES else set()
        if self._held:
            rows = [(tuple(file), tuple(content)) for file, content in files.items()]
            self._cache.put(_GROUP, _NAME, marshal.dumps(rows))
            # A purge may have removed a file, and wiped the cache, since these were read.
            if not self._held <= set(self._backend.list(WAL)):
                self._cache.drop(_GROUP)
