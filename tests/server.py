"""A real server on loopback, in the test's own event loop or as a process, and a plain client."""

import asyncio
import functools
import json
import os
import socket
import struct
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import sqlalchemy
from pydantic import SecretStr
from websockets.asyncio.client import connect

from tests.standins.chat import ChatStandIn
from tests.standins.speech import SpeechStandIn
from voice_companion import Companion
from voice_companion.cli.server import serving
from voice_companion.http import auth
from voice_companion.settings import Settings
from voice_companion.storage.database import FILE_NAME, locate
from voice_companion.storage.schema import migrate

WAIT_S = 60
SERVE = ("voice_companion", "serve")
TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


async def until(check, wait_s=WAIT_S):
    """Polls a function or coroutine function until it gives something true."""
    async with asyncio.timeout(wait_s):
        while True:
            result = check()
            if result := (await result if asyncio.iscoroutine(result) else result):
                return result
            await asyncio.sleep(0.01)


class Wire:
    """One socket. An audio frame reads as an event of type `audio`, with `pcm`."""

    def __init__(self, ws):
        self.ws = ws
        self.seen = []

    async def send(self, kind, **fields):
        await self.ws.send(json.dumps({"type": kind, **fields}))

    async def next(self):
        frame = await asyncio.wait_for(self.ws.recv(), WAIT_S)
        if isinstance(frame, bytes):
            turn, index = struct.unpack_from("<II", frame)
            event = {"type": "audio", "turn": turn, "index": index, "pcm": frame[8:]}
        else:
            event = json.loads(frame)
        self.seen.append(event)
        return event

    async def through(self, *kinds, **fields):
        """The events up to and including the first of these types that has these fields."""
        events = [await self.next()]
        while events[-1]["type"] not in kinds or not fields.items() <= events[-1].items():
            events.append(await self.next())
        return events

    async def first(self, *kinds, **fields):
        return (await self.through(*kinds, **fields))[-1]

    async def turn(self, text, **fields):
        await self.send("text", text=text, **fields)
        return await self.through("done")

    def drop(self):
        self.ws.transport.abort()


def only(events, kind):
    return [event for event in events if event["type"] == kind]


def texts(events, kind="sentence"):
    return [event["text"] for event in only(events, kind)]


class Server:
    def __init__(self, url, stack, secret=None):
        self.url, self._stack, self._secret = url, stack, secret

    def token(self, user, lasts_s=600, **more):
        return auth.issue(self._secret, user, lasts_s, **more)

    async def socket(self, **options):
        url = self.url.replace("http", "ws", 1) + "/ws"
        ws = await connect(url, proxy=None, compression=None, max_size=None, **options)
        self._stack.callback(ws.transport.abort)
        return Wire(ws)

    async def hello(self, **fields):
        """A socket that has read `ready`, kept as `.ready`, and the notice after it."""
        wire = await self.socket()
        await wire.send("hello", **fields)
        wire.ready = await wire.next()
        assert wire.ready["type"] == "ready", wire.ready
        assert (await wire.next())["kind"] == "ai_disclosure"
        return wire

    async def http(self, method, path, token=None, headers=None, **options):
        """The status, and the body as JSON or text."""
        headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        async with aiohttp.request(method, self.url + path, headers=headers, **options) as reply:
            is_json = reply.content_type == "application/json"
            return reply.status, await (reply.json() if is_json else reply.text())

    async def history(self, conversation, user="local", token=None):
        """Pairs of role and text."""
        path = f"/v1/conversations/{conversation}/messages"
        _, body = await self.http("GET", path, token, params={"user": user})
        return [(message["role"], message["text"]) for message in body.get("messages", ())]


def standing_in(chat, speech):
    """Settings for stand-in engines, without listening or memory."""
    return {
        "llm_base_url": chat.url,
        "llm_model": "standin",
        "tts": "openai",
        "tts_base_url": speech.url,
        "tts_model": "standin",
        "stt": "none",
        "memory": False,
    }


@asynccontextmanager
async def running(companion=Companion, **settings):
    """In this event loop, with `.chat` and `.speech` stand-ins unless the settings say otherwise.

    `llm_base_url=None, llm_model=…` selects the embedded model, `tts="piper"` Piper, and so on.
    `companion` makes the `Companion` from the settings; it is kept as `.companion`.
    """
    async with AsyncExitStack() as stack:
        chat = await stack.enter_async_context(ChatStandIn())
        speech = await stack.enter_async_context(SpeechStandIn())
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        Path(folder, FILE_NAME).write_bytes(_empty_store())
        chosen = standing_in(chat, speech) | {"data_dir": folder} | settings
        checked = _Isolated(**chosen)
        made = companion(checked)
        url = await stack.enter_async_context(serving(checked, "127.0.0.1", 0, lambda _: made))
        server = Server(url, stack, checked.auth_secret)
        server.chat, server.speech, server.settings = chat, speech, checked
        server.companion = made
        yield server


@functools.cache
def _empty_store():
    """Migrating a new one is a third of a server's start-up."""
    with tempfile.TemporaryDirectory() as folder:
        migrate(engine := sqlalchemy.create_engine(locate(None, Path(folder))))
        engine.dispose()
        return Path(folder, FILE_NAME).read_bytes()


class _Isolated(Settings):
    """Reads neither the environment nor `.env`."""

    @classmethod
    def settings_customise_sources(cls, settings_cls, init_settings, **_):
        return (init_settings,)


def environment(settings):
    dropped = ("COMPANION_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {f"COMPANION_{k.upper()}": str(v) for k, v in settings.items() if v is not None}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@asynccontextmanager
async def process(port=None, command=SERVE, prefix="", cwd=None, **settings):
    """`companion serve`, or another command, with just these settings.

    It has `.process`, and `.log()`.
    """
    async with AsyncExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), port or free_port()
        log = stack.enter_context((folder / "log").open("wb"))
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", *command, "--port", str(port)),
            env=environment({"data_dir": folder} | settings),
            cwd=cwd or folder,
            stdout=log,
            stderr=log,
        )
        secret = settings.get("auth_secret")
        server = Server(f"http://127.0.0.1:{port}{prefix}", stack, secret and SecretStr(secret))
        server.process, server.log = child, (folder / "log").read_text

        async def up():
            assert child.returncode is None, server.log()
            await asyncio.sleep(0.05)
            with suppress(aiohttp.ClientError):
                return (await server.http("GET", "/healthz"))[0] == 200

        try:
            await until(up, 900)
            yield server
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
