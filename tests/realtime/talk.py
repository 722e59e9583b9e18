"""One talk for every client: a spoken turn, an interruption and a tool call.

    uv run python -m tests.realtime.talk pipecat livekit

Each of those two gets an environment of its own. A client in `clients/` is given the server's
address and a file of speech, and prints what it heard and did.
"""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from tests.realtime.rig import SECRET, STORY, serving, speech
from tests.server import only
from tests.standins.chat import calls

CLIENTS = Path(__file__).with_name("clients")
UTTERANCES = ["Good morning.", "Please tell a story.", "Stop, what is the weather in Paris?"]
GREETING, FORECAST = "Good morning to you!", "It is sunny in Paris."
INSTRUCTIONS = "Speak like a sailor."
WAIT_S = 120


@asynccontextmanager
async def scripted():
    """A server that knows its part of the talk, and on exit checks how it went."""

    async def hear(_):
        return UTTERANCES[min(len(only(server.sockets[0], "input_audio_buffer.committed")), 2)]

    async def answer(stream):
        last = stream.body["messages"][-1]
        server.speech.ms_per_char = 100 if "story" in last["content"] else 10
        if "weather" in last["content"]:
            return await calls(("get_weather", {"city": "Paris"}))(stream)
        words = FORECAST if last["role"] == "tool" else GREETING
        await stream.say(STORY if "story" in last["content"] else f"[EMOTION:happy]\n{words}")
        return await stream.finish()

    async with serving(listens=True, auth_secret=SECRET) as server:
        server.ears.behave, server.chat.usual = hear, answer
        yield server
        [events] = server.sockets
        assert not only(events, "error"), only(events, "error")
        assert only(events, "conversation.item.truncated")
        conversation = only(events, "response.done")[0]["response"]["conversation_id"]
        history = await server.history(conversation, token=server.token("ann"))
        assert [text for role, text in history if role == "user"] == UTTERANCES, history
        *_, greeting, story, forecast = (text for role, text in history if role == "assistant")
        assert (greeting, forecast) == (GREETING, FORECAST), history
        assert story.startswith("Once") and "froze" not in story and story in STORY, story
        assert INSTRUCTIONS in server.chat.prompt[0]["content"]
        assert server.chat.prompt[0]["content"].startswith("You are Rowan")
        assert "21 degrees" in server.chat.prompt[-1]["content"]


async def hold(*command, cwd=None):
    async with scripted() as server:
        with tempfile.NamedTemporaryFile() as recording:
            recording.write(speech())
            recording.flush()
            child = await asyncio.create_subprocess_exec(
                *(*command, f"{server.url}/v1", server.token("ann"), recording.name),
                stdout=asyncio.subprocess.PIPE,
                env=os.environ | {"OPENAI_AGENTS_DISABLE_TRACING": "1", "NO_PROXY": "127.0.0.1"},
                cwd=cwd,
            )
            try:
                printed, _ = await asyncio.wait_for(child.communicate(), WAIT_S)
            finally:
                if child.returncode is None:
                    child.kill()
                    await child.wait()
        assert child.returncode == 0
        told = json.loads(printed.splitlines()[-1])
        assert (told["errors"], told["cities"], told["interrupted"]) == ([], ["Paris"], True), told
        assert GREETING in told["said"] and FORECAST in told["said"] and told["audio_bytes"], told


async def main(names):
    uv, version = os.environ.get("UV", "uv"), "{}.{}".format(*sys.version_info)
    for name in names:
        script = ("--quiet", "--script", str(CLIENTS / f"{name}_client.py"))
        syncing = await asyncio.create_subprocess_exec(uv, "sync", "--python", version, *script)
        assert await syncing.wait() == 0
        finding = await asyncio.create_subprocess_exec(
            uv, "python", "find", *script[1:], stdout=asyncio.subprocess.PIPE
        )
        await hold((await finding.communicate())[0].decode().strip(), script[-1])
        print(f"{name} held a spoken turn, an interruption and a tool call")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or ["pipecat", "livekit"]))
