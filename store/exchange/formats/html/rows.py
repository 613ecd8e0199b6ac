"""Stored beliefs as the page's script reads them. Rows refer to each other by their places in the list."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

import orjson

from pail.format.beliefs import ACTIVE, SCHEDULED, SHADOWED, Belief, Identity
from pail.format.records import DEFAULTS, NOTE, PERSONAL, SHARED, TURN, Record, agent_of, observed
from pail.format.values import Value, text_key, value_key, value_text
from pail.store.exchange.formats.html.choosing import MAX_PAST_VALUES, MAX_TURNS, Choice, fair_share
from pail.store.reading.pins import pinned
from pail.store.reading.store import Progress
from pail.store.reading.view import View

MAX_TEXT_CHARS = 4000
MAX_DETAIL_CHARS = 300
MAX_PAGE_CHARS = 6_000_000  # Of all values together, and again of all their metadata.
MAX_REASONS = 20  # Of one belief or conclusion.
MAX_CITED_ADDED = 1000
MAX_LATER_IDS = 20  # Of the records that confirmed one belief.
_PROGRESS_EVERY = 5000

Row = dict[str, Any]


def shortened(value: Value, limit: int = MAX_DETAIL_CHARS) -> str:
    text = value_text(value)
    return text if len(text) <= limit else text[:limit] + "…"


def provenance(record: Record) -> Row:
    """Whose word a record is, how it came and who wrote it, as far as it says."""
    return {name: shortened(record[name]) for name in ("source", "via", "author") if record.get(name)}


def belief_provenance(belief: Belief) -> Row:
    said = {"source": belief.source, "via": belief.via, "author": belief.author}
    return provenance({name: field for name, field in said.items() if field})


class Subjects:
    """Numbers the subjects, so that the script need not know which spellings are one name."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._numbers: dict[str, int] = {}

    def number(self, name: str) -> int:
        number = self._numbers.setdefault(text_key(name), len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number


@dataclass(slots=True)
class _Entry:
    """A row, with what it takes to tie it to others. It does not keep the belief, which holds whole records."""

    row: Row
    name: tuple[str, ...]
    identity: Identity
    successor: tuple[str, ...] | None
    record_ids: list[str]
    because: list[str]
    evidence: dict[str, Any] | None

    @property
    def cited(self) -> list[str]:
        return self.because[:MAX_REASONS] + ([self.evidence["id"]] if self.evidence else [])


def _name(belief: Belief) -> tuple[str, ...]:
    """An id alone will not do: two statements may share one."""
    return belief.id, belief.agent, text_key(belief.subject), belief.predicate, belief.since


def _entry(belief: Belief) -> _Entry:
    text, meta = value_text(belief.value), dict(belief.meta or {})
    row: Row = {"id": belief.id, "subject": belief.subject, "predicate": belief.predicate, "since": belief.since}
    row |= {"value": text[:MAX_TEXT_CHARS], "length": len(text)}
    row |= belief_provenance(belief)
    for name in ("valid_to", "ended_at", "kind", "confidence", "thread", "store"):
        if (value := getattr(belief, name)) != DEFAULTS.get(name):
            row[name] = value
    if belief.status != ACTIVE:
        row["status"] = belief.status
    if belief.forgotten:
        row["forgotten"] = True
    if (recorded_at := belief.records[0]["recorded_at"]) != belief.since:
        row["recorded_at"] = recorded_at
    if len(belief.records) > 1:
        row["confirmed"] = {"times": len(belief.records) - 1, "last": observed(belief.records[-1])}
        row["later_ids"] = [record["id"] for record in belief.records[1:][-MAX_LATER_IDS:]]
    if belief.predicate == NOTE and isinstance(meta.get("section"), str):
        outer = meta.pop("outer_sections") if isinstance(meta.get("outer_sections"), list) else []
        row["heading"] = shortened(" › ".join(map(str, [*outer, meta.pop("section")])))
    if meta:
        row["meta"] = shortened(orjson.dumps(meta).decode())
    successor = _name(belief.successor) if belief.successor and belief.status != SHADOWED else None
    ids = [record["id"] for record in belief.records]
    return _Entry(row, _name(belief), belief.identity, successor, ids, belief.because, belief.evidence)


def belief_rows(
    view: View, agent: str, subjects: Subjects, left_out: list[str], progress: Progress, *, is_current: bool
) -> list[Row]:
    entries = []
    for belief in Choice(view, agent, left_out):
        if _repeats_a_nearer(belief) or (is_current and (belief.status != ACTIVE or belief.kind == TURN)):
            continue
        if view.snapshot.is_layered:
            belief.store = belief.store or PERSONAL
        entries.append(_entry(belief))
        if len(entries) % _PROGRESS_EVERY == 0:
            progress("reading beliefs", len(entries), 0)
    entries = _thinned(view, entries, left_out)
    _add_pins(view, agent, entries)
    entries += _cited_elsewhere(view, agent, entries)
    if is_current:
        entries = [entry for entry in entries if "status" not in entry.row and entry.row.get("kind") != TURN]
    _tie(entries)
    rows = [entry.row for entry in entries]
    for row in rows:
        row["subject"] = subjects.number(row["subject"])
    for row in rows:
        if view.schema[row["predicate"]].type == "ref":
            row["link"] = subjects.number(row["value"])
    _fit_text(rows, left_out)
    return rows


def _repeats_a_nearer(belief: Belief) -> bool:
    nearer = belief.successor if belief.status == SHADOWED else None
    return bool(nearer and (nearer.predicate, value_key(nearer.value)) == (belief.predicate, value_key(belief.value)))


def _add_pins(view: View, agent: str, entries: list[_Entry]) -> None:
    """A pinned row has its place among the pins, from 1. No limit keeps one off the page."""
    standing = {entry.identity: entry for entry in entries if entry.row.get("status") in (None, SCHEDULED)}
    for place, belief in enumerate(pinned(view, [agent]), 1):
        if (entry := standing.get(belief.identity)) is None:
            entries.append(entry := _entry(belief))
        entry.row["pinned"] = place


def _thinned(view: View, entries: list[_Entry], left_out: list[str]) -> list[_Entry]:
    """Without the older turns and the older values of a fact that often changes."""
    turns, past = 0, Counter[tuple[str, str]]()
    dropped = set()
    for entry in sorted(entries, key=lambda entry: entry.row["since"], reverse=True):
        row = entry.row
        if row.get("kind") == TURN:
            if (turns := turns + 1) > MAX_TURNS:
                dropped.add(id(entry))
        elif "ended_at" in row and not view.schema.holds_many(row["predicate"]):
            past[slot := (text_key(row["subject"]), row["predicate"])] += 1
            if past[slot] > MAX_PAST_VALUES:
                dropped.add(id(entry))
    if turns > MAX_TURNS:
        left_out.append(
            f"Chat turns before the newest {MAX_TURNS:,} are missing ({turns - MAX_TURNS:,}); "
            "`pail list --kind turn` gives them all."
        )
    if values := sum(max(0, count - MAX_PAST_VALUES) for count in past.values()):
        left_out.append(
            f"A timeline goes back {MAX_PAST_VALUES} values, so older ones are missing ({values:,}); "
            "`pail history` gives them all."
        )
    return [entry for entry in entries if id(entry) not in dropped]


def _cited_elsewhere(view: View, agent: str, entries: list[_Entry]) -> list[_Entry]:
    """Reasons that are shared or beyond a limit. The page shows them only under what rests on them."""
    have = {record_id for entry in entries for record_id in entry.record_ids}
    missing = dict.fromkeys(cited for entry in entries for cited in entry.cited if cited not in have)
    found = {}
    for cited in islice(missing, MAX_CITED_ADDED):
        for record in view.snapshot.with_id(cited):
            if agent_of(record) in (agent, SHARED) and (belief := view.belief_of(record)):
                entry = found[_name(belief)] = _entry(belief)
                entry.row["only_cited"] = True
    return list(found.values())


def _tie(entries: list[_Entry]) -> None:
    """A reason that is not on the page, as a purged one never is, becomes None."""
    by_name = {entry.name: place for place, entry in enumerate(entries)}
    by_id: dict[str, list[int | None]] = {}
    for place, entry in enumerate(entries):
        for record_id in entry.record_ids:
            by_id.setdefault(record_id, []).append(place)
    for entry in entries:
        if entry.successor and entry.successor in by_name:
            entry.row["successor"] = by_name[entry.successor]
        if entry.because:
            reasons = [place for cited in entry.because for place in by_id.get(cited, [None])]
            entry.row["because"] = reasons[:MAX_REASONS]
            entry.row["more_reasons"] = max(0, len(reasons) - MAX_REASONS)
        if entry.evidence:
            entry.row["evidence"] = by_id.get(entry.evidence["id"], [None])[0]


def _fit_text(rows: list[Row], left_out: list[str]) -> None:
    """The longest texts give way first. Only a row that was cut keeps its `length`."""
    limit = fair_share((len(row["value"]) for row in rows), MAX_PAGE_CHARS)
    meta_limit = fair_share((len(row.get("meta", "")) for row in rows), MAX_PAGE_CHARS)
    cut = 0
    for row in rows:
        if "meta" in row:
            row["meta"] = shortened(row["meta"], meta_limit)
        if row["length"] > limit:
            row["value"] = row["value"][:limit] + "…"
            cut += 1
        else:
            del row["length"]
    if cut:
        left_out.append(f"Texts of more than {limit:,} characters are cut short ({cut:,}); `pail list` has them whole.")
