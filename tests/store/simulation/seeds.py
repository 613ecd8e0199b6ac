"""Random schedules. For a long run: python -m tests.store.simulation.seeds FIRST_SEED COUNT"""

import sys
from collections import Counter

from tests.store.simulation.history import History
from tests.store.simulation.replicas import Objects
from tests.store.simulation.stage import staged
from tests.store.simulation.world import FAULTS

PROCESSES, ACTIONS_EACH = 4, 4
INDEXES_EVERY = 20  # One seed in this many has real keyword indexes.
ACTIONS = {"write": 6, "batch": 2, "read": 5, "compact": 4, "sync": 2, "purge": 1, "undo": 2}


def run(seed):
    """Raises if a promise is broken. Returns every storage call that was made."""
    with staged(seed, with_indexes=seed % INDEXES_EVERY == INDEXES_EVERY - 1) as world:
        dice = world.dice
        replicas = [world.system.add_disk("a"), Objects(world, "b")]
        replicas.append(world.system.add_disk("c") if dice.random() < 0.5 else Objects(world, "c"))
        dice.shuffle(replicas)
        history = History(world, replicas)
        history.write(replicas[0])
        history.batch(replicas[0])

        def program():
            for action in dice.choices(list(ACTIONS), list(ACTIONS.values()), k=ACTIONS_EACH):
                # Races need a crowd, so most of the work is on one replica.
                replica = replicas[0] if dice.random() < 0.75 else dice.choice(replicas)
                if action == "write":
                    write = history.new_write(replica, starts=dice.choice([None, None, None, "+60d"]))
                    any(history.attempt(history.write, replica, write=write) for _ in range(2))
                elif action == "sync":
                    other = dice.choice([each for each in replicas if each is not replica])
                    push, pull = dice.choice([(True, True), (True, False), (False, True)])
                    history.attempt(history.sync, replica, other, push=push, pull=pull)
                elif action == "compact":
                    history.attempt(history.compact, replica, full=dice.random() < 0.5)
                elif action == "purge":
                    history.attempt(history.purge, replica, whole_subject=dice.random() < 0.4)
                else:
                    history.attempt(getattr(history, action), replica)

        fault_chance = dice.choice([0, 0.005, 0.02, 0.05])
        world.fault = lambda call, key: dice.choice(FAULTS) if dice.random() < fault_chance else None
        world.switch_chance = dice.choice([0.03, 0.1, 0.3])
        world.run([program] * PROCESSES)
        history.settle()
        return world.trace


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    faults, failed = Counter(), 0
    for seed in range(first, first + count):
        try:
            faults.update(fault or "none" for *_, fault in run(seed))
        except Exception as error:
            failed += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(f"{count} seeds, {failed} failed; {faults.total()} storage calls, by fault: {dict(faults)}")
    sys.exit(bool(failed))
