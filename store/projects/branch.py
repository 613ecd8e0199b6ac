"""The git branch that a task is worked on."""

import os
from typing import Any

from pail.format.records import TASK_PREDICATES
from pail.store.system.repository import find_repository, read_text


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
