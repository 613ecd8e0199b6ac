"""Completing a subject, a predicate or an agent: from a half-typed command line to the names that fit it."""

import os
import re
import shlex
from typing import NamedTuple

import click

from pail import Memory
from pail.cli.reference.tree import stored_names
from pail.format.errors import PailError


class _Typed(NamedTuple):
    words: list[str]  # The last is the one being typed, and may be empty.
    open_quote: str


def _split(line: str) -> _Typed:
    """As a shell would, but nothing is expanded or run."""
    for quote in ("", "'", '"'):
        try:
            *words, last = shlex.split(f"{line}\0{quote}")
        except ValueError:
            continue
        return _Typed([*words, last.removesuffix("\0")], quote)
    return _Typed([""], "")


class _Place(NamedTuple):
    of: str  # Which names the last word may be, if any.
    prefix: str
    given: dict[str, str]  # The options before it.


def _place(root: click.Context, words: list[str]) -> _Place:
    """`words` follow the program's name."""
    command, path = root.command, ["pail"]
    options: dict[str, click.Option] = {}
    given: dict[str, str] = {}
    waiting: click.Option | None = None
    position, is_text = 0, False
    for count, word in enumerate(words, 1):
        options |= {name: one for one in command.params if isinstance(one, click.Option) for name in one.opts}
        name, equals, value = word.partition("=")
        option = None if is_text or waiting else options.get(name)
        if option and equals:
            waiting, word = option, value
        if count == len(words):
            if waiting:
                return _Place("".join(stored_names(path, waiting)), word, given)
            arguments = (one for one in command.params if isinstance(one, click.Argument))
            kinds = [kind for one in arguments for kind in stored_names(path, one) or [""]]
            return _Place("".join(kinds[position : position + 1]), word, given)
        if waiting:
            given[waiting.name or ""], waiting = word, None
        elif option and option.is_flag:
            given[option.name or ""] = ""
        elif option:
            waiting = option
        elif word == "--":
            is_text = True
        elif isinstance(command, click.Group) and (child := command.get_command(root, word)):
            command, path = child, [*path, word]
        else:
            position += 1
    return _Place("", "", given)


def completions(root: click.Context, line: str, bash_word: str | None) -> list[str]:
    """`line` ends at the cursor. bash says which end of it is to be replaced, and inserts what it gets unquoted."""
    typed = _split(line)
    start = next((at for at, word in enumerate(typed.words) if os.path.basename(word) == "pail"), 0)
    of, prefix, given = _place(root, typed.words[start + 1 :])
    if not of:
        return []
    store, agent = (os.path.expandvars(given[name]) if name in given else None for name in ("store", "agent"))
    flags = {"with_shared": "with_shared" in given, "personal": "personal" in given, "create": False}
    try:
        memory = Memory(store, agent=agent, on_warning=lambda message: None, **flags)  # type: ignore[arg-type]
        found = [] if memory.is_remote else memory.names(of, prefix)
    except (PailError, OSError):
        return []
    # A name with a control character could act on the terminal, and one such as --purge would be read as a flag.
    found = [name for name in found if name.isprintable() and not name.startswith("-")]
    found = [name for name in found if name.startswith(prefix)] or found
    if bash_word is None:
        return found
    kept = max(0, len(prefix) - len(_split(typed.open_quote + bash_word).words[-1]))
    return [_for_bash(name[kept:], typed.open_quote) for name in found]


def _for_bash(text: str, open_quote: str) -> str:
    if open_quote == "'":
        quoted = text.replace("'", "'\\''")
    elif open_quote:
        quoted = re.sub(r'["$`\\]', r"\\\g<0>", text).replace("!", '"\\!"')
    else:
        return re.sub(r"[^\w./+,%-]", r"\\\g<0>", text)
    return quoted + open_quote
