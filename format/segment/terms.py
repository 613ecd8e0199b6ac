"""Terms: the ways into a segment besides its sort order. Each is a CRC-32, so a look-up only proposes blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import filterfalse
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from pail.format.records import SHARED, Record, cited_ids, has_subject, is_guess, observed, short_id
from pail.format.segment.sorts import NOT_TURNS, SORTS, Sort
from pail.format.times import Time, to_seconds
from pail.format.upgrade import is_obsolete
from pail.format.values import Value, date_seconds, value_key
from pail.format.writes import is_step, is_write_id, write_of, write_us

# A term, and a number that orders its postings.
Posting = tuple[int, float]
_RARE_FIELDS = frozenset({"op", "kind", "source", "valid_to", "thread", "because", "evidence", "replaced_by"})


def _term(text: str) -> int:
    return crc32(text.encode())


def id_term(record_id: str) -> int:
    """The same for an id and its short form."""
    return crc32(f"i{short_id(record_id)}".encode())


def cites_term(record_id: str) -> int:
    """Records that name this id in `because`, `evidence` or `replaced_by`."""
    return _term("c" + record_id)


def citing_term(agent: str) -> int:
    """Records with one of those."""
    return _term("l" + agent)


def value_posting(agent: str, predicate: str, value: Value) -> Posting:
    """Numbers and dates share a term and are ordered, for ranges. Any other value has a term of its own."""
    if isinstance(value, str):
        if "-" in value and len(text := value.strip()) <= 40 and (seconds := date_seconds(text.upper())) is not None:
            return range_term(agent, predicate, dates=True), seconds
    elif not isinstance(value, bool):
        return range_term(agent, predicate, dates=False), float(value)
    return crc32(f"v{agent}\0{predicate}\0{value_key(value)}".encode()), 0.0


@lru_cache(maxsize=256)
def range_term(agent: str, predicate: str, *, dates: bool) -> int:
    return _term(f"{'d' if dates else 'n'}{agent}\0{predicate}")


def valueless_term(agent: str, predicate: str) -> int:
    """Records that may bear on any value of a predicate: wide and targeted retractions, reviews and stubs."""
    return _term(f"x{agent}\0{predicate}")


def wide_term(agent: str, predicate: str) -> int:
    """Those of the records above that have no target."""
    return _term(f"w{agent}\0{predicate}")


def target_term(record_id: str) -> int:
    return _term("r" + record_id)


def guess_term(agent: str) -> int:
    """Records that may be pending: proposals and inferences."""
    return _term("g" + agent)


def thread_term(agent: str, thread: str) -> int:
    """Ordered by `observed_at`."""
    return _term(f"h{agent}\0{thread}")


def expiry_term(agent: str) -> int:
    """Ordered by `valid_to`."""
    return _term("e" + agent)


def time_term(agent: str, predicate: str | None = None) -> int:
    """An agent's records, or those of one predicate. A block has one posting, ordered by its latest time."""
    return _term(f"t{agent}" if predicate is None else f"t{agent}\0{predicate}")


def sort_term(agent: str, sort: Sort) -> int:
    """An agent's records of one sort. A block has one posting, ordered by the latest time among those."""
    return _term(sort.letter + agent)


def stated_term(agent: str, predicate: str) -> int:
    """Records that the user stated."""
    return _term(f"u{agent}\0{predicate}")


def log_term(agent: str, *, steps: bool) -> int:
    """An agent's records, or with no name the store-wide ones, ordered by the microsecond of their write or step."""
    return _term(f"{'S' if steps else 'W'}{agent}")


def count_term(write: str) -> int:
    """Blocks with several records of this write, ordered by how many."""
    return _term("N" + write)


def log_agents(record: Record) -> list[str]:
    """The agents in whose log a record shows. The empty name stands for all."""
    if is_obsolete(record):
        return []
    if has_subject(record) or (record["op"] == "rename" and "subject" in record):
        return [record.get("agent", SHARED)]
    return [] if record["op"] == "erased" or record["id"].startswith("starter-") else [""]


def write_postings(records: Sequence[Record]) -> set[Posting]:
    """The postings that lead from a write to a block with these records."""
    first, postings = records[0], set[Posting]()
    write, agent = first.get("write"), first.get("agent")
    # Most blocks of a large store hold nothing but the assertions of one batch.
    is_one_batch = is_write_id(write) and not [
        r for r in records if r.get("write") != write or r.get("agent") != agent or "op" in r
    ]
    counts = Counter[str]()
    for record in [first] if is_one_batch else records:
        if agents := log_agents(record):
            counts[own := write_of(record)] += len(records) if is_one_batch else 1
            postings.update((log_term(name, steps=is_step(own)), float(write_us(own))) for name in agents)
    return postings.union((count_term(own), float(count)) for own, count in counts.items() if count > 1)


def block_postings(records: Sequence[Record]) -> set[Posting]:
    """The postings of a block with these records."""
    return statement_postings(records).union(write_postings(records), ((term, 0.0) for term in id_terms(records)))


def id_terms(records: Sequence[Record]) -> set[int]:
    """Each has one posting, with the order 0."""
    return set(map(id_term, map(itemgetter("id"), records)))


class Column(NamedTuple):
    """The records of one agent and predicate in a block. What they share is worked out once."""

    agent: str
    predicate: str
    records: list[Record]
    rare: list[Record]  # Those that are more than a plain assertion.
    latest: Time


def columns_of(records: Sequence[Record]) -> list[Column]:
    """Of those that have a subject."""
    groups: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        if "op" not in record or has_subject(record):
            groups[record.get("agent", SHARED), record.get("predicate", "")].append(record)
    return [
        Column(agent, predicate, own, list(filterfalse(_RARE_FIELDS.isdisjoint, own)), _latest(own))
        for (agent, predicate), own in groups.items()
    ]


def statement_postings(records: Sequence[Record]) -> set[Posting]:
    """The postings for what these records say."""
    return column_postings(columns_of(records))


def column_postings(columns: Sequence[Column]) -> set[Posting]:
    postings, latest = set[Posting](), dict[int, float]()
    for agent, predicate, records, rare, time in columns:
        # By type too, since Python takes true for 1.
        values = {(type(r["value"]), r["value"]) for r in records if "value" in r} if predicate else ()
        postings.update([value_posting(agent, predicate, value) for _, value in values])
        postings.add((time_term(agent, predicate), seconds := to_seconds(time)))
        sorts = _sort_postings(agent, records) if rare else [(sort_term(agent, NOT_TURNS), seconds)]
        for term, order in ((time_term(agent), seconds), *sorts):
            latest[term] = max(order, latest.get(term, order))
        if not rare or not all("source" in record for record in records):
            postings.add((stated_term(agent, predicate), 0.0))
        for record in rare:
            postings.update(_rare_postings(agent, predicate, record))
    return postings.union(latest.items())


def column_terms(agent: str, predicate: str) -> list[int]:
    """The terms that the records of one predicate share."""
    shared = [time_term(agent), time_term(agent, predicate), stated_term(agent, predicate)]
    return shared + [sort_term(agent, sort) for sort in SORTS]


def own_postings(record: Record) -> set[Posting]:
    """The `statement_postings` of one record, less those of its `column_terms`."""
    if not has_subject(record):
        return set()
    agent, predicate = record.get("agent", SHARED), record.get("predicate", "")
    postings = {value_posting(agent, predicate, record["value"])} if predicate and "value" in record else set()
    return postings if _RARE_FIELDS.isdisjoint(record) else postings.union(_rare_postings(agent, predicate, record))


def _latest(records: Sequence[Record]) -> Time:
    times: list[Time] = [record["observed_at"] for record in records if "observed_at" in record]
    return max([*map(itemgetter("recorded_at"), records), *times])


def _sort_postings(agent: str, records: Sequence[Record]) -> list[Posting]:
    of_sorts = ((sort, list(filter(sort.has, records))) for sort in SORTS)
    return [(sort_term(agent, sort), to_seconds(_latest(some))) for sort, some in of_sorts if some]


def _rare_postings(agent: str, predicate: str, record: Record) -> Iterator[Posting]:
    if record.get("op", "mark") != "mark" and ("value" not in record or "target" in record):
        yield valueless_term(agent, predicate), 0.0
        yield target_term(record["target"]) if "target" in record else wide_term(agent, predicate), 0.0
    if "valid_to" in record:
        yield expiry_term(agent), to_seconds(record["valid_to"])
    if "thread" in record:
        yield thread_term(agent, record["thread"]), to_seconds(observed(record))
    if cited := cited_ids(record):
        yield citing_term(agent), 0.0
        yield from ((cites_term(one), 0.0) for one in cited)
    if is_guess(record):
        yield guess_term(agent), 0.0
