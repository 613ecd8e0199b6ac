"""What a segment says of its long slots, so that a reader can pass over the blocks that cannot change its answer."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pail.format.records import AGENT_INFERRED, NOTE, Record, observed, starts_later
from pail.format.times import NEVER, YEAR_S, Time, seconds_between

MIN_BLOCKS = 3
# One belief that lasts for years must not keep the expired ones around it from being passed over.
MAX_LIFE_S = 2 * YEAR_S
_MAY_DIFFER = ("id", "recorded_at", "observed_at", "valid_to", "saw", "meta", "write")
_MAY_LACK = {"observed_at", "saw", "write"}


class LongSlot(NamedTuple):
    """Each run is a first and a last block. All of these blocks hold records of this slot alone."""

    blocks: list[int]
    repeating: list[list[int]]  # Runs in which each record only confirms the one before it.
    plain: list[list[int]]  # Runs of assertions that nothing but a later record can end.
    expiring: list[list[Any]]  # Runs of assertions, each with a time by which they all expire. They may overlap.

    def expired_by(self, time: Time) -> list[list[int]]:
        return list({first: [first, last] for first, last, deadline in self.expiring if deadline <= time}.values())

    def idle(self, time: Time, *, repeats: bool) -> list[list[int]]:
        """The runs that have expired by `time`; with `repeats`, the insides of repeating runs too."""
        return self.expired_by(time) + [[first + 1, last - 1] for first, last in self.repeating if repeats]

    def apart_from(self, numbers: Sequence[int]) -> "LongSlot":
        """With these ascending blocks in no repeating run, since some of their records do not count."""
        runs = []
        for first, last in self.repeating:
            cuts = [first - 1, *numbers[bisect_left(numbers, first) : bisect_right(numbers, last)], last + 1]
            runs += [[low + 1, high - 1] for low, high in pairwise(cuts) if high - low > MIN_BLOCKS]
        return self._replace(repeating=runs)


def is_plain(record: Record) -> bool:
    is_conditional = "op" in record or "valid_to" in record or "because" in record
    return not is_conditional and record.get("source") != AGENT_INFERRED and not starts_later(record)


def only_confirms(earlier: Record, record: Record) -> bool:
    """Whether a record, right after another, changes nothing but the expiry and the meta that the last of them sets."""
    is_own_belief = "thread" in record and record.get("predicate") == NOTE
    return (
        earlier.keys() - _MAY_LACK == record.keys() - _MAY_LACK
        and not ("op" in record or "because" in record or "evidence" in record or is_own_belief)
        and all(type(v) is type(earlier[f]) and v == earlier[f] for f, v in record.items() if f not in _MAY_DIFFER)
        and observed(record) < earlier.get("valid_to", NEVER) <= record.get("valid_to", NEVER)
        and earlier["recorded_at"] <= record["recorded_at"]
        and not (starts_later(earlier) or starts_later(record))
    )


class LongSlotFinder:
    """Takes each block of a segment in turn."""

    def __init__(self) -> None:
        self._found: dict[str, LongSlot] = {}
        self._prefix, self._slot = "", LongSlot([], [], [], [])
        self._last: Record = {}

    def add(self, number: int, first_key: str, last_key: str, records: Sequence[Record]) -> None:
        prefix = first_key[: first_key.rfind("\0") + 1]
        if prefix.count("\0") != 3 or not last_key.startswith(prefix):
            return
        if prefix != self._prefix:
            self._prefix, self._slot = prefix, LongSlot([number, number], [], [], [])
        slot = self._slot
        slot.blocks[1] = number
        if number - slot.blocks[0] + 1 >= MIN_BLOCKS:
            self._found[prefix] = slot
        if all(only_confirms(*pair) for pair in pairwise(records)) and only_confirms(records[0], records[0]):
            _extend(slot.repeating, number, only_confirms(self._last, records[0]))
        if all(map(is_plain, records)):
            _extend(slot.plain, number, True)
        elif all("op" not in record and "valid_to" in record for record in records):
            deadline = max(record["valid_to"] for record in records)
            if seconds_between(observed(records[-1]), deadline) <= MAX_LIFE_S:
                first, last, earlier = slot.expiring[-1] if slot.expiring else (number, -2, "")
                slot.expiring.append(
                    [first, number, max(deadline, earlier)] if last == number - 1 else [number, number, deadline]
                )
        self._last = records[-1]

    def as_dict(self) -> dict[str, list[Any]]:
        """Short runs are left out. Of the ends of an expiring run, those at 0, 1, 2, 4, 8... from its last stay."""

        def kept(slot: LongSlot) -> list[Any]:
            ends = {first: last for first, last, _ in slot.expiring}
            expiring = [run for run in slot.expiring if (ends[run[0]] - run[1]).bit_count() <= 1]
            repeating, plain = (
                [r for r in runs if r[1] - r[0] + 1 >= MIN_BLOCKS] for runs in (slot.repeating, slot.plain)
            )
            return [slot.blocks, repeating, plain, expiring]

        return {prefix: kept(slot) for prefix, slot in self._found.items()}


def _extend(runs: list[list[int]], number: int, may_join: bool) -> None:
    if may_join and runs and runs[-1][1] == number - 1:
        runs[-1][1] = number
    else:
        runs.append([number, number])


def without(numbers: Sequence[int], runs: Sequence[Sequence[int]]) -> list[int]:
    """The ascending block numbers that are in none of the runs."""
    kept, start = list[int](), 0
    for first, last in sorted(map(tuple, runs)):
        kept += numbers[start : max(start, bisect_left(numbers, first))]
        start = max(start, bisect_right(numbers, last))
    return kept + list(numbers[start:])
