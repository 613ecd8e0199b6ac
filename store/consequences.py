"""The conclusions that a write brings down."""

from collections.abc import Sequence
from typing import Any

from pail.format.beliefs import ACTIVE
from pail.format.records import Record, agent_of, fold_order
from pail.store.view import View
from pail.store.writing import Effect


def ceased(before: View, after: View, agent: str, effects: Sequence[Effect]) -> list[dict[str, Any]]:
    """Beliefs that lose their last reason, then what the rules no longer derive."""
    ended = [belief for effect in effects for belief in effect.ended]
    queue = [record for belief in ended for record in belief.records]
    dependents: dict[object, Record] = {}
    for record in queue:
        for citing in before.snapshot.citing(record["id"]):
            if "because" in citing and agent_of(citing) == agent and fold_order(citing) not in dependents:
                fresh = [other for other in before.unit_of(citing) if fold_order(other) not in dependents]
                dependents.update((fold_order(other), other) for other in fresh)
                queue += fresh
    held = {belief.id for belief in before.fold(list(dependents.values())).beliefs if belief.status == ACTIVE}
    written = [effect.record for effect in effects if effect.is_new]
    fold = after.fold([*dependents.values(), *written])
    fallen = [b for b in fold.beliefs if b.status == "unsupported" and b.id in held and b.agent == agent]
    conclusions = [belief.as_dict() for belief in fallen]
    if before.snapshot.has_rules:
        from pail.store.reasoning import ceased_conclusions

        conclusions += ceased_conclusions(before, after, agent, written, ended + fallen)
    return conclusions
