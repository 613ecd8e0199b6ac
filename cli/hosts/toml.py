"""Changing a TOML file that a person keeps: every line that need not change stays as it is."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

Path = tuple[str, ...]


class _Statement(NamedTuple):
    text: str
    table: Path
    key: str | None = None  # None for a header, a comment or an empty line.
    is_header: bool = False


def _statements(text: str) -> Iterator[_Statement]:
    """A statement is the fewest whole lines that parse by themselves."""
    table: Path = ()
    lines = ""
    for line in text.split("\n")[:-1]:
        lines += line + "\n"
        try:
            parsed: Any = tomllib.loads(lines)
        except tomllib.TOMLDecodeError:
            continue
        if lines.lstrip().startswith("["):
            table = ()
            while isinstance(parsed, dict) and parsed:
                [(name, parsed)] = parsed.items()
                table += (name,)
            yield _Statement(lines, table, is_header=True)
        else:
            yield _Statement(lines, table, next(iter(parsed), None))
        lines = ""


def _table_at(settings: Any, path: Path) -> Mapping[str, Any] | None:
    for name in path:
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings if isinstance(settings, dict) else None


def rewritten(text: str, new: Mapping[str, Any], table: Path) -> str:
    """`text` with the `table` as `new` has it, or without it. Values that change are texts, lists of them or booleans.

    The caller checks the result, which is wrong for a table that was written inline or with dotted keys.
    """
    newline = "\r\n" if "\r\n" in text else "\n"
    before, after = _table_at(tomllib.loads(text), table), _table_at(new, table)
    statements = list(_statements(text if text.endswith("\n") or not text else text + newline))
    if after is None:
        kept: list[str] = []
        for statement in statements:
            if statement.table[: len(table)] != table or not (statement.key or statement.is_header):
                kept.append(statement.text)
            elif statement.is_header and kept and kept[-1].isspace():
                kept.pop()
        return "".join(kept)
    changed = {key: value for key, value in after.items() if (before or {}).get(key) != value}
    lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}{newline}" for key, value in changed.items())
    others = [each for each in statements if each.table != table or each.key not in changed]
    if before is None:
        return "".join(each.text for each in others) + newline * bool(text) + f"[{'.'.join(table)}]{newline}{lines}"
    if not table:
        return lines + "".join(each.text for each in others)
    return "".join(each.text + (lines if each.is_header and each.table == table else "") for each in others)
