"""The later beliefs that a line of a brief must not be shown without."""

from collections.abc import Iterable, Sequence
from functools import cache

from pail.format.beliefs import Belief, Identity
from pail.store.reading.pairs import last_statement
from pail.store.reading.store import Store
from pail.store.reading.together import with_its_later
from pail.store.reading.view import View
from pail.store.search.later import MAX_GROUP, LaterBeliefs
from pail.store.search.likeness import IndexedLikeness, Likeness

MAX_SEARCHED = 16  # Lines, the most important first. Each costs a search, while someone waits for their first prompt.


class Companions:
    """The hits have theirs from a search of the whole store. The rest are compared by words alone.

    That is with `known`, unless a line has weight and `beyond` is the store, which holds more than is known.
    """

    def __init__(self, view: View, known: Iterable[Belief], hits: Sequence[Belief], beyond: Store | None) -> None:
        self._known = {belief.identity: belief for belief in (*known, *hits)}
        self._hits = {hit.id: hit for hit in hits}
        self._nearby = self._widely = LaterBeliefs(view, cache(self._likeness), {})
        if beyond:
            self._widely = LaterBeliefs(view, cache(lambda agent: IndexedLikeness(beyond, view, agent, None)), {})
        self._groups: dict[Identity, list[Belief]] = {}

    def _likeness(self, agent: str) -> Likeness:
        """What a belief replaced leads to it, so that a chain outlasts the settling of its middle."""
        own = [belief for belief in self._known.values() if belief.agent == agent]
        replaced = [old for belief in own for old in belief.replaced[-1:] if not old.forgotten]
        return Likeness(map(last_statement, own + replaced))

    def group_of(self, belief: Belief, weight: float) -> list[Belief]:
        """The belief first. The more `weight` the reader gives it, from 0 to 1, the wider the look for later ones."""
        if hit := self._hits.get(belief.id):
            belief.later, belief.newer = hit.later, hit.newer
            return with_its_later(hit, self._hits)
        if belief.identity not in self._groups:
            group = self._groups[belief.identity] = [belief]
            finder = self._widely if weight and len(self._groups) <= MAX_SEARCHED else self._nearby
            for older in (one for one in group if len(group) < MAX_GROUP and one.id not in self._hits):
                for later in finder.of(older, weight if older is belief else 0):
                    if all(later.identity != one.identity for one in group):
                        group.append(self._known.get(later.identity, later))
                        group[-1].follows = True
        return self._groups[belief.identity]
