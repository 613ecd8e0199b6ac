"""Keeping indexes/ in step with the segments. numpy is loaded only for a store that has vectors."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from pail.format.errors import Unavailable
from pail.format.findings import WARNING, Finding
from pail.format.hashing import hex_digest
from pail.format.records import Record
from pail.store.backends.interface import INDEXES, SEGMENTS, FileInfo, Gone
from pail.store.indexes.index_files import (
    KEYWORDS,
    VECTORS,
    BadIndex,
    OutdatedIndex,
    keywords_name,
    list_indexes,
    model_key_of,
    segment_of,
    vectors_name,
)
from pail.store.indexes.settings import NO_EMBEDDER, chosen_embedder, embedder_setting, model_key, stored_embedder
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store

if TYPE_CHECKING:
    from pail.store.indexes.embedders import Embedder

# Compaction checks an index on a bucket only once, and only if it is smaller than this. Lint checks them all.
MAX_REMOTE_CHECK_BYTES = 32 << 20
_COPY_BYTES = 8 << 20


def _note_of(file: FileInfo, against: str) -> tuple[str, str]:
    """Where the cache says that an index on a bucket was checked, so that it need not be fetched again."""
    from pail.store.indexes import keyword_pack, passages, words

    editions = repr([keyword_pack.LAYOUT, passages.EDITION, words.EDITION])
    return segment_of(file.name), "checked-" + hex_digest(editions, file.name, file.version, against, size_bytes=8)


def _note_checked(store: Store, file: FileInfo, against: str = "") -> None:
    """`against` stands for all that the check depends on, other than the file's content."""
    if store.backend.remote and file.version:
        store.cache.put(*_note_of(file, against), b"")


def _was_checked(store: Store, file: FileInfo | None, against: str = "") -> bool:
    return store.backend.remote and file is not None and store.cache.get(*_note_of(file, against)) is not None


def _fault(store: Store, file: FileInfo) -> BadIndex | None:
    try:
        if file.name.endswith(KEYWORDS):
            from pail.store.indexes.keyword_index import check_keywords

            check_keywords(store, file)
        else:
            from pail.store.indexes.vector_sources import open_vectors

            open_vectors(store, file, cached=False).check()
    except BadIndex as fault:
        return fault
    except Gone:
        pass
    return None


def _unfit(store: Store, files: Iterable[FileInfo], *, thorough: bool) -> tuple[list[FileInfo], list[FileInfo]]:
    """The damaged indexes, and the outdated ones."""
    damaged, outdated = list[FileInfo](), list[FileInfo]()
    for file in (file for file in files if file.name.endswith((KEYWORDS, VECTORS))):
        if thorough or not store.backend.remote or file.size_bytes <= MAX_REMOTE_CHECK_BYTES:
            if fault := _fault(store, file):
                (outdated if isinstance(fault, OutdatedIndex) else damaged).append(file)
        elif file.name.endswith(KEYWORDS):
            from pail.store.indexes.keyword_pack import is_outdated

            with suppress(Gone):
                outdated += [file] if is_outdated(file, store.backend.open(file, cached=False)) else []
    return damaged, outdated


def index_findings(store: Store, snapshot: Snapshot) -> Iterator[Finding]:
    live = {file.name for file in (*snapshot.segments, *snapshot.damaged)}
    in_use = [file for name, file in list_indexes(store).items() if segment_of(name) in live]
    for file in _unfit(store, in_use, thorough=True)[0]:
        message = "damaged, or in a format that this version cannot open; no record is affected"
        yield Finding("damaged_index", WARNING, f"{message}; run `pail lint --fix` to replace it", file.key)


def _orphans(store: Store) -> list[FileInfo]:
    # A segment is written before its indexes, so list them first: then none is taken for an orphan too soon.
    files = list_indexes(store)
    live = {file.name for file in store.backend.list(SEGMENTS)}
    return [file for name, file in files.items() if segment_of(name) not in live]


def orphan_keywords(store: Store) -> list[FileInfo]:
    """The keyword indexes of segments that are gone. Only work that was cut short leaves any."""
    return [file for file in _orphans(store) if file.name.endswith(KEYWORDS)]


def drop_orphan_keywords(store: Store) -> None:
    """The vectors of merged segments stay, since they are costly, until `pail compact` has reused them."""
    store.backend.delete_unchanged(orphan_keywords(store))


def drop_orphans(store: Store) -> None:
    """Delete every index of a segment that is gone, once live segments have taken the vectors that they need."""
    orphans = _orphans(store)
    keys = {model_key_of(file.name) for file in orphans if file.name.endswith(VECTORS)}
    for key in sorted(keys):
        _build_vectors(store, key, None)
    # Keywords go last, since they are the sign that this is unfinished.
    for is_keywords in (False, True):
        store.backend.delete_unchanged([file for file in orphans if file.name.endswith(KEYWORDS) == is_keywords])


def _build_vectors(
    store: Store, key: str, embedder: "Embedder | None", source: Store | None = None, damaged: Iterable[str] = ()
) -> int:
    """Give each segment a file that is complete, or without an embedder as complete as reuse can make it."""
    from pail.store.indexes.vector_build import VectorBuild
    from pail.store.indexes.vector_sources import VectorSources, is_up_to_date

    embedded, damaged_names = 0, set(damaged)

    def work(snapshot: Snapshot) -> None:
        nonlocal embedded
        needs = repr([embedder and embedder.probe.tobytes(), [record["id"] for record in snapshot.store_wide]])
        for segment in snapshot.segments.values():
            sources, name = VectorSources(store, key, cached=False), vectors_name(segment.name, key)
            if embedder and _was_checked(store, sources.files.get(name), needs):
                continue
            own = None if name in damaged_names else sources.open(name)
            # Without an embedder, a file made under an older description is better than none.
            if own and not own.lacking and (not embedder or is_up_to_date(own, snapshot.schema, embedder)):
                _note_checked(store, sources.files[name], needs)
                continue
            if not segment.assertions:
                continue
            reusable = [*sources.reusable(), *(VectorSources(source, key, cached=False).reusable() if source else ())]
            if not embedder and not reusable:
                continue
            probe = (embedder or own or max(reusable, key=lambda file: file.rows)).probe
            build = VectorBuild(store, segment, snapshot.schema, key, probe)
            if embedder or own is None or build.can_add_to(own, reusable):
                build.run(reusable, embedder)
                embedded += build.embedded
                damaged_names.discard(name)

    store.read(work, tolerant=True)
    return embedded


def _build_keywords(store: Store, snapshot: Snapshot) -> None:
    present = list_indexes(store)
    for segment in snapshot.segments.values():
        if keywords_name(segment.name) not in present:
            from pail.store.indexes.keyword_index import KeywordIndexWriter

            with KeywordIndexWriter(store) as writer:
                writer.add_segment(segment)
                writer.publish(segment.name)


def refresh_indexes(store: Store, *, embed: bool, thorough: bool = False) -> int:
    """Build the indexes that are missing or damaged, drop those of no use, and return how many texts were embedded."""
    unchecked = [file for file in list_indexes(store).values() if thorough or not _was_checked(store, file)]
    damaged, outdated = _unfit(store, unchecked, thorough=thorough)
    for file in {*unchecked} - {*damaged, *outdated}:
        _note_checked(store, file)
    for file in damaged:
        store.warn(f"{file.key} was damaged and is replaced")
    store.backend.delete_unchanged([file for file in (*damaged, *outdated) if file.name.endswith(KEYWORDS)])
    store.read(lambda snapshot: _build_keywords(store, snapshot), tolerant=True)
    embedded = 0
    # The intact parts of a damaged file are reused before it goes.
    for key in sorted({model_key_of(file.name) for file in damaged if file.name.endswith(VECTORS)}):
        _build_vectors(store, key, None, damaged=[file.name for file in damaged])
    store.backend.delete_unchanged(damaged)
    name, has_text = store.read(
        lambda s: (chosen_embedder(s), any(one.assertions for one in s.segments.values())), tolerant=True
    )
    if embed and has_text and name != NO_EMBEDDER:
        from pail.store.indexes.embedders import open_embedder

        try:
            embedder = open_embedder(store, name, insist=True)
        except Unavailable as error:
            store.warn(f"no vectors were made, so search is by keyword for now: {error}")
        else:
            embedded = _build_vectors(store, embedder.key, embedder)
    drop_orphans(store)
    if embed:
        _drop_other_models(store)
    return embedded


def _drop_other_models(store: Store) -> None:
    """Keep the vectors of the store's own model, and of the one that this caller uses in its place."""
    names = store.read(lambda snapshot: (stored_embedder(snapshot), chosen_embedder(snapshot)), tolerant=True)
    kept = set(map(model_key, names))
    files = list_indexes(store).values()
    store.backend.delete_unchanged([f for f in files if f.name.endswith(VECTORS) and model_key_of(f.name) not in kept])


def checked_embedder_setting(store: Store, name: str) -> Record:
    """The setting for a model that answers, so that a mistyped name costs no vectors."""
    setting = embedder_setting(name)
    if setting["value"] != NO_EMBEDDER:
        from pail.store.indexes.embedders import open_embedder

        open_embedder(store, setting["value"], insist=True)
    return setting


def carry_indexes(source: Store, target: Store) -> None:
    """After a sync: copy the indexes of segments that both sides have, and reuse vectors for the target's others."""
    offered, present = list_indexes(source), list_indexes(target)
    if not offered:
        return
    live = {file.name for file in target.backend.list(SEGMENTS)}
    for name, file in offered.items():
        if name not in present and segment_of(name) in live:
            _copy(source, target, file)
    for key in sorted({model_key_of(name) for name in offered if name.endswith(VECTORS)}):
        # Trying again is worth it only if either side has changed: what could not be reused then cannot be now.
        def state(key: str = key) -> bytes:
            names = [
                sorted(f[1:] for f in list_indexes(side).values() if model_key_of(f.name) == key)
                for side in (source, target)
            ]
            return repr([names, sorted(live)]).encode()

        if target.cache.get("carried", key) != state():
            _build_vectors(target, key, None, source)
            target.cache.put("carried", key, state())


def _copy(source: Store, target: Store, file: FileInfo) -> None:
    from pail.store.system.scratch import copy_to_scratch

    try:
        read = source.backend.open(file, cached=False)
        offsets = range(0, file.size_bytes, _COPY_BYTES)
        with copy_to_scratch(read(at, min(_COPY_BYTES, file.size_bytes - at)) for at in offsets) as copy:
            target.backend.put(f"{INDEXES}/{file.name}", copy)
    except Gone:
        pass
