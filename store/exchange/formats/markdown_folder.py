"""A folder of markdown pages: which pages it has, the subject of each, and where their links lead."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT
from pail.format.values import (
    text_key,
    value_text,
)
from pail.store.exchange.cells import Dates
from pail.store.exchange.formats import agent_memory, okf_page
from pail.store.exchange.formats.pages import (
    Link,
    is_page,
    is_reserved,
    link_path,
    page_paths,
    split_page,
)
from pail.store.exchange.source import Source
from pail.store.exchange.source_names import source_label
from pail.store.system import decoding
from pail.store.system.whole_files import on_disk

TIME_KEYS = ("timestamp", "created", "date", "modified", "updated")
# Every project has files of these names, so only the folder tells them apart.
_COMMON_NAMES = frozenset({
    "memory", "claude", "claude.local", "agents", "agents.override", "gemini", "copilot-instructions", "skill",
    "readme", "contributing", "changelog", "todo", "notes",
})  # fmt: skip


def stem(path: str) -> str:
    return posixpath.splitext(path)[0] if is_page(path) else path


def scalar_text(value: object) -> str:
    return value_text(value) if isinstance(value, str | int | float) else ""


class Folder:
    def __init__(self, source: Source, *, is_bundle: bool) -> None:
        self.source, self.is_bundle = source, is_bundle
        self._left_out: list[str] = []
        if source.is_folder:
            paths = page_paths(source.name, source.warn_once)
            self.paths = [path for path in paths if not (is_bundle and is_reserved(path))]
            self._left_out = [path for path in paths if is_bundle and is_reserved(path)]
        else:
            name = os.fsencode(os.path.basename(source.name)).decode(errors="surrogateescape")
            self.paths = [name if source.is_named else "MEMORY.md"]
        self.dates = Dates(source.date_order, source.warn_once, self._times)
        self.subjects: dict[str, str] = {}
        self.former_subjects: dict[str, str] = {}  # As the first release named the pages.
        self.threads: dict[str, str] = {}
        self.types: dict[str, str] = {}  # Of the pages of Claude Code's memory.
        self.descriptions: dict[str, str] = {}  # Of the same.
        self._by_name: dict[str, str] = {}
        self.checkboxes = 0

    def file_of(self, path: str) -> str | None:
        if not self.source.is_named:
            return None
        return os.fsdecode(on_disk(self.source.name, path)) if self.source.is_folder else self.source.name

    def page_text(self, path: str) -> str:
        if not self.source.is_folder:
            return decoding.text_of(self.source.blocks(), path)
        with decoding.open_file(on_disk(self.source.name, path)) as file:
            blocks = decoding.utf8_blocks(decoding.chunks_of(file), path, self.source.warn_once, self.source.encoding)
            return decoding.text_of(blocks, path)

    def front_matter(self, path: str) -> dict[str, Any]:
        try:
            return split_page(self.page_text(path), as_meant=True)[0] or {}
        except Refused:
            return {}

    def _times(self) -> Iterator[str]:
        return (scalar_text(fields.get(key)) for fields in map(self.front_matter, self.paths) for key in TIME_KEYS)

    def name_pages(self) -> None:
        """A page's subject is its title, or else its file's name; if another page has that too, its path."""
        exported, permalinks, untitled, names = set(), {}, set(), {}
        for count, path in enumerate(self.paths, 1):
            self.source.progress("reading titles", count, len(self.paths))
            fields, name = self.front_matter(path), posixpath.basename(stem(path))
            title = scalar_text(fields.get("title"))
            self.subjects[path] = title if title.strip() else DEFAULT_SUBJECT if name.lower() == "memory" else name
            if not title.strip():
                untitled.add(path)
            if okf_page.is_exported(fields):
                exported.add(path)
            if permalink := scalar_text(fields.get("permalink")):
                permalinks[permalink] = path
            if page_type := agent_memory.page_type(fields):
                self.types[path], self.descriptions[path] = page_type, scalar_text(fields.get("description")).strip()
                if path in untitled and scalar_text(fields.get("name")).strip():
                    names[path] = scalar_text(fields["name"]).strip()
        uses = Counter(map(text_key, self.subjects.values()))
        for path, subject in self.subjects.items():
            if uses[text_key(subject)] > 1 and path not in exported and subject != DEFAULT_SUBJECT:
                self.subjects[path] = stem(path)
        self._tell_common_names_apart(untitled)
        self.subjects |= names | {path: DEFAULT_SUBJECT for path in untitled if agent_memory.is_about_user(path)}
        if any(map(agent_memory.project_slug, filter(None, map(self.file_of, self.paths)))):
            # Under `projects`, a path would tell where the project is on this machine.
            self.threads = {path: re.sub(r"^(.*/)?-[^/]*/(?=memory/)", "", one) for path, one in self.threads.items()}
        for name, path in permalinks.items():
            self._by_name[text_key(name)] = self.subjects[path]
        for name_of in (lambda path: self.subjects[path], lambda path: posixpath.basename(stem(path)), stem):
            self._by_name.update({text_key(name_of(path)): self.subjects[path] for path in reversed(self.paths)})

    def _tell_common_names_apart(self, untitled: set[str]) -> None:
        """`shop/CLAUDE.md` is `shop/CLAUDE`, so that a later import of `blog/CLAUDE.md` stays apart from it."""
        self.former_subjects = dict(self.subjects)
        self.threads = {path: stem(path) for path in self.paths}
        common = [path for path in self.paths if posixpath.basename(stem(path)).lower() in _COMMON_NAMES]
        labels = {path: stem(source_label(file)) for path in common if (file := self.file_of(path))}
        uses = Counter(labels.values())
        for path, label in labels.items():
            if uses[label] == 1 and not self.is_bundle:
                self.threads[path] = label
                if path in untitled and self.subjects[path] != DEFAULT_SUBJECT:
                    self.subjects[path] = label

    def warn_of_left_out(self) -> None:
        """The index and log of Pail's own export repeat its pages. Anyone else's may be the user's own notes."""

        def is_sealed(path: str) -> bool:
            try:
                return bool(okf_page.SEAL.search(self.page_text(path)))
            except Refused:
                return False

        if paths := sorted((path for path in self._left_out if not is_sealed(path)), key=lambda path: "index" in path):
            named = ", ".join(paths[:8]) + (f" and {len(paths) - 8:,} more" if len(paths) > 8 else "")
            self.source.warn(f"a bundle's indexes and logs are left out: {named}; --from markdown imports them too")

    def target(self, page: str, found: Link) -> str | None:
        """The subject that a link leads to. One to a page that is not written yet keeps its name."""
        if found.is_wiki:
            name = stem(found.target.rstrip("\\"))  # In a table, the bar before a label is escaped.
            return self._by_name.get(text_key(name), name)
        path = link_path(page, found.target)
        if path is None or not is_page(path) or (self.is_bundle and is_reserved(path)):
            return None
        return self.subjects.get(path) or self._by_name.get(text_key(stem(path)), stem(path))

    def is_index(self, path: str) -> bool:
        """Claude Code's MEMORY.md has a line for each page beside it."""
        folder, name = posixpath.split(path)
        if name != "MEMORY.md":
            return False
        return any(page.startswith(folder) for page in self.types) or bool(
            agent_memory.project_slug(self.file_of(path) or path)
        )

    def is_agents(self, path: str, fields: dict[str, Any]) -> bool:
        if path in self.types or self.is_index(path) or agent_memory.names_a_model(fields):
            return True
        file = self.file_of(path)
        return file is not None and agent_memory.is_in_own_folder(file)
