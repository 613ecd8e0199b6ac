"""What a page must know of the memories that it is made from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pail.store.reading.store import Store


class Scope(NamedTuple):
    stores: Mapping[str | None, Store]  # By the name that their beliefs have as `store`, which is None for a lone one.
    covers: str  # Which memories these are, as part of a sentence.
    omits: str  # A sentence about the user's other memories, or nothing.
    command: str  # What a shell command starts with, to reach them from any folder.
    waiting_elsewhere: Sequence[tuple[str, int, bool]] = ()  # An agent, its proposals, and whether that count is exact.
    is_current: bool = False  # Only what holds is shown: no past, chats, proposals or paths.
