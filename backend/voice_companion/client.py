"""An async client for the WebSocket. It reconnects by itself and picks up the reply."""

import asyncio
import random
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any, Literal, Self, get_args
from urllib.parse import urljoin, urlsplit

import aiohttp
import numpy as np
import soxr
from pydantic import JsonValue
from pydantic_core import from_json
from websockets import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.asyncio.client import ClientConnection, connect

from voice_companion.core import opus
from voice_companion.core.errors import Fault
from voice_companion.transports.native import client_messages as sent
from voice_companion.transports.native.server_messages import (
    AUDIO_HEADER,
    Done,
    EmotionEvent,
    Error,
    Ready,
    Sentence,
    ServerEvent,
)

READY_S, UPLOAD_S = 15, 150
SPEECH_RATE, SPEECH_BITS_PER_S = 16_000, 20_000
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_PASSING = ("shutting_down", "overloaded", "unavailable", "internal")
_CLOSING = ("shutting_down", "token_expired")
"""The socket closes after the running turn, and a text refused meanwhile is sent again."""
_EVENTS = {model.model_fields["type"].default: model for model in get_args(ServerEvent)}


@dataclass(frozen=True, slots=True)
class Audio:
    """Mono 16-bit PCM at `Client.ready.sample_rate`, whatever the codec."""

    turn: int
    index: int
    pcm: bytes
    type: Literal["audio"] = "audio"


@dataclass(frozen=True, slots=True)
class Reconnected:
    """Chunk `index` of an unfinished reply comes again from its start."""

    index: int
    type: Literal["reconnected"] = "reconnected"


Received = ServerEvent | Audio | Reconnected


class _SpeechEncoder:
    """One utterance, from PCM at any rate to Opus packets."""

    def __init__(self, rate: int) -> None:
        self._resampler = soxr.ResampleStream(rate, SPEECH_RATE, 1, "int16", "LQ")
        self._encoder = opus.Encoder(SPEECH_RATE, SPEECH_BITS_PER_S)

    def feed(self, pcm: bytes, *, last: bool) -> list[bytes]:
        samples = self._resampler.resample_chunk(np.frombuffer(pcm, "<i2"), last)
        return self._encoder.feed(samples.tobytes()) + (self._encoder.close() if last else [])


class Client:
    """`hello` takes that event's fields. `token` may be a function that gives a fresh one."""

    ready: Ready

    def __init__(
        self,
        url: str = "ws://127.0.0.1:8000/ws",
        *,
        token: str | Callable[[], str] | None = None,
        patience_s: float = 30,
        **hello: Any,
    ) -> None:
        self._url, self._token, self._patience_s = url, token, patience_s
        self._hello: dict[str, Any] = {"resumable": True} | hello
        self._unanswered: sent.UserText | sent.Regenerate | None = None
        self._open: sent.ResumePoint | None = None
        self._encoder: _SpeechEncoder | None = None
        self._encoding = asyncio.Lock()
        self._decoder: opus.Decoder | None = None

    async def __aenter__(self) -> Self:
        await self._connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._socket.close()

    async def say(
        self, text: str, *, context: JsonValue = None, images: Sequence[str] = ()
    ) -> AsyncIterator[Received]:
        """Every event up to this turn's `Done`. Raises `Fault` if it is refused or lost."""
        request_id = await self.send_text(text, context=context, images=images)
        async for event in self._events_of(request_id):
            yield event

    async def regenerate(self) -> AsyncIterator[Received]:
        """Like `say`, for a new reply to the last message."""
        self._unanswered = sent.Regenerate(request_id=(request_id := uuid.uuid4().hex))
        await self._send(self._unanswered)
        async for event in self._events_of(request_id):
            yield event

    async def _events_of(self, request_id: str) -> AsyncIterator[Received]:
        while True:
            event = await self.receive()
            refused = isinstance(event, Error) and event.turn is None and not self._unanswered
            if isinstance(event, Error) and refused and event.request_id in (request_id, None):
                raise _fault(event)
            yield event
            if isinstance(event, Done) and event.request_id == request_id:
                return

    async def send_text(
        self, text: str, *, context: JsonValue = None, images: Sequence[str] = ()
    ) -> str:
        """Gives the turn's request id. `images` are ids from `upload`."""
        request_id = uuid.uuid4().hex
        self._unanswered = sent.UserText(
            text=text, request_id=request_id, context=context, images=list(images) or None
        )
        await self._send(self._unanswered)
        return request_id

    async def upload(self, picture: bytes) -> str:
        """The id of an image file's content, for `images`. Raises `Fault`."""
        url = urljoin(self._url.replace("ws", "http", 1), "v1/images")
        token = self._token() if callable(self._token) else self._token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        query = {"user": user} if (user := self._hello.get("user")) else {}
        remote, patience = (
            urlsplit(url).hostname not in _LOCAL_HOSTS,
            aiohttp.ClientTimeout(UPLOAD_S),
        )
        try:
            async with (
                aiohttp.ClientSession(headers=headers, timeout=patience, trust_env=remote) as http,
                http.post(url, params=query, data=BytesIO(picture)) as response,
            ):
                answer = await response.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Fault("unavailable", f"Could not upload to {url}: {error}") from None
        match answer:
            case {"id": str(picture_id)}:
                return picture_id
            case {"error": {"code": code, "message": message}}:
                raise Fault(code, message)
        raise Fault("unavailable", f"{url} answered {response.status}.")

    async def send_audio(self, pcm: bytes) -> None:
        """Mono 16-bit PCM at `input_sample_rate`, whatever the codec."""
        if self.ready.input_codec == "pcm":
            await self._send(pcm)
        elif len(pcm) % 2:
            raise Fault("bad_audio", f"16-bit audio has an even length, not {len(pcm)} bytes.")
        else:
            await self._send_packets(pcm, last=False)

    async def end_audio(self) -> None:
        if self.ready.input_codec == "opus":
            await self._send_packets(b"", last=True)
        await self._send(sent.AudioEnd())

    async def interrupt(self, turn: int | None = None, played_ms: float | None = None) -> None:
        await self._send(sent.Interrupt(turn=turn, played_ms=played_ms))

    async def played(self, turn: int, played_ms: float) -> None:
        await self._send(sent.Played(turn=turn, played_ms=played_ms))

    async def tool_result(
        self, call_id: str, result: JsonValue = None, *, error: str | None = None
    ) -> None:
        await self._send(sent.ToolResult(call_id=call_id, result=result, error=error))

    async def receive(self) -> Received:
        """The next event. Raises `Fault` once the server has refused this client for good."""
        while True:
            try:
                event = _read(await self._socket.recv())
            except ConnectionClosed:
                await self._reconnect()
                return Reconnected(self._open.index if self._open else 0)
            if isinstance(event, Error) and event.fatal:
                if not self._passes(event.code):
                    raise _fault(event)
            elif isinstance(event, Audio) and self.ready.output_codec == "opus":
                return self._decoded(event)
            elif event is not None and self._follow(event):
                return event

    def _decoded(self, audio: Audio) -> Audio:
        self._decoder = self._decoder or opus.Decoder()
        try:
            pcm = self._decoder.feed(audio.pcm)
        except Fault:
            # Silence keeps the turn's clock.
            pcm = bytes(2 * opus.DECODED_RATE * opus.PACKET_MS // 1000)
        # It was encoded at the lower rate, so there is nothing to filter out first.
        samples = np.frombuffer(pcm, "<i2")[:: opus.DECODED_RATE // self.ready.sample_rate]
        return Audio(audio.turn, audio.index, samples.tobytes())

    async def _send_packets(self, pcm: bytes, *, last: bool) -> None:
        async with self._encoding:
            encoder = self._encoder or _SpeechEncoder(self._input_rate)
            self._encoder = None if last else encoder
            for packet in await asyncio.to_thread(encoder.feed, pcm, last=last):
                await self._send(packet)

    def _follow(self, event: Received) -> bool:
        """Keeps track of where to resume. False for an emotion that was already given."""
        if isinstance(event, Error) and event.code in _CLOSING and self._passes(event.code):
            return False
        request_id = getattr(event, "request_id", None)
        if self._unanswered and request_id == self._unanswered.request_id:
            self._unanswered = None
        match event:
            case EmotionEvent(turn=turn):
                self._decoder = None
                if self._open and self._open.turn == turn:
                    return False
                self._open = sent.ResumePoint(turn=turn, index=0)
            case Sentence(turn=turn, index=index):
                self._open = sent.ResumePoint(turn=turn, index=index)
            case Done() | Error(code="cannot_resume"):
                self._open = None
            case Error(request_id=None, code="too_large" | "bad_message"):
                self._unanswered = None
        return True

    async def _connect(self) -> None:
        token = self._token() if callable(self._token) else self._token
        local = urlsplit(self._url).hostname in _LOCAL_HOSTS
        resume = None if self._unanswered else self._open
        hello = sent.Hello(**self._hello, token=token, resume=resume)
        self._input_rate = hello.input_sample_rate
        if "opus" in (hello.input_codec, hello.output_codec):
            await asyncio.to_thread(opus.load)
        try:
            self._socket: ClientConnection = await connect(
                self._url, compression=None, proxy=None if local else True
            )
            await self._send(hello)
            answer = _read(await asyncio.wait_for(self._socket.recv(), READY_S))
        except (OSError, WebSocketException) as error:
            barred = isinstance(error, InvalidStatus) and error.response.status_code == 403
            message = f"Could not connect to {self._url}: {error or 'no answer'}"
            raise Fault("forbidden" if barred else "unavailable", message) from None
        if not isinstance(answer, Ready):
            await self._socket.close()
            raise _fault(answer) if isinstance(answer, Error) else Fault("internal", "No ready.")
        self.ready = answer
        self._hello |= {"conversation_id": answer.conversation_id, "greeting": False}
        if self._unanswered:
            await self._send(self._unanswered)

    async def _reconnect(self) -> None:
        deadline, wait_s = time.monotonic() + self._patience_s, 0.1
        while True:
            await asyncio.sleep(wait_s * random.uniform(0.5, 1.5))
            try:
                return await self._connect()
            except Fault as fault:
                if not self._passes(fault.code) or time.monotonic() > deadline:
                    raise
                wait_s = fault.retry_after_s or min(2 * wait_s, 3)

    def _passes(self, code: str) -> bool:
        return code in _PASSING or (code == "token_expired" and callable(self._token))

    async def _send(self, message: sent.ClientEvent | bytes) -> None:
        """`receive` notices a lost connection, and sends an unanswered text again."""
        with suppress(ConnectionClosed):
            await self._socket.send(
                message
                if isinstance(message, bytes)
                else message.model_dump_json(exclude_none=True)
            )


def _read(frame: str | bytes) -> Received | None:
    if isinstance(frame, bytes):
        turn, index = AUDIO_HEADER.unpack_from(frame)
        return Audio(turn, index, frame[AUDIO_HEADER.size :])
    fields = from_json(frame)
    model = _EVENTS.get(fields.get("type"))
    return model.model_validate(fields) if model else None


def _fault(error: Error) -> Fault:
    wait_s = None if error.retry_after_ms is None else error.retry_after_ms / 1000
    return Fault(error.code, error.message, retry_after_s=wait_s)
