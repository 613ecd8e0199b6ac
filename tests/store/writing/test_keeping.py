"""Nothing true goes with the false."""

import pytest

from pail.store.reading.view import View
from pail.store.writing.clauses import clauses

SAID = "I live in Leeds and my son is allergic to penicillin"
REST = "my son is allergic to penicillin"


def held(memory):
    return sorted(belief.value for belief in memory.list())


def stored_text(store):
    return b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file()).decode(errors="replace")


def everything(memory):
    return " ".join(str(belief.value) for belief in memory.list(ended=True))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (SAID, ["I live in Leeds", REST]),
        ("We deploy to Fly.io. Alerts go to #ops.", ["We deploy to Fly.io.", "Alerts go to #ops."]),
        ("I see Dr. Rao; I like tea and green coffee", ["I see Dr. Rao", "I like tea and green coffee"]),
        ("If it rains, we stay in and we play cards", ["If it rains, we stay in and we play cards"]),
        ("- port 80\r\n- two replicas", ["- port 80", "- two replicas"]),
        ("我住在北京。儿子对青霉素过敏。", ["我住在北京。", "儿子对青霉素过敏。"]),
    ],
)
def test_clauses(text, parts):
    assert [text[clause.start : clause.end] for clause in clauses(text)] == parts


ENDINGS = {
    "a new value": lambda m, id: m.remember("user", "lives_in", "Bristol"),
    "replaces": lambda m, id: m.remember(text="Off to Bristol", replaces=[id]),
    "correct": lambda m, id: m.correct(id, value="Bristol"),
    "forget": lambda m, id: m.forget(id=id),
    "accept": lambda m, id: m.pending_accept(m.remember("user", "lives_in", "Bristol", pending=True).id),
    "extraction": lambda m, id: m.remember_statements(
        "Bristol is home", [{"subject": "user", "predicate": "lives_in", "value": "Bristol", "evidence": "Bristol"}]
    ),
}


@pytest.mark.parametrize("end", ENDINGS.values(), ids=ENDINGS)
def test_the_rest_of_a_note_outlives_its_fact(memory, end):
    result = end(memory, memory.remember("user", "lives_in", "Leeds", evidence=SAID).id)
    assert [note["value"] for note in result.as_dict()["kept"]] == [REST]
    assert [belief.value for belief in memory.recall("penicillin")] == [REST]
    assert "Leeds" not in " ".join(held(memory))


def test_the_rest_of_a_replaced_note_is_kept_with_its_date_and_the_release_agrees(memory, release):
    old = memory.remember(text="We deploy to Fly.io. Alerts go to #ops. Fly.io bills monthly.", at="2024-05-01")
    [kept] = memory.remember(text="We deploy to GKE", replaces=[old.id]).kept
    assert kept.since == next(iter(memory.list(ended=True))).since
    assert held(memory) == sorted(release.values("list")) == ["Alerts go to #ops.", "We deploy to GKE"]


def test_a_fact_ends_with_the_clause_that_said_it(memory):
    memory.remember("user", "likes", "coffee", evidence="I love coffee")
    note = next(iter(memory.list(predicate="note"))).id
    assert memory.correct(note, value="I gave up coffee").ended == ["I love coffee", "coffee"]
    assert held(memory) == ["I gave up coffee"]


def two_facts(memory):
    text = "I live in Leeds. I work at Acme as a night porter. My son is Finn."
    facts = [("lives_in", "Leeds"), ("works_at", "Acme")]
    rows = [{"subject": "user", "predicate": name, "value": value, "evidence": value} for name, value in facts]
    note = memory.remember_statements(text, rows)
    memory.remember("user", "lives_in", "Bristol")
    return note


def test_a_kept_clause_ends_with_its_own_fact(memory):
    two_facts(memory)
    assert held(memory) == ["Acme", "Bristol", "I work at Acme as a night porter.", "My son is Finn."]
    memory.forget("user", "works_at", "Acme")
    assert held(memory) == ["Bristol", "My son is Finn."]


def test_a_purge_erases_the_value_from_kept_parts_and_leaves_the_others(memory, store):
    two_facts(memory)
    memory.forget("user", "lives_in", "Leeds", purge=True)
    memory.forget("user", "works_at", "Acme", purge=True)
    for text in (everything(memory), stored_text(store)):
        assert "Leeds" not in text and "Acme" not in text
    assert held(memory) == ["Bristol", "My son is Finn."]


def test_purging_the_note_takes_its_kept_parts(memory):
    memory.forget(id=two_facts(memory).id, purge=True)
    assert "Finn" not in everything(memory) and "porter" not in everything(memory)


def test_purging_a_subject_takes_what_was_kept_of_notes_about_it(memory):
    fact = {"subject": "ana", "predicate": "lives_in", "value": "Leeds", "evidence": "Leeds"}
    memory.remember_statements("Ana lives in Leeds. She has asthma.", [fact])
    assert memory.remember("ana", "lives_in", "York").kept
    memory.forget("ana", all=True, purge=True)
    assert everything(memory) == ""


def test_forgetting_a_note_keeps_nothing(memory):
    memory.remember("user", "lives_in", "Leeds", evidence=SAID)
    assert not memory.forget("user", "note", SAID).kept
    assert held(memory) == ["Leeds"]


def test_when_no_clause_stands_out_nothing_is_kept_and_a_warning_says_so(memory, warnings):
    assert not memory.remember(text="Moved to Bristol", replaces=[memory.remember(text=SAID).id]).kept
    assert held(memory) == ["Moved to Bristol"] and "none of it is kept" in warnings[0]


def test_a_fold_of_notes_does_not_read_their_slot_again_for_each_kept_part(memory, monkeypatch):
    for number in range(12):
        old = memory.remember(text=f"Service {number} runs on Fly.io. Its owner is team {number}.")
        assert memory.remember(text=f"Service {number} runs on GKE now, not Fly.io.", replaces=[old.id]).kept
    read, unit_of = [], View.unit_of
    monkeypatch.setattr(View, "unit_of", lambda view, record: read.append(record) or unit_of(view, record))
    assert len(memory.recall(subject="user", predicate="note")) == 24 and read == []
