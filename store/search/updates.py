"""Beliefs that a later one probably updates, though no record says so. They are marked and proposed, never ended."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from pail.format.beliefs import ACTIVE, Belief
from pail.format.headings import headings
from pail.format.records import DEFAULT_SUBJECT, NOTE, TURN, Record, cited_ids, fold_order
from pail.format.values import text_key, value_key, value_text
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View

if TYPE_CHECKING:
    from pail.store.search.meanings import Meanings
    from pail.store.search.neighbours import Neighbours
    from pail.store.search.signs import Verdict
    from pail.store.search.wording import Sentence

SAME_AS = "same_as"
LINKS = frozenset({SAME_AS, "mentions", "links_to"})
# The log odds from which a pair is marked and proposed.
LIKELY = -0.3
JUDGED_NEIGHBOURS = 6
MAX_NEIGHBOURS = 768
MAX_ALIASES = 8
BELIEFS_PER_PASS = 2000  # What was worked out for them is then dropped, so that memory stays flat.


class Update(NamedTuple):
    older: Belief
    newer: Belief


class Later(NamedTuple):
    """A belief that probably updates another, and the `sentence` of that other which it updates."""

    belief: Belief
    odds: float
    sentence: "Sentence | None" = None


def last_statement(belief: Belief) -> Record:
    return max((record for record in belief.records if "value" in record), key=fold_order)


def stated_at(belief: Belief) -> tuple[str, str]:
    return fold_order(last_statement(belief))[:2]


class Updates:
    """Among the beliefs of one agent. The indexes are opened only if it has notes."""

    def __init__(self, view: View, agent: str, open_neighbours: Callable[[], "Neighbours"]) -> None:
        self._view, self._agent, self._open_neighbours = view, agent, open_neighbours
        self._predicates = set(view.snapshot.predicates(agent))
        self._undeclared = self._predicates.difference(view.schema.declared)
        self._later: dict[str, list[Later]] = {}
        self._alike: dict[str, dict[str, float]] = {}

    @cached_property
    def neighbours(self) -> "Neighbours":
        return self._open_neighbours()

    @property
    def has_notes(self) -> bool:
        return NOTE in self._predicates

    @property
    def are_possible(self) -> bool:
        """Facts under declared predicates replace each other as they are written, and leave nothing to guess."""
        return bool(self.has_notes or self._undeclared or SAME_AS in self._predicates)

    def newer(self, older: Belief) -> Later | None:
        """The next link of a chain: the first update that the last one follows from, or else the last."""
        found = self._all_later(older)
        for earlier in found[:-1] if len(found) <= JUDGED_NEIGHBOURS else ():
            if any(later.belief.id == found[-1].belief.id for later in self._all_later(earlier.belief)):
                return earlier
        return found[-1] if found else None

    def _all_later(self, older: Belief) -> list[Later]:
        """Oldest first."""
        if older.id not in self._later:
            found: dict[str, Later] = {}
            if self.are_possible and older.status == ACTIVE and not older.derived and older.predicate not in LINKS:
                for newer in self.rival_facts(last_statement(older)):
                    found[newer.id] = self.judge(older, newer, LIKELY)
                found.update((later.belief.id, later) for later in self._later_by_wording(older))
            likely = (later for later in found.values() if later.odds >= LIKELY)
            self._later[older.id] = sorted(likely, key=lambda later: (stated_at(later.belief), later.belief.id))
        return self._later[older.id]

    def _later_by_wording(self, older: Belief) -> Iterator[Later]:
        record = last_statement(older)
        for other in self._later_neighbours(record) if self.has_notes else ():
            # The fold comes last, as it costs the most.
            if self.odds(record, other, LIKELY) >= LIKELY and (newer := self._view.holding(other)):
                yield self.judge(older, newer, LIKELY)

    def _later_neighbours(self, record: Record) -> list[Record]:
        from pail.store.search.neighbours import NEIGHBOURS
        from pail.store.search.signs import RESTATED

        wording, count = self.neighbours.wording(record), NEIGHBOURS
        while True:
            around = [each.wording.record for each in self.neighbours.of(wording, count)]
            # A note that was said over and over, such as a daily weight, fills the list. Its last form must be found.
            is_full = len(around) == count < MAX_NEIGHBOURS and around[-1]["predicate"] == NOTE
            if not is_full or self.odds(record, around[-1], RESTATED) < RESTATED:
                break
            count *= 4
        later = [other for other in around if fold_order(other) > fold_order(record)]
        if count == NEIGHBOURS:
            return later[:JUDGED_NEIGHBOURS]
        newest = sorted(later, key=fold_order, reverse=True)
        return list(islice((other for other in newest if self.odds(record, other, RESTATED) >= RESTATED), NEIGHBOURS))

    def rival_facts(self, record: Record) -> Iterator[Belief]:
        """The current facts that may say what this fact says, under another name for its subject or its predicate."""
        predicate, view = record["predicate"], self._view
        if view.schema.holds_many(predicate):
            return
        for position, subject in enumerate(self._names_of(record["subject"])):
            for other in self._predicates_like(predicate):
                if position or other != predicate:
                    yield from view.beliefs(self._agent, subject, other)

    def _predicates_like(self, predicate: str) -> dict[str, float]:
        from pail.store.search.predicate_pair import same_meaning

        if predicate not in self._alike:
            schema = self._view.schema
            others = {predicate, *(self._undeclared if predicate in schema.declared else self._predicates)}
            rated = ((other, same_meaning(schema, predicate, other)) for other in sorted(others))
            self._alike[predicate] = {other: odds for other, odds in rated if odds is not None}
        return self._alike[predicate]

    def _names_of(self, subject: str) -> list[str]:
        """Its key, and then those of the subjects that `same_as` ties it to."""
        names, view = [text_key(subject)], self._view
        for name in islice(names, MAX_ALIASES) if SAME_AS in self._predicates else ():
            pointing = select(view, [self._agent], Filter({"predicate": SAME_AS, "value": name}, view.now))
            others = [value_text(belief.value) for belief in view.beliefs(self._agent, name, SAME_AS)]
            others += [belief.subject for belief in islice(pointing, MAX_ALIASES)]
            names += [key for key in dict.fromkeys(map(text_key, others)) if key not in names]
        return names

    def _odds(self, older: Record, newer: Record, least: float) -> "Verdict":
        from pail.store.search.signs import RULED_OUT, Verdict, judge

        if {older["predicate"], newer["predicate"]} & LINKS or _are_from_one_note(older, newer):
            return Verdict(RULED_OUT)
        # What was said in passing in a chat never takes the place of what was stated.
        if newer.get("kind") == TURN != older.get("kind") or _are_under_other_headings(older, newer):
            return Verdict(RULED_OUT)
        subjects = text_key(older["subject"]), text_key(newer["subject"])
        if NOTE not in (older["predicate"], newer["predicate"]):
            odds = self._predicates_like(older["predicate"]).get(newer["predicate"])
            is_other_value = value_key(older["value"]) != value_key(newer["value"])
            is_rival = odds is not None and is_other_value and subjects[1] in self._names_of(subjects[0])
            return Verdict(odds if odds is not None and is_rival else RULED_OUT)
        # A note that was given no subject may be about anything.
        sides = zip(subjects, (older["predicate"], newer["predicate"]), strict=True)
        if subjects[0] != subjects[1] and (DEFAULT_SUBJECT, NOTE) not in sides:
            return Verdict(RULED_OUT)
        return judge(self.neighbours.wording(older), self.neighbours.wording(newer), self.neighbours, least)

    def odds(self, older: Record, newer: Record, least: float) -> float:
        """By what two assertions say, whatever their times."""
        return self._odds(older, newer, least).odds

    def judge(self, older: Belief, newer: Belief, least: float) -> Later:
        """Odds below `least` are not exact."""
        if newer.status == ACTIVE and not (older.derived or newer.derived) and stated_at(newer) > stated_at(older):
            verdict = self._odds(last_statement(older), last_statement(newer), least)
            if verdict.odds >= least and not self._was_rejected(older, newer):
                return Later(newer, *verdict)
        return Later(newer, -inf)

    def _was_rejected(self, older: Belief, newer: Belief) -> bool:
        view, ids = self._view, {record["id"] for record in older.records}
        if not view.snapshot.has_citations:
            return False
        citing = (other for record in newer.records for other in view.snapshot.citing(record["id"]))
        proposals = {other["id"] for other in citing if other.get("op") == "propose" and other.get("target") in ids}
        return bool(proposals) and any(
            other.get("op") == "reject" and other["target"] in proposals
            for other in view.unit(older.agent, older.subject, older.predicate, [older.stated], past=True)
        )


def _are_under_other_headings(one: Record, other: Record) -> bool:
    """Then they are about two things, however alike they sound. A heading that is a date names no thing."""
    paths = [
        [text_key(each) for each in headings(record) if not re.match(r"\W*\d{4}\b", each)] for record in (one, other)
    ]
    return all(paths) and paths[0] != paths[1]


def _are_from_one_note(one: Record, other: Record) -> bool:
    """Or one rests on the other."""
    notes = [record.get("evidence", record)["id"] for record in (one, other)]
    return notes[0] == notes[1] or one["id"] in cited_ids(other) or other["id"] in cited_ids(one)


def open_updates(
    store: Store, view: View, agent: str, *, by_meaning: bool, meanings: "Meanings | None" = None
) -> Updates:
    """`meanings` saves opening them again."""

    def open_neighbours() -> "Neighbours":
        from pail.store.search.indexed_neighbours import IndexedNeighbours

        return IndexedNeighbours(store, view, agent, by_meaning=by_meaning, meanings=meanings)

    return Updates(view, agent, open_neighbours)


def _mark(beliefs: Sequence[Belief], updates_of: Callable[[str], Updates]) -> None:
    updates = {agent: updates_of(agent) for agent in {belief.agent for belief in beliefs}}
    for belief in beliefs:
        later = updates[belief.agent].newer(belief)
        belief.newer = later.belief.id if later else None


def mark_updates(store: Store, view: View, beliefs: Iterable[Belief], *, by_meaning: bool) -> None:
    """Set `newer` on each belief that a later one probably updates. Without `by_meaning`, no model is loaded."""
    _mark(list(beliefs), partial(open_updates, store, view, by_meaning=by_meaning))


def mark_updates_among(view: View, beliefs: Sequence[Belief]) -> None:
    """The same at a cost that the store's size does not change: notes are compared with these beliefs only."""

    def open_neighbours(agent: str) -> "Neighbours":
        from pail.store.search.neighbours import Neighbours

        return Neighbours(last_statement(belief) for belief in beliefs if belief.agent == agent)

    _mark(beliefs, lambda agent: Updates(view, agent, partial(open_neighbours, agent)))


def likely_updates(store: Store, view: View, agent: str) -> Iterator[Update]:
    """The pairs of one agent's current beliefs that a search would mark."""
    updates = open_updates(store, view, agent, by_meaning=True)
    for count, older in enumerate(select(view, [agent], Filter({}, view.now)) if updates.are_possible else (), 1):
        if later := updates.newer(older):
            yield Update(older, later.belief)
        if count % BELIEFS_PER_PASS == 0:
            fresh = View(view.snapshot, view.now, view.as_of, view.known_at, view.warn)
            updates = open_updates(store, fresh, agent, by_meaning=True)
