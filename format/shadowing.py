"""The one rule by which layers differ from a single store: where two disagree or repeat each other, the nearer wins."""

from collections.abc import Iterable

from pail.format.beliefs import ACTIVE, SHADOWED, Belief
from pail.format.records import DEFAULT_SUBJECT, LAYER, TEAM, observed
from pail.format.schema import Schema
from pail.format.values import text_key, value_key

_PRIVATE, _TEAM, _PERSONAL, _TEAM_ON_USER = range(4)


def _distance(belief: Belief) -> int:
    """What a team's memory says of "the user" may be about any of its members, so that comes last."""
    layer = belief.records[0].get(LAYER)
    if layer == TEAM:
        return _TEAM_ON_USER if text_key(belief.subject) == DEFAULT_SUBJECT else _TEAM
    return _PRIVATE if layer else _PERSONAL


def shadow(beliefs: Iterable[Belief], schema: Schema) -> None:
    winners: dict[object, Belief] = {}
    for belief in sorted(
        (belief for belief in beliefs if belief.status == ACTIVE and not belief.thread), key=_distance
    ):
        owner = belief.agent, text_key(belief.subject)
        places: list[object] = [
            (owner, name, value_key(belief.value))
            for name in (belief.predicate, *schema.excluded.get(belief.predicate, ()))
        ]
        places += [] if schema.holds_many(belief.predicate) else [(owner, belief.predicate)]
        nearer = (
            winners[place] for place in places if place in winners and _distance(winners[place]) < _distance(belief)
        )
        if winner := next(nearer, None):
            belief.status, belief.successor = SHADOWED, winner
            is_rival = _distance(belief) == _TEAM and value_key(belief.value) != value_key(winner.value)
            if is_rival and belief.since > observed(winner.records[-1]):
                winner.team_value = belief.value
        else:
            winners[places[0]] = belief
            if not schema.holds_many(belief.predicate):
                winners[places[-1]] = belief
