"""A WebSocket that speaks protocol 1."""

import asyncio

from voice_companion.core import opus
from voice_companion.core.errors import Fault
from voice_companion.core.events import Faulted, SessionEvent
from voice_companion.session.session import Session
from voice_companion.transports.connection import SocketConnection
from voice_companion.transports.frames import RefusedError
from voice_companion.transports.native.client_messages import Hello
from voice_companion.transports.native.encoding import FrameEncoder
from voice_companion.transports.native.parsing import options_of, parse

HELLO_S = 10


class Connection(SocketConnection):
    async def _handshake(self) -> Session:
        self._encoder = FrameEncoder()
        await self._socket.accept()
        try:
            async with asyncio.timeout(HELLO_S):
                while True:
                    try:
                        hello = await self._hello()
                        break
                    except RefusedError as refused:
                        # A stranger gets one try.
                        if self._sign_in.required:
                            raise
                        await self._send(Faulted(refused, refused.request_id))
                        await asyncio.sleep(0)
        except TimeoutError:
            raise Fault("hello_required", f"No hello came within {HELLO_S} s.") from None
        identity = await self._sign_in.identify(hello.token, hello.user)
        options = options_of(hello, self._socket.headers.get("accept-language", ""))
        self._encoder = FrameEncoder(hello.input_codec, hello.output_codec)
        if "opus" in (hello.input_codec, hello.output_codec):
            await asyncio.to_thread(opus.load)
        return Session(self._services, identity, options, self._outbox)

    async def _hello(self) -> Hello:
        frame = await self._frame()
        if isinstance(frame, str) and isinstance(hello := parse(frame), Hello):
            return hello
        raise RefusedError("hello_required", "The first message must be hello.")

    async def _take(self, frame: str | bytes) -> None:
        session = self._session
        try:
            message = frame if isinstance(frame, bytes) else parse(frame)
            if isinstance(message, Hello):
                raise Fault("bad_message", "This connection has already said hello.")
            await session.receive(message)
        except RefusedError as refused:
            await session.refuse(refused, refused.request_id, refused.text)
        except Fault as fault:
            await session.refuse(fault, None, "")

    async def _send(self, event: SessionEvent) -> None:
        for data in await self._encoder.frames(event):
            kind = "bytes" if isinstance(data, bytes) else "text"
            await self._socket.send({"type": "websocket.send", kind: data})
