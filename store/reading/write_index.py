"""From a write to the blocks of a segment that hold its records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf

from pail.format.segment import terms
from pail.format.segment.reader import Segment
from pail.format.writes import is_step, write_us


class WriteIndex:
    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.agents = ["", *segment.summary]

    def postings(self, term: int, low: float = -inf, high: float = inf) -> Iterator[tuple[float, int]]:
        """The order and the block of each, from the highest order down."""
        return self.segment.postings(term, low, high, descending=True)

    def blocks(self, write: str, agents: Iterable[str]) -> set[int]:
        """Those that may have records of this write in the log of one of the agents."""
        time, steps = float(write_us(write)), is_step(write)
        return {n for agent in agents for _, n in self.postings(terms.log_term(agent, steps=steps), time, time)}

    def counts(self, write: str, blocks: Iterable[int]) -> dict[int, int]:
        """How many records of the write each of its blocks has. Terms collide, so this may rarely be too many."""
        several = {number: int(count) for count, number in self.postings(terms.count_term(write))}
        return {number: several.get(number, 1) for number in blocks}

    def filled_by(self, writes: Iterable[str]) -> list[range]:
        """The runs of blocks that hold nothing but records of these writes."""
        segment, gone = self.segment, Counter[int]()
        # A lone record has no count, so only writes with several records in a block are looked at.
        for write in (write for write in writes if next(self.postings(terms.count_term(write)), None)):
            counts = self.counts(write, self.blocks(write, self.agents))
            gone.update({number: count for number, count in counts.items() if count > 1})
        full = [n for n in sorted(gone) if gone[n] == segment.first_ordinal(n + 1) - segment.first_ordinal(n)]
        runs = (list(run) for _, run in groupby(enumerate(full), key=lambda each: each[1] - each[0]))
        return [range(run[0][1], run[-1][1] + 1) for run in runs]
