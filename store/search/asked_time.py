"""The time that a query names, and how near a document is to it."""

import re
from datetime import date, datetime, timedelta
from functools import cached_property

from pail.format.language.dates import WEEKDAYS, Period, in_year, periods_in
from pail.format.records import NOTE, Record, observed
from pail.format.times import Time, local_day, parse_time
from pail.store.indexes import words

# People tell of things a little after they happen, and plan them a little before.
DAYS_AFTER, DAYS_BEFORE = 10, 3
NEAR = 0.6
# "In March" is most likely the last one, but may be that of any of these years.
YEARS_BACK, EARLIER_YEAR = 10, 0.9
# A longer period says little about what is asked for.
MAX_NARROW_DAYS, WIDE = 62, 0.4
MAX_READ_CHARS = 2000

_PAST_TENSE = r"\b(?:did|was|were|had|happened|went)\b"
# With only these beside a time, a question asks for all of that time.
_ANY_EVENT = """
happen do done go going on up get got say said tell talk discuss mention note write wrote written work learn learnt
anything everything something thing event news new change remember know show list give summarize summarise summary
recap log record store save memory user day morning afternoon evening night since until till through between around
early late mid please
"""
# How a note speaks of the days before it.
LOOKING_BACK = ("yesterday", "last", "ago")


class When:
    """False if the query names no time."""

    def __init__(self, query: str, now: Time) -> None:
        self._query, self.today = query, local_day(now)
        self._is_past_tense = re.search(_PAST_TENSE, query.lower()) is not None
        # "What do we deploy on Friday?" is about any Friday.
        self.named = [p for p in periods_in(query, self.today) if self._is_past_tense or not self._is_weekday(p)]
        self.periods = [(period, 1.0) for period in self.named]
        for period in (period for period in self.named if period.is_vague and not self._is_weekday(period)):
            years = range(period.first.year - YEARS_BACK, period.first.year)
            self.periods += [(in_year(period, year), EARLIER_YEAR) for year in years]
            self.periods += [] if self._is_past_tense else [(in_year(period, period.first.year + 1), 1.0)]
        self._nearness: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self.named)

    def _is_weekday(self, period: Period) -> bool:
        return period.is_vague and self._query[period.start : period.end].lower().endswith(tuple(WEEKDAYS))

    def _without(self, periods: list[Period]) -> str:
        text = self._query
        for period in reversed(periods):
            text = f"{text[: period.start]} {text[period.end :]}"
        return text

    @property
    def searched_text(self) -> str:
        """The query without "yesterday", which in an old note means another day."""
        return self._without([p for p in self.named if p.is_relative and (p.last < self.today or self.is_all_asked)])

    @cached_property
    def day_stems(self) -> set[str]:
        """Of the days that are named. The 18 of 2025-03-18 says little as a word."""
        return {
            stem
            for p in self.named
            if p.days == 1
            for stem in words.stems(self._query[p.start : p.end])
            if stem.isdigit()
        }

    @cached_property
    def is_all_asked(self) -> bool:
        """Whether the query asks for nothing but a time that has begun."""
        if not self.named or any(period.first > self.today for period in self.named):
            return False
        left = {stem for plain, stem in words.word_pairs(self._without(self.named)) if plain not in words.STOP_WORDS}
        return left.issubset(words.stems(_ANY_EVENT))

    @property
    def needs_no_word(self) -> bool:
        """Whether being of that time makes a document an answer. What was said today is none to "is it cold today?"."""
        is_narrow = all(period.days <= MAX_NARROW_DAYS for period in self.named)
        return self.is_all_asked or (bool(self.named) and self._is_past_tense and is_narrow)

    @cached_property
    def past_spans(self) -> list[tuple[Time, Time]]:
        """Where each past period that is asked about starts and ends."""
        over = (p for p in self.named if p.last < self.today and (self._is_past_tense or not p.is_vague))
        begun = (p for p in self.named if p.first <= self.today <= p.last and self._is_past_tense)
        return [
            (parse_time(_close_part(period).first), parse_time(datetime.combine(period.last, datetime.max.time())))
            for period in (*over, *begun)
        ]

    def days(self, *, after: bool = False) -> list[tuple[date, date]]:
        """The first and last day of each period in UTC, which may be a day off; or of the days just `after` it."""
        one_day = timedelta(1)
        if after:
            return [(p.last + one_day, p.last + timedelta(DAYS_AFTER)) for p, _ in self.periods]
        return [(p.first - one_day, p.last + one_day) for p, _ in self.periods]

    def is_within(self, record: Record) -> bool:
        """Whether it was observed at that time, or speaks of it."""
        spoken = self._spoken_of(record)
        return any(_is_part(other, period) for period, _ in self.periods for other in spoken)

    def _spoken_of(self, record: Record) -> list[Period]:
        day, value = local_day(observed(record)), record["value"]
        spoken = periods_in(value[:MAX_READ_CHARS], day) if isinstance(value, str) else []
        # A month without a year is as likely to be the next as the last.
        coming = [in_year(p, p.first.year + 1) for p in spoken if p.is_vague and (day - p.first).days > 182]
        return [Period(day, day), *spoken, *coming]

    def nearness(self, record: Record) -> float:
        """1 within a named day or month, less around it, and 0 elsewhere."""
        if record["id"] not in self._nearness:
            spoken, best = self._spoken_of(record), 0.0
            day = spoken[0].first
            for period, share in self.periods:
                close = _close_part(period)
                is_around = (day - close.first).days >= -DAYS_BEFORE and (day - close.last).days <= DAYS_AFTER
                # A fact from before the period may well have held in it.
                is_around |= record["predicate"] != NOTE and day <= period.last
                if any(_is_part(other, close) for other in spoken):
                    near = 1.0
                else:
                    near = NEAR * (is_around or period.first <= day <= period.last)
                best = max(best, near * share * (1.0 if close.days <= MAX_NARROW_DAYS else WIDE))
            self._nearness[record["id"]] = best
        return self._nearness[record["id"]]


def _close_part(period: Period) -> Period:
    """Of "before June", May. Of most periods, all."""
    if period.day is None or period.day not in (period.first, period.last) or period.days <= 366:
        return period
    month = timedelta(30)
    return Period(max(period.first, period.day - month), min(period.last, period.day + month))


def _is_part(other: Period, period: Period) -> bool:
    """A note on "last week" may tell of any of its days, but one on "last year" tells of no day."""
    return other.first <= period.last and period.first <= other.last and other.days <= max(7, period.days)
