"""What a brief is made from. Every look at the store has a bound that does not depend on its size."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge, nlargest
from itertools import chain, islice
from math import inf
from operator import itemgetter

from pail.format.beliefs import ACTIVE, Belief, Identity
from pail.format.records import TASK_PREDICATES, TURN, Record, agent_of, key_prefix, key_range, touched
from pail.format.segment.sorts import NOT_TURNS
from pail.format.times import NEVER, Time
from pail.format.values import Value, text_key, value_text
from pail.store.brief.repeats import Shown
from pail.store.reading.newest import newest_blocks, newest_first, newest_of_sort
from pail.store.reading.prompt_lines import CHARS_PER_TOKEN
from pail.store.reading.view import View

MIN_LINE_TOKENS = 16
LEAST_FRAME_TOKENS = 12  # What a line's id and names cost at the least.
LONG_LINE_SHARE = 1 / 8
MAX_TASKS = 4
MAX_TASK_RECORDS = 32  # Of each task predicate.
MAX_TASK_VALUES = 3  # Of a task predicate that was declared to hold many.
RECORDS_PER_CHANGE = 4  # How many records may be examined for each change that is wanted.
MAX_CORRECTION_BLOCKS = 12
MAX_CORRECTIONS = 32
MAX_SUBJECTS = 16
MAX_TOPICS = 24
MAX_PROBE_RECORDS = 8  # How far to look for proof that a subject or a topic still has a belief.


def longest_line(budget: int) -> int:
    """The most tokens for a line of changes or matches, unless there is room to spare."""
    return max(3 * MIN_LINE_TOKENS, int(LONG_LINE_SHARE * budget))


def last_stated(belief: Belief) -> Time:
    return max(map(touched, belief.records))


def is_correction(belief: Belief) -> bool:
    return bool(belief.replaced) or belief.kind == "correction"


class Overview:
    """The beliefs of some agents that a bounded look finds. All that it hands out hold now."""

    def __init__(self, view: View, agents: Sequence[str], budget: int) -> None:
        self._view, self._agents = view, agents
        self._wanted = budget // MIN_LINE_TOKENS + MIN_LINE_TOKENS  # More beliefs than the budget has lines for.
        self._slots: dict[tuple[str, str, str], list[Belief]] = {}
        self._folded: dict[tuple[str, ...], Belief | None] = {}  # By slot and record id.
        self.found: dict[Identity, Belief] = {}
        self.is_complete = False  # Whether `found` is everything that holds.
        counts = view.snapshot.predicate_counts()
        self._predicates = sum((Counter(counts.get(agent, {})) for agent in agents), Counter[str]())
        self.records = self._predicates.total()
        del self._predicates[""]

        # A small memory is read to its end if it can be, for an exact count of what is left out.
        self._room = budget if self.records > RECORDS_PER_CHANGE * self._wanted else inf
        self._longest_line = longest_line(budget)

        self.tasks = self._tasks()
        self._find_newest()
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

    def _least_tokens(self, value: Value) -> int:
        return min(self._longest_line, LEAST_FRAME_TOKENS + len(value_text(value)) // CHARS_PER_TOKEN)

    def _enough_for(self, records: Iterator[Record], count: int, room: float) -> list[Record]:
        """The next `count` records, or fewer if their lines could fill the room."""
        some = []
        for record in islice(records, count):
            some.append(record)
            if self._may_hold(record) and record["predicate"] not in TASK_PREDICATES:
                room -= self._least_tokens(record["value"])
                if room <= 0:
                    break
        return some

    def _gather(self, records: Iterator[Record], room: float, shown: Shown) -> float:
        """Look until the beliefs fill the room, or enough are found. Returns the room that is left."""
        gathered: set[Identity] = set()
        records = islice(records, RECORDS_PER_CHANGE * self._wanted)
        while room > 0 and (some := self._enough_for(records, self._wanted - len(gathered), room)):
            self._fold_together(some)
            for belief in filter(None, map(self._look_at, some)):
                if belief.predicate not in TASK_PREDICATES:
                    gathered.add(belief.identity)
                    if room < inf and belief not in shown:
                        shown.add([belief])
                        room -= self._least_tokens(belief.value)
        return room

    def _find_newest(self) -> None:
        records, shown = self._newest(), Shown()
        room = self._gather(records, self._room, shown)
        self.is_complete = next(records, None) is None
        changes = sum(place.predicate not in TASK_PREDICATES for place in self.found)
        if not self.is_complete and room > 0 and changes < self._wanted:
            # The newest records are a flood, such as progress reports, that left few beliefs. Look past it.
            topics = (name for name, _ in self._predicates.most_common(MAX_TOPICS) if name not in TASK_PREDICATES)
            streams = [islice(self._newest(topic), self._wanted) for topic in topics]
            self._gather(merge(*streams, key=touched, reverse=True), room, shown)

    def _find_corrections(self) -> None:
        """Look further back for corrections alone, which can be told without a fold: a batch must not bury one."""
        snapshot = self._view.snapshot
        postings = (
            (latest, segment, number)
            for segment in snapshot.segments.values()
            for agent in self._agents
            for latest, number in islice(newest_blocks(segment, agent, NOT_TURNS), MAX_CORRECTION_BLOCKS)
        )
        # What `_may_correct` looks for, as it is written. A block with none of it is not worth parsing.
        hints = [f'"{word}"'.encode() for word in ("saw", "correction", *self._view.schema.excluded)]
        blocks = [
            segment.entries([number])
            for _, segment, number in nlargest(MAX_CORRECTION_BLOCKS, postings, itemgetter(0))
            if any(map(b"".join(segment.lines(number)).__contains__, hints))
        ]
        likely = (entry for entry in chain(snapshot.recent, *blocks) if self._may_correct(entry[2]))
        own = (
            record
            for _, _, record in snapshot.visible(likely)
            if "op" not in record and agent_of(record) in self._agents and record["predicate"] not in TASK_PREDICATES
        )
        # They get only every third line.
        room, counted = self._room / 2, set[Identity]()
        for belief in filter(None, map(self._look_at, nlargest(MAX_CORRECTIONS, own, key=touched))):
            if is_correction(belief) and belief.identity not in counted:
                counted.add(belief.identity)
                if (room := room - self._least_tokens(belief.value)) <= 0:
                    break

    def _may_correct(self, record: Record) -> bool:
        is_said = record.get("saw") or record.get("kind") == "correction"
        return bool(is_said) or record.get("predicate") in self._view.schema.excluded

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
                    counts[agent, text_key(snapshot.effective.renames.name(agent, subject))] += records
        for agent in self._agents:
            recent = snapshot.visible(snapshot.recent_between(*key_range(key_prefix(agent))))
            counts.update([(agent, key.split("\0", 2)[1]) for key, _, _ in recent])
        known = {place[:2] for place in self.found}
        for owner, _ in () if self.is_complete else counts.most_common(MAX_SUBJECTS):
            if owner not in known:
                self._probe(record for _, _, record in snapshot.scan_backwards(*key_range(key_prefix(*owner))))
        names: dict[str, str] = {}
        for place in sorted(self.found, key=lambda place: (-counts[place[:2]], place)):
            names.setdefault(place[1], self.found[place].subject)
        return list(names.values())
