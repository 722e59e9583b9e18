"""Launches one entrant beside the stand-ins, and has every utterance said to it."""

import asyncio
import os
import secrets
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import jwt

from tests.bench.race import standin, track
from tests.bench.voice_race import speaker

HERE = Path(__file__).resolve().parent
WIRES = {"pcm": "pcm", "opus": "opus", "realtime": "realtime", "pipecat": "pcm", "livekit": "pcm"}
WARM_UPS = 2
# A peer needs more of a core for each microphone, and must not be slowed by its other sessions.
APART_S = {"pipecat": 2.2, "livekit": 1.4}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass
class Result:
    outcomes: list[speaker.Outcome]
    transcriptions: float
    """For each utterance."""
    load: float
    """The share of a core that the entrant used. Near 1, its figures are not to be trusted."""


def command_for(name):
    if not (peer := HERE / f"{name}_peer.py").exists():
        return [sys.executable, "-m", "voice_companion", "serve"]
    uv, version = os.environ.get("UV", "uv"), "{}.{}".format(*sys.version_info)
    subprocess.run([uv, "sync", "--quiet", "--python", version, "--script", peer], check=True)
    python = subprocess.check_output([uv, "python", "find", "--script", peer], text=True)
    return [python.strip(), str(peer)]


async def run(name, utterances, recogniser):
    secret = secrets.token_hex(32)
    # One user has every conversation, so that there are memories to search.
    claims = {"sub": "ann", "exp": int(time.time()) + 3600, "connections": 100}
    token = jwt.encode(claims | {"turns_per_minute": 1000}, secret)
    with tempfile.TemporaryDirectory() as data_dir:
        async with track.launch([sys.executable, standin.__file__], {}) as engines:
            settings = track.settings_for(engines, data_dir) | {
                "COMPANION_AUTH_SECRET": secret,
                "COMPANION_MEMORY": "true",
                "COMPANION_STT": "openai",
                "COMPANION_STT_BASE_URL": recogniser.url,
                "COMPANION_STT_MODEL": "standin",
                "COMPANION_STT_API_KEY": "standin",
                "ORT_DISABLE_TELEMETRY": "1",
                "PYTHONPATH": os.pathsep.join(str(HERE.parents[2] / p) for p in ("backend", "")),
            }
            async with track.launch(command_for(name), settings | ONE_THREAD) as server:
                return await _talk(server, name, token, utterances, recogniser)


async def _talk(server, name, token, utterances, recogniser):
    """Sessions are opened first, as a peer loads models for each. Utterances end one at a time."""
    wire, apart_s = WIRES[name], APART_S.get(name, 1.1)
    queue = [*utterances[-WARM_UPS:], *utterances]
    sounds = {each: speaker.frames(each.audio, wire) for each in utterances}
    sockets = [await speaker.opened(server.port, wire, token) for _ in queue]
    ends = [apart_s * (place + (place >= WARM_UPS)) for place in range(len(queue))]
    starts = [end - each.end_s for end, each in zip(ends, queue, strict=True)]

    async def turn(ws, utterance, start):
        await asyncio.sleep(start - min(starts))
        recogniser.spoken.append(utterance)
        recogniser.finished.discard(utterance)
        try:
            return await speaker.say(
                ws, sounds[utterance], utterance.end_s, lambda: utterance in recogniser.finished
            )
        finally:
            recogniser.spoken.remove(utterance)

    began, cpu_s = time.monotonic(), server.usage()[0]
    outcomes = await asyncio.gather(*map(turn, sockets, queue, starts))
    load = (server.usage()[0] - cpu_s) / (time.monotonic() - began)
    return Result(outcomes[WARM_UPS:], recogniser.requests / len(queue), load)
