"""Claims under a fault or rivals at every call."""

from itertools import count

import pytest

from pail.format.errors import Refused
from tests.store.simulation import claims
from tests.store.simulation.directed import when
from tests.store.simulation.replicas import Objects
from tests.store.simulation.world import CRASH, ERROR, HOUR_US, LATE, LOST_REPLY, POWER_CUT

KINDS = ("disk", "bucket")


def at_every_call(kind):
    """Races, each with a test for its next call. Ends after the first in which that call was not reached."""
    for number in count():
        with claims.racing(kind, number) as race:
            at = race.world.calls + 1 + number
            race.is_reached = False

            def is_due(call, key, race=race, at=at):
                race.is_reached |= race.world.calls == at
                return race.world.calls == at

            yield race, is_due
            if not race.is_reached:
                assert number >= 10
                return


@pytest.mark.parametrize(
    ("kind", "fault"),
    [("disk", POWER_CUT), ("disk", CRASH), ("disk", LOST_REPLY)]
    + [("bucket", fault) for fault in (CRASH, ERROR, LOST_REPLY, LATE)],
)
def test_a_fault_at_every_call_of_a_claim(kind, fault):
    for race, is_due in at_every_call(kind):
        race.world.fault = lambda call, key, is_due=is_due: fault if is_due(call, key) else None
        race.do("claim")
        race.world.fault = lambda call, key: None
        race.do("claim")
        race.check()


@pytest.mark.parametrize("kind", KINDS)
def test_a_purge_reaches_a_claim_that_was_cut_short(kind):
    for race, is_due in at_every_call(kind):
        race.world.fault = lambda call, key, is_due=is_due: CRASH if is_due(call, key) else None
        race.do("claim")
        race.calm()
        race.memory.remember("job", "state", "open")
        race.check_purge()


@pytest.mark.parametrize("kind", KINDS)
def test_a_claim_that_stalls_at_any_call_holds_up_nobody_and_learns_its_fate(kind):
    for race, is_due in at_every_call(kind):
        when(race.world, is_due, lambda race=race: [race.do(action) for action in ("claim", "claim", "compact")])
        assert race.do("claim"), "a race alone must not make a command fail"
        race.world.fault = lambda call, key: None
        race.check()


@pytest.mark.parametrize("kind", KINDS)
def test_a_lease_that_runs_out_is_either_renewed_or_taken(kind):
    outcomes = set()
    for race, is_due in at_every_call(kind):
        world, won = race.world, []

        def claim(value, race=race, won=won, **how):
            try:
                race.memory.remember("job", "owner", value, **how)
                won.append(value)
            except Refused as error:
                assert error.code == "condition_failed"

        def take(world=world, claim=claim):
            world.current.skew_us = 2 * HOUR_US
            claim("bo", if_absent=True)

        calls = world.calls
        race.memory.remember("job", "owner", "ana", if_absent=True, until="+1h")
        world.calls = calls
        when(world, is_due, take)
        claim("ana", if_value="ana", until="+5h")
        race.calm()
        assert [belief.value for belief in race.memory.list(subject="job")] == won
        outcomes.update(won)
    assert outcomes == {"ana", "bo"}


def test_a_number_that_is_taken_again_while_a_helper_stalls_is_not_published():
    with claims.racing("bucket") as race:
        world, objects = race.world, race.replica.objects
        world.fault = lambda call, key: LATE if call == "put" and key.endswith("01") else None
        assert not race.do("claim")
        world.fault = lambda call, key: CRASH if any(name.endswith("01") for name in objects) else None
        assert not race.do("claim")

        def finish_and_land():
            race.do("claim")
            world.land_late_requests()

        stalled = when(world, lambda call, key: call == "read" and key.endswith("01"), finish_and_land)
        race.do("claim")
        assert stalled
        race.check()


def test_a_service_that_ignores_the_condition_would_be_caught(monkeypatch):
    put_new = Objects.put_new
    monkeypatch.setattr(
        Objects, "put_new", lambda self, key, data: self.put(key, data, 0) if data else put_new(self, key, data)
    )
    with pytest.raises(AssertionError, match=r"two winners|was refused, and stored"):
        for seed in range(300):
            claims.run(seed)
