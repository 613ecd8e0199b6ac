"""What the hooks know of a conversation: a small file in the cache, with no stored text. Losing it costs a repeat.

A second file says which project the conversation is in.
"""

import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from pail.cli.hosts.events import Event
from pail.format.hashing import hex_digest
from pail.format.times import DAY_S
from pail.store.system import cache
from pail.store.system.repository import find_repository

KEPT_S = 14 * DAY_S


class Conversation(NamedTuple):
    shown_ids: tuple[str, ...] = ()
    briefed_at: str = ""
    is_compacted: bool = False  # And no brief has followed yet.
    has_all: bool = False  # Its brief left nothing out.
    all_seen_at: str | None = None  # The memory's fingerprint when it last held nothing that was not shown.
    ended_ids: tuple[str, ...] = ()  # Those of the shown that had ended at the last check.
    checked_at: str = ""
    checked_state: str | None = None  # The memory's fingerprint then.
    summaries: int | None = None  # How many its transcript had at the last prompt.


def _folder() -> str:
    return os.path.join(cache.cache_root(), "conversations")


def _path(event: Event) -> str:
    return os.path.join(_folder(), hex_digest(ascii((event.host, event.conversation, event.subagent)), size_bytes=16))


def load(event: Event) -> Conversation:
    with suppress(OSError, ValueError, TypeError), open(_path(event), "rb") as file:
        fields: dict[str, Any] = orjson.loads(file.read())
        fields |= {name: tuple(one) for name, one in dict(fields).items() if isinstance(one, list)}
        return Conversation(**fields)
    return Conversation()


def save(event: Event, conversation: Conversation) -> None:
    if event.conversation:
        with suppress(OSError):
            cache.make_private(_folder())
            with open(_path(event), "wb") as file:
                file.write(orjson.dumps(conversation._asdict()))


def folder_of(event: Event) -> str | None:
    """Where its project is found, which its first event settles. None if that repository is gone."""
    if not event.conversation:
        return _nearest(event.folder)
    path = _path(event._replace(subagent="")) + "-folder"
    try:
        with open(path, "rb") as file:
            folder, *tops = os.fsdecode(file.read()).split("\0")
    except OSError:
        folder, tops = "", []
    if not folder:
        folder, tops = _nearest(event.folder), _tops(event.folder or ".")
        with suppress(OSError):
            cache.make_private(_folder())
            with open(path, "wb") as file:
                file.write(os.fsencode("\0".join([folder, *tops])))
    with suppress(OSError):
        os.utime(path)
    if not tops:
        return _nearest(folder)
    return next((one for one in (folder, *tops) if os.path.isdir(one) and set(_tops(one)) & set(tops)), None)


def _tops(folder: str) -> list[str]:
    """Of its worktree, and of the main one, which outlasts the others."""
    if (repository := find_repository(folder)) is None:
        return []
    main, name = os.path.split(repository.git_dir)
    return [repository.top, main] if name == ".git" else [repository.top]


def _nearest(folder: str) -> str:
    """The folder itself, unless it was deleted."""
    folder = os.path.abspath(folder)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder


def drop_idle() -> None:
    """At most once a day, since there may be hundreds to look at."""
    folder = _folder()
    mark = folder + "-swept"
    with suppress(OSError):
        if 0 <= time.time() - os.path.getmtime(mark) < DAY_S:
            return
    with suppress(OSError):
        open(mark, "wb").close()
    for name in cache.names_in(folder):
        with suppress(OSError):
            path = os.path.join(folder, name)
            if time.time() - os.path.getmtime(path) > KEPT_S:
                os.unlink(path)
