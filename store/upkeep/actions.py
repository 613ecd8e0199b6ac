"""What upkeep reports of each record that it writes."""

from typing import Any, NamedTuple

from pail.format.values import Value
from pail.store.writing.written import Written


class Action(NamedTuple):
    """A record that upkeep wrote. `change` is as `remember` reports it, or `pending`, or `kept` if both hold."""

    id: str
    code: str
    change: str
    agent: str
    op: str
    subject: str
    predicate: str
    value: Value
    reason: str

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


class StoredAction(Written, Action):
    """An action, with the id of the write that stored it."""
