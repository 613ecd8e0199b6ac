"""JSON of any size, a value at a time: JSON Lines, or a document whose rows stand in a list."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

from pail.format.errors import Refused, excerpt
from pail.format.jsonlines import BOM, exact_integer, parse_json
from pail.format.records import MAX_LINE_BYTES
from pail.store.system.decoding import is_filler, lines_of

# A list of objects, or an object that is spread over lines.
_DOCUMENT = rb"\s*(```\w*\s*)?(\[\s*[{\]]|\{[ \t]*[\r\n])"
_HINT = "correct the JSON, which has no comments and no comma before a closing bracket"


def json_rows(blocks: Iterable[bytes]) -> Iterator[tuple[int, Any]]:
    """Each row's line number with its JSON, or with the refusal if it is not valid."""
    blocks = iter(blocks)
    head = next(blocks, b"")
    blocks = chain([head], blocks)
    if re.match(_DOCUMENT, head):
        yield from ((number, value) for number, _, value in Document(blocks).rows())
        return
    for number, line in enumerate(lines_of(blocks), 1):
        try:
            # Files that were joined have a byte-order mark at the start of each.
            row = parse_json(line.removeprefix(BOM))
        except Refused as error:
            if is_filler(line):
                continue
            row = error
        yield number, row


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        names = sorted(name for name, _ in pairs)
        raise _repeated(next(name for name, other in pairwise(names) if name == other))
    return members


def _repeated(name: str) -> Refused:
    return Refused(f"the key {excerpt(name)} stands twice in one object", "keep one of the two", "bad_json")


class Document:
    """Reads JSON values that follow one another, and holds only one row of them in memory."""

    def __init__(self, blocks: Iterable[bytes], max_row_chars: int = MAX_LINE_BYTES) -> None:
        import json

        self._max_row_chars = max_row_chars
        self._decoder = json.JSONDecoder(object_pairs_hook=_no_repeats, parse_int=exact_integer)
        self._filler = re.compile(r"(?:[ \t\r\n\ufeff\x1a]+|```\w*)*")
        self._blocks = iter(blocks)
        self._text, self._position, self._line = "", 0, 1

    def rows(self, lists: Collection[str] = ()) -> Iterator[tuple[int, str | None, Any]]:
        """The line, key and value of each row.

        The items of a list at the top have the key "". Those of an object's member that is named in `lists` have
        its name. What is left of a value at the top comes after them, with the key None.
        """
        while start := self._peek():
            line = self._line
            if start == "[":
                yield from self._items("")
            elif start == "{" and lists:
                rest: dict[str, Any] = {}
                for _ in self._members("}"):
                    name = self._value() if self._peek() == '"' else self._expect('"')
                    self._expect(":")
                    if name in rest:
                        raise _repeated(name).at(f"line {self._line}")
                    if name in lists and self._peek() == "[":
                        rest[name] = []
                        yield from self._items(name)
                    else:
                        rest[name] = self._value()
                yield line, None, rest
            else:
                yield line, None, self._value()

    def _items(self, key: str) -> Iterator[tuple[int, str, Any]]:
        for _ in self._members("]"):
            self._peek()
            yield self._line, key, self._value()

    def _members(self, closing: str) -> Iterator[None]:
        self._position += 1
        if self._peek() == closing:
            self._position += 1
            return
        yield
        while self._expect("," + closing) == ",":
            yield

    def _read_more(self) -> bool:
        """At least doubles the unread text, so that a long row is parsed only a few times."""
        unread, data = self._text[self._position :], bytearray()
        for block in self._blocks:
            data += block
            if len(data) > min(len(unread), self._max_row_chars - len(unread)):
                break
        if data:
            text = data.decode(errors="surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
            self._text, self._position = unread + text, 0
        return bool(data)

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _peek(self) -> str:
        while True:
            if filler := self._filler.match(self._text, self._position):
                self._advance(filler.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _expect(self, signs: str) -> str:
        sign = self._peek()
        if not sign or sign not in signs:
            raise self._invalid(f"expected {' or '.join(map(repr, signs))}" if sign else "the file is cut short")
        self._position += 1
        return sign

    def _value(self) -> Any:
        from json import JSONDecodeError

        self._peek()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except JSONDecodeError as error:
                is_too_long = len(self._text) - self._position > self._max_row_chars
                if not is_too_long and self._read_more():
                    continue
                self._advance(error.pos)
                other_cause = f", or the row is over {self._max_row_chars >> 20} MiB" if is_too_long else ""
                raise self._invalid(error.msg.lower() + other_cause) from None
            except RecursionError:
                raise self._invalid("it is nested too deep") from None
            except Refused as error:
                raise error.at(f"line {self._line}") from None
            self._advance(end)
            return value

    def _invalid(self, cause: str) -> Refused:
        return Refused(f"line {self._line}: not valid JSON ({cause})", _HINT, "bad_json")
