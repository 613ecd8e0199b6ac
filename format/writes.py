"""Writes: which records were stored together, and which of them an undo has taken back."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from pail.format.hashing import hex_digest
from pail.format.records import Record, fold_order
from pail.format.times import NEVER, Time, from_microseconds

# On a copy of a record: the writes that the original came from. Undoing any of them takes the copy too.
COPIED_FROM = "copied_from"
# On a record that gives a reader who knows no undo the same beliefs. Every other reader passes it over.
COMPENSATES = "compensates"
WRITE_FIELDS = ("write", COPIED_FROM, COMPENSATES)
# Records that name no write are grouped by steps of this length, and steps in a row are one write.
STEP_US = 256
RANDOM_BYTES = 3

_DIGITS = "0123456789abcdefghijklmnopqrstuv"
_TIME_DIGITS, _RANDOM_DIGITS = 11, 5
_LAST_US = 32**_TIME_DIGITS - 1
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
    return _base32(microseconds(now), _TIME_DIGITS) + _base32(int(token, 16) + 1, _RANDOM_DIGITS)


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


def copied_from(record: Record) -> list[str]:
    writes = record.get(COPIED_FROM)
    return list(filter(is_write_id, writes)) if isinstance(writes, list) else []


def origin(record: Record) -> Record:
    """The field for a record that is derived from this one, and must be undone with it."""
    return {COPIED_FROM: list(dict.fromkeys([*copied_from(record), write_of(record)]))}


def as_copy(record: Record) -> Record:
    """The record as another write stores it again."""
    return {field: value for field, value in record.items() if field != "write"} | origin(record)


def agent_mark(agent: str) -> str:
    """How an undo names an agent. It is never erased, and pruning an agent must leave its name in no file."""
    return hex_digest("agent", agent, size_bytes=8)


class Undos:
    """The undo records among some records, and the writes that they take back."""

    def __init__(self, records: Iterable[Record], known_at: Time = NEVER) -> None:
        self.records = sorted((record for record in records if record.get("op") == "undo"), key=fold_order)
        self.undone: dict[str, str] = {}  # For each write that is taken back, the write that did so.
        for record in reversed(self.records):
            write = write_of(record)
            if record["recorded_at"] > known_at:
                self.undone[write] = write
            elif write not in self.undone:
                self.undone.update(dict.fromkeys(filter(is_write_id, record["writes"]), write))

    def __bool__(self) -> bool:
        return bool(self.records)

    def takes_back(self, record: Record) -> bool:
        """Whether the record's write, or that of its original, is undone. No undo reaches an erasure."""
        is_undone = write_of(record) in self.undone or any(map(self.undone.__contains__, copied_from(record)))
        return is_undone and record.get("op") != "erase"
