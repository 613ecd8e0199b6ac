"""How likely it is that a later assertion updates an earlier one, where at least one of them is a note.

The answer is in log odds: 0 is an even chance. It is a sum of signs, whose weights were fitted by logistic regression
and rounded. docs/search.md says on what.
"""

from heapq import nlargest
from itertools import product
from math import inf
from typing import NamedTuple

from pail.format.records import fold_order, observed
from pail.format.times import to_seconds
from pail.store.search.neighbours import Neighbours
from pail.store.search.sentence_pair import SentencePair
from pail.store.search.wording import Sentence, Wording

RULED_OUT = -inf
RESTATED = 3.0
# One more of a kind, such as another hobby. It is no update, but may as well come first.
ADDED = -2.5
SENTENCE_PAIRS = 3
CROWD = 4
LEAST_LIKENESS = 0.1
TOGETHER_S = 2


class Verdict(NamedTuple):
    odds: float
    sentence: Sentence | None = None  # The one of the older assertion that is updated.


def judge(older: Wording, newer: Wording, neighbours: Neighbours, least: float) -> Verdict:
    """By the sentences that are most alike. Odds below `least` may be too high, since they are not worked out."""
    every = product(older.sentences, newer.sentences)
    closest = nlargest(SENTENCE_PAIRS, every, key=lambda each: neighbours.overlap(each[0].content, each[1].content))
    verdicts = [Verdict(RULED_OUT)]
    for rank, (was, says) in enumerate(closest):
        if rank and was.content.isdisjoint(says.content):
            break
        pair = SentencePair(older, was, newer, says)
        if pair.is_ruled_out:
            odds = ADDED if pair.is_another_of_a_kind else RULED_OUT
        elif pair.is_restated:
            odds = RESTATED
        else:
            odds = _by_likeness(pair, neighbours) + _by_wording(pair, neighbours)
            # The surroundings cost a search, and can only lower the odds.
            odds += _by_surroundings(older, newer, neighbours) if odds >= least else 0
        verdicts.append(Verdict(odds, was))
    return max(verdicts, key=lambda verdict: verdict.odds)


def _by_likeness(pair: SentencePair, neighbours: Neighbours) -> float:
    whole = neighbours.compare(pair.older, pair.newer)
    in_sentence = neighbours.overlap(pair.was.content, pair.says.content)
    if whole.similarity is None:
        return -2.8 + 7.5 * whole.overlap + 1.5 * in_sentence
    return -2.0 + 3.0 * whole.similarity + 2.8 * whole.overlap + 2.3 * in_sentence


def _by_wording(pair: SentencePair, neighbours: Neighbours) -> float:
    older, newer, was, says = pair.older, pair.newer, pair.was, pair.says
    is_long = older.is_long and newer.is_long
    change = says.tells_of_change
    attributes = set() if is_long else was.attributes.keys() & says.attributes.keys()
    names = pair.shared & (was.leading_name | says.leading_name | was.names | says.names)
    in_one_thread = "thread" in older.record and older.record["thread"] == newer.record.get("thread")
    seconds_apart = to_seconds(observed(newer.record)) - to_seconds(observed(older.record))
    signs = (
        (1.5, change),
        (1.5, change and not says.content.isdisjoint(was.names - was.topic)),  # It names the old value.
        (0.9, not change and any(sentence.tells_of_change for sentence in newer.sentences)),
        (0.8, not change and says.tells_news),
        (-0.6, not change and was.tells_of_change),
        (-0.7, not change and was.is_one_of_many),
        (-0.8, says.adds),
        (0.4, pair.has_other_value),
        (3.0, pair.has_other_value * neighbours.overlap(was.content, says.content)),
        (0.5, bool(was.topic) and not pair.lost),
        (0.6, bool(was.topic) and not pair.lost and not pair.gained),
        (-1.1, bool(pair.lost and pair.gained)),
        (-0.7, bool(pair.lost or pair.gained) and pair.is_parallel),
        (-0.5, bool(pair.shared) and pair.shared <= was.topic | says.topic),
        (-0.6, bool(names) and pair.shared == names and not attributes),
        (-0.8, bool(names) and pair.shared == names and not (attributes or change or pair.has_other_value)),
        (1.3, bool(attributes)),
        (1.5, any(was.attributes[one] and says.attributes[one] - was.attributes[one] for one in attributes)),
        (-1.0, not is_long and not attributes and bool(was.attributes or says.attributes)),
        (-0.6, not is_long and not attributes and bool(was.attributes and says.attributes)),
        (-0.5, is_long),
        (-1.0, in_one_thread and (is_long or seconds_apart < TOGETHER_S)),  # One conversation, or one imported file.
    )
    return sum(weight * sign for weight, sign in signs)


def _by_surroundings(older: Wording, newer: Wording, neighbours: Neighbours) -> float:
    """Likeness means less where much is alike, and the newer more likely updates the note that it is most like."""
    around_older = [other for other in neighbours.of(older) if other.wording is not newer]
    around_newer = [other for other in neighbours.of(newer) if other.wording is not older]
    crowd = sum(
        likeness
        for around in (around_older, around_newer)
        for likeness in [*(max(LEAST_LIKENESS, other.likeness) for other in around), *[LEAST_LIKENESS] * CROWD][:CROWD]
    ) / (2 * CROWD)
    earlier = (other.likeness for other in around_newer if fold_order(other.wording.record) < fold_order(newer.record))
    behind = max(earlier, default=0.0) - neighbours.compare(older, newer).likeness
    return -9.3 * (crowd - LEAST_LIKENESS) - (0.6 + 3.0 * behind if behind > 0 else 0.0)
