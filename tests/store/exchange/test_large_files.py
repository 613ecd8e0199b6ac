"""A large file takes no more memory than a smaller one, and gives the records that it always gave."""

import gc
import random
import sys

import pytest

from pail import Memory, Refused
from pail.format.segment import postings, writer
from pail.store.exchange import row_ids
from pail.store.reading.snapshot import Snapshot
from pail.store.system import scratch, scratch_table
from pail.store.writing import batch


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(scratch, "SORT_RUN_BYTES", 60_000)
    monkeypatch.setattr(scratch, "_BUFFER_BYTES", 500)
    monkeypatch.setattr(scratch_table, "MAX_KEYS_IN_MEMORY", 50)
    monkeypatch.setattr(postings, "RUN_POSTINGS", 1000)
    monkeypatch.setattr(writer, "BLOCKS_PER_PAGE", 4)
    monkeypatch.setattr(row_ids, "MIN_LOOKUPS_FOR_COPY", 20)


def table(path, rows, header="subject,predicate,value"):
    path.write_text("".join(line + "\n" for line in [header, *rows]))
    return str(path)


def people(numbers):
    return [f"person {number},lives_in,city {number}" for number in numbers]


def records(memory):
    return memory._store.read(lambda snapshot: [r for _, _, r in snapshot.everything() if "subject" in r])


def repeating_rows(count):
    dice = random.Random(1)
    values = ["cat", "Cat ", "dog", "7", "007", "true", "2.5", "Đà", "'=1"]
    return [f"p{dice.randrange(30)},{dice.choice(['pet', 'Toy Kind'])},{dice.choice(values)}" for _ in range(count)]


def test_rows_get_the_ids_that_the_release_gave_them(memory, other, release, tmp_path):
    path = table(tmp_path / "a.csv", repeating_rows(600))
    release("import", path)
    assert tuple(memory.import_(path))[1:] == (0, 600, 0)
    assert tuple(other.import_(path))[1:] == (600, 0, 0)
    assert [(r["id"], r["value"]) for r in records(other)] == [(r["id"], r["value"]) for r in records(memory)]


def test_a_row_that_comes_again_much_later_holds(memory, facts, tmp_path):
    path = table(tmp_path / "a.csv", ["ana,pet,cat", "ana,pet,dog", *people(range(200)), "ana,pet,cat"])
    assert memory.import_(path).stored == 203
    assert facts(subject="ana") == [("ana", "pet", "cat")]


def test_many_rows_are_not_looked_up_one_by_one_and_old_ones_are_still_found(memory, tmp_path, monkeypatch):
    memory.import_(table(tmp_path / "a.csv", people(range(300))))
    memory.forget("person 7", "lives_in", "city 7", purge=True)
    lookups, with_id, records_near = [], Snapshot.with_id, batch.records_near
    monkeypatch.setattr(Snapshot, "with_id", lambda *given: lookups.append(1) or with_id(*given))
    monkeypatch.setattr(batch, "records_near", lambda *given: lookups.append(1) or records_near(*given))
    rows = [*people(range(10_000, 12_000)), *people(range(300)), "person 8,lives_in,Oslo"]
    assert tuple(memory.import_(table(tmp_path / "a.csv", rows)))[1:] == (2001, 300, 0)
    assert len(lookups) < 300
    old, new = (record for record in records(memory) if record["subject"] == "person 8")
    assert new["saw"] == [old["id"]]


def test_rows_of_an_import_that_was_undone_are_stored_again(memory, facts, tmp_path):
    path = table(tmp_path / "a.csv", people(range(100)))
    memory.undo(memory.import_(path).write)
    assert facts() == []
    assert memory.import_(path).stored == len(facts()) == 100
    assert memory.import_(path).already_stored == 100


def test_a_credential_in_the_name_of_the_file_is_refused(memory, tmp_path):
    with pytest.raises(Refused, match="line 3: the record holds what looks like a GitHub token"):
        memory.import_(table(tmp_path / f"ghp_{'a1' * 18}.csv", people(range(2))))


def most_objects(memory, work):
    """The most that Python holds at once beyond what it started with, as counted when the store reports progress."""
    gc.collect()
    counts = [sys.getallocatedblocks()]
    memory._store.progress = lambda *progress: counts.append(sys.getallocatedblocks())
    work()
    return max(counts) - counts[0]


@pytest.mark.parametrize("way", ["import", "import of sets", "batch with ids"])
def test_no_object_is_kept_for_each_row(tmp_path, way):
    def cost(count):
        memory = Memory.init(tmp_path / str(count), on_warning=lambda message: None)
        memory.remember("ana", "lives_in", "Oslo")
        if way == "batch with ids":
            rows = ({"id": f"r{n}", "subject": f"p{n}", "predicate": "lives_in", "value": "Oslo"} for n in range(count))
            return most_objects(memory, lambda: memory.remember_batch(rows))
        details = ",many" if way == "import of sets" else ","
        rows = [row + details for row in people(range(count))]
        path = table(tmp_path / "a.csv", rows, "subject,predicate,value,cardinality")
        return most_objects(memory, lambda: memory.import_(path))

    cost(1100)  # Imports what is needed.
    assert cost(6200) - cost(2100) < (6200 - 2100) / 4
