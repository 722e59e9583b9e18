"""Any OpenAI-compatible speech server."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial

from aiohttp import ClientError, ClientResponse

from voice_companion.core.errors import Fault
from voice_companion.core.ports.voice import Line
from voice_companion.core.speech import BYTES_PER_MS, SAMPLE_RATE
from voice_companion.engines.openai_client import BareClient, fault_of, refusal, was_dropped
from voice_companion.engines.tts.choice import Choice

USUAL_VOICE = "alloy"
COLD_AFTER_S = 40
WARM_UP_S = 3
NAP_LEAD_S, LONGEST_NAP_S = 0.15, 0.25
"""While the listener has that lead, small blocks pile up for a moment: each wake-up costs CPU."""
_SERVER = "The speech server"
_OTHER_TYPE = re.compile(r"json|html|event-stream|mpeg|mp3|aac|rate=(?!24000)")
_OTHER_FORMAT = (b"RIFF", b"OggS", b"fLaC", b"ID3\x03", b"ID3\x04")


class RemoteVoice:
    engine = "openai"
    local = False
    language = "en"

    def __init__(self, choice: Choice) -> None:
        self._choice = choice
        self._client = BareClient(str(choice.base_url), choice.api_key)
        self._takes: dict[str, bool] = {}
        """What is known of the fields that not every server has."""
        self._used_at = -float("inf")
        # Without TLS, a new connection costs no more than the request that would open it.
        self._warms_up = str(choice.base_url).lower().startswith("https:")

    def choose(self, language: str, wanted: str | None) -> str:
        return wanted or self._choice.voices.get(language) or self._choice.voice or USUAL_VOICE

    async def fetch(self, name: str) -> None:
        """The server has its voices at hand."""

    async def synthesize(self, line: Line) -> AsyncGenerator[bytes]:
        self._used_at = time.monotonic()
        try:
            async with await self._ask(line) as response:
                if (status := response.status) >= 300:
                    body = await response.read()
                    raise refusal(status, response.headers, body, "tts_failed", _SERVER)
                if _OTHER_TYPE.search(response.headers.get("content-type", "").lower()):
                    raise self._not_pcm()
                plays_until = 0.0
                while block := await response.content.readany():
                    if not plays_until and block.startswith(_OTHER_FORMAT):
                        raise self._not_pcm()
                    length_s = len(block) / BYTES_PER_MS / 1000
                    plays_until = (plays_until or time.monotonic()) + length_s
                    yield block
                    lead_s = plays_until - time.monotonic()
                    if lead_s > NAP_LEAD_S:
                        await _nap(response, min(lead_s / 2, LONGEST_NAP_S))
        except Exception as error:
            raise fault_of(error, "tts_failed", _SERVER) from None

    async def prepare(self) -> None:
        if self._warms_up and time.monotonic() - self._used_at > COLD_AFTER_S:
            self._used_at = time.monotonic()
            # Any answer leaves a connection in the pool, and this request is free.
            with suppress(ClientError, TimeoutError):
                async with asyncio.timeout(WARM_UP_S):
                    await (await self._client.request("GET", "/models")).read()

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _ask(self, line: Line) -> ClientResponse:
        body: dict[str, object] = {
            "model": self._choice.model,
            "voice": line.voice,
            "input": line.text,
            "response_format": "pcm",
            "speed": line.prosody.rate,
        }
        # Unless it is asked for one, speaches sends the voice's own rate.
        more = {"sample_rate": SAMPLE_RATE, "instructions": line.prosody.instructions}
        more = {
            name: value for name, value in more.items() if value and self._takes.get(name, True)
        }
        tried = list(more)
        while (response := await self._post(body | more)).status in (400, 422):
            complaint = (await response.read()).lower()
            named = [name for name in more if name.encode() in complaint]
            # A strict server may not name the field that it refuses.
            if not (suspects := named or [name for name in more if name not in self._takes]):
                break
            del more[suspects[0]]
        if response.status < 300:
            self._takes |= {name: name in more for name in tried}
        return response

    async def _post(self, body: dict[str, object]) -> ClientResponse:
        send = partial(self._client.request, "POST", "/audio/speech", body)
        try:
            return await send()
        except ClientError as error:
            if not was_dropped(error):
                raise
        return await send()

    def _not_pcm(self) -> Fault:
        return Fault(
            "tts_failed",
            f"{_SERVER} did not send raw 24 kHz PCM: {self._choice.setting('base_url')} must name"
            " a server that has the pcm format.",
        )


async def _nap(response: ClientResponse, seconds: float) -> None:
    """Leave what arrives meanwhile with the kernel, so that it wakes the server only once."""
    socket = response.connection and response.connection.transport
    # Otherwise all of it is here, or aiohttp's buffer is full.
    if socket and socket.is_reading():
        socket.pause_reading()
        try:
            await asyncio.sleep(seconds)
        finally:
            if not socket.is_closing():
                socket.resume_reading()
