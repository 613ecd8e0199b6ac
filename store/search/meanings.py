"""A query's meaning: the documents whose vectors are nearest to its own."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy
import orjson

from pail.format.erasure import Erasures
from pail.format.hashing import hex_digest
from pail.format.records import LAYER, Record
from pail.format.segment.reader import Segment
from pail.store.indexes import passages
from pail.store.indexes.embedders import Embedder, FloatRows, Floats, Vectors, cosines, mean_direction, same_model
from pail.store.indexes.index_files import BadIndex, vectors_name
from pail.store.indexes.nearest import Scan, SegmentVectors
from pail.store.indexes.vector_build import reuse, standalone_file
from pail.store.indexes.vector_file import VectorFile
from pail.store.indexes.vector_sources import VectorSources, redescribed
from pail.store.reading.digest import SUFFIX as DIGEST
from pail.store.reading.store import CachingSegment, Store
from pail.store.search.documents import Corpus, Document, Place
from pail.store.system import origin

# What a search embeds by itself: a few seconds on two cores.
MAX_EMBED_CHARS = 200_000
EMBEDDED_TOGETHER = 128  # A hook that is out of time stops after so many, and the next goes on.
# A larger segment without vectors is not even read: it waits for `pail compact`.
MAX_UNCOVERED_RECORDS = 40_000
# A record's neighbours are in its own cluster or the next few, and are looked for by the start of a long text.
NEAR_CLUSTERS = 3
NEAR_PASSAGES = 3
UNSEEN_ROWS, MAX_SAMPLED_ROWS = 20, 600
CROWD = 3
ITSELF = 0.98  # A vector this similar is the record's own, or that of a repeat.
_MAX_REUSED_FILE_BYTES = 32 << 20


_Row = tuple[Place, int]  # A document, and the hash of one of its passages.


class Directions(NamedTuple):
    """The vectors of a record's passages: as stored, and with a length of 1 once the store's mean is taken off."""

    stored: Vectors
    unit: Floats

    def similarity(self, other: "Directions") -> float:
        """Of their closest two passages."""
        return max(0.0, *self.unit.dot(other.unit.T).ravel().tolist())


def _unit(vectors: Vectors | Floats) -> Floats:
    rows = vectors.astype(numpy.float32)
    result: Floats = rows / numpy.sqrt(numpy.einsum("ij,ij->i", rows, rows) + 1e-9)[:, None]
    return result


class _Coverage:
    """Where the vectors of a snapshot are: in its segments' files, or else in memory."""

    def __init__(
        self, store: Store, corpus: Corpus, embedder: Embedder, sources: dict[str, VectorSources], damaged: set[str]
    ) -> None:
        self.probe, self.listed = embedder.probe, [own.files for own in sources.values()]
        self.files: dict[str, SegmentVectors] = {}
        self.waiting = 0
        self._schema = corpus.snapshot.schema
        parts = [
            self._embed(corpus, embedder, own, self._open(store.layers[layer], layer, corpus, embedder, own, damaged))
            for layer, own in sources.items()
        ]
        self.places = [place for places, _ in parts for place in places]
        self.vectors = numpy.concatenate([vectors for _, vectors in parts])

    def _open(
        self, store: Store, layer: str, corpus: Corpus, embedder: Embedder, sources: VectorSources, damaged: set[str]
    ) -> list[_Row]:
        """Open the files of one layer, and return the rows that they do not cover."""
        recent = enumerate(record for _, _, record in corpus.snapshot.recent)
        loose = [(("", at), record) for at, record in recent if "op" not in record and record.get(LAYER, "") == layer]
        uncovered = self._rows(loose)
        kept: dict[object, SegmentVectors] = store.resources.get(SegmentVectors, {})
        store.resources[SegmentVectors] = used = dict[object, SegmentVectors]()
        for segment in sorted((s for s in corpus.segments.values() if s.layer == layer), key=lambda s: s.records):
            name = vectors_name(segment.name, embedder.key)
            opened = kept.get(sources.files.get(name))
            file = None if name in damaged else opened.file if opened else sources.open(name)
            if name in damaged | sources.damaged:
                store.warn_once(f"indexes/{name} is damaged and was not used; `pail lint --fix` will replace it")
            if file and not same_model(embedder.probe, file.probe):
                store.warn_once(f"the stored vectors are from another model named {embedder.name}; run `pail compact`")
                file = None
            if file:
                self.files[segment.name] = used[sources.files[name]] = opened or SegmentVectors(file)
            uncovered += self._uncovered(corpus, segment, file, MAX_UNCOVERED_RECORDS - len(uncovered))
        return uncovered

    @cached_property
    def floats(self) -> FloatRows:
        return FloatRows(self.vectors)

    @cached_property
    def rows(self) -> dict[Place, list[int]]:
        """For each document whose vectors are in memory, their rows."""
        rows: dict[Place, list[int]] = {}
        for row, place in enumerate(self.places):
            rows.setdefault(place, []).append(row)
        return rows

    def _rows(self, records: Iterable[tuple[Place, Record]]) -> list[_Row]:
        """The newest first."""
        newest = sorted(records, key=lambda each: str(each[1]["recorded_at"]), reverse=True)
        return [(at, passages.text_hash(text)) for at, one in newest for text in passages.passages(one, self._schema)]

    def _uncovered(self, corpus: Corpus, segment: Segment, file: VectorFile | None, room: int) -> list[_Row]:
        stale = redescribed(file, self._schema) if file else set()
        if file and not stale and file.lacking == len(file.lacking_ordinals):
            return self._rows(((segment.name, at), segment.record_at(at)) for at in file.lacking_ordinals)
        counts = [summary["predicates"] for summary in segment.summary.values()]
        if segment.assertions > room:
            self.waiting += (
                file.lacking + sum(c.get(p, 0) for c in counts for p in stale) if file else segment.assertions
            )
            return []
        every = (each for each in corpus.in_blocks(segment, range(segment.blocks)) if "op" not in each[1])
        if file and not file.lacking:
            return self._rows(each for each in every if each[1]["predicate"] in stale)
        if not isinstance(segment, CachingSegment):
            return self._rows(every)
        # Without `compact`, most of a store has no file of vectors, and each search would read all of that.
        described = (passages.description(self._schema, name) for own in counts for name in own if name)
        name = f"passages-{passages.EDITION}-{hex_digest(*described)}"
        if (data := segment.cache.get(segment.name, name)) is None:
            data = orjson.dumps([(place[1], hashed) for place, hashed in self._rows(every)])
            segment.cache.put(segment.name, name, data)
        return [((segment.name, ordinal), hashed) for ordinal, hashed in orjson.loads(data)]

    def _text(self, corpus: Corpus, row: _Row) -> str:
        (name, at), hashed = row
        record = corpus.segments[name].record_at(at) if name else corpus.snapshot.recent[at][2]
        return next(text for text in passages.passages(record, self._schema) if passages.text_hash(text) == hashed)

    def _embed(
        self, corpus: Corpus, embedder: Embedder, sources: VectorSources, rows: list[_Row]
    ) -> tuple[list[Place], Vectors]:
        hashed = numpy.array([hashed for _, hashed in rows], numpy.uint64)
        hashes, positions = numpy.unique(hashed, return_inverse=True)
        vectors = numpy.zeros((len(hashes), len(embedder.probe)), numpy.int8)
        found = numpy.zeros(len(hashes), bool)
        reusable = sources.reusable(_MAX_REUSED_FILE_BYTES) if rows else ()
        for reused, their_vectors in reuse(reusable, embedder.probe, hashes):
            vectors[reused], found[reused] = their_vectors, True
        lacking = numpy.flatnonzero(~found[positions]).tolist()
        missing = [(rows[row][0], int(positions[row]), self._text(corpus, rows[row])) for row in lacking]
        if texts := _affordable(missing):
            waiting = iter(texts)
            while some := list(islice(waiting, EMBEDDED_TOGETHER)):
                vectors[some], found[some] = embedder.embed([texts[at] for at in some]), True
                if not origin.current().seconds_left:
                    break
            sources.keep_local(standalone_file(embedder.probe, hashes[found], vectors[found]))
        self.waiting += len({place for place, at, _ in missing if not found[at]})
        have = found[positions]
        return [place for (place, _), has in zip(rows, have, strict=True) if has], vectors[positions[have]]


def _affordable(missing: Iterable[tuple[Place, int, str]]) -> dict[int, str]:
    """The texts of each record in the WAL or its digest, newest first, and of each whole segment, while they fit."""
    groups: dict[object, dict[int, str]] = {}
    for place, position, text in missing:
        groups.setdefault(place if not place[0] or place[0].endswith(DIGEST) else place[0], {})[position] = text
    chosen: dict[int, str] = {}
    room = MAX_EMBED_CHARS
    for texts in groups.values():
        cost = sum(passages.cost_chars(text) for position, text in texts.items() if position not in chosen)
        if cost <= room:
            chosen.update(texts)
            room -= cost
    return chosen


class Meanings:
    """Similarities are cosines, moved so that 0 is what this model gives to unrelated texts."""

    def __init__(self, store: Store, corpus: Corpus, embedder: Embedder, query: str, focus: str) -> None:
        self._store, self._corpus, self._embedder = store, corpus, embedder
        texts = list(dict.fromkeys(filter(None, (passages.query_passage(query), focus))))
        self._query = mean_direction(embedder.embed(texts, queries=len(texts)))
        self._question, self._asked = query, dict[str | None, Directions]()
        self._sources = {layer: VectorSources(own, embedder.key) for layer, own in store.layers.items()}
        for layer, sources in self._sources.items():
            own = (record for record in corpus.snapshot.erasures.records if record.get(LAYER, "") == layer)
            sources.drop_local_if_purged(Erasures(own).fingerprint())
        self._damaged_names: set[str] = set()
        coverage: _Coverage | None = corpus.snapshot.derived.get(embedder.key)
        is_current = (
            coverage
            and coverage.listed == [own.files for own in self._sources.values()]
            and same_model(coverage.probe, embedder.probe)
        )
        self._use(coverage if coverage and is_current else None)

    def _use(self, coverage: _Coverage | None) -> None:
        coverage = coverage or _Coverage(self._store, self._corpus, self._embedder, self._sources, self._damaged_names)
        self._coverage = self._corpus.snapshot.derived[self._embedder.key] = coverage
        self._cosines_in_memory: dict[Place, float] = {}
        for place, cosine in zip(coverage.places, coverage.floats.cosines(self._query).tolist(), strict=True):
            self._cosines_in_memory[place] = max(cosine, self._cosines_in_memory.get(place, -1.0))
        self._scans = {name: Scan(vectors, self._query) for name, vectors in coverage.files.items()}
        if coverage.waiting:
            count = f"{coverage.waiting:,} record{' waits' if coverage.waiting == 1 else 's wait'}"
            self._store.warn_once(f"{count} for `pail compact`, and until then can be found by keyword only")

    def _without(self, damage: BadIndex) -> None:
        self._damaged_names.add(str(damage))
        self._use(None)

    def _similarity(self, cosine: float) -> float:
        return (cosine - self._embedder.zero) / (1 - self._embedder.zero)

    def propose(self, limit: int, effort: int, floor: float) -> tuple[list[Document], bool]:
        """The nearest documents above `floor`, and whether there may be more. `effort` multiplies the parts read."""
        corpus, hits, more = self._corpus, dict(self._cosines_in_memory), False
        try:
            for name, scan in self._scans.items():
                nearest, unread = scan.nearest(limit, effort, corpus.ranges(corpus.segments[name]))
                for ordinal, cosine in nearest:
                    hits[name, ordinal] = max(cosine, hits.get((name, ordinal), -1.0))
                is_full = len(nearest) >= limit and self._similarity(nearest[-1][1]) >= floor
                more |= is_full or (unread and len(nearest) < limit)
        except BadIndex as damage:
            self._without(damage)
            return self.propose(limit, effort, floor)
        best = sorted((hit for hit in hits.items() if self._similarity(hit[1]) >= floor), key=lambda h: (-h[1], h[0]))
        documents = []
        for place, cosine in best[:limit]:
            if document := corpus.document(place):
                document.similarity = self._similarity(cosine)
                documents.append(document)
        return documents, more or len(best) > limit

    def measure(self, documents: Sequence[Document], *, max_reads: int) -> None:
        """Set the similarity of those that have a vector. Only the first `max_reads` may cost a read."""
        for rank, document in enumerate(documents):
            if document.similarity is None:
                name, ordinal = document.place
                cosine = self._cosines_in_memory.get(document.place)
                try:
                    if cosine is None and name in self._scans:
                        cosine = self._scans[name].cosine_of(ordinal, may_read=rank < max_reads)
                except BadIndex as damage:
                    self._without(damage)
                    cosine = self._cosines_in_memory.get(document.place)
                document.similarity = None if cosine is None else self._similarity(cosine)

    def best_passage(self, document: Document) -> int | None:
        """The number of its passage that is nearest to the query, if the vectors of all are at hand."""
        vectors = self._vectors_of(document.record, document.place)
        if vectors is None or len(vectors) != len(passages.split(document.text)):
            return None
        return int(cosines(vectors, self._query).argmax())

    # Comparing records with each other.

    def directions(self, record: Record, place: Place | None) -> Directions | None:
        stored = self._vectors_of(record, place)
        return None if stored is None else Directions(stored, _unit(_unit(stored) - self._mean))

    def asked(self, question: str | None) -> Directions:
        """Of the search's own question, or of another."""
        if question not in self._asked:
            is_own = question in (None, self._question)
            vectors = (
                self._query[None]
                if is_own
                else self._embedder.embed([passages.query_passage(question or "")], queries=1)
            )
            self._asked[question] = Directions(vectors, _unit(_unit(vectors) - self._mean))
        return self._asked[question]

    def crowding(self, vectors: Directions) -> float:
        """How similar a record is to the few that are nearest to it."""
        alike = self._sampled_directions.dot(vectors.unit[:NEAR_PASSAGES].T).max(axis=1)
        return float(numpy.sort(alike[alike < ITSELF])[-CROWD:].sum()) / CROWD

    @cached_property
    def _samples(self) -> list[tuple[Floats, int]]:
        """For each place that vectors are kept in: some of them, with a length of 1, and how many it has."""
        try:
            every = [(self._coverage.vectors, len(self._coverage.vectors))]
            for stored in (stored for stored in self._coverage.files.values() if stored.file.rows):
                file = stored.file
                every.append((stored.part(0).vectors if file.centroids is None else file.centroids, file.rows))
        except BadIndex as damage:
            self._without(damage)
            return self._samples
        return [(_unit(vectors[:: 1 + len(vectors) // MAX_SAMPLED_ROWS]), rows) for vectors, rows in every]

    @cached_property
    def _sampled_directions(self) -> Floats:
        return _unit(numpy.concatenate([vectors for vectors, _ in self._samples]) - self._mean)

    @cached_property
    def _mean(self) -> Floats:
        """What all of the store's notes share, such as their language, and so tells nothing of any two."""
        # In a small store the mean is mostly the notes themselves, so it is drawn to what the model gives any text.
        total = UNSEEN_ROWS * self._embedder.zero * _unit(self._embedder.probe[None])[0]
        total += sum(rows * vectors.mean(axis=0) for vectors, rows in self._samples if rows)
        mean: Floats = total / (UNSEEN_ROWS + sum(rows for _, rows in self._samples))
        return mean

    def _vectors_of(self, record: Record, place: Place | None) -> Vectors | None:
        """Of its passages, or None if they wait for a compaction. A record without a place is embedded now."""
        if place is None:
            return self._embedder.embed(passages.passages(record, self._corpus.snapshot.schema)[:NEAR_PASSAGES])
        if place in self._coverage.rows:
            return self._coverage.vectors[self._coverage.rows[place]]
        stored, ordinal = self._coverage.files.get(place[0]), place[1]
        if stored is None:
            return None
        found = []
        try:
            file = stored.file
            for number in range(len(file.part_rows)) if file.centroids is None else [file.part_of(ordinal)]:
                if number is not None:
                    ordinals, vectors = stored.part(number)
                    start, stop = ordinals.searchsorted(numpy.array([ordinal, ordinal + 1], numpy.uint32)).tolist()
                    found += [vectors[start:stop]] if start < stop else []
        except BadIndex as damage:
            self._without(damage)
            return self._vectors_of(record, place)
        return numpy.concatenate(found) if found else None

    def near(self, vectors: Vectors, corpus: Corpus, limit: int, floor: float) -> list[Place]:
        """The documents of `corpus` that are nearest to any of these vectors, and above `floor`."""
        coverage, hits = self._coverage, dict[Place, float]()
        try:
            for vector in vectors[:NEAR_PASSAGES]:
                in_memory = coverage.floats.cosines(vector)
                rows = (row for row in numpy.argsort(-in_memory).tolist() if corpus.document(coverage.places[row]))
                found = [(coverage.places[row], float(in_memory[row])) for row in islice(rows, limit)]
                for name, stored in coverage.files.items():
                    nearest = _NearScan(stored, vector).nearest(limit, 1, corpus.ranges(corpus.segments[name]))[0]
                    found += [((name, ordinal), cosine) for ordinal, cosine in nearest]
                for place, cosine in found:
                    hits[place] = max(cosine, hits.get(place, -1.0))
        except BadIndex as damage:
            self._without(damage)
            return self.near(vectors, corpus, limit, floor)
        best = sorted(hits, key=lambda place: (-hits[place], place))[:limit]
        return [place for place in best if self._similarity(hits[place]) >= floor]


class _NearScan(Scan):
    def _promising(self, effort: int, ranges: Sequence[range] | None) -> tuple[list[int], bool]:
        if self._file.centroids is None:
            return super()._promising(effort, ranges)
        order = numpy.argsort(-cosines(self._file.centroids, self._query), kind="stable")
        return order[:NEAR_CLUSTERS].tolist(), True
