"""This server as people deploy it: a secret, memory, care, resuming and an open microphone."""

import asyncio
import json
import secrets
import time
from contextlib import AsyncExitStack, suppress
from itertools import count

import aiohttp
import numpy as np
from pydantic import SecretStr
from websockets import ConnectionClosed
from websockets.frames import Frame, Opcode

from tests.bench.race import standin, track
from tests.session.listening import sounds
from voice_companion.http import auth

SECRET = secrets.token_hex(32)
FRAME_S, PHASES = 0.04, 8
"""Frames are as long as the browser package's, and the clients do not all send at once."""
MICROPHONES, LISTEN_S = 250, 15
SETTINGS = {
    "COMPANION_AUTH_SECRET": SECRET,
    "COMPANION_MEMORY": "true",
    # Learning waits for a user to fall quiet, as they would here only while others are set up.
    "COMPANION_LEARN_AFTER_S": "3600",
    # Nobody speaks here, so it is never asked.
    "COMPANION_STT": "openai",
    "COMPANION_STT_BASE_URL": f"http://{track.HOST}:9/v1",
    "COMPANION_STT_MODEL": "standin",
}


def _frames(audio):
    pcm, size = sounds.pcm(audio), 2 * round(FRAME_S * sounds.RATE)
    cut = (pcm[at : at + size] for at in range(0, len(pcm), size))
    return [Frame(Opcode.BINARY, frame).serialize(mask=True) for frame in cut]


QUIET = _frames(sounds.room(2))
# It swells and fades, so the loudness gate stays open and the detector reads every frame.
NOISY = _frames(sounds.noise(2, 0.01, 0.5) * (1.1 + np.sin(np.linspace(0, 12 * np.pi, 32_000))))


def _token(user):
    return auth.issue(SecretStr(SECRET), user, 3600)


async def _open(port, user, stack):
    return await track.Client.open(port, user, stack, token=_token(user), resumable=True)


async def _give_a_past(server, user):
    """So that each turn has a profile to build, and messages to search."""
    past = [
        {"id": str(n), "role": role, "text": standin.reply_to(f"{user} {n}").partition("\n")[2]}
        | {"created_at": time.time() - 86_400 + n}
        for n, role in enumerate(5 * ["user", "assistant"])
    ]
    facts = [
        {"id": f"f{n:032x}", "text": text, "created_at": time.time() - 86_400}
        for n, text in enumerate(["The user has a sister.", "The user works nights."])
    ]
    async with aiohttp.request(
        "POST",
        f"http://{track.HOST}:{server.port}/v1/import",
        json={"conversations": [{"id": "past", "messages": past}], "facts": facts},
        headers={"Authorization": f"Bearer {_token(user)}"},
        raise_for_status=True,
    ) as answer:
        assert (await answer.json())["indexed"]


async def _stream(clients, seconds, opening=False, frames=QUIET):
    """While `opening`, they begin one after another."""
    began = time.monotonic()
    for tick in count():
        if (at_s := tick * FRAME_S / PHASES) >= seconds:
            return
        await asyncio.sleep(began + at_s - time.monotonic())
        begun = round(len(clients) * at_s / seconds) + 1 if opening else None
        for place, client in enumerate(clients[tick % PHASES : begun : PHASES]):
            if not client.ws.transport.is_closing():
                # Rooms do not swell together.
                client.ws.transport.write(frames[(tick // PHASES + place) % len(frames)])


async def talking(sessions, turns):
    async with track.started("product", **SETTINGS) as (server, engines):
        for number in range(sessions):
            await _give_a_past(server, f"user{number}")
        return await track.measure(server, engines, sessions, turns, _open, _stream)


async def against_bare(sessions, turns):
    async with track.started("product") as (server, engines):
        bare = await track.measure(server, engines, sessions, turns)
    return {"bare": bare, "deployed": await talking(sessions, turns)}


async def microphones():
    """The share of a core that noisy rooms take, and how many of them were turned away."""
    turned_away = set()

    async def watch(client):
        with suppress(ConnectionClosed):
            async for frame in client.ws:
                if json.loads(frame)["type"] == "error":
                    turned_away.add(id(client))

    async with track.started("product", **SETTINGS) as (server, _), AsyncExitStack() as stack:
        clients = [await _open(server.port, f"user{n}", stack) for n in range(MICROPHONES)]
        watching = asyncio.gather(*map(watch, clients))
        await _stream(clients, 4, True, NOISY)
        before, _ = server.usage()
        await _stream(clients, LISTEN_S, False, NOISY)
        share = (server.usage()[0] - before) / LISTEN_S
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching
    return {"count": MICROPHONES, "core_share": round(share, 2), "turned_away": len(turned_away)}
