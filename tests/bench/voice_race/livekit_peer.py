# /// script
# requires-python = ">=3.11"
# dependencies = ["livekit-agents[openai]==1.8.9"]
# ///
"""LiveKit's `AgentSession` with the defaults of a self-hosted agent, and a socket for its room.

Silero VAD (threshold 0.5, silence 0.25 s), the bundled audio turn detector v1-mini, endpointing
from 0.3 to 2.5 s, and preemptive generation. Whole sentences go to the voice. On LiveKit Cloud
the turn detector would be v1 and interruptions adaptive; both are hosted, so they are not run.
"""

import argparse
import asyncio
import os
import re
import time

from aiohttp import web
from livekit import rtc
from livekit.agents import Agent, AgentSession, inference
from livekit.agents.voice import io
from livekit.plugins import openai

PROMPT = "You are a warm companion. Begin each reply with [EMOTION:name] and a newline."
TAG = re.compile(r"\s*\[EMOTION:\w+\]\s*")


class Microphone(io.AudioInput):
    def __init__(self):
        super().__init__(label="microphone")
        self.frames = asyncio.Queue()

    async def __anext__(self):
        pcm = await self.frames.get()
        return rtc.AudioFrame(pcm, 16_000, 1, len(pcm) // 2)


class Loudspeaker(io.AudioOutput):
    """It passes audio on at once. Nobody hears a reply out, so only an interruption ends one."""

    def __init__(self, ws):
        super().__init__(label="loudspeaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self._ws, self._began_at = ws, None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if self._began_at is None:
            self._began_at = time.time()
            self.on_playback_started(created_at=self._began_at)
        if not self._ws.closed:
            await self._ws.send_bytes(bytes(frame.data))

    def flush(self):
        super().flush()

    def clear_buffer(self):
        if self._began_at:
            played_s, self._began_at = time.time() - self._began_at, None
            self.on_playback_finished(playback_position=played_s, interrupted=True)


class Companion(Agent):
    def __init__(self, ws):
        super().__init__(instructions=PROMPT)
        self._ws = ws

    async def on_user_turn_completed(self, turn_ctx, new_message):
        await self._ws.send_json({"type": "transcript", "text": new_message.text_content})


async def untagged(text):
    head = ""
    async for piece in text:
        if tag := TAG.match(head := head + piece):
            yield head[tag.end() :]
            break
    async for piece in text:
        yield piece


def engine(name):
    fields = ("base_url", "model", "api_key")
    return {field: os.environ[f"COMPANION_{name}_{field.upper()}"] for field in fields}


async def talk(request):
    ws = web.WebSocketResponse()
    await ws.prepare(request)
    await ws.receive_json()  # hello
    session = AgentSession(
        stt=openai.STT(**engine("STT")),
        llm=openai.LLM(**engine("LLM")),
        tts=openai.TTS(**engine("TTS"), response_format="pcm"),
        tts_text_transforms=[untagged, "filter_markdown", "filter_emoji"],
        # These are the defaults; naming them keeps any LIVEKIT_ variable from choosing a service.
        turn_handling={
            "turn_detection": inference.TurnDetector(version="v1-mini"),
            "interruption": {"mode": "vad"},
        },
    )
    session.input.audio = microphone = Microphone()
    session.output.audio = Loudspeaker(ws)
    await session.start(Companion(ws), record=False)
    await ws.send_json({"type": "ready"})
    async for message in ws:
        microphone.frames.put_nowait(message.data)
    await session.aclose()
    return ws


async def health(_):
    return web.Response(text="ok")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=8000)
app = web.Application()
app.add_routes([web.get("/healthz", health), web.get("/ws", talk)])
web.run_app(app, host="127.0.0.1", port=parser.parse_args().port)
