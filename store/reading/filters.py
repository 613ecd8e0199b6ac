"""Filters: checking them, and telling what passes."""

from collections.abc import Sequence
from math import inf
from typing import TypedDict

from pail.format.beliefs import Belief
from pail.format.errors import Refused, Remedy, excerpt
from pail.format.records import FIELD_CHECKS, Record, observed
from pail.format.schema import Schema
from pail.format.segment import terms
from pail.format.times import Time, TimeInput, parse_time, to_seconds
from pail.format.values import (
    Untyped,
    Value,
    check_name,
    check_value,
    date_seconds,
    guess_value,
    is_number,
    parse_number,
    predicate_name,
    text_key,
    value_key,
)
from pail.store.reading.renames import subject_for_reading
from pail.store.reading.snapshot import Span
from pail.store.reading.view import View


class Filters(TypedDict, total=False):
    subject: str | None
    predicate: str | None
    value: Value | None
    min: TimeInput | None
    max: TimeInput | None
    kind: str | None
    source: str | None
    min_confidence: float | None
    since: TimeInput | None
    as_of: TimeInput | None
    known_at: TimeInput | None


def readings(schema: Schema, predicate: str | None, value: Value) -> list[Value]:
    """What a given value may stand for. Typed text with no declared type may be text, a number or a boolean."""
    if not isinstance(value, Untyped):
        return [check_value(value)]
    declared = [] if predicate is None else [schema.read(predicate, value)]
    candidates = map(check_value, [*declared, guess_value(value), str(value)])
    return list({value_key(candidate): candidate for candidate in candidates}.values())


class Filter:
    """Checked filters. A filter that is None lets everything pass."""

    def __init__(self, given: Filters, now: Time) -> None:
        if unknown := sorted(set(given) - set(Filters.__annotations__)):
            raise TypeError(f"unknown filter {unknown[0]!r}")

        def time(name: str) -> Time | None:
            moment = given.get(name)
            return None if moment is None else parse_time(moment, now, words="vague")

        subject, predicate, kind = given.get("subject"), given.get("predicate"), given.get("kind")
        self.subject = None if subject is None else text_key(check_name(subject, "subject"))
        self.predicate = None if predicate is None else predicate_name(predicate)
        self.kind = None if kind is None else text_key(check_name(kind, "kind"))
        self.value, self.source = given.get("value"), given.get("source")
        self.min_confidence = given.get("min_confidence")
        self.since, self.as_of, self.known_at = time("since"), time("as_of"), time("known_at")
        for field, value in (("source", self.source), ("confidence", self.min_confidence)):
            if value is not None:
                FIELD_CHECKS[field](value)
        bounds = [None if (bound := given.get(end)) is None else _bound(bound, now) for end in ("min", "max")]
        kinds = {bound[0] for bound in bounds if bound}
        if len(kinds) > 1:
            raise Refused("one end of the range is a number and the other a date", "use two of a kind", "bad_range")
        self.range = kinds.pop() if kinds else None
        self.low, self.high = bounds[0][1] if bounds[0] else -inf, bounds[1][1] if bounds[1] else inf
        self.admits_all = all(given.get(name) is None for name in given if name not in ("as_of", "known_at"))
        self.values: list[Value] = []
        self._keys: set[str] = set()

    def follow_renames(self, view: View, agents: Sequence[str]) -> None:
        """Put today's names in place of an alias, and of a renamed subject or a link to one."""
        self.predicate = self.predicate and view.schema.resolve(self.predicate)
        if self.subject is not None:
            self.subject = text_key(subject_for_reading(view, agents, self.subject))
        if isinstance(self.value, str) and self.predicate and view.schema[self.predicate].type == "ref":
            self.value = subject_for_reading(view, agents, self.value)

    def bind(self, schema: Schema) -> None:
        """Resolve the predicate, and read the value, now that its type is known."""
        self.predicate = self.predicate and schema.resolve(self.predicate)
        if self.value is not None:
            self.values = readings(schema, self.predicate, self.value)
            self._keys = set(map(value_key, self.values))
        declared = schema[self.predicate].type if self.predicate else None
        if self.range and declared not in (None, self.range) and (declared, self.range) != ("string", "date"):
            raise Refused(
                f"{self.predicate} has the type {declared}, which has no range of {self.range}s",
                Remedy("use {min} and {max} with numbers on a number, and with dates on a date"),
                "bad_range",
            )

    def admits_value(self, predicate: str, value: Value) -> bool:
        if self.predicate not in (None, predicate) or (self._keys and value_key(value) not in self._keys):
            return False
        if self.range is None:
            return True
        position = date_seconds(value) if self.range == "date" else value if is_number(value) else None
        return isinstance(position, int | float) and self.low <= position <= self.high

    def may_admit(self, record: Record) -> bool:
        """Whether a belief that starts with this record can pass."""
        if "op" in record or (self.since and observed(record) < self.since):
            return False
        return self.admits_value(record["predicate"], record["value"])

    def admits(self, belief: Belief) -> bool:
        return (
            self.admits_value(belief.predicate, belief.value)
            and (self.subject is None or text_key(belief.subject) == self.subject)
            and self.kind in (None, belief.kind)
            and self.source in (None, belief.source)
            and belief.confidence >= (self.min_confidence or 0)
            and belief.since >= (self.since or "")
        )

    def spans(self, view: View, agent: str) -> list[Span] | None:
        """Postings that lead to every record that may pass, or None if the filter has none to offer."""
        if self.values or self.range:
            predicates = [self.predicate] if self.predicate else view.snapshot.predicates(agent)
            if self.range and not self.values:
                dates, low, high = self.range == "date", float(self.low), float(self.high)
                names = (name for one in predicates for name in view.snapshot.stored_names(None, one))
                return [Span(terms.range_term(agent, name, dates=dates), low, high) for name in names]
            return [span for name in predicates for span in view.snapshot.valued(agent, name, self.values)]
        since_s = to_seconds(self.since) if self.since else -inf
        if self.predicate:
            return view.snapshot.column(agent, self.predicate, since_s)
        return [Span(terms.time_term(agent), since_s)] if self.since else None


def _bound(given: object, now: Time) -> tuple[str, float]:
    number = parse_number(given) if isinstance(given, str) else given if is_number(given) else None
    if isinstance(number, int | float):
        check_value(number)
        return "number", number
    try:
        seconds = date_seconds(given if isinstance(given, str) else str(given))
        return "date", to_seconds(parse_time(given, now)) if seconds is None else seconds
    except Refused:
        raise Refused(
            f"{excerpt(given)} is neither a number nor a date", "give one such as 8000 or 2026-03-01", "bad_range"
        ) from None
