"""One WebSocket on any transport: a handshake, then a reader and a writer around its session."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect
from loguru import logger

from voice_companion.core.errors import Fault
from voice_companion.core.events import SessionEvent
from voice_companion.http.sign_in import SignIn
from voice_companion.logs import describe
from voice_companion.session.outbox import Outbox
from voice_companion.session.services import Services
from voice_companion.session.session import Session

GOODBYE_S = 2
FRAMES_IN_A_ROW = 16

_GONE = (WebSocketDisconnect, RuntimeError)
_CLOSE_CODES = {"shutting_down": 1012, "overloaded": 1013, "unavailable": 1013, "internal": 1011}


class SocketConnection(ABC):
    _session: Session

    def __init__(self, socket: WebSocket, services: Services, sign_in: SignIn) -> None:
        self._socket, self._services, self._sign_in = socket, services, sign_in
        self._outbox = Outbox()

    @abstractmethod
    async def _handshake(self) -> Session:
        """Accepts the socket. Raises `Fault` to turn its client away."""

    @abstractmethod
    async def _take(self, frame: str | bytes) -> None: ...

    @abstractmethod
    async def _send(self, event: SessionEvent) -> None: ...

    async def serve(self) -> None:
        try:
            self._session = await self._handshake()
        except Fault as fault:
            self._outbox.close(fault)
            with suppress(TimeoutError):
                async with asyncio.timeout(GOODBYE_S):
                    await self._write()
            return
        except _GONE:
            return
        async with asyncio.TaskGroup() as group:
            reader = group.create_task(self._read())
            writer = group.create_task(self._write())
            for task in (reader, writer):
                task.add_done_callback(lambda _: self._session.hang_up())
            await self._run()
            reader.cancel()
            if self._outbox.last_word:
                await asyncio.wait([writer], timeout=GOODBYE_S)
            writer.cancel()

    async def _run(self) -> None:
        try:
            await self._session.run()
        except Fault as fault:
            self._outbox.close(fault)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            logger.error("A session failed: {}", describe(error))
            failed = Fault("internal", "The session failed; the server's log says why.")
            self._outbox.close(failed)

    async def _read(self) -> None:
        with suppress(*_GONE):
            while True:
                for _ in range(FRAMES_IN_A_ROW):
                    await self._take(await self._frame())
                # Frames that are already buffered arrive without a turn for other connections.
                await asyncio.sleep(0)

    async def _frame(self) -> str | bytes:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        frame: str | bytes = message["bytes"] if message.get("text") is None else message["text"]
        return frame

    async def _write(self) -> None:
        try:
            await self._outbox.run(self._send)
            last = self._outbox.last_word
            await self._socket.close(_CLOSE_CODES.get(last.code if last else "", 1008))
        except TimeoutError:
            logger.warning("A client that stopped reading was dropped")
        except _GONE:
            pass
