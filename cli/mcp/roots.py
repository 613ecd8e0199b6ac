"""Which project the client works in. A host may start its servers in any folder, so the client is asked, once."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from pail.cli.output import console
from pail.store.system.repository import find_repository

MAX_WAIT_S = 5.0

MoveTo = Callable[[str], None]


class Roots:
    def __init__(self, move_to: MoveTo | None) -> None:
        self._move_to = move_to  # None once it is settled.
        self._turn = anyio.Lock()

    def _is_open(self, context: ServerRequestContext[Any]) -> bool:
        capabilities = context.session.client_capabilities
        return bool(self._move_to and capabilities and capabilities.roots is not None)

    async def ask(self, context: ServerRequestContext[Any]) -> None:
        if context.protocol_version in types.version.MODERN_PROTOCOL_VERSIONS:
            return
        async with self._turn:
            if self._is_open(context):
                answer = None
                with anyio.move_on_after(MAX_WAIT_S), suppress(MCPError, ValueError):
                    answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
                await self._settle(answer)

    async def ask_in_reply(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        """In later revisions of the protocol the question is the reply, and the client repeats its call."""
        async with self._turn:
            if self._is_open(context):
                if params.input_responses is None:
                    return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
                await self._settle(params.input_responses.get("roots"))
        return None

    async def _settle(self, answer: object) -> None:
        if not isinstance(answer, types.ListRootsResult):
            console.warn("the client did not name its roots, so the project is that of the working folder")
        elif self._move_to:
            paths = (os.fsdecode(unquote_to_bytes(urlsplit(str(root.uri)).path)) for root in answer.roots)
            found = [one for path in paths if "\0" not in path and (one := find_repository(path))]
            if found and find_repository() not in found:
                await anyio.to_thread.run_sync(self._move_to, found[0].top)
        self._move_to = None
