"""Which format a file or a folder is in."""

import os
import re
from itertools import islice
from typing import Any

from pail.format.errors import Refused, Remedy
from pail.store.exchange.formats import chat_files, chat_shapes, lemmalog
from pail.store.exchange.json_stream import Document, json_rows
from pail.store.exchange.source import Source
from pail.store.exchange.tables import find_header

MAX_ROWS_LOOKED_AT = 50
MAX_FILES_LOOKED_AT = 200
MAX_LINE_CHARS = 2000

_LISTS = ("results", "memories", "entities", "relations")
_DEFINITION_KEYS = frozenset({"type", "value_type", "valuetype", "cardinality", "description", "allowed", "excludes"})


def detect(source: Source) -> str:
    """By its content, since a name such as memory.json says little."""
    if source.is_folder:
        return _folder_format(source)
    if source.is_zip and any(map(chat_files.reader_for, chat_files.files_of(source))):
        return "chat"
    if chat_files.is_zstd(source) and any(map(chat_files.reader_for, chat_files.files_of(source))):
        return "chat"
    suffix = os.path.splitext(source.name)[1].lower()
    if suffix in (".md", ".markdown"):
        return "markdown"
    head = next(source.blocks(), b"").decode(errors="replace")
    lines = [line.strip()[:MAX_LINE_CHARS] for line in re.split(r"[\r\n]+", head, maxsplit=MAX_ROWS_LOOKED_AT)]
    lines = [line for line in lines if line and not line.startswith("```")]
    if lines and lines[0] in lemmalog.SNAPSHOT_MARKS:
        return "lemmalog"
    if not lines or re.match(r"\{|\[\s*([{\]]|\[\s*\{|$)", lines[0]):
        return _json_format(source)
    if any(re.match(r'ID\s+METADATA$|m-[0-9a-f]{24}\s+\{"', line) for line in lines[:3]):
        return "polign"
    header = None if lines[0] == "---" else find_header(source)
    # A table in markdown starts with a bar.
    is_table = header and len(header.titles) > 1 and (header.titles[0] or header.separator != "|")
    if is_table or suffix in (".csv", ".tsv"):
        return "csv"
    arrows = [line for line in lines if "-->" in line and "<!--" not in line and lemmalog.LINE.fullmatch(line)]
    if 2 * len(arrows) >= len(lines):
        return "lemmalog"
    if suffix in (".json", ".jsonl", ".ndjson") or any(line.startswith('{"') for line in lines[:3]):
        return _json_format(source)
    if any(re.match(r"---$|#{1,6} |[-*] ", line) for line in lines):
        return "markdown"
    raise Refused(
        f"cannot tell what format {source.name} is in",
        (Remedy("name it with {from}"), "a table needs a header row with subject, predicate and value"),
        "unknown_format",
    )


def _folder_format(source: Source) -> str:
    from pail.store.backends.interface import MARKER
    from pail.store.exchange.formats.markdown import looks_like_bundle
    from pail.store.exchange.formats.pages import page_paths

    if os.path.exists(os.path.join(source.name, MARKER)):
        raise Refused(f"{source.name} is a store", "bring its records in with `pail sync --pull`", "bad_file")
    has_chats = any(map(chat_files.is_chat, islice(chat_files.files_of(source), MAX_FILES_LOOKED_AT)))
    pages = page_paths(source.name) if has_chats else []
    # A host keeps its model's notes and plans beside its transcripts.
    if has_chats and (
        chat_files.is_from_host(source) or all({"memory", "plans"} & {*page.split("/")[:-1]} for page in pages)
    ):
        if pages:
            source.warn(f"markdown pages are left out: {len(pages):,}; import them with --from markdown")
        return "chat"
    if has_chats:
        source.warn("the conversations in this folder are left out; import them with --from chat")
    return "okf" if looks_like_bundle(source) else "markdown"


def _json_format(source: Source) -> str:
    unknown = 0
    try:
        for _, key, row in islice(Document(source.blocks()).rows(_LISTS), MAX_ROWS_LOOKED_AT):
            found = _row_format(row)
            # After a list of unknown rows comes what held them, whose name for the list proves nothing.
            is_holder = unknown and isinstance(row, dict) and any(row.get(name) == [] for name in _LISTS)
            if found and not is_holder and not (key and found == "jsonl"):
                return found
            unknown += 1
    except Refused:
        if chat_files.is_chat(next(chat_files.files_of(source))):
            return "chat"  # Its rows may be longer than those of other formats.
        # JSON Lines may have good lines after a bad one. If every line is bad, it is a broken document.
        rows = [row for _, row in islice(json_rows(source.blocks()), MAX_ROWS_LOOKED_AT)]
        if all(isinstance(row, Refused) for row in rows) and len(rows) > 1 and not source.name.endswith(".jsonl"):
            raise
        return next(filter(None, map(_row_format, rows)), "jsonl")
    if unknown:
        hint = Remedy("name it with {from}"), 'or write each row as {"text": ...}, or with subject, predicate and value'
        raise Refused(
            f"format not recognised: {source.name} is JSON, but of no tool that Pail knows", hint, "unknown_format"
        )
    return "jsonl"


def _row_format(row: Any) -> str | None:
    if not isinstance(row, dict):
        return "chat" if chat_shapes.reader_of(row) else None
    keys = row.keys()
    if keys & {"subject", "op", "text"} and not any(
        isinstance(row.get(key), dict) for key in ("subject", "op", "text")
    ):
        return "jsonl"
    if chat_shapes.reader_of(row):
        return "chat"
    if (row and all(map(_is_definition, row.values()))) or {"predicate", "cardinality"} <= keys:
        return "schema"
    if keys & {"entityType", "relationType", "entities"} or row.get("_type", row.get("type")) in ("entity", "relation"):
        return "mcp"
    if keys & {"memory", "results", "relationship"}:
        return "mem0"
    if keys & {"content", "memory_type", "memoryType", "memories"}:
        return "agnt"
    return "jsonl" if "predicate" in keys else None


def _is_definition(member: Any) -> bool:
    return isinstance(member, dict) and (not member or not _DEFINITION_KEYS.isdisjoint(map(str.lower, member)))
