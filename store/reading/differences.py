"""How the beliefs of two views differ, given the records that only one of them has."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

from pail.format.beliefs import ACTIVE, SCHEDULED, Belief, Identity
from pail.format.definition import Definition
from pail.format.records import Record, agent_of, has_subject, key_prefix, statement
from pail.format.values import Value, text_key, value_key
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.view import View, values_named

VALUES_PER_FOLD = 2000


class Difference(NamedTuple):
    """One belief in each view. It has both if only its id, its start or its expiry differs."""

    old: Belief | None
    new: Belief | None


def _outline(belief: Belief | None) -> object:
    return belief and (belief.id, belief.since, belief.valid_to)


def differences(
    before: View,
    after: View,
    records: Iterable[Record],
    *,
    only_ends: bool = False,
    outline: Callable[[Belief | None], object] = _outline,
) -> Iterator[Difference]:
    """Streamed, with what rests on those beliefs. It is quickest if each slot's records come together.

    With `only_ends`, the records are all in `after`, and beliefs that they begin may be left out.
    `outline` gives what is compared of a belief.
    """
    seen: set[Identity] = set()

    def compare(records: Iterable[Record], *, only_ends: bool) -> Iterator[Difference]:
        for _, group in groupby(filter(has_subject, records), key=lambda record: statement(record).slot):
            while some := list(islice(group, VALUES_PER_FOLD)):
                if only_ends and all(ends_nothing(after, record) for record in some):
                    continue
                olds = _holding(before, after, some)
                news = _holding(after, before, some) if olds or not only_ends else {}
                for identity in olds | news:
                    old, new = olds.get(identity), news.get(identity)
                    if identity not in seen and outline(old) != outline(new):
                        seen.add(identity)
                        dependents.extend(r for v, b in ((before, old), (after, new)) if b for r in _dependents(v, b))
                        yield Difference(old, new)

    dependents: list[Record] = []
    yield from compare(records, only_ends=only_ends)
    yield from compare(_redefined(before, after), only_ends=False)
    while dependents:
        waiting, dependents = dependents, []
        yield from compare(waiting, only_ends=False)


def renamed(snapshots: Iterable[Snapshot], rename: Record) -> Iterator[Record]:
    """The records that a rename bears on, under the names that they have in each snapshot, with it or without."""
    for snapshot in snapshots:
        names = snapshot.effective.renames
        for agent in [agent_of(rename)] if "subject" in rename else snapshot.agents():
            if "subject" in rename:
                name = names.name(agent, rename["subject"])
                refs = (one for one in snapshot.predicates(agent) if snapshot.schema[one].type == "ref")
                spans = [span for one in refs for span in snapshot.valued(agent, one, [name])]
                links = (r for _, _, r in snapshot.find(spans, key_prefix(agent)) if names.is_link(r))
                yield from (record for _, _, record in snapshot.scan(key_prefix(agent, name)))
                yield from (record for record in links if text_key(record["value"]) == text_key(name))
            else:
                name = names.name(None, rename["predicate"])
                found = snapshot.find(snapshot.column(agent, name), key_prefix(agent))
                yield from (record for _, _, record in found if record.get("predicate") == name)


def ends_nothing(view: View, record: Record) -> bool:
    """A plain addition to a set, as a note is."""
    is_plain = "op" not in record and "valid_to" not in record and view.schema.holds_many(record["predicate"])
    return is_plain and record["predicate"] not in view.schema.excluded


def _holding(view: View, other: View, records: list[Record]) -> dict[Identity, Belief]:
    """What holds, or waits for its day, among all that these records of one slot bear on."""
    agent, subject, predicate = agent_of(records[0]), records[0]["subject"], records[0].get("predicate")
    family = sorted({*view.schema.family(predicate), *other.schema.family(predicate)}) if predicate else []
    values: list[Value] = []
    if family and all(each.schema.holds_many(name) for name in family for each in (view, other)):
        named = [values_named((view, other), record) for record in records]
        values = [value for each in named for value in each] if all(named) else []
    keys, holding = set(map(value_key, values)), {}
    names: list[str | None] = [*family]
    for name in names or [None]:
        for belief in view.fold(view.unit(agent, subject, name, values)).beliefs:
            is_own = (belief.agent, text_key(belief.subject)) == (agent, text_key(subject))
            is_asked = name in (None, belief.predicate) and (not keys or value_key(belief.stated) in keys)
            if is_own and is_asked and belief.status in (ACTIVE, SCHEDULED):
                holding[belief.identity] = belief
    return holding


def _dependents(view: View, belief: Belief) -> Iterator[Record]:
    """The records that cite a belief, and the notes that it was taken from."""
    for record in belief.records if view.snapshot.has_citations else ():
        yield from view.snapshot.citing(record["id"])
        yield from view.snapshot.with_id(record["evidence"]["id"]) if "evidence" in record else ()


def _redefined(before: View, after: View) -> Iterator[Record]:
    """The stored records of the predicates that the two views fold in different ways."""

    def rules(definition: Definition) -> object:
        return definition.type, definition.cardinality, definition.allowed, definition.excludes

    for name in sorted(before.schema.declared.keys() | after.schema.declared.keys()):
        for agent in before.snapshot.agents() if rules(before.schema[name]) != rules(after.schema[name]) else ():
            found = before.snapshot.find(before.snapshot.column(agent, name), key_prefix(agent))
            yield from (record for _, _, record in found if record.get("predicate") == name)
