"""Connections on which nothing useful happens."""

import asyncio
from contextlib import AsyncExitStack, suppress
from urllib.parse import quote

import pytest
from websockets.exceptions import ConnectionClosed

from tests.limits.rig import connection, head, rest_of
from tests.server import running
from voice_companion.cli import connections
from voice_companion.core.allowances import Rate
from voice_companion.http import deadlines


@pytest.mark.parametrize(
    "start", [b"", b"GET /healthz HTTP/1.1\r\nA: ", head("/healthz") + b"GET /"]
)
async def test_a_connection_that_never_finishes_a_request_is_closed(server, monkeypatch, start):
    wire = await server.hello()
    monkeypatch.setattr(connections, "HEAD_S", 0.2)
    async with connection(server.url) as (reader, writer), asyncio.timeout(30):
        writer.write(start)
        closed = asyncio.create_task(rest_of(reader))
        while not closed.done():
            writer.write(b"a" if start else b"")
            await asyncio.sleep(0.02)
    assert (await wire.turn("Hi"))[-1]["status"] == "completed"


async def test_a_body_that_trickles_is_refused(server, monkeypatch):
    monkeypatch.setattr(deadlines, "STALL_S", 0.2)
    async with connection(server.url) as (reader, writer), asyncio.timeout(30):
        writer.write(head("/v1/me/preferences", method="PUT", Content_Length=10_000))
        answer = asyncio.create_task(reader.readline())
        while not answer.done():
            writer.write(b" ")
            await asyncio.sleep(0.02)
        assert b" 408 " in answer.result()


async def test_heads_and_pipelines_are_bounded_above_real_use(server):
    async def answer(request):
        async with connection(server.url) as (reader, writer), asyncio.timeout(30):
            writer.write(request)
            return await rest_of(reader)

    longest = head(f"/healthz?query={quote('😀' * 4000)}", "t" * 32_000, Connection="close")
    assert b" 200 " in await answer(longest)
    assert b"head may have" in await answer(b"GET /" + b"a" * connections.MAX_HEAD_BYTES)
    last = head("/healthz", Connection="close")
    assert (await answer(head("/healthz") * 9 + last)).count(b" 200 ") == 10
    assert (await answer(head("/healthz") * 500 + last)).count(b" 200 ") < 20


async def test_strangers_make_way_for_each_other_by_address_and_never_for_a_user(monkeypatch):
    monkeypatch.setattr(connections, "LOBBY_BYTES", 8 * connections.CONNECTION_BYTES)
    monkeypatch.setattr(connections, "HEAD_S", 600)
    monkeypatch.setattr("voice_companion.transports.native.connection.HELLO_S", 600)
    async with running() as server, AsyncExitStack() as stack:
        user, silent = await server.hello(), await server.socket()
        reader, writer = await stack.enter_async_context(connection(server.url, "127.0.0.2"))
        flood = [await stack.enter_async_context(connection(server.url)) for _ in range(20)]
        async with asyncio.timeout(30):
            assert await rest_of(flood[0][0]) == b""
            await silent.ws.wait_closed()
        writer.write(head("/healthz"))
        assert b" 200 " in await reader.readline()
        assert (await user.turn("Hi"))[-1]["status"] == "completed"


async def test_a_flood_of_pings_ends_the_socket(server, monkeypatch):
    monkeypatch.setattr(connections, "EMPTY_FRAMES", Rate(10, 600))
    wire = await server.hello()
    await (await wire.ws.ping())
    with suppress(ConnectionClosed):
        for _ in range(20):
            await wire.ws.ping()
    await asyncio.wait_for(wire.ws.wait_closed(), 30)
