import json
from types import SimpleNamespace

import pytest

from pail import Memory, Refused
from pail.format.segment import writer
from pail.format.segment.reader import Segment
from pail.format.times import later
from pail.store.projects import oversight
from pail.store.reading import history
from pail.store.reading.newest import newest_first
from pail.store.system import clock
from tests.store.reading.test_read_properties import opened


def told(entry):
    return [belief.value for belief in entry.began], [belief.value for belief in entry.ended]


def test_writes_show_by_when_they_were_made_with_what_they_began_and_ended(memory, settle, tmp_path):
    results = [
        memory.remember("user", "lives_in", "Oslo"),
        memory.remember("user", "lives_in", "Lima"),
        memory.remember("user", "diet", "vegan", at="2001-01-01"),
        memory.remember("user", "works_at", "acme", starts="+30d"),
        memory.remember_batch([{"text": "a"}, {"text": "b"}]),
        memory.forget("user", "diet", "vegan"),
    ]
    expected = [
        (["Oslo"], []),
        (["Lima"], ["Oslo"]),
        (["vegan"], []),
        (["acme"], []),
        (["a", "b"], []),
        ([], ["vegan"]),
    ]
    settle()
    memory.sync(tmp_path / "replica", create=True)
    for each in (memory, Memory(tmp_path / "replica")):
        log = each.log()[::-1]
        assert [entry.write for entry in log] == [result.write for result in results]
        assert list(map(told, log)) == expected
    assert [entry.write for entry in memory.log(limit=2)] == [results[5].write, results[4].write]
    assert len(memory.log(since=log[2].recorded_at)) == 4 and memory.log(limit=0) == []
    with pytest.raises(Refused):
        memory.log(limit=-1)


def test_what_begins_no_belief_shows_too(memory, settle):
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "lives_in", "Lima", source="agent_inferred")
    memory.schema_set("visits")
    memory.rules_add("away(X) :- visits(X, _).")
    memory.remember("user", "likes", "walrus")
    memory.forget("user", "likes", "walrus", purge=True)
    settle()
    log = memory.log()[::-1]
    changes = [other["change"] for entry in log for other in entry.other]
    assert changes == ["confirmed", "pending", "defined", "rule", "erased", "purge"]
    assert "walrus" not in json.dumps([entry.as_dict() for entry in log])


def test_a_rename_and_an_import_show_without_their_bookkeeping(memory, settle, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(f"subject,predicate,value\nann,lives_in,Oslo\nben,likes,{name}\n")
        memory.import_(tmp_path / name)
    memory.rename_subject("ann", "ana")
    settle()
    rename, second, _ = memory.log()
    assert (told(rename), rename.other) == (([], []), [{"change": "renamed", "old": "ann", "new": "ana"}])
    assert (told(second), second.other, second.records) == ((["b.csv"], []), [], 2)


def test_an_undo_goes_on_showing_what_it_did(memory, settle):
    memory.remember("user", "lives_in", "Oslo")
    lima = memory.remember("user", "lives_in", "Lima")
    undone = memory.undo(lima.write)
    memory.remember("user", "lives_in", "Kyiv")
    settle()
    _, undo, taken, _ = memory.log()
    assert (told(undo), undo.undoes) == ((["Oslo"], ["Lima"]), [lima.write])
    assert (told(taken), taken.undone_by) == ((["Lima"], ["Oslo"]), undone.write)


def test_each_agent_has_its_own_log(memory, store, settle):
    scout = Memory(store, agent="scout")
    memory.remember(text="a"), scout.remember(text="b"), memory.schema_set("visits")
    settle()
    assert [entry.agent for entry in memory.log(all_agents=True)] == ["shared", "scout", "shared"]
    assert [told(entry)[0] for entry in scout.log()] == [[], ["b"]]
    assert [told(entry)[0] for entry in memory.log()] == [[], ["a"]]


def test_a_follower_hears_of_each_write_once_whatever_moves_it(memory, store, tmp_path, monkeypatch):
    polls = iter(range(10))
    monkeypatch.setattr(oversight, "time", SimpleNamespace(sleep=lambda seconds: next(polls)))
    (replica := Memory.init(tmp_path / "replica")).remember(text="made early, synced late")
    memory.remember(text="one"), memory.remember(text="two")
    entries = Memory(store).log_follow()
    assert [told(next(entries))[0] for _ in range(2)] == [["one"], ["two"]]
    memory.remember(text="three", at="2001-01-01")
    assert told(next(entries))[0] == ["three"]
    memory.compact(full=True)
    memory.sync(replica.location)
    assert told(next(entries))[0] == ["made early, synced late"]
    line = {"subject": "user", "predicate": "note", "value": "four", "recorded_at": clock.now()}
    (store / "wal" / "script.jsonl").write_text(json.dumps(line))
    memory.remember(text="five")
    assert told(next(entries))[0] + told(next(entries))[0] == ["four", "five"]


@pytest.fixture
def records_read(monkeypatch):
    lines, parse = [], Segment.parse
    monkeypatch.setattr(writer, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(Segment, "parse", lambda self, some: lines.extend(found := parse(self, some)) or found)
    return lines


@pytest.mark.parametrize("subjects", [1, 10**6])
def test_the_records_read_follow_what_is_shown(tmp_path, records_read, subjects):
    counts = {}
    for size in (1000, 6000):
        memory, start = Memory.init(tmp_path / str(size), on_warning=lambda message: None), later(clock.now(), -(10**9))
        # As a script leaves them, each a write of its own.
        rows = ({"subject": f"p{n % subjects}", "predicate": "lives_in", "value": f"c{n}"} for n in range(size))
        lines = (json.dumps(row | {"id": f"r{n}", "recorded_at": later(start, n * 5000)}) for n, row in enumerate(rows))
        (tmp_path / str(size) / "wal" / "script.jsonl").write_text("\n".join(lines))
        memory.remember_batch({"subject": f"q{n}", "predicate": "diet", "value": "vegan"} for n in range(size))
        memory.compact(full=True)
        for limit in (1, 5, 50):
            records_read.clear()
            assert len(log := opened(tmp_path / str(size)).log(limit=limit)) == limit
            counts[size, limit] = len(records_read)
        assert (log[0].records, log[0].is_partial) == (size, True)
    assert all(counts[6000, limit] < 1.5 * counts[1000, limit] for limit in (1, 5, 50)), counts
    assert counts[6000, 1] < counts[6000, 5] < counts[6000, 50], counts


def test_the_newest_beliefs_are_found_without_reading_an_undone_import(memory, store, records_read):
    memory.remember("user", "lives_in", "Oslo")
    memory.undo(memory.remember_batch({"subject": f"p{n}", "text": "wrong"} for n in range(2000)).write)
    memory.compact(full=True)
    records_read.clear()
    assert opened(store)._store.read(lambda snapshot: next(newest_first(snapshot, "shared")))["value"] == "Oslo"
    assert len(records_read) < 100


def test_a_history_works_out_the_undos_once(memory, monkeypatch):
    memory.remember("user", "lives_in", "Oslo")
    undos = [memory.undo(memory.remember("user", "lives_in", f"City {n}").write) for n in range(12)]
    memory.undo(undos[3].write)
    calls, undone_writes = [], history.undone_writes
    monkeypatch.setattr(history, "undone_writes", lambda undos: calls.append(1) or undone_writes(undos))
    told = [(one.change, one.value) for one in memory.history("user", "lives_in") if one.change.endswith("done")]
    assert told == [*(("undone", f"City {n}") for n in range(12)), ("redone", "City 3")] and len(calls) == 1
