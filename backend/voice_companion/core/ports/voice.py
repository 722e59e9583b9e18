"""The port of speech engines."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from voice_companion.core.emotion import USUAL_INTENSITY, Emotion
from voice_companion.core.speech import Timeline, Word
from voice_companion.core.voice.prosody import Prosody


@dataclass(frozen=True, slots=True)
class Line:
    """Text for one of an engine's voices to say."""

    text: str
    voice: str
    prosody: Prosody
    emotion: Emotion = field(default=Emotion.NEUTRAL, compare=False)
    language: str = field(default="en", compare=False)
    background: bool = field(default=False, compare=False)
    """Nobody waits for it, so it gives way to every other line."""
    intensity: float = field(default=USUAL_INTENSITY, compare=False)
    """Of the emotion, from 0 to 1."""


class VoiceEngine(Protocol):
    """A speech engine, with a named voice for each language that it has."""

    engine: str
    """Its name in the settings and in a persona's `voice`."""
    local: bool
    """It runs here, so a call costs no money or quota."""
    language: str
    """That of its main voice: the best guess for text that gives no hint."""

    def choose(self, language: str, wanted: str | None) -> str | None:
        """`wanted` if that is at hand and speaks the language, else the usual voice, if any."""

    async def fetch(self, name: str) -> None:
        """Put a voice at hand, however long that takes. Raises `StartupError`."""

    def synthesize(self, line: Line) -> AsyncGenerator[bytes | Word | Timeline]:
        """24 kHz PCM cut anywhere, with a `Timeline` first, `Word`s on the way, or neither.

        It fails with a `Fault`. The caller sets the deadlines; closing it stops the work.
        """

    async def prepare(self) -> None:
        """Connect ahead of a line. Never raises."""

    async def aclose(self) -> None: ...


@runtime_checkable
class FetchingEngine(VoiceEngine, Protocol):
    """An engine that gets the voice for a language when that is first needed."""

    async def start(self) -> None:
        """Put the voices that are set at hand. Raises `StartupError`."""

    def engine_for(self, language: str, wanted: str | None) -> str:
        """The name of the engine that speaks the language, which may be one that it holds."""

    def request(self, language: str, wanted: str | None) -> str | None:
        """Start to get the voice that `choose` should give, and return at once.

        While the language has none at hand but can get one, the answer tells a user how it stands.
        """
