"""Markdown notes and OKF bundles: a page is a subject, and its paragraphs, list items and links are about that."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pail.format.errors import Refused
from pail.format.headings import GENERIC_HEADINGS, MAX_HEADING_CHARS
from pail.format.language.sentences import sentences
from pail.format.records import AGENT_INFERRED, DEFAULT_SUBJECT, NOTE, Record
from pail.format.schema import Schema
from pail.format.times import parse_time
from pail.format.values import (
    Untyped,
    Value,
    check_name,
    check_value,
    date_seconds,
    predicate_name,
    text_key,
)
from pail.store.exchange.formats import agent_memory, okf_page
from pail.store.exchange.formats.markdown_folder import TIME_KEYS, Folder, scalar_text, stem
from pail.store.exchange.formats.mcp_memory import link
from pail.store.exchange.formats.pages import (
    Block,
    Body,
    Link,
    bare_link,
    commented_keys,
    front_matter_links,
    is_page,
    is_reserved,
    is_strict_yaml,
    link_path,
    split_page,
    wiki_targets,
)
from pail.store.exchange.source import LINKS, Item, Shape, Source, meta_of
from pail.store.exchange.source_names import source_names
from pail.store.system import clock

LINKS_TO = "links_to"
MAX_NOTE_CHARS = 2000  # A longer block, such as a table, is cut between lines, so that a search finds the part.
MAX_PROSE_INTRODUCTION_CHARS = 120  # Of several sentences without a colon. Each item repeats it.
MAX_NESTED_ITEMS = 8  # Each level is parsed again.

# Front matter that is about the file or its display, and so stays in meta.
_FILE_KEYS = frozenset({
    *TIME_KEYS, "title", "permalink", "id", "uid", "slug", "layout", "cssclass", "cssclasses", "publish",
    "okf_version", "stale_after",
})  # fmt: skip
_CHECKBOX = re.compile(r"\[[ xX/>-]\](\s|$)")
_OBSERVATION = re.compile(r"\[([^\[\]()^\n]{1,64})\]\s+(\S.*)", re.DOTALL)
_RELATION = re.compile(
    r"""(?:(?P<quoted>"[^"\n]+"|'[^'\n]+')|(?P<bare>[\w -]{1,64}?))"""
    r"\s*(?P<link>\[\[[^\[\]\n]+\]\])\s*(?:\((?P<context>.*)\))?"
)
_INDEX_LINE = re.compile(r"\[(?P<title>[^\[\]\n]+)\]\((?P<target>[^()\n]+)\)(?P<rest>[\s:—–-]*(?P<hook>.*))")
_LEADING_DAY = re.compile(r"((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)", re.ASCII)
_LABEL_END = re.compile(r"[:：][*_]*$")


class _Heading(NamedTuple):
    level: int
    text: str


def read(source: Source, schema: Schema) -> Iterator[Item]:
    return _items(Folder(source, is_bundle=False), schema)


def read_bundle(source: Source, schema: Schema) -> Iterator[Item]:
    return _items(Folder(source, is_bundle=True), schema)


def looks_like_bundle(source: Source) -> bool:
    """Whether the index has an okf_version, or there is an index and most early pages have a type."""
    folder = Folder(source, is_bundle=False)
    if not any(posixpath.basename(path) == "index.md" for path in folder.paths):
        return False
    if "index.md" in folder.paths and "okf_version" in folder.front_matter("index.md"):
        return True
    typed = ["type" in folder.front_matter(path) for path in folder.paths[:100] if not is_reserved(path)]
    return 2 * sum(typed) >= len(typed) > 0


def _items(folder: Folder, schema: Schema) -> Iterator[Item]:
    folder.name_pages()
    folder.warn_of_left_out()
    for count, path in enumerate(folder.paths, 1):
        folder.source.progress("reading pages", count, len(folder.paths))
        file = folder.file_of(path)
        name, *others = source_names(file) if file else [""]
        slug = agent_memory.project_slug(file) if file else None
        origin: dict[str, Any] = {"file": name or None, "former_files": tuple(others), "project_slug": slug}
        try:
            yield from (item._replace(**origin) for item in _page_items(folder, path, schema))
        except Refused as error:
            yield Item(path, error, **origin)
    if folder.checkboxes:
        folder.source.warn(f"checkboxes are tasks and not statements, so they are left out: {folder.checkboxes:,}")


def _page_items(folder: Folder, path: str, schema: Schema) -> Iterator[Item]:
    text = whole = folder.page_text(path)
    if is_reserved(path) and okf_page.SEAL.search(text):
        return  # The index or log of an export that was saved among the notes.
    try:
        for key in commented_keys(text):
            folder.source.warn(f"{path}: YAML ends the value of {key} at its #; put the value in quotes to keep it all")
        fields, text = split_page(text, as_meant=True)
    except Refused as error:
        if folder.is_bundle:
            raise
        fields = None
        folder.source.warn(f"{path}: {error.message}, so it is read as text")
    subject, fields = check_name(folder.subjects[path], "subject"), dict(fields or {})
    if okf_page.is_exported(fields):
        beliefs, text = okf_page.parse(path, subject, text)
        yield from beliefs
        fields = okf_page.added_fields(fields)
    body = Body(text)
    entries = agent_memory.entries(path, text)
    is_agents = not folder.source.said_by and (bool(entries) or folder.is_agents(path, fields))
    for item in _Page(folder, path, fields, schema).items(
        body, entries, None if is_strict_yaml(whole) else Body(whole)
    ):
        if is_agents and isinstance(item.content, dict):
            item.content["source"] = AGENT_INFERRED
        yield item
    if body.tangled_lines:
        folder.source.warn(f"{path} line {body.tangled_lines[0]}: brackets nest too deep to look for links there")


class _Page:
    def __init__(self, folder: Folder, path: str, fields: dict[str, Any], schema: Schema) -> None:
        self._folder, self._path, self._fields, self._schema = folder, path, fields, schema
        self._subject = folder.subjects[path]
        self._linked = {text_key(self._subject)}
        self._headings: list[_Heading] = []  # Those above the block that is being read, outermost first.
        self._introduction: str | None = None  # Of the list that is being read.
        self._is_index = folder.is_index(path)

    def _time(self) -> str | None:
        generated = self._fields.get("generated")
        times = [generated.get("at") if isinstance(generated, dict) else None, *map(self._fields.get, TIME_KEYS)]
        if isinstance(nested := self._fields.get("metadata"), dict):
            times.append(nested.get("modified"))
        # A value that is not a date, such as a template's placeholder, stays in meta.
        stated = next((iso for time in times if time and (iso := self._folder.dates.iso(scalar_text(time)))), None)
        # A daily note is 2025-02-12.md or 2025/02/12.md. It is about that day, whenever it was last edited.
        folders = os.path.abspath(self._folder.file_of(self._path) or self._path).split(os.sep)
        day = _past_day(folders[-1]) or _past_day("/".join(folders[-3:]) if len(stem(folders[-1])) == 2 else "")
        stated = stated if stated and _is_past(stated) else None
        return day if day and not (stated or "").startswith(day) else stated

    def items(self, body: Body, entries: list[tuple[int, str]], as_text: Body | None) -> Iterator[Item]:
        """`as_text` is the page with its front matter, if that is no strict YAML: the first release read it so."""
        time, rest = self._time(), dict(self._fields)
        if scalar_text(rest.get("title")) == self._subject:
            del rest["title"]
        if page_type := self._folder.types.get(self._path):
            rest["type"] = page_type
            if scalar_text(rest.get("name")).strip() == self._subject:
                del rest["name"]
        facts = [*self._front_matter_facts(rest), *self._other_facts(rest)]
        statements = list(self._statements(body))
        if entries:
            self._headings, self._introduction = [], None
            notes = [note for line, text in entries for note in self._notes(Block("text", line, text))]
            statements = _read_anew(notes, statements)
        elif as_text and self._fields:
            earlier = _Page(self._folder, self._path, {}, self._schema)._statements(as_text)
            statements = _read_anew(statements, list(earlier))
        items = [*facts, *statements, *self._links(body)]
        if not items and self._fields:
            items = [self._item(1, NOTE, self._subject)]
        former_subject = self._folder.former_subjects[self._path]
        for index, item in enumerate(items):
            formerly = item.formerly
            if isinstance(record := item.content, dict):
                record["observed_at"] = record.get("observed_at") or time
                if index == 0 and meta_of(rest):
                    record["meta"] = (meta_of(rest) or {}) | (record.get("meta") or {})
                if page_type == "user" and record["predicate"] == NOTE:
                    record["subject"] = DEFAULT_SUBJECT
                if formerly is None and former_subject != record["subject"]:
                    formerly = {**record, "subject": former_subject}
            # Editing a page changes its time, which must not make its unchanged statements look new.
            yield item._replace(dated=False, formerly=formerly)

    def _item(self, line: int, predicate: str, value: Value, shape: Shape | None = None, **more: Any) -> Item:
        record: Record = {"subject": self._subject, "predicate": predicate, "value": value, **more}
        return Item(f"{self._path} line {line}", record, shape)

    def _front_matter_facts(self, fields: dict[str, Any]) -> Iterator[Item]:
        """The facts in the front matter, which are taken out of `fields`."""
        for key in ("type", "description"):
            if scalar_text(fields.get(key)).strip():
                yield self._item(1, key, scalar_text(fields.pop(key)).strip(), Shape("string"))
        for key, predicate in (("tags", "tag"), ("aliases", "alias")):
            given = fields.get(key)
            values = [
                scalar_text(one).strip()
                for one in (given if isinstance(given, list) else scalar_text(given).split(","))
            ]
            if values and all(values):
                del fields[key]
                yield from (self._item(1, predicate, value, Shape("string", many=True)) for value in values)

    def _other_facts(self, fields: dict[str, Any]) -> Iterator[Item]:
        """A fact for each plain value. One that the store's definitions would refuse is only kept in meta."""
        for key, given in fields.items():
            # On a page about the user, `name` is the page's.
            if key.lower() in _FILE_KEYS or (key.lower(), self._subject) == ("name", DEFAULT_SUBJECT):
                continue
            # Without quotes, YAML reads [[Ines Vale]] as a list in a list.
            is_many = isinstance(given, list) and not bare_link(given)
            for member in given if is_many else [given]:
                text = bare_link(member) or scalar_text(member).strip()
                target = self._wiki_target(text) if re.fullmatch(r"\[\[[^\[\]]+\]\]", text) else None
                value = target or (text if isinstance(member, str) else Untyped(text))
                try:
                    self._schema.admit(predicate := predicate_name(key), check_value(value))
                except Refused:
                    continue
                if target:
                    self._linked.add(text_key(target))
                yield self._item(1, predicate, value, Shape("ref" if target else None, is_many))

    def _wiki_target(self, text: str) -> str | None:
        targets = wiki_targets(text)
        return (self._folder.target(self._path, Link(1, targets[0], True)) or targets[0]) if targets else None

    def _says_nothing(self, heading: str) -> bool:
        names = (self._subject, self._folder.former_subjects[self._path], *GENERIC_HEADINGS)
        return text_key(heading) in map(text_key, names)

    def _statements(self, body: Body) -> Iterator[Item]:
        """A heading with nothing at all under it is a note. The first paragraph under one starts with it."""
        unused: Block | None = None
        for block, after in pairwise([*body.blocks(), Block("end", 0, "")]):
            if block.kind == "heading" or (block.kind == "paragraph" and not block.text.startswith("|")):
                self._introduction = None
            if block.kind == "heading":
                if unused and block.level <= unused.level:
                    yield from self._notes(unused)
                outer = [heading for heading in self._headings if heading.level < block.level]
                self._headings = [*outer, _Heading(block.level, block.text[:MAX_HEADING_CHARS])]
                unused = None if self._says_nothing(block.text) else block
                continue
            if block.kind == "item":
                yield from self._list_item(block)
            else:
                notes = self._notes(block._replace(text=f"{unused.text}\n\n{block.text}") if unused else block)
                has_colon = bool(_LABEL_END.search(block.text))
                is_code_or_table = after.kind == "text" or after.text.startswith("|")
                introduces = block.kind == "paragraph" and (after.kind == "item" or (has_colon and is_code_or_table))
                introduction = _introduction(block.text) if introduces else None
                # A mere label says nothing without its items. A checkbox or a link would not carry it.
                is_label = has_colon and introduction == _plain(block.text) and "[" not in after.text
                yield from (note._replace(is_outdated=is_label) for note in notes)
                self._introduction = introduction or self._introduction
            unused = None
        if unused:
            yield from self._notes(unused)

    def _relation_name(self, relation: re.Match[str]) -> str | None:
        """A relation is quoted, one word in lower case, or under a Relations heading. `Met [[Bo]]` is a sentence."""
        if relation["quoted"]:
            return relation["quoted"][1:-1]
        is_listed = self._headings and text_key(self._headings[-1].text) == "relations"
        return relation["bare"] if is_listed or re.fullmatch(r"[a-z_][a-z_-]*", relation["bare"]) else None

    def _list_item(self, block: Block, depth: int = 1) -> Iterator[Item]:
        first, _, others = block.text.partition("\n")
        relation = _RELATION.fullmatch(first)
        if _CHECKBOX.match(first):
            self._folder.checkboxes += 1
        elif self._is_index and (entry := _INDEX_LINE.fullmatch(block.text)) and (page := self._indexed(entry)):
            yield from self._index_notes(block, entry, page)
            return
        elif relation and (name := self._relation_name(relation)) and (target := self._wiki_target(relation["link"])):
            self._linked.add(text_key(target))
            place = f"{self._path} line {block.line}"
            yield link(place, self._subject, name, target, meta_of({"context": relation["context"]}))
        elif (observation := _OBSERVATION.fullmatch(block.text)) and re.search(r"[^\W\d]", observation[1]):
            tags = re.findall(r"(?<!\S)#([^\W\d][\w/-]*)", observation[2])
            yield from self._notes(block._replace(text=observation[2]), observation[1], tags)
            return
        else:
            yield from self._notes(block)
            return
        for inner in Body(others, block.line + 1).blocks():
            is_item = inner.kind == "item" and depth < MAX_NESTED_ITEMS
            yield from self._list_item(inner, depth + 1) if is_item else self._notes(inner)

    def _indexed(self, entry: re.Match[str]) -> str | None:
        page = link_path(self._path, entry["target"])
        return page if page and is_page(page) else None

    def _index_notes(self, block: Block, entry: re.Match[str], page: str) -> Iterator[Item]:
        """What an index says of a page is about that page, and is left out if the page says so itself."""
        subject = self._folder.target(self._path, Link(block.line, entry["target"])) or page
        self._linked.add(text_key(subject))
        is_repeat = entry["hook"] in self._folder.descriptions.get(page, "")
        for note in self._notes(block):
            if isinstance(record := note.content, dict):
                title = "" if is_page(entry["title"]) else entry["title"]
                own = {**record, "subject": subject, "value": title + entry["rest"] if title else entry["hook"]}
                yield note._replace(is_outdated=True) if is_repeat else note._replace(content=own, formerly=record)

    def _notes(self, block: Block, kind: str | None = None, tags: list[str] | None = None) -> Iterator[Item]:
        headings = [heading.text for heading in self._headings]
        day = next(filter(None, map(_past_day, reversed(headings))), None)
        headings += [self._introduction] if self._introduction else []
        # A heading that is a note is not under itself.
        section = headings[-1] if headings and not block.level else None
        outer = [heading for heading in headings[:-1] if not self._says_nothing(heading)]
        more = {"kind": kind, "thread": self._folder.threads[self._path], "observed_at": day}
        for part in _split_note(block.text):
            meta = meta_of({"section": section, "outer_sections": outer, "tags": tags})
            yield self._item(block.line, NOTE, part, None, meta=meta, **more)
            tags = None

    def _links(self, body: Body) -> Iterator[Item]:
        for found in [*front_matter_links(self._fields, self._path), *body.links()]:
            target = self._folder.target(self._path, found)
            if target and text_key(target) not in self._linked:
                self._linked.add(text_key(target))
                yield self._item(found.line, LINKS_TO, target, LINKS)


def _read_anew(items: list[Item], earlier: list[Item]) -> list[Item]:
    """The items of a text, and those that only the first release made of it."""

    def value(item: Item) -> object:
        return item.content["value"] if isinstance(item.content, dict) else None

    new, old = set(map(value, items)), set(map(value, earlier))
    outdated = [item._replace(is_outdated=True) for item in earlier if value(item) not in new]
    return [*(item._replace(is_part=value(item) not in old) for item in items), *outdated]


def _plain(text: str) -> str:
    return " ".join(_LABEL_END.sub("", text.replace("**", "")).strip("*_").split())


def _introduction(paragraph: str) -> str | None:
    """What the paragraph before a list says of it: all, if it is short, or else the end that leads to a colon."""
    last = paragraph.rpartition("\n")[2]
    text = _plain(last if re.fullmatch(r"\*\*[^*]+\*\*[:：]?", last) else paragraph)
    limit = MAX_PROSE_INTRODUCTION_CHARS if ". " in text else MAX_HEADING_CHARS
    if not _LABEL_END.search(paragraph):
        return text if 0 < len(text) <= limit else None
    if len(text) <= MAX_HEADING_CHARS:
        return text or None
    end = text[1 - MAX_HEADING_CHARS :]
    return "…" + end[next((start for start, _ in sentences(end)[1:]), 0) :]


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


def _is_past(time: str) -> bool:
    """A page may be dated by a plan, and its notes must not wait for that day."""
    return parse_time(time) <= clock.now()


def _past_day(name: str) -> str | None:
    """The day that a file's name or a heading starts with, unless it is still to come."""
    match = _LEADING_DAY.match(name)
    day = f"{match[1]}-{match[3]}-{match[4]}" if match else None
    return day if day and date_seconds(day) is not None and _is_past(day) else None
