"""One hop over a link: a hit on `Ana works_at Acme` brings in what the question asks about Acme, or about Ana."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy

from pail.format.beliefs import Belief
from pail.format.records import DEFAULT_SUBJECT
from pail.format.values import text_key, value_text
from pail.store.indexes import words
from pail.store.search.documents import Corpus
from pail.store.search.keywords import SAME_AS, Keywords, Word

LINKS_LOOKED_AT, MAX_FOLLOWED, FACTS_PER_LINK = 6, 4, 3
# A link that has less than this share of the best score is not what the question is about.
MIN_LINK_SHARE = 0.5
# What the best linked fact gets: of the best score if the question leads through the link, or else of the link's.
THROUGH_SHARE, BESIDE_SHARE = 0.99, 0.7
MIN_FIT = 0.6  # Of the best among that subject's facts.

# Takes a question and a subject, and gives that subject's best beliefs.
Search = Callable[[str, str], list[Belief]]

_LEADS_ON = r"\w['’]s \w|\b(?:my|our|of|whose)\b|\w (?:who|that|which|where)\b"
_ASKS_PLACE_OR_TIME = r"\W*(?:where|when)(?: is| are| was| were|['’]s)\b"


def linked(
    corpus: Corpus, hits: Sequence[Belief], question: str, keywords: Keywords, search: Search
) -> Iterator[Belief]:
    """Each has its score, on the scale of the `hits`, which are in order."""
    best, followed = (hits[0].score or 0) if hits else 0, set[str]()
    for link in hits[:LINKS_LOOKED_AT]:
        is_link = corpus.view.schema[link.predicate].type == "ref" and link.predicate != SAME_AS
        if not is_link or (link.score or 0) < MIN_LINK_SHARE * best or len(followed) == MAX_FOLLOWED:
            continue
        ends = [link.subject, value_text(link.value)]
        named = [
            end
            for end in ends
            if keywords.names(words.stems(end)) or (end == DEFAULT_SUBJECT and keywords.is_first_person)
        ]
        if len(named) != 1:
            continue
        other = ends[1 - ends.index(named[0])]
        own = set(words.stems(named[0]))
        rest = [w for w in keywords.words if link.predicate not in w.predicates and own.isdisjoint(w.forms)]
        is_worded = any(link.predicate in word.predicates for word in keywords.words)
        is_through = is_worded and re.search(_LEADS_ON, question.lower()) is not None
        asks_more = rest or (is_through and re.match(_ASKS_PLACE_OR_TIME, question.lower()))
        if not asks_more or text_key(other) in followed or not corpus.has_subject(other):
            continue
        followed.add(text_key(other))
        asked = " ".join([*re.findall(r"^\W*((?:where|when) )", question.lower()), other, *(w.plain for w in rest)])
        facts = [fact for fact in search(asked, other) if fact.id != link.id]
        # Where the question leads through the link, the answer is there even if it is in other words.
        fitting = [fact for fact in facts if _has_a_word(fact, rest)] or (facts if is_through else [])
        yield from _scored(
            fitting[:FACTS_PER_LINK], THROUGH_SHARE * best if is_through else BESIDE_SHARE * (link.score or 0)
        )


def _scored(facts: Sequence[Belief], top: float) -> Iterator[Belief]:
    for fact in facts:
        if (fit := (fact.score or 0) / (facts[0].score or 1)) >= MIN_FIT:
            fact = copy(fact)
            fact.score = round(top * fit, 4)
            yield fact


def _has_a_word(fact: Belief, asked: Sequence[Word]) -> bool:
    stems = set(words.stems(value_text(fact.value)))
    return any(fact.predicate in word.predicates or not stems.isdisjoint(word.forms) for word in asked)
