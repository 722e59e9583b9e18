"""Piper, with Kokoro for the languages that have no Piper voice."""

from collections.abc import AsyncGenerator
from dataclasses import replace

from voice_companion.core.ports.voice import Line, VoiceEngine
from voice_companion.core.speech import Timeline, Word
from voice_companion.engines.tts.choice import Choice
from voice_companion.engines.tts.kokoro import KokoroVoices
from voice_companion.engines.tts.kokoro_files import accent_of
from voice_companion.engines.tts.piper import PiperVoices


class PiperAndKokoro:
    """One engine to its callers, so that a sentence can have words from both."""

    engine = "piper"
    local = True

    def __init__(self, choice: Choice, *, fills_in: bool) -> None:
        """Blocks. Unless Kokoro `fills_in`, it has only the languages set to one of its voices."""
        named = {code: name for code, name in choice.voices.items() if accent_of(name)}
        others = {code: name for code, name in choice.voices.items() if code not in named}
        self.kokoro = KokoroVoices(replace(choice, voice=None, voices=named), has_usual=fills_in)
        self.piper = PiperVoices(replace(choice, voices=others))
        self.language = self.piper.language
        self._named = named.keys()

    async def start(self) -> None:
        await self.kokoro.fetch_those_set()

    def engine_for(self, language: str, wanted: str | None) -> str:
        return "piper" if self._is_pipers(language, wanted) else "kokoro"

    def choose(self, language: str, wanted: str | None) -> str | None:
        engine = self.piper if self._is_pipers(language, wanted) else self.kokoro
        return engine.choose(language, wanted)

    def request(self, language: str, wanted: str | None) -> str | None:
        return None if self._is_pipers(language, wanted) else self.kokoro.request(language, wanted)

    async def fetch(self, name: str) -> None:
        await self._owner(name).fetch(name)

    def synthesize(self, line: Line) -> AsyncGenerator[bytes | Word | Timeline]:
        return self._owner(line.voice).synthesize(line)

    async def prepare(self) -> None:
        """There is no connection to open."""

    async def aclose(self) -> None:
        await self.kokoro.aclose()
        await self.piper.aclose()

    def _is_pipers(self, language: str, wanted: str | None) -> bool:
        name = self.piper.choose(language, wanted)
        return name is not None and (name == wanted or language not in self._named)

    def _owner(self, name: str) -> VoiceEngine:
        return self.kokoro if accent_of(name) else self.piper
