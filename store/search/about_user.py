"""A question such as "what do you know about me?", which has no word to match."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain, islice, zip_longest

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import DEFAULT_SUBJECT, NOTE, TURN
from pail.format.values import text_key
from pail.store.indexes import words
from pail.store.reading.newest import newest_first
from pail.store.reading.selection import Filter, select
from pail.store.reading.view import View

MAX_NOTES_READ = 1000
_ASKS = r"\b(?:about|on|of|describe) (?:me|myself|the user)\b|\bwho am i\b|\bwho i am\b|\bmy profile\b|^\W*me\W*$"
_FRAME = """
know known remember recall tell show list describe learn learnt store save everything anything something thing fact
information info memory memories profile myself user please far got already else
"""


def asks_about_the_user(query: str) -> bool:
    if not re.search(_ASKS, query.lower()):
        return False
    return {stem for plain, stem in words.word_pairs(query) if plain not in words.STOP_WORDS} <= set(
        words.stems(_FRAME)
    )


def about_the_user(view: View, agents: Sequence[str], wanted: Filter, limit: int) -> list[Belief]:
    """A value of each predicate in turn, and then the newest notes."""
    wanted.follow_renames(view, agents)
    wanted.bind(view.schema)

    def values(predicate: str) -> Iterator[Belief]:
        own = Filter({"subject": DEFAULT_SUBJECT, "predicate": predicate}, view.now)
        return filter(wanted.admits, select(view, agents, own))

    predicates = sorted({name for agent in agents for name in view.snapshot.predicates(agent)} - {NOTE})
    facts = filter(None, chain.from_iterable(zip_longest(*map(values, predicates))))
    notes = filter(wanted.admits, _newest_notes(view, agents))
    found = [copy(belief) for belief in islice(chain(facts, notes), limit)]
    for belief in found:
        belief.score = 0.5 if belief.predicate == NOTE else 1.0
    return found


def _newest_notes(view: View, agents: Sequence[str]) -> Iterator[Belief]:
    seen: set[str] = set()
    for agent in agents:
        for record in islice(newest_first(view.snapshot, agent, NOTE), MAX_NOTES_READ):
            if text_key(record["subject"]) == DEFAULT_SUBJECT and record.get("kind") != TURN:
                belief = view.belief_of(record)
                if belief and belief.status == ACTIVE and belief.id not in seen:
                    seen.add(belief.id)
                    yield belief
