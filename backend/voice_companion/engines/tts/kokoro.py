"""Kokoro on this machine. A voice is fetched when it is first needed."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass

from loguru import logger

from voice_companion.core.errors import StartupError
from voice_companion.core.language import name_of
from voice_companion.core.ports.voice import Line
from voice_companion.core.speech import BYTES_PER_MS, Timeline
from voice_companion.engines.tts import kokoro_files
from voice_companion.engines.tts.choice import Choice
from voice_companion.engines.tts.kokoro_files import accent_of
from voice_companion.engines.tts.kokoro_model import KokoroModel, KokoroVoice
from voice_companion.engines.tts.workers import Workers

USUAL_VOICES = ("af_heart", "zf_xiaoxiao", "ef_dora", "ff_siwis", "hf_alpha", "if_sara", "pf_dora")
FIRST_RETRY_S, LONGEST_RETRY_S = 60.0, 3600.0
LONGEST_HOLD_S = 2
"""On a machine that is slower than speech, a line starts up to this late, so as not to stutter."""


@dataclass(slots=True)
class _Fetch:
    task: asyncio.Task[None] | None = None
    retry_at: float = 0.0
    wait_s: float = 0.0

    @property
    def running(self) -> bool:
        return self.task is not None and not self.task.done()


class KokoroVoices:
    engine = "kokoro"
    local = True

    def __init__(self, choice: Choice, *, has_usual: bool = True) -> None:
        """Loads nothing yet. Without `has_usual`, it speaks only in the voices that are named."""
        self._choice = choice
        if choice.voices_dir and not choice.voices_dir.is_dir():
            raise StartupError(f"COMPANION_TTS_VOICES_DIR: {choice.voices_dir} is not a folder")
        self._set = {code: name.lower() for code, name in choice.by_language(_language_of).items()}
        self._usual = {_language_of(name): name for name in USUAL_VOICES if has_usual} | self._set
        self.language = _language_of(choice.voice) if choice.voice else "en"
        self._files = kokoro_files.prepared(choice.voices_dir)
        self._model: KokoroModel | None = None
        self._voices: dict[str, KokoroVoice] = {}
        self._loading = threading.Lock()
        self._fetches: dict[str, _Fetch] = {}
        self._workers = Workers()

    async def start(self) -> None:
        await self.fetch_those_set()
        for language in ("en", "zh"):
            try:
                await asyncio.to_thread(self._load, await self._fetched(self._usual[language]))
            except StartupError as error:
                if not (self._set or self._voices):
                    raise StartupError(f"{self._choice.setting('voice')}: {error}") from error
                logger.warning("There is no {} voice yet: {}", name_of(language), error)

    async def fetch_those_set(self) -> None:
        for code, name in self._set.items():
            try:
                await asyncio.to_thread(self._load, await self._fetched(name))
            except StartupError as error:
                setting = f"voice_{code}" if code in self._choice.voices else "voice"
                raise StartupError(f"{self._choice.setting(setting)}: {error}") from error

    def engine_for(self, language: str, wanted: str | None) -> str:
        return self.engine

    def choose(self, language: str, wanted: str | None) -> str | None:
        return next((name for name in self._names(language, wanted) if name in self._files), None)

    def request(self, language: str, wanted: str | None) -> str | None:
        names = self._names(language, wanted)
        for name in names:
            if name in self._files:
                return None
            fetch = self._fetches.setdefault(name, _Fetch())
            if not fetch.running and time.monotonic() >= fetch.retry_at:
                fetch.task = asyncio.create_task(self._try(name, fetch))
            # The usual voice is fetched too if the persona's own has ever failed.
            if fetch.running and not fetch.wait_s:
                return "Kokoro's is being fetched, and replies are text until it is ready."
        failed = "Kokoro's could not be fetched and will be tried again; the log has the cause."
        return failed if names else None

    async def fetch(self, name: str) -> None:
        _language_of(name)
        await self._fetched(name.lower())

    async def synthesize(self, line: Line) -> AsyncGenerator[bytes | Timeline]:
        def render() -> Iterator[bytes | Timeline]:
            model, voice = self._load(line.voice)
            yield from model.render(line.text, voice, line.prosody)

        # Lines are made in the order of asking: at this speed, two at once would both stutter.
        steps, due = render(), math.inf if line.background else time.monotonic()
        held: bytearray | None = bytearray()
        duration_s = began = 0.0
        while item := await self._workers.run(due, lambda: next(steps, None)):
            if isinstance(item, Timeline):
                duration_s, began = item.duration_ms / 1000, time.monotonic()
            elif held is not None:
                held += item
                if _would_run_dry(len(held) / BYTES_PER_MS / 1000, duration_s, began):
                    continue
                item, held = bytes(held), None
            yield item
        if held:
            yield bytes(held)

    async def prepare(self) -> None:
        """There is no connection to open."""

    async def aclose(self) -> None:
        tasks = [fetch.task for fetch in self._fetches.values() if fetch.task and fetch.running]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._workers.aclose()

    def _names(self, language: str, wanted: str | None) -> list[str]:
        """The voices for a language, the best first."""
        accent = accent_of(wanted)
        own = [wanted.lower()] if wanted and accent and accent.language == language else []
        usual = self._usual.get(language)
        return [*dict.fromkeys([*own, usual])] if usual else []

    async def _try(self, name: str, fetch: _Fetch) -> None:
        try:
            await self._fetched(name)
            logger.info("Kokoro's voice {} is ready", name)
        except (StartupError, OSError) as error:
            fetch.wait_s = min(2 * fetch.wait_s or FIRST_RETRY_S, LONGEST_RETRY_S)
            fetch.retry_at = time.monotonic() + fetch.wait_s
            logger.warning("No voice {} for at least {:.0f} s: {}", name, fetch.wait_s, error)

    async def _fetched(self, name: str) -> str:
        if name not in self._files:
            await kokoro_files.prepare(name, self._choice.voices_dir)
            self._files |= await asyncio.to_thread(kokoro_files.prepared, self._choice.voices_dir)
        if name not in self._files:
            raise StartupError(f"the file of {name} changed while it was being prepared")
        return name

    def _load(self, name: str) -> tuple[KokoroModel, KokoroVoice]:
        with self._loading:
            self._model = self._model or KokoroModel(kokoro_files.model_folder())
            if name not in self._voices:
                self._voices[name] = KokoroVoice.load(self._files[name])
            return self._model, self._voices[name]


def _would_run_dry(made_s: float, duration_s: float, began: float) -> bool:
    """Whether the rest, at the speed so far, would take longer to make than all of it to play."""
    took_s = time.monotonic() - began
    return took_s < LONGEST_HOLD_S and (duration_s - made_s) * took_s / made_s > duration_s


def _language_of(name: str) -> str:
    if not (accent := accent_of(name)):
        raise StartupError(
            f"{name} is not a Kokoro voice like af_heart or zf_xiaoxiao (its Japanese voices"
            " cannot be used)"
        )
    return accent.language
