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
USUAL_RANK = 4  # What comes at this place, among hits or neighbours, shows how good a chance match is in this store.
STANDING_OUT = 0.5  # A hit that is this far above the usual score counts as the best.
QUESTION_SHARE = 0.25  # Nearness is likeness to the hit, and this share of the likeness to the question.
MIN_NEARNESS = 0.105  # To a model, few texts are wholly unlike.
# Closeness is likeness less what chance would give. That is a multiple of the usual neighbour's likeness, or else a
# share of the later note's crowding: one that is very like some others is more likely about their matter.
CROWDING_SHARE = 0.7
# Each pair of limits is for the best hit, which the reader will act on, and for a line that answers nothing.
TIMES_USUAL = 0.6, 2.0
MIN_CLOSENESS = -0.07, 0.06
MIN_CLOSENESS_BY_WORDS = 0.04, 0.2
SURE_CLOSENESS, MAX_GAP = 0.12, 0.07  # One that is not sure is shown only if it is nearly the closest.
LEFT_SHARE = 0.5  # Of a whole note's likeness, for what is left of it.
REPEAT_LIKENESS = 0.58  # One that is this alike, and answers nearly as well, says the same thing anew.
NEARLY = 0.9
# The later one goes first if it has these shares of the older's score, and of the older's lead over the usual score.
FIRST_SHARE, FIRST_LEAD_SHARE = 0.65, 0.4
FIRST_LIKENESS = 0.4  # Times the usual score: where many answer about as well, the two must be the more alike.


def _by_closeness(
    likeness: Likeness, near: Iterable[tuple[float, Record]], sure: Sequence[Record], usual: float, weight: float
) -> list[tuple[float, Record]]:
    """Of records with their likeness, those that are close enough, with their closeness. The closest first."""
    floors = MIN_CLOSENESS if likeness.has_meanings else MIN_CLOSENESS_BY_WORDS
    floor, times = (worst + weight * (best - worst) for best, worst in (floors, TIMES_USUAL))
    rated = []
    for alike, record in near:
        closeness = alike - max(times * usual, CROWDING_SHARE * likeness.crowding(record))
        rated.append((max(closeness, SURE_CLOSENESS) if record in sure else closeness, record))
    return sorted((each for each in rated if each[0] >= floor), key=lambda each: each[0], reverse=True)


class LaterBeliefs:
    """`scores` says by record id how well each answers the question, from 0 to 1. It is empty if none was asked."""

    def __init__(self, view: View, likeness_for: Callable[[str], Likeness], scores: Mapping[str, float]) -> None:
        self._view, self._likeness_for, self._scores = view, likeness_for, scores
        self._usual_score = min(nlargest(USUAL_RANK, scores.values())) if len(scores) >= USUAL_RANK else 0
        self._is_asked = bool(scores)
        self._found: dict[object, list[Belief]] = {}

    def of(self, older: Belief, weight: float = 0) -> list[Belief]:
        """Sets its `later` and its `newer` too.

        The more `weight` a reader gives it, from 0 to 1, the weaker the matches that come. A hit's score gives it some.
        """
        if older.derived or older.status != ACTIVE or older.predicate in pairs.LINKS:
            return []
        newer = pairs.known_newer(self._view, older)
        if older.identity not in self._found:
            self._found[older.identity] = [copy(newer)] if newer else self._closest(older, weight)
        older.newer, older.later = newer.id if newer else None, [belief.id for belief in self._found[older.identity]]
        return self._found[older.identity]

    def _closest(self, older: Belief, weight: float) -> list[Belief]:
        view, own = self._view, pairs.last_statement(older)
        if not pairs.may_have_pairs(view, older.agent):
            return []
        close, is_repeated = self._close_records(self._likeness_for(older.agent), own, weight)
        settled = pairs.verdicts(view, older) if close else {}
        found = {later.id: copy(later) for later in pairs.open_corrections(view, older)[-MAX_LATER:]}
        met = list[float]()  # Settled ones too, so that a verdict does not make way for ever weaker matches.
        for closeness, record in close:
            is_doubtful = met and (len(met) >= MAX_LATER or closeness < met[0] - MAX_GAP)
            if len(found) >= (1 if is_repeated else MAX_LATER) or (is_doubtful and closeness < SURE_CLOSENESS):
                break
            later = None if view.is_left_behind(record) else view.holding_in_place_of(record)
            if not later or later.id in found or not pairs.is_later(pairs.last_statement(later), own):
                continue
            if later.ended_parts and not self._is_still_close(own, record, later):
                continue
            met.append(closeness)
            is_settled = pairs.BOTH in (settled.get(record["id"]), pairs.verdict_on(view, older, later, settled))
            if not is_settled and not pairs.has_corrected(view, older, later):
                found[later.id] = copy(later)
        return list(found.values())

    def _is_still_close(self, own: Record, record: Record, left: Belief) -> bool:
        """It may be the part of a note that has ended which was on the same matter."""
        between = self._likeness_for(left.agent).between
        return between(own, pairs.last_statement(left)) >= LEFT_SHARE * between(own, record)

    def _close_records(
        self, likeness: Likeness, own: Record, weight: float
    ) -> tuple[Iterable[tuple[float, Record]], bool]:
        """The best first, and whether they are repeats, of which the last is the best."""
        score = self._scores.get(own["id"], 0)
        weight = min(1, max(weight, (score - self._usual_score) / STANDING_OUT))
        around = likeness.nearest(own, count := NEIGHBOURS if weight else FEW_NEIGHBOURS)

        def nearness(alike: float, other: Record) -> float:
            return alike + QUESTION_SHARE * (likeness.to_question(other) or 0) * self._is_asked

        nearest = max((nearness(*each) for each in around), default=0)

        def may_follow(other: Record) -> bool:
            return pairs.is_later(other, own) and pairs.may_follow(self._view, own, other)

        def repeats(alike: float, other: Record) -> bool:
            is_as_good = self._scores.get(other["id"], score) >= NEARLY * score
            return alike >= REPEAT_LIKENESS and is_as_good and nearness(alike, other) >= NEARLY * nearest

        if len(series := [other for _, other in around if self._is_series(likeness, own, other)]) > MAX_LATER:
            more = filter(may_follow, likeness.more_like([own, *series]))
            return ((1.0, other) for other in more if self._is_series(likeness, own, other)), True
        if len(around) == count and repeats(*around[-1]):  # There may be hundreds more.
            more = filter(may_follow, likeness.more_like([own, *(other for _, other in around)]))
            return ((alike, r) for r in more if repeats(alike := likeness.between(own, r), r)), True
        later = [each for each in around if may_follow(each[1])]
        same = [other for alike, other in later if repeats(alike, other)]
        if len(same) > MAX_LATER:
            return ((1.0, other) for other in sorted(same, key=fold_order, reverse=True)), True
        least = MIN_NEARNESS if likeness.has_meanings and self._is_asked else 0
        near = [each for each in later if nearness(*each) >= least]
        usual = around[USUAL_RANK][0] if len(around) > USUAL_RANK else 0
        return _by_closeness(likeness, near, same, usual, weight), False

    def _is_series(self, likeness: Likeness, own: Record, other: Record) -> bool:
        """As daily readings or the values of one setting are, if there is a question and it singles out none."""
        is_one_of_many = self._is_asked and NEARLY * self._scores.get(own["id"], 0) <= self._usual_score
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
