"""The tools of MCP servers. One task owns each connection, and makes it again when it is lost."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import httpx2
from loguru import logger
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, CallToolResult, EmbeddedResource, TextContent, Tool

from voice_companion import telemetry
from voice_companion.cancellation import stop_signal
from voice_companion.core.tools import NoOutcomeError, ToolCall, ToolError, ToolSpec
from voice_companion.core.turn_info import TurnInfo
from voice_companion.engines.tools.mcp_config import ServerConfig

START_UP_S = 10
"""Start-up waits no longer for a server; it joins when it is ready."""
CONNECT_S = 120
"""A command such as `npx` may first have to download the server."""
LOOK_EVERY_S, LIST_S = 5, 60
FIRST_PAUSE_S, LAST_PAUSE_S = 0.5, 15
MOST_TOOLS = 64


class McpTools:
    def __init__(self, configs: Mapping[str, ServerConfig], taken: Collection[str]) -> None:
        """`taken` are the names of the server's other tools."""
        self._taken = set(taken)
        self._servers = [_Server(name, config, self._name) for name, config in configs.items()]
        self._names: dict[tuple[str, str], str] = {}
        self._offered: dict[str, tuple[_Server, str]] = {}
        self._specs: list[ToolSpec] = []

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for server in self._servers:
                tasks.create_task(server.run(stop_signal()))

    async def settled(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_UP_S):
                for server in self._servers:
                    await server.tried.wait()

    def specs(self) -> Sequence[ToolSpec]:
        return self._specs

    async def call(self, call: ToolCall, arguments: Mapping[str, Any], turn: TurnInfo) -> object:
        if call.name not in self._offered:
            raise ToolError("The tool's server is not available now.")
        server, name = self._offered[call.name]
        return await server.call(name, arguments)

    def _name(self) -> None:
        """A tool keeps its first name, so a server's outage sends no call to another server."""
        self._offered, self._specs = {}, []
        for server in self._servers:
            for tool in server.tools:
                if (server.name, tool.name) not in self._names:
                    self._names[server.name, tool.name] = self._free_name(server.name, tool.name)
                name = self._names[server.name, tool.name]
                self._offered[name] = (server, tool.name)
                reads = bool(tool.annotations and tool.annotations.read_only_hint)
                about = tool.description or name
                self._specs.append(ToolSpec(name, about, tool.input_schema, repeatable=reads))

    def _free_name(self, server: str, tool: str) -> str:
        wishes = (tool, f"{server}_{tool}", f"t{len(self._names)}_{tool}")
        names = [re.sub(r"[^A-Za-z0-9_-]", "_", wish)[:64] for wish in wishes]
        self._taken.add(name := next((n for n in names if n and n not in self._taken), names[-1]))
        return name


class _Server:
    def __init__(self, name: str, config: ServerConfig, changed: Callable[[], None]) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self.tried = asyncio.Event()
        self._config, self._changed = config, changed
        self._client: Client | None = None
        self._in_doubt = asyncio.Event()

    async def run(self, is_stopping: Callable[[], bool]) -> None:
        pause_s = FIRST_PAUSE_S
        while not is_stopping():
            try:
                async with (
                    asyncio.timeout(CONNECT_S) as deadline,
                    _connected(self._config) as client,
                ):
                    deadline.reschedule(None)
                    await self._watch(client, is_stopping)
            except Exception as error:
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                # Its message may hold a URL with a key in it.
                logger.warning("The MCP server {} is down ({})", self.name, type(error).__name__)
                telemetry.engine_failed("mcp", "unavailable")
            pause_s = FIRST_PAUSE_S if self._client else min(2 * pause_s, LAST_PAUSE_S)
            self._client = None
            self._offer([])
            await asyncio.sleep(0 if is_stopping() else pause_s)

    async def call(self, name: str, arguments: Mapping[str, Any]) -> object:
        if self._client is None:
            raise ToolError("The tool's server is not available now.")
        try:
            result = await self._client.call_tool(name, dict(arguments))
        except Exception as error:
            self._in_doubt.set()
            if isinstance(error, MCPError) and error.code != CONNECTION_CLOSED:
                raise ToolError(error.message) from None
            raise NoOutcomeError("The tool's server was lost.") from None
        if result.is_error:
            raise ToolError(_text_of(result))
        return _text_of(result) or result.structured_content

    async def _watch(self, client: Client, is_stopping: Callable[[], bool]) -> None:
        """Listing its tools shows both that it is alive, and what it has now."""
        try:
            while not is_stopping():
                self._in_doubt.clear()
                async with asyncio.timeout(LIST_S):
                    tools = await _listed(client)
                self._client = client
                self._offer(tools)
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_EVERY_S):
                        await self._in_doubt.wait()
        finally:
            self._offer([])

    def _offer(self, tools: list[Tool]) -> None:
        self.tried.set()
        if tools != self.tools:
            self.tools = tools
            self._changed()
            logger.info("The MCP server {} has {} tools", self.name, len(tools))


@asynccontextmanager
async def _connected(config: ServerConfig) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        way: Any
        if config.url and config.type == "sse":
            way = sse_client(config.url, config.headers)
        elif config.url:
            http = httpx2.AsyncClient(headers=config.headers, timeout=CONNECT_S)
            way = streamable_http_client(
                config.url, http_client=await stack.enter_async_context(http)
            )
        else:
            # The child gets PATH and the like, but none of this server's keys.
            way = StdioServerParameters(
                command=config.command or "", args=config.args, env=config.env, cwd=config.cwd
            )
        yield await stack.enter_async_context(Client(way, cache=None))


async def _listed(client: Client) -> list[Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) < MOST_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools[:MOST_TOOLS]


def _text_of(result: CallToolResult) -> str:
    def text(block: object) -> str:
        part = block.resource if isinstance(block, EmbeddedResource) else block
        return part.text if isinstance(part, TextContent) else getattr(part, "text", "(not text)")

    return "\n".join(map(text, result.content))
