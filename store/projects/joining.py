"""One answer from those of each store. With a single store, each function gives what that one does."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from heapq import merge
from typing import TYPE_CHECKING, Any, TypeVar

from pail.format.beliefs import Belief
from pail.format.definition import Definition
from pail.format.errors import PailError, Refused
from pail.format.notices import Notice
from pail.format.values import text_key
from pail.store.projects.stores import PERSONAL, Stores
from pail.store.reading.store import Store
from pail.store.reading.view import View

if TYPE_CHECKING:
    from pail.store.reasoning.answers import Answer
    from pail.store.reasoning.proofs import Proof
    from pail.store.upkeep.links.reading import Shown
    from pail.store.writing.forgetting import Forgotten

_T = TypeVar("_T")
# Runs work on a view of a store, at the times that the caller asked for.
Look = Callable[[Store, Callable[[View], Any]], Any]


def by_slot(streams: Sequence[Iterable[Belief]]) -> Iterator[Belief]:
    """By subject and predicate, and within those the project's first."""
    if len(streams) == 1:
        return iter(streams[0])
    return merge(*streams, key=lambda belief: (text_key(belief.subject), belief.predicate))


def shown(parts: Sequence["Shown"]) -> "Shown":
    from pail.store.upkeep.links.reading import Shown

    subject = next((part.subject for part in parts if part.beliefs or part.links), parts[0].subject)
    lists = ([part.beliefs for part in parts], [part.links for part in parts], [part.backlinks for part in parts])
    return Shown(subject, *(list(by_slot(each)) for each in lists))


def definitions(stores: Stores) -> list[Definition]:
    """By name. Where the stores differ, that of the one that is written to."""
    declared: dict[str, Definition] = {}
    for store in reversed(stores.to_read()):
        declared |= store.view(lambda view: view.schema.declared)
    return sorted(declared.values(), key=lambda one: one.predicate)


def summed(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()))


def stats(stores: Stores, parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Those of the first store, and within them the personal store's if that is another."""
    if stores.project is None:
        return parts[0]
    named = [part | {"memory": stores.name_of(store)} for store, part in zip(stores.to_read(), parts, strict=False)]
    return named[0] | ({PERSONAL: named[1]} if len(named) > 1 else {})


def _quietly(work: Callable[[View], _T], warnings: list[str]) -> Callable[[View], _T]:
    return lambda view: work(View(view.snapshot, view.now, view.as_of, view.known_at, warnings.append))


def answers(stores: Stores, look: Look, work: Callable[[View], list["Answer"]]) -> list["Answer"]:
    """Each store's. That a store knows nothing of the goal is no news if the other answers it."""
    if stores.project is None:
        return list(look(stores.personal, work))
    warnings: dict[Store, list[str]] = {store: [] for store in stores.to_read()}
    found = {store: stores.label(store, look(store, _quietly(work, own))) for store, own in warnings.items()}
    for store in [store for store in found if found[store]] or found:
        for message in warnings[store]:
            store.warn_once(message)
    return [answer for each in found.values() for answer in each]


def proof(stores: Stores, look: Look, work: Callable[[View], "Proof"]) -> "Proof":
    """From the first store in which it holds. Failing that, what fails in the first that has rules."""
    if stores.project is None:
        only: Proof = look(stores.personal, work)
        return only
    tried: list[tuple[Store, Proof, list[str]]] = []
    refusals = []
    for store in stores.to_read():
        try:
            tried.append((store, look(store, _quietly(work, warnings := list[str]())), warnings))
        except Refused as error:
            if error.code != "unknown_id":
                raise
            refusals.append(error)
    if not tried:
        raise refusals[0]
    store, best, warnings = max(tried, key=lambda one: (one[1].holds, one[1].holds or _has_rules(one[0])))
    for message in warnings:
        store.warn_once(message)
    return stores.label(store, best)


def _has_rules(store: Store) -> bool:
    return store.read(lambda snapshot: snapshot.has_rules)


def warn_if_still_personal(stores: Stores, dry_run: Callable[[Store], "Forgotten"]) -> None:
    """After forgetting in the project: say so if the personal store has the same."""
    with suppress(PailError):
        left = dry_run(Store(stores.personal.backend, lambda message: None, stores.personal.progress))
        if left.ended or left.purged:
            stores.personal.warn(Notice("the personal memory still has that", "add --personal to forget it there"))
