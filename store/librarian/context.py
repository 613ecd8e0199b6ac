"""What a model is shown before it reads a text, so that it adds to what exists and does not start anew."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.definition import Definition
from pail.format.phrases import words
from pail.format.records import NOTE, Record, agent_of
from pail.format.secrets import find_secret
from pail.format.values import value_key, value_text
from pail.store.reading.newest import newest_first
from pail.store.reading.view import View

MAX_PREDICATES = 40
MAX_BELIEFS = 30
MAX_SUBJECTS = 30
MAX_RECENT_RECORDS = 50
MAX_VALUE_CHARS = 200


class Context(NamedTuple):
    predicates: list[Definition]
    subjects: list[str]
    beliefs: list[Belief]


def context(view: View, note: Record, text: str, found: Sequence[Belief]) -> Context:
    """`found` is what a search for the text gave. "I moved to Bergen" has no word of what it corrects, so the
    one-valued facts of the note's subject and the newest facts are shown too."""
    agent, schema = agent_of(note), view.schema
    counts = view.snapshot.predicate_counts().get(agent, {})
    said, hit = set(words(text)), {belief.predicate for belief in found}

    def relevance(name: str) -> tuple[bool, bool, int, int, str]:
        shared = len(said.intersection(words(f"{name} {schema[name].description}")))
        return name != NOTE, name not in hit, -shared, -counts.get(name, 0), name

    known = schema.declared.keys() | (() if schema.strict else counts.keys() - {"", *schema.aliases})
    names = sorted(known, key=relevance)[:MAX_PREDICATES]
    slots = [name for name in names if name in counts and not schema.holds_many(name)]
    own = [belief for name in slots for belief in view.beliefs(agent, note["subject"], name)]
    newest = islice(newest_first(view.snapshot, agent), MAX_RECENT_RECORDS)
    recent = [view.belief_of(record) for record in newest if record.get("predicate") != NOTE]
    beliefs = [b for b in dict.fromkeys([*found, *own, *recent]) if b and _may_show(b, note)]
    subjects = dict.fromkeys([note["subject"], *(belief.subject for belief in beliefs)])
    predicates = [schema[name] for name in sorted(names)]
    return Context(predicates, list(subjects)[:MAX_SUBJECTS], beliefs[:MAX_BELIEFS])


def _may_show(belief: Belief, note: Record) -> bool:
    text = value_text(belief.value)
    if belief.status != ACTIVE or belief.agent != agent_of(note) or len(text) > MAX_VALUE_CHARS:
        return False
    # A credential that was let into the store is not thereby let out of it.
    return value_key(belief.value) != value_key(note["value"]) and not find_secret(f"{belief.subject} {text}")
