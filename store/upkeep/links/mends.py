"""What upkeep would change. Each mend touches only the duplicate or the orphan that it is about."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from pail.format.beliefs import Belief
from pail.format.language.words import words
from pail.format.records import NOTE, Record, key_prefix, short_id
from pail.format.schema import related
from pail.format.values import Value, text_key, value_key
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Store
from pail.store.reading.view import View
from pail.store.upkeep.links.graph import SAME_AS, LinkGraph, duplicate_subjects, is_relied_on
from pail.store.upkeep.similar_predicates import meaning_alike, rename_command, spelled_alike
from pail.store.writing.checks import has_values

MENTIONS = "mentions"
MAX_LINKS_PER_ORPHAN = 5
# Each further batch of orphans costs one more pass over the beliefs.
MAX_ORPHANS_PER_PASS = 100_000
# A shorter name, such as "a" or "it", is mentioned everywhere by chance.
MIN_NAME_BYTES = 3
MAX_NAME_WORDS = 8
MIN_MISSPELLED_WORD_CHARS = 5
MISSPELLING_RATIO = 0.8

_UPKEEP = {"source": "tool_result"}
_REVIEW = ("propose", "accept", "reject")
_KEPT_IN_MOVE = ("kind", "source", "confidence", "valid_to", "meta")


class Mend(NamedTuple):
    code: str  # The lint finding that it answers.
    reason: str  # Stored with the proposal, so it quotes no value that the proposal itself lacks.
    identity: tuple[str, ...]  # The same whenever and wherever this mend is found.
    drafts: list[Record]
    is_guess: bool = False  # Found by similarity, so it is only ever proposed.
    value: Value | None = None  # To report, if the draft names its belief by id alone.


def _retraction(belief: Belief) -> Record:
    return {
        "op": "retract",
        "subject": belief.subject,
        "predicate": belief.predicate,
        "value": belief.stated,
        **_UPKEEP,
    }


def duplicate_mends(graph: LinkGraph) -> Iterator[Mend]:
    for kept, copy in graph.duplicate_notes():
        # By id too: by value alone it would also end the same words in a thread.
        draft = {**_retraction(copy), "target": copy.id}
        yield Mend("duplicate_note", f"it repeats the note {short_id(kept.id)}", (copy.id,), [draft])
    for alike in graph.names():
        for main, other in duplicate_subjects(graph.view, graph.agent, alike):
            draft = {"subject": main.name, "predicate": SAME_AS, "value": other.name, **_UPKEEP}
            pair = (SAME_AS, *sorted((text_key(main.name), text_key(other.name))))
            if other.beliefs:
                yield Mend("duplicate_subject", "these look like two spellings of one name", pair, [draft])
            else:
                yield Mend("broken_link", "a link leads to this spelling, of which nothing is known", pair, [draft])


def orphan_mends(graph: LinkGraph) -> Iterator[Mend]:
    """A link rests on the belief that mentions the orphan, so it ends when that does."""
    view, agent = graph.view, graph.agent
    orphans = (node.name for alike in graph.names() for node in alike if node.is_orphan)
    findable = (name for name in orphans if _is_telling(name))
    while batch := list(islice(findable, MAX_ORPHANS_PER_PASS)):
        by_words: dict[tuple[str, ...], list[str]] = {}
        for name in batch:
            by_words.setdefault(tuple(words(name)), []).append(name)
        firsts, lengths = {key[0] for key in by_words}, sorted(set(map(len, by_words)))
        linked: dict[str, set[str]] = {}
        for belief in select(view, [agent], Filter({}, view.now)):
            said = words(belief.value) if isinstance(belief.value, str) else []
            phrases = (tuple(said[at : at + n]) for at, word in enumerate(said) if word in firsts for n in lengths)
            for name in (name for phrase in phrases for name in by_words.get(phrase, ())):
                subject, subjects = text_key(belief.subject), linked.setdefault(name, set())
                if subject not in (text_key(name), *subjects) and len(subjects) < MAX_LINKS_PER_ORPHAN:
                    subjects.add(subject)
                    link = {"subject": belief.subject, "predicate": MENTIONS, "value": name, "because": [belief.id]}
                    reason = f"its {belief.predicate} {short_id(belief.id)} names a subject that has no link"
                    yield Mend("orphan", reason, (MENTIONS, subject, text_key(name)), [link | _UPKEEP])


def _is_telling(name: str) -> bool:
    parts = words(name)
    joined = "".join(parts)
    return len(parts) <= MAX_NAME_WORDS and len(joined.encode()) >= MIN_NAME_BYTES and not joined.isdigit()


class PredicatePairs:
    """The predicates of one view that look alike. They are store-wide, so they are compared once for all agents."""

    def __init__(self, store: Store, view: View) -> None:
        self.counts = view.snapshot.predicate_counts()
        names = {name for own in self.counts.values() for name in own if name} | view.schema.declared.keys()
        self.misspelled = [
            pair for pair in spelled_alike(names - view.schema.aliases.keys(), view) if _is_misspelling(*pair)
        ]
        names = set(view.schema.declared)
        for agent, own in self.counts.items():
            names.update([name for name in own if name and name not in names and has_values(view, name, [agent])])
        self.to_rename = {
            old: new
            for old, new in meaning_alike(names, view, store)
            if old in view.schema.aliases or not _is_misspelling(old, new)
        }


def rename_mends(view: View, agent: str, pairs: PredicatePairs) -> Iterator[Mend]:
    for old in sorted(pairs.to_rename.keys() & pairs.counts.get(agent, {}).keys()):
        found = view.snapshot.find(view.snapshot.column(agent, old), key_prefix(agent))
        if sample := next((record for _, _, record in found if record.get("predicate") == old), None):
            new = pairs.to_rename.pop(old)
            command = rename_command(old, new)
            draft = {"op": "rename", "subject": sample["subject"], "predicate": old, "to": new}
            reason = f"{old} may be another name for {new}; `{command}` merges them"
            yield Mend("similar_predicates", reason, (old, new), [draft | _UPKEEP], True, new)


def predicate_mends(view: View, agent: str, pairs: PredicatePairs) -> Iterator[Mend]:
    """Move the values of an undeclared, misspelled predicate to the right spelling, where nothing is in their way."""
    own, declared = pairs.counts.get(agent, {}), view.schema.declared
    rules = [record.get("text", "") for record in view.store_wide if record["op"] == "rule"]

    def standing(name: str) -> tuple[bool, int, str]:
        # Not by records: retractions count among those, so a move could turn the next run's choice around.
        held = 0 if name in declared else sum(1 for _ in select(view, [agent], Filter({"predicate": name}, view.now)))
        return name in declared, held, name

    right: dict[str, tuple[bool, int, str]] = {}
    for pair in pairs.misspelled:
        if pair[0] in own or pair[1] in own:
            worse, better = sorted(map(standing, pair))
            if not worse[0] and better[2] != NOTE and not any(worse[2] in rule for rule in rules):
                right[worse[2]] = max(better, right.get(worse[2], better))
    taken: set[tuple[str, str]] = set()
    for wrong, (_, _, name) in sorted(right.items()):
        while name in right:
            name = right[name][2]
        for belief in select(view, [agent], Filter({"predicate": wrong}, view.now)):
            if (slot := (text_key(belief.subject), name)) not in taken and (moves := _move(view, belief, name)):
                taken.update([] if view.schema.holds_many(name) else [slot])
                yield Mend("similar_predicates", f"{wrong} looks like a misspelling of {name}", (belief.id,), moves)


def _is_misspelling(one: str, other: str) -> bool:
    """Narrower than lint's warning, which also pairs works_at with works_on."""
    ones, others = ([word.removesuffix("s") for word in name.split("_")] for name in (one, other))
    if "".join(ones) == "".join(others):
        return True
    unlike = [pair for pair in zip(ones, others, strict=False) if pair[0] != pair[1]]
    if len(ones) != len(others) or len(unlike) != 1:
        return False
    short, long = sorted(unlike[0], key=len)
    is_close = len(long) - len(short) <= 1 and SequenceMatcher(None, short, long).ratio() >= MISSPELLING_RATIO
    return is_close and len(long) >= MIN_MISSPELLED_WORD_CHARS and (short + long).isalpha() and short[0] == long[0]


def _move(view: View, belief: Belief, predicate: str) -> list[Record]:
    if not view.schema.fits(predicate, belief.value) or belief.because or is_relied_on(view, belief):
        return []
    held = view.beliefs(belief.agent, belief.subject, predicate, [belief.value])
    if any(value_key(other.value) == value_key(belief.value) for other in held):
        return [_retraction(belief)]
    moved = {"subject": belief.subject, "predicate": predicate, "value": belief.value, "observed_at": belief.since}
    unit = view.unit(belief.agent, belief.subject, predicate, [belief.value], past=True)
    changes = (r for r in related(moved, unit, view.schema) if r.get("predicate") and r.get("op") not in _REVIEW)
    if any(changes):
        return []  # It would end another value or bring back an ended one, and only the user can say which is right.
    return [moved | {field: getattr(belief, field) for field in _KEPT_IN_MOVE}, _retraction(belief)]
