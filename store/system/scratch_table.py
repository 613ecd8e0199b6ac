"""Looking things up among any number of hashes, in bounded memory."""

from collections.abc import Iterable
from typing import Any

import orjson

MAX_KEYS_IN_MEMORY = 100_000
# With ten million keys in it, a sieve lets one absent key in fourteen through.
SIEVE_BYTES = 16 << 20


class _Sieve:
    """A set of hashes, with one bit for each. It may seem to hold one that it lacks, but never the reverse."""

    def __init__(self) -> None:
        self._bits = bytearray(SIEVE_BYTES)

    def update(self, keys: Iterable[int]) -> None:
        bits = self._bits
        for key in keys:
            bits[(key >> 3) % SIEVE_BYTES] |= 1 << (key & 7)

    def may_hold(self, key: int) -> bool:
        return self._bits[(key >> 3) % SIEVE_BYTES] >> (key & 7) & 1 == 1


class ScratchTable:
    """From hashes to numbers, both of 64 bits. The newest are in a dict, and the others in a nameless database."""

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}
        self._older: _OnDisk | None = None

    def get(self, key: int) -> int | None:
        number = self._recent.get(key)
        if number is None and self._older and self._older.sieve.may_hold(key):
            return self._older.get(key)
        return number

    def put(self, key: int, number: int) -> None:
        self._recent[key] = number
        if len(self._recent) >= MAX_KEYS_IN_MEMORY:
            self._older = self._older or _OnDisk()
            self._older.update(self._recent)
            self._recent = {}

    def count(self, key: int) -> int:
        """Count a key, and return how often it was counted before."""
        before = self.get(key) or 0
        self.put(key, before + 1)
        return before


class _OnDisk:
    def __init__(self) -> None:
        import sqlite3
        from weakref import finalize

        self.sieve = _Sieve()
        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        finalize(self, self._database.close)
        self._run("pragma journal_mode = off")
        self._run("create table t (key integer primary key, number)")

    def _run(self, statement: str, *values: object) -> Any:
        """The first row of the result, if any."""
        try:
            return self._database.execute(statement, values).fetchone()
        except self._database.OperationalError as error:
            from pail.store.system.scratch import no_scratch_space

            raise no_scratch_space(error) from None

    def get(self, key: int) -> int | None:
        row = self._run("select number from t where key = ?", key)
        return row[0] if row else None

    def update(self, numbers: dict[int, int]) -> None:
        self.sieve.update(numbers)
        # As one JSON object, which is quicker than a statement for each.
        pairs = orjson.dumps(numbers, option=orjson.OPT_NON_STR_KEYS).decode()
        self._run("replace into t select key + 0, value from json_each(?) order by 1", pairs)
