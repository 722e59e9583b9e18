"""What one user does to the benchmark's own server. It runs in a process of its own."""

import asyncio
import json
import os
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from itertools import count

import aiohttp
import numpy as np
from pydantic import SecretStr
from websockets.exceptions import ConnectionClosed
from websockets.frames import Frame, Opcode

from tests.limits.rig import connection, rest_of, unread
from tests.server import Server
from tests.session.listening import sounds

USER = "heavy"
HISTORY = "/v1/conversations/long/messages"
FRAME_S = 0.02


async def unread_histories(server, seen):
    async def ask():
        async with unread(server.url, HISTORY, server.token(USER)) as reader:
            seen[f"HTTP {reader.status}"] += 1
            await asyncio.Future()

    await asyncio.gather(*(ask() for _ in range(30)))


async def searches(server, seen):
    await _again_and_again(server, seen, 100, "/v1/memories?query=walk+with+my+sister+{}")


async def histories(server, seen):
    await _again_and_again(server, seen, 20, HISTORY)


async def fast_noise(server, seen):
    await asyncio.gather(*(_noisy(server, seen, USER, speed=10) for _ in range(16)))


async def idle_connections(server, seen):
    async def sit():
        async with connection(server.url) as (reader, _):
            seen["opened"] += 1
            await rest_of(reader)
            seen["closed by the server"] += 1

    await asyncio.gather(*(sit() for _ in range(900)))


async def microphones(server, seen):
    await asyncio.gather(*(_noisy(server, seen, f"user{n}", speed=1) for n in range(200)))


async def _again_and_again(server, seen, lanes, path):
    """Each lane asks again as soon as it has an answer, whatever `Retry-After` says."""
    numbers, headers = count(), {"Authorization": f"Bearer {server.token(USER)}"}

    async def ask(client):
        while True:
            async with client.get(path.format(next(numbers))) as answer:
                seen[f"HTTP {answer.status}"] += 1
                async for _ in answer.content.iter_any():
                    pass

    async with aiohttp.ClientSession(server.url, headers=headers) as client:
        await asyncio.gather(*(ask(client) for _ in range(lanes)))


def _noise_frames():
    """It swells and fades, so no loudness gate spares the server the work of judging it."""
    swell = 1.1 + np.sin(np.linspace(0, 12 * np.pi, 2 * sounds.RATE))
    pcm, size = sounds.pcm(sounds.noise(2, 0.05) * swell), 2 * int(FRAME_S * sounds.RATE)
    cut = (pcm[at : at + size] for at in range(0, len(pcm), size))
    return [Frame(Opcode.BINARY, frame).serialize(mask=True) for frame in cut]


NOISE = _noise_frames()


async def _noisy(server, seen, user, speed):
    """It goes on through any error. If it is disconnected, it comes back when it was told to."""

    async def send(transport):
        began = time.monotonic()
        for number in count():
            await asyncio.sleep(began + number * FRAME_S - time.monotonic())
            if transport.get_write_buffer_size() < 1 << 16 and not transport.is_closing():
                at = number * speed % len(NOISE)
                transport.write(b"".join(NOISE[at : at + speed]))

    while True:
        wire, wait_s = await server.socket(ping_interval=None, open_timeout=None), 1
        await wire.send("hello", token=server.token(user))
        sending = asyncio.create_task(send(wire.ws.transport))
        try:
            with suppress(ConnectionClosed):
                async for frame in wire.ws:
                    if isinstance(frame, str) and (event := json.loads(frame))["type"] == "error":
                        seen[event["code"] + " and closed" * event["fatal"]] += 1
                        wait_s = event.get("retry_after_ms", 1000) / 1000
        finally:
            sending.cancel()
        await asyncio.sleep(wait_s)


def serve(pipe):
    """Runs each load that it is sent until it is sent anything else, and says what it saw."""

    async def run(load, url, secret):
        seen = Counter()
        async with AsyncExitStack() as stack:
            task = asyncio.create_task(load(Server(url, stack, SecretStr(secret)), seen))
            await asyncio.to_thread(pipe.recv)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        return dict(seen)

    # It stands for other machines, so it should not take the server's processor.
    os.nice(5)
    while True:
        pipe.send(asyncio.run(run(*pipe.recv())))
