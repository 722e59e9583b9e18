"""Launches one server beside the stand-in engines, talks to it, and measures it."""

import asyncio
import json
import math
import os
import shlex
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psutil
from websockets import WebSocketException
from websockets.asyncio.client import ClientConnection, connect

HERE = Path(__file__).resolve().parent
HOST = "127.0.0.1"
MIN_IDLE_SESSIONS = 25
PERIOD_S, TURN_TIMEOUT_S, START_TIMEOUT_S, SETTLE_S = 8, 30, 120, 1
RESTING_SHARE = 0.15
WARM_UP = 800_000  # warm-up turns are numbered from here, measured turns from 0
Result = dict[str, Any]


class RaceError(Exception):
    """A server did not start, or broke the protocol."""


@dataclass
class Turn:
    emotion_ms: float | None = None
    first_audio_ms: float | None = None
    gap_ms: float = 0.0
    audio_s: float = 0.0


@dataclass
class Client:
    """One user, who listens to each reply in real time before speaking again."""

    ws: ClientConnection
    sample_rate: int
    free_at: float = 0.0

    @classmethod
    async def open(cls, port: int, user: str, stack: AsyncExitStack, **hello: Any) -> "Client":
        url = f"ws://{HOST}:{port}/ws"
        ws = await connect(url, proxy=None, compression=None, ping_interval=None, max_size=None)
        stack.callback(ws.transport.abort)
        await ws.send(json.dumps({"type": "hello", "user": user, **hello}))
        ready = json.loads(await ws.recv())
        if ready.get("type") != "ready":
            raise RaceError(f"hello was answered with {ready}")
        return cls(ws, ready["sample_rate"])

    async def turn(self, number: int, words: str = "Let me tell you how my day went.") -> Turn:
        text = f"{words} (#{number})"
        turn, sent, dry_at = Turn(), time.monotonic(), 0.0
        await self.ws.send(json.dumps({"type": "text", "text": text}))
        while True:
            frame = await self.ws.recv()
            now = time.monotonic()
            if isinstance(frame, str):
                event = json.loads(frame)
                if event["type"] == "emotion":
                    turn.emotion_ms = (now - sent) * 1000
                elif event["type"] in ("done", "error"):
                    break
            elif (seconds := (len(frame) - 8) / 2 / self.sample_rate) > 0:
                if turn.first_audio_ms is None:
                    turn.first_audio_ms = (now - sent) * 1000
                else:
                    turn.gap_ms += max(0.0, now - dry_at) * 1000
                dry_at = max(dry_at, now) + seconds
                turn.audio_s += seconds
        self.free_at = max(sent + PERIOD_S, dry_at)
        if event.get("status") != "completed":
            raise RaceError(f"the turn ended with {event}")
        if not (turn.emotion_ms and turn.first_audio_ms and turn.emotion_ms <= turn.first_audio_ms):
            raise RaceError("the turn did not bring an emotion and then audio")
        return turn

    async def talk(self, numbers: range, delay: float) -> list[Turn]:
        """The turns that succeed. A failure ends the session, failing the rest."""
        await asyncio.sleep(delay)
        turns = []
        try:
            for number in numbers:
                await asyncio.sleep(self.free_at - time.monotonic())
                async with asyncio.timeout(TURN_TIMEOUT_S):
                    turns.append(await self.turn(number))
        except (
            RaceError,
            TimeoutError,
            WebSocketException,
            ValueError,
            KeyError,
        ) as error:
            print(f"  turn #{number} failed: {error!r:.160}", file=sys.stderr)
            self.ws.transport.abort()
        return turns


async def talk_all(clients: list[Client], first: int, count: int) -> list[Turn]:
    """`count` turns from every client, staggered evenly over one period."""
    n = len(clients)
    sessions = await asyncio.gather(
        *(
            client.talk(range(first + i, first + n * count, n), PERIOD_S * i / n)
            for i, client in enumerate(clients)
        )
    )
    return [turn for session in sessions for turn in session]


@dataclass
class Server:
    port: int
    pid: int

    def usage(self) -> tuple[float, int]:
        """CPU seconds and RSS bytes of the process tree, less any uv wrapper."""
        root, cpu, rss = psutil.Process(self.pid), 0.0, 0
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                if process.name() not in ("uv", "uvx"):
                    cpu += sum(process.cpu_times()[:4])  # includes finished children
                    rss += process.memory_info().rss
        return cpu, rss

    async def at_rest(self) -> None:
        """So that work which a server puts off is counted too. It waits for 10 s at most."""
        for _ in range(10):
            before, _ = self.usage()
            await asyncio.sleep(SETTLE_S)
            if self.usage()[0] - before < RESTING_SHARE * SETTLE_S:
                return

    async def get(self, path: str) -> str:
        url, timeout = f"http://{HOST}:{self.port}{path}", aiohttp.ClientTimeout(5)
        async with aiohttp.request("GET", url, timeout=timeout, allow_redirects=False) as reply:
            reply.raise_for_status()
            return await reply.text()


@asynccontextmanager
async def launch(command: list[str], settings: dict[str, str]) -> AsyncIterator[Server]:
    """Run a server on a free port, in a process group that ends with this block."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    dropped = ("COMPANION_", "OPENAI_", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
    env = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
    env |= {"NO_PROXY": HOST, "no_proxy": HOST} | settings
    with tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as no_env_file:
        child = await asyncio.create_subprocess_exec(
            *command,
            *("--port", str(port)),
            env=env,
            cwd=no_env_file,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            server = Server(port, child.pid)
            deadline = time.monotonic() + START_TIMEOUT_S
            while True:
                with suppress(aiohttp.ClientError, TimeoutError):
                    await server.get("/healthz")
                    break
                if child.returncode is not None or time.monotonic() > deadline:
                    log.seek(0)
                    tail = log.read()[-2000:].decode(errors="replace")
                    raise RaceError(f"{shlex.join(command)} did not start\n{tail}")
                await asyncio.sleep(0.1)
            yield server
        finally:
            try:
                with suppress(ProcessLookupError, TimeoutError):
                    os.killpg(child.pid, signal.SIGTERM)
                    await asyncio.wait_for(child.wait(), 5)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            await child.wait()


def command_for(name: str) -> list[str]:
    if name == "product":
        return [sys.executable, "-m", "voice_companion", "serve"]
    if name == "floor":
        return [sys.executable, str(HERE / "floor.py")]
    # uv builds the peer's environment in its cache; the peer then runs without uv.
    peer, version = str(HERE / "pipecat_peer.py"), "{}.{}".format(*sys.version_info)
    uv = os.environ.get("UV", "uv")
    sync = [uv, "sync", "--quiet", "--compile-bytecode", "--python", version, "--script", peer]
    subprocess.run(sync, check=True, timeout=600)
    find = [uv, "python", "find", "--script", peer]
    python = subprocess.check_output(find, text=True, timeout=60).strip()
    return [python, peer, "--mode", name.removeprefix("pipecat-")]


def settings_for(standin: Server, data_dir: str) -> dict[str, str]:
    settings = {"TTS": "openai", "STT": "none", "MEMORY": "false", "DATA_DIR": data_dir}
    for engine in ("LLM", "TTS"):
        settings[f"{engine}_BASE_URL"] = f"http://{HOST}:{standin.port}/v1"
        settings[f"{engine}_MODEL"] = settings[f"{engine}_API_KEY"] = "standin"
    return {f"COMPANION_{key}": value for key, value in settings.items()}


async def measure(
    server: Server, standin: Server, sessions: int, count: int, open_=Client.open, microphones=None
) -> Result:
    """`microphones` streams from these clients for so many seconds."""
    sizes = []

    async def talk(first: int, count: int) -> list[Turn]:
        async with asyncio.TaskGroup() as group:
            talking = group.create_task(talk_all(clients[:sessions], first, count))
            if microphones:
                group.create_task(
                    microphones(clients[:sessions], count * PERIOD_S, first == WARM_UP)
                )
            while not (await asyncio.wait([talking], timeout=PERIOD_S / 2))[0]:
                sizes.append(server.usage()[1])
        await server.at_rest()
        return talking.result()

    async with AsyncExitStack() as stack:
        async with asyncio.timeout(START_TIMEOUT_S + sessions):
            # One turn first, so that lazy imports do not count as session memory.
            first = await open_(server.port, "first", stack)
            await first.turn(WARM_UP - 1)
            await asyncio.sleep(SETTLE_S)
            _, rss_before = server.usage()
            idle = max(sessions, MIN_IDLE_SESSIONS)
            clients = [await open_(server.port, f"user{i}", stack) for i in range(idle)]
            await asyncio.sleep(SETTLE_S)
            _, rss_after = server.usage()
            await asyncio.gather(*(c.ws.close() for c in (first, *clients[sessions:])))
        await talk(WARM_UP, 1)
        cpu_before, before = server.usage()[0], json.loads(await standin.get("/stats"))
        turns = await talk(0, count)
        cpu_after, after = server.usage()[0], json.loads(await standin.get("/stats"))
    if not turns:
        raise RaceError("every turn failed")
    result: Result = {"sessions": sessions, "turns": sessions * count}
    result["failed_turns"] = sessions * count - len(turns)
    for key in ("emotion_ms", "first_audio_ms"):
        values = sorted(getattr(turn, key) for turn in turns)
        result[f"{key}_p50"] = round(statistics.median(values))
        result[f"{key}_p95"] = round(values[math.ceil(0.95 * len(values)) - 1])
    totals = {
        "gap_ms": sum(turn.gap_ms for turn in turns),
        "audio_s": sum(turn.audio_s for turn in turns),
        "cpu_ms": (cpu_after - cpu_before) * 1000,
    } | {key: after[key] - before[key] for key in after}
    for key, total in totals.items():
        result[f"{key}_per_turn"] = round(total / len(turns), 1 if "_ms" in key else 2)
    result["rss_kb_per_idle_session"] = round((rss_after - rss_before) / idle / 1024)
    result["rss_kb_per_active_session"] = round((max(sizes) - rss_before) / sessions / 1024)
    return result


@asynccontextmanager
async def started(name: str, **settings: str) -> AsyncIterator[tuple[Server, Server]]:
    """The server called `name`, and its own stand-in."""
    command = command_for(name)
    with tempfile.TemporaryDirectory() as data_dir:
        async with (
            launch([sys.executable, str(HERE / "standin.py")], {}) as standin,
            launch(command, settings_for(standin, data_dir) | settings) as server,
        ):
            yield server, standin
