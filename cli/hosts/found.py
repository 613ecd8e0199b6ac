"""The memories that a host already has, and the command that imports each."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob
from typing import NamedTuple

from pail.cli.call import Call
from pail.cli.hosts.catalog import HOSTS, Host, SetupOptions
from pail.cli.hosts.editing import parsed, read
from pail.format.errors import Refused
from pail.store.system.repository import find_repository

# A folder within the host's own, and what its transcripts match there.
_TRANSCRIPTS = {
    "claude-code": [("projects", "*/*.jsonl")],
    "codex": [("sessions", "**/rollout-*"), ("archived_sessions", "**/rollout-*")],
    "gemini": [("tmp", "*/chats/session-*")],
}


class Found(NamedTuple):
    what: str
    path: str
    command: str


def memories(call: Call, name: str) -> Iterator[Found]:
    """By the names of files alone. None of them is read."""
    host = HOSTS[name](SetupOptions())
    if name == "claude-code":
        yield from _memory_folders(call, host)
    for folder, pattern in _TRANSCRIPTS.get(name, ()):
        path = os.path.join(host.folder, folder)
        if any(iglob(pattern, root_dir=path, recursive=True)):
            yield Found("past conversations", path, call.command_line("import", path))


def _memory_folders(call: Call, host: Host) -> Iterator[Found]:
    """Claude Code keeps one for each project, under a name from which only its settings lead back to the project."""
    root, known = os.path.join(host.folder, "projects"), None
    with suppress(Refused):
        known = parsed(read(host.places[0].path), host.places[0].syntax).get("projects")
    projects = {re.sub(r"[^a-zA-Z0-9]", "-", one): one for one in (known if isinstance(known, dict) else ())}
    for name in sorted({page.split(os.sep)[0] for page in iglob("*/memory/*.md", root_dir=root)}):
        path, project = os.path.join(root, name, "memory"), projects.get(name, "")
        line = call.command_line("import", path, "--sync")
        if not call.may_use_projects:
            yield Found("its own memory", path, line)
        elif not os.path.isdir(project):
            yield Found("its own memory of a project that was not found; run this where it belongs", path, line)
        else:
            # Without the flag, a repository's team would get it.
            flag = "--private" if find_repository(project) else "--personal"
            yield Found(f"its own memory of {project}", path, f"(cd {shlex.quote(project)} && {line} {flag})")
