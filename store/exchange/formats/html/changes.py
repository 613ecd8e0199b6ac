"""The latest writes, as `pail log` gives them."""

from typing import Any

from pail.format.beliefs import Belief
from pail.format.records import TURN, Record, agent_of, has_subject
from pail.store.exchange.formats.html.rows import Row, belief_provenance, provenance, shortened
from pail.store.exchange.formats.html.scope import Scope
from pail.store.reading.log import Write, log
from pail.store.reading.view import View

MAX_WRITES = 100


def change_rows(view: View, scope: Scope, agent: str) -> list[Row]:
    """Newest first. Writes of chat turns that follow each other are one row, which only counts them."""
    writes = [(one, name) for name, store in scope.stores.items() for one in log(store, agent, None, MAX_WRITES)]
    rows: list[Row] = []
    for write, store in sorted(writes, key=lambda pair: pair[0].write, reverse=True)[:MAX_WRITES]:
        row: Row = {"id": write.write, "at": write.recorded_at, "store": store}
        if not _is_chat(write):
            row |= {"undoes": list(write.undoes), "is_undone": bool(write.undone_by), "is_partial": write.is_partial}
            rows.append(row | {"lines": _lines(view, agent, write)})
        elif rows and "turns" in rows[-1] and rows[-1]["store"] == store:
            rows[-1]["turns"] += write.records
        else:
            rows.append(row | {"turns": write.records})
    return [row for row in rows if row.get("lines") or row.get("undoes") or "turns" in row]


def _is_chat(write: Write) -> bool:
    only_adds = write.began and not (write.ended or write.other or write.undoes or write.undone_by)
    return bool(only_adds) and all(belief.kind == TURN for belief in write.began)


def _lines(view: View, agent: str, write: Write) -> list[Row]:
    """A write may have gone to other agents too, whose part stays off the page."""
    lines = [_belief_line("began", one) | {"since": one.since} for one in write.began if one.agent == agent]
    lines += [
        _belief_line(
            "called off" if one.since > write.recorded_at and not write.undoes and one.forgotten else "ended", one
        )
        for one in write.ended
        if one.agent == agent
    ]
    for other in write.other:
        records = [r for r in view.snapshot.stored_with_id(other["id"]) if has_subject(r)] if "id" in other else []
        if all(agent_of(record) == agent for record in records):
            lines.append(_other_line(other) | (_of_record(records[0]) if records else {}))
    return lines


def _belief_line(change: str, belief: Belief) -> Row:
    said = {"subject": belief.subject, "predicate": belief.predicate, "value": shortened(belief.value)}
    return {"change": change, "id": belief.id, **said, **belief_provenance(belief)}


def _of_record(record: Record) -> Row:
    return provenance(record) | {"since": record.get("observed_at")}


def _other_line(other: dict[str, Any]) -> Row:
    line = {name: other[name] for name in ("change", "subject", "predicate") if name in other}
    parts = [shortened(other[name]) for name in ("name", "text", "value", "old", "new") if other.get(name) is not None]
    return line | {"value": (" to " if "new" in other else ": ").join(parts)}
