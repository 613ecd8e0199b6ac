"""What a tool is, and what it runs with."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pail import Memory
from pail.cli.tools.arguments import Arguments, json_schema
from pail.cli.tools.replies import Reply
from pail.store.librarian.models import Model


class Setting(NamedTuple):
    memory: Memory
    room: int  # The tokens that a reply may take.
    model: Model | None
    warn: Callable[[str], None]


class Tool(NamedTuple):
    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Setting, Any], Reply]
    writes: bool = False
    shows_brief: bool = False
    shows_predicates: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        return json_schema(self.arguments)
