"""A small agent over the typed tools. The conversation lives only in this process; what it knows is in the store."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pail.cli.tools.toolbox import Toolbox
from pail.format.errors import Refused, Unavailable
from pail.format.secrets import find_secret
from pail.store.librarian.conversation import Request, ToolCall, ToolResult, ToolSchema, Turn
from pail.store.librarian.models import Model

MAX_ROUNDS = 8
MAX_CALLS_PER_ROUND = 20
# Older exchanges are dropped, since a local model's context is short.
MAX_HISTORY_CHARS = 8000

_ROLE = "You are a concise assistant. This conversation is not saved: store at once what the user tells you to keep."

# Takes a call with its result, or the answer.
Show = Callable[[dict[str, Any]], None]


class Chat:
    def __init__(self, toolbox: Toolbox, model: Model, show: Show) -> None:
        self._toolbox, self._model, self._show = toolbox, model, show
        self._exchanges: list[list[Turn]] = []

    def say(self, text: str) -> None:
        """One exchange. If it fails it is left out of the conversation, though the calls that were shown stand."""
        if kind := find_secret(text):
            raise Refused(
                f"that holds what looks like {kind}, so it was not sent", "leave the credential out", "secret"
            )
        while sum(_size_chars(turn) for exchange in self._exchanges for turn in exchange) > MAX_HISTORY_CHARS:
            del self._exchanges[0]
        earlier = [turn for exchange in self._exchanges for turn in exchange]
        instructions = _without_secrets(self._toolbox.instructions())
        system = f"{_ROLE} Today is {datetime.now():%A %Y-%m-%d}. {instructions}"
        tools = [
            ToolSchema(tool.name, self._toolbox.description(tool, ""), tool.schema) for tool in self._toolbox.tools
        ]
        turns: list[Turn] = [text]
        for _ in range(MAX_ROUNDS):
            reply = self._model.ask(Request(system, earlier + turns, tools=tools))
            turns.append(reply)
            if reply.text.strip() or not reply.calls:
                self._show({"type": "answer", "text": reply.text.strip()})
            if not reply.calls:
                self._exchanges.append(turns)
                return
            turns.append([self._run(call, number) for number, call in enumerate(reply.calls)])
        raise Unavailable(
            f"the model gave no answer in {MAX_ROUNDS} rounds of calls", "ask again, or try a larger model", "no_answer"
        )

    def _run(self, call: ToolCall, number: int) -> ToolResult:
        if number >= MAX_CALLS_PER_ROUND:
            return ToolResult(call, f"Error: not run; make at most {MAX_CALLS_PER_ROUND} calls at once.", True)
        reply = self._toolbox.call(call.name, call.arguments)
        result = {"result": reply.text, "is_error": reply.is_error}
        self._show({"type": "call", "tool": call.name, "arguments": call.arguments, **result})
        return ToolResult(call, _without_secrets(reply.text), reply.is_error)


def _size_chars(turn: Turn) -> int:
    if isinstance(turn, list):
        return sum(len(result.text) + len(str(result.call.arguments)) for result in turn)
    return len(turn if isinstance(turn, str) else turn.text)


def _without_secrets(text: str) -> str:
    """A credential that was let into the store is not thereby let out of it. Tools give one belief a line."""
    return "\n".join("(a credential, withheld)" if find_secret(line) else line for line in text.split("\n"))
