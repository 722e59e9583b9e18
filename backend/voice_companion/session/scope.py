"""What the parts of one session share."""

import asyncio
from dataclasses import dataclass, field

from voice_companion.core.errors import Fault
from voice_companion.core.voice.spoken_language import LanguageTrail
from voice_companion.session.caller import Caller
from voice_companion.session.outbox import Outbox
from voice_companion.session.services import Services
from voice_companion.tracing import Utterance


@dataclass(slots=True)
class Presence:
    """Whether the client is still there, and may stay."""

    gone: bool = False
    closing: Fault | None = None
    """Why it has to go, once its turn is over."""
    taken_over: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    """Wakes the session's task."""

    @property
    def leaving(self) -> bool:
        return self.gone or self.taken_over


@dataclass(frozen=True, slots=True)
class SessionScope:
    services: Services
    caller: Caller
    outbox: Outbox
    tasks: asyncio.TaskGroup
    """It owns every task of the session."""
    presence: Presence
    utterance: Utterance = field(default_factory=Utterance)
    languages: LanguageTrail = field(default_factory=LanguageTrail)
