"""The definitions that an import needs. It adds to the schema, and never changes what a user's facts mean."""

from collections.abc import Iterator

from pail.format.definition import Definition
from pail.format.order import newest_by
from pail.format.records import NOTE, Record
from pail.format.times import EARLIEST
from pail.format.values import Untyped, Value, value_key
from pail.store.exchange.source import Item
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Warn
from pail.store.system.scratch_table import ScratchTable


class Declarations:
    def __init__(self, snapshot: Snapshot, warn: Warn) -> None:
        self._warn, self._is_strict = warn, snapshot.schema.strict
        self._declared = dict(snapshot.schema.declared)
        defined = newest_by("predicate", "define", snapshot.store_wide)
        # A predicate is the user's once they have defined it, or have stored something under it.
        self._owned = {name for name, record in defined.items() if record["recorded_at"] != EARLIEST} | {NOTE}
        self._owned.update(name for counts in snapshot.predicate_counts().values() for name in counts)
        self._aliases = dict(snapshot.schema.aliases)
        self._owned.update(self._aliases)
        self._guessed: set[str] = set()
        self._used_untyped: set[str] = set()
        self._first_values = ScratchTable()  # Hashes of a slot and of its value.
        self._reported: set[str] = set()

    def note_own(self, record: Record) -> None:
        """The file has a `define` record, which the batch will check and store."""
        self._owned.add(str(record.get("predicate")))

    def stated(self, definition: Definition) -> Iterator[Record]:
        """For a definition that the file spells out."""
        name, old = definition.predicate, self._declared.get(definition.predicate)
        taken = self._owned | self._declared.keys() | self._aliases.keys() | self._used_untyped
        free = [alias for alias in definition.aliases if alias not in taken]
        for alias in definition.aliases:
            if alias not in free and self._aliases.get(alias) != name:
                self._warn(f"{alias} is already in use, so it is not made an alias of {name}; see `pail rename`")
        aliases = tuple(sorted([*free, *(old.aliases if old else ())]))
        if old and _means_as_much(old, definition):
            if free:
                yield self._declare(old._replace(aliases=aliases))
        elif name in self._owned:
            self._warn(f"{name} is already in use, so the file's definition of it is left out; see `pail schema load`")
        else:
            yield self._declare(definition._replace(aliases=aliases))

    def needed(self, predicate: str, item: Item, value: Value, slot: object) -> list[Record]:
        """For one statement, to be stored before it."""
        predicate = self._aliases.get(predicate, predicate)
        old, shape, needed = self._declared.get(predicate), item.shape, []
        is_free = predicate not in self._owned and not self._is_strict
        if old is None and is_free and shape:
            self._guessed.add(predicate)
            kind = None if predicate in self._used_untyped else shape.type
            needed.append(self._declare(Definition(predicate, kind, "many" if shape.many else "one")))
        elif old is None:
            self._used_untyped.add(predicate)
        elif is_free and (predicate in self._guessed or item.wanted_id) and not _admits(old, value):
            # The type was guessed from the first rows, or is the starter's and the exporting store had changed it.
            needed.append(self._declare(old._replace(type=None, allowed=())))
        if shape and shape.many and predicate not in self._reported:
            needed += self._widened(predicate, slot, value, is_free)
        return needed

    def _widened(self, predicate: str, slot: object, value: Value, is_free: bool) -> Iterator[Record]:
        old = self._declared.get(predicate)
        if old and old.cardinality == "many":
            return
        key, first = hash(value_key(value)), self._first_values.get(hash(slot))
        if first is None:
            self._first_values.put(hash(slot), key)
        if first in (None, key):
            return
        self._reported.add(predicate)
        if old and is_free:
            self._warn(f"{predicate} now holds many values, because the file gives a subject several at once")
            yield self._declare(old._replace(cardinality="many"))
        else:
            self._warn(
                f"the file gives a subject several values of {predicate}, which holds one here, so only the last "
                f"holds; `pail schema set {predicate} --many` brings back the others"
            )

    def _declare(self, definition: Definition) -> Record:
        self._declared[definition.predicate] = definition
        self._aliases.update(dict.fromkeys(definition.aliases, definition.predicate))
        self._owned.update(definition.aliases)
        return definition.to_record()


def _means_as_much(old: Definition, new: Definition) -> bool:
    is_alike = (old.type, old.cardinality, old.allowed) == (new.type, new.cardinality, new.allowed)
    return is_alike and set(new.excludes) <= set(old.excludes)


def _admits(definition: Definition, value: Value) -> bool:
    return definition.fits(definition.parse(value) if isinstance(value, Untyped) else value)
