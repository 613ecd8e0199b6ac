"""The MCP server: serves a toolbox on stdio. Its tools never change, since that would drop the host's prompt cache."""

from functools import partial
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import Server

from pail import __version__
from pail.cli.mcp.roots import MoveTo, Roots
from pail.cli.mcp.wire import stdio
from pail.cli.tools.toolbox import Toolbox
from pail.store.reading.prompt_lines import EMPTY
from pail.store.system.repository import find_repository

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
        brief = _NOT_READ_YET if self._is_remote and not toolbox.with_hooks else toolbox.brief()
        if move_to and brief.strip() == EMPTY.strip() and not find_repository():
            brief = _NOT_READ_YET  # The client has yet to name its project.
        self._listed: types.ListToolsResult | None = None
        self._turn_to_write = anyio.Lock()  # Fair, so writes land in the order in which they were sent.
        self._server: Server[Any] = Server(
            "pail",
            version=__version__,
            instructions=toolbox.instructions(brief),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self._options = self._server.create_initialization_options()

    async def _fresh_brief(self) -> str:
        brief = await anyio.to_thread.run_sync(self._toolbox.brief, abandon_on_cancel=True)
        self._server.instructions = self._options.instructions = self._toolbox.instructions(brief)
        return brief

    async def _list_tools(self, context: _Context, _: object) -> types.ListToolsResult:
        await self._roots.ask(context)
        if self._listed is not None:
            return self._listed
        brief = await self._fresh_brief()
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
        self._listed = types.ListToolsResult(tools=tools)
        return self._listed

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
        return types.CallToolResult(content=[types.TextContent(text=reply.text)], is_error=reply.is_error)

    async def run(self) -> None:
        if self._is_remote:
            with anyio.move_on_after(MAX_WAIT_FOR_BUCKET_S):
                await self._fresh_brief()
        async with stdio() as (read_stream, write_stream):
            await self._server.run(read_stream, write_stream, self._options)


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
