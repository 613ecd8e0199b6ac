"""What changed from one view of a memory to another, with the records that brought each change about."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from pail.format.beliefs import Belief
from pail.format.order import in_order
from pail.format.records import Record, key_prefix, observed, touched
from pail.format.times import NEVER
from pail.format.values import text_key
from pail.format.writes import write_of
from pail.store.reading.differences import differences
from pail.store.reading.pins import pins
from pail.store.reading.view import View

_KINDS = {"rule": "rule", "define": "definition", "setting": "setting"}
_NOT_CONTENT = ("id", "op", "name", "predicate", "recorded_at", "write")


class Changed(NamedTuple):
    """One line of a diff. It is about a `belief`, or else about the rule, definition or setting `name`."""

    change: str  # began, ended, changed, pinned or unpinned
    kind: str  # belief, rule, definition or setting
    belief: Belief | None = None
    name: str | None = None
    content: dict[str, Any] | None = None
    author: str | None = None

    def as_dict(self) -> dict[str, Any]:
        fields = self._asdict() | {"belief": self.belief and self.belief.as_dict()}
        return {name: value for name, value in fields.items() if value is not None}


def diff(before: View, after: View, agents: Sequence[str], authors: Mapping[str, str]) -> list[Changed]:
    """`authors` are by the id of a record or a write."""

    def by(causes: Iterator[str]) -> str | None:
        return next((authors[cause] for cause in causes if cause in authors), None) if authors else None

    found = []
    records = (record for agent in agents for record in _unlike(before, after, agent))
    for old, new in differences(before, after, records):
        if (belief := new or old) and belief.agent in agents:
            change = "changed" if old and new else "began" if new else "ended"
            found.append(Changed(change, "belief", belief, author=by(_causes(before, after, belief))))
    were, are = ({one.identity: (target, one) for target, one in pins(view, agents)} for view in (before, after))
    for change, these, others in (("unpinned", were, are), ("pinned", are, were)):
        for target, belief in (pin for identity, pin in these.items() if identity not in others):
            own = [r for view in (before, after) for r in in_order(view.store_wide) if r.get("target") == target]
            causes = (cause for record in reversed(own) for cause in _own_causes(before, after, record))
            found.append(Changed(change, "belief", belief, author=by(causes) or by(_causes(before, after, belief))))
    olds, news = _named(before), _named(after)
    for key in sorted(olds.keys() | news.keys()):
        was, now = _content(olds.get(key)), _content(news.get(key))
        if was != now:
            change = "changed" if was and now else "began" if now else "ended"
            causes = (c for side in (news, olds) if key in side for c in _own_causes(before, after, side[key]))
            found.append(Changed(change, key[0], name=key[1], content=now or was, author=by(causes)))
    return found


def _unlike(before: View, after: View, agent: str) -> Iterator[Record]:
    """The records that only one view has as they are, and those with a time that lies between the views."""
    both = merge(*(view.snapshot.scan(key_prefix(agent)) for view in (before, after)), key=itemgetter(0, 1))
    for _, group in groupby(both, key=itemgetter(1)):
        (_, _, record), *twins = group
        times = record["recorded_at"], touched(record), observed(record), record.get("valid_to", NEVER)
        if not twins or any(before.horizon <= time <= after.horizon for time in times):
            yield record


def _causes(before: View, after: View, belief: Belief) -> Iterator[str]:
    """The ids of what may have changed a belief, the likeliest first."""
    for view in (after, before):
        if same := view.named_belief(belief.id):
            endings = (part.ended_by for part in (same, *reversed(same.ended_parts)))
            for record in (*filter(None, endings), *(same.successor.records if same.successor else ()), *same.records):
                yield from _own_causes(before, after, record)
    names = {text_key(belief.subject), belief.predicate}
    for record in (*after.store_wide, *before.store_wide):
        if names & {text_key(record[field]) for field in ("subject", "predicate", "to") if field in record}:
            yield record["id"]


def _own_causes(before: View, after: View, record: Record) -> Iterator[str]:
    yield from filter(None, (view.snapshot.effective.undone.get(write_of(record)) for view in (after, before)))
    yield record["id"]


def _named(view: View) -> dict[tuple[str, str], Record]:
    """The last word on each of the store's own rules, definitions and settings."""
    inherited = {record["id"] for record in view.snapshot.inherited}
    own = in_order(record for record in view.store_wide if record["op"] in _KINDS and record["id"] not in inherited)
    return {(_KINDS[record["op"]], record.get("name") or record["predicate"]): record for record in own}


def _content(record: Record | None) -> dict[str, Any]:
    if record is None or (record["op"] == "rule" and "text" not in record):
        return {}
    return {name: value for name, value in record.items() if name not in _NOT_CONTENT}
