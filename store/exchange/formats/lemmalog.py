"""Lemmalog's line protocol: `Ana --manager[0.8]--> Bo`."""

import re
from collections.abc import Iterator

from pail.format.errors import Refused
from pail.format.schema import Schema
from pail.format.values import Untyped, guess_value, parse_number, predicate_name
from pail.store.exchange.source import LINKS, Item, Place, Source, read_row

DEFAULT_CONFIDENCE = 0.9
LINE = re.compile(r"(.*?)--(?![->])\s*((?:(?!--)[^\[\]])+?)\s*(?:\[([^\[\]]*)\]\s*)?-->(.*)")


def read(source: Source, schema: Schema) -> Iterator[Item]:
    for number, line in source.filled_lines():
        if not line.startswith(("# ", "//")):
            yield from read_row(number, _items, line, schema)


def _items(place: Place, line: str, schema: Schema) -> Iterator[Item]:
    match = LINE.fullmatch(line) if "-->" in line else None
    if match is None:
        raise Refused("the line is no statement", "write SUBJECT --relation[CONFIDENCE]--> OBJECT", "bad_row")
    subject, relation, given_confidence, value = match[1].strip(), match[2], match[3], match[4].strip()
    confidence = DEFAULT_CONFIDENCE if given_confidence is None else parse_number(given_confidence.replace(",", "."))
    record = {"subject": subject, "predicate": relation, "value": Untyped(value)}
    # Lemmalog keeps every object of a relation unless that is exclusive, which here means declared to hold one.
    is_link = isinstance(guess_value(value), str) and predicate_name(relation) not in schema.declared
    yield Item(
        place,
        {**record, "confidence": given_confidence if confidence is None else confidence},
        LINKS if is_link else None,
    )
