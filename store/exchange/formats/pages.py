"""Markdown pages: finding them, and their front matter, blocks and links."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, islice
from typing import Any, NamedTuple
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from pail.format.errors import Refused
from pail.format.jsonlines import MAX_DEPTH
from pail.format.values import guess_value
from pail.store.exchange.source import paths_under

RESERVED_NAMES = ("index.md", "log.md")
MAX_FRONT_MATTER_NODES = 20_000  # YAML's aliases let a few lines stand for millions of values.
CHARS_PER_NODE = 64  # A longer value counts as several.
# Finding links costs the length of a text times the depth of its brackets, and for some signs its length squared.
MAX_BRACKET_DEPTH = 16
MAX_INLINE_CHARS = 16_000

_YAML_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_PROSE_KEYS = ("name", "title", "description", "summary")
_PROSE_FIELD = re.compile(rf"""(?m)^((?:{"|".join(_PROSE_KEYS)}):[ \t]+)([^\s"'|>\[{{].*(?:\n[ \t]+\S.*)*)""")
_WIKI_LINK = re.compile(r"(?<!!)\[\[([^\[\]|#\n]+)(?:[|#][^\[\]\n]*)?\]\]")


class Link(NamedTuple):
    line: int
    target: str
    is_wiki: bool = False


class Block(NamedTuple):
    kind: str  # heading, item, paragraph or text.
    line: int
    text: str  # As written, less the marks of a heading or a list item.
    level: int = 0  # Of a heading.


def page_paths(folder: str, warn: Callable[[str], None] = lambda message: None) -> list[str]:
    return paths_under(folder, is_page, warn)


def is_page(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown"))


def is_reserved(path: str) -> bool:
    return posixpath.basename(path) in RESERVED_NAMES


def split_page(text: str, *, as_meant: bool = False) -> tuple[dict[str, Any] | None, str]:
    """The front matter, if any, and the body, with blank lines in place of it so that line numbers hold.

    `as_meant` takes a line of prose whole, where YAML would cut it at ` #` or refuse it for a colon.
    """
    match = _FRONT_MATTER.match(text)
    if match is None:
        return None, text
    try:
        front_matter = _PROSE_FIELD.sub(_quoted, match[1]) if as_meant else match[1]
        _check_size(front_matter)
        node = yaml.compose(front_matter, _YAML_LOADER)
        fields = {} if node is None else _as_json(node, iter(range(MAX_FRONT_MATTER_NODES)))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', None) or 'it cannot be read'}{f', line {mark.line + 2}' if mark else ''}"
        raise _bad_front_matter(f"is not valid YAML ({cause})") from None
    if not isinstance(fields, dict):
        raise _bad_front_matter("is no mapping of keys to values")
    return fields, "\n" * match[0].count("\n") + text[match.end() :]


def is_strict_yaml(text: str) -> bool:
    try:
        split_page(text)
    except Refused:
        return False
    return True


def _quoted(field: re.Match[str]) -> str:
    text = field[2].rstrip()
    comment = r"\s#" if field[1].startswith(("description", "summary")) else r"\s#\S"
    is_misread = re.search(rf"{comment}|^#\S|:(\s|$)|^[`@*]", text)
    return field[1] + "'" + text.replace("'", "''") + "'" if is_misread and not text.startswith("# ") else field[0]


def commented_keys(text: str) -> list[str]:
    """Those of the front matter whose value YAML ends at a `#` that starts a word, as in `fixed_in: PR #7`."""
    match = _FRONT_MATTER.match(text)
    found = re.findall(r"""(?m)^[ \t]*([\w-]+):(?![ \t]*["'])[^#\n]*[ \t]#\w""", match[1] if match else "")
    return [key for key in found if key not in _PROSE_KEYS]


def _check_size(front_matter: str) -> None:
    """Stops at the first event over a limit. Building the nodes first is slow, and overflows libyaml's stack."""
    depth = 0
    for count, event in enumerate(yaml.parse(front_matter, _YAML_LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth >= MAX_DEPTH or count > 2 * MAX_FRONT_MATTER_NODES:
            raise _bad_front_matter("is too large or nested too deep")


def _as_json(node: yaml.Node, allowance: Iterator[int], depth: int = 1) -> Any:
    """A node as JSON. Unlike YAML's own rules, this leaves `no`, `007`, `3.10` and dates as they were written."""
    more = len(node.value) // CHARS_PER_NODE if isinstance(node, yaml.ScalarNode) else 0
    if next(islice(allowance, more, None), None) is None or depth >= MAX_DEPTH:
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
    # The text within blocks is parsed only where links are looked for.
    return MarkdownIt("commonmark").disable(["text_join", "inline"], ignoreInvalid=True)


class Body:
    def __init__(self, text: str, first_line: int = 1) -> None:
        self._lines, self._first_line = re.split(r"\r\n?|\n", text), first_line
        self._references: dict[str, Any] = {}
        # CommonMark has no footnotes, and would take `[^1]: Policy` for a link to a file named Policy.
        self._tokens = _parser().parse(text.replace("[^", "\\[^"), self._references) if text.strip() else []
        self.tangled_lines: list[int] = []  # Where `links` passed over text whose brackets nest too deep.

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
                headings = self._block("heading", start, end - (token.markup in "-="), _heading_text)
                yield from (heading._replace(level=int(token.tag[1])) for heading in headings)
            elif token.type != "hr":
                yield from self._block("paragraph" if token.type == "paragraph_open" else "text", start, end, str)
            done = end
        yield from self._block("text", done, len(self._lines), str)

    def _block(self, kind: str, start: int, end: int, clean: Callable[[str], str]) -> Iterator[Block]:
        text = clean("\n".join(line.rstrip() for line in self._lines[start:end])).strip()
        is_comment = text.startswith("<!--") and text.find("-->", 4) == len(text) - 3
        if text and not is_comment:
            yield Block(kind, start + self._first_line, text)

    def links(self) -> Iterator[Link]:
        """Links and images, but none within code."""
        for token in self._tokens:
            if token.type != "inline" or token.map is None:
                continue
            line = token.map[0] + self._first_line
            for piece in _pieces(token.content):
                if "[" in piece and _bracket_depth(piece) > MAX_BRACKET_DEPTH:
                    self.tangled_lines.append(line)
                elif "[" in piece:
                    yield from _inline_links(_parser().inline.parse(piece, _parser(), self._references, []), line)
                line += piece.count("\n")


def _pieces(text: str) -> Iterator[str]:
    """Cut after a line, or else after a word."""
    start = 0
    while start < len(text):
        end = start + MAX_INLINE_CHARS
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        yield text[start:end]
        start = end


def _bracket_depth(text: str) -> int:
    """Of square brackets, and of the round ones that follow them."""
    steps = (-1 if sign in "])" else 1 for sign in re.findall(r"(?<!\\)[\[\])]|(?<=\])\(", text))
    return max(accumulate(steps, lambda depth, step: max(depth + step, 0), initial=0))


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


def bare_link(value: object) -> str | None:
    match value:
        case [[str(name)]]:
            return f"[[{name}]]"
    return None


def front_matter_links(value: object, page: str, key: str = "") -> Iterator[Link]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from front_matter_links(member, page, name)
    elif isinstance(value, list):
        for member in value:
            yield from front_matter_links(member, page, key)
    elif isinstance(value, str):
        yield from (Link(1, target, True) for target in wiki_targets(value))
        if key == "resource" and is_page(value) and link_path(page, value):
            # OKF's own bundles give these paths from the root, though without a slash.
            yield Link(1, value if value.startswith((".", "/")) or "/" not in value else "/" + value)
