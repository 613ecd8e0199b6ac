"""Finding the beliefs that pass a filter."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, islice
from operator import attrgetter

from pail.format.beliefs import ACTIVE, Belief
from pail.format.lone_beliefs import lone_beliefs
from pail.format.records import key_prefix
from pail.format.times import Time
from pail.format.values import text_key
from pail.store.reading.filters import Filter as Filter
from pail.store.reading.filters import Filters as Filters
from pail.store.reading.filters import readings as readings
from pail.store.reading.large_subject import MAX_SUBJECT_BLOCKS, MAX_SUBJECT_RECORDS, stream_subject
from pail.store.reading.snapshot import Span
from pail.store.reading.units import is_wide_guess
from pail.store.reading.view import View, by_subject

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
    snapshot, spans, is_present = view.snapshot, wanted.spans(view, agent), not (past or view.known_at)
    if spans is not None and is_narrow(view, agent, spans):
        sampling = is_present and bool(wanted.predicate or wanted.values)
        for subject, group in by_subject(snapshot.find(spans, key_prefix(agent), sampling=sampling)):
            names = {record["predicate"] for _, _, record in group if wanted.may_admit(record)}
            if sampling:
                names.update(
                    p
                    for p in snapshot.long_predicates(key_prefix(agent, subject))
                    if p and wanted.predicate in (None, p)
                )
            for predicate in sorted(names):
                yield of_subject(subject, predicate)
        return
    family = view.schema.family(wanted.predicate) if wanted.predicate else []
    may_be_lone = not (view.as_of or view.known_at or snapshot.has_citations)
    for subject, group in by_subject((snapshot.sample if is_present else snapshot.scan)(key_prefix(agent))):
        if is_present and snapshot.long_predicates(f"{agent}\0{subject}\0"):
            yield of_subject(subject, wanted.predicate)
            continue
        records = [record for _, _, record in islice(group, MAX_SUBJECT_RECORDS + 1)]
        if len(records) > MAX_SUBJECT_RECORDS:
            yield stream_subject(view, agent, subject, wanted.predicate, past=past)
            continue
        if wanted.predicate and not any(map(is_wide_guess, records)):
            records = [record for record in records if record.get("predicate", wanted.predicate) in family]
        if spans is None or any(map(wanted.may_admit, records)):
            lone = lone_beliefs(records, view.schema) if may_be_lone else None
            yield lone or sorted(view.subject_fold(agent, subject, records)[1], key=_WITHIN_SUBJECT)
