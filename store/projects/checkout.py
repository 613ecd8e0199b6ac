"""What git says of a write: who makes it, and on which branch."""

import os
from typing import Any

from pail.format.records import TASK_PREDICATES
from pail.store.system.repository import find_repository, read_text


def git_author(folder: str) -> str | None:
    import subprocess

    if name := os.environ.get("GIT_AUTHOR_NAME"):
        return _printable(name)
    try:
        command = ["git", "-C", folder, "config", "user.name"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return _printable(done.stdout.decode(errors="replace"))


def _printable(name: str) -> str | None:
    return "".join(filter(str.isprintable, name)).strip() or None


def current_branch(directory: str | None) -> str:
    """Of the worktree that a directory is in, or the working one. Empty if there is none."""
    if (repository := find_repository(directory)) is None:
        return ""
    link = read_text(os.path.join(repository.top, ".git")).removeprefix("gitdir: ")
    head = read_text(os.path.join(repository.top, link or ".git", "HEAD"))
    name = head.partition("ref: refs/heads/")[2].encode(errors="replace").decode()
    return "" if name == ".invalid" else name  # What HEAD says where git keeps its refs in a reftable.


def with_branch(directory: str | None, draft: dict[str, Any]) -> dict[str, Any]:
    """A task's state says in its `meta` on which branch it was written."""
    meta = draft.get("meta", {})
    is_state = draft.get("predicate") in TASK_PREDICATES and isinstance(meta, dict)
    branch = current_branch(directory) if is_state else ""
    return draft | {"meta": {"branch": branch, **meta}} if branch else draft
