"""The plain list that `pail edit` shows, and how it is read back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from pail.format.errors import Refused
from pail.format.records import NOTE
from pail.format.schema import Schema
from pail.format.values import Untyped, Value, check_name, predicate_name, text_key, value_text

HEAD = """\
# Change, add or delete lines, then save and close. To cancel, empty the file.
# Under each [subject], a fact is "predicate: value" and a note is "- text".
# A longer text goes on in lines that start with two spaces.
"""
_INDENT = "  "
_NOTE = re.compile(r"[-*•](?:\s+(.*)|$)")
_FACT = re.compile(r"([^:]+):(?:\s+(.*)|(?!//)(.*))")
_MAX_PREDICATE_WORDS = 4  # With more, a line is a sentence that happens to have a colon.
_FORMS = 'write a fact as "predicate: value", a note as "- text", and a subject as "[name]"'


class Entry(NamedTuple):
    subject: str
    predicate: str
    value: Value
    line: int = 0


def _quoted(text: str) -> str:
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))


def _unquoted(text: str) -> str | None:
    try:
        return str(json.loads(text)) if text.startswith('"') else None
    except ValueError:
        return None


def _is_plain(text: str) -> bool:
    """Whether it comes back the same from an editor, which may trim lines and change tabs and line endings."""
    lines = text.split("\n")
    is_even = text == text.strip() and all(line.isprintable() and line == line.rstrip() for line in lines)
    return is_even and _unquoted(text) is None


def _value_text(entry: Entry, schema: Schema) -> str:
    text = value_text(entry.value)
    if isinstance(entry.value, str) and not (_is_plain(text) and schema.read(entry.predicate, Untyped(text)) == text):
        return _quoted(text)
    return re.sub(r"\n(?=.)", "\n" + _INDENT, text)


def render(entries: Iterable[Entry], schema: Schema, subject: str, remarks: Mapping[Entry, str] | None = None) -> str:
    """`entries` are in order of subject. If there are none, the list has only `subject`, to write under."""

    def heading(name: str) -> str:
        return f"\n[{name if _is_plain(name) and name.isprintable() else _quoted(name)}]\n"

    parts = []
    for _, group in groupby(entries, key=lambda entry: text_key(entry.subject)):
        own = sorted(group, key=lambda entry: entry.predicate == NOTE)
        parts.append(heading(own[0].subject))
        for e in own:
            parts += [f"# {_quoted(remarks[e])[1:-1]}:\n"] if remarks and e in remarks else []
            parts.append(f"{'-' if e.predicate == NOTE else e.predicate + ':'} {_value_text(e, schema)}\n")
    return HEAD + "".join(parts or [heading(subject)])


def _items(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each item's first line's number, and its lines without their indent."""
    number, lines = 0, list[str]()
    for count, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        line = line.rstrip()
        if lines and not lines[0].startswith("[") and (not line or line.startswith((_INDENT, "\t"))):
            lines.append(line[1:] if line.startswith("\t") else line[len(_INDENT) :])
            continue
        if lines:
            yield number, lines
        number, lines = count, [] if not line or line.lstrip().startswith("#") else [line.lstrip()]
    if lines:
        yield number, lines


def is_blank(text: str) -> bool:
    return next(_items(text), None) is None


def parse(text: str, subject: str | None) -> list[Entry]:
    """Values that are not in quotes are untyped. `subject` is that of the lines above the first heading."""
    entries = []
    for number, (first, *others) in _items(text):
        try:
            if first.startswith("[") and first.endswith("]"):
                subject = check_name(_unquoted(name := first[1:-1].strip()) or name, "subject")
            elif subject is None:
                raise Refused("this line is under no subject", "put a line such as [user] above it", "bad_line")
            else:
                predicate, start = _split(first)
                value = "\n".join([start, *others]).strip()
                quoted = _unquoted(value)
                entries.append(Entry(subject, predicate, Untyped(value) if quoted is None else quoted, number))
        except Refused as error:
            raise error.at(f"line {number}") from None
    return entries


def _split(line: str) -> tuple[str, str]:
    if note := _NOTE.fullmatch(line):
        return NOTE, note[1] or ""
    fact = _FACT.fullmatch(line)
    if fact is None or len(fact[1].split()) > _MAX_PREDICATE_WORDS or line.startswith("-"):
        raise Refused("this line is neither a fact nor a note", _FORMS, "bad_line")
    try:
        return predicate_name(fact[1]), fact[2] or fact[3] or ""
    except Refused:  # Its message would quote the line, which may hold a secret.
        raise Refused("what comes before the colon is no predicate", _FORMS, "bad_line") from None
