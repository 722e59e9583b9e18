"""What a client asks of its session. A transport makes these from its own frames."""

from dataclasses import dataclass
from typing import Literal

from voice_companion.core.history import Role
from voice_companion.core.opus import Codec
from voice_companion.core.tools import ToolSpec


@dataclass(frozen=True, slots=True)
class SessionOptions:
    conversation_id: str | None = None
    persona: str | None = None
    language: str | None = None
    timezone: str | None = None
    region: str | None = None
    reads_chinese: bool = False
    """The user's browser says so."""
    greeting: bool = False
    deltas: bool = False
    audio: bool = True
    push_to_talk: bool = False
    input_sample_rate: int = 16_000
    input_codec: Codec = "pcm"
    output_codec: Codec = "pcm"
    resumable: bool = False
    resume: tuple[int, int] | None = None
    """A turn, and its first chunk that was not wholly played."""
    tools: tuple[ToolSpec, ...] = ()
    offers_tools: bool = True
    """If not, the model is not offered the server's either."""
    instructions: str = ""
    """From the client. They add to the persona."""
    client_leads: bool = False
    """It is told where speech ends and turns begin, is never asked to pause its playback, and
    says when a turn may go on after its tools."""
    barges_in: bool = True
    """Speech stops a reply."""
    answers_speech: bool = True
    """If not, speech is only transcribed, and the client asks for the turn."""


@dataclass(frozen=True, slots=True)
class Opening:
    """Why a character speaks unasked."""

    cue: str
    """A note for the model."""
    words: str = ""
    """What it says without a cue, or when the model fails."""


@dataclass(frozen=True, slots=True)
class TurnRequest:
    kind: Literal["text", "speech", "again", "greeting"]
    since: float
    """When the input ended, on the monotonic clock."""
    text: str = ""
    id: str | None = None
    context: str = ""
    """From the client, for this turn only."""
    continues: int | None = None
    """The turn whose message this speech goes on from."""
    transcribed_ms: int = 0
    is_retry: bool = False
    """Its id has had a turn, which was left with no reply."""
    opening: Opening | None = None
    """In place of a greeting."""
    images: tuple[str, ...] = ()
    earlier: tuple[tuple[Role, str], ...] = ()
    """Messages that the client puts into history before it."""


@dataclass(frozen=True, slots=True)
class StopReply:
    turn: int | None = None
    played_ms: float | None = None


@dataclass(frozen=True, slots=True)
class AmendReply:
    """This is what was heard of a turn that is over."""

    turn: int
    text: str


@dataclass(frozen=True, slots=True)
class GoOn:
    """For a turn that has paused."""

    turn: int


@dataclass(frozen=True, slots=True)
class CatchUp:
    """`CaughtUp` follows, once the input before it has been acted on."""


@dataclass(frozen=True, slots=True)
class ReportPlayed:
    turn: int
    played_ms: float


@dataclass(frozen=True, slots=True)
class EndUtterance:
    request_id: str | None = None
    discards: bool = False


@dataclass(frozen=True, slots=True)
class ToolAnswer:
    call_id: str
    result: object
    error: str | None


Command = (
    TurnRequest
    | StopReply
    | AmendReply
    | GoOn
    | CatchUp
    | ReportPlayed
    | EndUtterance
    | ToolAnswer
    | bytes
)
"""Bytes are microphone audio."""
