"""The time, and random numbers. Call these through the module, so that a simulation can replace them."""

import os
import time
from collections.abc import Iterator

from pail.format.records import ID_BYTES
from pail.format.times import Time, from_microseconds
from pail.format.writes import RANDOM_BYTES, new_write_id


def now() -> Time:
    return from_microseconds(time.time_ns() // 1000)


def token(size_bytes: int = 8) -> str:
    """Random hex."""
    return os.urandom(size_bytes).hex()


def new_id() -> str:
    return token(ID_BYTES)


def new_write(time: Time) -> str:
    return new_write_id(time, token(RANDOM_BYTES))


def new_ids() -> Iterator[str]:
    """Endless ids, for a batch: each system call makes twice as many as the last."""
    count, chars = 1, 2 * ID_BYTES
    while True:
        many = token(count * ID_BYTES)
        yield from [many[start : start + chars] for start in range(0, len(many), chars)]
        count = min(2 * count, 1024)
