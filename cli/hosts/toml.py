"""Changing a TOML file that a person keeps: every line that need not change stays as it is."""

import tomllib
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

import tomlkit


def rewritten(text: str, new: Mapping[str, Any]) -> str:
    """The caller checks the result. Raises `TOMLKitError` for some layouts."""
    is_crlf = text.count("\r\n") == text.count("\n") > 0  # tomlkit ends every new line with LF.
    text = text.replace("\r\n", "\n") if is_crlf else text
    for inline in (False, True):
        document = tomlkit.parse(text)
        _update(document, document.unwrap(), new, inline)
        result = _with_comments_of(text, tomlkit.dumps(document))
        # Among dotted keys, tomlkit puts a table where it would swallow the keys that follow.
        if tomllib.loads(result) == new:
            break
    if result.endswith("\n\n") and not text.endswith("\n\n"):
        result = result.rstrip("\n") + "\n"  # The gap before a table that was the last.
    return result.replace("\n", "\r\n") if is_crlf else result


def _with_comments_of(before: str, after: str) -> str:
    """tomlkit deletes with a table the comments up to the next one, which are mostly about that one."""
    old, new = ([line + "\n" for line in text.split("\n")] for text in (before, after))
    lines = []
    for change, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        lines += [line for line in old[old_start:old_end] if change == "delete" and line.lstrip().startswith("#")]
        lines += new[start:end]
    return "".join(lines)[:-1]


def _update(table: Any, old: Mapping[str, Any], new: Mapping[str, Any], inline: bool) -> None:
    for key in dict.fromkeys([*old, *new]):
        if key not in new:
            del table[key]
        elif isinstance(old.get(key), dict) and isinstance(new[key], dict):
            _update(table[key], old[key], new[key], inline)
        elif inline and isinstance(new[key], dict):
            added = tomlkit.inline_table()
            added.update(new[key])
            table[key] = added
        elif repr(old.get(key)) != repr(new[key]):
            table[key] = new[key]
