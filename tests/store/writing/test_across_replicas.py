"""Renames, corrections and purges that two replicas make apart."""

import pytest

from pail import Memory
from pail.format.times import later
from pail.store.system import clock
from tests.store.traces import traces

DAY_US = 86_400 * 10**6


@pytest.fixture
def other(memory, tmp_path, warnings):
    memory.sync(tmp_path / "other", create=True)
    return Memory(tmp_path / "other", on_warning=warnings.append)


@pytest.fixture
def sync(memory, other, tmp_path):
    return lambda: memory.sync(tmp_path / "other")


@pytest.fixture
def shift(monkeypatch):
    now = clock.now
    return lambda microseconds=0: monkeypatch.setattr(clock, "now", lambda: later(now(), microseconds))


def facts(memory):
    return sorted((belief.subject, belief.predicate, belief.value) for belief in memory.list())


def errors(memory):
    return [finding for finding in memory.lint() if finding.severity == "error"]


def test_each_corrects_one_sentence_of_a_pinned_note(memory, other, sync):
    note = memory.remember(text="We deploy to Fly. Alerts go to #ops.", pin=True)
    sync()
    memory.remember(text="We deploy to GKE.", replaces=[note.id])
    other.remember(text="Alerts go to #oncall.", replaces=[note.id])
    sync()
    for one in (memory, other):
        assert sorted(b.value for b in one.list()) == ["Alerts go to #oncall.", "We deploy to GKE."]
        assert sorted(b.value for b in one.pinned()) == ["Alerts go to #oncall.", "We deploy to GKE."]


@pytest.mark.parametrize("renames_first", [True, False])
def test_changes_under_the_old_name_hold_after_a_rename(memory, other, sync, store, tmp_path, renames_first):
    for predicate, value in (("lives_in", "Oslo"), ("likes", "jam"), ("diet", "a private matter")):
        memory.remember("robert", predicate, value)
    sync()

    def change():
        other.remember("robert", "lives_in", "Lima")
        other.forget("robert", "likes", "jam")
        other.forget("robert", "diet", "a private matter", purge=True)

    steps = [lambda: memory.rename_subject("robert", "bob"), change]
    for step in steps if renames_first else reversed(steps):
        step()
    sync()
    assert facts(memory) == facts(other) == [("bob", "lives_in", "Lima")]
    assert traces("a private matter", store, tmp_path / "other") == []


def test_one_renames_a_subject_and_the_other_its_predicate(memory, other, sync):
    fact = memory.remember("robert", "town", "Oslo")
    sync()
    memory.rename_subject("robert", "bob")
    other.rename_predicate("town", "lives_in")
    sync()
    for one in (memory, other):
        assert [(b.id, b.subject, b.predicate) for b in one.list()] == [(fact.id, "bob", "lives_in")]
        assert errors(one) == []


def test_a_purge_from_a_fast_clock_destroys_nothing_that_it_did_not_see(memory, other, sync, shift, store):
    memory.remember("ana", "lives_in", "Oslo")
    sync()
    shift(4 * 60 * 10**6)
    memory.forget("ana", all=True, purge=True)
    shift()
    allergy = other.remember("ana", "allergic_to", "penicillin")
    sync()
    assert facts(memory) == facts(other) == [] and traces("penicillin", store) and not traces("Oslo", store)
    assert [finding.code for finding in memory.lint()] == ["withheld"]
    memory.pending_accept(allergy.id)
    sync()
    assert facts(memory) == facts(other) == [("ana", "allergic_to", "penicillin")]
    assert memory.lint() == []


def test_a_write_that_saw_a_fast_purge_holds(memory, other, sync, shift):
    memory.remember("ana", "lives_in", "Oslo")
    shift(4 * 60 * 10**6)
    memory.forget("ana", all=True, purge=True)
    shift()
    sync()
    other.remember("ana", "lives_in", "Oslo")
    sync()
    assert facts(memory) == facts(other) == [("ana", "lives_in", "Oslo")]


@pytest.mark.parametrize(("value", "is_erased"), [("Oslo", True), ("Bergen", False)])
def test_an_old_record_that_only_a_replica_had_is_never_believed(memory, other, sync, shift, store, value, is_erased):
    shift(-400 * DAY_US)
    other.remember("ana", "visited", value)
    shift()
    memory.remember("ana", "visited", "Oslo")
    memory.forget("ana", all=True, purge=True)
    sync()
    assert list(memory.list(ended=True)) == list(other.list(ended=True)) == []
    assert bool(traces(value, store)) != is_erased
    memory.forget("ana", all=True, purge=True)
    assert traces(value, store) == [] and memory.lint() == []


def test_a_name_that_was_renamed_twice_on_one_side_and_once_on_the_other_stays_one(memory, other, sync):
    memory.remember("ana", "state", "v0")
    sync()
    memory.rename_predicate("state", "status")
    memory.rename_predicate("status", "standing")
    other.rename_predicate("state", "status")
    sync()
    assert memory.remember("ana", "state", "v1").ended == ["v0"]
    assert facts(memory) == [("ana", "standing", "v1")]


def test_the_purge_of_a_correction_by_a_slow_clock_brings_no_older_value_back(memory, shift):
    memory.remember("ana", "lives_in", "Oslo")
    memory.remember("ana", "lives_in", "Rome", starts="+60d")
    memory.remember("ana", "lives_in", "Lima")
    shift(-900 * DAY_US)
    memory.forget("ana", "lives_in", "Lima", purge=True)
    shift()
    assert facts(memory) == []


def test_another_value_under_a_name_that_the_purge_did_not_know_is_withheld(memory, other, sync):
    memory.remember("ana", "lives_in", "Oslo")
    sync()
    lima = other.remember("ana", "town", "Lima")
    other.rename_predicate("town", "lives_in")
    memory.forget("ana", "lives_in", all=True, purge=True)
    sync()
    assert facts(memory) == facts(other) == [] and [finding.code for finding in memory.lint()] == ["withheld"]
    memory.pending_accept(lima.id)
    assert facts(memory) == [("ana", "lives_in", "Lima")]


@pytest.mark.parametrize("purged", ["old", "new"])
@pytest.mark.parametrize("what", [(), ("lives_in",), ("lives_in", "Oslo")])
def test_a_rename_after_a_purge_of_either_name_hides_nothing(memory, purged, what):
    kept = "new" if purged == "old" else "old"
    for subject in (purged, kept):
        memory.remember(subject, "lives_in", "Oslo"), memory.remember(subject, "likes", "tea")
    memory.forget(purged, *what, all=len(what) < 2, purge=True)
    memory.remember(purged, "likes", "tea")
    memory.rename_subject("old", "new")
    assert sorted(value for *_, value in facts(memory)) == ["Oslo", "tea"] and memory.lint() == []
