"""Markdown notes and OKF bundles: a page is a subject, and its paragraphs, list items and links are about that."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pail.format.errors import Refused
from pail.format.records import DEFAULT_SUBJECT, NOTE, Record
from pail.format.schema import Schema
from pail.format.values import check_name, text_key, value_text
from pail.store.exchange.dates import Dates
from pail.store.exchange.formats import okf_page
from pail.store.exchange.formats.mcp_memory import link
from pail.store.exchange.formats.pages import (
    Block,
    Body,
    Link,
    is_page,
    is_reserved,
    link_path,
    page_paths,
    split_page,
    wiki_targets,
)
from pail.store.exchange.source import LINKS, Item, Shape, Source, meta_of
from pail.store.system import decoding
from pail.store.system.whole_files import on_disk

LINKS_TO = "links_to"
MAX_NOTE_CHARS = 2000  # A longer block, such as a table, is cut between lines, so that a search finds the part.

_TIME_KEYS = ("timestamp", "created", "date", "modified", "updated")
_GENERIC_HEADINGS = ("observations", "relations", "memory")
_CHECKBOX = re.compile(r"\[[ xX/>-]\](\s|$)")
_OBSERVATION = re.compile(r"\[([^\[\]()^\n]{1,64})\]\s+(\S.*)", re.DOTALL)
_RELATION = re.compile(r'(?:"([^"\n]+)"|([\w -]{1,64}?))\s*(\[\[[^\[\]\n]+\]\])\s*(?:\((.*)\))?')


def read(source: Source, schema: Schema) -> Iterator[Item]:
    return _Folder(source, is_bundle=False).items()


def read_bundle(source: Source, schema: Schema) -> Iterator[Item]:
    return _Folder(source, is_bundle=True).items()


def looks_like_bundle(source: Source) -> bool:
    """Whether the index has an okf_version, or there is an index or a log and most early pages have a type."""
    folder = _Folder(source, is_bundle=False)
    if not any(map(is_reserved, folder.paths)):
        return False
    if "index.md" in folder.paths and "okf_version" in folder.front_matter("index.md"):
        return True
    typed = ["type" in folder.front_matter(path) for path in folder.paths[:100] if not is_reserved(path)]
    return 2 * sum(typed) >= len(typed) > 0


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0] if is_page(path) else path


def _text(value: object) -> str:
    return value_text(value) if isinstance(value, str | int | float) else ""


class _Folder:
    def __init__(self, source: Source, *, is_bundle: bool) -> None:
        self.source, self._is_bundle = source, is_bundle
        if source.is_folder:
            self.paths = [path for path in page_paths(source.name) if not (is_bundle and is_reserved(path))]
        else:
            name = os.fsencode(os.path.basename(source.name)).decode(errors="surrogateescape")
            self.paths = [name if source.is_named else "MEMORY.md"]
        self.dates = Dates(source.date_order, source.warn_once, self._times)
        self.subjects: dict[str, str] = {}
        self._by_name: dict[str, str] = {}
        self.checkboxes = 0

    def _page_text(self, path: str) -> str:
        if not self.source.is_folder:
            return decoding.text_of(self.source.blocks(), path)
        with decoding.open_file(on_disk(self.source.name, path)) as file:
            blocks = decoding.utf8_blocks(decoding.chunks_of(file), path, self.source.warn_once, self.source.encoding)
            return decoding.text_of(blocks, path)

    def front_matter(self, path: str) -> dict[str, Any]:
        try:
            return split_page(self._page_text(path))[0] or {}
        except Refused:
            return {}

    def _times(self) -> Iterator[str]:
        return (_text(fields.get(key)) for fields in map(self.front_matter, self.paths) for key in _TIME_KEYS)

    def _name_pages(self) -> None:
        """A page's subject is its title, or else its file's name; if another page has that too, its path."""
        exported, permalinks = set(), {}
        for count, path in enumerate(self.paths, 1):
            self.source.progress("reading titles", count, len(self.paths))
            fields, name = self.front_matter(path), posixpath.basename(_stem(path))
            title = _text(fields.get("title"))
            self.subjects[path] = title if title.strip() else DEFAULT_SUBJECT if name.lower() == "memory" else name
            if okf_page.is_exported(fields):
                exported.add(path)
            if permalink := _text(fields.get("permalink")):
                permalinks[permalink] = path
        uses = Counter(map(text_key, self.subjects.values()))
        for path, subject in self.subjects.items():
            if uses[text_key(subject)] > 1 and path not in exported and subject != DEFAULT_SUBJECT:
                self.subjects[path] = _stem(path)
        for name, path in permalinks.items():
            self._by_name[text_key(name)] = self.subjects[path]
        for name_of in (lambda path: self.subjects[path], lambda path: posixpath.basename(_stem(path)), _stem):
            self._by_name.update({text_key(name_of(path)): self.subjects[path] for path in reversed(self.paths)})

    def target(self, page: str, found: Link) -> str | None:
        """The subject that a link leads to. One to a page that is not written yet keeps its name."""
        if found.is_wiki:
            name = _stem(found.target.rstrip("\\"))  # In a table, the bar before a label is escaped.
            return self._by_name.get(text_key(name), name)
        path = link_path(page, found.target)
        if path is None or not is_page(path) or (self._is_bundle and is_reserved(path)):
            return None
        return self.subjects.get(path) or self._by_name.get(text_key(_stem(path)), _stem(path))

    def items(self) -> Iterator[Item]:
        self._name_pages()
        for count, path in enumerate(self.paths, 1):
            self.source.progress("reading pages", count, len(self.paths))
            try:
                yield from self._page_items(path)
            except Refused as error:
                yield Item(path, error)
        if self.checkboxes:
            self.source.warn(f"checkboxes are tasks and not statements, so they are left out: {self.checkboxes:,}")

    def _page_items(self, path: str) -> Iterator[Item]:
        text = self._page_text(path)
        if is_reserved(path) and okf_page.SEAL.search(text):
            return  # The index or log of an export that was saved among the notes.
        try:
            fields, text = split_page(text)
        except Refused as error:
            if self._is_bundle:
                raise
            fields = None
            self.source.warn(f"{path}: {error.message}, so it is read as text")
        subject, fields = check_name(self.subjects[path], "subject"), dict(fields or {})
        if okf_page.is_exported(fields):
            beliefs, text = okf_page.parse(path, subject, text)
            yield from beliefs
            fields = okf_page.added_fields(fields)
        yield from _Page(self, path, fields).items(Body(text))


class _Page:
    def __init__(self, folder: _Folder, path: str, fields: dict[str, Any]) -> None:
        self._folder, self._path, self._fields = folder, path, fields
        self._subject = folder.subjects[path]
        self._linked = {text_key(self._subject)}

    def _time(self) -> str | None:
        generated = self._fields.get("generated")
        times = [generated.get("at") if isinstance(generated, dict) else None, *map(self._fields.get, _TIME_KEYS)]
        # A value that is not a date, such as a template's placeholder, stays in meta.
        return next((iso for time in times if time and (iso := self._folder.dates.iso(_text(time)))), None)

    def items(self, body: Body) -> Iterator[Item]:
        time, rest = self._time(), dict(self._fields)
        if _text(rest.get("title")) == self._subject:
            del rest["title"]
        items = [*self._front_matter_facts(rest), *self._statements(body), *self._links(body)]
        if not items and self._fields:
            items = [self._item(1, NOTE, self._subject)]
        for index, item in enumerate(items):
            if isinstance(record := item.content, dict):
                record["observed_at"] = time
                if index == 0 and meta_of(rest):
                    record["meta"] = (record.get("meta") or {}) | (meta_of(rest) or {})
            # Editing a page changes its time, which must not make its unchanged statements look new.
            yield item._replace(dated=False)

    def _item(self, line: int, predicate: str, value: str, shape: Shape | None = None, **more: Any) -> Item:
        record: Record = {"subject": self._subject, "predicate": predicate, "value": value, **more}
        return Item(f"{self._path} line {line}", record, shape)

    def _front_matter_facts(self, fields: dict[str, Any]) -> Iterator[Item]:
        """The facts in the front matter, which are taken out of `fields`."""
        for key in ("type", "description"):
            if _text(fields.get(key)).strip():
                yield self._item(1, key, _text(fields.pop(key)).strip(), Shape("string"))
        for key, predicate in (("tags", "tag"), ("aliases", "alias")):
            given = fields.get(key)
            values = [_text(one).strip() for one in (given if isinstance(given, list) else _text(given).split(","))]
            if values and all(values):
                del fields[key]
                yield from (self._item(1, predicate, value, Shape("string", many=True)) for value in values)

    def _statements(self, body: Body) -> Iterator[Item]:
        section, pending_heading = "", None
        for block in body.blocks():
            if block.kind == "heading":
                if pending_heading:
                    yield from self._notes(pending_heading, "")
                section = block.text
                pending_heading = None if text_key(section) in (text_key(self._subject), *_GENERIC_HEADINGS) else block
                continue
            if block.kind == "item":
                yield from self._list_item(block, section)
            else:
                yield from self._notes(
                    block._replace(text=f"{section}\n\n{block.text}") if pending_heading else block, section
                )
            pending_heading = None
        if pending_heading:
            yield from self._notes(pending_heading, "")

    def _list_item(self, block: Block, section: str) -> Iterator[Item]:
        first, *others = block.text.split("\n")
        relation = _RELATION.fullmatch(first)
        # "Met [[Bo]]" is a sentence. A relation is quoted, in snake_case, or under a Relations heading.
        is_named = relation and (
            relation[1] or text_key(section) == "relations" or re.fullmatch(r"[a-z_]+", relation[2])
        )
        if _CHECKBOX.match(first):
            self._folder.checkboxes += 1
        elif relation and is_named and (targets := wiki_targets(relation[3])):
            target = self._folder.target(self._path, Link(block.line, targets[0], True)) or targets[0]
            self._linked.add(text_key(target))
            place, name = f"{self._path} line {block.line}", relation[1] or relation[2]
            yield link(place, self._subject, name, target, meta_of({"context": relation[4]}))
        elif (observation := _OBSERVATION.fullmatch(block.text)) and re.search(r"[^\W\d]", observation[1]):
            tags = re.findall(r"(?<!\S)#([^\W\d][\w/-]*)", observation[2])
            yield from self._notes(block._replace(text=observation[2]), section, observation[1], tags)
            return
        else:
            yield from self._notes(block, section)
            return
        for inner in Body("\n" * block.line + "\n".join(others)).blocks():
            yield from self._list_item(inner, section) if inner.kind == "item" else self._notes(inner, section)

    def _notes(self, block: Block, section: str, kind: str | None = None, tags: Any = None) -> Iterator[Item]:
        meta, thread = meta_of({"section": section, "tags": tags}), _stem(self._path)
        for part in _split_note(block.text):
            yield self._item(block.line, NOTE, part, kind=kind, thread=thread, meta=meta)

    def _links(self, body: Body) -> Iterator[Item]:
        for found in [*_front_matter_links(self._fields, self._path), *body.links()]:
            target = self._folder.target(self._path, found)
            if target and text_key(target) not in self._linked:
                self._linked.add(text_key(target))
                yield self._item(found.line, LINKS_TO, target, LINKS)


def _front_matter_links(value: object, page: str, key: str = "") -> Iterator[Link]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _front_matter_links(member, page, name)
    elif isinstance(value, list):
        for member in value:
            yield from _front_matter_links(member, page, key)
    elif isinstance(value, str):
        yield from (Link(1, target, True) for target in wiki_targets(value))
        if key == "resource" and is_page(value) and link_path(page, value):
            # OKF's own bundles give these paths from the root, though without a slash.
            yield Link(1, value if value.startswith((".", "/")) or "/" not in value else "/" + value)


def _split_note(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_NOTE_CHARS:
        end = text.rfind("\n", start + 1, start + MAX_NOTE_CHARS)
        if end < 0 and (end := text.find("\n", start + MAX_NOTE_CHARS)) < 0:
            break
        if text[start:end].strip():
            yield text[start:end]
        start = end + 1
    yield text[start:]
