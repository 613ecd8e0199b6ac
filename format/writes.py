"""Writes: which records were stored together."""

import re
from datetime import UTC, datetime, timedelta

from pail.format.hashing import hex_digest
from pail.format.records import Record
from pail.format.times import Time, from_microseconds

# Records that name no write are grouped by steps of this length, and steps in a row are one write.
STEP_US = 256
RANDOM_BYTES = 3

_DIGITS = "0123456789abcdefghijklmnopqrstuv"
_TIME_DIGITS, _RANDOM_DIGITS = 11, 5
_LAST_US = 32**_TIME_DIGITS - 1
# The random part starts with h to v, by which a record of format 1 is told from a later one.
_FIRST_RANDOM, _RANDOM_COUNT = 17 * 32**4, 15 * 32**4
_UNNAMED = "0" * _RANDOM_DIGITS
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_ID = re.compile(r"[0-9a-v]{16}")


def _base32(number: int, digits: int) -> str:
    return "".join([_DIGITS[number >> shift & 31] for shift in range(5 * digits - 5, -1, -5)])


def microseconds(time: Time) -> int:
    """Since 1970, as far as a write's id can hold them."""
    return min(max(0, (datetime.fromisoformat(time) - _EPOCH) // _MICROSECOND), _LAST_US)


def new_write_id(now: Time, token: str) -> str:
    """The time, so that ids sort by it, and then a `token` of random hex."""
    return _base32(microseconds(now), _TIME_DIGITS) + _base32(
        _FIRST_RANDOM + int(token, 16) % _RANDOM_COUNT, _RANDOM_DIGITS
    )


def is_write_id(given: object) -> bool:
    return isinstance(given, str) and _ID.fullmatch(given) is not None


def write_us(write: str) -> int:
    return int(write[:_TIME_DIGITS], 32)


def write_time(write: str) -> Time:
    return from_microseconds(write_us(write))


def step_id(time_us: int) -> str:
    """What stands for the write of the records of this moment that name none."""
    return _base32(time_us - time_us % STEP_US, _TIME_DIGITS) + _UNNAMED


def is_step(write: str) -> bool:
    return write.endswith(_UNNAMED)


def write_of(record: Record) -> str:
    write: str = record.get("write", "")
    return write if is_write_id(write) else step_id(microseconds(record["recorded_at"]))


def agent_mark(agent: str) -> str:
    """How an undo names an agent. It is never erased, and pruning an agent must leave its name in no file."""
    return hex_digest("agent", agent, size_bytes=8)
