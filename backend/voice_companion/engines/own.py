"""Fits an app's own engines, which have one method each, to the ports that the server runs."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Hashable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
import soxr

from voice_companion.cancellation import is_own_cancellation
from voice_companion.core import prompt, tokens
from voice_companion.core.errors import Fault
from voice_companion.core.ports.chat import ChatMessage, ChatRequest, Completion, Origin, Piece
from voice_companion.core.ports.hearing import Clip, Recognition
from voice_companion.core.ports.voice import Line
from voice_companion.core.speech import SAMPLE_RATE, Word
from voice_companion.core.usage import TokenCount
from voice_companion.ports import ChatModel, Recogniser, Voice

REPLY_TOKENS = 1024
BACKGROUND_S = 120
MAX_TRANSCRIPT_CHARS = 4000

T = TypeVar("T")


class _Owned:
    local = False

    async def aclose(self) -> None:
        """The app opened it, and closes it."""


class OwnChat(_Owned):
    small = reads_ahead = counts_exactly = False
    has_grammar = True

    def __init__(self, model: ChatModel, timeout_s: float, reply_tokens: int | None) -> None:
        self._model, self.origin = model, Origin("app", _kind(model))
        self.sees = bool(getattr(model, "sees", False))
        self.timeout_s, self.reply_tokens = timeout_s, reply_tokens or REPLY_TOKENS

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Piece]:
        if request.pictures:
            parts = prompt.with_pixels(request.messages, request.pictures)
            request = replace(request, messages=cast(list[ChatMessage], parts))
        async with _closing(self._model.stream(request)) as pieces:
            async for piece in pieces:
                if not isinstance(piece, Piece):
                    raise Fault("llm_failed", f"The chat model gave {_kind(piece)}, not text.")
                yield piece

    async def complete(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        text, count = "", None
        try:
            async with (
                asyncio.timeout(BACKGROUND_S),
                aclosing(self.stream(ChatRequest(messages))) as pieces,
            ):
                async for piece in pieces:
                    if isinstance(piece, TokenCount):
                        count = piece
                    elif isinstance(piece, str) and len(text := text + piece) > 8 * max_tokens:
                        break
        except Fault:
            raise
        except (Exception, asyncio.CancelledError) as error:
            if is_own_cancellation(error):
                raise
            raise Fault("llm_failed", f"The chat model failed ({_kind(error)}).") from None
        return Completion(text, count)

    def lacks(self, text: str, wanted: str) -> str | None:
        return None

    def system_of(self, thread: Hashable) -> str | None:
        return None

    def resumes(self, thread: Hashable) -> bool:
        return False

    async def count(self, text: str) -> int:
        return tokens.estimate(text)

    async def warm(self, request: ChatRequest) -> None:
        """It keeps its own connections."""


class OwnVoice(_Owned):
    engine = "own"
    language = "en"

    def __init__(self, voice: Voice) -> None:
        self._voice = voice
        self.rate: int = getattr(voice, "sample_rate", SAMPLE_RATE)

    def choose(self, language: str, wanted: str | None) -> str:
        return wanted or "default"

    async def fetch(self, name: str) -> None:
        """It has its voices at hand."""

    async def prepare(self) -> None:
        """It keeps its own connections."""

    async def synthesize(self, line: Line) -> AsyncGenerator[bytes | Word]:
        resampler = None if self.rate == SAMPLE_RATE else _Resampler(self.rate)
        async with aclosing(self.at_own_rate(line)) as items:
            async for item in items:
                yield resampler.feed(item) if resampler and isinstance(item, bytes) else item
        if resampler:
            yield resampler.feed(b"", last=True)

    async def at_own_rate(self, line: Line) -> AsyncGenerator[bytes | Word]:
        async with _closing(self._voice.synthesize(line)) as items:
            async for item in items:
                if not isinstance(item, Word | bytes | bytearray | memoryview):
                    raise Fault("tts_failed", f"The voice gave {_kind(item)}, not bytes of PCM.")
                yield item if isinstance(item, Word) else bytes(item)


class OwnRecogniser(_Owned):
    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser

    async def transcribe(self, clip: Clip) -> Recognition:
        text = await self._recogniser.transcribe(clip)
        if not isinstance(text, str) or len(text) > MAX_TRANSCRIPT_CHARS:
            raise Fault("stt_failed", f"The recogniser gave {_kind(text)} that is no transcript.")
        return Recognition(text.encode(errors="ignore").decode())


class _Resampler:
    def __init__(self, rate: int) -> None:
        self._stream = soxr.ResampleStream(rate, SAMPLE_RATE, 1, "int16")
        self._spare = b""

    def feed(self, pcm: bytes, *, last: bool = False) -> bytes:
        pcm = self._spare + pcm
        self._spare = pcm[len(pcm) // 2 * 2 :]
        samples = np.frombuffer(pcm, "<i2", len(pcm) // 2)
        return bytes(self._stream.resample_chunk(samples, last=last).tobytes())


@asynccontextmanager
async def _closing(items: AsyncIterator[T]) -> AsyncIterator[AsyncIterator[T]]:
    try:
        yield items
    finally:
        if isinstance(items, AsyncGenerator):
            await items.aclose()


def _kind(value: object) -> str:
    return type(value).__name__
