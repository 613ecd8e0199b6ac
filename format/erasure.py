"""Erasures: salted hashes of what was purged, and what stands in place of it. pail-format(5) has the table."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from pail.format import upgrade
from pail.format.hashing import hex_digest
from pail.format.records import LAYER, NAMELESS_PREFIX, Entry, Record, agent_of, has_subject, starts_later, to_entry
from pail.format.times import Time
from pail.format.values import text_key, value_key

# An agent, then optionally a subject's key, a predicate and a value's key.
Selector = tuple[str, ...]

_KEPT_IN_STUB = (
    *("agent", "subject", "predicate", "source", "recorded_at", "observed_at", "valid_to", "saw", "target", "write"),
    *upgrade.KEPT_IN_STUB,
    "task_state",
    LAYER,
)
_MAX_CACHED_SCOPES = 4096
# No agent has this name. Its erasures take parts of the rules and definitions that they name.
STORE_WIDE: Selector = ("",)
STRUCK = "[…]"
# An item must not seem to stand alone, since its heading may have said "never".
_LOST_HEADINGS = {"section": STRUCK, "outer_sections": [STRUCK]}


def selector_of(record: Record) -> Selector:
    """The narrowest selector that matches a record."""
    selector: Selector = (agent_of(record), text_key(record["subject"]))
    if "predicate" in record:
        selector += (record["predicate"],)
        if "value" in record:
            selector += (value_key(record["value"]),)
    return selector


def erase_fields(selector: Selector, salt: str) -> Record:
    """An erase record without its id and time, that has seen nothing."""
    hashes = {"scope": hex_digest(salt, *selector[:2]), "match": hex_digest(salt, *selector)}
    return {"op": "erase", "salt": salt, **hashes, "ids": []}


def statement_mark(salt: str, selector: Selector) -> str:
    """How the purge of a whole predicate or subject names each value that it saw."""
    return hex_digest(salt, *selector, size_bytes=6)


def value_mark(salt: str, key: str) -> str:
    """What a stub keeps of a value: enough to tell the same value from another in the fold."""
    return hex_digest(salt, key, size_bytes=4)


class Match(NamedTuple):
    """An erasure that bears on a record. If it does not erase it, the record is withheld."""

    erasure: Record
    parts: int  # Of its selector.
    erases: bool


class Erasures:
    """The erase records among some records, ready to be matched against records under their stored names."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.records = [record for record in records if record.get("op") == "erase"]
        self.salts = sorted({record["salt"] for record in self.records})
        self._scopes = {record["scope"] for record in self.records}
        self._by_match: dict[str, list[Record]] = {}
        self._by_text: dict[tuple[str, str, int], list[Record]] = {}
        self.ids_by_length: dict[int, set[str]] = {}  # Of the texts that a purge has blanked.
        self._drops: dict[tuple[str, str | None], set[str]] = {}  # By the id and layer of a store-wide record.
        store_wide = {hex_digest(salt, *STORE_WIDE) for salt in self.salts}
        for record in self.records:
            for seen in record.get("ids", ()) if record["match"] in store_wide else ():
                self._drops.setdefault((seen, record.get(LAYER)), set()).update(record.get("drops", ()))
            self._by_match.setdefault(record["match"], []).append(record)
            for seen in record.get("ids", ()) if "chars" in record else ():
                self._by_text.setdefault((record["scope"], seen, record["chars"]), []).append(record)
                self.ids_by_length.setdefault(record["chars"], set()).add(seen)
        self._fingerprint = ""
        self._salts_by_scope: dict[Selector, list[str]] = {}
        self._sets: dict[tuple[int, str], frozenset[str]] = {}

    def __bool__(self) -> bool:
        return bool(self.records)

    def fingerprint(self) -> str:
        """The same for the same set of erasures."""
        if not self._fingerprint:
            self._fingerprint = hex_digest(*sorted({r["match"] + r["id"] for r in self.records}), size_bytes=8)
        return self._fingerprint

    def _salts_for(self, scope: Selector) -> list[str]:
        salts = self._salts_by_scope.get(scope)
        if salts is None:
            if len(self._salts_by_scope) > _MAX_CACHED_SCOPES:
                self._salts_by_scope.clear()
            salts = self._salts_by_scope[scope] = [s for s in self.salts if hex_digest(s, *scope) in self._scopes]
        return salts

    def _lists(self, erasure: Record, field: str, item: object) -> bool:
        if (key := (id(erasure), field)) not in self._sets:
            self._sets[key] = frozenset(erasure.get(field, ()))
        return item in self._sets[key]

    def has_seen(self, erasure: Record, record: Record) -> bool:
        return self._lists(erasure, "ids", record["id"]) or self._lists(erasure, "writes", record.get("write"))

    def selecting(self, record: Record) -> list[tuple[int, Record]]:
        """Each erasure that selects `record`, after the length of its selector. A rename has both of its subjects."""
        if not self.records or "subject" not in record:
            return []
        if record.get("op") == "rename":
            named = (
                {"agent": agent_of(record), "subject": record[field], LAYER: record.get(LAYER)}
                for field in ("subject", "to")
            )
            return [found for each in named for found in self.selecting(each)]
        scope, found = (agent_of(record), text_key(record["subject"])), []
        for salt in dict.fromkeys(self._salts_for(scope[:1]) + self._salts_for(scope)) if has_subject(record) else ():
            selector = selector_of(record)
            for length in range(1, len(selector) + 1):
                found += [(length, one) for one in self._by_match.get(hex_digest(salt, *selector[:length]), ())]
            # Another purge may have blanked a part of it, which changes its hash and not its length.
            if self._by_text and isinstance(text := record.get("value"), str):
                found += [
                    (4, one) for one in self._by_text.get((hex_digest(salt, *scope), record["id"], len(text)), ())
                ]
        return [(length, one) for length, one in found if one.get(LAYER) == record.get(LAYER)]

    def cutoff(self, record: Record) -> Time:
        """When what the record says was last purged; empty if never."""
        return max((erasure["recorded_at"] for _, erasure in self.selecting(record)), default="")

    def matches(self, record: Record) -> Iterator[Match]:
        for parts, erasure in self.selecting(record):
            if erasure["id"] in record.get("saw", ()):
                continue
            if (by_date := upgrade.is_erased_by_date(erasure, record)) is not None:
                yield from [Match(erasure, parts, True)] if by_date else ()
            elif self.has_seen(erasure, record):
                yield Match(erasure, parts, True)
            elif erasure.get("alone") or ("blanks" in erasure and parts < 4):
                continue
            elif record["recorded_at"] <= erasure["recorded_at"]:
                if record.get("op") == "erased":  # It has nothing left to lose but a name.
                    yield from [Match(erasure, parts, True)] if parts <= 2 else ()
                    continue
                mark = statement_mark(erasure["salt"], selector_of(record)) if "value" in record else None
                yield Match(erasure, parts, parts == 4 or self._lists(erasure, "values", mark))

    def redacted(self, record: Record) -> Record:
        """A rule or a definition without its erased parts. Any other record as it is."""
        if not self._drops or not (drops := self._drops.get((record["id"], record.get(LAYER)))):
            return record
        kept = _without(record, drops)
        return record if kept == record else kept

    def apply(self, record: Record) -> Record:
        """The record itself, or what replaces it."""
        record = self.redacted(record)
        kept = erased(record, list(self.matches(record))) if self.records else record
        # A purge that only withheld the record takes the names from its stub.
        return erased(kept, list(self.matches(kept))) if kept is not record and kept.get("op") == "erased" else kept

    def hide_any(self, entries: Iterable[Entry]) -> bool:
        return any(self.apply(record) is not record for _, _, record in entries)

    def rewrite(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Sorted entries as a new file is to hold them: still sorted, and each line once."""
        current = (entry for entry in entries if not upgrade.is_obsolete(entry[2]))
        if not self.records:
            yield from current
            return
        nameless: dict[bytes, Entry] = {}
        for _, twins in groupby(current, key=itemgetter(0)):
            named: dict[bytes, Entry] = {}
            for entry in twins:
                entry = entry if (kept := self.apply(entry[2])) is entry[2] else to_entry(kept)
                (nameless if entry[0].startswith(NAMELESS_PREFIX) else named)[entry[1]] = entry
            yield from sorted(named.values()) if len(named) > 1 else named.values()
        yield from sorted(nameless.values())


def texts_of_store_wide(record: Record) -> dict[str, str]:
    """What people wrote in a rule or a definition, by the names that an erasure's `drops` has for it."""
    if record["op"] == "rule":
        return {field: record[field] for field in ("name", "text") if field in record}
    definition = (
        record if record["op"] == "define" else record.get("definition", {}) if record["op"] == "rename" else {}
    )
    allowed = {f"allowed.{place}": value for place, value in enumerate(definition.get("allowed") or ())}
    return allowed | {"description": definition.get("description") or ""}


def _without(record: Record, drops: Collection[str]) -> Record:
    """A rule without its text is a removal, so that no earlier version takes its place."""
    if record.get("op") == "rule":
        name = record["id"] if "name" in drops else record["name"]
        return {field: value for field, value in record.items() if field != "text"} | {"name": name}
    if record.get("op") == "rename" and "definition" in record:
        return record | {"definition": _without(record["definition"] | {"op": "define"}, drops)}
    if record.get("op") != "define":
        return record
    kept = {field: value for field, value in record.items() if field != "description" or field not in drops}
    allowed = [STRUCK if f"allowed.{at}" in drops else one for at, one in enumerate(record.get("allowed") or ())]
    return kept | ({"allowed": allowed} if allowed else {})


def erased(record: Record, matches: Sequence[Match]) -> Record:
    """What these leave of a record: itself, its text with blanks, or a stub."""
    if not (erasing := [match for match in matches if match.erases]):
        return record
    chars = len(text) if isinstance(text := record.get("value"), str) else None
    if all("blanks" in one and (not one["blanks"] or one.get("chars", -1) == chars) for one, _, _ in erasing):
        kept = _blanked(record, [match.erasure for match in erasing])
        if str(kept.get("value")).strip():
            return record if kept == record else kept
    parts, cutoff, salt = min((parts, erasure["recorded_at"], erasure["salt"]) for erasure, parts, _ in erasing)
    if parts <= 2:
        waiting = {"observed_at": record["observed_at"], "erased_at": cutoff} if starts_later(record) else {}
        return {"id": record["id"], "op": "erased", "recorded_at": record["recorded_at"], **waiting}
    if record.get("op") == "erased":  # So that the stub is the same in whatever order two purges came.
        return record if record.get("erased_at", cutoff) == cutoff else record | {"erased_at": cutoff}
    stub = {"id": record["id"], "op": "erased", **{key: record[key] for key in _KEPT_IN_STUB if key in record}}
    stub.update(was=record.get("op", "assert"), erased_at=cutoff)
    if "value" in record:
        stub.update(salt=salt, mark=value_mark(salt, value_key(record["value"])))
    return stub


def blanks_of(record: Record) -> list[tuple[int, int]]:
    """The spans of its text that purges have erased."""
    match record.get("blanks"):
        case list(spans):
            return [(s[0], s[1]) for s in spans if isinstance(s, list) and list(map(type, s)) == [int, int]]
    return []


def _blanked(record: Record, erasures: Sequence[Record]) -> Record:
    """Spaces keep every offset as it was, so purges of different spans can be applied in any order."""
    kept = {field: value for field, value in record.items() if field not in ("blanks", "anchors")}
    spans = sorted({*blanks_of(record), *(tuple(span) for erasure in erasures for span in erasure["blanks"])})
    for start, end in spans if isinstance(record.get("value"), str) else ():
        text = kept["value"]
        kept["value"] = text[:start] + " " * len(text[start:end]) + text[max(start, end) :]
    if (dropped := {name for erasure in erasures for name in erasure.get("drops", ())}) and "meta" in record:
        kept["meta"] = {name: value for name, value in record["meta"].items() if name not in dropped}
        kept["meta"] |= {name: mark for name, mark in _LOST_HEADINGS.items() if name in dropped & record["meta"].keys()}
    return kept | ({"blanks": [list(span) for span in spans]} if spans else {})
