"""Changing a JSON file that a person keeps: its comments, layout and order stay as they are."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_SPACE = re.compile(r"[\s:]*")
_DECODER = json.JSONDecoder()


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces in place of the pattern's group, so that every position stays the same."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)


def _strict(text: str) -> str:
    return _blanked(_LAST_COMMA, _blanked(_COMMENT, text))


def loads(text: str) -> Any:
    """JSON that may have comments and trailing commas. Raises `ValueError`."""
    return json.loads(_strict(text))


def rewritten(text: str, new: Any) -> str:
    """`text`, changed no more than it takes to hold the value `new`."""
    return _Document(text).holding(new)


class _Member(NamedTuple):
    """Part of an object or an array, with positions in the text."""

    key: str | None
    value: Any
    start: int  # After the bracket or comma before it.
    head: int  # Of its key, or else of its value.
    value_start: int
    value_end: int
    end: int  # At its comma, or else at the end of its value.


class _Document:
    def __init__(self, text: str) -> None:
        self._text, self._strict = text, _strict(text)
        self._uncommented = _blanked(_COMMENT, text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        first_indent = re.search(r'^([ \t]+)"', self._strict, re.MULTILINE)
        self._step = first_indent[1] if first_indent else "  "

    def holding(self, new: Any) -> str:
        start = self._skip(0)
        old, end = _DECODER.raw_decode(self._strict, start)
        return self._text[:start] + self._changed(start, end, old, new, "") + self._text[end:]

    def _skip(self, at: int) -> int:
        space = _SPACE.match(self._strict, at)
        return space.end() if space else at

    def _members(self, start: int, end: int) -> Iterator[_Member]:
        at = start + 1
        while (head := self._skip(at)) < end - 1:
            key, key_end = _DECODER.raw_decode(self._strict, head) if self._strict[start] == "{" else (None, head)
            value, value_end = _DECODER.raw_decode(self._strict, value_start := self._skip(key_end))
            comma = self._uncommented.find(",", value_end, self._skip(value_end) + 1)
            has_comma = value_end <= comma < end
            yield _Member(key, value, at, head, value_start, value_end, comma if has_comma else value_end)
            at = comma + 1 if has_comma else value_end

    def _fresh(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", self._newline + indent)

    def _changed(self, start: int, end: int, old: Any, new: Any, indent: str) -> str:
        text = self._text
        if old == new:
            return text[start:end]
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return self._fresh(new, indent)
        members = list(self._members(start, end))
        has_last_comma = bool(members) and self._uncommented[members[-1].end] == ","
        closing = text[members[-1].end + has_last_comma if members else start + 1 : end - 1]
        lead = text[members[0].start : members[0].head] if members else ""
        inner = re.split(r"[^ \t]", lead)[-1] if "\n" in lead else indent + self._step
        kept, added = _matched(members, new)
        parts, comments = [], ""  # A comment outlives the member that it stood before.
        for member in members:
            before = text[member.start : member.head]
            if member.start in kept:
                value = self._changed(member.value_start, member.value_end, member.value, kept[member.start], inner)
                key, after = text[member.head : member.value_start], text[member.value_end : member.end]
                parts.append(self._joined(comments, before) + key + value + after)
                comments = ""
            else:
                comments = self._joined(comments, before).rstrip()
        closing = self._joined(comments, closing)
        if added:
            comments, closing = closing.rstrip(), closing[len(closing.rstrip()) :]
            closing = closing if "\n" in closing else self._newline + indent
            for name, value in added:
                key = "" if name is None else f"{self._fresh(name, '')}: "
                parts.append(comments + self._newline + inner + key + self._fresh(value, inner))
                comments = ""
        inside = ",".join(parts) + "," * bool(has_last_comma and parts) + closing
        return text[start] + (inside if inside.strip() else "") + text[end - 1]

    def _joined(self, comments: str, following: str) -> str:
        """A // comment must still end its line."""
        ends_line = not comments or following.lstrip(" \t").startswith(("\r", "\n"))
        return comments + ("" if ends_line else self._newline) + following


def _matched(
    members: list[_Member], new: dict[str, Any] | list[Any]
) -> tuple[dict[int, Any], list[tuple[str | None, Any]]]:
    """The new value of each member that stays, by its start; and the keys and values to add after them."""
    if isinstance(new, dict):
        known = {member.key for member in members}
        kept = {member.start: new[member.key] for member in members if member.key in new}
        return kept, [(key, value) for key, value in new.items() if key not in known]
    kept, left = {}, list(new)
    for at, member in enumerate(members):
        if left and (member.value == left[0] or left[0] not in [later.value for later in members[at:]]):
            kept[member.start] = left.pop(0)
    return kept, [(None, value) for value in left]
