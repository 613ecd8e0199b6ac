"""The git repository that a folder is in, found without running git."""

import os
from typing import NamedTuple

_MAX_READ_BYTES = 1 << 16


class Repository(NamedTuple):
    top: str  # Of this worktree.
    git_dir: str  # The one that all of its worktrees share.

    @property
    def name(self) -> str:
        parent, last = os.path.split(self.git_dir)
        return os.path.basename(parent) if last.startswith(".") else last.removesuffix(".git")


def find_repository(directory: str | None = None) -> Repository | None:
    """The innermost one around a directory, or the working one. One that holds the whole home folder is no project."""
    try:
        folder = os.getcwd() if directory is None else os.path.realpath(directory)
    except OSError:  # It was deleted.
        return None
    while (git_dir := _git_dir(folder)) is None:
        if folder == (folder := os.path.dirname(folder)):
            return None
    home = os.path.realpath(os.path.expanduser("~"))
    return None if os.path.join(home, "").startswith(os.path.join(folder, "")) else Repository(folder, git_dir)


def _git_dir(folder: str) -> str | None:
    path = os.path.join(folder, ".git")
    if os.path.isfile(path):
        # A worktree or a submodule. If its link is broken, it is a project of its own.
        target = os.path.join(folder, read_text(path).removeprefix("gitdir: "))
        if not os.path.lexists(os.path.join(target, "HEAD")):
            return path
        return os.path.realpath(os.path.join(target, read_text(os.path.join(target, "commondir"))))
    return os.path.realpath(path) if os.path.lexists(os.path.join(path, "HEAD")) else None


def is_checkout(repository: Repository) -> bool:
    """Whether git's own folder knows this worktree. A `.git` in an archive can point at any repository."""
    path = os.path.join(repository.top, ".git")
    if path == repository.git_dir:
        return True
    own = os.path.join(repository.top, read_text(path).removeprefix("gitdir: "))
    worktrees = os.path.join(repository.git_dir, "worktrees")
    if os.path.dirname(os.path.realpath(own)) != worktrees:
        return False
    return os.path.realpath(os.path.join(own, read_text(os.path.join(own, "gitdir")))) == path


def read_text(path: str) -> str:
    """One of git's small files, or nothing."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read(_MAX_READ_BYTES).replace(b"\0", b"")).rstrip("\r\n")
    except OSError:
        return ""
