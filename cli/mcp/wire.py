"""The SDK's stdio transport, with two gaps closed.

It drops a line that is no JSON-RPC message without a word, and when stdin ends it cancels the calls in flight,
though their writes may land. Here every such line gets an error, and every call that was read gets its answer.
"""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import anyio
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

MAX_DRAIN_S = 120
_DRAIN_POLL_S = 0.01
_EXPECTED = "send one JSON-RPC 2.0 message a line, in valid UTF-8"
_NEVER_ANSWERED = ("subscriptions/listen",)


class _Wire:
    """Stands between stdin and the SDK's reader, and between the server and the SDK's writer."""

    def __init__(self) -> None:
        self.outgoing, self.to_send = anyio.create_memory_object_stream[SessionMessage]()
        self._unanswered: set[str] = set()

    async def lines(self) -> AsyncIterator[str]:
        async for data in anyio.wrap_file(sys.stdin.buffer):
            if data.isspace():
                continue
            try:
                line = data.decode("utf-8-sig")
                message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
            except ValueError:
                await self._refuse(data)
            else:
                self._note(message)
                yield line
        with anyio.move_on_after(MAX_DRAIN_S):
            while self._unanswered:
                await anyio.sleep(_DRAIN_POLL_S)

    def _note(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest) and message.method not in _NEVER_ANSWERED:
            self._unanswered.add(str(message.id))
        elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            self._unanswered.discard(str((message.params or {}).get("requestId")))

    async def _refuse(self, data: bytes) -> None:
        try:
            # Leniently, to find the id of a request that has one bad byte: its sender waits for that id.
            given = json.loads(data.decode("utf-8-sig", "surrogateescape"))
            error = types.ErrorData(code=types.INVALID_REQUEST, message=f"Invalid request: {_EXPECTED}")
        except (ValueError, RecursionError):
            given, error = None, types.ErrorData(code=types.PARSE_ERROR, message=f"Parse error: {_EXPECTED}")
        fields = given if isinstance(given, dict) else {}
        if "method" not in fields and ("result" in fields or "error" in fields):
            return  # To answer an answer could start an endless exchange.
        reply = types.JSONRPCError(jsonrpc="2.0", id=fields["id"] if _is_id(fields.get("id")) else None, error=error)
        with suppress(anyio.ClosedResourceError):
            await self.outgoing.send(SessionMessage(reply))

    async def relay(self, write_stream: Any) -> None:
        async with write_stream, self.to_send:
            async for item in self.to_send:
                await write_stream.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    self._unanswered.discard(str(item.message.id))


def _is_id(given: object) -> bool:
    return given.isprintable() if isinstance(given, str) else type(given) is int


@asynccontextmanager
async def stdio() -> AsyncIterator[tuple[Any, Any]]:
    """The streams for `Server.run`. While they are open, whatever else is printed goes to stderr."""
    wire = _Wire()
    # The transport only iterates over its stdin.
    async with (
        stdio_server(stdin=cast("anyio.AsyncFile[str]", wire.lines())) as (read_stream, write_stream),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(wire.relay, write_stream)
        yield read_stream, wire.outgoing
