"""Runs a `Companion` on a TCP port."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import uvicorn
from loguru import logger

from voice_companion.cli.connections import HttpProtocol, SocketProtocol
from voice_companion.companion import Companion
from voice_companion.core.errors import StartupError
from voice_companion.http.guard import is_loopback
from voice_companion.settings import Settings
from voice_companion.transports.frames import MAX_FRAME_BYTES

UNSENT_BYTES = 64 * 1024
UNANSWERED_MS = 60_000
YOUNG_OBJECTS = 10_000
"""Between collections. Most of a turn's objects are freed before that many gather."""
SWITCH_S = 0.0005
"""A thread that ranks or queries asks for Python's lock dozens of times in a turn.

With the usual 5 ms for each, recall falls behind on a busy loop.
"""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own handling would close each socket in mid-reply."""
        yield


@asynccontextmanager
async def serving(
    settings: Settings, host: str, port: int, make: Callable[[Settings], Companion] = Companion
) -> AsyncIterator[str]:
    """Yields the server's URL once it takes turns. On exit, running turns finish first."""
    companion = make(settings)
    if not companion.signs_in and not is_loopback(host):
        raise StartupError(
            f"COMPANION_AUTH_SECRET or COMPANION_AUTH_JWKS_URL: must be set to listen on {host}"
        )
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        # Before the models load, so that a clash with a running server shows at once.
        _bind(listener, host, port)
        logger.info("Loading the engines")
        async with companion.lifespan():
            config = uvicorn.Config(
                companion.app,
                interface="asgi3",
                http=HttpProtocol,
                ws=SocketProtocol,
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                ws_max_size=MAX_FRAME_BYTES,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=3,
            )
            server = _Server(config)
            with _explained(host, port):
                listener.listen(config.backlog)
            running = asyncio.create_task(server.serve([listener]))
            try:
                shown = f"[{host}]" if ":" in host else host
                yield f"http://{shown}:{listener.getsockname()[1]}"
            finally:
                # A proxy would send this node, now its least busy, every new connection.
                for accepting in getattr(server, "servers", ()):
                    accepting.close()
                await companion.drain()
                server.should_exit = True
                await running


async def serve(settings: Settings, host: str, port: int) -> None:
    """Until SIGTERM or Ctrl-C. A second one ends the process at once."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(*_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    _allow_more_files()
    sys.setswitchinterval(SWITCH_S)
    async with serving(settings, host, port) as url:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        # What start-up made lives for good; walking it again would stall every conversation.
        gc.collect()
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        logger.info("Ready at {}", url)
        await stop.wait()
        logger.info("Stopping once the running turns have finished")


def _bind(listener: socket.socket, host: str, port: int) -> None:
    if sys.platform != "win32":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if sys.platform == "linux":
        # Audio that waits in the outbox, not in the kernel, can still be overtaken or dropped.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNANSWERED_MS)
    with _explained(host, port):
        listener.bind((host, port))


@contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError) as error:
        raise StartupError(f"Cannot listen on {host} port {port}: {error}") from None


def _allow_more_files() -> None:
    """Each session holds a socket, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
