"""What a purge must also erase: the same statements under today's names, and under those before a rename."""

from collections.abc import Iterator, Sequence

from pail.format.erasure import Selector, selector_of
from pail.format.records import Record, agent_of, has_subject, key_prefix
from pail.format.values import text_key, value_key
from pail.store.reading.copies import last_copy
from pail.store.reading.renames import current_names, current_subject, has_renames
from pail.store.reading.view import View


def under_other_names(view: View, selector: Selector, selected: Sequence[Record]) -> list[Selector]:
    """One step away from `selector`, whose records are `selected`. Asking again for each of these reaches the rest."""
    if len(selector) < 2 or not (has_renames(view) or view.schema.aliases):
        return []
    return list(dict.fromkeys([*_by_name(view, selector), *_by_record(view, selector, selected)]))


def _by_name(view: View, selector: Selector) -> Iterator[Selector]:
    agent, subject, *rest = selector
    yield agent, text_key(current_subject(view, agent, subject)), *rest
    for _, _, marker in view.snapshot.scan(key_prefix(agent, subject, "same_as")):
        if "withdraws" in marker:
            yield from ((agent, text_key(former["subject"]), *rest) for former in _originals(view, marker))
    if rest:
        definition = view.schema[view.schema.resolve(rest[0])]
        aliases = set(definition.aliases).intersection(view.snapshot.predicates(agent))
        yield from ((agent, subject, name, *rest[1:]) for name in (definition.predicate, *sorted(aliases)))
        if len(rest) == 2 and definition.type == "ref" and rest[1].startswith("s"):
            yield *selector[:3], value_key(current_subject(view, agent, rest[1][1:]))


def _by_record(view: View, selector: Selector, selected: Sequence[Record]) -> Iterator[Selector]:
    size = len(selector)

    def today(record: Record) -> Selector:
        return selector_of(record | current_names(view, view.schema, record))[:size]

    for record in selected:
        if "value" in record:
            for other in (*_originals(view, record), last_copy(view.snapshot, record)):
                # A name that was freed since may hold other things by now, and those stay.
                if "value" in other:
                    yield selector_of(other)[:size] if today(other) == today(record) else selector_of(other)


def _originals(view: View, record: Record) -> list[Record]:
    found = view.snapshot.with_id(str(record["moved_from"])) if "moved_from" in record else ()
    return [other for other in found if has_subject(other) and agent_of(other) == agent_of(record)]
