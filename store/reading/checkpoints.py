"""Checkpoints: which few records of a long slot, up to some time, still matter. The fold can start from those.

A checkpoint is derived, names records only by their times and ids, and is used only while it is provably right: for the
segments that it was made from, the same rules, and later records that do not reach back before it.
`indexes/checkpoints.py` makes them.
"""

from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from typing import Any, NamedTuple

import orjson

from pail.format.fold import cancels
from pail.format.hashing import hex_digest
from pail.format.records import Record, fold_order, key_prefix, key_range, observed, starts_later, statement
from pail.format.segment import terms
from pail.format.times import NEVER, Time
from pail.format.upgrade import is_old_write
from pail.format.values import text_key
from pail.store.reading.snapshot import Snapshot, Span
from pail.store.reading.write_index import WriteIndex


class Slot(NamedTuple):
    """A subject's predicate, with those that exclusions tie to it."""

    agent: str
    subject: str  # Its key.
    family: tuple[str, ...]

    @classmethod
    def of(cls, snapshot: Snapshot, agent: str, subject: str, predicate: str) -> "Slot":
        return cls(agent, text_key(subject), tuple(sorted(snapshot.schema.family(predicate))))

    def prefixes(self) -> list[str]:
        """Also that of the retractions of the whole subject."""
        return [key_prefix(self.agent, self.subject, name) for name in ("", *self.family)]

    def records(self, snapshot: Snapshot, after: Time = "") -> Iterator[Record]:
        """Those that were observed after a time, in order."""
        runs = (snapshot.between(one + (after and after + "~"), key_range(one)[1]) for one in self.prefixes())
        return merge(*((record for _, _, record in run) for run in runs), key=fold_order)

    def name(self, snapshot: Snapshot) -> str:
        """Under which its checkpoint is kept. Another definition makes it another slot."""
        rules = (
            (one.type, one.cardinality, one.allowed, one.excludes)
            for one in map(snapshot.schema.__getitem__, self.family)
        )
        return hex_digest(*self.prefixes(), *map(repr, rules))


class Checkpoint(NamedTuple):
    cut: Time
    # Of each record up to the cut that matters: its predicate, the rest of its sort key, and the expiry to give it.
    needed: list[tuple[str, str, Time | None]]
    held: list[str]  # The ids of those that are part of a belief which held at the cut.
    awaited: list[str]  # Ids that a writer before the cut had seen, and that no record before the cut has.
    unbroken_since: Time = NEVER  # In a slot with one value: since then, each value was replaced by the next.


class Resumed(NamedTuple):
    """A checkpoint's records and all that follow it."""

    checkpoint: Checkpoint
    start: list[Record]
    following: list[Record]

    def covers(self, record: Record) -> bool:
        """Whether their fold is right about the belief that this record is part of."""
        if observed(record) <= self.checkpoint.cut:
            return record["id"] in self.checkpoint.held
        return not starts_later(record) or record in self.following


def rules_of(snapshot: Snapshot) -> str:
    records = (*snapshot.erasures.records, *snapshot.effective.declarations)
    ids = (record["id"] for record in records if record["op"] in ("erase", "rename", "keep"))
    return hex_digest(*sorted(set(ids)))


def pack(snapshot: Snapshot, segments: Collection[str], checkpoints: dict[str, Checkpoint]) -> bytes:
    state = {"segments": sorted(segments), "rules": rules_of(snapshot), "undone": sorted(snapshot.effective.undone)}
    content = orjson.dumps(state | {"slots": {name: list(one) for name, one in checkpoints.items()}}, default=list)
    return hex_digest(content.decode()).encode() + content


class Checkpoints:
    """Those that a snapshot can use."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._file = snapshot, dict[str, Any](segments=[], undone=[], slots={})
        names = {file.name for file in snapshot.segments}
        for data in snapshot.checkpoint_files():
            if hex_digest(data[32:].decode(errors="replace")).encode() == data[:32]:
                file = orjson.loads(data[32:])
                if names.issuperset(file["segments"]) and file["rules"] == rules_of(snapshot):
                    self._file = max(file, self._file, key=lambda one: len(one["segments"]))
        self.is_empty = not self._file["slots"]
        self._turned = snapshot.effective.undone.keys() ^ self._file["undone"]
        self._others = snapshot.without_segments(self._file["segments"])
        self.are_current = not (self.is_empty or self._turned or self._others.segments)
        self._resumed: dict[Slot, Resumed | None] = {}

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Checkpoints":
        if cls not in snapshot.derived:
            snapshot.derived[cls] = cls(snapshot)
        found: Checkpoints = snapshot.derived[cls]
        return found

    def _made(self, slot: Slot) -> Checkpoint | None:
        fields = self._file["slots"].get(slot.name(self._snapshot))
        return Checkpoint(*fields) if fields else None

    def stored(self, slot: Slot) -> Checkpoint | None:
        """The slot's checkpoint, unless an undo has changed what it was made from."""
        if (checkpoint := self._made(slot)) is None or any(map(is_old_write, self._turned)):
            return None
        snapshot, cut = self._snapshot, checkpoint.cut
        ranges = [
            keys
            for one in slot.prefixes()
            for keys in [(one, one + cut + "~"), *snapshot.moved_from(one, one + cut + "~")]
        ]
        for segment in (one for one in snapshot.segments.values() if one.name in self._file["segments"]):
            index, within = WriteIndex(segment), [segment.blocks_between(*keys) for keys in ranges if self._turned]
            blocks = {number for write in self._turned for number in index.blocks(write, [slot.agent])}
            if any(number in run for run in within for number in blocks):
                return None
        return checkpoint

    def has_news(self, slot: Slot) -> bool:
        return next(slot.records(self._others), None) is not None

    def resume(self, slot: Slot) -> Resumed | None:
        if slot not in self._resumed:
            checkpoint = self._made(slot)
            self._resumed[slot] = checkpoint and self._resume(slot, checkpoint)
        return self._resumed[slot]

    def _resume(self, slot: Slot, checkpoint: Checkpoint) -> Resumed | None:
        snapshot, cut = self._snapshot, checkpoint.cut
        for record in slot.records(self._others):
            twins = (twin for twin in snapshot.with_id(record["id"]) if statement(twin) == statement(record))
            if any(observed(twin) <= cut for twin in (record, *twins)):
                return None
        if self.stored(slot) is None:
            return None
        start = []
        for predicate, order, valid_to in checkpoint.needed:
            key = key_prefix(slot.agent, slot.subject, predicate) + order
            start += [r | {"valid_to": valid_to} if valid_to else r for _, _, r in snapshot.between(key, key + "\0")]
        following = after_cut(snapshot, slot, checkpoint, start, list(slot.records(snapshot, cut)))
        return None if following is None else Resumed(checkpoint, start, following)


def after_cut(
    snapshot: Snapshot, slot: Slot, checkpoint: Checkpoint, start: Sequence[Record], later: Sequence[Record]
) -> list[Record] | None:
    """The later records that are to be folded after `start`. None if one bears on a record that was left out."""
    ids, values = {record["id"] for record in (*start, *later)}, {statement(record).fact for record in start}
    if not ids.isdisjoint(checkpoint.awaited):
        return None
    for record in (record for record in later if "target" in record and record["target"] not in ids):
        for target in snapshot.with_id(record["target"]):
            is_review = record.get("op") in ("accept", "reject") and target.get("op") != "propose"
            if observed(target) <= checkpoint.cut and (is_review or statement(target).fact in values):
                return None
    return [record for record in later if not _was_called_off(snapshot, slot, record, checkpoint.cut)]


def _was_called_off(snapshot: Snapshot, slot: Slot, record: Record, cut: Time) -> bool:
    if "op" in record or not starts_later(record) or record["recorded_at"] > cut:
        return False
    predicate = record["predicate"]
    spans = snapshot.valued(slot.agent, predicate, [record["value"]])
    spans += [Span(terms.valueless_term(slot.agent, name)) for name in ("", *snapshot.stored_names(None, predicate))]
    found = (other for prefix in slot.prefixes() for _, _, other in snapshot.between(prefix, prefix + cut + "~", spans))
    return any(other.get("op") == "retract" and not starts_later(other) and cancels(other, record) for other in found)
