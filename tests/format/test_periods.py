from datetime import date

import pytest

from pail import Refused
from pail.format.language.dates import periods_in
from pail.format.times import parse_time

TODAY = date(2026, 4, 15)  # A Wednesday.
PERIODS = {
    "what did I do yesterday?": "2026-04-14 2026-04-14",
    "the day before yesterday": "2026-04-13 2026-04-13",
    "last week": "2026-04-06 2026-04-12",
    "last weekend": "2026-04-11 2026-04-12",
    "next month": "2026-05-01 2026-05-31",
    "in the last 3 days": "2026-04-12 2026-04-15",
    "two weeks ago": "2026-03-29 2026-04-04",
    "5 months ago": "2025-11-01 2025-11-30",
    "on Friday": "2026-04-10 2026-04-10",
    "last Wednesday": "2026-04-08 2026-04-08",
    "next Monday": "2026-04-20 2026-04-20",
    "in May": "2025-05-01 2025-05-31",
    "last April": "2025-04-01 2025-04-30",
    "on Friday, March 6": "2026-03-06 2026-03-06",
    "İİ 3rd of Feb. was": "2026-02-03 2026-02-03",
    "March 3–5, 2024": "2024-03-03 2024-03-05",
    "from November to February 2024": "2023-11-01 2024-02-29",
    "between 3 and 9 March": "2026-03-03 2026-03-09",
    "2025-03-01 to 2025-03-04": "2025-03-01 2025-03-04",
    "since March": "2026-03-01 2026-04-15",
    "in 2024": "2024-01-01 2024-12-31",
    "the last week of August 2023": "2023-08-01 2023-08-31",
}
NO_PERIODS = ["may I ask", "what is June's address?", "ask Jan", "port 2048", "v1.2024", "2025-13-01", "February 31"]


@pytest.mark.parametrize("text", PERIODS)
def test_words_name_days(text):
    assert [f"{period.first} {period.last}" for period in periods_in(text, TODAY)] == [PERIODS[text]]


@pytest.mark.parametrize("text", NO_PERIODS)
def test_other_words_name_none(text):
    assert periods_in(text, TODAY) == []


def test_a_time_in_words_is_its_first_instant():
    now = parse_time("2026-04-15T12:00")
    for words, same in (
        ("Yesterday", "2026-04-14"),
        ("last  week", "2026-04-06"),
        ("2 weeks ago", "2026-04-01"),
        ("3 hours ago", "3h"),
        ("next friday", "2026-04-17"),
        ("March 2025", "2025-03-01"),
    ):
        assert parse_time(words, now) == parse_time(same, now)
    assert parse_time("friday", now, words="vague") == parse_time("2026-04-10")
    for unclear in ("friday", "march", "2025", "yesterday or so", "before yesterday"):
        with pytest.raises(Refused):
            parse_time(unclear, now)
    with pytest.raises(Refused):
        parse_time("yesterday")
