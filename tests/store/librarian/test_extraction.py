import pytest

from pail import Memory
from pail.format.errors import Refused
from tests.scripted_model import statement

STRUCK = "I'm vegan now, and allergic to […]"
VEGAN = "I'm vegan now, and allergic to shellfish"
MOVED = "We moved off Fly.io last week; everything deploys to GKE now."
FLY = statement("deployment_target", "Fly.io")
GKE = statement("deployment_target", "GKE", observed_at="7d")


def values(memory, predicate=None, **filters):
    return [belief.value for belief in memory.list(predicate=predicate, **filters)]


def changes(result):
    return [fact["change"] for fact in result.facts]


def files_holding(store, text):
    import zstandard

    def content(path):
        if path.suffix != ".zst":
            return path.read_bytes()
        return zstandard.ZstdDecompressor().stream_reader(path.read_bytes(), read_across_frames=True).read()

    return [path for path in store.rglob("*") if path.is_file() and text.encode() in content(path)]


@pytest.fixture
def vegan(memory):
    return memory.remember_statements(VEGAN, [statement("diet", "vegan"), statement("allergic_to", "shellfish")])


def test_a_fact_cites_its_note_and_takes_its_source_in_one_write(memory, store):
    files = len(list((store / "wal").iterdir()))
    text = "Đà Nẵng 🎉 is home. I’m  VEGAN."
    facts = [statement("diet", "vegan", "I'm vegan", source="user_stated"), statement("lives_in", "Đà Nẵng")]
    result = memory.remember_statements(text, facts, source="tool_result", confidence=0.5)
    assert len(list((store / "wal").iterdir())) == files + 1
    diet, home, note = memory.list()
    assert (note.id, note.value) == (result.id, text)
    assert {(b.source, b.confidence, b.evidence["id"]) for b in (diet, home)} == {("tool_result", 0.5, note.id)}
    assert [text[b.evidence["start"] : b.evidence["end"]] for b in (diet, home)] == ["I’m  VEGAN", "Đà Nẵng"]


@pytest.mark.parametrize(
    ("given", "code"),
    [
        (statement("diet", "keto", "I love keto"), "bad_evidence"),
        (statement("diet", "keto", " "), "bad_evidence"),
        (statement("diet", "keto", ","), "bad_evidence"),
        (statement("diet", "keto", {"id": "x"}), "bad_evidence"),
        (statement("daily_step_goal", "8000", "vegan"), "wrong_type"),
        (statement("diet", ["vegan"], "vegan"), "bad_value"),
        (statement("diet", "vegan", op="erase"), "bad_statement"),
        (statement("diet", "vegan", op=["assert"]), "bad_statement"),
        (statement("diet", "vegan", agent="other"), "bad_statement"),
        (statement("diet", "vegan", observed_at="+7d"), "bad_time"),
        (statement("diet", "vegan", observed_at="last week"), "bad_time"),
        (statement("diet", "vegan", valid_to="2001-01-01"), "bad_time"),
        (statement("diet", "ghp_" + "a1" * 20, "vegan"), "secret"),
        (statement("note", "x" * 501, "vegan"), "bad_statement"),
        ({"subject": "user", "predicate": "diet", "value": "vegan"}, "bad_statement"),
        ("diet is vegan", "bad_statement"),
    ],
)
def test_a_bad_statement_stores_no_fact_and_spoils_nothing_else(memory, given, code):
    result = memory.remember_statements(VEGAN, [given, statement("allergic_to", "shellfish")])
    assert [(one["statement"], one["code"]) for one in result.rejected] == [(1, code)]
    assert "--until" not in result.rejected[0]["hint"]
    assert values(memory) == ["shellfish", VEGAN]


def test_a_text_with_a_credential_stores_nothing(memory):
    with pytest.raises(Refused, match="GitHub token"):
        memory.remember_statements("vegan, ghp_" + "a1" * 20, [statement("diet", "vegan")])
    assert values(memory) == []


@pytest.mark.parametrize("retraction", [[], [{**FLY, "op": "retract", "observed_at": "7d"}]])
def test_a_correction_dated_before_what_it_corrects_is_moved_after_it(memory, retraction):
    memory.remember_statements("We deploy to Fly.io.", [FLY])
    memory.remember("user", "deployment_target", "Fly.io")
    assert memory.remember_statements(MOVED, [*retraction, GKE]).ended == ["Fly.io"]
    [belief] = memory.list(predicate="deployment_target")
    assert (belief.value, belief.before) == ("GKE", ["Fly.io"])
    assert values(memory, "note") == [MOVED]
    memory.remember_statements("On AWS for 3 days", [statement("deployment_target", "AWS", observed_at="3d")])
    assert values(memory, "deployment_target") == ["AWS"]


@pytest.mark.parametrize("purge", [False, True])
def test_a_dated_statement_holds_after_a_forget_or_a_purge(memory, purge):
    memory.remember("user", "deployment_target", "Fly.io")
    memory.remember("user", "likes", "tea")
    memory.forget("user", "deployment_target", "Fly.io", purge=purge)
    memory.forget("user", "likes", "tea", purge=purge)
    memory.remember_statements("GKE and tea", [GKE, statement("likes", "tea", observed_at="7d")])
    assert values(memory) == ["GKE", "tea", "GKE and tea"]


def test_a_date_that_corrects_nothing_is_kept(memory):
    memory.remember_statements("Oslo", [statement("lives_in", "Oslo", observed_at="2020-06-01T00:00Z")])
    assert [belief.since[:10] for belief in memory.list(predicate="lives_in")] == ["2020-06-01"]


def test_the_past_does_not_correct_the_present(memory):
    memory.remember("user", "lives_in", "Oslo")
    lima = statement("lives_in", "Lima", observed_at="2015-01-01", valid_to="2016-01-01")
    assert changes(memory.remember_statements("Lima in 2015", [lima])) == ["backdated"]
    assert changes(memory.remember_statements("Rome", [statement("lives_in", "Rome")], at="2018-01-01")) == [
        "backdated"
    ]
    assert values(memory) == ["Oslo"]
    assert values(memory, "lives_in", as_of="2015-06-01") == ["Lima"]


def test_a_belief_with_a_date_of_its_own_gives_way_only_when_it_is_retracted(memory):
    memory.remember_statements("Oslo", [statement("lives_in", "Oslo", observed_at="2020-06-01")])
    lima = statement("lives_in", "Lima", observed_at="2020-03-01")
    memory.remember_statements("Lima", [lima])
    assert values(memory, "lives_in") == ["Oslo"]
    memory.remember_statements("Lima, not Oslo", [lima, statement("lives_in", "Oslo", op="retract")])
    assert values(memory, "lives_in") == ["Lima"]


def test_a_texts_own_dates_order_its_statements(memory):
    memory.remember("user", "lives_in", "Bergen")
    moves = [
        statement("lives_in", "Oslo", observed_at="2021-01-01"),
        statement("lives_in", "Lima", observed_at="2019-01-01"),
    ]
    memory.remember_statements("Oslo since 2021, Lima from 2019", moves)
    assert (values(memory, "lives_in"), values(memory, "lives_in", as_of="2020-01-01")) == (["Oslo"], ["Lima"])


@pytest.mark.parametrize("compacted", [False, True])
def test_a_note_leaves_with_its_fact_and_stays_in_the_history(memory, vegan, compacted):
    assert VEGAN in [belief.value for belief in memory.recall("shellfish")]
    memory.forget("user", "allergic_to", "shellfish")
    if compacted:
        memory.compact()
    assert values(memory) == [belief.value for belief in memory.recall("vegan")] == ["vegan", STRUCK]
    assert memory.recall("shellfish") == []
    assert "shellfish" not in memory.brief("shellfish").text
    assert [event.change for event in memory.history("user", "note")] == ["stated", "outdated"]


def test_purging_a_fact_erases_its_note_and_keeps_the_others(memory, store, vegan):
    memory.compact()
    memory.forget("user", "allergic_to", "shellfish", purge=True)
    assert values(memory, ended=True) == ["vegan", STRUCK]
    assert files_holding(store, "shellfish") == []


def test_purging_a_value_erases_it_from_the_note_that_corrected_it(memory, store):
    memory.remember_statements("We deploy to Fly.io.", [FLY])
    memory.remember_statements(MOVED, [GKE])
    memory.forget("user", "deployment_target", "Fly.io", purge=True)
    assert values(memory) == ["GKE", MOVED.replace("Fly.io", "[…]")]
    assert files_holding(store, "Fly.io") == []


def test_the_note_of_a_retraction_does_not_keep_the_value(memory, store, vegan):
    retraction = statement("allergic_to", "shellfish", op="retract", observed_at="7d")
    assert changes(memory.remember_statements("Not allergic to shellfish since last week", [retraction])) == [
        "retracted"
    ]
    assert values(memory) == ["vegan", STRUCK]
    memory.forget("user", "allergic_to", "shellfish", purge=True)
    assert files_holding(store, "shellfish") == []


def test_a_retraction_of_nothing_says_so(memory, vegan):
    near_miss = memory.remember_statements("no shrimp", [statement("allergic_to", "shrimp", op="retract")])
    assert "shellfish" in near_miss.rejected[0]["hint"]
    assert changes(memory.remember_statements("no tea", [statement("likes", "tea", op="retract")])) == ["unchanged"]


def test_a_short_note_outlives_the_text_but_may_not_repeat_a_fact(memory):
    result = memory.remember_statements(
        f"{VEGAN}. I knit.",
        [
            statement("note", "Knits", "I knit"),
            statement("note", "Avoids Shellfish.", "shellfish"),
            statement("allergic_to", "shellfish"),
        ],
    )
    assert [(one["statement"], one["code"]) for one in result.rejected] == [(2, "repeats_fact")]
    memory.forget("user", "allergic_to", "shellfish")
    assert values(memory) == ["I'm vegan now, and allergic to […]. I knit.", "Knits"]


def test_a_short_note_that_is_the_whole_text_is_stored_once(memory):
    memory.remember_statements("I knit", [statement("note", "I knit")])
    assert [event.change for event in memory.history("user")] == ["stated"]


def test_a_guess_from_a_text_waits_for_review(memory):
    memory.remember("user", "deployment_target", "Fly.io")
    result = memory.remember_statements(MOVED, [{**FLY, "op": "retract"}, GKE], source="agent_inferred")
    assert changes(result) == ["pending"]
    assert values(memory, "deployment_target") == ["Fly.io"]


def test_a_pending_fact_is_tied_to_its_note_once_accepted(memory):
    memory.remember_statements(VEGAN, [statement("allergic_to", "shellfish")], pending=True)
    assert values(memory) == [VEGAN]
    memory.pending_accept(memory.pending_list()[0].id)
    memory.forget("user", "allergic_to", "shellfish")
    assert values(memory) == ["I'm vegan now, and allergic to […]"]


def test_a_retry_changes_nothing_and_revives_nothing(memory):
    facts = [statement("diet", "vegan"), statement("allergic_to", "shellfish")]
    memory.remember_statements(VEGAN, facts, id="one")
    memory.remember_statements(VEGAN, facts, id="one")
    assert len(memory.history("user")) == 3
    memory.forget("user", "allergic_to", "shellfish")
    memory.remember_statements(VEGAN, facts, id="one")
    assert values(memory) == ["vegan", STRUCK]


def test_a_strict_store_refuses_a_new_predicate(tmp_path):
    memory = Memory.init(tmp_path / "strict", strict=True, agent="scout")
    result = memory.remember_statements("a cat, vegan", [statement("has_pet", "cat"), statement("diet", "vegan")])
    assert [one["code"] for one in result.rejected] == ["undeclared_predicate"]
    assert values(memory) == ["vegan", "a cat, vegan"]
    assert values(Memory(tmp_path / "strict")) == []
