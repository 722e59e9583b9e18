"""Turns one chunk of text into audio and a timeline, with a second voice in reserve."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing
from itertools import zip_longest

from loguru import logger

from voice_companion import telemetry
from voice_companion.core.emotion import USUAL_INTENSITY, Emotion
from voice_companion.core.errors import Fault, StartupError
from voice_companion.core.persona import Persona
from voice_companion.core.ports.voice import Line, VoiceEngine
from voice_companion.core.speech import Timeline
from voice_companion.core.voice.missing import MissingVoice, Reports
from voice_companion.core.voice.openings import LIKELY
from voice_companion.core.voice.pace import SHORTEST_CLAUSE
from voice_companion.core.voice.prosody import prosody_of
from voice_companion.core.voice.spoken_language import languages_of, passages
from voice_companion.core.voice.timeline import from_loudness
from voice_companion.session.failover import Failover
from voice_companion.session.voice_renderer import Script, VoiceRenderer


class Synthesizer:
    """One for the whole server."""

    def __init__(
        self,
        voices: Sequence[VoiceEngine],
        *,
        timeout_s: float,
        failover_after_s: float,
        cooldown_s: float,
    ) -> None:
        self.reports = Reports()
        self._renderers = [VoiceRenderer(voice, timeout_s) for voice in voices]
        self._timeout_s = timeout_s
        late_after_s = min(failover_after_s, timeout_s / 2)
        self._failover = Failover(
            "tts", self._renderers, late_after_s=late_after_s, cooldown_s=cooldown_s
        )

    async def speak(
        self,
        text: str,
        emotion: Emotion,
        persona: Persona,
        language: str,
        *,
        first: bool = True,
        intensity: float = USUAL_INTENSITY,
        heard: str = "auto",
    ) -> AsyncGenerator[bytes | Timeline]:
        """Frames of PCM and one `Timeline`: before the audio if it is known by then, else after.

        Silence is trimmed from the `first` chunk of a reply; before a later one it is a pause.
        Raises `Fault`; `no_voice` comes after the audio if only some words had no voice.
        """
        if not any(map(str.isalnum, text)):
            yield from_loudness(text, b"")
            return
        scripts = self._cast(text, emotion, intensity, persona, language, heard)
        attempts = self._failover.attempts(self._timeout_s, list(scripts))
        while True:
            async with attempts.next() as renderer:
                script = scripts[renderer]
                rendering = renderer.render(text, script.lines, attempts.patience_s, first=first)
                async with aclosing(rendering) as items:
                    async for item in items:
                        attempts.began = True
                        yield item
                break
        if script.unsaid:
            raise self._no_voice(script.unsaid, persona)

    async def prepare(self) -> None:
        """Connect to the voice that will speak next, while the model is thinking."""
        for renderer in self._failover.in_turn()[:1]:
            await renderer.voice.prepare()

    async def maintain(
        self, personas: Sequence[Persona], idle: Callable[[], Awaitable[None]]
    ) -> None:
        """Fetch the personas' voices, then make the likely openings in idle time.

        The first persona is the usual one, so its language is needed from the start.
        """
        if personas and personas[0].language != "auto":
            self._request(personas[0].language, personas[0])
        for renderer in self._renderers:
            for persona in personas:
                try:
                    if name := renderer.wanted(persona):
                        await idle()
                        await renderer.voice.fetch(name)
                except StartupError as error:
                    logger.warning("{} speaks in the usual voice: {}", persona.name, error)
        for renderer in self._renderers[:1]:
            for line in _likely_lines(renderer, personas) if renderer.voice.local else ():
                if renderer.openings.get(line) or not renderer.openings.has_room:
                    continue
                await idle()
                started = time.monotonic()
                try:
                    await renderer.rehearse(line)
                except Fault as fault:
                    logger.debug("An opening was not cached: {}", fault.message)
                # The chat model reads its prompt in idle time too.
                await asyncio.sleep(2 * (time.monotonic() - started))

    def first_clause_chars(self) -> int:
        """The least length of a first chunk cut at a clause. A Chinese character counts as 3."""
        return next(
            (p.pace.first_clause_chars() for p in self._failover.in_turn()), SHORTEST_CLAUSE
        )

    def _cast(
        self,
        text: str,
        emotion: Emotion,
        intensity: float,
        persona: Persona,
        conversation: str,
        heard: str,
    ) -> dict[VoiceRenderer, Script]:
        if not self._renderers:
            raise Fault("no_voice", "Speech is off: set COMPANION_TTS.")
        usual = self._renderers[0].voice.language if persona.language == "auto" else None
        codes = languages_of(text, conversation, usual or persona.language, heard)
        voiced = (c for c in codes if any(r.voice_for(persona, c) for r in self._renderers))
        language = next(voiced, codes[-1])
        for code in {language, *(code for _, code in passages(text, language))}:
            self._request(code, persona)
        casts = [
            (p, p.cast(text, language, persona, emotion, intensity))
            for p in self._failover.in_turn()
        ]
        if able := [(renderer, script) for renderer, script in casts if script.lines]:
            return dict(sorted(able, key=lambda cast: cast[1].unsaid is not None))
        raise self._no_voice(casts[0][1].unsaid or language, persona)

    def _request(self, language: str, persona: Persona) -> str | None:
        """Each engine fetches its voice, up to the first that has one. Gives the outlook."""
        outlook = None
        for renderer in self._renderers:
            if renderer.fetcher:
                answer = renderer.fetcher.request(language, renderer.wanted(persona, language))
                outlook = outlook or answer
            if renderer.voice_for(persona, language):
                break
        return outlook

    def _no_voice(self, language: str, persona: Persona) -> Fault:
        telemetry.engine_failed("tts", "no_voice")
        engine = self._renderers[0].voice.engine
        return MissingVoice(language, engine, self._request(language, persona))


def _likely_lines(renderer: VoiceRenderer, personas: Sequence[Persona]) -> Iterator[Line]:
    """For each persona, every emotion's likeliest opening, then every emotion's next."""
    for number, persona in enumerate(personas):
        for language, table in LIKELY.items():
            name = renderer.voice_for(persona, language)
            # Another persona's own voice takes memory only once someone talks to it.
            if name is None or (number and name != renderer.voice.choose(language, None)):
                continue
            # Kokoro would take minutes of CPU over them, and memory that may never be needed.
            if renderer.fetcher and renderer.fetcher.engine_for(language, name) == "kokoro":
                continue
            for phrases in zip_longest(*table.values()):
                for emotion, phrase in zip(table, phrases, strict=True):
                    if phrase:
                        yield Line(phrase, name, prosody_of(emotion, persona))
