"""One engine at work: casting, deadlines, framing, the timeline and the opening cache."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import groupby

from voice_companion.core.emotion import Emotion
from voice_companion.core.errors import Fault
from voice_companion.core.persona import Persona
from voice_companion.core.ports.voice import FetchingEngine, Line, VoiceEngine
from voice_companion.core.speech import BYTES_PER_MS, Timeline, Word
from voice_companion.core.spoken.form import Spoken, spoken
from voice_companion.core.voice.framing import Framer
from voice_companion.core.voice.openings import Openings, Recording, opening_of
from voice_companion.core.voice.pace import Pace
from voice_companion.core.voice.prosody import prosody_of
from voice_companion.core.voice.spoken_language import passages
from voice_companion.core.voice.timeline import as_written, from_loudness, joined, moved
from voice_companion.session.watchdog import Watchdog

LONGEST_AUDIO_BYTES = 300_000 * BYTES_PER_MS
SLOWEST = 3
"""Seconds that an engine may take for each second of audio, once it has begun."""


@dataclass(frozen=True, slots=True)
class Script:
    """How one engine would say a chunk."""

    lines: list[Line]
    unsaid: str | None
    """The language of any words that are left out, because no voice has it."""


class VoiceRenderer:
    def __init__(self, voice: VoiceEngine, timeout_s: float) -> None:
        self.voice = voice
        self.fetcher = voice if isinstance(voice, FetchingEngine) else None
        self.pace = Pace()
        self.openings = Openings()
        self._timeout_s = timeout_s

    def wanted(self, persona: Persona, language: str | None = None) -> str | None:
        """The persona's own voice for that language, or else for this engine."""
        if language and persona.language not in ("auto", language):
            return None
        own = persona.voice.get(self.voice.engine) or persona.voice.get("any")
        if self.fetcher and language:
            return persona.voice.get(self.fetcher.engine_for(language, own), own)
        return own

    def voice_for(self, persona: Persona, language: str) -> str | None:
        return self.voice.choose(language, self.wanted(persona, language))

    def cast(
        self, text: str, language: str, persona: Persona, emotion: Emotion, intensity: float
    ) -> Script:
        """A word in a foreign script goes to that language's voice, or else is left out."""
        if (main := self.voice_for(persona, language)) is None:
            return Script([], language)
        voiced, unsaid, prosody = [], None, prosody_of(emotion, persona, intensity)
        for piece, code in passages(text, language):
            reads_it = code == language or self.voice.choose(code, main) == main
            if name := main if reads_it else self.voice_for(persona, code):
                voiced.append((name, piece))
            else:
                voiced.append((main, " "))
                unsaid = code
        lines = [
            Line(
                "".join(piece for _, piece in group).strip(),
                name,
                prosody,
                emotion,
                language,
                intensity=intensity,
            )
            for name, group in groupby(voiced, key=lambda pair: pair[0])
        ]
        return Script([line for line in lines if any(map(str.isalnum, line.text))], unsaid)

    async def render(
        self, text: str, lines: list[Line], within_s: float, *, first: bool
    ) -> AsyncGenerator[bytes | Timeline]:
        """Yields nothing until there is audio, which must come `within_s` seconds."""
        if first:
            lines = [*self._opening_apart(lines[0]), *lines[1:]]
        parts: list[Timeline] = []
        for line in lines:
            async with aclosing(self._say(line, within_s, trim=first or bool(parts))) as items:
                async for item in items:
                    if isinstance(item, bytes):
                        yield item
                        continue
                    parts.append(item)
                    if len(parts) == len(lines):
                        yield item if len(lines) == 1 and line.text == text else joined(text, parts)
            within_s = self._timeout_s

    async def rehearse(self, line: Line) -> None:
        """Put an opening in the cache."""
        line = replace(line, background=True)
        async with aclosing(self._record(line, self._timeout_s, trim=True)) as items:
            async for _ in items:
                pass

    def _opening_apart(self, line: Line) -> list[Line]:
        """A cached "Oh no," can play while the rest is made, if it lasts long enough.

        Remote voices vary too much from call to call to be spliced inside a sentence.
        """
        if not self.voice.local or not (opening := opening_of(line.text)):
            return [line]
        head, rest = replace(line, text=opening), line.text[len(opening) :].strip()
        clip = self.openings.get(head)
        covers = clip is not None and clip.timeline.duration_ms > 1.5 * self.pace.first_wait_ms
        return [head, replace(line, text=rest)] if covers and rest[:1].isalnum() else [line]

    def _say(self, line: Line, within_s: float, *, trim: bool) -> AsyncGenerator[bytes | Timeline]:
        clip = self.openings.get(line)
        return _replay(clip) if clip else self._record(line, within_s, trim=trim)

    async def _record(
        self, line: Line, within_s: float, *, trim: bool
    ) -> AsyncGenerator[bytes | Timeline]:
        clock = time.monotonic
        framer = Framer(trim=trim or opening_of(line.text) == line.text)
        sent: list[bytes] = []
        words: list[Word] = []
        timeline: Timeline | None = None
        allowance, size = within_s, 0
        wait_s = 0.0
        fault: Fault | None = None
        # A remote voice has its own rules for figures.
        said = spoken(line.text, line.language) if self.voice.local else Spoken(line.text)
        asked_for = replace(line, text=said.text) if said.rewrites else line
        async with aclosing(self.voice.synthesize(asked_for)) as items, Watchdog() as dog:
            ended = False
            while not ended:
                # Only the wait for the engine counts: a slow client is not its fault.
                asked = clock()
                try:
                    item = await self._next(items, dog, allowance, size)
                except Fault as error:
                    if not sent:
                        raise
                    item, fault = None, error
                now = clock()
                allowance -= now - asked
                if not sent:
                    wait_s += now - asked
                frames = []
                if isinstance(item, bytes):
                    size += len(item)
                    frames = framer.feed(item, now * 1000)
                    if sent:
                        earned = SLOWEST * len(item) / BYTES_PER_MS / 1000
                        allowance = min(allowance + earned, self._timeout_s)
                elif isinstance(item, Word):
                    words.append(item)
                elif isinstance(item, Timeline):
                    timeline = as_written(item, said, line.text)
                else:
                    frames, ended = framer.close(), True
                if frames and not sent:
                    allowance = self._timeout_s
                    if timeline:
                        yield (timeline := joined(line.text, [timeline], framer.trimmed_ms))
                sent += frames
                for frame in frames:
                    yield frame
        if fault or not sent:
            raise fault or Fault("tts_failed", "The voice sent no audio: check its name.")
        pcm = b"".join(sent)
        if not line.background:
            self.pace.note(line.text, wait_s * 1000, len(pcm) // BYTES_PER_MS, first=trim)
        known = [moved(word, -framer.trimmed_ms) for word in words]
        clip = Recording(
            pcm, timeline or as_written(from_loudness(said.text, pcm, known), said, line.text)
        )
        self.openings.offer(line, clip)
        if not timeline:
            yield clip.timeline

    async def _next(
        self,
        items: AsyncGenerator[bytes | Word | Timeline],
        dog: Watchdog,
        allowance_s: float,
        size: int,
    ) -> bytes | Word | Timeline | None:
        if size > LONGEST_AUDIO_BYTES:
            raise Fault("tts_failed", "The voice sent over five minutes of audio for one chunk.")
        try:
            return await dog.within(allowance_s, anext(items, None))
        except TimeoutError:
            raise Fault(
                "tts_failed",
                f"The {self.voice.engine} voice {'stalled' if size else 'did not answer in time'}:"
                " check its load and connection, or raise COMPANION_TTS_TIMEOUT_S.",
            ) from None


async def _replay(clip: Recording) -> AsyncGenerator[bytes | Timeline]:
    yield clip.timeline
    for frame in Framer(trim=False).feed(clip.pcm, 0):
        yield frame
