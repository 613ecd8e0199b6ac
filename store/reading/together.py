"""Cutting a list of beliefs short without parting one from its later ones."""

from collections.abc import Iterable, Mapping

from pail.format.beliefs import Belief


def within_limit(beliefs: Iterable[Belief], limit: int) -> list[Belief]:
    """The first that fit, none without its later ones. Only for the very first may that pass the limit."""
    beliefs = list(beliefs)
    by_id, shown = {belief.id: belief for belief in beliefs}, set[int]()
    for belief in beliefs if limit else ():
        needed = {id(one) for one in with_its_later(belief, by_id)}
        if not shown or len(shown | needed) <= limit:
            shown |= needed
    return [belief for belief in beliefs if id(belief) in shown]


def with_its_later(belief: Belief, by_id: Mapping[str, Belief]) -> list[Belief]:
    """The belief, and those in `by_id` that must be shown if it is."""
    group = [belief]
    for one in group:
        group += [by_id[later] for later in one.later if later in by_id and all(later != b.id for b in group)]
    return group
