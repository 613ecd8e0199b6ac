"""The name by which a store knows an imported file."""

import os
import re
from pathlib import PurePath

from pail.format.hashing import digest
from pail.store.system.identity import origin_of
from pail.store.system.repository import find_repository

_FOLDERS_OF_EVERY_PROJECT = ("memory", "memories", "docs")


def source_name(file: str) -> str:
    """Such as `shop/CLAUDE.md#5c1f09ab`: a label to read, and a hash of where the file is, which no other shares.

    It is the same from any working folder, for the file alone or within a folder, for the same place under another
    home folder, and in every worktree and clone of a repository.
    """
    return source_names(file)[0]


def source_names(file: str) -> list[str]:
    """That name, and then those that the file had before its repository had an origin, or in the first release."""
    return list(dict.fromkeys(f"{_label(one)}#{digest(os.fsencode(one), 4).hex()}" for one in _places(file)))


def source_label(file: str) -> str:
    """The end of a file's path, from the nearest folder whose name tells something."""
    return _label(_places(file)[1])


def _label(place: PurePath) -> str:
    *folders, name = place.parts
    kept = [name]
    for folder in reversed(folders):
        if folder != os.sep:
            kept.insert(0, _without_machine_path(folder))
        if folder.lower() not in _FOLDERS_OF_EVERY_PROJECT and not folder.startswith("."):
            break
    return os.fsencode("/".join(kept)).decode(errors="replace")


def folder_names(folder: str) -> list[str]:
    """As `source_names`, however the folder is spelled: `.`, `notes/`, or a link to it."""
    return source_names(os.path.realpath(folder))


def _home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _places(file: str) -> tuple[PurePath, PurePath, PurePath]:
    """Where it is in its repository's origin, in the main worktree, and on disk.

    Links among the folders are followed. The file keeps its own name, as where CLAUDE.md links to AGENTS.md.
    """
    folder, name = os.path.split(file)
    path = PurePath(os.path.realpath(folder), name)
    repository = find_repository(str(path if os.path.isdir(path) else path.parent))
    if repository is None or not path.is_relative_to(repository.top):
        return (_from_home(path),) * 3
    within, git_dir = path.relative_to(repository.top), PurePath(repository.git_dir)
    top = git_dir.parent if git_dir.name.startswith(".") else git_dir.parent / repository.name
    main = _from_home(path if ".git" in git_dir.parent.parts else top / within)  # A submodule's is in another's .git.
    address = origin_of(repository)[0]
    return PurePath(address, within) if address else main, main, _from_home(path)


def _from_home(path: PurePath) -> PurePath:
    home = _home()
    return "~" / path.relative_to(home) if home != os.sep and path.is_relative_to(home) else path


def _without_machine_path(folder: str) -> str:
    """Claude Code names a project's folder after its whole path, as in `-home-ana-code-shop`."""
    if not folder.startswith("-"):
        return folder
    home = re.sub(r"[^A-Za-z0-9]", "-", _home()) + "-"
    if (folder + "-").startswith(home):
        return folder[len(home) :].strip("-") or "~"
    return folder.rpartition("-")[2] or folder
