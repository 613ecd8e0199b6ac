import pytest

from pail.format.turns import turn_record
from pail.store.indexes import embedders, model_files

STAGING = "The staging database listens on port 5433"


def bearing(memory, prompt, **options):
    return [belief.value for belief in memory.bearing_on(prompt, **options)]


def test_the_best_hit_is_not_brought_up_unless_it_is_near(memory, minilm):
    memory.remember(text=STAGING)
    memory.remember("user", "allergic_to", "peanuts")
    assert memory.recall("which port wine goes with a cheese board?")[0].value == STAGING
    assert bearing(memory, "which port wine goes with a cheese board?") == []
    assert bearing(memory, "connect to staging") == [STAGING]
    assert bearing(memory, "what foods must I avoid?") == ["peanuts"]


def test_a_request_after_a_long_paste_is_read(memory, minilm):
    memory.remember(text=STAGING)
    log = "".join(f"worker {n} wrote frame {n * 7} to the canvas\n" for n in range(2000))
    assert bearing(memory, f"{log}\nNow connect to the staging database.") == [STAGING]


def test_without_a_model_one_shared_word_is_not_enough(memory):
    memory.remember(text=STAGING)
    assert bearing(memory, "what is a database index?") == []
    assert bearing(memory, "reset the staging database") == [STAGING]


def test_a_missing_model_is_not_downloaded(memory, monkeypatch):
    monkeypatch.delenv("PAIL_EMBEDDER")
    monkeypatch.setattr(embedders, "_loaded", {})
    monkeypatch.setattr(model_files, "_fetch", lambda *arguments: pytest.fail("it tried to download"))
    memory.remember(text=STAGING)
    assert bearing(memory, "reset the staging database") == [STAGING]


@pytest.mark.parametrize("prompt", ["", " \n", "do it", "\ud800\0"])
def test_a_prompt_without_a_topic_does_not_reach_the_model(memory, endpoint, prompt):
    memory.remember(text="Go on and fix the failing test")
    assert bearing(memory, prompt) == []
    assert endpoint.texts == []


def test_turns_are_never_brought_up_and_do_not_hide_a_note(memory):
    memory.remember(text=STAGING)
    memory.remember_batch(turn_record(f"chat {n}", "user", f"reset the staging database {n}") for n in range(120))
    assert bearing(memory, "reset the staging database") == [STAGING]


def test_what_ended_is_not_brought_up_and_the_limit_holds(memory):
    memory.remember_batch({"text": f"Staging database shard {name}"} for name in "ABCDE")
    memory.forget("user", "note", "Staging database shard A")
    assert len(bearing(memory, "the staging database")) == 3
    assert sorted(bearing(memory, "the staging database", limit=9)) == [f"Staging database shard {n}" for n in "BCDE"]
    assert bearing(memory, "the staging database", limit=0) == []


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("Council letter says bin day is Friday from this month.", "bin day"),
        ("Репетитор по испанскому берёт 25 фунтов за занятие.", "Сколько перевести репетитору за урок испанского?"),
    ],
)
def test_short_words_and_words_with_other_endings_count(memory, minilm, text, prompt):
    memory.remember_batch({"text": one} for one in (STAGING, text))
    assert bearing(memory, prompt) == [text]
