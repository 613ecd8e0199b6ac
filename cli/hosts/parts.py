"""The kinds of thing that Pail adds to a host. Each knows how to add itself to a file's settings, and to leave."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pail.cli.hosts.events import EVENTS
from pail.format.errors import Refused

Settings = dict[str, Any]
SHELL = "/bin/sh"
# Setup writes these as --store=X. An entry with any other word in it was written by the user.
_OWN_FLAGS = ("--store=", "--agent=", "--with-hooks")
_RUNS_HOOK = re.compile(rf"""(?<![\w.-])pail['"]?\s+(-[^;&|]*\s)?hook\s[^;&|]*?\b({"|".join(EVENTS)})\b""")


def pail_arguments(words: Sequence[Any]) -> list[str] | None:
    """What a command line passes to Pail, or None if it runs something else."""
    texts = [str(word) for word in words]
    if texts and os.path.basename(texts[0]) == "pail":
        return texts[1:]
    for python in (["-P", "-m", "pail"], ["-m", "pail"]):
        if texts[1 : len(python) + 1] == python:
            return texts[len(python) + 1 :]
    return None


def _child(settings: Settings, key: str, kind: type) -> Any:
    if not isinstance(settings.setdefault(key, kind()), kind):
        raise Refused(f"its {key} is not {'a list' if kind is list else 'an object'}")
    return settings[key]


def _drop_if_empty(settings: Settings, key: str) -> None:
    if not settings[key]:
        del settings[key]


class Server(NamedTuple):
    """The MCP server: `entry`, named pail, under `key`. `wrapper` is the words that come before Pail's own."""

    key: str
    entry: Mapping[str, Any]
    wrapper: Sequence[str] = ()
    name: str = "MCP server"

    def _words(self, settings: Settings) -> list[str]:
        with suppress(KeyError, TypeError):
            entry = settings[self.key]["pail"]
            words = entry["command"]
            words = list(words) if isinstance(words, list) else [words, *entry.get("args", ())]
            return words[len(self.wrapper) :] if words[: len(self.wrapper)] == list(self.wrapper) else words
        return []

    def command(self, settings: Settings) -> list[str]:
        """What is registered, if it runs Pail."""
        words = self._words(settings)
        return words if pail_arguments(words) else []

    def _is_own(self, settings: Settings) -> bool:
        arguments = pail_arguments(self._words(settings)) or ()
        return [word for word in arguments if not word.startswith(_OWN_FLAGS)] == ["mcp"]

    def add(self, settings: Settings) -> str | None:
        """Returns a remark if the user's own entry stays in its place."""
        servers = _child(settings, self.key, dict)
        if "pail" in servers and not self._is_own(settings):
            return "its server named pail was written by someone else"
        entry = servers.setdefault("pail", {})
        for key, value in self.entry.items():
            own = entry.get(key)
            if key == "env" and isinstance(own, dict):
                value = {**value, **own}
            elif key == "env_vars" and isinstance(own, list):
                value = own + [name for name in value if name not in own]
            entry[key] = value
        return None

    def remove(self, settings: Settings) -> None:
        if self._is_own(settings):
            del settings[self.key]["pail"]
            _drop_if_empty(settings, self.key)


class Hooks(NamedTuple):
    """`entries` has Pail's entry for each event: a handler, or a group with one handler in its `hooks`."""

    entries: Mapping[str, Mapping[str, Any]]
    required: Mapping[str, Any] = {}  # What the host needs at the top of the file.
    name: str = "hooks"

    def command(self, settings: Settings) -> list[str]:
        """What is registered, if it is there for every event. The user's own line is given as the shell runs it."""
        hooks = settings.get("hooks")
        found = [_running(hooks.get(event)) if isinstance(hooks, dict) else [] for event in self.entries]
        return (_words(found[0][0]) or [SHELL, "-c", _line(found[0][0])]) if all(found) else []

    def wrapped(self, settings: Settings) -> list[str]:
        """The events at which `pail hook` is a part of a longer command line. Only its author can change that."""
        hooks = settings.get("hooks")
        events = hooks.items() if isinstance(hooks, dict) else ()
        return [event for event, entries in events if not all(map(_words, _running(entries)))]

    def positions(self, settings: Settings) -> Iterator[tuple[str, int, int]]:
        """The event, group and place in the group of each of Pail's handlers."""
        for event, groups in settings["hooks"].items():
            for number, group in enumerate(groups if isinstance(groups, list) else ()):
                yield from ((event, number, at) for at, handler in enumerate(_handlers([group])) if _running([handler]))

    def add(self, settings: Settings) -> str | None:
        for key, value in self.required.items():
            settings.setdefault(key, value)
        hooks = _child(settings, "hooks", dict)
        for event, wanted in self.entries.items():
            entries = _child(hooks, event, list)
            if not _running(entries):
                entries.append(wanted)
            # In place: Codex trusts a hook by its position and its text, and the user may have raised its timeout.
            [own] = _handlers([wanted])
            for handler in _handlers(entries):
                if _words(handler) and _resolved(_words(handler)) != _resolved(_words(own)):
                    handler["command"] = own["command"]
        _remove_hooks(hooks, [event for event in hooks if event not in self.entries])
        return None

    def remove(self, settings: Settings) -> None:
        hooks = settings.get("hooks")
        if isinstance(hooks, dict) and any(map(_own_words, hooks.values())):
            _remove_hooks(hooks, list(hooks))
            if settings == {**self.required, "hooks": {}}:
                settings.clear()
            elif not self.required:
                _drop_if_empty(settings, "hooks")


def _handlers(entries: Any) -> list[Any]:
    found: list[Any] = []
    for entry in entries if isinstance(entries, list) else ():
        found += entry["hooks"] if isinstance(entry, dict) and isinstance(entry.get("hooks"), list) else [entry]
    return found


def _line(handler: Settings) -> str:
    """Claude Code also takes a program and its `args`."""
    arguments = handler.get("args")
    return f"{handler.get('command')} {shlex.join(map(str, arguments if isinstance(arguments, list) else ()))}"


def _running(entries: Any) -> list[Any]:
    """The handlers that run `pail hook`, in whatever way."""
    handlers = (handler for handler in _handlers(entries) if isinstance(handler, dict))
    return [one for one in handlers if _words(one) or _RUNS_HOOK.search(_line(one))]


def _words(handler: Any) -> list[str]:
    """The command line of a handler that runs `pail hook` and nothing else, however its path is written or quoted."""
    with suppress(KeyError, TypeError, ValueError):
        line = str(handler["command"])
        program, *arguments = shlex.split(line)
        words = [os.path.expanduser(os.path.expandvars(program)), *arguments]
        unquoted = re.sub(r"""'[^']*'|"[^"`(]*"|\\.""", "", line.strip())
        is_simple = not re.search(r"^\w+=|[;&|<>`(\n]", unquoted) and "args" not in handler
        if is_simple and (pail_arguments(words) or [""])[0] == "hook":
            return words
    return []


def _resolved(words: list[str]) -> list[str]:
    return [os.path.realpath(shutil.which(words[0]) or words[0]), *words[1:]]


def _own_words(entries: Any) -> list[str]:
    return next(filter(None, map(_words, _handlers(entries))), [])


def _remove_hooks(hooks: Settings, events: Sequence[str]) -> None:
    for event in events:
        if _own_words(hooks[event]):
            kept = []
            for entry in hooks[event]:
                others = [handler for handler in _handlers([entry]) if not _words(handler)]
                if others == _handlers([entry]):
                    kept.append(entry)
                elif others:
                    kept.append({**entry, "hooks": others})
            hooks[event] = kept
            _drop_if_empty(hooks, event)


class OwnFile(NamedTuple):
    """A whole file that Pail writes. Its `text` has the `MARK`."""

    name: str
    text: str


MARK = "Written by `pail setup`, which replaces it. Delete this line to keep changes of your own."
