import pytest

from pail import Memory, Refused
from pail.cli.tools.toolbox import Toolbox

RULE = "Never push to the release branch"


def pins(memory):
    """The values that are pinned. The brief must agree."""
    beliefs = memory.pinned()
    top = memory.brief(budget=2000).text.partition("## Pinned\n")[2].partition("#")[0]
    assert [line[3:13] for line in top.splitlines()] == [b.id[:10] for b in beliefs if b.status == "active"]
    return [belief.value for belief in beliefs]


def fill(memory, count=300):
    memory.remember_batch({"text": f"Filler number {n}"} for n in range(count))


def test_a_pin_comes_first_however_old_until_it_is_removed(memory):
    done = memory.remember(text=RULE, at="2020-01-01", pin=True)
    fill(memory)
    memory.compact(full=True)
    assert done.pinned and memory.brief(budget=60).text.startswith(f"## Pinned\n- [{done.id[:10]}] note: {RULE}\n")
    assert [memory.pin(done.id[:10], remove=remove).change for remove in (False, True, True)] == [
        "unchanged", "unpinned", "unchanged"
    ]  # fmt: skip
    assert RULE not in memory.brief().text and memory.recall(value=RULE)
    assert memory.pin(done.id).change == "pinned" and pins(memory) == [RULE]


def test_pinning_changes_no_belief(memory):
    given = memory.remember("api", "port", 80, source="agent_inferred").id
    before = memory.recall(), memory.history("api")
    memory.pin(given)
    assert (memory.recall(), memory.history("api")) == before


@pytest.mark.parametrize("is_note", [False, True])
@pytest.mark.parametrize("first_is", ["kept", "forgotten", "purged"])
@pytest.mark.parametrize("others", [0, 2000])
def test_a_pin_follows_corrections_whatever_becomes_of_the_old_value(memory, is_note, first_is, others):
    predicate = "note" if is_note else "lives_in"
    memory.remember_batch({"subject": "user", "predicate": predicate, "value": f"v{n}"} for n in range(others))
    last = memory.remember("user", predicate, "Oslo", pin=True)
    for city in ("Bergen", "Lima"):
        last = memory.remember("user", predicate, city, replaces=[last.id] if is_note else ())
    for city in () if first_is == "kept" else ("Oslo", "Bergen"):
        memory.forget("user", predicate, city, purge=first_is == "purged")
        assert pins(memory) == ["Lima"]
    memory.compact(full=True)
    assert pins(memory) == ["Lima"]
    memory.pin(last.id, remove=True)
    assert pins(memory) == []


def test_a_pin_outlasts_the_expiry_of_the_value_that_was_corrected(memory, monkeypatch):
    memory.remember("api", "port", 80, until="+1d", pin=True)
    memory.remember("api", "port", 81)
    memory.remember("db", "port", 82, until="+1d", pin=True)
    monkeypatch.setattr("pail.store.system.clock.now", lambda: "2099-01-01T00:00:00.000000Z")
    assert pins(memory) == [81]


def test_what_is_kept_of_a_corrected_note_stays_pinned(memory):
    old = memory.remember(text=f"{RULE}. Deploys happen on Fridays.", pin=True)
    new = memory.remember(text="Deploys happen on Mondays.", replaces=[old.id])
    assert pins(memory) == [f"{RULE}.", "Deploys happen on Mondays."]
    memory.pin(new.id, remove=True)
    assert pins(memory) == [f"{RULE}."]


@pytest.mark.parametrize("purge", [False, True])
@pytest.mark.parametrize("predicate", ["note", "lives_in"])
def test_a_pin_ends_with_its_belief(memory, store, predicate, purge):
    given = memory.remember("user", predicate, "Ushuaia", pin=True).id
    memory.forget(id=given, purge=purge)
    assert not purge or not any(b"Ushuaia" in path.read_bytes() for path in store.rglob("*") if path.is_file())
    with pytest.raises(Refused):
        memory.pin(given)
    for city in ("Oslo", "Ushuaia"):
        memory.remember("user", predicate, city)
        assert pins(memory) == []


def test_a_pinned_note_comes_with_a_later_one(memory):
    memory.remember(text="The staging database is on port 5433", at="2020-01-01", pin=True)
    fill(memory)
    newer = memory.remember(text="The staging database is now on port 6000")
    for budget in range(200, 500, 7):
        brief = memory.brief(budget=budget)
        assert f"5433 (on 2020-01-01; see the later [{newer.id[:10]}])" in brief.text
        assert newer.id in brief.ids and brief.tokens <= budget


def test_a_pin_follows_a_rename(memory):
    memory.remember("bob", "port", 80, pin=True)
    memory.remember("bob", "port", 81)
    memory.rename_subject("bob", "robert")
    memory.rename_predicate("port", "listens_on")
    assert pins(memory) == [81] and "robert listens_on: 81" in memory.brief().text


def test_a_pin_can_be_undone_and_comes_back_with_its_belief(memory):
    given = memory.remember(text=RULE).id
    memory.undo(memory.pin(given).write)
    assert pins(memory) == []
    memory.pin(given)
    memory.undo(memory.forget(id=given).write)
    assert pins(memory) == [RULE]


def test_pins_travel_by_sync_and_by_export(memory, tmp_path):
    memory.remember("user", "lives_in", "Oslo", pin=True)
    dropped = memory.remember(text=RULE, pin=True).id
    replica, copy = Memory.init(tmp_path / "replica"), Memory.init(tmp_path / "copy")
    memory.sync(replica.location)
    replica.remember("user", "lives_in", "Bergen")
    replica.pin(dropped, remove=True)
    memory.sync(replica.location)
    memory.export(tmp_path / "all.jsonl")
    copy.import_(tmp_path / "all.jsonl")
    assert pins(memory) == pins(replica) == pins(copy) == ["Bergen"]


def test_an_agent_has_its_own_pins(memory, store):
    shared = memory.remember(text=RULE, pin=True).id
    own = Memory(store, agent="a", with_shared=True)
    own.remember(text="Mine", pin=True)
    assert (pins(memory), pins(Memory(store, agent="a")), pins(own)) == ([RULE], ["Mine"], [RULE, "Mine"])
    with pytest.raises(Refused, match="shared memory"):
        own.pin(shared, remove=True)


def test_only_what_holds_or_will_is_pinned(memory):
    memory.remember("user", "lives_in", "Oslo")
    assert memory.remember("user", "lives_in", "Lima", at="2001-01-01", pin=True).pinned is False
    assert memory.remember("user", "lives_in", "Rome", source="agent_inferred", pin=True).pinned is False
    with pytest.raises(Refused):
        memory.remember(text=RULE, pending=True, pin=True)
    memory.remember(text=RULE, pin=True, dry_run=True)
    memory.remember("api", "port", 80, starts="+7d", pin=True)
    assert pins(memory) == [80] and "port" not in memory.brief().text


def test_many_pins_leave_room_for_the_task_and_say_that_some_are_missing(memory):
    for n in range(30):
        memory.remember(text=f"Rule {n} of the house", pin=True)
    memory.remember("task", "goal", "ship it")
    brief = memory.brief(budget=300)
    shown = brief.text.count("Rule ")
    assert "Rule 0 " in brief.text and "ship it" in brief.text
    assert f"{30 - shown} of them pinned" in brief.text and brief.left_out == 30 - shown


def test_a_long_pin_takes_the_room_that_nothing_else_needs(memory):
    memory.remember(text="word " * 300 + "end", pin=True)
    assert "word end" in memory.brief(budget=450).text


def test_the_command(pail):
    assert "; pinned  [" in pail("remember", RULE, "--pin").out
    (given,) = [belief["id"] for belief in pail.json("pin")]
    assert pail("pin", given).out.startswith("already pinned: ")
    assert pail.json("pin", given, "--remove")[0]["change"] == "unpinned"
    assert "nothing is pinned" in pail("pin").err
    assert pail.error("pin", "nothing")["code"] == "unknown_id"
    pail("pin", "--remove", code=2)


@pytest.mark.parametrize(
    ("add", "text", "change", "on", "off"),
    [
        ("memory_add", "content", "memory_update", {"pin": True}, {"unpin": True, "instruction": "unpin it"}),
        ("remember", "text", "pin", {}, {"remove": True}),
    ],
)
def test_the_tools(memory, add, text, change, on, off):
    toolbox = Toolbox(lambda warn: memory, typed=add == "remember")
    assert "; pinned" in toolbox.call(add, {text: RULE, "pin": True}).text
    (given,) = [belief.id for belief in memory.pinned()]
    assert not toolbox.call(change, {"id": given, **off}).is_error and pins(memory) == []
    assert not toolbox.call(change, {"id": given, **on}).is_error and pins(memory) == [RULE]
