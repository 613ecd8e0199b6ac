"""Facts that start later wait for their day, and a wrong clock harms nothing but the dates of its own records."""

import json

import pytest

from pail import Memory, Refused
from pail.format.times import NEVER, YEAR_S, later
from pail.store.system import clock
from tests.store.traces import traces


@pytest.fixture
def shift(monkeypatch):
    """Sets the clock wrong by some days, or right again."""
    now = clock.now
    return lambda days=0: monkeypatch.setattr(clock, "now", lambda: later(now(), round(days * 86400e6)))


def values(memory, **filters):
    return [belief.value for belief in memory.list(**filters)]


def replica_of(memory, tmp_path):
    memory.sync(tmp_path / "replica", create=True)
    return Memory(tmp_path / "replica", on_warning=lambda message: None)


def shell_line(store, time, **fields):
    line = {"subject": "user", "predicate": "lives_in", "value": "Atlantis", "recorded_at": time, **fields}
    (store / "wal" / "shell.jsonl").write_text(json.dumps(line) + "\n")


def test_a_line_dated_ahead_waits_and_expires_nothing(memory, warnings, shift):
    memory.remember("user", "lives_in", "Oslo", until="+30d")
    memory.remember_batch([{"subject": "user", "predicate": "goal", "value": "Move", "observed_at": "+60d"}])
    assert "wait for their day" in warnings[-1]
    assert values(memory) == ["Oslo"] and values(memory, as_of="+61d") == ["Move"]
    assert [belief.status for belief in memory.list(ended=True)] == ["scheduled", "active"]
    assert [event.change for event in memory.history("user")] == ["stated", "scheduled"]
    shift(61)
    assert values(memory) == ["Move"]


def test_a_scheduled_value_pushes_no_write_ahead_and_replaces_it_on_its_day(memory, shift):
    assert memory.remember("user", "lives_in", "Lima", starts="+10d").change == "scheduled"
    memory.remember("user", "lives_in", "Oslo")
    assert memory.recall()[0].since <= clock.now()
    assert memory.remember("user", "lives_in", "Bergen").ended == ["Oslo"]
    shift(11)
    assert [(belief.value, belief.before) for belief in memory.recall()] == [("Lima", ["Bergen"])]
    assert [finding for finding in memory.lint() if finding.code == "conflict"] == []


@pytest.mark.parametrize("by", ["value", "id"])
def test_a_scheduled_value_can_be_forgotten(memory, shift, by):
    memory.remember("user", "lives_in", "Oslo")
    planned = memory.remember("user", "lives_in", "Lima", starts="+10d")
    forgotten = memory.forget(id=planned.id) if by == "id" else memory.forget("user", "lives_in", "Lima")
    assert [belief.value for belief in forgotten.ended] == ["Lima"]
    shift(11)
    assert values(memory) == ["Oslo"]


def test_a_purged_scheduled_value_ends_nothing_on_its_day(memory, shift):
    memory.remember("user", "lives_in", "Lima", starts="+10d")
    memory.forget("user", "lives_in", "Lima", purge=True)
    memory.remember("user", "lives_in", "Oslo")
    shift(11)
    assert values(memory) == ["Oslo"]


def test_at_refuses_the_future_and_names_starts(pail):
    assert "--starts" in pail.error("remember", "user", "goal", "Move", "--at", "+1d")["hint"]
    assert pail.json("remember", "user", "goal", "Move", "--starts", "+1d")[0]["change"] == "scheduled"


@pytest.mark.parametrize("ahead", ["starts later", "fast clock", "fast purger"])
@pytest.mark.parametrize("selector", [("user",), ("user", "allergic_to")])
def test_a_purge_spares_what_right_clocks_write_afterwards(memory, store, tmp_path, shift, ahead, selector):
    memory.remember("user", "allergic_to", "kiwifruit")
    shift(0 if ahead == "starts later" else 3650)
    memory.remember("user", "allergic_to", "tamarillo", starts="+60d" if ahead == "starts later" else None)
    shift(3650 if ahead == "fast purger" else 0)
    replica = replica_of(memory, tmp_path)
    memory.forget(*selector, all=True, purge=True)
    shift()
    replica.remember("user", "allergic_to", "nuts")
    memory.remember("user", "allergic_to", "eggs", until="+30d")
    memory.sync(replica.location)
    if ahead == "fast purger":  # By the dates, it came before the purge.
        (finding,) = (finding for finding in memory.lint() if finding.code == "withheld")
        assert values(memory) == ["eggs"] and "nuts" not in finding.message
        memory.pending_accept(finding.message.split()[2])
        memory.sync(replica.location)
    assert values(memory) == values(replica) == ["nuts", "eggs"]
    assert all(belief.since <= clock.now() for belief in memory.list())
    assert traces("tamarillo", store) == traces("kiwifruit", tmp_path / "replica") == []


def test_the_stub_of_a_fast_record_does_not_end_a_later_value(memory, tmp_path, shift):
    memory.remember("user", "lives_in", "Oslo")
    replica = replica_of(memory, tmp_path)
    shift(200)
    memory.remember("user", "lives_in", "Atlantis")
    shift()
    memory.forget("user", "lives_in", "Atlantis", purge=True)
    assert values(memory) == []
    replica.remember("user", "lives_in", "Lima")
    memory.sync(replica.location)
    assert values(memory) == values(replica) == ["Lima"]


def test_a_purge_that_never_saw_a_fast_record_does_not_undo_its_correction(memory, tmp_path, shift):
    replica = replica_of(memory, tmp_path)
    shift(3650)
    memory.remember("user", "lives_in", "Atlantis")
    shift()
    memory.remember("user", "lives_in", "Oslo")
    replica.forget("user", "lives_in", "Atlantis", purge=True)
    memory.sync(replica.location)
    assert values(memory) == values(replica) == ["Oslo"]


def test_a_correction_keeps_its_own_time_although_the_fast_record_replaced_an_undone_one(memory, tmp_path, shift):
    replica = replica_of(memory, tmp_path)
    memory.remember("user", "diet", "vegan")
    mistake = memory.remember("user", "lives_in", "Lima")
    shift(3650)
    memory.remember("user", "lives_in", "Atlantis")
    replica.forget("user", "lives_in", all=True, purge=True)
    shift()
    memory.undo(mistake.write)
    oslo = memory.remember("user", "lives_in", "Oslo")
    memory.sync(replica.location)
    assert values(memory) == ["vegan"]  # The purge is dated after it, and neither saw the other.
    memory.pending_accept(oslo.id)
    memory.sync(replica.location)
    assert values(memory) == values(replica) == ["vegan", "Oslo"] and memory.recall()[1].since <= clock.now()


@pytest.mark.parametrize("days", [100, 3650])
@pytest.mark.parametrize("way", ["alone", "batch"])
def test_a_fast_record_is_believed_and_can_be_corrected_with_an_expiry(memory, shift, days, way):
    memory.remember("user", "diet", "vegan", until="+30d")
    shift(days)
    memory.remember("user", "lives_in", "Atlantis")
    shift()
    assert values(memory) == ["vegan", "Atlantis"]
    if way == "alone":
        assert memory.remember("user", "lives_in", "Oslo", until="+30d").ended == ["Atlantis"]
    else:
        memory.remember_batch([{"subject": "user", "predicate": "lives_in", "value": "Oslo", "valid_to": "+30d"}])
    assert [(belief.value, belief.before) for belief in memory.recall(predicate="lives_in")] == [("Oslo", ["Atlantis"])]
    shift(31)
    assert values(memory) == []


@pytest.mark.parametrize("time", ["9999-01-01", NEVER])
@pytest.mark.parametrize("action", ["correct", "forget", "purge", "purge all"])
def test_a_line_dated_9999_can_be_corrected_and_purged(memory, store, time, action):
    shell_line(store, time)
    assert values(memory) == ["Atlantis"]
    if action != "correct":
        selector = ("user",) if action == "purge all" else ("user", "lives_in")
        assert len(memory.forget(*selector, all=True, purge=action != "forget").ended) == 1
        assert values(memory) == [] and (action == "forget" or traces("Atlantis", store) == [])
    memory.remember("user", "lives_in", "Oslo")
    assert [(belief.value, belief.since <= clock.now()) for belief in memory.recall()] == [("Oslo", True)]


def test_a_fast_definition_can_be_changed(memory, shift):
    shift(3650)
    memory.schema_set("pet", cardinality="many")
    shift()
    memory.schema_set("pet", cardinality="one")
    assert [one.cardinality for one in memory.schema() if one.predicate == "pet"] == ["one"]


def test_a_clock_that_is_weeks_slow_corrects_without_changing_older_dates(memory, shift):
    shift(60)
    memory.remember("user", "lives_in", "Oslo")
    since = memory.recall()[0].since
    shift(30)
    assert memory.remember("user", "lives_in", "Lima").ended == ["Oslo"]
    assert [belief.since for belief in memory.list(ended=True) if belief.value == "Oslo"] == [since]


def test_an_unset_clock_is_told_why_its_expiry_is_refused(memory, monkeypatch):
    memory.remember("user", "lives_in", "Oslo")
    monkeypatch.setattr(clock, "now", lambda: "1970-01-01T00:00:00.000000Z")
    with pytest.raises(Refused, match="clock"):
        memory.remember("user", "lives_in", "Lima", until="+30d")


def test_a_purge_erases_old_matches_that_a_stale_replica_still_has(memory, tmp_path, shift):
    for number in range(200):
        shell = {"subject": "user", "predicate": "note", "value": f"kiwi {number}"}
        time = later(clock.now(), number * 10**11)
        (memory._store.backend).put(f"wal/{number}.jsonl", json.dumps(shell | {"recorded_at": time}).encode())
    shift(5 * YEAR_S / 86400)
    replica = replica_of(memory, tmp_path)
    replica.remember(text="kiwi unseen")
    memory.forget("user", all=True, purge=True)
    memory.sync(replica.location)
    assert values(memory) == values(replica) == []


def test_a_clock_that_is_years_behind_the_whole_store_changes_no_date(memory, shift):
    shift(3650)
    for city in ("Oslo", "Lima", "Kyiv"):
        memory.remember("user", "lives_in", city)
    dates = [belief.since for belief in memory.list(ended=True)]
    shift()
    assert memory.remember("user", "lives_in", "Pune").ended == ["Kyiv"]
    assert [belief.since for belief in memory.list(ended=True)][:3] == dates


def test_a_fast_record_that_saw_a_purge_has_not_seen_a_later_value_by_that(memory, tmp_path, shift):
    memory.remember("user", "lives_in", "Oslo")
    replica = replica_of(memory, tmp_path)
    shift(300)
    memory.forget("user", "lives_in", "Atlantis", purge=True)
    shift(200)
    memory.remember("user", "lives_in", "Atlantis")
    shift()
    memory.forget("user", "lives_in", "Atlantis", purge=True)
    replica.remember("user", "lives_in", "Lima")
    memory.sync(replica.location)
    assert values(memory) == values(replica) == ["Lima"]
