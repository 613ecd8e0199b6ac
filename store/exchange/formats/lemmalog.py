"""Lemmalog's line protocol: `Ana --manager[0.8]--> Bo`, and the snapshots in which it saves a memory."""

import re
from collections import Counter
from collections.abc import Iterator

from pail.format.errors import Refused
from pail.format.records import Record
from pail.format.schema import Schema
from pail.format.values import Untyped, guess_value, parse_number, predicate_name
from pail.store.exchange.source import LINKS, Item, Place, Source, read_row

DEFAULT_CONFIDENCE = 0.9
LINE = re.compile(r"(.*?)--(?![->])((?:(?!--)[^\[\]])+)(?:\[([^\[\]]*)\]\s*)?-->(.*)")
SNAPSHOT_MARKS = ("LEMMALOG1", "CORTEXLOG1")

# Lemmalog's clock is any integer. Outside this range it counts turns, or stands for "no end".
_UNIX_SECONDS = range(10**9, 10**10)
_EDGE = re.compile(
    r"FACT\tedge\t([^\t]*)\t[^\t]*\t[si]:([^ ]+) s:([^ ]+) [si]:([^ ]+) i:(-?\d{1,19}) i:(-?\d{1,19}) i:-?\d+"
)
_ESCAPES = {"t": "\t", "n": "\n", "s": " ", "\\": "\\"}
_LEFT_OUT = {
    "RULES": "rules",
    "RULEB": "rules",
    "EP": "episodes",
    "ESC": "escalations",
    "FACT": "facts that are no edges",
}


def read(source: Source, schema: Schema) -> Iterator[Item]:
    if next(source.filled_lines(), (0, ""))[1] in SNAPSHOT_MARKS:
        yield from _snapshot_items(source, schema)
        return
    for number, line in source.filled_lines():
        if not line.startswith(("# ", "//")):
            yield from read_row(number, _items, line, schema)


def _snapshot_items(source: Source, schema: Schema) -> Iterator[Item]:
    now, left_out = 0, Counter[str]()
    for number, line in source.filled_lines():
        tag, _, rest = line.partition("\t")
        if edge := _EDGE.fullmatch(line):
            start, end = int(edge[5]), int(edge[6])
            if end <= start or (end <= now and not (start in _UNIX_SECONDS and end in _UNIX_SECONDS)):
                left_out["ended facts without dates"] += 1
                continue
            times = {"observed_at": start, "valid_to": end}
            dated = {name: time for name, time in times.items() if time in _UNIX_SECONDS}
            subject, relation, value = map(_unescaped, edge.group(2, 3, 4))
            yield from read_row(number, _statement, subject, relation, value, edge[1], schema, dated)
        elif tag == "NOW" and re.fullmatch(r"-?\d{1,19}", rest):
            now = int(rest)
        elif tag in _LEFT_OUT and not line.startswith("FACT\tedge\t"):
            left_out[_LEFT_OUT[tag]] += bool(rest)
        elif tag not in SNAPSHOT_MARKS:
            yield Item(number, Refused("the line is not one of a snapshot", "save it from Lemmalog again", "bad_row"))
    if +left_out:
        source.warn("left out of the snapshot: " + ", ".join(f"{what} ({n:,})" for what, n in (+left_out).items()))


def _unescaped(symbol: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), symbol)


def _items(place: Place, line: str, schema: Schema) -> Iterator[Item]:
    match = LINE.fullmatch(line) if "-->" in line else None
    if match is None:
        raise Refused("the line is no statement", "write SUBJECT --relation[CONFIDENCE]--> OBJECT", "bad_row")
    yield from _statement(place, match[1].strip(), match[2].strip(), match[4].strip(), match[3], schema, {})


def _statement(
    place: Place, subject: str, relation: str, value: str, given_confidence: str | None, schema: Schema, times: Record
) -> Iterator[Item]:
    confidence = DEFAULT_CONFIDENCE if given_confidence is None else parse_number(given_confidence.replace(",", "."))
    record = {"subject": subject, "predicate": relation, "value": Untyped(value), **times}
    # Lemmalog keeps every object of a relation unless that is exclusive, which here means declared to hold one.
    is_link = isinstance(guess_value(value), str) and predicate_name(relation) not in schema.declared
    yield Item(
        place,
        {**record, "confidence": given_confidence if confidence is None else confidence},
        LINKS if is_link else None,
    )
