"""The later beliefs on the same matter as a hit. They are shown with it, and the reader decides which holds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from heapq import nlargest

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import Record, fold_order
from pail.store.reading import pairs
from pail.store.reading.view import View
from pail.store.search.likeness import Likeness

MAX_LATER = 2
MAX_GROUP = 6
NEIGHBOURS, FEW_NEIGHBOURS = 16, 6  # A hit that does not stand out brings only one of its very nearest.
# Closeness is likeness to the hit, plus a share of the likeness to the question, less a share of the crowding: a note
# that is very like some others is more likely about their matter.
QUESTION_SHARE, CROWDING_SHARE = 0.25, 0.7
# Each pair of limits is for the best hit, which the reader will act on, and for a line that answers nothing.
MIN_CLOSENESS = 0.14, 0.45
MIN_CLOSENESS_BY_WORDS = 0.18, 0.45  # Without a model, "the" and "is" make any two short notes a little alike.
MIN_LEAD = -0.1, 0.45  # Over the record at USUAL_RANK, which shows how close a chance match is in this store.
USUAL_RANK = 4
STANDING_OUT = 0.5  # A hit that is this far above the usual score counts as the best.
SECOND_SHARE = 0.65  # Of the closest one's closeness.
LEFT_SHARE = 0.5  # Of a whole note's likeness, for what is left of it.
# One that is this alike and has this share of the score says the same thing anew.
REPEAT_LIKENESS, REPEAT_SCORE_SHARE = 0.58, 0.97
NEARLY = 0.9
# The later one goes first if it has these shares of the older's score, and of the older's lead over the usual score.
FIRST_SHARE, FIRST_LEAD_SHARE = 0.65, 0.4
FIRST_LIKENESS = 0.55  # Times the usual score: where many answer about as well, the two must be the more alike.


def _closeness(likeness: Likeness, alike: float, record: Record) -> float:
    return alike + QUESTION_SHARE * (likeness.to_question(record) or 0)


def _by_closeness(
    likeness: Likeness, around: Sequence[tuple[float, Record]], relevance: float
) -> list[tuple[float, float, Record]]:
    """Each after its closeness and its likeness. Crowding decides among weak matches, which only a good hit has."""
    crowding = [relevance and relevance * likeness.crowding(record) for _, record in around]
    usual = sum(crowding) / max(1, len(crowding))
    rated = (
        (_closeness(likeness, alike, record) - CROWDING_SHARE * (own - usual), alike, record)
        for (alike, record), own in zip(around, crowding, strict=True)
    )
    return sorted(rated, key=lambda each: each[0], reverse=True)


class LaterBeliefs:
    """`scores` says by record id how well each answers the question, from 0 to 1."""

    def __init__(self, view: View, likeness_for: Callable[[str], Likeness], scores: Mapping[str, float]) -> None:
        self._view, self._likeness_for, self._scores = view, likeness_for, scores
        self._usual_score = min(nlargest(USUAL_RANK, scores.values())) if len(scores) >= USUAL_RANK else 0
        self._found: dict[object, list[Belief]] = {}

    def of(self, older: Belief) -> list[Belief]:
        """Sets its `later` and its `newer` too."""
        if older.derived or older.status != ACTIVE or older.predicate in pairs.LINKS:
            return []
        newer = pairs.known_newer(self._view, older)
        if older.identity not in self._found:
            self._found[older.identity] = [copy(newer)] if newer else self._closest(older)
        older.newer, older.later = newer.id if newer else None, [belief.id for belief in self._found[older.identity]]
        return self._found[older.identity]

    def _closest(self, older: Belief) -> list[Belief]:
        view, own = self._view, pairs.last_statement(older)
        if not pairs.may_have_pairs(view, older.agent):
            return []
        close, is_repeated = self._close_records(self._likeness_for(older.agent), own)
        settled = pairs.verdicts(view, older) if close else {}
        found: dict[str, tuple[float, Belief]] = {}
        for closeness, record in close:
            if found and closeness < SECOND_SHARE * max(best for best, _ in found.values()):
                break
            later = view.holding(record)
            if later and later.ended_parts and not self._is_still_close(own, record, later):
                continue
            if later and pairs.has_corrected(view, older, later):
                continue
            if later and later.identity != older.identity and settled.keys().isdisjoint(r["id"] for r in later.records):
                found.setdefault(later.id, (closeness, copy(later)))
                if is_repeated:
                    break
        return [belief for _, belief in found.values()][:MAX_LATER]

    def _is_still_close(self, own: Record, record: Record, left: Belief) -> bool:
        """It may be the part of a note that has ended which was on the same matter."""
        between = self._likeness_for(left.agent).between
        return between(own, pairs.last_statement(left)) >= LEFT_SHARE * between(own, record)

    def _close_records(self, likeness: Likeness, own: Record) -> tuple[Iterable[tuple[float, Record]], bool]:
        """The best first, and whether they are repeats, of which the last is the best."""
        score = self._scores.get(own["id"], 0)
        relevance = min(1, max(0, score - self._usual_score) / STANDING_OUT)  # How far it stands out among the hits.
        around = likeness.nearest(own, count := NEIGHBOURS if relevance else FEW_NEIGHBOURS)
        nearest = max((_closeness(likeness, *each) for each in around), default=0)

        def may_follow(other: Record) -> bool:
            return pairs.is_later(other, own) and pairs.may_follow(self._view, own, other)

        def repeats(alike: float, other: Record) -> bool:
            is_as_good = self._scores.get(other["id"], score) >= REPEAT_SCORE_SHARE * score
            return alike >= REPEAT_LIKENESS and is_as_good and _closeness(likeness, alike, other) >= NEARLY * nearest

        if len(series := [other for _, other in around if self._is_series(likeness, own, other)]) > MAX_LATER:
            more = filter(may_follow, likeness.more_like([own, *series]))
            return ((1.0, other) for other in more if self._is_series(likeness, own, other)), True
        if len(around) == count and repeats(*around[-1]):  # There may be hundreds more.
            more = filter(may_follow, likeness.more_like([own, *(other for _, other in around)]))
            return ((alike, r) for r in more if repeats(alike := likeness.between(own, r), r)), True
        rated = _by_closeness(likeness, around, relevance)
        later = [each for each in rated if may_follow(each[2])]
        same = [(closeness, r) for closeness, alike, r in later if repeats(alike, r)]
        if len(same) > MAX_LATER:
            return sorted(same, key=lambda each: fold_order(each[1]), reverse=True), True
        usual = rated[USUAL_RANK][0] if len(rated) > USUAL_RANK else 0
        floors = MIN_CLOSENESS if likeness.has_meanings else MIN_CLOSENESS_BY_WORDS
        floor, lead = (best + (1 - relevance) * (worst - best) for best, worst in (floors, MIN_LEAD))
        least = max(floor, usual + lead)
        return [(closeness, r) for closeness, _, r in later if closeness >= least or (closeness, r) in same], False

    def _is_series(self, likeness: Likeness, own: Record, other: Record) -> bool:
        """As daily readings or the values of one setting are, if there is a question and it singles out none."""
        is_one_of_many = bool(self._scores) and NEARLY * self._scores.get(own["id"], 0) <= self._usual_score
        return is_one_of_many and likeness.are_worded_alike(own, other)

    def _goes_first(self, older: Belief, later: Belief) -> bool:
        likeness, statements = (
            self._likeness_for(older.agent),
            (pairs.last_statement(older), pairs.last_statement(later)),
        )
        if later.id == older.newer or self._is_series(likeness, *statements):
            return True
        own, other = (max(self._scores.get(r["id"], 0) for r in belief.records) for belief in (older, later))
        usual = min(self._usual_score, NEARLY * own)
        is_as_good = other >= max(FIRST_SHARE * own, usual + FIRST_LEAD_SHARE * (own - usual))
        return is_as_good and likeness.between(*statements) >= FIRST_LIKENESS * self._usual_score

    def with_later(self, hits: Sequence[Belief], admits: Callable[[Belief], bool], limit: int) -> list[Belief]:
        """Each hit with its later beliefs and theirs, which stand where it stood and have its score."""
        known = {hit.identity: hit for hit in hits}
        placed: dict[object, Belief] = {}

        def group_of(older: Belief, group: set[object]) -> list[Belief]:
            before, after = list[Belief](), list[Belief]()
            for later in self.of(older) if len(group) < MAX_GROUP else ():
                if shown := placed.get(later.identity) or known.get(later.identity):
                    shown.follows = True
                later.follows = True
                if later.identity not in placed and later.identity not in group and admits(later):
                    group.add(later.identity)
                    side = before if self._goes_first(older, later) else after
                    side += group_of(known.get(later.identity) or later, group)
            return [*before, older, *after]

        for hit in hits:
            if hit.identity not in placed and len(placed) < limit:
                score = hit.score
                for belief in group_of(hit, {hit.identity}):
                    placed[belief.identity], belief.score = belief, score
        return list(placed.values())
