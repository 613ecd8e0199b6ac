"""The definitions in force: what each predicate admits, and what a new value replaces."""

from collections.abc import Iterable

from pail.format.definition import Definition
from pail.format.errors import Refused
from pail.format.order import in_order
from pail.format.records import NOTE, Record
from pail.format.values import (
    Untyped,
    Value,
    check_value,
    value_key,
)


class Schema:
    """The definitions that govern a set of records."""

    def __init__(self, records: Iterable[Record] = (), *, strict: bool = False) -> None:
        self.strict = strict
        newest: dict[str, Definition] = {}
        for record in in_order(record for record in records if record.get("op") == "define"):
            definition = Definition.from_record(record)
            newest.pop(definition.predicate, None)
            newest[definition.predicate] = definition
        self._oldest_first = list(newest.values())
        self._index()

    def _index(self) -> None:
        # The fold ignores aliases, so a definition still governs what is stored under a name that became one.
        self._governing = {definition.predicate: definition for definition in self._oldest_first}
        # A store whose definitions were lost must not let each note replace the last.
        self._governing.setdefault(NOTE, Definition(NOTE, "string", "many"))
        self.excluded: dict[str, set[str]] = {}
        for name, definition in self._governing.items():
            for other in definition.excludes:
                self.excluded.setdefault(name, set()).add(other)
                self.excluded.setdefault(other, set()).add(name)
        self.aliases = _aliases(self._oldest_first)
        self.declared = self._governing
        if any(definition.aliases for definition in self._oldest_first):
            own: dict[str, list[str]] = {}
            for alias, name in sorted(self.aliases.items()):
                own.setdefault(name, []).append(alias)
            self.declared = {
                name: definition._replace(aliases=tuple(own.get(name, ())))
                for name, definition in self._governing.items()
                if name not in self.aliases
            }

    def plus(self, definition: Definition) -> "Schema":
        """The schema in which this definition governs."""
        schema = Schema(strict=self.strict)
        schema._oldest_first = [
            *(one for one in self._oldest_first if one.predicate != definition.predicate),
            definition,
        ]
        schema._index()
        return schema

    def resolve(self, predicate: str) -> str:
        """The predicate that a name stands for: itself, unless it is an alias."""
        return self.aliases.get(predicate, predicate)

    def __getitem__(self, predicate: str) -> Definition:
        return self.declared.get(predicate) or self._governing.get(predicate) or Definition(predicate)

    def keeps_values_apart(self, predicate: str) -> bool:
        """Whether a statement of it bears only on statements of the same value, here and in what it excludes."""
        return all(map(self.holds_many, self.family(predicate)))

    def holds_many(self, predicate: str) -> bool:
        definition = self._governing.get(predicate)
        return definition is not None and definition.cardinality == "many"

    def fits(self, predicate: str, value: Value) -> bool:
        definition = self._governing.get(predicate)
        return definition is None or definition.fits(value)

    def family(self, predicate: str) -> list[str]:
        """The predicate and all that are tied to it by exclusions: these must be folded together."""
        family = [predicate]
        for member in family:
            family.extend(sorted(self.excluded.get(member, set()).difference(family)))
        return family

    def read(self, predicate: str, value: Value) -> Value:
        """The value, with untyped text read as the predicate's type."""
        return self[self.resolve(predicate)].parse(value) if isinstance(value, Untyped) else value

    def admit(self, predicate: str, value: Value) -> Value:
        """The value as it is to be stored, or a refusal."""
        definition = self.declared.get(self.resolve(predicate))
        if self.strict and definition is None:
            raise Refused(
                f"this store is strict and {predicate} is not declared",
                f"pick a predicate from `pail schema list`, or run `pail schema set {predicate}`",
                "undeclared_predicate",
            )
        if isinstance(value, Untyped):
            value = check_value(self.read(predicate, value))
        if definition is not None and not definition.fits(value):
            raise definition.misfit(value)
        return value


def _aliases(oldest_first: Iterable[Definition]) -> dict[str, str]:
    """Each alias with its predicate. Replicas may disagree about a name, and then the newest definition decides."""
    aliases: dict[str, str] = {}
    for definition in oldest_first:
        aliases.pop(definition.predicate, None)
        if claimed := set(definition.aliases) - {NOTE}:
            aliases = {alias: definition.predicate if name in claimed else name for alias, name in aliases.items()}
            aliases.update(dict.fromkeys(claimed, definition.predicate))
    return aliases


def related(record: Record, others: Iterable[Record], schema: Schema) -> list[Record]:
    """Those of a subject's records that a new one may end or confirm."""
    predicate = record.get("predicate")
    if predicate is None:
        return list(others)
    family = schema.family(predicate)
    key = value_key(record["value"]) if "value" in record and schema.keeps_values_apart(predicate) else None
    return [
        other
        for other in others
        if other.get("predicate", predicate) in family
        and (key is None or "value" not in other or value_key(other["value"]) == key)
    ]
