"""What earlier runs of upkeep have seen, as hashes in the cache. Losing them costs only time."""

from array import array
from hashlib import blake2b

from pail.format.times import NEVER
from pail.store.system.cache import Cache

CACHE_GROUP = "upkeep"
_Key = tuple[object, ...]


def _hash(key: _Key) -> int:
    return int.from_bytes(blake2b(ascii(key).encode(), digest_size=8).digest())


class Seen:
    def __init__(self, cache: Cache, *name: object) -> None:
        self._cache, self._name = cache, f"{_hash(name):016x}"
        time, _, hashes = (cache.get(CACHE_GROUP, self._name) or b"").partition(b"\n")
        self.good_until = time.decode()  # Empty if nothing was saved.
        self._hashes = set(array("Q", hashes))
        self._is_changed = False

    def __contains__(self, key: _Key) -> bool:
        return _hash(key) in self._hashes

    def add(self, *key: object) -> bool:
        """Whether it was new."""
        count = len(self._hashes)
        self._hashes.add(_hash(key))
        self._is_changed |= (is_new := len(self._hashes) > count)
        return is_new

    def clear(self) -> None:
        self._hashes, self.good_until = set(), NEVER

    def save(self) -> None:
        if self._is_changed:
            self._cache.put(
                CACHE_GROUP, self._name, f"{self.good_until}\n".encode() + array("Q", self._hashes).tobytes()
            )
