"""The conclusions that a write brings down."""

from collections.abc import Sequence
from typing import Any

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import Record, agent_of, fold_order
from pail.store.reading.view import View


def ceased(
    before: View, after: View, agent: str, written: Sequence[Record], ended: Sequence[Belief]
) -> list[dict[str, Any]]:
    """Beliefs that lose their last reason, then what the rules no longer derive."""
    queue = [record for belief in ended for record in belief.records]
    dependents: dict[object, Record] = {}
    for record in queue:
        affected = [citing for citing in before.snapshot.citing(record["id"]) if "because" in citing]
        # A note is outdated when a fact taken from it ends, and something may rest on the note.
        affected += before.snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ()
        for one in affected:
            if "op" not in one and agent_of(one) == agent and fold_order(one) not in dependents:
                fresh = [other for other in before.unit_of(one) if fold_order(other) not in dependents]
                dependents.update((fold_order(other), other) for other in fresh)
                queue += fresh
    held = {belief.id for belief in before.fold(list(dependents.values())).beliefs if belief.status == ACTIVE}
    beliefs = after.fold([*dependents.values(), *written]).beliefs if dependents else []
    fallen = [b for b in beliefs if b.status == "unsupported" and b.id in held and b.agent == agent]
    conclusions = [belief.as_dict() for belief in fallen]
    if before.snapshot.has_rules:
        from pail.store.reasoning.answers import ceased_conclusions

        conclusions += ceased_conclusions(before, after, agent, written, [*ended, *fallen])
    return conclusions
