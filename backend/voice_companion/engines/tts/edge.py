"""Microsoft Edge's online voices, through edge-tts."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import aiohttp
import av
from edge_tts import Communicate, communicate
from edge_tts.exceptions import EdgeTTSException, NoAudioReceived, UnexpectedResponse
from edge_tts.typing import TTSChunk

from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.ports.voice import Line
from voice_companion.core.speech import SAMPLE_RATE, Word
from voice_companion.core.voice.framing import Tail
from voice_companion.engines.tts.choice import EVERY_LANGUAGE, Choice
from voice_companion.proxy import proxy_for

USUAL_VOICES = (
    "en-US-AriaNeural",
    "zh-CN-XiaoxiaoNeural",
    "de-DE-KatjaNeural",
    "es-ES-ElviraNeural",
    "fr-FR-DeniseNeural",
    "it-IT-ElsaNeural",
    "ja-JP-NanamiNeural",
    "ko-KR-SunHiNeural",
    "pt-BR-FranciscaNeural",
    "ru-RU-SvetlanaNeural",
)
MAX_UNREAD = 8192
GOODBYE_S = 0.01
TYPICAL_PITCH_HZ = 180
TICKS_PER_MS = 10_000
CLAUSE_PAUSE_MS, SENTENCE_PAUSE_MS = 150, 350
"""The service ends every request with a long silence, which would be odd after a comma."""
_NAME = re.compile(r"([a-z]{2,3})-[A-Z]{2,}-[\w-]+Neural")
_ERRORS = (EdgeTTSException, aiohttp.ClientError, OSError, av.FFmpegError)


class EdgeVoice:
    engine = "edge"
    local = False

    def __init__(self, choice: Choice) -> None:
        self._proxy = proxy_for(communicate.WSS_URL)  # type: ignore[attr-defined]
        self._set = choice.by_language(_language_of)
        self._usual = {_language_of(name): name for name in USUAL_VOICES}
        self.language = choice.voice.partition("-")[0] if choice.voice else "en"

    def choose(self, language: str, wanted: str | None) -> str | None:
        if (
            wanted
            and _NAME.fullmatch(wanted)
            and _language_of(wanted) in (language, EVERY_LANGUAGE)
        ):
            return wanted
        return self._set.get(language) or self._set.get(EVERY_LANGUAGE) or self._usual.get(language)

    async def fetch(self, name: str) -> None:
        _language_of(name)

    async def synthesize(self, line: Line) -> AsyncGenerator[bytes | Word]:
        try:
            async with aclosing(_say(line, self._proxy)) as items:
                async for item in items:
                    yield item
        except _ERRORS as error:
            raise _fault_of(error) from None

    async def prepare(self) -> None:
        """edge-tts connects anew for each line."""

    async def aclose(self) -> None:
        """Each line closes its own connection."""


async def _say(line: Line, proxy: str | None) -> AsyncGenerator[bytes | Word]:
    request = Communicate(
        line.text,
        line.voice,
        rate=f"{line.prosody.rate - 1:+.0%}",
        volume=f"{line.prosody.volume - 1:+.0%}",
        pitch=f"{round((line.prosody.pitch - 1) * TYPICAL_PITCH_HZ):+}Hz",
        boundary="WordBoundary",
        proxy=proxy,
    )
    is_clause = line.text.endswith(tuple(",;:—，；：、"))
    decoder, tail = _Mp3(), Tail(CLAUSE_PAUSE_MS if is_clause else SENTENCE_PAUSE_MS)
    async with aclosing(_messages(request)) as messages:
        async for message in messages:
            if message["type"] == "audio":
                yield tail.feed(decoder.feed(message["data"]))
            else:
                start, end = message["offset"], message["offset"] + message["duration"]
                yield Word(message["text"], int(start // TICKS_PER_MS), int(end // TICKS_PER_MS))
    yield tail.feed(decoder.feed(None))


async def _messages(request: Communicate) -> AsyncGenerator[TTSChunk]:
    """Read in a task, because only cancelling makes edge-tts hang up at once."""
    unread: asyncio.Queue[TTSChunk | Exception | None] = asyncio.Queue()

    async def read() -> None:
        try:
            async for message in request.stream():
                if unread.qsize() > MAX_UNREAD:
                    raise UnexpectedResponse("too many messages")
                unread.put_nowait(message)
            # The library takes a connection lost in mid-speech for the end of the speech.
            cut_short = request.state["chunk_audio_bytes"]
            unread.put_nowait(aiohttp.ServerDisconnectedError() if cut_short else None)
        except Exception as error:
            unread.put_nowait(error)

    reader = asyncio.create_task(read())
    try:
        while (message := await unread.get()) is not None:
            if isinstance(message, Exception):
                raise message
            yield message
    finally:
        # The first cancellation starts a polite close, which waits 10 s for a stalled service.
        while reader.cancel():
            await asyncio.wait([reader], timeout=GOODBYE_S)


class _Mp3:
    def __init__(self) -> None:
        self._codec = av.CodecContext.create("mp3", "r")
        self._resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)

    def feed(self, data: bytes | None) -> bytes:
        """None ends the stream."""
        end = [None] if data is None else []
        frames: list[av.AudioFrame] = []
        for packet in [*self._codec.parse(data), *end]:
            # A tag or a damaged frame is skipped, as a player would skip it.
            with suppress(av.InvalidDataError):
                frames += self._codec.decode(packet)
        resampled = (out for frame in [*frames, *end] for out in self._resampler.resample(frame))
        return b"".join(out.to_ndarray().tobytes() for out in resampled)


def _language_of(name: str) -> str:
    if not (match := _NAME.fullmatch(name)):
        raise StartupError(
            f"{name} is not a name like en-US-AriaNeural; see edge-tts --list-voices"
        )
    return EVERY_LANGUAGE if "Multilingual" in name else match[1]


def _fault_of(error: Exception) -> Fault:
    retry_after_s = None
    match error:
        case NoAudioReceived():
            cause = "sent no audio: check the voice's name with edge-tts --list-voices"
        case aiohttp.ClientResponseError(status=status, headers=headers):
            cause = f"answered {status}: try later, or upgrade edge-tts"
            if headers and (value := headers.get("Retry-After", "")).isdecimal():
                retry_after_s = float(value)
        case aiohttp.ClientConnectorError() | TimeoutError():
            cause = "could not be reached: check this machine's internet connection"
        case aiohttp.ClientError() | OSError():
            cause = "broke off before the end of the speech"
        case _:
            cause = f"sent something that could not be read ({type(error).__name__})"
    return Fault("tts_failed", f"The edge-tts service {cause}.", retry_after_s=retry_after_s)
