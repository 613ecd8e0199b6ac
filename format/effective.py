"""From stored records to the records that count. Undo, erasure and renames take effect here, and nowhere else."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain, product
from typing import Any

from pail.format import upgrade
from pail.format.erasure import Erasures, Match, erased
from pail.format.order import newest_by
from pail.format.records import Record, agent_of, fold_order, has_subject
from pail.format.renames import Renames, definitions_in, was_moved
from pail.format.schema import Schema
from pail.format.times import NEVER, Time
from pail.format.values import text_key
from pail.format.writes import is_step, is_write_id, write_of


def undone_writes(undos: Iterable[Record]) -> dict[str, str]:
    """Each write that is taken back, with the write that did so. An undo counts unless it is undone itself."""
    waiting: dict[str, list[str]] = {}
    for undo in undos:  # One undo has a record in each memory that it changes.
        waiting.setdefault(write_of(undo), []).extend(undo["writes"])
    if waiting.keys().isdisjoint(chain.from_iterable(waiting.values())):  # As nearly always, no undo is undone.
        return {write: own for own in reversed(waiting) for write in waiting[own] if is_write_id(write)}
    named_by: dict[str, int] = dict.fromkeys(waiting, 0)
    for writes in waiting.values():
        for write in named_by.keys() & writes:
            named_by[write] += 1
    undone: dict[str, str] = {}
    # An undo is decided once all those that name it are.
    for own in (ready := [write for write, count in named_by.items() if not count]):
        for write in dict.fromkeys(filter(is_write_id, waiting[own])):
            if own not in undone:
                undone.setdefault(write, own)
            if write in named_by:
                named_by[write] -= 1
                ready += [] if named_by[write] else [write]
    return undone


class Effective:
    """What the store-wide records make of any other. `restored` are writes to take as not undone.

    Years of use leave thousands of pins, which few questions need. So `more_pins` may give those that `stored` lacks.
    """

    def __init__(
        self,
        stored: list[Record],
        known_at: Time = NEVER,
        restored: Collection[str] = (),
        more_pins: Callable[[], list[Record]] = list,
    ) -> None:
        self.more_pins = more_pins
        self.erasures = Erasures(stored := [record for record in stored if not upgrade.is_obsolete(record)])
        self.stored = stored = [*map(self.erasures.redacted, stored)] if self.erasures else stored
        self.known_at = known_at
        known = stored if known_at == NEVER else [record for record in stored if record["recorded_at"] <= known_at]
        self.undos = sorted((record for record in known if record["op"] == "undo"), key=fold_order)
        self.undone = {write: by for write, by in undone_writes(self.undos).items() if write not in restored}
        self._kept = {(r["target"], one) for r in stored if r["op"] == "keep" and self._stays(r) for one in r["saw"]}
        # The definitions, rules, settings and the like that count: all but pins and undos.
        few = (r for r in known if r["op"] not in ("pin", "undo") and self._stays(r))
        self.declarations = [r for r in few if r["op"] != "rename" or self.is_intact(r)]
        self.declarations += list(definitions_in(self.declarations))

    @cached_property
    def pins(self) -> list[Record]:
        every = (r for r in (*self.more_pins(), *self.stored) if r["op"] == "pin")
        return [record for record in every if record["recorded_at"] <= self.known_at and self._stays(record)]

    @cached_property
    def store_wide(self) -> list[Record]:
        """All of those that count."""
        return [*self.declarations, *self.pins, *filter(self._stays, self.undos)]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {name: record.get("value") for name, record in newest_by("name", "setting", self.declarations).items()}

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.declarations, strict=self.settings.get("strict") is True)

    @cached_property
    def renames(self) -> Renames:
        return Renames(self.declarations, self.schema)

    @cached_property
    def erasure_and_rename_ids(self) -> set[str]:
        return {record["id"] for record in self.stored if record["op"] in ("erase", "rename")}

    @cached_property
    def changes_nothing(self) -> bool:
        """Whether every stored record counts just as it is."""
        return not any(record["op"] in ("undo", "erase", "rename") for record in self.stored)

    def is_undone(self, record: Record) -> bool:
        """No undo reaches an erasure."""
        if not self.undone or record.get("op") == "erase":
            return False
        if (write_of(record) if self._undoes_steps else str(record.get("write"))) in self.undone:
            return True
        return not self.undone.keys().isdisjoint(upgrade.other_writes(record))

    @cached_property
    def _undoes_steps(self) -> bool:
        return any(map(is_step, self.undone))

    def _stays(self, record: Record) -> bool:
        return not (self.is_undone(record) or upgrade.is_obsolete(record))

    def of(self, record: Record, *, undone_too: bool = False) -> Record | None:
        """A stored record as it counts: itself, a stub, or the same under today's names. None if it does not."""
        if upgrade.is_obsolete(record) or (self.is_undone(record) and not undone_too):
            return None
        record = self.erasures.redacted(record) if "op" in record else record
        if self.erasures.records and (matches := list(self.erasures.matches(record))):
            kept = erased(record, matches)
            if kept.get("op") != "erased" and self._unsettled(record, matches):
                return None
            record = kept
        if not self.renames.all or not has_subject(record):
            return record
        moved = self.renames.apply(record)
        return None if moved and self._unsettled(record, self._under_other_names(moved)) else moved

    def is_intact(self, record: Record) -> bool:
        """Whether no erasure has erased or withheld it."""
        return self.erasures.apply(record) is record and not self._unsettled(record, self.erasures.matches(record))

    def withholding(self, record: Record) -> list[str]:
        """The ids of the erasures that keep a stored record from counting without erasing it."""
        if not self.erasures.records or not self._stays(record) or self.erasures.apply(record).get("op") == "erased":
            return []
        moved = self.renames.apply(record) if self.renames.all and has_subject(record) else None
        return self._unsettled(
            record, [*self.erasures.matches(record), *(self._under_other_names(moved) if moved else ())]
        )

    def _unsettled(self, record: Record, matches: Iterable[Match]) -> list[str]:
        ids = (match.erasure["id"] for match in matches if not match.erases)
        return [one for one in ids if (record["id"], one) not in self._kept]

    def _under_other_names(self, record: Record) -> Iterator[Match]:
        """A purge that had not heard of a rename was about either name.

        That only withholds, since the rename may yet be undone.
        """
        if not self.erasures.records or "value" not in record:
            return
        renames, agent = self.renames, agent_of(record)
        names = [renames.stored_as(agent, record["subject"]), renames.stored_as(None, record["predicate"])]
        names.append(renames.stored_as(agent, record["value"]) if renames.is_link(record) else [record["value"]])
        if max(map(len, names)) == 1 and not was_moved(record):
            return
        owners = (agent, None, agent)
        involved = [{(owner, text_key(str(name))) for name in each} for owner, each in zip(owners, names, strict=True)]
        for subject, predicate, value in product(*names):
            other = record | {"subject": subject, "predicate": predicate, "value": value}
            for match in self.erasures.matches(other):
                erasure, selected = match.erasure, set().union(*involved[: match.parts - 1])
                # One that has seen this very record has erased it, or the part of it that it meant.
                if "ids" not in erasure or record["id"] in erasure["ids"] or self._saw(record.get("saw", ()), erasure):
                    continue
                if any((one.agent, one.old) in selected and not self._saw(one.saw, erasure) for one in renames.all):
                    yield match._replace(erases=False)

    def _saw(self, saw: Iterable[str], erasure: Record) -> bool:
        """A purge is stored whole, so whoever saw one of its records saw them all."""
        return not self._purges[write_of(erasure)].isdisjoint(saw)

    @cached_property
    def _purges(self) -> dict[str, set[str]]:
        ids: dict[str, set[str]] = {}
        for erasure in self.erasures.records:
            ids.setdefault(write_of(erasure), set()).add(erasure["id"])
        return ids
