"""Any server with OpenAI's transcription route."""

import io
import re
import wave

from openai import BadRequestError, omit

from voice_companion.core.errors import Fault
from voice_companion.core.ports.hearing import RATE, Clip, Recognition, Samples
from voice_companion.engines.openai_client import connect, fault_of
from voice_companion.settings import Settings

MAX_CHARS = 4000
SERVER = "The transcription server"
_ASKS_FOR_LIST = re.compile("[`'\"]languages[`'\"\\\\]")


class RemoteRecogniser:
    local = False

    def __init__(self, settings: Settings) -> None:
        assert settings.stt_base_url and settings.stt_model
        self._client = connect(settings.stt_base_url, settings.stt_api_key)
        # The library imports a route's modules on first use, which would hold up the loop.
        self._route = self._client.audio.transcriptions
        self._model = settings.stt_model
        self._takes_list = "gpt-transcribe" in self._model

    async def transcribe(self, clip: Clip) -> Recognition:
        try:
            result = await self._ask(clip)
        except Exception as error:
            raise fault_of(error, "stt_failed", SERVER) from error
        text = getattr(result, "text", None)
        if not isinstance(text, str) or len(text) > MAX_CHARS:
            raise Fault("stt_failed", f"{SERVER} answered with something other than a transcript.")
        return Recognition(text.encode(errors="ignore").decode())

    async def aclose(self) -> None:
        await self._client.close()

    async def _ask(self, clip: Clip) -> object:
        is_known, as_list = clip.language != "auto", self._takes_list
        try:
            return await self._route.create(
                file=("speech.wav", _wav(clip.audio), "audio/wav"),
                model=self._model,
                language=clip.language if is_known and not as_list else omit,
                languages=[clip.language] if is_known and as_list else omit,
                response_format="json",
            )
        except BadRequestError as error:
            # A gateway may serve such a model under a name of its own.
            if as_list or not is_known or not _ASKS_FOR_LIST.search(error.message):
                raise
        self._takes_list = True
        return await self._ask(clip)


def _wav(audio: Samples) -> bytes:
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, RATE, len(audio), "NONE", ""))
        file.writeframes((audio * 32768).clip(-32768, 32767).astype("<i2").tobytes())
    return data.getvalue()
