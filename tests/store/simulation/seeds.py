"""Random schedules. For a long run: python -m tests.store.simulation.seeds FIRST_SEED COUNT"""

import sys
import time
from collections import Counter

from tests.store.simulation import claims
from tests.store.simulation.deeds import SUBJECTS
from tests.store.simulation.history import History
from tests.store.simulation.replicas import Objects
from tests.store.simulation.settling import settle
from tests.store.simulation.stage import staged
from tests.store.simulation.world import FAULTS

INDEXES_EVERY = 20  # One seed in this many has real keyword indexes.
CLAIMS_EVERY = 10  # And one in this many is a race for claims.
# How often each action is chosen. A seed has the basic ones, and each of the features by chance.
BASIC = {"write": 5, "batch": 2, "read": 3, "compact": 3, "sync": 2, "purge": 1, "undo": 2}
FEATURES = {
    "purges": {"purge": 4, "restate": 3},
    "renames": {"rename": 6},
    "pins": {"pin": 4},
    "notes": {"note": 1, "correct": 5},
    "format 1": {"deliver_old_file": 2},
}
FEATURE_CHANCE = 0.35


def run(seed, features=None):
    """Raises if a promise is broken. Returns every storage call that was made."""
    if features is None and seed % CLAIMS_EVERY == 5:
        return claims.run(seed)
    with staged(seed, with_indexes=seed % INDEXES_EVERY == INDEXES_EVERY - 1) as world:
        dice = world.dice
        if features is None:
            features = [name for name in FEATURES if dice.random() < FEATURE_CHANCE]
        history = _begin(world, features)
        actions = sum((Counter(FEATURES[name]) for name in features), Counter(BASIC))
        # Races need a crowd on one replica, and deeds that do not see each other need several.
        crowding = dice.choice([0, 0.75]) if features else 0.75
        processes, actions_each = dice.choice([(3, 3), (3, 4), (4, 3)])

        def program():
            for action in dice.choices(list(actions), list(actions.values()), k=actions_each):
                replica = history.replicas[0] if dice.random() < crowding else dice.choice(history.replicas)
                _act(history, action, replica)

        fault_chance = dice.choice([0, 0.005, 0.02, 0.05])
        world.fault = lambda call, key: dice.choice(FAULTS) if dice.random() < fault_chance else None
        world.switch_chance = dice.choice([0.01, 0.03, 0.1, 0.3])
        world.run([program] * processes)
        settle(history)
        return world.trace


def _begin(world, features):
    dice = world.dice
    replicas = [world.system.add_disk("a"), Objects(world, "b")]
    if dice.random() < 0.3:
        replicas.append(world.system.add_disk("c") if dice.random() < 0.5 else Objects(world, "c"))
    dice.shuffle(replicas)
    old = [replica for replica in replicas if "format 1" in features and dice.random() < 0.8]
    history, first = History(world, replicas, old), replicas[0]
    # With fewer subjects, more deeds bear on each other.
    history.subjects = SUBJECTS[: dice.choice([1, 1, 2]) if features else 3]
    for replica in old:
        history.deliver_old_file(replica)
    if first not in old or not any(fact.slot[0] in history.subjects for fact in history.facts()):
        history.write(first)
        history.batch(first)
    if "notes" in features:
        history.note(first)
    if features and dice.random() < 0.5:
        history.sync(first, replicas[1], pull=False)
    return history


def _act(history, action, replica):
    dice = history.dice
    if action == "write":
        write = history.new_write(replica, starts=dice.choice([None, None, None, "+60d"]))
        any(history.attempt(history.write, replica, write=write) for _ in range(2))
    elif action == "sync":
        other = dice.choice([each for each in history.replicas if each is not replica])
        push, pull = dice.choice([(True, True), (True, False), (False, True)])
        history.attempt(history.sync, replica, other, push=push, pull=pull)
    elif action == "compact":
        history.attempt(history.compact, replica, full=dice.random() < 0.5)
    elif action == "purge":
        history.attempt(history.purge, replica, of=dice.choice(["value", "value", "predicate", "subject"]))
    else:
        history.attempt(getattr(history, action), replica)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    faults, failed, start_s = Counter(), 0, time.process_time()
    for seed in range(first, first + count):
        try:
            faults.update(fault or "none" for *_, fault in run(seed))
        except Exception as error:
            failed += 1
            print(f"seed {seed}: {error!r}", flush=True)
    print(f"{count} seeds, {failed} failed; {faults.total()} storage calls, by fault: {dict(faults)}")
    print(f"{1000 * (time.process_time() - start_s) / count:.0f} ms of processor time a seed")
    sys.exit(bool(failed))
