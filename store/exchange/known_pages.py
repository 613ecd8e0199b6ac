"""Pages that the store knows by another name. A line's id is made with its page's subject, which a rename changes."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from pail.format.errors import Refused
from pail.format.records import NOTE, Record, has_subject
from pail.format.values import check_value, predicate_name, text_key
from pail.store.exchange.forks import purged_sources
from pail.store.exchange.formats.pages import page_paths
from pail.store.exchange.row_ids import RowIds
from pail.store.exchange.source import Item, Source
from pail.store.exchange.source_lines import Lines
from pail.store.exchange.source_names import folder_names, source_names
from pail.store.reading.snapshot import Snapshot
from pail.store.reading.store import Store
from pail.store.system.whole_files import on_disk


def recognised(
    items: Iterable[Item], store: Store, agent: str, source: Source, ids: RowIds, *, sync: bool
) -> Iterator[Item]:
    """The items, each with what the store may know it as. A plain import reads the store only for a new line."""
    known: KnownPages | None = None
    for file, group in groupby(items, lambda item: item.file):
        page = _in_one_reading(list(group), ids)
        if file and not ids.is_empty and (sync or any(_is_new(item, ids) for item in page)):
            known = known or store.read(lambda snapshot: KnownPages(snapshot, agent, source))
            page = known.without_purged(file, known.traced(file, page, ids), ids)
        yield from page


def _is_new(item: Item, ids: RowIds) -> bool:
    if not isinstance(item.content, dict) or item.wanted_id:
        return False
    return not (ids.has(item.content) or (item.formerly and ids.has(item.formerly)))


def _as_stored(item: Item, ids: RowIds) -> Record | None:
    """The predicate and the value of a line."""
    if not isinstance(line := item.content, dict) or "op" in line or not {"predicate", "value"} <= line.keys():
        return None
    try:
        predicate = ids.schema.resolve(predicate_name(line["predicate"]))
        return {"predicate": predicate, "value": check_value(ids.schema.read(predicate, line["value"]))}
    except Refused:
        return None


def _in_one_reading(page: list[Item], ids: RowIds) -> list[Item]:
    """What the first release made of a text stays so until the text changes, with its pins and its purges."""
    kept = [item for item in page if not (item.is_outdated and _is_new(item, ids))]
    wholes = [str(item.content["value"]) for item in kept if item.is_outdated and isinstance(item.content, dict)]
    return [item for item in kept if not (item.is_part and any(_said(item.content)[1] in one for one in wholes))]


def _said(record: object) -> tuple[str, str]:
    return (str(record.get("predicate")), str(record.get("value"))) if isinstance(record, dict) else ("", "")


class KnownPages:
    def __init__(self, snapshot: Snapshot, agent: str, source: Source) -> None:
        records = [record for _, _, record in snapshot.everything()]
        self._source, self._known = source, Lines(filter(None, map(snapshot.of, records)))
        first = {record["id"]: record for record in records if has_subject(record)}
        self.files = {place.file for place, line in self._known.last.items() if line.is_there}
        self._subjects: dict[str, set[str]] = defaultdict(set)  # By file, all that its page has had.
        self._lines: dict[str, list[Record]] = defaultdict(list)  # By file, those that it had last.
        for place, line in self._known.last.items():
            if place.importer == agent and (record := first.get(place.line)):
                self._subjects[place.file].add(record["subject"])
                if "value" in record and (line.is_there or place.file not in self.files):
                    self._lines[place.file].append(record)
        # A purge also erases which file had the line. If that was a page's last, only its subject is left.
        in_use = {text_key(subject) for subjects in self._subjects.values() for subject in subjects}
        purged = {one["subject"] for one in first.values() if one.get("op") == "erased"}
        self._purged_subjects = sorted(subject for subject in purged if text_key(subject) not in in_use)
        self._purged = purged_sources(snapshot, agent)

    def without_purged(self, file: str, page: list[Item], ids: RowIds) -> list[Item]:
        """A page whose subject was purged has left no name by which to trace it, but only marks of its lines."""
        if not self._purged.has_pages:
            return page
        lines = {at: line for at, item in enumerate(page) if (line := _as_stored(item, ids))}
        own = {file, *page[0].former_files}
        if not (marks := self._purged.of_page(lines.values(), lambda mark: self._files_by_mark[mark] <= own)):
            return page
        purged = {at for at, line in lines.items() if self._purged.marks([line]) & marks and _is_new(page[at], ids)}
        if purged:
            name = file.rpartition("#")[0]
            self._source.warn(f"lines of {name} that were purged under another name are left out: {len(purged):,}")
        return [item._replace(is_purged=at in purged) for at, item in enumerate(page)]

    @cached_property
    def _files_by_mark(self) -> dict[str, set[str]]:
        files = defaultdict(set)
        for file in self.files:
            for mark in self._purged.marks(self._lines.get(file, ())):
                files[mark].add(file)
        return files

    def traced(self, file: str, page: list[Item], ids: RowIds) -> list[Item]:
        files = [file, *page[0].former_files]
        if self.files.isdisjoint(files) and (former := self._renamed_from(page)):
            files.append(former)
        subjects = [*sorted({one for name in files for one in self._subjects.get(name, ())}), *self._purged_subjects]

        def trace(item: Item) -> Item:
            item = item._replace(former_files=tuple(files[1:]))
            if isinstance(record := item.content, dict) and subjects and _is_new(item, ids):
                readings = ({**one, "subject": name} for name in subjects for one in (record, item.formerly) if one)
                if found := next(filter(ids.has, readings), None):
                    return item._replace(formerly=found, is_traced=True)
            return item

        return list(map(trace, page))

    def _renamed_from(self, page: list[Item]) -> str | None:
        """The missing file that has most of its notes on this page. Pages of one template share their facts."""
        said = {_said(item.content) for item in page}
        shared = Counter(file for one in sorted(said) for file in self._missing.get(one, ()))
        alike = [file for file, count in shared.most_common() if 2 * count > len(self._telling(file))]
        return max(alike, key=self.files.__contains__, default=None)

    def _telling(self, file: str) -> set[tuple[str, str]]:
        said = set(map(_said, self._lines[file]))
        return {one for one in said if one[0] == NOTE} or said

    @cached_property
    def _missing(self) -> dict[tuple[str, str], list[str]]:
        """By line, the files that had it, and are no longer in the folder or beside the file that is read."""
        name = self._source.name
        if self._source.is_folder:
            there = {one for path in page_paths(name) for one in source_names(os.fsdecode(on_disk(name, path)))}
            folders = folder_names(name)
            files = [file for file in self._lines if file not in there and self._known.is_in(file, folders)]
        else:
            files = [file for file in self._lines if _was_beside(file, name)]
        missing = defaultdict(list)
        for file in sorted(files):
            for said in self._telling(file):
                missing[said].append(file)
        return missing


def _was_beside(file: str, other: str) -> bool:
    path = os.path.join(os.path.dirname(other), file.rpartition("#")[0].rpartition("/")[2])
    return not os.path.exists(path) and file in source_names(path)
