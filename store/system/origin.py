"""How the present call came: by a command, an import, a hook or a model's tool call."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import monotonic
from typing import Any, NamedTuple

MAX_VIA_CHARS = 60


class Origin(NamedTuple):
    via: str | None = None  # None for a call from Python.
    is_from_host: bool = False  # A model made the call, in a host whose hook may have seen what the person typed.
    source: str | None = None  # What a tool call claims. It counts for pins and verdicts too, which store none.
    due_at: float = inf  # By `time.monotonic`. A hook must answer in time, so what can be left out stops then.

    @property
    def seconds_left(self) -> float:
        return max(0, self.due_at - monotonic())


_origin: ContextVar[Origin] = ContextVar("origin", default=Origin())  # noqa: B039


def current() -> Origin:
    return _origin.get()


@contextmanager
def coming(**changes: Any) -> Iterator[None]:
    """The calls inside have these fields of `Origin`."""
    if via := changes.get("via"):
        changes["via"] = "".join(filter(str.isprintable, via))[:MAX_VIA_CHARS]  # A client chooses its own name.
    token = _origin.set(current()._replace(**changes))
    try:
        yield
    finally:
        _origin.reset(token)
