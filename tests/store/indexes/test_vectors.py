"""How vectors are made, kept, reused and carried, against a scripted endpoint that counts what it embeds."""

import shutil
from collections import Counter

import numpy
import pytest

from pail import Memory, Refused, Unavailable
from pail.store.indexes import nearest, vector_build
from pail.store.search import meanings
from pail.store.system import origin


@pytest.fixture(autouse=True)
def synonyms(endpoint):
    endpoint.synonyms.update(automobile="car", physician="doctor")


def notes(count, first=0):
    return [{"text": f"memo w{number} x{number % 17}"} for number in range(first, first + count)]


def by_meaning(memory, query, **options):
    return [belief.value for belief in memory.recall(query, mode="vector", **options)]


def test_a_fact_is_found_by_meaning_straight_after_it_is_written(memory, endpoint, settle):
    memory.remember(text="my car")
    assert endpoint.texts == []
    settle()
    assert by_meaning(memory, "automobile") == ["my car"]
    assert [belief.value for belief in memory.recall("automobile")] == ["my car"]
    assert memory.recall("automobile", mode="keyword") == []
    assert memory.recall("quantum chromodynamics") == []


def test_no_text_is_embedded_twice(memory, store, endpoint):
    memory.remember_batch(notes(300))
    memory.recall("anything")
    Memory(store).recall("anything")
    assert memory.compact().embedded == 0
    for note in notes(40, first=290):
        memory.remember(**note)
    assert memory.compact(full=True).embedded == 30
    assert set(Counter(endpoint.embedded("memo")).values()) == {1}
    assert len(list((store / "indexes").iterdir())) == 2


def test_an_interrupted_compaction_goes_on_where_it_stopped(memory, endpoint, monkeypatch):
    monkeypatch.setattr(vector_build, "TEXTS_PER_CHECKPOINT", 64)
    memory.remember_batch(notes(300))
    endpoint.requests_left = 4
    with pytest.raises(Unavailable):
        memory.compact()
    done = len(endpoint.embedded("memo"))
    endpoint.requests_left = 100
    assert 0 < done == 300 - memory.compact().embedded


@pytest.mark.parametrize("target_has_some", [False, True])
def test_sync_carries_vectors(memory, endpoint, tmp_path, target_has_some):
    other = Memory.init(tmp_path / "other")
    memory.remember_batch(notes(300))
    if target_has_some:
        memory.sync(other.location)
    memory.remember_batch([*notes(250, first=300), {"text": "my car"}])
    memory.compact(full=True)
    memory.sync(other.location)
    assert by_meaning(other, "automobile") == ["my car"]
    assert other.compact(full=True).embedded == 0
    assert set(Counter(endpoint.embedded("memo")).values()) == {1}


def test_too_much_to_embed_waits_for_compact(memory, endpoint, warnings, monkeypatch):
    monkeypatch.setattr(meanings, "MAX_EMBED_CHARS", 1000)
    memory.remember_batch(notes(300))
    memory.remember(text="my car")
    assert [belief.value for belief in memory.recall("automobile")] == ["my car"]
    assert "300 records wait for `pail compact`" in warnings[0]
    assert memory.recall("w7")[0].value == "memo w7 x7"
    assert endpoint.embedded("memo") == []


def test_a_merge_without_the_model_keeps_the_vectors_and_says_what_it_lacks(memory, endpoint, monkeypatch):
    memory.remember_batch(notes(300))
    memory.compact()
    memory.remember(text="my car")
    assert memory.compact(full=True, vectors=False).embedded == 0
    monkeypatch.setattr(meanings, "MAX_UNCOVERED_RECORDS", 10)
    assert by_meaning(memory, "automobile") == ["my car"]
    assert len(endpoint.embedded("memo")) == 300


def test_a_file_that_lacks_vectors_is_built_again_only_when_there_is_one_to_add(memory, store, tmp_path):
    other = Memory.init(tmp_path / "other")
    memory.remember_batch(notes(300))
    memory.compact()
    memory.remember(text="my car")
    memory.compact(full=True, vectors=False)
    [file] = store.glob("indexes/*.vectors")
    written = file.stat().st_ino, file.stat().st_mtime_ns
    memory.sync(other.location)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == written
    assert other.compact().embedded == 1
    memory.sync(other.location)
    assert memory.compact().embedded == 0


def test_another_model_under_the_same_name_is_noticed_and_never_mixed(memory, endpoint, warnings):
    memory.remember_batch([*notes(300), {"text": "my car"}])
    memory.compact()
    assert by_meaning(memory, "automobile") == ["my car"]
    endpoint.seed = 1
    assert by_meaning(memory, "automobile") == ["my car"]
    assert "another model" in warnings[0]
    memory.compact()
    fresh = []
    assert by_meaning(Memory(memory.location, on_warning=fresh.append), "automobile") == ["my car"]
    assert not fresh


def test_changing_the_model_is_one_command(pail, store, endpoint, monkeypatch):
    monkeypatch.delenv("PAIL_EMBEDDER")
    monkeypatch.setenv("PAIL_EMBED_KEY", "key-1")
    pail("remember", "my car")
    assert pail.json("compact", "--embedder", "one")[0]["embedded"] == 1
    assert pail.json("compact", "--embedder", "two")[0]["embedded"] == 1
    assert len(list(store.glob("indexes/*.vectors"))) == 1
    assert pail.values("recall", "automobile") == ["my car"]
    assert endpoint.keys == {"Bearer key-1"}
    pail("compact", "--embedder", "typo", env={"PAIL_EMBED_URL": ""}, code=5)
    assert pail.json("stats")[0]["embedder"] == "two"
    pail("compact", "--embedder", "none")
    assert not list(store.glob("indexes/*.vectors"))
    assert pail.values("recall", "automobile") == []


def test_a_store_holds_no_path_or_host(memory):
    for name in ("http://127.0.0.1:1/v1", "/models/mine"):
        with pytest.raises(Refused):
            memory.compact(embedder=name)


def test_a_failing_model_warns_once_and_keywords_answer(memory, endpoint, warnings):
    memory.remember(text="my car")
    endpoint.requests_left = 0
    for _ in range(2):
        assert [belief.value for belief in memory.recall("car")] == ["my car"]
    assert len(warnings) == 1
    assert "keyword only" in warnings[0]


def test_a_new_description_is_embedded_with_its_facts(memory):
    memory.remember("ana", "sees", "Okafor")
    memory.compact()
    assert by_meaning(memory, "physician") == []
    memory.schema_set("sees", description="doctor")
    assert by_meaning(memory, "physician") == ["Okafor"]
    memory.compact()
    assert by_meaning(memory, "physician") == ["Okafor"]


def test_damaged_vectors_are_noticed_and_replaced(memory, store, warnings, isolated):
    memory.remember_batch([*notes(300), {"text": "my car"}])
    memory.compact()
    [file] = store.glob("indexes/*.vectors")
    for position in (2000, -20):
        data = bytearray(file.read_bytes())
        data[position] ^= 1
        file.write_bytes(data)
        shutil.rmtree(isolated / "xdg_cache_home")
        assert by_meaning(Memory(store, on_warning=warnings.append), "automobile") == ["my car"]
        assert "damaged" in warnings.pop()
        memory.compact()
        assert [finding for finding in memory.lint() if finding.code == "damaged_index"] == []
        assert file.exists()


def test_a_purge_leaves_no_vector_of_the_text_and_keeps_the_others(memory, store, endpoint, isolated, monkeypatch):
    def search_on_another_machine():
        with monkeypatch.context() as there:
            there.setenv("XDG_CACHE_HOME", str(isolated / "elsewhere"))
            Memory(store).recall("anything")

    memory.remember_batch([*notes(300), {"text": "my car"}])
    search_on_another_machine()
    memory.recall("anything")
    memory.compact()
    vector = numpy.array(endpoint.vector("my car"))
    needle = numpy.rint(vector * 127 / abs(vector).max()).astype("int8").tobytes()

    def holders():
        return [
            path
            for root in (store, isolated)
            for path in root.rglob("*")
            if path.is_file() and needle in path.read_bytes()
        ]

    assert holders()
    memory.forget("user", "note", "my car", purge=True)
    assert all("elsewhere" in path.parts for path in holders())
    search_on_another_machine()
    assert not holders()
    assert memory.compact().embedded == 0


def test_clustered_vectors_are_read_in_part_and_filters_do_not_starve(memory, store, monkeypatch):
    monkeypatch.setattr(vector_build, "MAX_UNCLUSTERED_ROWS", 100)
    monkeypatch.setattr(vector_build, "ROWS_PER_PART", 20)
    monkeypatch.setattr(nearest, "SCANNED_ROWS", 60)
    far = "car w1 w2 w3 w4"
    # Each has a subject of its own, or the later ones would be taken for updates of the earlier.
    cars = [{"subject": f"s{number}", "text": f"car car car v{number}"} for number in range(200)]
    memory.remember_batch([*notes(800), *cars, {"subject": "zoe", "text": far, "kind": "decision"}])
    memory.compact()
    read = set()
    part = nearest.SegmentVectors.part
    monkeypatch.setattr(nearest.SegmentVectors, "part", lambda self, number: read.add(number) or part(self, number))
    assert by_meaning(memory, "automobile automobile automobile v7")[0] == "car car car v7"
    assert 0 < len(read) < 15
    assert by_meaning(memory, "automobile", subject="zoe") == [far]
    assert by_meaning(memory, "automobile", kind="decision") == [far]


def test_usearch_and_numpy_find_the_same(memory, endpoint, monkeypatch):
    memory.remember_batch({"subject": f"p{n % 2}", "text": f"word{n} " + "milk " * n} for n in range(1, 9))
    memory.compact()
    answers = []
    for least_rows in (0, 1000):
        monkeypatch.setattr(nearest, "MIN_ROWS_FOR_USEARCH", least_rows)
        found = [memory.recall("milk", mode="vector", **only) for only in ({}, {"subject": "p1"})]
        answers.append([[(one.id, round(one.score, 2)) for one in each[:3]] for each in found])
    assert answers[0] == answers[1] and all(answers[0])


def test_a_hook_that_is_out_of_time_keeps_what_it_has_embedded(memory, store, endpoint):
    memory.remember_batch(notes(300))
    counts = []
    for _ in range(4):
        with origin.coming(due_at=0):
            assert Memory(store, on_warning=lambda message: None).recall("w7")[0].value == "memo w7 x7"
        counts.append(len(endpoint.embedded("memo")))
    assert counts == [128, 256, 300, 300]
