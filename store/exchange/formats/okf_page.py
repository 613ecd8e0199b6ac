"""A subject's page in an exported bundle: where it lies, how it is written, and how it is read back.

A belief is one list item. Its value is the text that people see, so an edit to that is what an import reads.
"""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from pail.format.errors import Refused
from pail.format.hashing import hex_digest
from pail.format.jsonlines import parse_json
from pail.format.showing import without_markup
from pail.format.values import Untyped
from pail.store.exchange import exported_beliefs
from pail.store.exchange.source import Item, Place, read_row

FOLDER = "subjects"
PRODUCER = "process:pail"
PAGE_TYPE = "Subject"
BELIEFS, BACKLINKS = "## Beliefs", "## Linked from"
SEAL = re.compile(r"<!-- pail [0-9a-f]+ -->")
MAX_SLUG_CHARS = 48  # Of up to four bytes each, within the 255 that a file's name may have.

_PLAIN_NAME = re.compile(r"[a-z0-9]+([ -][a-z0-9]+)*")
# OKF's own names, Windows' devices, and files that coding agents would take for their instructions.
_TAKEN_NAME = re.compile(r"index|log|con|prn|aux|nul|(com|lpt)\d|agents|claude|gemini")
_BLOCK_START = re.compile(r"^(\d*)([-+#=.):])")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#(\d{1,7});|<br>(?:\n {0,2})?|\n +")
_ITEM = re.compile(r"^- \*\*([^*\n]+)\*\*: (.*(?:\n  .*)*)", re.MULTILINE)
_DETAILS = re.compile(r" ?<!-- (\{[^<\n]*\}) -->")
_LINK = re.compile(r"\[((?:\\.|[^\\\]])*)\]\([^()\s]*\.md\)", re.DOTALL)
_BACKLINK = re.compile(r"^- \[.*\]\([^\s()]+\.md\) \([^\s()]+\)$", re.MULTILINE)


def file_name(subject_key: str) -> str:
    """A name that depends only on the subject, and is unique even on a file system that ignores case."""
    is_plain = len(subject_key) <= MAX_SLUG_CHARS and _PLAIN_NAME.fullmatch(subject_key)
    if is_plain and not _TAKEN_NAME.fullmatch(subject_key):
        return subject_key.replace(" ", "_") + ".md"
    slug = "-".join(re.findall(r"[^\W_]+", subject_key))[:MAX_SLUG_CHARS].rstrip("-")
    return f"{slug or 'subject'}--{hex_digest(subject_key, size_bytes=6)}.md"


def _visible(text: str, spell: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else spell.format(ord(c)) for c in text)


def escaped(text: str) -> str:
    """One line of markdown that shows `text` and does nothing else."""
    line = _visible(without_markup(text), "&#{};")
    return re.sub(r"^ | $", "&#32;", line) if line != line.strip(" ") else line


def _escaped_lines(text: str) -> str:
    first, *others = map(escaped, text.split("\n"))
    return "<br>\n  ".join([first, *(_BLOCK_START.sub(r"\1\\\2", line) for line in others)])


def _unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        return match[1] or ("\n" if not match[2] else chr(int(match[2])) if int(match[2]) < 0x110000 else match[0])

    return _ESCAPE.sub(character, text)


def head(subject: str) -> str:
    title = _visible(orjson.dumps(subject).decode(), "\\U{:08x}").replace("--", "-\\x2d")
    return (
        f"---\ntype: {PAGE_TYPE}\ntitle: {title}\ngenerated:\n  by: {PRODUCER}\n---\n\n"
        f"# {_heading(subject)}\n\n{BELIEFS}\n\n"
    )


def _heading(subject: str) -> str:
    return re.sub(r"#$", r"\\#", escaped(subject))


def belief_line(predicate: str, text: str, target: str | None, details: dict[str, Any]) -> str:
    value = f"[{escaped(text)}]({target})" if target else _escaped_lines(text)
    # These signs can only be within strings, where JSON has other spellings for them.
    comment = orjson.dumps(details).decode().replace("--", "-\\u002d").replace("](", "]\\u0028")
    comment = re.sub(r"[<>\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda sign: f"\\u{ord(sign[0]):04x}", comment)
    return f"- **{predicate}**: {value} <!-- {comment} -->\n"


def backlink_line(subject: str, page: str, predicate: str) -> str:
    return f"- [{escaped(subject)}]({page}) ({predicate})\n"


def is_exported(fields: dict[str, Any]) -> bool:
    generated = fields.get("generated")
    return isinstance(generated, dict) and generated.get("by") == PRODUCER


def added_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """The front matter that a person added to an exported page."""
    own = ("title", "generated", *(["type"] if fields.get("type") == PAGE_TYPE else []))
    return {key: value for key, value in fields.items() if key not in own}


def parse(path: str, subject: str, body: str) -> tuple[list[Item], str]:
    """The beliefs on a page, and the rest of the body, which a person wrote."""
    items: list[Item] = []
    line, counted = 1, 0

    def take(match: re.Match[str]) -> str:
        nonlocal line, counted
        line, counted = line + body.count("\n", counted, match.start()), match.start()
        items.extend(read_row(f"{path} line {line}", _belief, subject, match[1], match[2]))
        return "\n" * match[0].count("\n")

    rest = _BACKLINK.sub("", _ITEM.sub(take, body))
    generated = (f"# {_heading(subject)}", BELIEFS, BACKLINKS)
    lines = ("" if one in generated or SEAL.fullmatch(one) else one for one in rest.split("\n"))
    return items, "\n".join(lines)


def _belief(place: Place, subject: str, predicate: str, text: str) -> Iterator[Item]:
    comment = _DETAILS.search(text)
    details = parse_json(comment[1].encode()) if comment else {}
    text = _DETAILS.sub("", text).rstrip(" ")
    link = _LINK.fullmatch(text)
    text = _unescaped(link[1] if link else text)
    kind, count, record_id = details.pop("type", "string"), details.pop("cardinality", None), details.pop("id", None)
    if not isinstance(record_id, str | None):
        raise Refused("the id must be a string", "put it in quotes, or leave it out", "bad_id")
    value = exported_beliefs.typed(text, kind) if comment else Untyped(text)
    record = {"subject": subject, **details, "predicate": predicate, "value": value}
    yield Item(place, record, exported_beliefs.shape_of(kind, count == "many"), record_id)
