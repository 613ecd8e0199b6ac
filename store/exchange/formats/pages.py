"""Markdown pages: finding them, and their front matter, blocks and links."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from pail.format.errors import Refused
from pail.format.jsonlines import MAX_DEPTH
from pail.format.values import guess_value

RESERVED_NAMES = ("index.md", "log.md")
MAX_FRONT_MATTER_NODES = 20_000  # YAML's aliases let a few lines stand for millions of values.
MAX_NATIVE_YAML_CHARS = 4096  # libyaml is quicker, but overflows the stack on very deep nesting.

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_WIKI_LINK = re.compile(r"(?<!!)\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]")


class Link(NamedTuple):
    line: int
    target: str
    is_wiki: bool = False


class Block(NamedTuple):
    kind: str  # heading, item or text.
    line: int
    text: str  # As written, less the marks of a heading or a list item.


def page_paths(folder: str) -> list[str]:
    """The sorted, relative paths of the markdown files under a folder, except hidden ones."""

    def fail(error: OSError) -> None:
        raise Refused(f"cannot read {error.filename}: {error.strerror}", "give a folder that you can read", "bad_file")

    paths = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        prefix = os.path.relpath(parent, folder) + "/"
        paths += [(prefix + name).removeprefix("./") for name in names if is_page(name) and not name.startswith(".")]
    # Whatever the locale, file names are taken for UTF-8.
    return sorted(os.fsencode(path).decode(errors="surrogateescape") for path in paths)


def is_page(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def is_reserved(path: str) -> bool:
    return posixpath.basename(path) in RESERVED_NAMES


def split_page(text: str) -> tuple[dict[str, Any] | None, str]:
    """The front matter, if any, and the body, with blank lines in place of it so that line numbers hold."""
    match = _FRONT_MATTER.match(text)
    if match is None:
        return None, text
    is_short = len(match[1]) <= MAX_NATIVE_YAML_CHARS and yaml.__with_libyaml__
    try:
        node = yaml.compose(match[1], yaml.CBaseLoader if is_short else yaml.BaseLoader)
        fields = {} if node is None else _as_json(node, iter(range(MAX_FRONT_MATTER_NODES)))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', None) or 'it cannot be read'}{f', line {mark.line + 2}' if mark else ''}"
        raise _bad_front_matter(f"is not valid YAML ({cause})") from None
    if not isinstance(fields, dict):
        raise _bad_front_matter("is no mapping of keys to values")
    return fields, "\n" * match[0].count("\n") + text[match.end() :]


def _as_json(node: yaml.Node, allowance: Iterator[int], depth: int = 1) -> Any:
    """A node as JSON. Unlike YAML's own rules, this leaves `no`, `007`, `3.10` and dates as they were written."""
    if next(allowance, None) is None or depth >= MAX_DEPTH:
        raise _bad_front_matter("is too large or nested too deep")
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else None if node.value in ("", "~", "null") else guess_value(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_as_json(item, allowance, depth + 1) for item in node.value]
    return {
        str(_as_json(key, allowance, depth + 1)): _as_json(value, allowance, depth + 1) for key, value in node.value
    }


def _bad_front_matter(cause: str) -> Refused:
    return Refused(f"the front matter {cause}", "correct it; quote a value that holds a colon", "bad_front_matter")


@cache
def _parser() -> MarkdownIt:
    # Without text_join, an escaped bracket stays apart from the text around it, and so starts no wiki link.
    return MarkdownIt("commonmark").disable("text_join", ignoreInvalid=True)


class Body:
    def __init__(self, text: str) -> None:
        self._lines = re.split(r"\r\n?|\n", text)
        # CommonMark has no footnotes, and would take `[^1]: Policy` for a link to a file named Policy.
        self._tokens = _parser().parse(text.replace("[^", "\\[^")) if text.strip() else []

    def blocks(self) -> Iterator[Block]:
        """The headings, list items and other text. Every line with content is in exactly one block."""
        done = 0
        for token in self._tokens:
            is_item = token.type == "list_item_open" and token.level == 1
            if token.map is None or not (is_item or (token.level == 0 and not token.type.endswith("list_open"))):
                continue
            start, end = token.map
            yield from self._block("text", done, start, str)
            if is_item:
                yield from self._block("item", start, end, _item_text)
            elif token.type == "heading_open":
                yield from self._block("heading", start, end - (token.markup in "-="), _heading_text)
            elif token.type != "hr":
                yield from self._block("text", start, end, str)
            done = end
        yield from self._block("text", done, len(self._lines), str)

    def _block(self, kind: str, start: int, end: int, clean: Callable[[str], str]) -> Iterator[Block]:
        text = clean("\n".join(line.rstrip() for line in self._lines[start:end])).strip()
        if text and not re.fullmatch(r"<!--((?!-->).)*-->", text, re.DOTALL):
            yield Block(kind, start + 1, text)

    def links(self) -> Iterator[Link]:
        """Links and images, but none within code."""
        for token in self._tokens:
            if token.map is not None:
                yield from _inline_links(token.children or [], token.map[0] + 1)


def _item_text(text: str) -> str:
    mark = re.match(r"\s*(?:[-*+]|\d+[.)])\s?", text)
    width = mark.end() if mark else 0
    return re.sub(rf"\n {{1,{width or 1}}}", "\n", text[width:])


def _heading_text(text: str) -> str:
    return re.sub(r"^\s*#+(\s|$)|\s#+$", "", text)


def _inline_links(tokens: list[Token], line: int) -> Iterator[Link]:
    for token in tokens:
        if token.type in ("link_open", "image"):
            yield Link(line, str(token.attrGet("href") or token.attrGet("src") or ""))
        elif token.type == "text":
            yield from (Link(line, target, True) for target in wiki_targets(token.content))
        line += token.type in ("softbreak", "hardbreak") or token.content.count("\n")


def wiki_targets(text: str) -> list[str]:
    return [target.strip() for target in _WIKI_LINK.findall(text) if target.strip()]


def link_path(page: str, target: str) -> str | None:
    """Where a link leads, from the root of the folder; None for a URL or a place on the same page."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", target):
        return None
    path = unquote(re.split(r"[#?]", target)[0])
    if not path:
        return None
    return posixpath.normpath(path.lstrip("/") if path[0] == "/" else posixpath.join(posixpath.dirname(page), path))
