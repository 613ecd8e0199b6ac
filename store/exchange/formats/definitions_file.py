"""Files of definitions: what `pail schema dump` prints, with or without --json, and a Polign registry."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from pail.format.definition import Definition
from pail.format.errors import Refused, excerpt
from pail.format.schema import Schema
from pail.format.values import text_key
from pail.store.exchange.json_stream import Document
from pail.store.exchange.shapes import checked
from pail.store.exchange.source import Item, Source

_POLIGN_CARDINALITIES = {"single": "one", "multi": "many"}
_HINT = 'write {"PREDICATE": {"type": "string", "cardinality": "one"}}, as `pail schema dump` does'


class _GivenDefinition(BaseModel, extra="forbid", strict=True):
    predicate: str | None = None
    type: str | None = None
    cardinality: str | None = None
    description: str | None = None
    allowed: list[str] | None = None
    excludes: list[str] | None = None
    aliases: list[str] | None = None
    # Polign's.
    value_type: str | None = None
    historical: bool | None = None


def definition_of(name: str, given: object, warn: Callable[[str], None]) -> Definition:
    what = f"the definition of {excerpt(name)}"
    fields = checked(_GivenDefinition, given, what, "bad_definition")
    if fields.predicate not in (None, name) or (fields.type and fields.value_type not in (None, fields.type)):
        raise Refused(f"{what} has two names or two types", "keep one of each", "bad_definition")
    if fields.historical:
        warn(f'{what} is loaded without "historical", which Pail has no use for')
    cardinality = text_key(fields.cardinality or "one")
    # In a Polign registry, a predicate without a type holds strings.
    kind = fields.type or fields.value_type or ("string" if cardinality in _POLIGN_CARDINALITIES else "any")
    return Definition.from_record(
        fields.model_dump()
        | {
            "predicate": name,
            "type": text_key(kind),
            "cardinality": _POLIGN_CARDINALITIES.get(cardinality, cardinality),
        },
        is_new=True,
    )


def read_definitions(blocks: Iterable[bytes], warn: Callable[[str], None]) -> list[Definition]:
    """All of them, or a refusal that names each bad one."""
    definitions: dict[str, Definition] = {}
    problems: list[Refused] = []
    for name, given in _named_definitions(blocks):
        try:
            definition = definition_of(name, given, warn)
            if definitions.setdefault(definition.predicate, definition) != definition:
                raise Refused(f"{definition.predicate} is defined twice", "keep one of the two", "bad_definition")
        except Refused as error:
            problems.append(error)
    if problems:
        message = "; ".join(problem.message for problem in problems)
        raise Refused(message, ("nothing was stored", *problems[0].remedies), problems[0].code, **problems[0].facts)
    return list(definitions.values())


def read(source: Source, schema: Schema) -> Iterator[Item]:
    return (Item(one.predicate, one) for one in read_definitions(source.blocks(), source.warn))


def _named_definitions(blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    is_empty = True
    for line, _, value in Document(blocks).rows():
        is_empty = False
        if not isinstance(value, dict):
            raise Refused(f"line {line} holds no definition", _HINT, "bad_definition")
        if isinstance(value.get("predicate"), str):
            yield value["predicate"], value
        elif all(isinstance(member, dict) for member in value.values()):
            yield from value.items()
        else:
            key = next(key for key, member in value.items() if not isinstance(member, dict))
            cause = f'the object on line {line} has no "predicate", and its key {excerpt(key)} holds no definition'
            raise Refused(cause, _HINT, "bad_definition")
    if is_empty:
        raise Refused("the file holds no definitions", _HINT, "bad_definition")
