"""Uvicorn's protocols, with bounds on connections that nobody is being served on."""

import asyncio
import time
from collections import Counter
from typing import Any
from weakref import WeakKeyDictionary

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from uvicorn.server import ServerState
from websockets.frames import Frame

from voice_companion.core.allowances import Allowances, Rate

HEAD_S = 10
FLUSH_S = 35
"""A little longer than the app gives a client that reads nothing."""
MAX_HEAD_BYTES = 96 << 10
"""The longest search, in a query string, and a token with the longest context."""
MAX_PIPELINED = 16
LOBBY_BYTES = 48 << 20
CONNECTION_BYTES = 8 << 10
SMALL_BYTES = 16 << 10
EMPTY_FRAMES = Rate(2000, 20)
"""Pings, pongs and fragments, which the app never sees."""


class _Lobby:
    """The connections that wait for a request or a sign-in, and so count against no user.

    When they hold too much, the address that holds most loses its oldest.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, dict[asyncio.Transport, int]] = {}
        self._held: Counter[str] = Counter()
        self._total = 0

    def hold(self, peer: str, transport: asyncio.Transport, size: int) -> None:
        own = self._waiting.setdefault(peer, {})
        size += 0 if transport in own else CONNECTION_BYTES
        own[transport] = own.get(transport, 0) + size
        self._held[peer] += size
        self._total += size
        while self._total > LOBBY_BYTES:
            [(greediest, _)] = self._held.most_common(1)
            self.leave(greediest, oldest := next(iter(self._waiting[greediest])))
            oldest.abort()

    def leave(self, peer: str, transport: asyncio.Transport) -> None:
        if size := self._waiting.get(peer, {}).pop(transport, 0):
            self._held[peer] -= size
            self._total -= size
            if not self._held[peer]:
                del self._held[peer], self._waiting[peer]


_LOBBIES: WeakKeyDictionary[ServerState, _Lobby] = WeakKeyDictionary()


class _Guest:
    """One connection's place in the lobby, and the deadline by which it has to move on."""

    def __init__(self, state: ServerState, transport: asyncio.Transport) -> None:
        self._lobby = _LOBBIES.get(state) or _LOBBIES.setdefault(state, _Lobby())
        self._transport = transport
        peer = transport.get_extra_info("peername")
        self._peer: str = peer[0] if isinstance(peer, tuple) else ""
        self._timer: asyncio.TimerHandle | None = None

    def wait(self, within_s: float) -> None:
        self.leave()
        self._arm(within_s, self._transport.get_write_buffer_size())
        self._lobby.hold(self._peer, self._transport, 0)

    def sent(self, size: int) -> None:
        if self._timer:
            self._lobby.hold(self._peer, self._transport, size)

    def leave(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._lobby.leave(self._peer, self._transport)

    def _arm(self, within_s: float, unsent: int) -> None:
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(FLUSH_S if unsent else within_s, self._ring, unsent)

    def _ring(self, unsent_before: int) -> None:
        """A client that is still taking the end of its answer gets more time."""
        if (unsent := self._transport.get_write_buffer_size()) < unsent_before:
            self._arm(HEAD_S, unsent)
        else:
            self._transport.abort()


class HttpProtocol(HttpToolsProtocol):
    def __init__(self, *, server_state: ServerState, **options: Any) -> None:
        super().__init__(server_state=server_state, **options)
        self._head_bytes: int | None = None
        self._stalled: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._guest = _Guest(self.server_state, transport)
        self._guest.wait(HEAD_S)

    def connection_lost(self, exc: Exception | None) -> None:
        self._let_go()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            self._guest.sent(len(data))
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"A request's head may have {MAX_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            self.transport.abort()
            # Only an exception stops the parser.
            raise ConnectionAbortedError
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()
        self._guest.leave()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def on_response_complete(self) -> None:
        if not self.pipeline and self in self.connections:
            self._guest.wait(HEAD_S)
        super().on_response_complete()

    def handle_websocket_upgrade(self) -> None:
        self._let_go()
        super().handle_websocket_upgrade()

    def pause_writing(self) -> None:
        """Uvicorn closes a connection only once its client has taken what was written."""
        super().pause_writing()
        self._stalled = self.loop.call_later(FLUSH_S, self._give_up)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stalled:
            self._stalled.cancel()

    def _give_up(self) -> None:
        if not self.cycle.response_complete:
            self.transport.abort()

    def _let_go(self) -> None:
        self._guest.leave()
        if self._stalled:
            self._stalled.cancel()


class SocketProtocol(WebSocketsSansIOProtocol):
    """It is in the lobby until the app first answers it, and again once the app has ended."""

    def __init__(self, *, server_state: ServerState, **options: Any) -> None:
        super().__init__(server_state=server_state, **options)
        self._state = server_state
        self._empty_frames: Allowances | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._guest = _Guest(self._state, self.transport)
        # The app has shorter deadlines of its own, and says why.
        self._guest.wait(FLUSH_S)

    def connection_lost(self, exc: Exception | None) -> None:
        self._guest.leave()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._guest.sent(len(data))
        super().data_received(data)

    async def send(self, message: Any) -> None:
        if message["type"] == "websocket.send":
            self._guest.leave()
        await super().send(message)

    def send_receive_event_to_app(self) -> None:
        """Uvicorn stops reading until the app has a message. A single small one need not."""
        is_alone = self.queue.empty() and not self.read_paused
        if is_alone and len(self.frames) == 1 and len(self.frames[0]) <= SMALL_BYTES:
            self.read_paused = True
            super().send_receive_event_to_app()
            self.read_paused = False
        else:
            super().send_receive_event_to_app()

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if not self.disconnected:
            self._guest.wait(FLUSH_S)

    def handle_ping(self) -> None:
        if self._allows_empty_frame():
            super().handle_ping()

    def handle_pong(self, event: Frame) -> None:
        if self._allows_empty_frame():
            super().handle_pong(event)

    def handle_cont(self, event: Frame) -> None:
        if event.fin or self._allows_empty_frame():
            super().handle_cont(event)

    def _allows_empty_frame(self) -> bool:
        self._empty_frames = self._empty_frames or Allowances()
        if is_flood := self._empty_frames.take("", 1, EMPTY_FRAMES, time.monotonic()):
            self.transport.abort()
        return not is_flood
