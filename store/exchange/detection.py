"""Which format a file or a folder is in."""

import os
import re
from itertools import islice
from typing import Any

from pail.format.errors import Refused, Remedy
from pail.store.exchange.formats.lemmalog import LINE as LEMMALOG_LINE
from pail.store.exchange.json_stream import Document, json_rows
from pail.store.exchange.source import Source
from pail.store.exchange.tables import find_header

MAX_ROWS_LOOKED_AT = 50
MAX_LINE_CHARS = 2000

_LISTS = ("results", "memories", "entities", "relations")


def detect(source: Source) -> str:
    """By its content, since a name such as memory.json says little."""
    if source.is_folder:
        return _folder_format(source)
    suffix = os.path.splitext(source.name)[1].lower()
    if suffix in (".md", ".markdown"):
        return "markdown"
    head = next(source.blocks(), b"").decode(errors="replace")
    lines = [line.strip()[:MAX_LINE_CHARS] for line in re.split(r"[\r\n]+", head, maxsplit=MAX_ROWS_LOOKED_AT)]
    lines = [line for line in lines if line and not line.startswith("```")]
    if not lines or re.match(r"\{|\[\s*([{\]]|$)", lines[0]):
        return _json_format(source)
    if any(re.match(r'ID\s+METADATA$|m-[0-9a-f]{24}\s+\{"', line) for line in lines[:3]):
        return "polign"
    header = None if lines[0] == "---" else find_header(source)
    # A table in markdown starts with a bar.
    is_table = header and len(header.titles) > 1 and (header.titles[0] or header.separator != "|")
    if is_table or suffix in (".csv", ".tsv"):
        return "csv"
    arrows = [line for line in lines if "-->" in line and "<!--" not in line and LEMMALOG_LINE.fullmatch(line)]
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

    if os.path.exists(os.path.join(source.name, MARKER)):
        raise Refused(f"{source.name} is a store", "bring its records in with `pail sync --pull`", "bad_file")
    return "okf" if looks_like_bundle(source) else "markdown"


def _json_format(source: Source) -> str:
    try:
        for _, key, row in islice(Document(source.blocks()).rows(_LISTS), MAX_ROWS_LOOKED_AT):
            if found := _row_format(row) or {"results": "mem0", "memories": "agnt", "entities": "mcp"}.get(key or ""):
                return found
    except Refused:
        # JSON Lines may have good lines after a bad one. If every line is bad, it is a broken document.
        rows = [row for _, row in islice(json_rows(source.blocks()), MAX_ROWS_LOOKED_AT)]
        if all(isinstance(row, Refused) for row in rows) and len(rows) > 1 and not source.name.endswith(".jsonl"):
            raise
        return next(filter(None, map(_row_format, rows)), "jsonl")
    return "jsonl"


def _row_format(row: Any) -> str | None:
    if not isinstance(row, dict):
        return None
    keys = row.keys()
    if keys & {"subject", "op", "text"} and not any(
        isinstance(row.get(key), dict) for key in ("subject", "op", "text")
    ):
        return "jsonl"
    if (row and all(isinstance(member, dict) for member in row.values())) or {"predicate", "cardinality"} <= keys:
        return "schema"
    if keys & {"entityType", "relationType", "entities"} or row.get("type") in ("entity", "relation"):
        return "mcp"
    if keys & {"memory", "results", "relationship"}:
        return "mem0"
    return "agnt" if keys & {"content", "memory_type", "memoryType", "memories"} else None
