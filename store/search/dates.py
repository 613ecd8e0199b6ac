"""The days, months and years that a query names, in English or as ISO dates."""

import re
from contextlib import suppress
from datetime import date, timedelta

from pail.format.times import Time

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
# People tell of things a little after they happen, and plan them a little before.
DAYS_AFTER, DAYS_BEFORE = 10, 3
NEAR = 0.6
SAME_YEAR = 0.3


class NamedDates:
    def __init__(self, query: str) -> None:
        # A year, a month and a day; each but one may be 0, for any.
        self._named: list[tuple[int, int, int]] = []
        lowered = query.lower()
        if any(month in lowered for month in _MONTHS):
            day = r"(\d{1,2})(?:st|nd|rd|th)?"
            pattern = rf"(?:\b{day} (?:of )?)?\b({'|'.join(_MONTHS)})\b(?: {day}\b)?(?:,? ?(\d{{4}}))?"
            for match in re.finditer(pattern, lowered):
                is_verb = match[0] == "may" and not lowered[: match.start()].endswith(("in ", "of ", "last "))
                if not is_verb:
                    self._named.append(
                        (int(match[4] or 0), _MONTHS.index(match[2]) + 1, int(match[1] or match[3] or 0))
                    )
        if not self._named and ("19" in query or "20" in query):
            found = re.findall(r"\b((?:19|20)\d\d)(?:-(\d\d)(?:-(\d\d))?)?\b", query)
            self._named = [(int(year), int(month or 0), int(day or 0)) for year, month, day in found]

    def __bool__(self) -> bool:
        return bool(self._named)

    def nearness(self, time: Time) -> float:
        """1 within a named day or month, less around it, and 0 elsewhere."""
        then = date.fromisoformat(time[:10])
        best = 0.0
        for year, month, day in self._named:
            if not month:
                best = max(best, SAME_YEAR * (year == then.year))
                continue
            with suppress(ValueError, OverflowError):
                first = date(year or then.year, month, day or 1)
                last = first if day else (first + timedelta(31)).replace(day=1) - timedelta(1)
                is_near = (then - first).days >= -DAYS_BEFORE and (then - last).days <= DAYS_AFTER
                best = max(best, 1.0 if first <= then <= last else NEAR * is_near)
        return best
