"""Finding the beliefs that pass a filter."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, islice
from operator import attrgetter

from pail.format.beliefs import ACTIVE, Belief
from pail.format.records import Record, key_prefix, key_range
from pail.format.times import Time
from pail.format.values import text_key
from pail.store.reading.filters import Filter as Filter
from pail.store.reading.filters import Filters as Filters
from pail.store.reading.filters import readings as readings
from pail.store.reading.large_subject import MAX_SUBJECT_BLOCKS, stream_subject
from pail.store.reading.snapshot import Span
from pail.store.reading.units import is_wide_guess
from pail.store.reading.view import View, by_subject

# A scan that meets this many records of one subject reads that by itself, perhaps from checkpoints, and jumps past it.
MAX_SCANNED_RECORDS = 400

_WITHIN_SUBJECT = attrgetter("predicate", "since")


def is_narrow(view: View, agent: str, spans: Sequence[Span]) -> bool:
    """Whether the spans lead to few enough blocks that looking up each subject beats one scan."""
    snapshot = view.snapshot
    blocks = snapshot.count_blocks(spans, key_prefix(agent))
    return 2 * blocks <= sum(segment.blocks for segment in snapshot.segments.values())


def belief_order(belief: Belief) -> tuple[str, str, Time]:
    return text_key(belief.subject), belief.predicate, belief.since


def select(view: View, agents: Sequence[str], wanted: Filter, *, past: bool = False) -> Iterator[Belief]:
    """Stream the beliefs that pass, in order of subject, predicate and start. With `past`, the ended ones too."""
    wanted.follow_renames(view, agents)
    wanted.bind(view.schema)

    def of_agent(agent: str) -> Iterator[Belief]:
        beliefs: Iterator[Belief] = chain.from_iterable(_candidates(view, agent, wanted, past))
        beliefs = beliefs if past else (belief for belief in beliefs if belief.status == ACTIVE)
        return beliefs if wanted.admits_all else filter(wanted.admits, beliefs)

    return of_agent(agents[0]) if len(agents) == 1 else merge(*map(of_agent, agents), key=belief_order)


def _candidates(view: View, agent: str, wanted: Filter, past: bool) -> Iterator[Iterable[Belief]]:
    def of_subject(subject: str, predicate: str | None) -> Iterable[Belief]:
        is_large = view.snapshot.blocks_spanned(key_prefix(agent, subject, predicate)) > MAX_SUBJECT_BLOCKS
        if is_large and not (predicate and wanted.values):
            return stream_subject(view, agent, subject, predicate, past=past)
        return sorted(view.beliefs(agent, subject, predicate, wanted.values, past=past), key=_WITHIN_SUBJECT)

    if wanted.subject is not None:
        yield of_subject(wanted.subject, wanted.predicate)
        return
    spans = wanted.spans(view, agent)
    if spans is not None and is_narrow(view, agent, spans):
        for subject, records in _by_subject(view, agent, spans):
            if records is None:
                yield of_subject(subject, wanted.predicate)
            for predicate in sorted({record["predicate"] for record in records or () if wanted.may_admit(record)}):
                yield of_subject(subject, predicate)
        return
    family = view.schema.family(wanted.predicate) if wanted.predicate else []
    for subject, records in _by_subject(view, agent, None):
        if records is None:
            yield of_subject(subject, wanted.predicate)
            continue
        if wanted.predicate and not any(map(is_wide_guess, records)):
            records = [record for record in records if record.get("predicate", wanted.predicate) in family]
        if spans is None or any(map(wanted.may_admit, records)):
            yield sorted(view.subject_fold(agent, subject, records)[1], key=_WITHIN_SUBJECT)


def _by_subject(view: View, agent: str, spans: Sequence[Span] | None) -> Iterator[tuple[str, list[Record] | None]]:
    """Each subject's key with its records, or with None if they are too many."""
    low, high = key_range(key_prefix(agent))
    while True:
        for subject, group in by_subject(view.snapshot.between(low, high, spans)):
            records = [record for _, _, record in islice(group, MAX_SCANNED_RECORDS + 1)]
            yield subject, records if len(records) <= MAX_SCANNED_RECORDS else None
            if len(records) > MAX_SCANNED_RECORDS:
                low = key_range(key_prefix(agent, subject))[1]
                break
        else:
            return
