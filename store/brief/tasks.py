"""A task is a subject with a goal, a plan, progress or a next step."""

from typing import NamedTuple

from pail.format.beliefs import Belief
from pail.format.records import Record, touched
from pail.format.times import DAY_S, Time, seconds_between

IDLE_S = 14 * DAY_S


class Task(NamedTuple):
    beliefs: list[Belief]

    @property
    def _last(self) -> Record:
        return max((record for belief in self.beliefs for record in belief.records), key=touched)

    @property
    def touched_at(self) -> Time:
        return touched(self._last)

    @property
    def branch(self) -> str:
        return str(self._last.get("meta", {}).get("branch", ""))

    def is_idle(self, now: Time) -> bool:
        return now > self.touched_at and seconds_between(self.touched_at, now) > IDLE_S
