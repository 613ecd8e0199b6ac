"""Typed, correctable memory for AI agents. The names in `__all__` are the whole public Python API."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pail.format.beliefs import Belief, Event
    from pail.format.definition import Definition
    from pail.format.errors import Damaged, NoStore, PailError, Refused, Unavailable
    from pail.format.findings import Finding
    from pail.store.brief.compose import Brief
    from pail.store.exchange.exporting import Exported
    from pail.store.exchange.importing import Imported
    from pail.store.files.merging import Compacted
    from pail.store.files.sync import Synced
    from pail.store.librarian.filing import Extracted
    from pail.store.memory import Memory
    from pail.store.reasoning.answers import Answer
    from pail.store.reasoning.proofs import Proof
    from pail.store.reasoning.rules import StoredRule
    from pail.store.upkeep.links.maintain import Action
    from pail.store.upkeep.links.reading import Shown
    from pail.store.writing.agents import Agent
    from pail.store.writing.batch import Loaded
    from pail.store.writing.forgetting import Forgotten
    from pail.store.writing.remembering import Remembered
    from pail.store.writing.review import Proposal, Reviewed

__version__ = "0.1.0"

# Each module is imported when one of its names is first used, so that a quick command loads none that it does not need.
_MODULES = {
    "format.beliefs": "Belief Event",
    "format.definition": "Definition",
    "format.errors": "Damaged NoStore PailError Refused Unavailable",
    "format.findings": "Finding",
    "store.brief.compose": "Brief",
    "store.exchange.exporting": "Exported",
    "store.exchange.importing": "Imported",
    "store.files.merging": "Compacted",
    "store.files.sync": "Synced",
    "store.librarian.filing": "Extracted",
    "store.memory": "Memory",
    "store.reasoning.answers": "Answer",
    "store.reasoning.proofs": "Proof",
    "store.reasoning.rules": "StoredRule",
    "store.upkeep.links.maintain": "Action",
    "store.upkeep.links.reading": "Shown",
    "store.writing.agents": "Agent",
    "store.writing.batch": "Loaded",
    "store.writing.forgetting": "Forgotten",
    "store.writing.remembering": "Remembered",
    "store.writing.review": "Proposal Reviewed",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = [
    "Action", "Agent", "Answer", "Belief", "Brief", "Compacted", "Damaged", "Definition", "Event",
    "Exported", "Extracted", "Finding", "Forgotten", "Imported", "Loaded", "Memory", "NoStore", "PailError",
    "Proof", "Proposal", "Refused", "Remembered", "Reviewed", "Shown", "StoredRule", "Synced", "Unavailable",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pail' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("pail." + _HOMES[name]), name)
