import json
import random
import shutil

import pytest

from bench.people import TOPICS, facts
from pail import Memory, Refused
from pail.format.segment.reader import Segment


def found(memory, query, **options):
    return [belief.value for belief in memory.recall(query, mode="keyword", **options)]


TEXTS = {
    "us-east-1": "The cluster runs in us-east-1",
    "us-east-2": "The standby runs in us-east-2",
    "don't": "Please don't page me on Sundays",
    "C++": "The engine is written in C++",
    "C#": "The launcher is written in C#",
    '"open': 'He said "open the gate',
    "NOT": "This is NOT a drill",
    "*": "Globs use * to match",
    "(": "An unmatched ( breaks the build",
    "大阪": "来週は大阪で会議です",
    "阪": "来週は大阪で会議です",
    "redis": "使用redis缓存",
    "缓存": "使用redis缓存",
    "서울": "나는 서울에서 일한다",
    "กรุงเทพ": "ฉันอยู่ที่กรุงเทพมหานคร",
    "da nang": "Holiday in Đà Nẵng 🎉",
    "🎉": "Holiday in Đà Nẵng 🎉",
    "CAFE": "Meet at the cafe\u0301",
    "strasse": "Die Straße ist gesperrt",
    "москва": "Офис: Москва",
    "दिल्ली": "मैं दिल्ली में रहता हूँ",
    "deploy": "The deployment is on Fridays",
    "deploym": "The deployment is on Fridays",
    "kube": "We run Kubernetes",
    "paintings": "She painted a sunrise",
    "what did he buy": "He bought a kayak",
    "title:x AND [a TO b] kayak~2^3": "He bought a kayak",
}


def test_keyword_search_forgives(memory, settle):
    memory.remember_batch({"text": text} for text in dict.fromkeys(TEXTS.values()))
    settle()
    assert {query: found(memory, query)[:1] for query in TEXTS} == {query: [text] for query, text in TEXTS.items()}


def test_a_question_about_nothing_stored_finds_nothing(memory, settle):
    memory.remember("user", "prefers_editor", "vim")
    memory.remember(text="The user is in the habit of a walk")
    settle()
    for query in ("quantum chromodynamics", "what is the user's blood type?", "do we use Perl?", "?!"):
        assert found(memory, query) == []


def test_bad_queries_are_refused(memory):
    for query, mode in ((" ", "hybrid"), ("\udcff", "hybrid"), ("x", "fuzzy")):
        with pytest.raises(Refused):
            memory.recall(query, mode=mode)


def test_a_description_is_searched_as_it_is_now(memory, settle):
    memory.remember("ana", "rides", "Brompton")
    settle()
    assert found(memory, "bicycle") == []
    memory.schema_set("rides", description="a bicycle")
    assert found(memory, "bicycles") == ["Brompton"]


def test_an_ended_value_leads_to_its_successor_unless_it_was_forgotten(memory, settle):
    memory.remember("user", "deployment_target", "Fly.io")
    memory.remember("user", "deployment_target", "GKE")
    settle()
    [belief] = memory.recall("do we still use Fly.io?")
    assert (belief.value, belief.before) == ("GKE", ["Fly.io"])
    assert 0 < belief.score <= 1
    assert [event.value for event in memory.history(query="Fly.io")] == ["Fly.io", "GKE"]
    memory.forget("user", "deployment_target", "Fly.io")
    assert found(memory, "Fly.io") == []


def test_a_forgotten_value_is_not_recalled_from_warm_caches(memory, settle):
    memory.remember("ana", "allergic_to", "kiwi")
    memory.remember("ana", "allergic_to", "nuts")
    settle()
    assert found(memory, "kiwi") == ["kiwi"]
    memory.forget("ana", "allergic_to", "kiwi")
    assert found(memory, "kiwi allergy") == ["nuts"]
    assert [event.change for event in memory.history(query="kiwi")] == ["stated", "retracted"]


def test_the_future_does_not_leak(memory, settle):
    memory.remember("ana", "lives_in", "Oslo", at="2026-01-10")
    memory.remember("ana", "lives_in", "Lima", at="2026-06-10")
    settle()
    assert found(memory, "where does ana live", as_of="2026-03-01") == ["Oslo"]
    assert found(memory, "Lima", as_of="2026-03-01") == []
    assert found(memory, "Oslo", known_at="2026-03-01") == []


def test_one_agent_finds_nothing_of_another(memory, store, settle):
    Memory(store, agent="a").remember(text="the zebra code")
    memory.remember(text="the shared zebra")
    settle()
    assert found(Memory(store, agent="b"), "zebra") == []
    assert found(Memory(store, agent="b", with_shared=True), "zebra") == ["the shared zebra"]
    assert found(Memory(store, agent="a"), "zebra") == ["the zebra code"]


def test_filters_and_ended_records_do_not_starve_the_results(memory):
    crowd = [{"subject": f"s{n}", "predicate": "likes", "value": "green tea"} for n in range(1500)]
    ended = [{"op": "retract", **record} for record in crowd[:1200]]
    wordy = "among a great many other things that she told us of, she drinks tea"
    memory.remember_batch([*crowd, *ended, {"subject": "zoe", "text": wordy, "kind": "decision", "confidence": 0.5}])
    assert len(found(memory, "tea", limit=301)) == 301
    for filters in ({"subject": "Zoe"}, {"predicate": "note"}, {"kind": "decision"}, {"value": wordy}):
        assert found(memory, "green tea", **filters) == [wordy]
    assert found(memory, "tea", subject="s5") == []


def test_a_fact_with_very_many_corrections_takes_one_place_and_is_not_read_to_its_end(memory, monkeypatch):
    steps = [{"subject": "user", "predicate": "progress", "value": f"tea batch {n}"} for n in range(3000)]
    memory.remember_batch([*steps, {"text": "among a great many other things, she drinks tea"}])
    read, record_at = [], Segment.record_at
    monkeypatch.setattr(Segment, "record_at", lambda self, ordinal: read.append(ordinal) or record_at(self, ordinal))
    assert found(memory, "tea batch") == ["tea batch 2999", "among a great many other things, she drinks tea"]
    assert len(read) < 300


def test_a_query_finds_conclusions_under_their_predicate(memory):
    memory.rules_add("boss(X, Y) :- manager(X, Y).")
    memory.remember_batch({"subject": one, "predicate": "manager", "value": f"{one}'s chief"} for one in ("ana", "bo"))
    best = memory.recall("who is the boss of Bo?", predicate="boss")[0]
    assert (best.value, best.derived) == ("bo's chief", True)


def test_same_as_widens_the_search_both_ways(memory, settle):
    memory.remember("Robert Ng", "lives_in", "Oslo")
    memory.remember("Ana", "lives_in", "Lima")
    memory.remember("Bobby", "same_as", "Robert Ng")
    memory.remember("Bobby", "diet", "vegan")
    settle()
    assert found(memory, "where does Bobby live?")[0] == "Oslo"
    assert found(memory, "Robert Ng's diet")[0] == "vegan"
    memory.forget("Bobby", "same_as", "Robert Ng")
    assert "vegan" not in found(memory, "Robert Ng")


def test_the_answer_to_a_question_in_a_thread_is_found_by_the_question(memory, settle):
    turns = ["Hello there", "Which instrument do you play?", "The oboe, since I was nine", "Lovely", "Bye", "Bye now"]
    memory.remember_batch({"text": text, "thread": "call"} for text in turns)
    memory.remember(text="A train ran late", thread="other")
    settle()
    results = found(memory, "instrument")
    assert turns[2] in results[:2]
    assert not {"Bye now", "A train ran late"}.intersection(results)


def test_a_named_month_lifts_what_was_said_then(memory):
    for month in ("02", "05", "09"):
        memory.remember(text=f"Went hiking, trip {month}", at=f"2025-{month}-12")
    assert found(memory, "hiking in May 2025")[0] == "Went hiking, trip 05"
    assert found(memory, "hiking on 2025-02-12")[0] == "Went hiking, trip 02"


def test_facts_about_a_named_subject_come_first_and_a_rare_word_is_not_buried(memory):
    records = list(facts(3000, corrected_share=1 / 3))
    note = "We talked for a long time about all sorts of things. " * 20 + "Then the zeppelin came up."
    memory.remember_batch([*records, {"text": note}])
    current = {(record["subject"], record["predicate"]): record["value"] for record in records}
    for subject, predicate in random.Random(0).sample(sorted(current), 40):
        first = memory.recall(TOPICS[predicate].questions[0].format(subject))[0]
        assert (first.subject, first.predicate, first.value) == (subject, predicate, current[subject, predicate])
    assert found(memory, "who lives in Oslo and works on a zeppelin?")[0] == note
    assert note in found(memory, f"what did {subject} say about the zeppelin?")[:3]


def test_indexes_and_caches_are_only_derived(memory, store, isolated, warnings):
    memory.remember_batch(facts(2000, corrected_share=0.3))
    memory.compact(full=True)

    def answers():
        fresh = Memory(store, on_warning=warnings.append)
        return [fresh.recall(query) for query in ("vegan", "who lives in Oslo", "Amber Labs", "step goal 9000")]

    def drop_cache():
        shutil.rmtree(isolated / "xdg_cache_home")

    expected = answers()
    [index] = (store / "indexes").iterdir()
    for file in (isolated / "xdg_cache_home").rglob("*.idx"):
        file.write_bytes(b"\0" * file.stat().st_size)
    assert answers() == expected
    shutil.rmtree(store / "indexes")
    drop_cache()
    assert answers() == expected
    assert not warnings
    memory.compact()
    sound = index.read_bytes()
    for damaged in (sound[:-9], sound[:500] + bytes([sound[500] ^ 1]) + sound[501:], b""):
        index.write_bytes(damaged)
        drop_cache()
        assert answers() == expected
        assert "damaged" in warnings.pop()
        assert "damaged_index" in [finding.code for finding in memory.lint()]
        memory.compact()
        assert "damaged_index" not in [finding.code for finding in memory.lint()]


def test_search_works_without_a_writable_cache(memory, store, tmp_path, monkeypatch):
    memory.remember(text="a heron")
    memory.compact()
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert found(Memory(store), "heron") == ["a heron"]


def test_real_conversation_before_and_after_compaction_and_in_a_copy(pail, store, tmp_path, outside_data):
    def turns(*flags):
        results = pail.json("recall", "When did Caroline go to the LGBTQ support group?", *flags)
        return [result["meta"]["turn"] for result in results[:3]]

    path = outside_data / "locomo" / "conv-26.turns.jsonl"
    assert pail.json("remember", "--batch", path)[0]["stored"] == len(
        list(map(json.loads, path.read_bytes().splitlines()))
    )
    assert "D1:3" in turns()
    pail("compact")
    assert "D1:3" in turns()
    assert "D1:3" in turns("--store", shutil.copytree(store, tmp_path / "copy"))
