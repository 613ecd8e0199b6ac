"""Each segment's tantivy index: its assertions by their words, each under its ordinal in the segment."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Self

import orjson
import tantivy
from tantivy import Occur, Query

from pail.format.errors import Unavailable
from pail.format.records import Entry
from pail.format.segment.reader import Segment
from pail.store.backends.interface import INDEXES, FileInfo, Gone
from pail.store.indexes import keyword_pack, words
from pail.store.indexes.index_files import BadIndex, OutdatedIndex, keywords_name, list_indexes, segment_of
from pail.store.indexes.words import idf
from pail.store.reading.store import Store
from pail.store.system import cache as local_cache

_HEAP_BYTES = 96_000_000
_MIN_FREE_BYTES = 1 << 20
_FOLDER = "keywords"  # Within the segment's group in the cache.


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="pail", index_option="freq")
    builder.add_unsigned_field("ordinal", fast=True)
    return builder.build()


@contextmanager
def _new_folder(store: Store, *, in_cache: bool = True) -> Iterator[str]:
    """An empty folder, deleted afterwards. It is in the cache if that has room, or else among the temporary files."""
    with ExitStack() as cleanup:
        folder = store.cache.path(local_cache.BUILDING, os.urandom(8).hex())
        cleanup.callback(local_cache.remove, folder)
        try:
            local_cache.make_private(folder)
            if (descriptor := local_cache.lock(folder)) is not None:
                cleanup.callback(os.close, descriptor)
            disk = os.statvfs(folder)
            in_cache &= descriptor is not None and disk.f_bavail * disk.f_frsize >= _MIN_FREE_BYTES
        except OSError:
            in_cache = False
        if not in_cache:
            import tempfile

            folder = tempfile.mkdtemp(prefix="pail-")
            cleanup.callback(local_cache.remove, folder)
        yield folder


class KeywordIndex:
    def __init__(self, index: tantivy.Index) -> None:
        # The searcher maps every file now, so the folder may be deleted under it.
        self._searcher = index.searcher()
        self.documents = self._searcher.num_docs

    def holders(self, word: str) -> int:
        return self._searcher.doc_freq("text", word)

    def words_with_prefix(self, prefix: str, limit: int) -> list[str]:
        return [word for word, _ in self._searcher.terms_with_prefix("text", prefix, limit=limit)]

    def best(
        self,
        weights: Mapping[str, float],
        ranges: Sequence[range],
        limit: int,
        required: Sequence[Sequence[str]] = (),
        excluded: Sequence[str] = (),
    ) -> list[tuple[float, int]]:
        """The scores and ordinals of the best matches. `weights` replace this index's own idea of what is rare.

        A match has a word of each list in `required`, and none of `excluded`.
        """

        def term(word: str) -> Query:
            return Query.term_query(_schema(), "text", word, "freq")

        def any_of(queries: list[Query]) -> Query:
            return Query.boolean_query([(Occur.Should, query) for query in queries])

        held = {word: holders for word in weights if (holders := self.holders(word))}
        if not held:
            return []
        query = any_of([Query.boost_query(term(w), weights[w] / idf(n, self.documents)) for w, n in held.items()])
        limits = [any_of(list(map(term, some))) for some in required]
        if ranges:
            kind = tantivy.FieldType.Unsigned
            limits.append(any_of([Query.range_query(_schema(), "ordinal", kind, r[0], r[-1]) for r in ranges]))
        if limits or excluded:
            needed = [(Occur.Must, q) for q in (query, *(Query.const_score_query(q, 0) for q in limits))]
            query = Query.boolean_query(needed + [(Occur.MustNot, term(word)) for word in excluded])
        hits = self._searcher.search(query, min(limit, self.documents), count=False).hits
        ordinals = self._searcher.fast_field_values("ordinal", [address for _, address in hits])
        return [(score, int(ordinal or 0)) for (score, _), ordinal in zip(hits, ordinals, strict=True)]


class KeywordIndexWriter:
    """Builds an index while its segment is written. It never fails that write: an index can be built later."""

    def __init__(self, store: Store, *, in_cache: bool = True, in_memory: bool = False) -> None:
        self._store, self._in_cache, self._in_memory = store, in_cache, in_memory
        self._cleanup = ExitStack()
        self._writer: tantivy.IndexWriter | None = None
        self.folder = ""
        self.failure: Exception | None = None

    def __enter__(self) -> Self:
        try:
            if not self._in_memory:
                self.folder = self._cleanup.enter_context(_new_folder(self._store, in_cache=self._in_cache))
            self._index = index = tantivy.Index(_schema(), self.folder or None)
            index.register_tokenizer("pail", words.stemming())
            # One thread keeps the documents in order, so that a rebuilt index breaks ties in the same way.
            self._writer = index.writer(_HEAP_BYTES, 1)
        except (OSError, ValueError) as error:
            self.failure = error
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer = None
        self._cleanup.close()

    def add(self, first_ordinal: int, block: Sequence[Entry]) -> None:
        if self._writer is None:
            return
        documents = [
            orjson.dumps({"text": words.indexed_text(record), "ordinal": ordinal}).decode()
            for ordinal, (_, _, record) in enumerate(block, first_ordinal)
            if "op" not in record
        ]
        try:
            # In a burst, or tantivy's thread would fall asleep after each and have to be woken.
            for document in documents:
                self._writer.add_json(document)
        except ValueError as error:
            self._writer, self.failure = None, error

    def finish(self) -> tantivy.Index:
        if self._writer is None:
            raise OSError(str(self.failure))
        self._writer.commit()
        self._writer.wait_merging_threads()
        self._writer = None
        return self._index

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
            return _open(cached_folder)
    local_cache.remove(cached_folder)
    # The cache's disk may fill, or a purge in another process wipe the folder that is being filled.
    for in_cache in (True, False):
        with suppress(OSError, ValueError):
            return _fetch(store, segment, in_cache=in_cache) or _build(store, segment, in_cache=in_cache)
    with KeywordIndexWriter(store, in_memory=True) as writer:
        writer.add_segment(segment)
        index = writer.finish()
        index.reload()
        return KeywordIndex(index)


def _open(folder: str) -> KeywordIndex:
    return KeywordIndex(tantivy.Index.open(folder))


def _unpack_and_open(store: Store, file: FileInfo, folder: str) -> KeywordIndex:
    keyword_pack.unpack(file, store.backend.open(file, cached=False), segment_of(file.name), folder)
    try:
        return _open(folder)
    except ValueError:
        os.stat(folder)  # If a purge has wiped the folder, the index is not to blame.
        raise BadIndex("this version of tantivy cannot open it") from None


def check_keywords(store: Store, file: FileInfo) -> None:
    """Raises `BadIndex` unless the file is whole and tantivy opens it. With no room to unpack it, only the first."""
    try:
        with _new_folder(store) as folder:
            _unpack_and_open(store, file, folder)
    except OSError:
        keyword_pack.unpack(file, store.backend.open(file, cached=False), segment_of(file.name), None)


def _fetch(store: Store, segment: Segment, *, in_cache: bool) -> KeywordIndex | None:
    file = list_indexes(store).get(keywords_name(segment.name))
    if file is None:
        return None
    try:
        with _new_folder(store, in_cache=in_cache) as folder:
            index = _unpack_and_open(store, file, folder)
            _keep(store, segment, folder)
            return index
    except (Gone, OutdatedIndex):
        return None
    except BadIndex as error:
        store.warn_once(f"{file.key} is damaged ({error}) and was not used; `pail lint --fix` will replace it")
        return None


def _build(store: Store, segment: Segment, *, in_cache: bool) -> KeywordIndex:
    with KeywordIndexWriter(store, in_cache=in_cache) as writer:
        writer.add_segment(segment)
        writer.finish()
        index = _open(writer.folder)
        _keep(store, segment, writer.folder)
        return index


def _keep(store: Store, segment: Segment, folder: str) -> None:
    """Move an index into the cache, unless that is unwritable or another process was first."""
    with suppress(OSError):
        keyword_pack.seal(folder)
        local_cache.make_private(store.cache.path(segment.name))
        os.rename(folder, store.cache.path(segment.name, _FOLDER))
        store.cache.grew(segment.name, segment.size_bytes // 2)
