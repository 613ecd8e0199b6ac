"""Finding writes: the newest ones, and the records of one."""

from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from itertools import groupby, islice
from typing import NamedTuple

from pail.format.records import Entry, Record, key_range
from pail.format.segment import terms
from pail.format.writes import STEP_US, agent_mark, is_step, step_id, write_of, write_us
from pail.store.reading.snapshot import Snapshot, merge_entries
from pail.store.reading.write_index import WriteIndex

# So many blocks are read to learn which writes began in one microsecond. It is nearly always one.
MAX_BLOCKS_PER_MOMENT = 8


class Moment(NamedTuple):
    """When one or more writes began."""

    time_us: int
    is_step: bool


class Writes:
    """The writes of a snapshot, undone ones too. Each is given as its parts: its id, or the ids of its steps."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot.with_undone()
        self._indexes = [WriteIndex(segment) for segment in snapshot.segments.values()]
        self.agents = ["", *snapshot.agents()]  # The empty name is for store-wide records.
        self._undos = {write_of(record): record for record in snapshot.effective.undos}
        self._recent: dict[str, list[Record]] = {}
        for _, _, record in snapshot.recent:
            if terms.log_agents(record):
                self._recent.setdefault(write_of(record), []).append(record)

    def moments(self, agents: Sequence[str], since_us: int = 0) -> Iterator[Moment]:
        """Newest first. This reads no block."""

        def posted(index: WriteIndex, agent: str, steps: bool) -> Iterator[Moment]:
            found = index.postings(
                terms.log_term(agent, steps=steps), since_us - since_us % STEP_US if steps else since_us
            )
            return (Moment(int(order), steps) for order, _ in groupby(order for order, _ in found))

        recent = (
            Moment(write_us(write), is_step(write))
            for write, records in self._recent.items()
            if write_us(write) + (STEP_US - 1) * is_step(write) >= since_us
            and any(agent in agents for record in records for agent in terms.log_agents(record))
        )
        runs = (posted(index, agent, steps) for index in self._indexes for agent in agents for steps in (False, True))
        return (moment for moment, _ in groupby(merge(sorted(recent, reverse=True), *runs, reverse=True)))

    def at(self, moment: Moment) -> list[list[str]]:
        if moment.is_step:
            return [self.parts(step_id(moment.time_us))]
        writes = set(self._recent)
        for index in self._indexes:
            found = (
                index.postings(terms.log_term(a, steps=False), moment.time_us, moment.time_us) for a in self.agents
            )
            numbers = sorted({n for each in found for _, n in islice(each, MAX_BLOCKS_PER_MOMENT)})
            writes.update(write_of(record) for _, _, record in index.segment.entries(numbers))
        return [[w] for w in sorted(writes, reverse=True) if not is_step(w) and write_us(w) == moment.time_us]

    def newest_first(self, agent: str | None, since_us: int = 0) -> Iterator[list[str]]:
        """Those in an agent's log, or with None in any."""
        passed: set[str] = set()
        for moment in self.moments(self.agents if agent is None else ["", agent], since_us):
            if not (moment.is_step and step_id(moment.time_us) in passed):
                for parts in self.at(moment):
                    passed = set(parts) if moment.is_step else passed
                    if self.shows_to(agent, parts):
                        yield parts

    def shows_to(self, agent: str | None, parts: Sequence[str]) -> bool:
        """A write shows to the agents whose memory it changed; one that is only store-wide, to all."""
        if not parts or next(self.records(parts), None) is None:
            return False
        return agent is None or agent in (self.agents_of(parts) or [agent])

    def parts(self, write: str) -> list[str]:
        """Oldest first. Empty if there is no such write."""
        if not self._exists(write):
            return []
        if not is_step(write):
            return [write]
        first = last = write_us(write)
        while first and self._exists(step_id(first - STEP_US)):
            first -= STEP_US
        while self._exists(step_id(last + STEP_US)):
            last += STEP_US
        return [step_id(time_us) for time_us in range(first, last + 1, STEP_US)]

    def _exists(self, write: str) -> bool:
        return write in self._recent or any(index.blocks(write, self.agents) for index in self._indexes)

    def agents_of(self, parts: Sequence[str]) -> list[str]:
        """Those whose memory has records of this write; for an undo, of the writes that it names."""
        if parts[0] in self._undos and isinstance(marks := self._undos[parts[0]].get("agents"), list):
            return [agent for agent in self.agents if agent and agent_mark(agent) in marks]
        agents = {agent for part in parts for r in self._recent.get(part, ()) for agent in terms.log_agents(r)}
        for index in self._indexes:
            for agent in set(index.agents + self.agents) - agents:
                numbers = sorted({number for part in parts for number in index.blocks(part, [agent])})
                own = (r for _, _, r in index.segment.entries(numbers[:MAX_BLOCKS_PER_MOMENT]) if write_of(r) in parts)
                if any(agent in terms.log_agents(record) for record in own):
                    agents.add(agent)
        return sorted(agents - {""})

    def size(self, parts: Sequence[str]) -> int:
        """How many records it has, by the index. One that is in two files counts twice."""
        stored = (index.counts(part, index.blocks(part, self.agents)) for index in self._indexes for part in parts)
        return sum(len(self._recent.get(part, ())) for part in parts) + sum(sum(c.values()) for c in stored)

    def records(self, writes: Collection[str], *, agent: str | None = None, prefix: str = "") -> Iterator[Record]:
        """In the order in which they are stored."""
        wanted, agents = set(writes), self.agents if agent is None else [agent]
        ranges = [key_range(prefix), *self._snapshot.moved_from(*key_range(prefix))] if prefix else []

        def is_wanted(entry: Entry) -> bool:
            return write_of(entry[2]) in wanted and bool(terms.log_agents(entry[2]))

        runs = [filter(is_wanted, self._snapshot.recent)]
        for index in self._indexes:
            numbers = {number for write in wanted for number in index.blocks(write, agents)}
            within = [index.segment.blocks_between(*keys) for keys in ranges] or [range(index.segment.blocks)]
            runs.append(
                filter(is_wanted, index.segment.entries(sorted(n for n in numbers if any(n in r for r in within))))
            )
        return (record for key, _, record in self._snapshot.visible(merge_entries(runs)) if key.startswith(prefix))
