"""One pass over an agent's beliefs that finds which names are linked, which are missing and which look alike."""

import re
from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import groupby
from typing import NamedTuple

import orjson

from pail.format.beliefs import Belief
from pail.format.records import DEFAULT_SUBJECT, NOTE, SHARED, USER_STATED
from pail.format.values import text_key
from pail.store.reading.selection import Filter, belief_order, select
from pail.store.reading.view import View
from pail.store.system.scratch import Sorter, sortable

SAME_AS = "same_as"
MAX_REFERRERS = 1000
MAX_NAMES_FOLLOWED = 100

_COMPANY_FORMS = frozenset({"inc", "corp", "corporation", "ltd", "llc", "plc", "gmbh"})
# What may differ between two spellings of a name. Between digits it may not: v1.2 is not v12.
_SEPARATORS = re.compile(r"(?<![\d\s_.,'’-])[\s_.,'’-]+|(?<=\d)[\s_.,'’-]+(?![\d\s_.,'’-])")


class Node(NamedTuple):
    """A name that is a subject, the value of a link, or both."""

    name: str
    beliefs: int
    is_linked: bool
    is_alias: bool  # Some subject is `same_as` it.
    referrers: list[tuple[str, str]]  # The subject and predicate of links to it.

    @property
    def is_orphan(self) -> bool:
        return not self.is_linked and text_key(self.name) != DEFAULT_SUBJECT


def backlinks(view: View, agents: Sequence[str], subject: str, predicate: str | None = None) -> Iterator[Belief]:
    """The links to a subject, found through the postings of its name."""
    in_use = {name for agent in agents for name in view.snapshot.predicates(agent) if predicate in (None, name)}
    filters = [
        Filter({"predicate": p, "value": subject}, view.now) for p in sorted(in_use) if view.schema[p].type == "ref"
    ]
    return merge(*(select(view, agents, wanted) for wanted in filters), key=belief_order)


def name_gist(name: str) -> str:
    """What spellings of one name share, as "Acme, Inc.", "acme-inc" and "ACME" do. C, C++ and C# share nothing."""
    key = text_key(name)
    if key.isalnum() or key[0] in "-." or "@" in key or "/" in key:
        return key
    words = _SEPARATORS.sub(" ", key).split()
    if len(words) > 1 and words[-1] in _COMPANY_FORMS:
        words.pop()
    if len(words) > 1 and words[0] == "the":
        del words[0]
    return "".join(words) or key


def note_gist(text: str) -> str:
    """What two notes share when only case, spacing and the punctuation around their words differ."""
    words = (word.lstrip("\"'“‘(").rstrip("\"'”’).,;:!。、！") for word in text_key(text).split())
    return " ".join(filter(None, words)) or text


class LinkGraph:
    """Holds one subject in memory at a time; the names are sorted on disk if there are many."""

    def __init__(self, view: View, agent: str) -> None:
        self.view, self.agent = view, agent
        self.has_links = False
        self._names = Sorter()
        self._duplicate_notes = Sorter()
        refs = {name for name, definition in view.schema.declared.items() if definition.type == "ref"}
        for key, group in groupby(select(view, [agent], Filter({}, view.now)), key=lambda b: text_key(b.subject)):
            beliefs = list(group)
            links = [b for b in beliefs if b.predicate in refs and text_key(str(b.value)) != key]
            self.has_links |= bool(links)
            self._add(beliefs[0].subject, len(beliefs), bool(links), None)
            for link in links:
                self._add(str(link.value), 0, True, (link.subject, link.predicate))
            self._compare_notes([b for b in beliefs if b.predicate == NOTE and b.thread is None])

    def _add(self, name: str, beliefs: int, is_linked: bool, referrer: tuple[str, str] | None) -> None:
        sighting = orjson.dumps([name, beliefs, is_linked, referrer])
        self._names.add(sortable(name_gist(name)) + sortable(text_key(name)) + sighting + b"\n")

    def _compare_notes(self, notes: list[Belief]) -> None:
        alike: dict[object, list[Belief]] = {}
        for note in notes if len(notes) > 1 else ():
            # One note cannot stand in for another that would outlast it, or that carries other data.
            terms = (note.valid_to, *note.because, note.meta and orjson.dumps(note.meta, option=orjson.OPT_SORT_KEYS))
            alike.setdefault((note_gist(str(note.value)), *filter(None, terms)), []).append(note)
        for group in alike.values():
            if len(group) > 1:
                free = [note for note in group if not is_relied_on(self.view, note)]
                free_ids = {note.id for note in free}
                kept = max(group, key=lambda n: (n.id not in free_ids, n.source == USER_STATED, n.confidence))
                for note in free:
                    if note is not kept:
                        self._duplicate_notes.add(orjson.dumps([kept.id, note.id]) + b"\n")

    def duplicate_notes(self) -> Iterator[tuple[Belief, Belief]]:
        """A note to keep, and one that repeats it and on which nothing rests."""
        for line in self._duplicate_notes:
            kept, copy = (self._note(note_id) for note_id in orjson.loads(line))
            if kept and copy:
                yield kept, copy

    def _note(self, note_id: str) -> Belief | None:
        records = (r for r in self.view.snapshot.with_id(note_id) if r["id"] == note_id and r.get("predicate") == NOTE)
        return next((b for b in map(self.view.belief_of, records) if b and b.agent == self.agent), None)

    def names(self) -> Iterator[list[Node]]:
        """Every name, in groups that share a gist."""
        for _, alike in groupby((line.split(b"\0") for line in self._names), key=lambda parts: parts[0]):
            yield [_node(parts[2] for parts in same) for _, same in groupby(alike, key=lambda parts: parts[1])]

    def is_missing(self, node: Node) -> bool:
        """Whether links to this name lead nowhere. A named agent may link to what the shared memory knows."""
        if node.beliefs or node.is_alias or text_key(node.name) == DEFAULT_SUBJECT:
            return False
        return self.agent == SHARED or not self.view.beliefs(SHARED, node.name)


def _node(sightings: Iterable[bytes]) -> Node:
    node = Node("", 0, False, False, [])
    for name, beliefs, is_linked, referrer in map(orjson.loads, sightings):
        if referrer and len(node.referrers) < MAX_REFERRERS:
            node.referrers.append((referrer[0], referrer[1]))
        node = Node(
            name if beliefs or not node.name else node.name,
            node.beliefs + beliefs,
            node.is_linked or is_linked,
            node.is_alias or bool(referrer and referrer[1] == SAME_AS),
            node.referrers,
        )
    return node


def is_relied_on(view: View, belief: Belief) -> bool:
    """Whether ending the belief would touch another: one that cites it, or the note that it was taken from."""
    citing = (other for record in belief.records for other in view.snapshot.citing(record["id"]))
    return bool(belief.evidence) or any("replaced_by" not in other for other in citing)


def duplicate_subjects(view: View, agent: str, alike: list[Node]) -> Iterator[tuple[Node, Node]]:
    """The best-known of some similar names, with each other one that `same_as` does not tie to it yet."""
    main = max(alike, key=lambda node: node.beliefs)
    if len(alike) > 1 and main.beliefs:
        tied = _other_names(view, agent, main.name)
        yield from ((main, node) for node in alike if text_key(node.name) not in tied)


def clashes(view: View, agent: str) -> Iterator[tuple[Belief, Belief]]:
    """An older and the newest value of a one-valued predicate, held under names that `same_as` ties together."""
    seen: set[str] = set()
    for link in select(view, [agent], Filter({"predicate": SAME_AS}, view.now)):
        if text_key(link.subject) not in seen:
            seen.update(names := _other_names(view, agent, link.subject))
            newest: dict[str, Belief] = {}
            beliefs = (
                b for name in names for b in view.beliefs(agent, name) if not view.schema.holds_many(b.predicate)
            )
            for belief in sorted(beliefs, key=lambda belief: belief.since, reverse=True):
                if (newer := newest.setdefault(belief.predicate, belief)).key != belief.key:
                    yield belief, newer


def _other_names(view: View, agent: str, name: str) -> list[str]:
    keys = [text_key(name)]
    for key in keys:
        if len(keys) > MAX_NAMES_FOLLOWED:
            break
        others = {text_key(str(belief.value)) for belief in view.beliefs(agent, key, SAME_AS)}
        others |= {text_key(belief.subject) for belief in backlinks(view, [agent], key, SAME_AS)}
        keys += sorted(others.difference(keys))
    return keys
