"""Which memories a conversation has been shown: a file of ids in the cache. Losing it only repeats a memory."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

import orjson

from pail.format.hashing import hex_digest
from pail.store.system import cache

KEPT_S = 14 * 24 * 3600


class Shown:
    """`is_compacted` says that the host has summed the conversation up, and that no brief has followed yet."""

    def __init__(self, host: str, conversation: str) -> None:
        self._folder = os.path.join(cache.cache_root(), "conversations")
        self._path = os.path.join(self._folder, hex_digest(ascii((host, conversation)), size_bytes=16))
        self._is_named = bool(conversation)
        self.ids: set[str] = set()
        self.is_compacted = False
        with suppress(OSError, ValueError, TypeError, KeyError), open(self._path, "rb") as file:
            fields = orjson.loads(file.read())
            self.ids, self.is_compacted = set(fields["ids"]), bool(fields["is_compacted"])

    def keep(self, ids: Iterable[str], *, is_compacted: bool = False) -> None:
        if self._is_named:
            with suppress(OSError):
                cache.make_private(self._folder)
                with open(self._path, "wb") as file:
                    file.write(orjson.dumps({"ids": sorted(ids), "is_compacted": is_compacted}))

    def drop_idle_conversations(self) -> None:
        for name in cache.names_in(self._folder):
            with suppress(OSError):
                path = os.path.join(self._folder, name)
                if time.time() - os.path.getmtime(path) > KEPT_S:
                    os.unlink(path)
