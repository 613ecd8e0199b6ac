"""Cases in which a guess once called a true note outdated, or hid the answer."""

from datetime import date

import pytest

from pail.format.language.dates import periods_in
from pail.store.librarian.literals import period


@pytest.fixture(params=["by words", "by meaning"])
def either(request, memory):
    if request.param == "by meaning":
        request.getfixturevalue("minilm")
    return memory


def note(memory, *texts):
    for day, text in enumerate(texts, 1):
        memory.remember(text=text, at=f"2025-03-{day:02}")


def values(hits):
    return [hit.value for hit in hits]


def test_a_note_that_has_a_name_does_not_outdate_the_name(either):
    either.remember("user", "name", "Dana", at="2025-01-01")
    note(either, "Dana has moved to uv for everything")
    hits = either.recall("what is my name?")
    assert hits[0].value == "Dana" and not any(hit.newer for hit in hits)
    assert "outdated" not in either.brief("what is my name?").text


def test_a_later_note_on_another_file_does_not_go_before_the_answer(either):
    answer = "Plugins use pluggy; hooks are in shop_tools/hookspecs.py."
    note(either, answer, "Migrations are implemented in shop_tools/migrations.py.")
    first = either.recall("plugin hooks")[0]
    assert (first.value, first.newer) == (answer, None)


@pytest.mark.parametrize(
    ("older", "later", "asked"),
    [
        ("The reports table is indexed by customer.", "Removed the notes column from the reports table.", "reports"),
        ("Ik ben allergisch voor pinda's.", "Ik ben ook allergisch voor kiwi.", "allergisch"),
    ],
)
def test_two_true_notes_both_hold_unmarked(either, older, later, asked):
    note(either, older, later)
    assert {(hit.value, hit.status, hit.newer) for hit in either.recall(asked)} == {
        (text, "active", None) for text in (older, later)
    }
    assert "outdated" not in either.brief(asked).text


def test_the_theft_comes_with_the_bicycle_and_both_are_dated(either):
    note(either, "My bicycle is a red Brompton.", "The Brompton was stolen.")
    assert sorted(values(either.recall("what bicycle do I have?"))) == sorted(values(either.list()))
    text = either.brief("what bicycle do I have?").text
    assert "2025-03-01" in text and "2025-03-02" in text


def test_ordinary_writes_get_few_hints_and_a_correction_gets_the_right_one(either):
    ordinary = [
        "The staging database listens on port 5433.",
        "The tests run with pytest.",
        "Invoices are rendered by the billing worker.",
        "Dana reviews the frontend changes.",
        "The logs are kept for thirty days.",
        "The API is versioned in the URL.",
        "Secrets come from the vault at startup.",
        "The changelog is written by the release script.",
        "Feature flags live in flags.toml.",
        "The mobile app is built with Flutter.",
    ]
    assert sum(bool(either.remember(text=text, check=True).candidates) for text in ordinary) <= 1
    hinted = either.remember(text="The staging database now listens on port 6000.", check=True).candidates
    assert values(hinted) == ordinary[:1]


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("Deploys run from the release branch", "what does production need from the release branch?"),
        ("提交代码前必须先运行单元测试。", "提交前要做什么？"),
        ("デプロイの前にテストを実行する。", "デプロイはどうすればいいですか？"),
    ],
)
def test_words_that_memory_has_not_met_hide_no_hit(either, warnings, text, asked):
    note(either, text)
    assert values(either.recall(asked)) == [text] and not warnings
    assert either.recall("天气怎么样？") == []


def test_an_unknown_name_warns_and_hides_no_hit(memory, warnings):
    note(memory, "Deploys run from the release branch")
    assert memory.recall("what does Zorblat need from the release branch?")
    assert "Zorblat" in str(warnings)


@pytest.mark.parametrize("when", ["in 2021", "in March 2021", "on 2021-06-01", "between 2020 and 2022"])
def test_a_question_about_a_past_time_gets_what_held_then(either, when):
    either.remember("user", "works_at", "Acme", at="2019-03-01")
    either.remember("user", "works_at", "Globex", at="2024-03-01")
    hits = either.recall(f"where did I work {when}?", past=True)
    assert [(hit.value, hit.status) for hit in hits] == [("Acme", "replaced")]
    assert values(either.recall("where do I work?", past=True)) == ["Globex"]


@pytest.mark.parametrize(
    ("said", "today", "first"),
    [
        ("the day before yesterday", date(2026, 3, 18), date(2026, 3, 16)),
        ("since last December", date(2026, 3, 18), date(2025, 12, 1)),
        ("since last December", date(2026, 12, 18), date(2025, 12, 1)),
        ("last week", date(2026, 3, 18), date(2026, 3, 9)),
    ],
)
def test_search_and_the_librarian_read_a_date_alike(said, today, first):
    assert periods_in(said, today)[0].first == period(f"I moved {said}", today).start == first
