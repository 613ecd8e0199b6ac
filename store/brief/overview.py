"""What a brief is made from. Every look at the store has a bound, but for the first at a segment in `standing`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from heapq import merge
from itertools import islice, zip_longest
from math import inf

from pail.format.beliefs import ACTIVE, Belief, Identity
from pail.format.records import (
    DEFAULT_SUBJECT,
    NOTE,
    SIGNS_OF_A_TASK,
    TASK_PREDICATES,
    TURN,
    USER_STATED,
    Record,
    agent_of,
    key_prefix,
    key_range,
    touched,
)
from pail.format.segment.sorts import DECISIONS, NOT_TURNS, PREFERENCES, Sort
from pail.format.times import NEVER, Time
from pail.format.values import text_key, value_key, value_text
from pail.store.brief.standing import standing, statements
from pail.store.brief.tasks import Task
from pail.store.reading.newest import newest_first, newest_of_sort
from pail.store.reading.prompt_lines import CHARS_PER_TOKEN
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View

MAX_RECORDS = 1024  # How far one look goes past repeats and what has ended.
MAX_STATEMENTS = 400  # How many different ones it examines.
FOLDED_TOGETHER = 16
MAX_TASKS = 16
MAX_NAMES = 24
MAX_PROBE_RECORDS = 8  # How far to look for proof that a subject or a topic still has a belief.
MAX_USER_PREDICATES = 64
MAX_VALUES = 16  # Of one predicate in the profile.
# It does harm to miss one of these, so they are read whole.
_VITAL = ("allergic_to", "allergy", "allergies", "dietary_restriction", "health_condition", "medication")
# What bears on most answers leads the profile, and then come the other declared predicates.
_LEADING = ("name", "pronouns", "preference", "lives_in", "timezone", "diet", "works_at")
_RULES = ("decision", "rule", "convention")  # As predicates.


def last_stated(belief: Belief) -> Time:
    return max(map(touched, belief.records))


def _in_turn(lists: Iterable[Iterable[Belief]]) -> list[Belief]:
    """So that a long list hides no other."""
    return [belief for row in zip_longest(*lists) for belief in row if belief]


class Overview:
    """The beliefs of some agents that a bounded look finds, by importance. All that it hands out hold now."""

    def __init__(self, view: View, agents: Sequence[str], budget: int, *, from_tools: bool) -> None:
        self._view, self._agents, self._budget, self._from_tools = view, agents, budget, from_tools
        self._held: dict[tuple[str, ...], Belief | None] = {}  # By statement.
        self.found: dict[Identity, Belief] = {}
        counts = view.snapshot.predicate_counts()
        self._predicates = sum((Counter(counts.get(agent, {})) for agent in agents), Counter[str]())
        self.records = self._predicates.total()
        del self._predicates[""]

        # A small memory is read to its end, for an exact count of what is left out.
        records = self._of_sort(NOT_TURNS)
        self._look(records, inf if self.records <= MAX_STATEMENTS else budget)
        self.is_complete = next(records, None) is None  # Whether `found` is everything that holds.
        if not self.is_complete:
            self._look_further()

    def admits(self, belief: Belief) -> bool:
        is_from_tool = any(record.get("source") == "tool_result" for record in belief.records)
        return belief.status == ACTIVE and (self._from_tools or not is_from_tool)

    def _of_sort(self, sort: Sort) -> Iterator[Record]:
        return merge(*(newest_of_sort(self._view.snapshot, a, sort) for a in self._agents), key=touched, reverse=True)

    def _of_topic(self, name: str) -> Iterator[Record]:
        return merge(*(newest_first(self._view.snapshot, a, name) for a in self._agents), key=touched, reverse=True)

    def _standing(self, of: Sort | str) -> Iterator[Record]:
        """Of a sort or a predicate: what the user said, or of a task what anyone did."""

        def newest(agent: str, snapshot: Snapshot) -> Iterator[Record]:
            records = newest_first(snapshot, agent, of) if isinstance(of, str) else newest_of_sort(snapshot, agent, of)
            return records if of in TASK_PREDICATES else filter(_is_users, records)

        name = f"predicate {of}" if isinstance(of, str) else of.letter
        runs = (standing(self._view, f"{agent}\0{name}", partial(newest, agent), statements) for agent in self._agents)
        return merge(*runs, key=touched, reverse=True)

    def _under(self, *key: str) -> Iterator[Record]:
        return (record for _, _, record in self._view.snapshot.scan_backwards(*key_range(key_prefix(*key))))

    def _keep(self, beliefs: Iterable[Belief]) -> list[Belief]:
        return [self.found.setdefault(belief.identity, belief) for belief in beliefs if self.admits(belief)]

    def _statements(self, records: Iterable[Record]) -> Iterator[tuple[tuple[str, ...], Record]]:
        """Each once, however often it was confirmed or given a new value."""
        seen = set()
        for record in islice(records, MAX_RECORDS):
            if "op" not in record and record.get("kind") != TURN and record.get("valid_to", NEVER) > self._view.now:
                key: tuple[str, ...] = (agent_of(record), text_key(record["subject"]), record["predicate"])
                if self._view.schema.holds_many(record["predicate"]):
                    key += (value_key(record["value"]), record.get("thread", ""))
                if key not in seen:
                    seen.add(key)
                    yield key, record

    def _look(self, records: Iterable[Record], room: float = inf, most: int = MAX_STATEMENTS) -> None:
        """Find what holds of these, until `most` beliefs are found or their lines could fill the room."""
        different = islice(self._statements(records), MAX_STATEMENTS)
        while room > 0 and (some := dict(islice(different, min(most, FOLDED_TOGETHER)))):
            # The newest notes lie in the same few blocks, which one fold reads once and a fold for each would again.
            by_slot: dict[tuple[str, ...], dict[tuple[str, ...], Record]] = {}
            for key in (key for key in some if key not in self._held):
                by_slot.setdefault(key[:3], {})[key] = some[key]
            for (agent, _, predicate), own in by_slot.items():
                is_many = self._view.schema.holds_many(predicate)
                values = [record["value"] for record in own.values()] if is_many else ()
                held = self._keep(self._view.beliefs(agent, next(iter(own.values()))["subject"], predicate, values))
                by_id = {record["id"]: belief for belief in held for record in belief.records}
                for key, record in own.items():
                    self._held[key] = by_id.get(record["id"]) if is_many else next(iter(held), None)
            for belief in filter(None, map(self._held.get, some)):
                most -= 1
                topic = "" if belief.predicate == NOTE else f"{belief.subject} {belief.predicate}"
                room -= min(self._budget // 8, 4 + len(topic + value_text(belief.value)) // CHARS_PER_TOKEN) + 1

    def _look_further(self) -> None:
        """For what matters however old it is, and for something of each large topic and subject."""
        view, is_flood = self._view, len(self.found) < MAX_NAMES
        for sort in (DECISIONS, PREFERENCES):
            self._look(self._standing(sort), self._budget)
        # Decisions pile up, and would hide the few rules that share their sort.
        self._look(filter(_is_rule, islice(self._standing(DECISIONS), MAX_RECORDS)), self._budget)
        for predicate in self._in_use(_RULES):
            self._look(self._standing(predicate), self._budget)
        for predicate in self._in_use(TASK_PREDICATES):
            self._look(self._standing(predicate), most=MAX_TASKS)
        for owner in {place[:2] for place in self.found if place.predicate in SIGNS_OF_A_TASK}:
            for predicate in self._in_use(TASK_PREDICATES):
                self._keep(view.beliefs(*owner, predicate)[-MAX_VALUES:])
        for agent in self._agents:
            names = set(islice(view.units.predicates(agent, DEFAULT_SUBJECT), MAX_USER_PREDICATES))
            if len(names) == MAX_USER_PREDICATES:
                names.update(self._in_use((*_VITAL, *_LEADING)))
            for name in sorted(names - {"", NOTE, "mentions"}):
                if name in _VITAL or not view.schema.holds_many(name):
                    self._keep(view.beliefs(agent, DEFAULT_SUBJECT, name))
                else:
                    self._look(self._under(agent, DEFAULT_SUBJECT, name), most=MAX_VALUES)
        # If the newest records left few beliefs, they are a flood, such as progress reports. Look past it.
        for name, _ in self._predicates.most_common(MAX_NAMES):
            if is_flood and name not in TASK_PREDICATES:
                self._look(self._of_topic(name), self._budget / 2)
            else:
                self._look(islice(self._of_topic(name), MAX_PROBE_RECORDS), most=1)
        known = {place[:2] for place in self.found}
        for owner, _ in self._subject_counts.most_common(MAX_NAMES // 2):
            if owner not in known:
                self._look(islice(self._under(*owner), MAX_PROBE_RECORDS), most=1)

    def _in_use(self, predicates: Iterable[str]) -> list[str]:
        return [name for name in predicates if name in self._predicates]

    @cached_property
    def newest(self) -> list[Belief]:
        return sorted(self.found.values(), key=last_stated, reverse=True)

    def essentials(self) -> list[Belief]:
        """The user's vital facts, and then their rules, decisions and preferences."""
        vital = [b for b in self.newest if b.predicate in _VITAL and b.identity.subject == DEFAULT_SUBJECT]
        stated = [b for b in self.newest if b.predicate not in TASK_PREDICATES and any(map(_is_users, b.records))]
        rules = [b for b in stated if any(map(_is_rule, b.records))]
        decisions = [b for b in stated if b.predicate in _RULES or any(map(DECISIONS.has, b.records))]
        return vital + _in_turn([rules, decisions, [b for b in stated if any(map(PREFERENCES.has, b.records))]])

    def profile(self) -> list[Belief]:
        """The user's other standing facts."""
        by_name: dict[str, list[Belief]] = {}
        for belief in self.newest:
            if belief.identity.subject == DEFAULT_SUBJECT and belief.valid_to is None:
                by_name.setdefault(belief.predicate, []).append(belief)
        leading = [name for name in _LEADING if name in by_name]
        others = sorted(by_name.keys() - {NOTE, "mentions", *TASK_PREDICATES, *leading})
        others.sort(key=lambda name: name not in self._view.schema.declared)
        return _in_turn(map(by_name.__getitem__, leading + others))

    def tasks(self, branch: str) -> list[Task]:
        """The reader's own first, then those of its branch, then the latest."""
        by_owner: dict[tuple[str, str], list[Belief]] = {}
        for predicate in TASK_PREDICATES:
            for belief in (belief for belief in self.newest if belief.predicate == predicate):
                by_owner.setdefault(belief.identity[:2], []).append(belief)
        tasks = [Task(own) for own in by_owner.values() if any(belief.predicate in SIGNS_OF_A_TASK for belief in own)]

        def nearness(task: Task) -> tuple[bool, bool, Time]:
            return task.beliefs[0].agent == self._agents[0], "" != branch == task.branch, task.touched_at

        return sorted(tasks, key=nearness, reverse=True)

    def topics(self) -> list[str]:
        """Counts include what has ended, so a name is given only with a belief that holds."""
        return sorted({place.predicate for place in self.found}, key=lambda name: (-self._predicates[name], name))

    def subjects(self) -> list[str]:
        names: dict[str, str] = {}
        for place in sorted(self.found, key=lambda place: (-self._subject_counts[place[:2]], place)):
            names.setdefault(place.subject, self.found[place].subject)
        return list(names.values())

    @cached_property
    def _subject_counts(self) -> Counter[tuple[str, str]]:
        snapshot, counts = self._view.snapshot, Counter[tuple[str, str]]()
        for agent in self._agents:
            for segment in snapshot.segments.values():
                for subject, records in segment.summary.get(agent, {}).get("top_subjects", {}).items():
                    counts[agent, text_key(snapshot.effective.renames.name(agent, subject))] += records
            recent = snapshot.visible(snapshot.recent_between(*key_range(key_prefix(agent))))
            counts.update([(agent, key.split("\0", 2)[1]) for key, _, _ in recent])
        return counts


def _is_users(record: Record) -> bool:
    return bool(record.get("source", USER_STATED) == USER_STATED)


def _is_rule(record: Record) -> bool:
    return "rule" in (record.get("kind"), record.get("predicate"))
