"""The tools for a loop of one's own, in the shapes of the OpenAI and Anthropic APIs."""

from collections.abc import Mapping
from typing import Any

from pail.cli.tools.replies import Reply
from pail.cli.tools.toolbox import DEFAULT_REPLY_TOKENS, Toolbox
from pail.format.errors import Refused, check_count
from pail.format.jsonlines import parse_json
from pail.store.librarian.models import configured_model
from pail.store.memory import Location, Memory
from pail.store.reading.store import Warn

MIN_REPLY_TOKENS = 100


class Tools:
    """The tools of `pail mcp`, over the `memory` that `store` and the `options` of `Memory` name.

    `typed`, `read_only`, `budget`, `model` and `model_url` are as that command's flags.
    """

    def __init__(
        self,
        store: Location | None = None,
        *,
        typed: bool = False,
        read_only: bool = False,
        budget: int = DEFAULT_REPLY_TOKENS,
        model: str | None = None,
        model_url: str | None = None,
        **options: Any,
    ) -> None:
        if isinstance(store, Memory):
            raise TypeError("Tools opens its own Memory: give it the store and the keywords, and use tools.memory")
        check_count(budget, "budget", least=MIN_REPLY_TOKENS)
        tell_caller = options.pop("on_warning", lambda message: None)

        def open_memory(tell_model: Warn) -> Memory:
            def warn(message: str) -> None:
                tell_caller(message)
                tell_model(message)

            return Memory(store, on_warning=warn, **options)

        librarian = configured_model(model, model_url)
        self._toolbox = Toolbox(open_memory, typed=typed, read_only=read_only, budget=budget, model=librarian)
        self.memory = self._toolbox.memory

    def instructions(self) -> str:
        """Text for the system prompt: when to use the tools, and a brief of the memory as it is now."""
        return self._toolbox.instructions()

    def openai(self) -> list[dict[str, Any]]:
        """The `tools` of a Chat Completions request."""
        return [{"type": "function", "function": function} for function in self._schemas("parameters")]

    def anthropic(self) -> list[dict[str, Any]]:
        """The `tools` of a Messages request."""
        return self._schemas("input_schema")

    def _schemas(self, field: str) -> list[dict[str, Any]]:
        box = self._toolbox
        return [{"name": one.name, "description": box.description(one, ""), field: one.schema} for one in box.tools]

    def call(self, name: str, arguments: Mapping[str, Any] | str) -> str:
        """Run the tool `name`, with `arguments` that may be JSON text. An error is a reply too, for the model."""
        return self._reply(name, arguments).text

    def answer(self, call: Any) -> dict[str, Any]:
        """Run a `call` of either API, as a dict or the SDK's object. Returns the tool message or the result block."""
        fields = call if isinstance(call, Mapping) else call.model_dump()
        if function := fields.get("function"):
            text = self.call(function["name"], function.get("arguments"))
            return {"role": "tool", "tool_call_id": fields["id"], "content": text}
        reply = self._reply(fields["name"], fields.get("input"))
        return {"type": "tool_result", "tool_use_id": fields["id"], "content": reply.text, "is_error": reply.is_error}

    def _reply(self, name: str, arguments: object) -> Reply:
        if isinstance(arguments, str):
            try:
                arguments = parse_json((arguments.strip() or "{}").encode(errors="replace"))
            except Refused:
                return self._toolbox.call(name, arguments)  # It says that they are no JSON object.
        return self._toolbox.call(name, dict(arguments) if isinstance(arguments, Mapping) else arguments or {})
