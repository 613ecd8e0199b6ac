"""The later beliefs that a line of a brief must not be shown without."""

from collections.abc import Iterable, Sequence
from functools import cache

from pail.format.beliefs import Belief, Identity
from pail.store.reading.pairs import last_statement
from pail.store.reading.store import Store
from pail.store.reading.together import with_its_later
from pail.store.reading.view import View
from pail.store.search.later import MAX_GROUP, STANDING_OUT, LaterBeliefs
from pail.store.search.likeness import IndexedLikeness, Likeness

MAX_SEARCHED = 16  # Lines, the most important first. Each costs a search, while someone waits for their first prompt.


class Companions:
    """The hits have theirs from a search of the whole store. The rest are compared by words alone.

    That is with `known`, unless a line has weight and `beyond` is the store, which holds more than is known.
    """

    def __init__(self, view: View, known: Iterable[Belief], hits: Sequence[Belief], beyond: Store | None) -> None:
        self._known = {belief.identity: belief for belief in (*known, *hits)}
        self._hits = {hit.id: hit for hit in hits}
        self._view, self._likeness_for = view, cache(self._likeness)
        self._widely = cache(lambda agent: IndexedLikeness(beyond, view, agent, None)) if beyond else self._likeness_for
        self._later = LaterBeliefs(view, self._likeness_for, {})
        self._groups: dict[Identity, list[Belief]] = {}

    def _likeness(self, agent: str) -> Likeness:
        return Likeness(last_statement(belief) for belief in self._known.values() if belief.agent == agent)

    def group_of(self, belief: Belief, weight: float) -> list[Belief]:
        """The belief first. The more `weight` the reader gives it, from 0 to 1, the wider the look for later ones."""
        if hit := self._hits.get(belief.id):
            belief.later, belief.newer = hit.later, hit.newer
            return with_its_later(hit, self._hits)
        if belief.identity not in self._groups:
            group = self._groups[belief.identity] = [belief]
            scores = {last_statement(belief)["id"]: weight * STANDING_OUT}
            likeness_for = self._widely if len(self._groups) <= MAX_SEARCHED else self._likeness_for
            finder = LaterBeliefs(self._view, likeness_for, scores) if weight else self._later
            for older in group:
                for later in finder.of(older) if len(group) < MAX_GROUP and older.id not in self._hits else ():
                    if all(later.identity != one.identity for one in group):
                        group.append(self._known.get(later.identity, later))
                        group[-1].follows = True
        return self._groups[belief.identity]
