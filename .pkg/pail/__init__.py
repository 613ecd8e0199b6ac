"""Typed, correctable memory for AI agents. The names in `__all__` are the whole public Python API."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pail.format.beliefs import Belief, Event
    from pail.format.errors import Damaged, NoStore, PailError, Refused, Unavailable
    from pail.store.memory import Memory

__version__ = "0.1.0"
__all__ = ["Belief", "Damaged", "Event", "Memory", "NoStore", "PailError", "Refused", "Unavailable"]

_HOMES = {"Memory": "store.memory", "Belief": "format.beliefs", "Event": "format.beliefs"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pail' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("pail." + _HOMES.get(name, "format.errors")), name)
