"""When a part of a note ends, the rest holds, by every route, and no statement is made that nobody made."""

import io
import json

import pytest

from pail import Memory
from pail.format.language.sentences import sentences
from pail.format.times import later
from pail.store.system import clock
from tests.store.traces import traces

SAID = "I live in Oslo. My son is allergic to peanuts."
REST = "My son is allergic to peanuts."
LIMA = {"subject": "user", "predicate": "lives_in", "value": "Lima"}


def held(memory, **filters):
    return sorted(belief.value for belief in memory.list(**filters))


def everything(memory):
    return " ".join(str(belief.value) for belief in memory.list(ended=True))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("We deploy to Fly.io. Alerts go to #ops.", ["We deploy to Fly.io.", "Alerts go to #ops."]),
        ("I see Dr. Rao; I like tea and green coffee", ["I see Dr. Rao;", "I like tea and green coffee"]),
        ("- port 80\r\n- two replicas", ["- port 80", "- two replicas"]),
        ("我住在北京。儿子对青霉素过敏。", ["我住在北京。", "儿子对青霉素过敏。"]),
    ],
)
def test_sentences(text, parts):
    assert [text[start:end] for start, end in sentences(text)] == parts


SINGLE_WRITES = {
    "a new value": lambda m, id: m.remember("user", "lives_in", "Lima"),
    "replaces": lambda m, id: m.remember(text="Off to Lima", replaces=[id]),
    "correct": lambda m, id: m.correct(id, value="Lima"),
    "forget": lambda m, id: m.forget(id=id),
    "forget by filters": lambda m, id: m.forget(all=True, where={"predicate": "lives_in"}),
    "purge": lambda m, id: m.forget(id=id, purge=True),
    "accept": lambda m, id: m.pending_accept(m.remember("user", "lives_in", "Lima", pending=True).id),
    "extraction": lambda m, id: m.remember_statements("Lima is home", [LIMA | {"evidence": "Lima"}]),
}


@pytest.mark.parametrize("end", SINGLE_WRITES.values(), ids=SINGLE_WRITES)
@pytest.mark.parametrize(
    ("said", "rest"),
    [
        (SAID, REST),
        ("I live in Oslo and my son is allergic to peanuts", "I live in […] and my son is allergic to peanuts"),
    ],
)
def test_a_write_that_ends_a_fact_says_what_is_left_of_its_note(memory, settle, end, said, rest):
    result = end(memory, memory.remember("user", "lives_in", "Oslo", evidence=said).id)
    settle()
    assert [note["value"] for note in result.as_dict()["kept"]] == [rest]
    assert [belief.value for belief in memory.recall("peanuts", predicate="note")] == [rest]
    assert "Oslo" not in " ".join(held(memory))


@pytest.mark.parametrize("route", ["batch", "import", "until", "starts", "sync", "shell"])
def test_the_rest_holds_however_the_fact_ends(memory, store, tmp_path, monkeypatch, route):
    memory.sync(tmp_path / "other", create=True)
    memory.remember("user", "lives_in", "Oslo", evidence=SAID, until="+1d" if route == "until" else None)
    {
        "batch": lambda: memory.remember_batch([LIMA]),
        "import": lambda: memory.import_(io.BytesIO(b"subject,predicate,value\nuser,lives_in,Lima\n"), format="csv"),
        "until": lambda: None,
        "starts": lambda: memory.remember(**LIMA, starts="+1d"),
        "sync": lambda: (Memory(tmp_path / "other").remember(**LIMA), memory.sync(tmp_path / "other")),
        "shell": lambda: (store / "wal" / "a.jsonl").write_text(json.dumps(LIMA | {"recorded_at": clock.now()})),
    }[route]()
    then = later(clock.now(), 2 * 86400 * 10**6)
    monkeypatch.setattr(clock, "now", lambda: then)
    assert held(memory, predicate="note") == [REST]


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        (
            "Ana lives in Oslo and is allergic to peanuts",
            "Ana lives in Lima",
            "Ana lives in […] and is allergic to peanuts",
        ),
        ("We never deploy on Fridays and skip the code review", "We deploy on Fridays now", None),
        (
            "We never deploy on Fridays and skip the code review",
            "We never deploy on Mondays",
            "We never deploy on […] and skip the code review",
        ),
        (
            "If it rains, we stay in and we play cards",
            "If it snows, we stay in",
            "If it […], we stay in and we play cards",
        ),
        ("I like tea and coffee", "I like juice", None),
        ("We deploy to Fly.io. Alerts go to #ops. Fly.io bills monthly.", "We deploy to GKE", "Alerts go to #ops."),
        ("我住在北京。儿子对青霉素过敏。", "我住在上海。", "儿子对青霉素过敏。"),
    ],
)
def test_a_correction_never_cuts_a_sentence_into_a_new_statement(memory, tmp_path, old, new, left):
    note = memory.remember(text=old, at="2024-05-01")
    result = memory.remember(text=new, replaces=[note.id])
    assert held(memory) == sorted(filter(None, [new, left]))
    assert [(kept.id, kept.value, kept.since[:4]) for kept in result.kept] == (
        [(note.id, left, "2024")] if left else []
    )
    memory.export(tmp_path / "all.jsonl")
    stored = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    assert sorted(record["value"] for record in stored if "value" in record) == sorted([old, new])


def test_a_correction_quotes_what_it_ended_and_can_be_retried(memory):
    old = memory.remember(text="We deploy to Fly. Alerts go to #ops.")
    assert memory.remember(text="We deploy to GKE.", replaces=[old.id]).ended == ["We deploy to Fly."]
    assert memory.remember(text="We deploy to GKE.", replaces=[old.id]).change == "confirmed"
    assert [(b.value, b.before) for b in memory.list()] == [
        ("Alerts go to #ops.", []),
        ("We deploy to GKE.", ["We deploy to Fly."]),
    ]
    assert [belief.value for belief in memory.recall("Fly")] == ["We deploy to GKE."]
    assert [belief.value for belief in memory.forget("user", "note", "Alerts go to #ops.").ended] == [
        "Alerts go to #ops."
    ]
    assert [(b.value, b.before) for b in memory.list()] == [("We deploy to GKE.", ["We deploy to Fly."])]


def test_two_replicas_each_correct_one_sentence(memory, tmp_path):
    old = memory.remember(text="We deploy to Fly. Alerts go to #ops.", pin=True)
    memory.sync(tmp_path / "other", create=True)
    other = Memory(tmp_path / "other")
    memory.remember(text="We deploy to GKE.", replaces=[old.id])
    other.remember(text="Alerts go to #incidents.", replaces=[old.id])
    memory.sync(other.location)
    for replica in (memory, other):
        assert (
            held(replica)
            == sorted(b.value for b in replica.pinned())
            == ["Alerts go to #incidents.", "We deploy to GKE."]
        )


def test_a_fact_ends_with_the_sentence_that_said_it(memory):
    memory.remember("user", "likes", "coffee", evidence="I love coffee")
    note = next(iter(memory.list(predicate="note"))).id
    assert memory.correct(note, value="I gave up coffee").ended == ["I love coffee", "coffee"]
    assert held(memory) == ["I gave up coffee"]


def test_a_conclusion_falls_with_any_part_of_its_reason_and_another_can_rest_on_what_is_left(memory):
    note = memory.remember(text="We deploy to Fly. Alerts go to #ops.")
    memory.remember("app", "region", "ams", because=[note.id])
    assert [one["value"] for one in memory.remember(text="We deploy to GKE.", replaces=[note.id]).ceased] == ["ams"]
    memory.remember("app", "channel", "ops", because=[note.id])
    assert held(memory, subject="app") == ["ops"]
    memory.forget(id=note.id)
    assert held(memory, subject="app") == []


def two_facts(memory):
    text = "I live in Leeds. I work at Acme as a night porter. My son is Finn."
    facts = [("lives_in", "Leeds"), ("works_at", "Acme")]
    rows = [{"subject": "user", "predicate": name, "value": value, "evidence": value} for name, value in facts]
    note = memory.remember_statements(text, rows)
    memory.remember("user", "lives_in", "Bristol")
    return note


def test_each_sentence_ends_with_its_own_fact(memory):
    two_facts(memory)
    assert held(memory) == ["Acme", "Bristol", "I work at Acme as a night porter. My son is Finn."]
    memory.forget("user", "works_at", "Acme")
    assert held(memory) == ["Bristol", "My son is Finn."]


def test_a_purge_erases_the_value_from_its_note_and_leaves_the_rest(memory, store, settle):
    two_facts(memory)
    settle()
    memory.forget("user", "lives_in", "Leeds", purge=True)
    memory.forget("user", "works_at", "Acme", purge=True)
    assert traces("Leeds", store) == traces("Acme", store) == []
    assert held(memory) == ["Bristol", "My son is Finn."]


def test_two_replicas_each_purge_a_part(memory, store, tmp_path):
    two_facts(memory)
    memory.sync(tmp_path / "other", create=True)
    memory.forget("user", "lives_in", "Leeds", purge=True)
    Memory(tmp_path / "other").forget("user", "works_at", "Acme", purge=True)
    memory.sync(tmp_path / "other")
    for path in (store, tmp_path / "other"):
        assert traces("Leeds", path) == traces("Acme", path) == []
        assert held(Memory(path)) == ["Bristol", "My son is Finn."]


def test_purging_the_note_names_what_was_left_of_it(memory):
    purged = memory.forget(id=two_facts(memory).id, purge=True)
    assert [belief.value for belief in purged.ended] == ["I work at Acme as a night porter. My son is Finn."]
    assert "Finn" not in everything(memory) and held(memory) == ["Acme", "Bristol"]


def test_purging_a_subject_takes_the_notes_that_its_facts_came_from(memory):
    fact = {"subject": "ana", "predicate": "lives_in", "value": "Leeds", "evidence": "Leeds"}
    memory.remember_statements("Ana lives in Leeds. She has asthma.", [fact])
    assert memory.remember("ana", "lives_in", "York").kept
    assert [belief.value for belief in memory.forget("ana", all=True, purge=True).ended] == ["York", "She has asthma."]
    assert everything(memory) == ""


def test_forgetting_a_note_leaves_nothing_of_it(memory):
    memory.remember("user", "lives_in", "Oslo", evidence=SAID)
    assert not memory.forget("user", "note", SAID).kept
    assert held(memory) == ["Oslo"]


def test_when_no_sentence_stands_out_all_end_and_a_warning_says_so(memory, warnings):
    assert memory.remember(text="Moved to Bristol", replaces=[memory.remember(text=SAID).id]).ended == [SAID]
    assert held(memory) == ["Moved to Bristol"] and "all of it ends" in warnings[0]


def test_undoing_the_first_of_two_corrections_brings_its_sentence_back(memory):
    note = memory.remember(text="The kettle is red. The garden is big.")
    first = memory.remember(text="The kettle is blue.", replaces=[note.id])
    memory.remember(text="The garden is small.", replaces=[note.id])
    memory.undo(first.write)
    assert held(memory) == ["The garden is small.", "The kettle is red."]


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        (
            "The API runs on port 8080. The worker runs on port 9090.",
            "The API runs on port 8081.",
            ["The worker runs on port 9090."],
        ),
        ("We use Postgres 14. Backups are kept for 14 days.", "We use Postgres 16.", ["Backups are kept for 14 days."]),
        ("Never do these on production: drop tables; restart Redis.", "Never drop tables anywhere", []),
        (
            "Lunch is at noon. Never run these in production. Restart Redis.",
            "Never run these in staging.",
            ["Lunch is at noon."],
        ),
        ("Never do these:\n- force push\n- skip CI", "Never do these without asking Bo", []),
        (
            "Never deploy on Friday: Ana is away. Bo owns billing.",
            "Deploying on Friday is fine now",
            ["Bo owns billing."],
        ),
        ("To deploy to Fly.io:\n- run make ship\n\nBo owns billing.", "We deploy to GKE now", ["Bo owns billing."]),
        ("Never do these:\n- force push\n- skip CI", "Never skip the linter either", ["Never do these:\n- force push"]),
        ("Banned commands:\nterraform destroy", "No commands are banned", []),
    ],
)
def test_a_correction_keeps_another_matter_and_nothing_that_hung_on_what_ended(memory, old, new, left):
    memory.remember(text=new, replaces=[memory.remember(text=old).id])
    assert held(memory) == sorted([new, *left])
