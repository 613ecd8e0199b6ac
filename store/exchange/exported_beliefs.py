"""Current beliefs as the CSV and OKF exports spell them: as text, with what it takes to read that text back."""

from collections.abc import Iterator
from typing import Any

from pail.format.beliefs import Belief
from pail.format.definition import TYPES, Definition
from pail.format.errors import Refused, excerpt
from pail.format.records import DEFAULTS
from pail.format.schema import Schema
from pail.format.values import Value, is_number
from pail.store.exchange.source import Shape
from pail.store.reading.selection import Filter, select
from pail.store.reading.store import Progress
from pail.store.reading.view import View

_PROGRESS_EVERY = 10_000


def current_beliefs(view: View, agent: str, progress: Progress) -> Iterator[Belief]:
    for count, belief in enumerate(select(view, [agent], Filter({}, view.now)), 1):
        if count % _PROGRESS_EVERY == 0:
            progress("reading beliefs", count, 0)
        yield belief


def type_of(belief: Belief, schema: Schema) -> str:
    if not isinstance(belief.value, str):
        return "number" if is_number(belief.value) else "boolean"
    declared = schema.declared.get(belief.predicate)
    return declared.type if declared and declared.type in ("date", "ref") else "string"


def details_of(belief: Belief) -> dict[str, Any]:
    """The fields of a record that would start this belief again, less its statement and the defaults."""
    fields = {"id": belief.id, "observed_at": belief.since}
    for name in ("valid_to", "kind", "source", "confidence", "thread", "meta"):
        if (value := getattr(belief, name)) != DEFAULTS.get(name):
            fields[name] = value
    return fields


def typed(text: str, kind: str) -> Value:
    if kind not in TYPES:
        raise Refused(f"unknown type {excerpt(kind)}", "use " + ", ".join(TYPES), "wrong_type")
    if kind not in ("number", "boolean"):
        return text
    definition = Definition("the row", kind)
    if not definition.fits(value := definition.parse(text)):
        raise definition.misfit(value)
    return value


def shape_of(kind: str | None, many: bool) -> Shape | None:
    """What must be declared about a predicate, because it cannot be inferred from the value."""
    declared = kind if kind in ("date", "ref") else None
    return Shape(declared, many) if declared or many else None
