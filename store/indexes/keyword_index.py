"""Each segment's tantivy index: its assertions by their words, each under its ordinal in the segment."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from math import log
from typing import Self

import tantivy
from tantivy import Occur, Query

from pail.format.errors import Unavailable
from pail.format.records import Entry
from pail.format.segment.reader import Segment
from pail.store.backends.interface import INDEXES, Gone
from pail.store.indexes import keyword_pack, words
from pail.store.indexes.index_files import BadIndex, keywords_name, list_indexes
from pail.store.reading.store import Store
from pail.store.system import cache as local_cache

_HEAP_BYTES = 96_000_000
_FOLDER = "keywords"  # Within the segment's group in the cache.


def idf(holders: int, documents: int) -> float:
    """BM25's weight for a word that this many of the documents hold."""
    return log(1 + (max(0, documents - holders) + 0.5) / (holders + 0.5))


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="pail", index_option="freq")
    builder.add_unsigned_field("ordinal", fast=True)
    return builder.build()


def _new_folder(store: Store) -> str:
    """In the cache if it can be written, or else among the temporary files."""
    try:
        folder = store.cache.path("building", os.urandom(8).hex())
        local_cache.make_private(folder)
    except OSError:
        import tempfile

        folder = tempfile.mkdtemp(prefix="pail-")
    return folder


class KeywordIndex:
    def __init__(self, folder: str) -> None:
        index = tantivy.Index.open(folder)
        # The searcher maps every file now, so the folder may be deleted under it.
        self._searcher = index.searcher()
        self.documents = self._searcher.num_docs

    def holders(self, word: str) -> int:
        return self._searcher.doc_freq("text", word)

    def words_with_prefix(self, prefix: str, limit: int) -> list[str]:
        return [word for word, _ in self._searcher.terms_with_prefix("text", prefix, limit=limit)]

    def best(
        self, weights: Mapping[str, float], ranges: Sequence[range], required: str | None, limit: int
    ) -> list[tuple[float, int]]:
        """The scores and ordinals of the best matches. `weights` replace this index's own idea of what is rare."""

        def term(word: str) -> Query:
            return Query.term_query(_schema(), "text", word, "freq")

        def any_of(queries: list[Query]) -> Query:
            return Query.boolean_query([(Occur.Should, query) for query in queries])

        held = {word: holders for word in weights if (holders := self.holders(word))}
        if not held:
            return []
        query = any_of([Query.boost_query(term(w), weights[w] / idf(n, self.documents)) for w, n in held.items()])
        limits = [] if required is None else [term(required)]
        if ranges:
            kind = tantivy.FieldType.Unsigned
            limits.append(any_of([Query.range_query(_schema(), "ordinal", kind, r[0], r[-1]) for r in ranges]))
        if limits:
            query = Query.boolean_query(
                [(Occur.Must, q) for q in (query, *(Query.const_score_query(q, 0) for q in limits))]
            )
        hits = self._searcher.search(query, min(limit, self.documents), count=False).hits
        ordinals = self._searcher.fast_field_values("ordinal", [address for _, address in hits])
        return [(score, int(ordinal or 0)) for (score, _), ordinal in zip(hits, ordinals, strict=True)]


class KeywordIndexWriter:
    """Builds an index while its segment is written. It never fails that write: an index can be built later."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writer: tantivy.IndexWriter | None = None
        self.folder = ""
        self.failure: Exception | None = None

    def __enter__(self) -> Self:
        try:
            self.folder = _new_folder(self._store)
            index = tantivy.Index(_schema(), self.folder)
            index.register_tokenizer("pail", words.stemming())
            # One thread keeps the documents in order, so that a rebuilt index breaks ties in the same way.
            self._writer = index.writer(_HEAP_BYTES, 1)
        except (OSError, ValueError) as error:
            self.failure = error
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer = None
        local_cache.remove(self.folder)

    def add(self, first_ordinal: int, block: Sequence[Entry]) -> None:
        if self._writer is None:
            return
        try:
            for ordinal, (_, _, record) in enumerate(block, first_ordinal):
                if "op" not in record:
                    document = tantivy.Document()
                    document.add_text("text", words.indexed_text(record))
                    document.add_unsigned("ordinal", ordinal)
                    self._writer.add_document(document)
        except ValueError as error:
            self._writer, self.failure = None, error

    def finish(self) -> None:
        if self._writer is None:
            raise OSError(str(self.failure))
        self._writer.commit()
        self._writer.wait_merging_threads()
        self._writer = None

    def publish(self, segment_name: str) -> None:
        from pail.store.system.scratch import scratch_file

        try:
            self.finish()
            with scratch_file() as packed:
                keyword_pack.pack(self.folder, segment_name, packed)
                self._store.backend.put(f"{INDEXES}/{keywords_name(segment_name)}", packed)
        except (OSError, ValueError, Unavailable) as error:
            self._store.warn_once(f"a keyword index was not stored ({error}); `pail compact` will build it")

    def add_segment(self, segment: Segment) -> None:
        for number, lines in enumerate(segment.stream(range(segment.blocks))):
            self.add(segment.first_ordinal(number), segment.parse(lines))
            self._store.progress("indexing keywords", segment.first_ordinal(number), segment.records)


def open_keywords(store: Store, segment: Segment) -> KeywordIndex:
    """From the cache, else from the store, else built from the segment. All three give the same answers."""
    cached_folder = store.cache.path(segment.name, _FOLDER)
    if keyword_pack.is_intact(cached_folder):
        with suppress(ValueError, OSError):
            return KeywordIndex(cached_folder)
    local_cache.remove(cached_folder)
    failure = None
    # Twice, since a purge in another process wipes the cache, and with it a folder that is being filled.
    for _ in range(2):
        try:
            return _fetch(store, segment, cached_folder) or _build(store, segment, cached_folder)
        except (OSError, ValueError) as error:
            failure = error
    raise Unavailable(f"cannot open a keyword index: {failure}", "free some space under XDG_CACHE_HOME or TMPDIR")


def _fetch(store: Store, segment: Segment, cached_folder: str) -> KeywordIndex | None:
    file = list_indexes(store).get(keywords_name(segment.name))
    if file is None:
        return None
    folder = _new_folder(store)
    try:
        keyword_pack.unpack(file, store.backend.open(file, cached=False), segment.name, folder)
        return _open_and_cache(store, segment, folder, cached_folder)
    except Gone:
        return None
    except (BadIndex, ValueError) as error:
        store.warn_once(f"{file.key} is damaged ({error}) and was not used; `pail compact` will replace it")
        return None
    finally:
        local_cache.remove(folder)


def _build(store: Store, segment: Segment, cached_folder: str) -> KeywordIndex:
    with KeywordIndexWriter(store) as writer:
        writer.add_segment(segment)
        writer.finish()
        return _open_and_cache(store, segment, writer.folder, cached_folder)


def _open_and_cache(store: Store, segment: Segment, folder: str, cached_folder: str) -> KeywordIndex:
    index = KeywordIndex(folder)
    # This fails if the cache is unwritable, or if another process was first.
    with suppress(OSError):
        keyword_pack.seal(folder)
        local_cache.make_private(os.path.dirname(cached_folder))
        os.rename(folder, cached_folder)
        store.cache.grew(segment.name, segment.size_bytes // 2)
    return index
