"""How well a document answers a query, from 0 to 1. docs/search.md gives the reason for each part."""

import re
from collections.abc import Sequence
from math import log, log10

from pail.format.records import NOTE, observed
from pail.format.values import text_key
from pail.store.indexes import words
from pail.store.search.asked_time import When
from pail.store.search.documents import Document, Place
from pail.store.search.keywords import SAME_AS, Keywords, Word
from pail.store.search.standing import with_standing

# BM25, with a fixed usual length: a store's own average would mix short facts with long notes.
SATURATION = 1.0
LENGTH_EFFECT = 0.5
USUAL_WORDS = 30
MAX_LENGTH_PENALTY = 8.0
FEW_HOLDERS = 2  # A word that so few documents hold counts in full, however long they are.
# What a word counts for when it is not in the document itself.
IN_SUBJECT = 0.5
IN_SUBJECT_ALONE = 0.2  # If the document has no other word of the query.
IN_PREVIOUS = (0.25, 0.15)
IN_NEXT = (0.2, 0.08)
IN_QUESTION = 0.6  # The previous note, if it asks something.

MEANING_SHARE = 0.4
# A note is drawn this far towards the best match of its thread, or if it has none, of its day.
THREAD_SHARE, DAY_SHARE = 0.3, 0.15
SUBJECT_LIFT = 0.4
DATE_LIFT = 1.0
OF_THE_TIME = 0.1  # What a document of the time that is asked about has without a word.
NOTES_FIRST = 0.9  # A fact says less of what happened.
HELD_THEN = 0.5  # A fact whose predicate is asked for: above all that a year had, and below what a week had.
WHEN_LIFT = 0.3
IDENTIFIER_LIFT = 0.5
ALIAS_PENALTY = 0.5
# A fact with this share of the score of the note that it was taken from is the better answer of the two.
FACT_BEFORE_NOTE = 0.5

# Without a keyword a document needs this similarity, and more in a large store, where chance matches are better.
SIMILARITY_FLOOR = 0.24
FLOOR_PER_DECADE = 0.02
# Nothing is returned unless some document is above that floor, or has this share of the query's weight.
MIN_COVERAGE = 0.1
FOREIGN_FLOOR = 0.6  # An English model finds any two sentences of another language somewhat alike.
UNHELD_PAIR = 0.4  # In a script without spaces, most pairs of characters that nothing holds are no word.

_TIME_WORDS = frozenset(
    {"yesterday", "today", "tonight", "tomorrow", "ago", "last", "next", "recent", "week", "weekend", "month", "year"}
)


class Ranking:
    def __init__(
        self,
        query: str,
        keywords: Keywords,
        when: When,
        *,
        by_keyword: bool,
        by_meaning: bool,
        knows_only_english: bool,
    ) -> None:
        self._keywords = keywords
        self.by_keyword = by_keyword
        self._meaning_share = 0.0 if not by_meaning else MEANING_SHARE if by_keyword else 1.0
        self.similarity_floor = SIMILARITY_FLOOR + FLOOR_PER_DECADE * max(0.0, log10(keywords.documents + 1) - 1)
        if knows_only_english and not keywords.language.is_english:
            self.similarity_floor = FOREIGN_FLOOR
        self._weights = [word.weight for word in keywords.words]
        self._when = when
        self._needed = [self._need_for(word) for word in keywords.words]
        self._asks_when = re.match(r"\W*(when|how long|what (date|day|month|year))\b", query.lower()) is not None
        self._own: dict[Place, list[float]] = {}

    def _need_for(self, word: Word) -> float:
        """Its weight in the share of the query that a document has."""
        return word.weight * (UNHELD_PAIR if not word.holders and words.is_unspaced(word.plain) else 1)

    def _counts(self, document: Document) -> list[float]:
        """How often the document has each word, less for a long one."""
        counts = self._own.get(document.place)
        if counts is None:
            length = max(1.0, len(document.stems) / USUAL_WORDS)
            penalty = min(MAX_LENGTH_PENALTY, 1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
            held = zip(self._keywords.words, self._keywords.counts(document), strict=True)
            counts = [count if word.holders <= FEW_HOLDERS else count / penalty for word, count in held]
            self._own[document.place] = counts
        return counts

    def _bm25(self, document: Document, neighbours: Sequence[tuple[float, Document]]) -> float:
        counts = self._counts(document)
        for share, neighbour in neighbours:
            counts = [count + share * other for count, other in zip(counts, self._counts(neighbour), strict=True)]
        named = self._keywords.subject_counts(document)
        share = IN_SUBJECT if any(counts) or all(named) else IN_SUBJECT_ALONE
        counts = [count + share * other for count, other in zip(counts, named, strict=True)]
        return sum(weight * count / (count + SATURATION) for weight, count in zip(self._weights, counts, strict=True))

    def keyword_score(self, document: Document) -> float:
        return self._bm25(document, ())

    def _fused(self, keyword: Sequence[float], meaning: Sequence[float]) -> list[float]:
        # Against the best match, but never against less than half of the query's words would score.
        best_keyword = max([*keyword, sum(self._weights) / (1 + SATURATION) / 2]) or 1.0
        best_meaning = max([*meaning, 0.5])
        share = self._meaning_share
        return [
            (1 - share) * k / best_keyword + share * (max(0.0, m) / best_meaning) ** 2
            for k, m in zip(keyword, meaning, strict=True)
        ]

    def own_scores(self, documents: Sequence[Document]) -> list[float]:
        """Without help from the thread."""
        fused = self._fused([self.keyword_score(d) for d in documents], [d.similarity or 0.0 for d in documents])
        return [score * self._lift(document) for score, document in zip(fused, documents, strict=True)]

    def scores(self, documents: Sequence[Document]) -> list[float]:
        """Zero for a document that is not to be returned."""
        if self._when.is_all_asked:
            return [self._for_its_time(document) for document in documents]
        if not self._weights:
            return [1 / (1 + log(len(document.text))) for document in documents]
        if not any(map(self._is_convincing, documents)):
            return [0.0] * len(documents)
        around = [_neighbours(document) for document in documents]
        keyword = [self._bm25(d, near) if self.by_keyword else 0.0 for d, near in zip(documents, around, strict=True)]
        meaning = [_similarity(d, near) for d, near in zip(documents, around, strict=True)]
        fused = self._fused(keyword, meaning)
        best_in_group: dict[object, float] = {}
        groups = list(map(_group, documents))
        for (group, _), score in zip(groups, fused, strict=True):
            best_in_group[group] = max(score, best_in_group.get(group, 0.0))
        most_lift = (1 + SUBJECT_LIFT) * (1 + DATE_LIFT * bool(self._when)) * (1 + WHEN_LIFT * self._asks_when)
        most_lift *= 1 + IDENTIFIER_LIFT * bool(self._keywords.identifiers)
        scores = []
        for document, (group, share), score, by_word, by_sense in zip(
            documents, groups, fused, keyword, meaning, strict=True
        ):
            score += share * (best_in_group[group] - score)
            is_relevant = by_word > 0 or by_sense >= self.similarity_floor
            if self._is_of_the_time(document):
                score, is_relevant = score + OF_THE_TIME * (1 - score), True
            scores.append(score * self._lift(document) / most_lift if is_relevant else 0.0)
        return with_standing(documents, _facts_before_their_notes(documents, scores))

    def _for_its_time(self, document: Document) -> float:
        record, when = document.record, self._when
        # The "work" of "where did I work in 2021?" may be any doing, or works_at, which began long before.
        is_asked = any(word.predicates.get(record["predicate"]) == 1 for word in self._keywords.words)
        held = HELD_THEN if is_asked and any(observed(record) <= end for _, end in when.past_spans) else 0.0
        if not when.is_within(record):
            return held
        return max(held, max(OF_THE_TIME, when.nearness(record)) * (1 if record["predicate"] == NOTE else NOTES_FIRST))

    def _is_of_the_time(self, document: Document) -> bool:
        return self._when.needs_no_word and self._when.is_within(document.record)

    def _is_convincing(self, document: Document) -> bool:
        if (document.similarity or 0.0) >= self.similarity_floor or self._is_of_the_time(document):
            return True
        found = zip(self._needed, self._counts(document), self._keywords.subject_counts(document), strict=True)
        held = sum(weight for weight, count, named in found if count or named)
        return self.by_keyword and held >= MIN_COVERAGE * sum(self._needed)

    def _lift(self, document: Document) -> float:
        record, keywords = document.record, self._keywords
        lift = 1.0
        if keywords.is_about_named(document) or (document.subject_stems == ["user"] and keywords.is_first_person):
            lift *= 1 + SUBJECT_LIFT
        if keywords.aliases and record["predicate"] == SAME_AS:
            lift *= 1 - ALIAS_PENALTY  # It has both names, though the query had one.
        if self._when:
            lift *= 1 + DATE_LIFT * self._when.nearness(record)
        if keywords.identifiers:
            text = text_key(f"{record['subject']} {record['predicate']} {document.text}")
            whole = sum(
                bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
                for name in keywords.identifiers
                if name in text
            )
            lift *= 1 + IDENTIFIER_LIFT * whole / len(keywords.identifiers)
        if self._asks_when and (record["predicate"] != NOTE or not _TIME_WORDS.isdisjoint(document.stems)):
            lift *= 1 + WHEN_LIFT
        return lift


def _facts_before_their_notes(documents: Sequence[Document], scores: list[float]) -> list[float]:
    best_fact: dict[str, int] = {}
    for index in sorted(range(len(documents)), key=scores.__getitem__):
        if "evidence" in documents[index].record:
            best_fact[documents[index].record["evidence"]["id"]] = index
    for note, document in enumerate(documents if best_fact else ()):
        fact = best_fact.get(document.record["id"])
        if fact is not None and FACT_BEFORE_NOTE * scores[note] <= scores[fact] <= scores[note]:
            scores[fact], scores[note] = scores[note], 0.99 * scores[note]
    return scores


def _group(document: Document) -> tuple[object, float]:
    record = document.record
    if "thread" in record:
        return (record["thread"], *document.headings), THREAD_SHARE
    if record["predicate"] == NOTE:
        return (record["subject"], observed(record)[:10]), DAY_SHARE
    return None, 0.0


def _neighbours(document: Document) -> list[tuple[float, Document]]:
    near: list[tuple[float, Document]] = []
    other = document.previous
    for share in IN_PREVIOUS:
        if other:
            near.append((IN_QUESTION if not near and "?" in other.text else share, other))
            other = other.previous
    other = document.next
    for share in IN_NEXT:
        if other:
            near.append((share, other))
            other = other.next
    return near


def _similarity(document: Document, neighbours: Sequence[tuple[float, Document]]) -> float:
    own = document.similarity or 0.0
    return own + max(
        (share * ((other.similarity or 0.0) - own) for share, other in neighbours if (other.similarity or 0.0) > own),
        default=0.0,
    )
