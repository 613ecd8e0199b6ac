"""A row of the speed benchmark's table, and timing commands against the floor."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from bench.stores import Stores
from bench.timing import FLOOR, PAIL, Cost, in_turn, run


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


class Setting(NamedTuple):
    stores: Stores
    large: int  # Facts in the large stores.
    rounds: int

    @property
    def medium(self) -> int:
        return self.large // 10

    @property
    def slow_rounds(self) -> int:
        """For commands that take a second or more."""
        return max(1, self.rounds // 6)


def pail(store: Path | str, *arguments: object, env: Mapping[str, str] | None = None, keep_output: bool = True) -> Cost:
    cost = run([PAIL, "--json", "--store", store, *map(str, arguments)], env, keep_output=keep_output)
    if keep_output and (not cost.stdout or b'{"ended":[]' in cost.stdout):
        raise RuntimeError(f"{arguments} found nothing, so its time would mean nothing")
    return cost


def against_floor(contenders: Mapping[str, Callable[[int], Cost]], rounds: int) -> tuple[float, dict[str, Cost]]:
    """F in seconds, and the contenders' costs from the same rounds."""
    costs = in_turn({"F": lambda _: run(FLOOR), **contenders}, rounds)
    return costs.pop("F").seconds, costs


def process_row(what: str, cost: Cost, floor_s: float, max_floors: float, max_mib: float | None = None) -> Row:
    measured = f"{cost.seconds / floor_s:.2f} F ({cost.seconds * 1000:.0f} ms), {cost.mib:.0f} MiB"
    target = f"{max_floors} F" + (f", {max_mib} MiB" if max_mib else "")
    return Row(what, measured, target, cost.seconds <= max_floors * floor_s and cost.mib <= (max_mib or cost.mib))


def ratio_row(what: str, ratio: float, most: float) -> Row:
    return Row(what, f"{ratio:.2f} times", f"{most} times", ratio <= most)
