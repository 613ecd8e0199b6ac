"""What a brief is made from. Every look at the store has a bound that does not depend on its size."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge, nlargest
from itertools import chain, islice
from operator import itemgetter

from pail.format.beliefs import ACTIVE, Belief, Identity
from pail.format.records import TURN, Record, agent_of, has_subject, key_prefix, key_range, touched
from pail.format.segment.sorts import NOT_TURNS
from pail.format.times import NEVER, Time
from pail.format.values import text_key
from pail.store.reading.newest import newest_blocks, newest_first, newest_of_sort
from pail.store.reading.view import View

TASK_PREDICATES = ("goal", "plan", "progress", "next_step")
MAX_TASKS = 4
MAX_TASK_RECORDS = 32  # Of each task predicate.
MAX_TASK_VALUES = 3  # Of a task predicate that was declared to hold many.
RECORDS_PER_CHANGE = 4  # How many records may be examined for each change that is wanted.
MAX_CORRECTION_BLOCKS = 12
MAX_CORRECTIONS = 32
MAX_SUBJECTS = 16
MAX_TOPICS = 24
MAX_PROBE_RECORDS = 8  # How far to look for proof that a subject or a topic still has a belief.


def last_stated(belief: Belief) -> Time:
    return max(map(touched, belief.records))


def is_correction(belief: Belief) -> bool:
    return bool(belief.replaced) or belief.kind == "correction"


class Overview:
    """The beliefs of some agents that a bounded look finds. All that it hands out hold now."""

    def __init__(self, view: View, agents: Sequence[str], changes_wanted: int) -> None:
        self._view, self._agents = view, agents
        self._slots: dict[tuple[str, str, str], list[Belief]] = {}
        self._folded: dict[tuple[str, ...], Belief | None] = {}  # By slot and record id.
        self.found: dict[Identity, Belief] = {}
        self.is_complete = False  # Whether `found` is everything that holds.
        counts = view.snapshot.predicate_counts()
        self._predicates = sum((Counter(counts.get(agent, {})) for agent in agents), Counter[str]())
        self.records = self._predicates.total()
        del self._predicates[""]

        self.tasks = self._tasks()
        self._find_newest(changes_wanted)
        if not self.is_complete:
            self._find_corrections()
        self.topics, self.subjects = self._topics(), self._subjects()
        in_tasks = {belief.identity for task in self.tasks for belief in task}
        others = (belief for place, belief in self.found.items() if place not in in_tasks)
        self.changes = sorted(others, key=last_stated, reverse=True)

    def _newest(self, predicate: str | None = None) -> Iterator[Record]:
        snapshot = self._view.snapshot
        streams = [
            newest_first(snapshot, agent, predicate) if predicate else newest_of_sort(snapshot, agent, NOT_TURNS)
            for agent in self._agents
        ]
        return merge(*streams, key=touched, reverse=True)

    def _slot(self, agent: str, subject: str, predicate: str) -> list[Belief]:
        slot = (agent, text_key(subject), predicate)
        if slot not in self._slots:
            self._slots[slot] = self._view.beliefs(agent, subject, predicate)
        return self._slots[slot]

    def _fold_together(self, records: Iterable[Record]) -> None:
        """The newest notes lie in the same few blocks, which one fold reads once and a fold for each would again."""
        by_slot: dict[tuple[str, str, str], list[Record]] = {}
        for record in records:
            if self._may_hold(record) and self._view.schema.holds_many(record["predicate"]):
                by_slot.setdefault((agent_of(record), record["subject"], record["predicate"]), []).append(record)
        for slot, own in by_slot.items():
            holding = self._view.beliefs(*slot, [record["value"] for record in own])
            by_id = {record["id"]: belief for belief in holding for record in belief.records}
            self._folded.update(((*slot, record["id"]), by_id.get(record["id"])) for record in own)

    def _may_hold(self, record: Record) -> bool:
        """If a later record made an expired belief last longer, that one is looked at."""
        return "op" not in record and record.get("kind") != TURN and record.get("valid_to", NEVER) > self._view.now

    def _look_at(self, record: Record) -> Belief | None:
        """Find what holds in the place that an assertion is about."""
        if not self._may_hold(record):
            return None
        if self._view.schema.holds_many(record["predicate"]):
            place = (agent_of(record), record["subject"], record["predicate"], record["id"])
            belief = self._folded[place] if place in self._folded else self._view.belief_of(record)
        else:
            # The record's own belief may lie far back in a long slot, of which only the end need be read.
            belief = next(iter(self._slot(agent_of(record), record["subject"], record["predicate"])), None)
        if belief is None or belief.status != ACTIVE:
            return None
        return self.found.setdefault(belief.identity, belief)

    def _tasks(self) -> list[list[Belief]]:
        """The task state of the subjects that were last worked on, the latest first."""
        latest: dict[tuple[str, str], Time] = {}
        for predicate in filter(self._predicates.get, TASK_PREDICATES):
            for record in islice(self._newest(predicate), MAX_TASK_RECORDS):
                if belief := self._look_at(record):
                    owner = belief.identity[:2]
                    latest[owner] = max(latest.get(owner, ""), last_stated(belief))

        def state(owner: tuple[str, str]) -> list[Belief]:
            beliefs: list[Belief] = []
            for predicate in TASK_PREDICATES:
                if self._view.schema.holds_many(predicate):
                    held = [belief for place, belief in self.found.items() if place[:3] == (*owner, predicate)]
                    beliefs += sorted(held, key=last_stated)[-MAX_TASK_VALUES:]
                else:
                    beliefs += self._slot(*owner, predicate)
            self.found.update((belief.identity, belief) for belief in beliefs)
            return beliefs

        # An agent's own task comes before a shared one. A `plan` alone may be a customer's, and so comes last.
        worked_on = {place[:2] for place in self.found if place.predicate != "plan"}
        ranked = nlargest(MAX_TASKS, latest, key=lambda o: (o in worked_on, o[0] == self._agents[0], latest[o]))
        return list(map(state, ranked))

    def _gather(self, records: Iterable[Record], wanted: int) -> bool:
        """Look until `wanted` beliefs are found, or for too long. Returns whether the records ran out."""
        gathered: set[Identity] = set()
        first = list(islice(records := iter(records), wanted))
        self._fold_together(first)
        for examined, record in enumerate(chain(first, records)):
            if len(gathered) >= wanted or examined >= RECORDS_PER_CHANGE * wanted:
                return False
            if (belief := self._look_at(record)) and belief.predicate not in TASK_PREDICATES:
                gathered.add(belief.identity)
        return True

    def _find_newest(self, wanted: int) -> None:
        self.is_complete = self._gather(self._newest(), wanted)
        if not self.is_complete and sum(place.predicate not in TASK_PREDICATES for place in self.found) < wanted:
            # The newest records are a flood, such as progress reports, that left few beliefs. Look past it.
            topics = (name for name, _ in self._predicates.most_common(MAX_TOPICS) if name not in TASK_PREDICATES)
            streams = [islice(self._newest(topic), wanted) for topic in topics]
            self._gather(merge(*streams, key=touched, reverse=True), wanted)

    def _find_corrections(self) -> None:
        """Look further back for corrections alone, which can be told without a fold: a batch must not bury one."""
        snapshot = self._view.snapshot
        postings = (
            (latest, segment, number)
            for segment in snapshot.segments.values()
            for agent in self._agents
            for latest, number in islice(newest_blocks(segment, agent, NOT_TURNS), MAX_CORRECTION_BLOCKS)
        )
        blocks = [segment.entries([n]) for _, segment, n in nlargest(MAX_CORRECTION_BLOCKS, postings, itemgetter(0))]
        likely = (
            record
            for _, _, record in snapshot.visible(chain(snapshot.recent, *blocks))
            if "op" not in record and agent_of(record) in self._agents and record["predicate"] not in TASK_PREDICATES
            if record.get("saw")
            or record.get("kind") == "correction"
            or record["predicate"] in self._view.schema.excluded
        )
        for record in nlargest(MAX_CORRECTIONS, likely, key=touched):
            self._look_at(record)

    def _probe(self, records: Iterable[Record]) -> None:
        """Counts include what has ended, so a name enters the map only with a belief that holds."""
        any(map(self._look_at, islice(records, MAX_PROBE_RECORDS)))

    def _topics(self) -> list[str]:
        ranked = sorted(self._predicates, key=lambda name: (-self._predicates[name], name))
        declared = sorted(ranked, key=lambda name: name not in self._view.schema.declared)
        for name in () if self.is_complete else {*ranked[: MAX_TOPICS // 2], *declared[: MAX_TOPICS // 2]}:
            self._probe(self._newest(name))
        holding = {place.predicate for place in self.found}
        return [name for name in ranked if name in holding]

    def _subjects(self) -> list[str]:
        snapshot = self._view.snapshot
        counts = Counter[tuple[str, str]]()
        for segment in snapshot.segments.values():
            for agent in self._agents:
                for subject, records in segment.summary.get(agent, {}).get("top_subjects", {}).items():
                    counts[agent, text_key(subject)] += records
        recent = (record for _, _, record in snapshot.recent if has_subject(record))
        counts.update((agent_of(r), text_key(r["subject"])) for r in recent if agent_of(r) in self._agents)
        known = {place[:2] for place in self.found}
        for owner, _ in () if self.is_complete else counts.most_common(MAX_SUBJECTS):
            if owner not in known:
                self._probe(record for _, _, record in snapshot.scan_backwards(*key_range(key_prefix(*owner))))
        names: dict[str, str] = {}
        for place in sorted(self.found, key=lambda place: (-counts[place[:2]], place)):
            names.setdefault(place[1], self.found[place].subject)
        return list(names.values())
