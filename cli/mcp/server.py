"""The MCP server: serves a toolbox on stdio, and tells the host when the brief in its description changes."""

from contextlib import suppress
from functools import partial
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from pail import __version__
from pail.cli.mcp.roots import MoveTo, Roots
from pail.cli.mcp.wire import stdio
from pail.cli.tools.toolbox import Toolbox

# How often to look for the writes of other processes. On a bucket each look is two paid requests.
WATCH_DIRECTORY_S, WATCH_BUCKET_S = 2.0, 60.0
# A belief can expire with no write at all.
WATCH_EXPIRY_S = 60.0
# The writes of one burst make one notification.
SETTLE_S = 0.1
# A read waits this long for the writes that were sent before it, which a language model can make slow.
MAX_WAIT_FOR_WRITES_S = 5.0
# Some hosts show a model only the instructions at first, so the handshake waits for a bucket's brief. Not for long,
# since a host gives up on a server that is slow to start.
MAX_WAIT_FOR_BUCKET_S = 4.0
_NOT_READ_YET = "It is still being read. Do not take it to be empty."

_Context = ServerRequestContext[Any]


class _Service:
    def __init__(self, toolbox: Toolbox, move_to: MoveTo | None) -> None:
        self._toolbox, self._roots = toolbox, Roots(move_to)
        self._is_remote = toolbox.memory.is_remote
        self._brief = _NOT_READ_YET if self._is_remote else toolbox.brief()
        self._listed_brief: str | None = None
        self._handshake_session: ServerSession | None = None
        self._bus = InMemorySubscriptionBus()
        self._was_called = anyio.Event()
        self._turn_to_write = anyio.Lock()  # Fair, so writes land in the order in which they were sent.
        self._server: Server[Any] = Server(
            "pail",
            version=__version__,
            instructions=toolbox.instructions(self._brief),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self._options = self._server.create_initialization_options(NotificationOptions(tools_changed=True))

    async def _fresh_brief(self) -> str:
        self._brief = await anyio.to_thread.run_sync(self._toolbox.brief, abandon_on_cancel=True)
        self._server.instructions = self._options.instructions = self._toolbox.instructions(self._brief)
        return self._brief

    async def _list_tools(self, context: _Context, _: object) -> types.ListToolsResult:
        await self._roots.ask(context)
        self._listed_brief = brief = await self._fresh_brief()
        # Later revisions of the protocol have no handshake, and notify only those who subscribe.
        if context.protocol_version not in types.version.MODERN_PROTOCOL_VERSIONS:
            self._handshake_session = context.session
        tools = [
            types.Tool(
                name=tool.name,
                description=await anyio.to_thread.run_sync(self._toolbox.description, tool, brief),
                input_schema=tool.schema,
                # No tool erases, and every write can be undone. `codex exec` cancels a call that is marked destructive.
                annotations=types.ToolAnnotations(
                    read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
                ),
            )
            for tool in self._toolbox.tools
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(
        self, context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        await self._roots.ask(context)
        if question := await self._roots.ask_in_reply(context, params):
            return question
        client = context.session.client_params
        call = partial(
            self._toolbox.call, params.name, params.arguments or {}, client.client_info.name if client else ""
        )
        if any(tool.writes and tool.name == params.name for tool in self._toolbox.tools):
            async with self._turn_to_write:
                reply = await anyio.to_thread.run_sync(call)
        else:
            with anyio.move_on_after(MAX_WAIT_FOR_WRITES_S):
                async with self._turn_to_write:
                    pass
            reply = await anyio.to_thread.run_sync(call)
        self._was_called.set()
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=reply.is_error)

    async def _watch(self) -> None:
        briefed, briefed_at = object(), 0.0
        while True:
            with anyio.move_on_after(WATCH_BUCKET_S if self._is_remote else WATCH_DIRECTORY_S):
                await self._was_called.wait()
            await anyio.sleep(SETTLE_S)
            self._was_called = anyio.Event()
            if self._is_remote and self._listed_brief is None:
                continue
            revision = await anyio.to_thread.run_sync(self._toolbox.revision)
            if revision is briefed and anyio.current_time() - briefed_at < WATCH_EXPIRY_S:
                continue
            briefed, briefed_at = revision, anyio.current_time()
            brief = await self._fresh_brief()
            if self._listed_brief not in (None, brief):
                self._listed_brief = brief
                await self._bus.publish(ToolsListChanged())
                if self._handshake_session is not None:
                    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                        await self._handshake_session.send_tool_list_changed()

    async def run(self) -> None:
        if self._is_remote:
            with anyio.move_on_after(MAX_WAIT_FOR_BUCKET_S):
                await self._fresh_brief()
        async with stdio() as (read_stream, write_stream), anyio.create_task_group() as tasks:
            tasks.start_soon(self._watch)
            await self._server.run(read_stream, write_stream, self._options)
            tasks.cancel_scope.cancel()


def serve(toolbox: Toolbox, move_to: MoveTo | None = None) -> None:
    """Until stdin ends. `move_to` is given the folder of the client's project, if that is not the working one."""

    async def run() -> None:
        await _Service(toolbox, move_to).run()

    try:
        anyio.run(run)
    except ExceptionGroup as group:
        if group.subgroup(BrokenPipeError) is None:
            raise
        raise BrokenPipeError from None
