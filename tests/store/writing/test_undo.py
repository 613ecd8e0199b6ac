import json
import shutil

import pytest

from pail import Memory, Refused
from pail.format.times import YEAR_S, later
from pail.store.system import clock
from pail.store.writing.plan import one_write
from tests.store.traces import traces

WRONG_CSV = "subject,predicate,value\nuser,lives_in,Rome\nuser,diet,paleo\nben,likes,tea\n"


def held(memory, **filters):
    return [belief.value for belief in memory.list(**filters)]


def whole(memory):
    return [belief.as_dict() for belief in memory.list()]


def code(call, *arguments, **options):
    with pytest.raises(Refused) as raised:
        call(*arguments, **options)
    return raised.value.code


def test_a_wrong_csv_is_taken_back_with_one_command_on_the_store_and_on_its_backup(pail, tmp_path):
    pail("remember", "user", "lives_in", "Oslo", "--at", "2020-05-01")
    pail("remember", "user", "diet", "vegan")
    before, backup, untouched = pail.json("list"), tmp_path / "backup", tmp_path / "untouched"
    (file := tmp_path / "wrong.csv").write_text(WRONG_CSV)
    assert pail("import", file, "--dry-run").out.splitlines()[1:] == [
        "  would end user diet vegan",
        "  would end user lives_in Oslo",
    ]
    (imported,) = pail.json("import", file)
    pail("compact")
    pail("sync", backup, "--push", "--create")
    shutil.copytree(backup, untouched)
    assert pail.values("list", "--store", backup) == ["tea", "paleo", "Rome"]

    assert "  would hold user lives_in Oslo" in pail("undo", "--last", "--dry-run").out
    assert pail.values("list") == ["tea", "paleo", "Rome"]
    assert "  holds user lives_in Oslo" in pail("undo", "--last").out
    pail("sync", backup, "--push")
    pail("undo", imported["write"], "--store", untouched)
    for store in (pail.store, backup, untouched):
        assert pail.json("list", "--store", store) == before
    pail("sync", untouched)  # Each side has its own undo of the one write.
    assert pail.json("list") == before
    pail("lint")


def test_later_writes_stay_and_conclusions_come_back(memory, settle):
    oslo = memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "timezone", "CET", because=[oslo.id])
    before = whole(memory)
    lima = memory.remember("user", "lives_in", "Lima")
    memory.remember("zoe", "likes", "tea")
    settle()
    undone = memory.undo(lima.write)
    assert ([b.value for b in undone.began], [b.value for b in undone.ended]) == (["Oslo", "CET"], ["Lima"])
    settle()
    assert whole(memory)[:2] == before and held(memory, subject="zoe") == ["tea"]
    assert [b.value for b in memory.recall("Lima Oslo", mode="keyword")] == ["Oslo"]
    assert [(e.change, e.value) for e in memory.history("user", "lives_in")] == [("stated", "Oslo"), ("undone", "Lima")]
    assert held(memory, subject="user", known_at=later(memory.log()[0].recorded_at, -1)) == ["Lima"]
    assert memory.undo(lima.write) == (None, [], 0, (), (), (), False)

    memory.undo(undone.write)
    settle()
    assert held(memory, subject="user") == ["Lima"] and memory.history("user", "lives_in")[-1].change == "redone"


def test_last_is_the_newest_write_even_if_that_is_an_undo(memory):
    assert code(memory.undo, last=True) == "unknown_write"
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "diet", "vegan", at="2001-01-01")
    for expected in (["Oslo"], ["vegan", "Oslo"], ["Oslo"]):
        memory.undo(last=True)
        assert held(memory) == expected


def test_since_takes_every_write_but_a_purge(memory, settle, warnings):
    memory.remember("user", "lives_in", "Oslo")
    memory.remember("user", "likes", "kiwi")
    start = clock.now()
    memory.remember("user", "lives_in", "Lima")
    purge = memory.forget("user", "likes", "kiwi", purge=True)
    memory.remember(text="hi", at="2020-01-01")
    settle()
    assert code(memory.undo, purge.write) == "purge_is_final"
    assert len(memory.undo(since=start).undone) == 2 and held(memory) == ["Oslo"]
    assert "a purge cannot be undone" in warnings[-1]
    memory.undo(since=start)
    assert held(memory) == ["Oslo"]


@pytest.mark.parametrize("options", [{}, {"write": "x", "last": True}, {"last": True, "since": "1d"}])
def test_it_must_be_clear_what_to_undo(memory, options):
    assert code(memory.undo, **options) == "bad_selector"


@pytest.mark.parametrize("given", ["", "nothing", "0" * 16, "v" * 16, "1j3gn008r3u6un4r", 7])
def test_an_unknown_write_is_refused(memory, given):
    memory.remember(text="hi")
    assert code(memory.undo, given) == "unknown_write"


def test_definitions_and_rules_are_as_before(memory, settle):
    memory.schema_set("visits", cardinality="many")
    memory.remember_batch({"subject": "ana", "predicate": "visits", "value": city} for city in ("Oslo", "Lima"))
    memory.rules_add("r: away(X) :- visits(X, _).")
    before = memory.schema(), whole(memory), [rule.text for rule in memory.rules_list()]
    writes = [
        memory.schema_set("visits", cardinality="one", force=True).write,
        memory.schema_add("coding")[0].write,
        memory.rules_add("r: away(X) :- likes(X, _).")[0].write,
        memory.rules_remove("r")[0].write,
    ]
    settle()
    assert [b.value for b in memory.undo(writes[0]).began] == ["Oslo"]
    assert [memory.undo(write).restored for write in writes[1:]][1:] == [[], [{"op": "rule", "name": "r"}]]
    settle()
    assert (memory.schema(), whole(memory), [rule.text for rule in memory.rules_list()]) == before


@pytest.mark.parametrize("what", ["subject", "predicate"])
def test_a_rename_is_undone_and_its_old_name_is_free_again(memory, settle, what):
    memory.remember("ann", "home", "Oslo", at="2020-01-01")
    memory.remember("ana", "home", "Rome", at="2021-01-01")
    memory.remember("ann", "lives_in", "Lima", at="2022-01-01")
    before = whole(memory)
    renamed = memory.rename_subject("ann", "ana") if what == "subject" else memory.rename_predicate("home", "lives_in")
    settle()
    memory.undo(renamed.write)
    assert whole(memory) == before
    said = memory.remember("ann", "home", "Kyiv")
    assert (said.subject, said.predicate, said.ended) == ("ann", "home", ["Oslo"])


def test_a_review_and_a_replaced_note_are_undone(memory, settle):
    memory.remember("user", "lives_in", "Oslo")
    guess = memory.remember("user", "lives_in", "Lima", source="agent_inferred")
    note = memory.remember(text="We deploy to Fly.io. Releases go out on Fridays.")
    before = whole(memory)
    for write in (
        lambda: memory.pending_accept(guess.id),
        lambda: memory.pending_reject(guess.id),
        lambda: memory.remember(text="We deploy to GKE now, not Fly.io.", replaces=[note.id]),
        lambda: memory.forget("user", all=True),
    ):
        done = write()
        settle()
        memory.undo(done.write)
        assert whole(memory) == before and [one.id for one in memory.pending_list()] == [guess.id]


def test_a_purge_reaches_what_was_undone_and_no_undo_brings_it_back(memory, store, settle):
    memory.remember("user", "lives_in", "Oslo")
    undone = memory.undo(memory.remember("user", "lives_in", "Zanzibar").write)
    undone = memory.undo(memory.undo(undone.write).write)
    settle()
    assert memory.forget("user", "lives_in", "Zanzibar", purge=True).purged == 1
    assert held(memory) == ["Oslo"]
    for expected in ([], ["Oslo"], []):  # While it counts, its stub still ends what it ended.
        undone = memory.undo(undone.write)
        assert held(memory) == expected
    assert traces("Zanzibar", store) == []


def test_a_record_from_a_fast_clock_does_not_come_back_over_later_writes(memory, settle, monkeypatch):
    with monkeypatch.context() as patch:
        ahead = later(clock.now(), 3 * YEAR_S * 10**6)
        patch.setattr(clock, "now", lambda: ahead)
        fast = memory.remember("user", "lives_in", "Oslo")
    writes = [memory.remember("user", "lives_in", city).write for city in ("Lima", "Kyiv")]
    settle()
    assert code(memory.undo, last=True) == "bad_time"
    for write, expected in zip([*writes, fast.write], (["Kyiv"], ["Oslo"], []), strict=True):
        memory.undo(write)
        assert held(memory) == expected


def test_an_agent_reaches_only_its_own_writes_and_pruning_leaves_no_name(memory, store):
    shared, bobcat = memory.remember("user", "lives_in", "Oslo"), Memory(store, agent="bobcat")
    own = bobcat.remember("task", "goal", "walrus")
    assert code(bobcat.undo, shared.write) == "unknown_write"
    assert memory.undo(last=True, dry_run=True).undone == [shared.write]
    undone = memory.undo(own.write)
    assert held(bobcat) == [] and [entry.write for entry in bobcat.log()] == [undone.write, own.write]
    assert [entry.write for entry in memory.log()] == [shared.write]
    memory.agent_remove("bobcat")
    assert code(memory.undo, memory.agent_prune()[0].write) == "purge_is_final"
    assert traces("bobcat", store) == traces("walrus", store) == []


def test_own_reaches_only_what_this_memory_wrote_and_steps_back(memory, store):
    other = Memory(store).remember("user", "lives_in", "Oslo")
    memory.remember("user", "lives_in", "Lima")
    memory.remember("user", "lives_in", "Kyiv")
    Memory(store).remember("zoe", "likes", "tea")
    for expected in (["Lima", "tea"], ["Oslo", "tea"]):
        memory.undo(last=True, own=True)
        assert held(memory) == expected
    assert code(memory.undo, last=True, own=True) == code(memory.undo, other.write, own=True) == "unknown_write"


def test_plans_can_share_a_write_until_that_is_undone(memory):
    with one_write():
        note, fact = memory.remember(text="I live in Oslo"), memory.remember("user", "lives_in", "Oslo")
        assert note.write == fact.write and memory.undo(note.write).records == 2
        memory.remember("user", "diet", "vegan")
    assert held(memory) == ["vegan"]


def test_writes_of_the_release_and_of_a_script_are_undone(memory, store, release):
    release("remember", "user", "lives_in", "Oslo")
    rows = [{"subject": "user", "predicate": "lives_in", "value": "Rome"}, *({"text": f"n{n}"} for n in range(600))]
    release("remember", "--batch", "-", stdin="\n".join(map(json.dumps, rows)))
    line = {"subject": "user", "predicate": "lives_in", "value": "Kyiv", "recorded_at": clock.now()}
    (store / "wal" / "script.jsonl").write_text(json.dumps(line))
    script, batch, first = memory.log()
    assert [entry.records for entry in (script, batch, first)] == [1, 601, 1]
    memory.undo(script.write)
    memory.compact(full=True)
    assert held(memory, predicate="lives_in") == ["Rome"]
    memory.undo(batch.write)
    assert held(memory) == ["Oslo"]
    memory.remember("user", "lives_in", "Lima")
    assert [(b.value, b.before) for b in memory.list()] == [("Lima", ["Oslo"])]


def test_an_export_of_the_store_keeps_the_log_and_the_undos(memory, tmp_path, warnings):
    memory.remember("user", "lives_in", "Oslo")
    memory.undo(memory.remember("user", "lives_in", "Lima").write)
    memory.export(tmp_path / "all.jsonl")
    copy = Memory.init(tmp_path / "copy")
    assert copy.import_(tmp_path / "all.jsonl").write is None
    assert whole(copy) == whole(memory) and [e.write for e in copy.log()] == [e.write for e in memory.log()]
    assert copy.import_(tmp_path / "all.jsonl").stored == 0
    copy.remember("user", "diet", "vegan")
    copy.export(tmp_path / "more.jsonl")
    assert memory.import_(tmp_path / "more.jsonl").stored == 1 and "no one undo" in warnings[-1]


def test_a_large_write_is_undone_whole_and_says_that_it_tells_only_part(memory):
    def rows(value):
        return ({"subject": f"p{n}", "predicate": "lives_in", "value": value} for n in range(2500))

    memory.remember_batch(rows("Oslo"))
    before = whole(memory)
    assert memory.remember_batch(rows("Rome"), dry_run=True).ends == 2500
    undone = memory.undo(memory.remember_batch(rows("Rome")).write)
    assert (undone.records, undone.is_partial) == (2500, True)
    memory.compact(full=True)
    assert whole(memory) == before


# Imports and edits.


@pytest.mark.parametrize("sync", [False, True])
def test_importing_a_file_again_after_its_undo_stores_it_again_and_says_so(memory, tmp_path, warnings, sync):
    memory.remember("user", "lives_in", "Oslo")
    (file := tmp_path / "wrong.csv").write_text(WRONG_CSV)
    for turn in range(2):
        imported = memory.import_(file, sync=sync)
        assert (imported.stored, len(warnings)) == (3, turn)
        assert held(memory) == ["tea", "paleo", "Rome"]
        memory.undo(imported.write)
        assert held(memory) == ["Oslo"]
    assert "an undo had taken back some of these rows" in warnings[0]


def test_a_sync_is_undone_and_the_file_is_followed_from_where_it_was(memory, tmp_path, settle, warnings):
    first, second = "- Rows on Sundays\n- Likes green tea\n", "- Rows on Mondays\n- Has a cat\n"
    (file := tmp_path / "MEMORY.md").write_text(first)
    memory.import_(file, sync=True)
    before = whole(memory)
    file.write_text(second)
    assert {b.value for b in memory.import_(file, sync=True, dry_run=True).ended} == set(held(memory))
    synced = memory.import_(file, sync=True)
    settle()
    memory.undo(synced.write)
    assert whole(memory) == before
    file.write_text(first)
    assert memory.import_(file, sync=True).changes == [] and warnings == []
    file.write_text(second)
    assert memory.import_(file, sync=True).changes == synced.changes and "an undo had" in warnings[0]
    assert sorted(held(memory)) == ["Has a cat", "Rows on Mondays"]


@pytest.mark.parametrize("lines", [1, 150])
def test_an_edit_is_undone(memory, lines):
    memory.remember_batch({"subject": f"p{n}", "predicate": "lives_in", "value": "Oslo"} for n in range(lines))
    before = whole(memory)
    edited = memory.edit(lambda text: text.replace("Oslo", "Lima") + "\n- A note\n")
    assert len(held(memory, value="Lima")) == lines
    memory.undo(edited.write)
    assert whole(memory) == before
