"""Streaming the beliefs of a subject too large to fold at once, as `user` is after a million notes."""

from collections.abc import Iterator
from heapq import merge
from itertools import islice

from pail.format.beliefs import Belief
from pail.format.records import Record, fold_order, key_prefix
from pail.format.values import value_key
from pail.store.reading.units import is_wide_guess
from pail.store.reading.view import View, about

MAX_SUBJECT_BLOCKS = 500  # About 50,000 records.
RECORDS_PER_FOLD = 5000


def stream_subject(view: View, agent: str, subject: str, predicate: str | None, *, past: bool) -> Iterator[Belief]:
    """In order of predicate and start. It may give ended beliefs too."""
    for name in view.snapshot.predicates(agent) if predicate is None else [predicate]:
        stands_alone = view.schema.holds_many(name) and len(view.schema.family(name)) == 1
        is_large = view.snapshot.blocks_spanned(key_prefix(agent, subject, name)) > MAX_SUBJECT_BLOCKS
        is_large = is_large and (past or bool(view.known_at) or not view.units.resumed(agent, subject, name))
        values = _value_by_value(view, agent, subject, name) if stands_alone and is_large else None
        yield from view.beliefs(agent, subject, name, past=past) if values is None else values


def _value_by_value(view: View, agent: str, subject: str, predicate: str) -> Iterator[Belief] | None:
    """The values of a many-valued predicate do not touch each other, so any set of them can be folded alone."""

    def records(name: str = predicate) -> Iterator[Record]:
        return (record for _, _, record in view.snapshot.scan(key_prefix(agent, subject, name)))

    def value_hash(record: Record) -> int:
        return hash(value_key(record["value"]))

    others = list(records(""))  # All but the assertions: any of these may bear on any value.
    seen: set[int] = set()
    repeated: set[int] = set()
    for record in records():
        if "op" in record:
            others.append(record)
        else:
            (repeated if (hashed := value_hash(record)) in seen else seen).add(hashed)
    if any(map(is_wide_guess, others)):
        return None

    def folded(assertions: list[Record]) -> list[Belief]:
        beliefs = about(view.fold([*assertions, *others]), agent, subject, predicate)
        if not view.snapshot.has_citations:
            return beliefs
        # The fold has also taken in what these cite, which may be other values of this very slot.
        orders = {fold_order(record) for record in assertions}
        return [b for b in beliefs if fold_order(b.records[0]) in orders]

    singles = (r for r in records() if "op" not in r and value_hash(r) not in repeated)
    stated_once = (b for some in iter(lambda: list(islice(singles, RECORDS_PER_FOLD)), []) for b in folded(some))
    stated_again = folded([r for r in records() if "op" not in r and value_hash(r) in repeated]) if repeated else []
    return merge(stated_once, stated_again, key=lambda belief: fold_order(belief.records[0]))
