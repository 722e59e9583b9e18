"""One user, who says one utterance at real time and waits for the answer."""

import asyncio
import base64
import json
import math
import time
from dataclasses import dataclass

import av
from websockets.asyncio.client import connect

from tests.bench.race.track import HOST, RaceError
from tests.bench.voice_race.speech import RATE
from voice_companion.core import opus

FRAME_S, OPUS_BITS_PER_S, REALTIME_RATE = 0.02, 24_000, 24_000
COMMITS = ("transcript", "input_audio_buffer.committed")


@dataclass
class Outcome:
    first_audio_ms: float = math.inf
    committed_early: bool = False
    spoken_over: bool = False
    half_heard: bool = False
    """A turn was committed after the speech, but without its last phrase."""

    def __str__(self):
        return f"{self.first_audio_ms:.0f}" + "*" * self.committed_early + "~" * self.half_heard


def frames(audio, wire):
    """Coded beforehand, so that the race measures no client."""
    rate = REALTIME_RATE if wire == "realtime" else RATE
    whole = av.AudioFrame.from_ndarray(audio[None], "flt", "mono")
    whole.sample_rate = RATE
    resampled = av.AudioResampler("s16", "mono", rate, round(rate * FRAME_S)).resample(whole)
    pcm = [frame.to_ndarray().tobytes() for frame in resampled]
    if wire == "realtime":
        event = {"type": "input_audio_buffer.append"}
        return [json.dumps(event | {"audio": base64.b64encode(each).decode()}) for each in pcm]
    if wire == "opus":
        opus.load()
        coder = av.CodecContext.create("libopus", "w")
        coder.sample_rate, coder.format, coder.layout = RATE, "s16", "mono"
        coder.bit_rate, coder.options = OPUS_BITS_PER_S, {"application": "voip"}
        return [bytes(packet) for frame in resampled for packet in coder.encode(frame)]
    return pcm


async def opened(port, wire, token):
    options = {"proxy": None, "compression": None, "ping_interval": None, "max_size": None}
    if wire == "realtime":
        headers = {"Authorization": f"Bearer {token}"}
        ws = await connect(f"ws://{HOST}:{port}/v1/realtime", additional_headers=headers, **options)
    else:
        ws = await connect(f"ws://{HOST}:{port}/ws", **options)
        hello = {"type": "hello", "token": token, "resumable": True}
        await ws.send(json.dumps(hello | {"input_codec": wire, "output_codec": wire}))
    if (first := json.loads(await ws.recv()))["type"] not in ("ready", "session.created"):
        raise RaceError(f"the session began with {first}")
    return ws


async def say(ws, sound, end_s, is_transcribed):
    """The answer is the first audio after a turn that was committed with all of the speech."""
    outcome, began = Outcome(), time.monotonic()

    async def speak():
        for count, frame in enumerate(sound, 1):
            await asyncio.sleep(began + count * FRAME_S - time.monotonic())
            await ws.send(frame)

    async def listen():
        is_committed = False
        async for message in ws:
            late_s = time.monotonic() - began - end_s
            event = json.loads(message) if isinstance(message, str) else {"type": "audio"}
            if event["type"] == "error":
                raise RaceError(f"the server said {event}")
            if event["type"] in COMMITS and event.get("text", True):
                outcome.committed_early |= late_s < 0
                is_committed = late_s >= 0 and is_transcribed()
                outcome.half_heard |= late_s >= 0 and not is_committed
            elif event["type"] in ("audio", "response.output_audio.delta"):
                outcome.spoken_over |= late_s < 0
                if is_committed:
                    outcome.first_audio_ms = late_s * 1000
                    return

    tasks = [asyncio.create_task(speak()), asyncio.create_task(listen())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        ws.transport.abort()
    return outcome
