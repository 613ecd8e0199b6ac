"""From a write to the blocks of a segment that hold its records."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf
from weakref import WeakKeyDictionary

from pail.format.segment import terms
from pail.format.segment.reader import Segment
from pail.format.writes import is_step, write_us

# The postings of each open segment that was written without them.
_worked_out: WeakKeyDictionary[Segment, dict[int, list[tuple[float, int]]]] = WeakKeyDictionary()


class WriteIndex:
    """A segment from an earlier release has no postings for writes, so it is read once to work them out."""

    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.agents = ["", *segment.summary]

    def postings(self, term: int, low: float = -inf, high: float = inf) -> Iterator[tuple[float, int]]:
        """The order and the block of each, from the highest order down."""
        segment = self.segment
        if segment.has_write_terms:
            return segment.postings(term, low, high, descending=True)
        if segment not in _worked_out:
            by_term: dict[int, list[tuple[float, int]]] = {}
            for number, lines in enumerate(segment.stream(range(segment.blocks))):
                for each, order in terms.write_postings([record for _, _, record in segment.parse(lines)]):
                    by_term.setdefault(each, []).append((order, number))
            _worked_out[segment] = {each: sorted(found) for each, found in by_term.items()}
        found = _worked_out[segment].get(term, [])
        return reversed(found[bisect_left(found, (low,)) : bisect_right(found, (high, inf))])

    def blocks(self, write: str, agents: Iterable[str]) -> set[int]:
        """Those that may have records of this write in the log of one of the agents."""
        time, steps = float(write_us(write)), is_step(write)
        return {n for agent in agents for _, n in self.postings(terms.log_term(agent, steps=steps), time, time)}

    def blocks_with_copies(self, write: str) -> set[int]:
        return {number for _, number in self.postings(terms.copies_term(write))}

    def counts(self, write: str, blocks: Iterable[int]) -> dict[int, int]:
        """How many records of the write each of its blocks has. Terms collide, so this may rarely be too many."""
        several = {number: int(count) for count, number in self.postings(terms.count_term(write))}
        return {number: several.get(number, 1) for number in blocks}

    def undone_blocks(self, undone: Iterable[str]) -> tuple[list[int], list[list[int]]]:
        """The blocks that may have records which do not count, and the runs of those that have no others."""
        segment = self.segment
        gone = Counter({number: int(count) for count, number in self.postings(terms.count_term(""))})
        touched = set(gone)
        for write in undone:
            blocks = self.blocks(write, self.agents)
            touched |= blocks | self.blocks_with_copies(write)
            # A lone record has no count, and its posting may be that of another write in the same microsecond.
            gone.update({number: count for number, count in self.counts(write, blocks).items() if count > 1})
        dead = [n for n in sorted(gone) if gone[n] == segment.first_ordinal(n + 1) - segment.first_ordinal(n)]
        runs = (list(run) for _, run in groupby(enumerate(dead), key=lambda each: each[1] - each[0]))
        return sorted(touched), [[run[0][1], run[-1][1]] for run in runs]
