"""What a caller of the Python API sees: corrections, time, guesses, definitions and batches."""

import json
import shutil

import pytest

from pail import Memory, Refused
from pail.format.segment import writer
from pail.store.system import clock


def values(memory, **filters):
    return [belief.value for belief in memory.recall(**filters)]


def refusal(call, *arguments, **options):
    with pytest.raises(Refused) as caught:
        call(*arguments, **options)
    assert caught.value.hint
    return caught.value


def set_clock(monkeypatch, date):
    monkeypatch.setattr(clock, "now", lambda: f"{date}T00:00:00.000000Z")


@pytest.mark.parametrize("pets", [("cat", "cat", "cat"), ("cat", "dog", "cat"), ("cat", " CAT", "Cat")])
def test_saying_it_twice_makes_one_belief(memory, pets):
    for pet in pets:
        memory.remember("ana", "pet", pet)
    assert values(memory) == ["cat"]


def test_a_statement_may_arrive_between_two_others(memory):
    dated = [("Oslo", "2025-01-01"), ("Oslo", "2025-06-01"), ("Lima", "2025-03-01")]
    changes = [memory.remember("ana", "lives_in", city, at=at).change for city, at in dated]
    assert changes == ["stated", "confirmed", "backdated"]
    assert (values(memory), values(memory, as_of="2025-04-01")) == (["Oslo"], ["Lima"])


def test_unrelated_facts_do_not_retire(memory):
    facts = [("api", 80), ("db", 5432), ("api", 443)]
    assert [memory.remember(subject, "port", port).ended for subject, port in facts] == [[], [], [80]]
    assert values(memory) == [443, 5432]


def test_the_future_does_not_leak_into_the_past(memory):
    memory.remember("ana", "likes", "tea", at="2025-01-01")
    memory.remember("ana", "likes", "jam", at="2025-06-01")
    memory.remember("ana", "dislikes", "tea", at="2025-06-01")
    assert [(b.value, b.status) for b in memory.list(ended=True, as_of="2025-03-01")] == [("tea", "active")]


def test_known_at_is_what_was_believed_then(memory, monkeypatch):
    set_clock(monkeypatch, "2025-02-01")
    memory.remember("ana", "lives_in", "Oslo", at="2025-01-01")
    set_clock(monkeypatch, "2025-04-01")
    memory.remember("ana", "lives_in", "Lima", at="2025-01-15")
    assert (values(memory, known_at="2025-03-01"), values(memory, as_of="2025-03-01")) == (["Oslo"], ["Lima"])


def test_forgetting_the_current_value_does_not_revive_the_old_one(memory):
    memory.remember("user", "prefers_editor", "vim")
    memory.remember("user", "prefers_editor", "emacs")
    memory.forget("user", "prefers_editor", "emacs")
    assert values(memory) == []


def test_a_forgotten_value_leaves_before(memory):
    memory.remember("user", "prefers_editor", "vim")
    memory.remember("user", "prefers_editor", "emacs")
    assert memory.forget("user", "prefers_editor", "vim").holding == ["emacs"]
    assert [(belief.value, belief.before) for belief in memory.recall()] == [("emacs", [])]


def test_a_backdated_statement_does_not_revive_what_was_forgotten_by_id(memory):
    first = memory.remember("ana", "lives_in", "Oslo", at="2025-01-01")
    memory.remember("ana", "lives_in", "Oslo", at="2025-06-01")
    memory.forget(id=first.id)
    memory.remember("ana", "lives_in", "Lima", at="2025-03-01")
    assert values(memory) == []


def test_forgetting_is_no_wider_than_what_it_names(memory):
    for subject in ("ann", "anna"):
        memory.remember(subject, "likes", "tea")
    for empty in ("", " "):
        refusal(memory.forget, empty, all=True)
        refusal(memory.forget, "anna", empty, all=True)
        refusal(memory.forget, "anna", "likes", empty)
        refusal(memory.forget, id=empty)
    memory.forget("ann", all=True)
    assert [belief.subject for belief in memory.recall()] == ["anna"]


def test_what_was_forgotten_can_be_stated_again_on_both_sides(memory, tmp_path):
    other = Memory.init(tmp_path / "other")
    memory.remember("ana", "allergic_to", "kiwi")
    memory.forget("ana", "allergic_to", "kiwi")
    memory.sync(tmp_path / "other")
    assert values(other) == []
    memory.remember("ana", "allergic_to", "kiwi")
    memory.sync(tmp_path / "other")
    assert values(memory) == values(other) == ["kiwi"]


def test_a_copy_is_not_tied_to_its_original(memory, store, tmp_path):
    memory.remember("ana", "likes", "tea")
    copy = Memory(shutil.copytree(store, tmp_path / "copy"))
    memory.remember("ana", "likes", "jam")
    copy.remember("ana", "likes", "rye")
    assert (values(memory), values(copy)) == (["tea", "jam"], ["tea", "rye"])
    synced = memory.sync(tmp_path / "copy")
    assert (synced.pushed, synced.pulled) == (1, 1)
    assert values(memory) == values(copy) == ["tea", "jam", "rye"]


def test_a_guess_does_not_beat_the_user(memory):
    memory.remember("ana", "lives_in", "Oslo")
    assert memory.remember("ana", "lives_in", "Bergen", source="agent_inferred").change == "pending"
    assert memory.remember("ana", "lives_in", "Oslo", source="agent_inferred", until="+1d").change == "pending"
    assert memory.forget("ana", all=True, source="agent_inferred").pending
    assert [(belief.value, belief.valid_to) for belief in memory.recall()] == [("Oslo", None)]


def test_an_expiry_is_kept_by_a_confirmation_and_cleared_by_never(memory, monkeypatch):
    set_clock(monkeypatch, "2025-01-01")
    for subject, until in (("ana", None), ("bo", "never")):
        memory.remember(subject, "diet", "fasting", until="+7d")
        memory.remember(subject, "diet", "fasting", until=until)
    set_clock(monkeypatch, "2025-01-08")
    assert [(belief.subject, belief.status) for belief in memory.list(ended=True)] == [
        ("ana", "expired"),
        ("bo", "active"),
    ]
    assert [event.change for event in memory.history("ana")] == ["stated", "confirmed", "expired"]


def test_corrections_win_on_a_device_that_boots_in_1970(memory, monkeypatch, warnings):
    memory.remember("user", "prefers_editor", "vim")
    memory.remember("user", "likes", "tea")
    memory.schema_set("pet", cardinality="one")
    set_clock(monkeypatch, "1970-01-01")
    assert memory.remember("user", "prefers_editor", "emacs").ended == ["vim"]
    assert memory.remember("user", "dislikes", "tea").ended == ["tea"]
    assert memory.schema_set("pet", cardinality="many").cardinality == "many"
    assert len(memory.forget("user", all=True).ended) == 2
    assert any("clock" in warning for warning in warnings)


def test_a_slow_clock_restates_what_a_later_record_made_expire(memory, monkeypatch):
    set_clock(monkeypatch, "2025-01-01")
    memory.remember("ana", "likes", "tea", until="+1d")
    set_clock(monkeypatch, "2025-02-01")
    memory.remember("ana", "lives_in", "Oslo")
    set_clock(monkeypatch, "1970-01-01")
    assert memory.remember("ana", "likes", "tea").change == "stated"
    assert values(memory) == ["tea", "Oslo"]


def test_an_id_makes_a_retry_harmless_and_names_one_statement(memory):
    memory.remember("ana", "diet", "vegan", id="one")
    memory.remember("ana", "diet", "omnivore")
    memory.remember("ana", "diet", "Vegan", id="one")
    assert values(memory) == ["omnivore"]
    assert refusal(memory.remember, "ana", "diet", "keto", id="one").code == "id_taken"
    line = {"id": "two", "text": "hello"}
    assert [memory.remember_batch([line]).stored for _ in range(2)] == [1, 0]


def test_notes_merge_unless_they_are_in_a_thread(memory):
    for thread in (None, None, "chat", "chat"):
        memory.remember(text="ok", thread=thread)
    assert [belief.thread for belief in memory.recall()] == [None, "chat", "chat"]


def test_agents_do_not_see_each_other(memory, store):
    Memory(store, agent="coder").remember("user", "prefers_editor", "vim")
    memory.remember("user", "prefers_editor", "emacs")
    assert (values(Memory(store, agent="coder")), values(memory)) == (["vim"], ["emacs"])


def test_a_definition_governs_old_records_and_survives_a_fresh_store(memory, tmp_path):
    for city in ("Oslo", "Lima"):
        memory.remember("ana", "Lives In", city)
    memory.schema_set("lives-in", cardinality="many")
    Memory.init(tmp_path / "fresh")
    memory.sync(tmp_path / "fresh")
    assert values(memory) == values(Memory(tmp_path / "fresh")) == ["Oslo", "Lima"]


def test_a_type_that_hides_values_needs_force(memory):
    memory.remember("ana", "age", "young")
    assert refusal(memory.schema_set, "age", type="number").code == "hides_values"
    memory.schema_set("age", type="number", force=True)
    assert values(memory) == []
    memory.schema_set("age", type="string")
    assert values(memory) == ["young"]


def test_a_near_miss_names_the_declared_predicate(memory, warnings):
    memory.remember("ana", "livesIn", "Oslo")
    assert "did you mean lives_in?" in warnings[0]


def test_a_strict_store_refuses_undeclared_predicates(tmp_path):
    memory = Memory.init(tmp_path / "strict", strict=True)
    assert refusal(memory.remember, "ana", "pet", "cat").code == "undeclared_predicate"
    memory.schema_set("pet", allowed=["cat", "dog"])
    assert "cat, dog" in refusal(memory.remember, "ana", "pet", "cow").hint
    assert memory.remember("ana", "pet", "Cat").change == "stated"


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"value": "8000"}, "wrong_type"),
        ({"value": True}, "wrong_type"),
        ({"value": float("nan")}, "bad_value"),
        ({"value": 1 << 64}, "bad_value"),
        ({"value": [1]}, "bad_value"),
        ({"subject": " "}, "bad_subject"),
        ({"subject": "\udc80"}, "bad_encoding"),
        ({"predicate": "a.b"}, "bad_predicate"),
        ({"predicate": "note", "value": "é" * (1 << 19) + "x"}, "too_large"),
        ({"predicate": "note", "value": "key " + "ghp_" + "a1" * 18}, "secret"),
        ({"meta": {"key": "-----BEGIN RSA " + "PRIVATE KEY-----"}}, "secret"),
        ({"meta": nested(33)}, "too_deep"),
        ({"meta": {"a": float("inf")}}, "bad_json"),
        ({"confidence": 1.5}, "bad_confidence"),
        ({"source": "rumour"}, "bad_source"),
        ({"at": "a while ago"}, "bad_time"),
        ({"at": 20250201}, "bad_time"),
        ({"at": "2025-02-30"}, "bad_time"),
        ({"at": "2025-02-01", "until": "2025-02-01"}, "bad_time"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_stored(memory, change, code):
    good = {"subject": "user", "predicate": "daily_step_goal", "value": 9000}
    files = memory.stats()["wal_files"]
    assert refusal(memory.remember, **good | change).code == code
    line = {{"at": "observed_at", "until": "valid_to"}.get(name, name): v for name, v in (good | change).items()}
    error = refusal(memory.remember_batch, [good, line])
    assert (error.code, error.message[:7]) == (code, "line 2:")
    assert memory.stats()["wal_files"] == files


def test_input_at_the_limits_comes_back_exactly(memory):
    memory.remember(text="é" * (1 << 19), meta=nested(32))
    memory.remember("user", "serial", (1 << 63) - 1)
    memory.compact()
    note, serial = memory.recall()
    assert (len(note.value), note.meta, serial.value) == (1 << 19, nested(32), (1 << 63) - 1)
    assert values(memory, min=(1 << 63) - 1) == [(1 << 63) - 1]
    assert values(memory, min=1 << 63) == []


def codes(memory):
    return [finding.code for finding in memory.lint()]


@pytest.fixture
def diverged(memory, store, tmp_path):
    """Two replicas changed one fact without seeing each other, and then synced."""
    memory.remember("ana", "lives_in", "Oslo")
    Memory(shutil.copytree(store, tmp_path / "copy")).remember("ana", "lives_in", "Lima")
    memory.remember("ana", "lives_in", "Kyiv")
    memory.sync(tmp_path / "copy")
    return memory


def test_lint_names_a_conflict_until_it_is_settled(diverged):
    (conflict,) = diverged.lint()
    assert (conflict.code, conflict.subject, conflict.predicate) == ("conflict", "ana", "lives_in")
    assert "Lima" in conflict.message and "Kyiv" in conflict.message
    diverged.remember("ana", "lives_in", "Pune", source="agent_inferred")
    diverged.remember("ana", "lives_in", "Rome", at="2001-01-01")
    assert codes(diverged) == ["conflict"]
    diverged.remember("ana", "lives_in", "Kyiv")
    assert codes(diverged) == []


def test_forgetting_the_subject_settles_a_conflict(diverged):
    diverged.forget("ana", all=True)
    assert codes(diverged) == []


def test_a_conflict_in_a_very_long_slot_can_be_settled(memory, store, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 300)
    Memory(shutil.copytree(store, tmp_path / "copy")).remember("task", "progress", "elsewhere")
    memory.remember_batch({"subject": "task", "predicate": "progress", "value": f"step {n}"} for n in range(30))
    memory.sync(tmp_path / "copy")
    memory.compact()
    memory.remember("task", "progress", "done")
    assert codes(memory) == []


def test_one_writer_never_conflicts_with_itself(memory):
    steps = [
        lambda: memory.remember("ana", "lives_in", "Oslo"),
        lambda: memory.remember("ana", "lives_in", "Bergen", source="agent_inferred"),
        lambda: memory.remember("ana", "lives_in", "Lima"),
        lambda: memory.remember("ana", "lives_in", "Rome", at="2001-01-01"),
        lambda: memory.remember("ana", "lives_in", "Kyiv"),
        lambda: memory.remember("ana", "lives_in", "Pune"),
        lambda: memory.forget("ana", "lives_in", "Kyiv", purge=True),
        lambda: memory.remember_batch([{"subject": "ana", "predicate": "lives_in", "value": city} for city in "AB"]),
    ]
    for step in steps:
        step()
        assert codes(memory) == []


def test_lint_names_undeclared_and_similar_predicates_and_clashing_ids(memory, store):
    memory.remember("ana", "live_in", "Oslo", id="one")
    line = {"id": "one", "subject": "bo", "predicate": "diet", "value": "keto", "recorded_at": 1e9}
    (store / "wal" / "shell.jsonl").write_text(json.dumps(line))
    assert sorted(codes(memory)) == ["duplicate_id", "similar_predicates", "undeclared_predicate"]
    assert values(memory) == ["Oslo", "keto"]
