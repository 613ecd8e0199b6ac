"""A conversation with a model, in no provider's form."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class ToolSchema(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: object  # A JSON object, if the model did as it should.


class ToolResult(NamedTuple):
    call: ToolCall
    text: str
    is_error: bool


class ModelReply(NamedTuple):
    text: str
    calls: list[ToolCall]
    stop: str  # done, cut_off or refused.
    raw: Any  # As the provider wants it back in the next request.


# The user's words, the model's reply, or the results of all the calls in that reply.
Turn = str | ModelReply | list[ToolResult]


class Example(NamedTuple):
    question: str
    answer: str


class Request(NamedTuple):
    system: str
    turns: Sequence[Turn]
    schema: dict[str, Any] | None = None  # What the reply must fit.
    tools: Sequence[ToolSchema] = ()
    examples: Sequence[Example] = ()  # Sent as earlier turns, where a small model learns most from them.
