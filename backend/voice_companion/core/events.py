"""What a session tells its client. A transport turns these into its own frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from voice_companion.core.emotion import Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.history import NoticeKind, Status
from voice_companion.core.speech import Timeline
from voice_companion.core.usage import Usage


@dataclass(frozen=True, slots=True)
class TurnId:
    number: int
    request_id: str | None = None


@dataclass(frozen=True, slots=True)
class SessionOpened:
    conversation_id: str
    persona: str
    name: str
    listens: bool


@dataclass(frozen=True, slots=True)
class SpeechBegan:
    at_ms: int = 0
    """Into the microphone's audio."""


@dataclass(frozen=True, slots=True)
class SpeechEnded:
    """This and the next three are only for a client that leads."""

    text: str
    request_id: str | None
    at_ms: int
    transcribed_ms: int = 0
    is_answered: bool = False
    """`TurnBegan` or a refusal follows."""


@dataclass(frozen=True, slots=True)
class TurnBegan:
    turn: TurnId
    message_id: str | None
    earlier_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class TurnPaused:
    """All of a step's words and calls were sent. The turn waits for the results, and `GoOn`."""

    turn: TurnId
    usage: Usage
    """So far."""


@dataclass(frozen=True, slots=True)
class CaughtUp:
    pass


@dataclass(frozen=True, slots=True)
class Transcribed:
    """Without a turn, no reply follows."""

    text: str
    request_id: str | None
    turn: int | None = None


@dataclass(frozen=True, slots=True)
class NoticeRaised:
    kind: NoticeKind
    text: str


@dataclass(frozen=True, slots=True)
class Faulted:
    fault: Fault
    request_id: str | None = None
    turn: int | None = None
    fatal: bool = False


@dataclass(frozen=True, slots=True)
class EmotionChosen:
    turn: TurnId
    feeling: Feeling


@dataclass(frozen=True, slots=True)
class TextWritten:
    turn: TurnId
    text: str


@dataclass(frozen=True, slots=True)
class SentenceBegan:
    turn: TurnId
    index: int
    text: str
    feeling: Feeling


@dataclass(frozen=True, slots=True)
class AudioMade:
    turn: TurnId
    index: int
    pcm: bytes


@dataclass(frozen=True, slots=True)
class SentenceTimed:
    """Its timeline is on the turn's audio clock."""

    turn: TurnId
    index: int
    start_ms: int
    timeline: Timeline


@dataclass(frozen=True, slots=True)
class SentenceEnded:
    turn: TurnId
    index: int


@dataclass(frozen=True, slots=True)
class ToolRequested:
    turn: TurnId
    call_id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class PlaybackHeld:
    turn: TurnId
    held: bool


@dataclass(frozen=True, slots=True)
class ReplyCut:
    turn: TurnId
    heard: str


@dataclass(frozen=True, slots=True)
class TurnEnded:
    turn: TurnId
    status: Status
    text: str
    timings: Mapping[str, int]
    usage: Usage


ReplyEvent = (
    EmotionChosen
    | TextWritten
    | SentenceBegan
    | AudioMade
    | SentenceTimed
    | SentenceEnded
    | ToolRequested
    | TurnPaused
)
"""These keep their order, and are dropped when their reply is cut."""
ControlEvent = (
    SessionOpened
    | SpeechBegan
    | SpeechEnded
    | TurnBegan
    | CaughtUp
    | Transcribed
    | NoticeRaised
    | Faulted
    | PlaybackHeld
    | ReplyCut
    | TurnEnded
)
"""These overtake a reply that is waiting for the socket."""
SessionEvent = ReplyEvent | ControlEvent
