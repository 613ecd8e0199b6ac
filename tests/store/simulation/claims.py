"""Processes that race for claims in one store, while others compact and purge it."""

from contextlib import contextmanager
from typing import NamedTuple

from pail.format.errors import Refused
from pail.format.segment.reader import salvage_lines
from tests.store.simulation.history import History
from tests.store.simulation.replicas import Objects
from tests.store.simulation.stage import staged
from tests.store.simulation.world import FAULTS, Killed

ACTIONS = {"claim": 8, "compact": 2, "purge": 1}


class Claim(NamedTuple):
    value: str  # Which no other claim has.
    over: str | None  # The value that it asks for.


class Race:
    """The claims on `job owner`. A rival predicate of that subject shares their lane, and is purged."""

    def __init__(self, world, kind):
        self.world = world
        self.replica = world.system.add_disk("a") if kind == "disk" else Objects(world, "a")
        self.replica.shuffles = False
        self.history = History(world, [self.replica])
        self.made, self.won, self.lost, self.told = [], set(), set(), [None]

    @property
    def memory(self):
        return self.history.memory(self.replica)

    def do(self, action, *arguments):
        return self.history.attempt(lambda replica: getattr(self, action)(*arguments), self.replica)

    def claim(self):
        """Asks for the last value that anyone was told of."""
        self.made.append(claim := Claim(f"z{len(self.made):03d}z", self.told[-1]))
        try:
            self.memory.remember("job", "owner", claim.value, if_absent=claim.over is None, if_value=claim.over)
        except Refused as error:
            assert error.code == "condition_failed", error
            self.lost.add(claim)
            self.told.append(error.facts["holds"] and error.facts["holds"]["value"])
        else:
            if not self.world.current.alive:
                raise Killed
            self.won.add(claim)
            self.told.append(claim.value)

    def compact(self):
        self.memory.compact(full=True, vectors=False)

    def purge(self):
        try:
            self.memory.remember("job", "token", "hush-hush", if_absent=True)
        except Refused as error:
            assert error.code == "condition_failed", error
        self.memory.forget("job", "token", all=True, purge=True)

    def calm(self):
        self.world.fault, self.world.switch_chance = lambda call, key: None, 0
        self.world.land_late_requests()
        self.replica.cut_power()
        self.history.close()

    def check(self):
        """What was stored is one chain, with every winner and no loser. Then nothing blocks, and a purge is whole."""
        self.calm()
        self.compact()
        stored = {belief.value for belief in self.memory.list(subject="job", predicate="owner", ended=True)}
        chain = [claim for claim in self.made if claim.value in stored]
        assert len({claim.over for claim in chain}) == len(chain), f"two winners among {chain}"
        assert self.won <= set(chain), f"a read missed {self.won - set(chain)}"
        assert self.lost.isdisjoint(chain), f"one of {self.lost} was refused, and stored"
        assert {*self.told, *(claim.over for claim in chain)} <= {None, *stored}, "a value was shown, and then lost"
        held = [belief.value for belief in self.memory.list(subject="job", predicate="owner")]
        assert {*held} == stored - {claim.over for claim in chain}, f"{held} is not the end of {chain}"
        self.told.append(held[0] if held else None)
        self.claim()
        assert self.made[-1] in self.won, "the claim is blocked"
        self.check_purge()

    def check_purge(self):
        self.memory.forget("job", all=True, purge=True)
        text = b"".join(data + b"".join(salvage_lines(data)) for data in self.replica.files().values())
        left = [value for value in ("hush-hush", *(claim.value for claim in self.made)) if value.encode() in text]
        assert not left, f"a purged value is still in a file: {left}"


@contextmanager
def racing(kind, seed=0):
    with staged(seed) as world:
        yield Race(world, kind)


def run(seed):
    with staged(seed) as world:
        dice = world.dice
        race = Race(world, dice.choice(["disk", "bucket"]))

        def program():
            for action in dice.choices(list(ACTIONS), list(ACTIONS.values()), k=2):
                race.do(action)

        fault_chance = dice.choice([0, 0.005, 0.02, 0.05])
        world.fault = lambda call, key: dice.choice(FAULTS) if dice.random() < fault_chance else None
        world.switch_chance = dice.choice([0.01, 0.03, 0.1, 0.3])
        world.run([program] * dice.choice([3, 4]))
        race.check()
        return world.trace
