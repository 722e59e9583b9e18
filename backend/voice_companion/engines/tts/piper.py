"""Piper on this machine."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncGenerator, Iterator

from loguru import logger

from voice_companion.core.errors import StartupError
from voice_companion.core.ports.voice import Line
from voice_companion.core.speech import BYTES_PER_MS, Timeline
from voice_companion.engines.tts.choice import Choice
from voice_companion.engines.tts.piper_files import VoiceFiles, locate
from voice_companion.engines.tts.piper_model import PiperModel
from voice_companion.engines.tts.workers import Workers

USUAL_VOICE = "en_US-ljspeech-medium"
RIGHT_OF_WAY_S = 2
"""A line that has begun gets this far ahead of its listener before a new one starts."""


class PiperVoices:
    engine = "piper"
    local = True

    def __init__(self, choice: Choice) -> None:
        """Downloads, loads and warms the voices that are set. Blocks."""
        self._files: dict[str, VoiceFiles] = {}
        self._models: dict[str, PiperModel] = {}
        self._loading = threading.Lock()
        self._usual = choice.by_language(self._open)
        self.language = next(iter(self._usual)) if choice.voice else "en"
        if "en" not in self._usual:
            try:
                self._usual[self._open(USUAL_VOICE)] = USUAL_VOICE
            except StartupError as error:
                if not self._usual:
                    raise StartupError(f"{choice.setting('voice')}: {error}") from error
                logger.warning("There is no English voice: {}", error)
        self._workers = Workers()

    def choose(self, language: str, wanted: str | None) -> str | None:
        files = self._files.get(wanted or "")
        return wanted if files and files.language == language else self._usual.get(language)

    async def fetch(self, name: str) -> None:
        if name not in self._files:
            await asyncio.to_thread(self._open, name, load=False)

    async def synthesize(self, line: Line) -> AsyncGenerator[bytes | Timeline]:
        def render() -> Iterator[list[bytes | Timeline]]:
            yield from self._model(line.voice, files).render(line.text, line.prosody)

        files, steps = self._files[line.voice], render()
        delay = math.inf if line.background else 0
        due, plays_until = time.monotonic() + RIGHT_OF_WAY_S, 0.0
        while items := await self._workers.run(due + delay, lambda: next(steps, None)):
            for item in items:
                if isinstance(item, bytes):
                    seconds = len(item) / BYTES_PER_MS / 1000
                    due = plays_until = (plays_until or time.monotonic()) + seconds
                yield item

    async def prepare(self) -> None:
        """There is no connection to open."""

    async def aclose(self) -> None:
        await self._workers.aclose()

    def _open(self, name: str, *, load: bool = True) -> str:
        files = locate(name)
        # Readers other than eSpeak download their own data, which must not happen in a turn.
        if load or files.config.phoneme_type != "espeak":
            try:
                self._model(name, files)
            except ImportError as error:
                extra = f"piper-tts[{files.language}]"
                raise StartupError(f"{name} needs {error.name}: install {extra}") from error
            except Exception as error:
                cause = str(error).partition("\n")[0]
                raise StartupError(f"{name} could not be loaded ({cause})") from error
        self._files[name] = files
        return files.language

    def _model(self, name: str, files: VoiceFiles) -> PiperModel:
        if name not in self._models:
            with self._loading:
                if name not in self._models:
                    self._models[name] = PiperModel(files)
        return self._models[name]
