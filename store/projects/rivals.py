"""Where both stores hold a one-valued fact, the project's comes first."""

from collections.abc import Callable, Iterable

from pail.format.beliefs import Belief
from pail.format.values import text_key
from pail.store.projects.stores import Stores
from pail.store.reading.selection import Filter, select
from pail.store.reading.view import View


def rivals(stores: Stores, personal: Iterable[Belief], wanted: Filter) -> Callable[[Belief], list[Belief]]:
    """Gives, for each of these personal beliefs, what the project holds in its slot if that takes one value."""

    def slot(belief: Belief) -> tuple[str, str, str]:
        return belief.agent, text_key(belief.subject), belief.predicate

    slots = {slot(belief): belief.subject for belief in personal}

    def look(view: View) -> dict[tuple[str, str, str], list[Belief]]:
        wanted.bind(view.schema)
        held = {}
        for (agent, key, predicate), subject in slots.items():
            if not view.schema.holds_many(predicate):
                beliefs = select(view, [agent], Filter({"subject": subject, "predicate": predicate}, view.now))
                held[agent, key, predicate] = stores.label(stores.default, list(filter(wanted.admits, beliefs)))
        return held

    held = stores.default.view(look, wanted.as_of, wanted.known_at) if slots else {}
    return lambda belief: held.get(slot(belief), [])
