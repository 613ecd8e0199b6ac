"""Typed, correctable memory for AI agents. The names in `__all__` are the whole public Python API."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pail.cli.tools.loop import Tools
    from pail.format.errors import Damaged, NoStore, PailError, Refused, Unavailable
    from pail.store.memory import Memory
    from pail.store.results import *  # noqa: F403

__version__ = "0.1.0"
__all__ = [
    "Action",
    "Agent",
    "Answer",
    "Belief",
    "Brief",
    "CaughtUp",
    "Change",
    "Changed",
    "Compacted",
    "Damaged",
    "Definition",
    "Edited",
    "Event",
    "Exported",
    "Extracted",
    "Finding",
    "Forgotten",
    "Imported",
    "Loaded",
    "Memory",
    "News",
    "NoStore",
    "PailError",
    "Pinned",
    "ProjectMemory",
    "Proof",
    "Proposal",
    "Refused",
    "Remembered",
    "Renamed",
    "Reviewed",
    "Settled",
    "Shown",
    "StoredRule",
    "Synced",
    "Tools",
    "Unavailable",
    "Undone",
    "Write",
]  # fmt: skip
_ERRORS = ("Damaged", "NoStore", "PailError", "Refused", "Unavailable")
_HOMES = {"Memory": "store.memory", "Tools": "cli.tools.loop", **dict.fromkeys(_ERRORS, "format.errors")}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, so that a quick command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'pail' has no attribute {name!r}")
    from importlib import import_module

    home = _HOMES.get(name, "store.results")
    return getattr(import_module(f"pail.{home}"), name)
