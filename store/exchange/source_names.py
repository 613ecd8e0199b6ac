"""The name by which a store knows an imported file."""

import os
import re
from pathlib import PurePath

from pail.format.hashing import digest

_FOLDERS_OF_EVERY_PROJECT = ("memory", "memories", "docs")


def source_name(file: str) -> str:
    """Such as `shop/CLAUDE.md#5c1f09ab`: a label to read, and a hash of where the file is, which no other shares.

    It is the same from any working folder, for the file alone or within a folder, and for the same place under
    another home folder.
    """
    return f"{source_label(file)}#{digest(os.fsencode(_place(file)), 4).hex()}"


def source_label(file: str) -> str:
    """The end of a file's path, from the nearest folder whose name tells something."""
    *folders, name = _place(file).parts
    kept = [name]
    for folder in reversed(folders):
        if folder != os.sep:
            kept.insert(0, _without_machine_path(folder))
        if folder.lower() not in _FOLDERS_OF_EVERY_PROJECT and not folder.startswith("."):
            break
    return os.fsencode("/".join(kept)).decode(errors="replace")


def folder_name(folder: str) -> str:
    """As `source_name`, however the folder is spelled: `.`, `notes/`, or a link to it."""
    return source_name(os.path.realpath(folder))


def _home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _place(file: str) -> PurePath:
    """Links among the folders are followed. The file keeps its own name, as where CLAUDE.md links to AGENTS.md."""
    folder, name = os.path.split(file)
    path, home = PurePath(os.path.realpath(folder), name), _home()
    return "~" / path.relative_to(home) if home != os.sep and path.is_relative_to(home) else path


def _without_machine_path(folder: str) -> str:
    """Claude Code names a project's folder after its whole path, as in `-home-ana-code-shop`."""
    if not folder.startswith("-"):
        return folder
    home = re.sub(r"[^A-Za-z0-9]", "-", _home()) + "-"
    if (folder + "-").startswith(home):
        return folder[len(home) :].strip("-") or "~"
    return folder.rpartition("-")[2] or folder
