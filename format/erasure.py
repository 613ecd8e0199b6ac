"""Erasures: salted hashes of what was purged, and the stubs that stand in for it."""

from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import chain, pairwise

from pail.format.hashing import hex_digest
from pail.format.records import NAMELESS_PREFIX, Entry, Record, agent_of, has_subject, to_entry
from pail.format.times import EARLIEST, EARLIEST_RIGHT_TIME, YEAR_S, Time, later, seconds_between
from pail.format.values import text_key, value_key
from pail.format.writes import WRITE_FIELDS

# An agent, then optionally a subject's key, a predicate and a value's key.
Selector = tuple[str, ...]

_KEPT_IN_STUB = (
    "agent",
    "subject",
    "predicate",
    "source",
    "recorded_at",
    "observed_at",
    "valid_to",
    "target",
    "redates",
    *WRITE_FIELDS,
)
MAX_SPANS = 128
_MAX_CACHED_SCOPES = 4096


def selector_of(record: Record) -> Selector:
    """The narrowest selector that matches a record."""
    selector: Selector = (agent_of(record), text_key(record["subject"]))
    if "predicate" in record:
        selector += (record["predicate"],)
        if "value" in record:
            selector += (value_key(record["value"]),)
    return selector


def erase_fields(selector: Selector, salt: str) -> Record:
    """An erase record without its id and times."""
    return {"op": "erase", "salt": salt, "scope": hex_digest(salt, *selector[:2]), "match": hex_digest(salt, *selector)}


def times_of(record: Record) -> list[Time]:
    """When it was recorded; and if it is a later copy of a record, when that was."""
    times = [record["recorded_at"], *([later(record["recorded_at"], -1)] if record.get("filed") is True else [])]
    return [*times, record["redates"]] if isinstance(record.get("redates"), str) else times


def spans_to_erase(now: Time, seen: Iterable[Time]) -> list[list[Time]]:
    """The times that a purge covers: those of the matches that it saw, the last year, and what is surely past.

    All time up to `now` would be simpler. But if this clock is fast, that covers what right clocks are yet to write.
    """
    spans = [[EARLIEST, min(now, EARLIEST_RIGHT_TIME)]]
    spans += [[later(now, -YEAR_S * 10**6), now]] if now > EARLIEST_RIGHT_TIME else []
    others = sorted({time for time in seen if not any(first <= time <= last for first, last in spans)})
    # Of very many, the nearest are joined.
    breaks = nlargest(MAX_SPANS, range(1, len(others)), key=lambda at: seconds_between(others[at - 1], others[at]))
    bounds = [0, *sorted(breaks), len(others)] if others else []
    return spans + [[others[start], others[stop - 1]] for start, stop in pairwise(bounds)]


def _spans(erasure: Record) -> list[list[Time]]:
    return erasure.get("spans") or [[EARLIEST, erasure["recorded_at"]]]


def value_mark(salt: str, key: str) -> str:
    """What a stub keeps of a value: enough to tell the same value from another in the fold."""
    return hex_digest(salt, key, size_bytes=4)


class Erasures:
    """The erase records among some records, ready to be matched."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.records = [record for record in records if record.get("op") == "erase"]
        self.salts = sorted({record["salt"] for record in self.records})
        self._scopes = {record["scope"] for record in self.records}
        self._by_match: dict[str, list[Record]] = {}
        for record in self.records:
            self._by_match.setdefault(record["match"], []).append(record)
        self._fingerprint = ""
        self._salts_by_scope: dict[Selector, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self.records)

    def fingerprint(self) -> str:
        """The same for the same set of erasures."""
        if not self._fingerprint:
            erasures = sorted(
                {"".join(chain([r["match"], r["recorded_at"]], *r.get("spans", ()))) for r in self.records}
            )
            self._fingerprint = hex_digest(*erasures, size_bytes=8)
        return self._fingerprint

    def _salts_for(self, scope: Selector) -> list[str]:
        salts = self._salts_by_scope.get(scope)
        if salts is None:
            if len(self._salts_by_scope) > _MAX_CACHED_SCOPES:
                self._salts_by_scope.clear()
            salts = self._salts_by_scope[scope] = [s for s in self.salts if hex_digest(s, *scope) in self._scopes]
        return salts

    def _matches(self, record: Record) -> Iterator[tuple[int, Record]]:
        """Each erasure that selects `record`, after the length of its selector."""
        if not self.records or not has_subject(record):
            return
        scope = (agent_of(record), text_key(record["subject"]))
        for salt in self._salts_for(scope[:1]) + self._salts_for(scope):
            selector = selector_of(record)
            for length in range(1, len(selector) + 1):
                yield from ((length, one) for one in self._by_match.get(hex_digest(salt, *selector[:length]), ()))

    def cutoff(self, record: Record) -> Time:
        """When what the record says was last purged; empty if never."""
        return max((erasure["recorded_at"] for _, erasure in self._matches(record)), default="")

    def may_reach(self, record: Record) -> bool:
        """Whether an erasure covers this record, or the same statement at a later time."""
        return any(last >= min(times_of(record)) for _, one in self._matches(record) for _, last in _spans(one))

    def first_safe_time(self, record: Record, time: Time, step_us: int) -> Time:
        """`time`, or else a step after whatever would erase this record if it were recorded then."""
        spans = []
        for _, erasure in self._matches(record):
            spans += _spans(erasure)
            # A reader that knows no spans erases all up to the cut-off. One that is years ahead is not worth following.
            if time < EARLIEST_RIGHT_TIME or seconds_between(time, erasure["recorded_at"]) < YEAR_S:
                spans.append([EARLIEST, erasure["recorded_at"]])
        for first, last in sorted(spans):
            time = later(last, step_us) if first <= time <= last else time
        return time

    def apply(self, record: Record) -> Record:
        """The record itself, or the stub that replaces it."""
        matches = [
            (length, erasure["recorded_at"], erasure["salt"])
            for length, erasure in self._matches(record)
            if any(first <= time <= last for time in times_of(record) for first, last in _spans(erasure))
        ]
        if not matches:
            return record
        length, cutoff, salt = min(matches)
        if length <= 2:
            return {"id": record["id"], "op": "erased", "recorded_at": record["recorded_at"]}
        if record.get("op") == "erased":
            return record
        stub = {"id": record["id"], "op": "erased", **{key: record[key] for key in _KEPT_IN_STUB if key in record}}
        stub.update(was=record.get("op", "assert"), erased_at=cutoff)
        if "value" in record:
            stub.update(salt=salt, mark=value_mark(salt, value_key(record["value"])))
        return stub

    def hide_any(self, entries: Iterable[Entry]) -> bool:
        return any(self.apply(record) is not record for _, _, record in entries)

    def rewrite(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Sorted entries with stubs in place of what is erased, still sorted."""
        if not self.records:
            yield from entries
            return
        nameless = []
        for entry in entries:
            if (kept := self.apply(entry[2])) is not entry[2]:
                entry = to_entry(kept)
            if entry[0].startswith(NAMELESS_PREFIX):
                nameless.append(entry)
            else:
                yield entry
        yield from sorted(nameless, key=lambda entry: entry[:2])
