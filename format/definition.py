"""The definition of one predicate: the type of its values, and how many it holds."""

from typing import Any, NamedTuple

from pail.format.errors import Refused, Remedy, excerpt
from pail.format.values import (
    MAX_NAME_CHARS,
    Value,
    date_seconds,
    guess_value,
    is_number,
    parse_number,
    predicate_name,
    text_key,
)

TYPES = ("string", "number", "boolean", "date", "enum", "ref")
# Of the starter set and the vocabulary `personal`.
_ABOUT_PERSON = frozenset(
    "name lives_in timezone works_at diet allergic_to likes dislikes daily_step_goal prefers_editor birthday pronouns "  # noqa: SIM905
    "hometown address email phone job_title partner child parent sibling friend pet speaks hobby medication "
    "health_condition dietary_restriction vehicle".split()
)
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_EXAMPLES = {
    "string": "a string",
    "number": "a number such as 9000 or 2.5, without quotes in JSON",
    "boolean": "true or false, without quotes in JSON",
    "date": "a date such as 2026-03-01",
    "ref": "the name of a subject",
}


class Definition(NamedTuple):
    predicate: str
    type: str | None = None  # None admits any type.
    cardinality: str = "one"
    description: str = ""
    allowed: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    about_person: bool | None = None  # Whether the user's value holds in every project. By default, as its name says.

    @property
    def is_about_person(self) -> bool:
        return self.predicate in _ABOUT_PERSON if self.about_person is None else self.about_person

    @classmethod
    def from_record(cls, record: dict[str, Any], *, is_new: bool = False) -> "Definition":
        """An older release stored any field unchecked, so bad aliases are refused only if the record `is_new`."""
        name = predicate_name(record.get("predicate"))
        kind, cardinality = record.get("type"), record.get("cardinality") or "one"
        kind = None if kind == "any" else kind
        description = record.get("description") or ""
        allowed, excludes = record.get("allowed") or (), record.get("excludes") or ()
        if kind is not None and kind not in TYPES:
            raise _bad(name, f"has the unknown type {excerpt(kind)}", "use " + ", ".join(TYPES))
        if cardinality not in ("one", "many"):
            raise _bad(name, f"has the cardinality {excerpt(cardinality)}", "use one or many")
        if not isinstance(description, str):
            raise _bad(name, "has a description that is not text", "give a string")
        for listed in (allowed, excludes):
            if not isinstance(listed, list | tuple) or not all(isinstance(one, str) and one.strip() for one in listed):
                raise _bad(name, "must list allowed values and excluded predicates as text", 'write ["a", "b"]')
        if (kind == "enum") != bool(allowed):
            raise _bad(
                name, "needs both the type enum and allowed values, or neither", Remedy("use {type} enum {allowed} V")
            )
        if not isinstance(about_person := record.get("about_person"), bool | None):
            raise _bad(name, "has an about_person that is neither true nor false", "give one of those")
        excludes = tuple(sorted({predicate_name(other) for other in excludes}))
        if name in excludes:
            raise _bad(name, "cannot exclude itself", "name another predicate")
        try:
            aliases = _aliases(name, record.get("aliases") or (), excludes)
        except Refused:
            if is_new:
                raise
            aliases = ()
        return cls(name, kind, cardinality, description, tuple(allowed), excludes, aliases, about_person)

    def as_dict(self) -> dict[str, Any]:
        fields = {**self._asdict(), "allowed": list(self.allowed), "excludes": list(self.excludes)}
        del fields["aliases"], fields["about_person"]
        fields |= {} if self.about_person is None else {"about_person": self.about_person}
        return fields | ({"aliases": list(self.aliases)} if self.aliases else {})

    def to_record(self) -> dict[str, Any]:
        """The definition as a record that still lacks its id and time."""
        return {"op": "define", **{field: value for field, value in self.as_dict().items() if value or value is False}}

    def fits(self, value: Value) -> bool:
        kind = self.type
        if kind == "string":
            return isinstance(value, str)
        if kind == "number":
            return is_number(value)
        if kind == "boolean":
            return isinstance(value, bool)
        if kind == "date":
            return date_seconds(value) is not None
        if kind == "enum":
            return isinstance(value, str) and text_key(value) in map(text_key, self.allowed)
        if kind == "ref":
            return isinstance(value, str) and len(value) <= MAX_NAME_CHARS and "\0" not in value
        return True

    def parse(self, text: str) -> Value:
        """Typed text as this type. Text that is no such value stays text, and then does not fit."""
        if self.type is None:
            return guess_value(text)
        if self.type == "number" and (number := parse_number(text)) is not None:
            return number
        if self.type == "boolean":
            return _BOOLEANS.get(text_key(text), str(text))
        return text.strip() if self.type == "date" else str(text)

    def misfit(self, value: Value) -> Refused:
        wanted = "one of " + ", ".join(self.allowed) if self.type == "enum" else _EXAMPLES[self.type or "string"]
        return Refused(
            f"{self.predicate} has the type {self.type}, and {excerpt(value)} does not fit it",
            f"give {wanted}",
            "wrong_type",
        )


def _aliases(name: str, given: object, excludes: tuple[str, ...]) -> tuple[str, ...]:
    if not isinstance(given, list | tuple):
        raise _bad(name, "must list its aliases", 'write ["a", "b"]')
    aliases = set(map(predicate_name, given))
    if clash := aliases.intersection((name, *excludes)):
        raise _bad(name, f"cannot have the alias {min(clash)}, which it is or excludes", "give another name")
    return tuple(sorted(aliases))


def _bad(predicate: str, cause: str, hint: str) -> Refused:
    return Refused(f"the definition of {predicate} {cause}", hint, "bad_definition")
