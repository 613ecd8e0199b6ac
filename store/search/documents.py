"""Documents: the assertions that a search may return, each with its place in a segment or in the WAL."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import islice, pairwise

from pail.format.beliefs import Belief
from pail.format.headings import headings
from pail.format.records import Record, agent_of, fold_order, key_prefix, key_range, observed
from pail.format.segment import terms
from pail.format.segment.reader import Segment
from pail.format.times import NEVER, to_seconds
from pail.format.values import text_key, value_text
from pail.store.indexes import words
from pail.store.reading.selection import Filter
from pail.store.reading.units import MAX_WHOLE_SLOT_BLOCKS
from pail.store.reading.view import View

# A segment's name and an ordinal in it, or "" and a position among the snapshot's recent entries.
Place = tuple[str, int]
# A filter that leads to no more blocks than this is not searched for: all that it admits is ranked.
MAX_RANKED_BLOCKS = 32
_MAX_THREAD_BLOCKS = 8
_MAX_SPENT_RUNS = 64


class Document:
    def __init__(self, place: Place, record: Record) -> None:
        self.place = place
        self.record = record
        self.text = value_text(record["value"])
        self.headings = headings(record)
        self.similarity: float | None = None
        self.previous: Document | None = None  # In its thread.
        self.next: Document | None = None

    @cached_property
    def stems(self) -> list[str]:
        return words.stems(self.text)

    @cached_property
    def subject_stems(self) -> list[str]:
        return words.stems(self.record["subject"])

    @cached_property
    def inner_stems(self) -> list[str]:
        return words.stems(words.inner_words(f"{self.record['subject']} {self.text}"))

    @cached_property
    def heading_stems(self) -> list[list[str]]:
        return list(map(words.stems, self.headings))


class Corpus:
    """The documents that one search has met. It admits those of the right agent, subject, predicate and time."""

    def __init__(self, view: View, agents: Sequence[str], wanted: Filter, *, past: bool = False) -> None:
        """With `past`, the search is for ended beliefs too."""
        self.view, self.agents, self.wanted, self._past = view, agents, wanted, past
        self.snapshot = view.snapshot
        self.segments = {segment.name: segment for segment in view.snapshot.segments.values() if segment.assertions}
        self._documents: dict[Place, Document | None] = {}
        self._ranges: dict[str, list[range] | None] = {}
        self._settled: set[str] = set()
        self._threads: dict[Place, dict[tuple[str, str], list[Document]]] = {}

    def document(self, place: Place, record: Record | None = None) -> Document | None:
        """None for a record that these agents cannot see at this time."""
        if place not in self._documents:
            name, ordinal = place
            stored = record or (self.segments[name].record_at(ordinal) if name else self.snapshot.recent[ordinal][2])
            record = self.snapshot.of(stored) if "op" not in stored else None
            is_visible = (
                record is not None
                and "op" not in record
                and agent_of(record) in self.agents
                and observed(record) <= (self.view.as_of or NEVER)
                and record["recorded_at"] <= (self.view.known_at or NEVER)
            )
            self._documents[place] = Document(place, record) if record and is_visible else None
        return self._documents[place]

    def admits(self, document: Document) -> bool:
        """The other filters are for the belief that the document leads to."""
        subject, record = self.wanted.subject, document.record
        return self.wanted.predicate in (None, record["predicate"]) and subject in (None, text_key(record["subject"]))

    def has_subject(self, name: str) -> bool:
        return any(next(self.snapshot.scan(key_prefix(agent, name)), None) for agent in self.agents)

    def recent(self) -> list[Document]:
        documents = (self.document(("", position)) for position in range(len(self.snapshot.recent)))
        return [document for document in documents if document]

    def ranges(self, segment: Segment) -> list[range] | None:
        """The ordinals that are left to search, or None if that is all that the segment has."""

        def ordinals(prefix: str) -> list[range]:
            stored = [key_range(prefix), *self.snapshot.moved_from(*key_range(prefix))]
            return [range(*map(segment.ordinal_of, keys)) for keys in stored]

        if segment.name not in self._ranges:
            subject, ranges = self.wanted.subject, None
            cuts = [cut for prefix in self._settled for cut in ordinals(prefix)] + self._spent(segment)
            if subject is not None or cuts or not set(self.agents).issuperset(segment.summary):
                ranges = [
                    r for agent in self.agents for r in ordinals(key_prefix(agent, subject, self.wanted.predicate))
                ]
                for cut in cuts:
                    before = [range(r.start, min(r.stop, cut.start)) for r in ranges]
                    ranges = [r for r in (*before, *(range(max(r.start, cut.stop), r.stop) for r in ranges)) if r]
                ranges = [r for r in ranges if r]
            self._ranges[segment.name] = ranges
        return self._ranges[segment.name]

    def _spent(self, segment: Segment) -> list[range]:
        """The longest runs of records that were undone, or that a checkpoint has left behind."""
        units, dead = self.view.units, self.snapshot.dead_blocks(segment)
        runs = [range(segment.first_ordinal(run.start), segment.first_ordinal(run.stop)) for run in dead]
        if segment.blocks > MAX_WHOLE_SLOT_BLOCKS and not (self._past or self.view.known_at):
            for prefix in segment.long_slots(MAX_WHOLE_SLOT_BLOCKS):
                agent, subject, predicate, _ = prefix.split("\0")
                if agent in self.agents and (resumed := units.resumed(agent, subject, predicate)):
                    held = sorted(
                        prefix + "".join(fold_order(r)) for r in resumed.start if r.get("predicate") == predicate
                    )
                    keys = [
                        prefix,
                        *(key + end for key in held for end in ("", "\0")),
                        prefix + resumed.checkpoint.cut + "~",
                    ]
                    runs += [range(*map(segment.ordinal_of, pair)) for pair in zip(keys[::2], keys[1::2], strict=True)]
        return nlargest(_MAX_SPENT_RUNS, filter(None, runs), key=len)

    def settle(self, belief: Belief) -> None:
        """A fact that was found needs no more candidates. If it was corrected very often, they would crowd out all."""
        prefix = key_prefix(belief.agent, belief.subject, belief.predicate)
        is_long = self.view.units.is_long(belief.agent, belief.subject, belief.predicate)
        if is_long and not self.view.schema.holds_many(belief.predicate):
            self._settled.add(prefix)
            self._ranges.clear()

    def in_blocks(self, segment: Segment, numbers: Sequence[int]) -> Iterator[tuple[Place, Record]]:
        for number, lines in zip(numbers, segment.stream(numbers), strict=True):
            for ordinal, (_, _, record) in enumerate(segment.parse(lines), segment.first_ordinal(number)):
                yield (segment.name, ordinal), record

    def all_if_few(self) -> list[Document] | None:
        """Every document that can pass a filter on values or times, if the postings show that there are few."""
        wanted = self.wanted
        if not (wanted.values or wanted.range or wanted.since):
            return None
        blocks = [
            (
                segment,
                self.snapshot.blocks_with(
                    segment, wanted.spans(self.view, agent) or (), key_prefix(agent, wanted.subject)
                ),
            )
            for agent in self.agents
            for segment in self.segments.values()
        ]
        if sum(len(numbers) for _, numbers in blocks) > MAX_RANKED_BLOCKS:
            return None
        found = (self.document(*each) for block in blocks for each in self.in_blocks(*block))
        return [document for document in found if document and wanted.may_admit(document.record)]

    def _by_thread(self, segment: Segment | None, number: int) -> dict[tuple[str, str], list[Document]]:
        block = (segment.name if segment else "", number)
        if block not in self._threads:
            grouped = self._threads[block] = {}
            found = (self.document(*each) for each in self.in_blocks(segment, [number])) if segment else self.recent()
            for document in found:
                if document and "thread" in document.record:
                    grouped.setdefault((agent_of(document.record), document.record["thread"]), []).append(document)
        return self._threads[block]

    def around(self, document: Document, reach: int) -> list[Document]:
        """The document among its neighbours in its thread, which are linked up on the way."""
        record = document.record
        if "thread" not in record:
            return [document]
        thread = (agent_of(record), record["thread"])
        term, at = terms.thread_term(*thread), to_seconds(observed(record))
        nearby = list(self._by_thread(None, 0).get(thread, ()))
        for segment in self.segments.values():
            numbers = {number for _, number in islice(segment.postings(term, at, at), _MAX_THREAD_BLOCKS)}
            for side in (segment.postings(term, at), segment.postings(term, high=at, descending=True)):
                numbers.update(islice((number for order, number in side if order != at), reach))
            nearby += [other for number in numbers for other in self._by_thread(segment, number).get(thread, ())]
        by_order = {fold_order(other.record): other for other in (*nearby, document)}
        ordered = [by_order[order] for order in sorted(by_order)]
        middle = ordered.index(document)
        window = ordered[max(0, middle - reach) : middle + reach + 1]
        for earlier, later in pairwise(window):
            # What stands under another heading is about something else.
            if earlier.headings == later.headings:
                earlier.next, later.previous = later, earlier
        return window
