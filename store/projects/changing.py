"""Changes by name, of a subject, a predicate, a rule or an agent, in each memory that has the name."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from pail.format.errors import PailError, Refused
from pail.store.projects.labels import labelled, unlabelled
from pail.store.projects.stores import Stores
from pail.store.reading.store import Store
from pail.store.writing.plan import one_write

_T = TypeVar("_T", bound=tuple[Any, ...])
_T_co = TypeVar("_T_co", covariant=True)


class Change(Protocol[_T_co]):
    def __call__(self, store: Store, /, *, dry_run: bool) -> _T_co: ...


def wherever_it_matters(
    stores: Stores, change: Change[_T], matters: Callable[[_T], object], *, personal: bool = False, dry_run: bool
) -> _T:
    """It is tried in all first, so that a refusal by one changes none. The writes share an id, for one undo."""
    candidates = [stores.personal] if personal else stores.to_change()
    tried = {store: _tried(change, store) for store in candidates} if len(candidates) > 1 else {}
    known = [store for store, result in tried.items() if result is not None]
    chosen = [store for store in known if matters(tried[store])] or known[-1:] or candidates[-1:]  # type: ignore[arg-type]
    with one_write():
        done = in_turn(stores, [(store, partial(change, store, dry_run=dry_run)) for store in chosen])
    whole: _T = as_one(done)
    return whole


def in_turn(stores: Stores, jobs: Iterable[tuple[Store, Callable[[], _T]]]) -> list[_T]:
    """No write spans two stores. So if one fails, the error says which have their part already."""
    done: list[tuple[Store, _T]] = []
    for store, job in jobs:
        try:
            done.append((store, stores.label(store, job())))
        except PailError as error:
            writes = {stores.name_of(one): write for one, part in done if (write := getattr(part, "write", ""))}
            if not writes:
                raise
            stored = f"the {' and the '.join(writes)} memory took its part as the write {min(writes.values())}"
            raise error.also(f"{stored}, so do it again for the rest", write=min(writes.values())) from None
    return [part for _, part in done]


def _tried(change: Change[_T], store: Store) -> _T | None:
    """None if the store does not know the name."""
    try:
        return change(store.quiet(), dry_run=True)
    except Refused as error:
        if error.code not in ("unknown_subject", "unknown_predicate"):
            raise
        return None


def as_one(results: Sequence[Any]) -> Any:
    """Lists are joined and counts added. Of any other field, the first that is set. `store` names all the memories."""
    if len(results) == 1:
        return results[0]

    def joined(values: list[Any]) -> Any:
        if isinstance(values[0], list | tuple):
            return type(values[0])(one for value in values for one in value)
        counts = [value for value in values if type(value) is int]
        return sum(counts) if counts else next(filter(None, values), values[0])

    fields = (joined([getattr(result, name) for result in results]) for name in results[0]._fields)
    whole = unlabelled(type(results[0]))(*fields)
    for name in getattr(results[0], "__dict__", ()):
        setattr(whole, name, joined([getattr(result, name) for result in results]))
    return labelled(whole, ", ".join(dict.fromkeys(result.store for result in results)))
