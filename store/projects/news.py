"""What the person has not been told yet: the pins that changed, however they came, and what waits for review."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from pail.format.beliefs import Belief
from pail.format.hashing import hex_digest
from pail.format.records import fold_order
from pail.format.values import value_text
from pail.format.writes import write_of
from pail.store.brief.waiting import waiting
from pail.store.projects.stores import Stores
from pail.store.reading.pins import pins
from pail.store.reading.store import Store, listing_once
from pail.store.reading.view import View
from pail.store.system import cache
from pail.store.system.whole_files import replacing


class PinChange(NamedTuple):
    change: str  # `pinned`, `changed` or `unpinned`.
    belief: Belief | None  # None if it was purged or undone.
    write: str | None  # The one that changed or unpinned it, if one did.

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"belief": self.belief and self.belief.as_dict()}


class News(NamedTuple):
    pins: list[PinChange]
    waiting: int  # At least so many proposals.

    def as_dict(self) -> dict[str, Any]:
        return {"pins": [change.as_dict() for change in self.pins], "waiting": self.waiting}


@listing_once()
def news(stores: Stores, agents: list[str]) -> News:
    """Each change of a pin is given once. `agents` are those that are read, of which the first is the reader."""
    changes = stores.gather(lambda store: store.view(lambda view: _changes(store, view, agents)))
    return News(changes, stores.layers.view(lambda view: waiting(view, agents[0]).proposals))


def _changes(store: Store, view: View, agents: list[str]) -> list[PinChange]:
    """What was last told is kept in the cache, as ids and hashes. Losing it costs a repeat."""
    folder = os.path.join(cache.cache_root(), "pins-told")
    path = os.path.join(folder, hex_digest(ascii((store.backend.location, agents))))
    told: dict[str, tuple[str, str]] = {}
    with suppress(OSError, ValueError, TypeError, AttributeError), open(path, "rb") as file:
        told = {mark: (str(pin), str(one)) for mark, (pin, one) in orjson.loads(file.read()).items()}
    found = {hex_digest(b.id, value_text(b.value), b.valid_to or ""): (pin, b) for pin, b in pins(view, agents)}
    if found.keys() == told.keys():
        return []
    lost = {pin: one for mark, (pin, one) in told.items() if mark not in found}
    changes = [
        PinChange("changed", belief, write_of(_last_change(belief)))
        if pin in lost
        else PinChange("pinned", belief, None)
        for mark, (pin, belief) in found.items()
        if mark not in told
    ]
    still = {pin for mark, (pin, _) in found.items() if mark not in told}
    changes += [_unpinned(view, pin, one) for pin, one in lost.items() if pin not in still]
    with suppress(OSError):
        cache.make_private(folder)
        with replacing(path, durable=False) as file:
            file.write(orjson.dumps({mark: (pin, belief.id) for mark, (pin, belief) in found.items()}))
    return changes


def _last_change(belief: Belief) -> dict[str, Any]:
    return max([*belief.records, *filter(None, (part.ended_by for part in belief.ended_parts))], key=fold_order)


def _unpinned(view: View, pin: str, belief_id: str) -> PinChange:
    belief = view.named_belief(belief_id)
    last = max((r for r in view.snapshot.effective.pins if r["target"] == pin), key=fold_order, default=None)
    cause = last if last and not last["pinned"] else belief and belief.status != "expired" and belief.ended_by
    return PinChange("unpinned", belief, write_of(cause) if cause else None)
