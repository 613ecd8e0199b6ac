"""Checks of any Open Knowledge Format 0.2 bundle. What breaks conformance is an error, and the rest a warning."""

import os
import posixpath
import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any
from unicodedata import normalize

from pail.format.errors import Refused, excerpt
from pail.format.findings import ERROR, WARNING, Finding
from pail.format.values import date_seconds
from pail.store.exchange.formats.pages import Body, is_reserved, link_path, page_paths, split_page
from pail.store.system import decoding
from pail.store.system.whole_files import on_disk


def lint_bundle(folder: str | os.PathLike[str]) -> list[Finding]:
    folder = os.fspath(folder)
    paths = page_paths(folder)
    # macOS stores accents apart from their letters, and links seldom do.
    pages = {normalize("NFC", path): path for path in paths}
    findings = [] if paths else [Finding("empty_bundle", WARNING, "the folder holds no markdown file", ".")]
    linked: set[str] = set()
    for path in paths:
        body = _read(folder, path, findings)
        for link in body.links():
            target = None if link.is_wiki else link_path(path, link.target)
            if target is None:
                continue
            page = pages.get(normalize("NFC", target))
            if page is None and (target.split("/")[0] == ".." or not os.path.exists(on_disk(folder, target))):
                message = f"the link to {excerpt(link.target, 200)} leads to no file in the bundle"
                findings.append(Finding("broken_link", WARNING, message, path, link.line))
            elif page not in (None, path) and not is_reserved(path):
                linked.add(page or "")
    orphans = (path for path in paths if path not in linked and not is_reserved(path))
    findings += [Finding("orphan", WARNING, "no other concept links to this one", path) for path in orphans]
    findings.sort(key=lambda finding: (finding.file, finding.code == "orphan", finding.line or 0))
    return [one._replace(file=(one.file or "").encode(errors="replace").decode()) for one in findings]


def _read(folder: str, path: str, findings: list[Finding]) -> Body:
    """The body of a page, having added what is wrong with the page alone."""
    text = ""
    try:
        with decoding.open_file(on_disk(folder, path)) as file:
            data = file.read()
        text = decoding.text_of(decoding.utf8_blocks([data], path, lambda message: None), path)
        if not decoding.is_utf8(data):
            findings.append(Finding("bad_encoding", ERROR, "the file is not UTF-8; save it as UTF-8", path))
        fields, text = split_page(text)
    except Refused as error:
        findings.append(Finding(error.code, ERROR, str(error), path, 1))
        return Body(text)
    body, name = Body(text), posixpath.basename(path)
    if name == "index.md":
        findings += _index_findings(path, fields, body)
    elif name == "log.md":
        findings += _log_findings(path, text, body)
    elif fields is None:
        findings.append(Finding("no_front_matter", ERROR, "a concept must start with YAML front matter", path, 1))
    else:
        if isinstance(fields.get("type"), list | dict | None) or not str(fields["type"]).strip():
            findings.append(Finding("no_type", ERROR, "the front matter must give a type, such as Metric", path, 1))
        findings += (Finding("bad_field", WARNING, message, path, 1) for message in _field_problems(fields))
    return body


def _index_findings(path: str, fields: dict[str, Any] | None, body: Body) -> Iterator[Finding]:
    if fields is not None and (path != "index.md" or fields.keys() - {"okf_version"}):
        message = "an index has no front matter, except for okf_version at the root of the bundle"
        yield Finding("bad_index", ERROR, message, path, 1)
    if not any(block.kind == "heading" for block in body.blocks()):
        yield Finding("bad_index", WARNING, "an index lists its entries under headings, and this has none", path, 1)


def _log_findings(path: str, text: str, body: Body) -> Iterator[Finding]:
    lines, previous = re.split(r"\r\n?|\n", text), date.max
    for block in body.blocks():
        if block.kind != "heading" or not lines[block.line - 1].lstrip().startswith("## "):
            continue
        if len(block.text) != len("YYYY-MM-DD") or date_seconds(block.text) is None:
            message = f"the heading {excerpt(block.text)} must be a date in the form YYYY-MM-DD"
            yield Finding("bad_log", ERROR, message, path, block.line)
            continue
        day = date.fromisoformat(block.text)
        if day > previous:
            yield Finding("bad_log", WARNING, f"a log is newest first, but {day} follows {previous}", path, block.line)
        previous = day


def _has_offset(time: Any) -> bool:
    return date_seconds(time) is not None and datetime.fromisoformat(time).tzinfo is not None


def _field_problems(fields: dict[str, Any]) -> Iterator[str]:
    """The optional families, which a producer should follow and a consumer must not insist on."""
    if fields.get("status") not in (None, "draft", "stable", "deprecated"):
        yield "status should be draft, stable or deprecated"
    if fields.get("stale_after") is not None and not _has_offset(fields["stale_after"]):
        yield "stale_after should be a time with an offset, such as 2026-09-23T00:00:00Z"
    for family, key in (("generated", "by"), ("verified", "by"), ("sources", "resource")):
        given = fields.get(family) or []
        if not all(isinstance(one, dict) and one.get(key) for one in (given if isinstance(given, list) else [given])):
            yield f'each entry of {family} should have its "{key}"'
    if fields.get("type") == "Attested Computation" and not fields.get("runtime"):
        yield "an Attested Computation should name its runtime"
