"""The user's standing facts and preferences, however old. Every look has a bound, as in the overview."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, islice

from pail.format.beliefs import ACTIVE, Belief, Identity
from pail.format.records import DEFAULT_SUBJECT, NOTE, TASK_PREDICATES, Record, key_prefix, key_range, touched
from pail.format.segment.sorts import PREFERENCES
from pail.store.reading.newest import newest_of_sort
from pail.store.reading.view import View

MAX_PREDICATES = 64
MAX_RECORDS_PER_PREDICATE = 32
# It does harm to miss one of these, so all of their values come before anything else.
_VITAL = ("allergic_to", "dietary_restriction")
# What bears on most answers comes next, and then the other declared predicates.
_LEADING = ("name", "pronouns", "preference", "lives_in", "timezone", "diet", "health_condition", "works_at")
_LEFT_OUT = frozenset({"", NOTE, "mentions", *TASK_PREDICATES})


def profile(view: View, agents: Sequence[str], wanted: int) -> list[Belief]:
    """At most `wanted` beliefs, the most telling first. Predicates take turns, so a long list hides no other."""
    slots = sorted(
        ((name, agent) for agent in agents for name in _predicates(view, agent)), key=lambda s: _rank(view, s[0])
    )
    vital = [_holding(view, agent, name) for name, agent in slots if name in _VITAL]
    others = [_holding(view, agent, name) for name, agent in slots if name not in _VITAL]
    stated = merge(*(newest_of_sort(view.snapshot, agent, PREFERENCES) for agent in agents), key=touched, reverse=True)
    # Preferences may be notes, which have no predicate to go by. They get the first turn of each round.
    found: dict[Identity, Belief] = {}
    for belief in chain(_in_turn(vital), _in_turn([_beliefs(view, stated), *others])):
        if belief.valid_to is None and belief.predicate not in TASK_PREDICATES:
            found.setdefault(belief.identity, belief)
        if len(found) >= wanted:
            break
    return list(found.values())


def _rank(view: View, predicate: str) -> tuple[int, bool]:
    leading = _LEADING.index(predicate) if predicate in _LEADING else len(_LEADING)
    return leading, predicate not in view.schema.declared


def _in_turn(streams: list[Iterator[Belief]]) -> Iterator[Belief]:
    while streams:
        for stream in list(streams):
            if (belief := next(stream, None)) is None:
                streams.remove(stream)
            else:
                yield belief


def _predicates(view: View, agent: str) -> list[str]:
    """Those of the user's records. Of very many, only some, and the declared."""
    names = list(islice(view.units.predicates(agent, DEFAULT_SUBJECT), MAX_PREDICATES + 1))
    if len(names) > MAX_PREDICATES:
        declared = (name for name in view.snapshot.predicates(agent) if name in view.schema.declared)
        names[-1:] = sorted(declared, key=lambda name: (name not in _VITAL, _rank(view, name)))[:MAX_PREDICATES]
    return sorted(set(names) - _LEFT_OUT)


def _holding(view: View, agent: str, predicate: str) -> Iterator[Belief]:
    """The newest first. Nothing is read until the first is asked for."""
    if view.schema.holds_many(predicate):
        entries = view.snapshot.scan_backwards(*key_range(key_prefix(agent, DEFAULT_SUBJECT, predicate)))
        yield from _beliefs(view, (record for _, _, record in entries))
    else:
        yield from view.beliefs(agent, DEFAULT_SUBJECT, predicate)


def _beliefs(view: View, records: Iterable[Record]) -> Iterator[Belief]:
    for record in islice(records, MAX_RECORDS_PER_PREDICATE):
        if (belief := view.belief_of(record)) and belief.status == ACTIVE:
            yield belief
