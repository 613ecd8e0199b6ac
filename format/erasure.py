"""Erasures: salted hashes of what was purged, and the stubs that stand in for it."""

from collections.abc import Iterable, Iterator

from pail.format.hashing import hex_digest
from pail.format.records import NAMELESS_PREFIX, Entry, Record, agent_of, has_subject, to_entry
from pail.format.times import Time
from pail.format.values import text_key, value_key

# An agent, then optionally a subject's key, a predicate and a value's key.
Selector = tuple[str, ...]

_KEPT_IN_STUB = ("agent", "subject", "predicate", "source", "recorded_at", "observed_at", "valid_to", "target")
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
    """An erase record without its id and time. Its `recorded_at` will be the cut-off."""
    return {"op": "erase", "salt": salt, "scope": hex_digest(salt, *selector[:2]), "match": hex_digest(salt, *selector)}


def value_mark(salt: str, key: str) -> str:
    """What a stub keeps of a value: enough to tell the same value from another in the fold."""
    return hex_digest(salt, key, size_bytes=4)


class Erasures:
    """The erase records among some records, ready to be matched."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.records = [record for record in records if record.get("op") == "erase"]
        self.salts = sorted({record["salt"] for record in self.records})
        self._scopes = {record["scope"] for record in self.records}
        self._cutoffs: dict[str, list[Time]] = {}
        for record in self.records:
            self._cutoffs.setdefault(record["match"], []).append(record["recorded_at"])
        self._fingerprint = ""
        self._salts_by_scope: dict[Selector, list[str]] = {}

    def __bool__(self) -> bool:
        return bool(self.records)

    def fingerprint(self) -> str:
        """The same for the same set of erasures."""
        if not self._fingerprint:
            erasures = sorted({record["match"] + record["recorded_at"] for record in self.records})
            self._fingerprint = hex_digest(*erasures, size_bytes=8)
        return self._fingerprint

    def _salts_for(self, scope: Selector) -> list[str]:
        salts = self._salts_by_scope.get(scope)
        if salts is None:
            if len(self._salts_by_scope) > _MAX_CACHED_SCOPES:
                self._salts_by_scope.clear()
            salts = self._salts_by_scope[scope] = [s for s in self.salts if hex_digest(s, *scope) in self._scopes]
        return salts

    def _matches(self, record: Record) -> Iterator[tuple[int, Time, str]]:
        """The length of the selector, the cut-off and the salt of each erasure that selects `record`."""
        if not self.records or not has_subject(record):
            return
        scope = (agent_of(record), text_key(record["subject"]))
        for salt in self._salts_for(scope[:1]) + self._salts_for(scope):
            selector = selector_of(record)
            for length in range(1, len(selector) + 1):
                for cutoff in self._cutoffs.get(hex_digest(salt, *selector[:length]), ()):
                    yield length, cutoff, salt

    def cutoff(self, record: Record) -> Time:
        """The time that a restatement must be recorded after; empty if there is none."""
        return max((cutoff for _, cutoff, _ in self._matches(record)), default="")

    def apply(self, record: Record) -> Record:
        """The record itself, or the stub that replaces it."""
        matches = [match for match in self._matches(record) if record["recorded_at"] <= match[1]]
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
