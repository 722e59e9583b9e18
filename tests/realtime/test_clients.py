"""Other makers' clients hold the talk of `talk.py`, with their tracing off."""

import asyncio
import shutil
import subprocess
import sys

import pytest

from tests.realtime import talk
from tests.realtime.rig import WEATHER, calling, outcome, reply_id, said, speech

JS_PACKAGES = ("@openai/agents-realtime@0.20.0", "zod@4")


async def test_openai():
    async with (
        talk.scripted() as server,
        calling(server, server.token("ann"), "rowan") as caller,
    ):
        await caller.update(instructions=talk.INSTRUCTIONS, tools=[WEATHER])
        await caller.append(speech(silence_s=3))
        assert said(await caller.through("response.done")) == talk.GREETING
        # The greeting is played to its end.
        await asyncio.sleep(0.5)
        await caller.append(speech(silence_s=3))
        story = await caller.through("response.done")

        await caller.append(speech(silence_s=3))
        await caller.first("input_audio_buffer.speech_started")
        [call] = outcome(await caller.through("response.done"))["output"]
        await caller.truncate(reply_id(story), 2000)
        await caller.output(call, "21 degrees")
        assert said(await caller.respond()) == talk.FORECAST


@pytest.mark.clients
async def test_openai_agents():
    pytest.importorskip("agents", reason="needs `uv sync --group clients`")
    await talk.hold(sys.executable, talk.CLIENTS / "agents_client.py")


@pytest.mark.clients
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
async def test_the_js_agents_sdk(tmp_path):
    options = ("--prefix", tmp_path, "--silent", "--no-audit", "--no-fund", "--ignore-scripts")
    subprocess.run(["npm", "install", *options, *JS_PACKAGES], check=True)
    await talk.hold("node", shutil.copy(talk.CLIENTS / "agents_client.mjs", tmp_path))
