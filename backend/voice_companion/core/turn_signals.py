"""What happens to a turn, and what its state machine asks for in return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from voice_companion.core.emotion import Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.events import ControlEvent, ReplyEvent, TurnId
from voice_companion.core.memory.provenance import Source
from voice_companion.core.ports.store import TurnRecord
from voice_companion.core.reply import Chunk, Text
from voice_companion.core.speech import Timeline
from voice_companion.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Committed:
    """Its input is stored. A turn that is resumed has the chunks that were already `heard`."""

    turn: TurnId
    since: float
    heard: Sequence[tuple[str, Feeling]] = ()
    heard_words: str = ""
    """As far as it had played, into the next chunk. No cut takes these back."""


@dataclass(frozen=True, slots=True)
class Discarded:
    """It was a wrong guess, or was refused."""


@dataclass(frozen=True, slots=True)
class Prompted:
    sources: Sequence[Source]


@dataclass(frozen=True, slots=True)
class Wrote:
    """A `Feeling` holds for the chunks after it. The first is also the reply's."""

    part: Feeling | Text | Chunk


@dataclass(frozen=True, slots=True)
class AskedClient:
    """To run one of its tools."""

    call_id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Paused:
    """Until the client lets it go on."""

    usage: Usage


@dataclass(frozen=True, slots=True)
class WritingEnded:
    fault: Fault | None = None


@dataclass(frozen=True, slots=True)
class VoiceBegan:
    index: int


@dataclass(frozen=True, slots=True)
class VoiceMade:
    index: int
    piece: bytes | Timeline


@dataclass(frozen=True, slots=True)
class VoiceEnded:
    index: int
    fault: Fault | None = None


@dataclass(frozen=True, slots=True)
class Delivered:
    """It was written to the socket. Only this moves the playback clock."""

    event: ReplyEvent


@dataclass(frozen=True, slots=True)
class PlayedTo:
    played_ms: float


@dataclass(frozen=True, slots=True)
class Held:
    held: bool


@dataclass(frozen=True, slots=True)
class Interrupted:
    played_ms: float | None = None


@dataclass(frozen=True, slots=True)
class ClientLeft:
    pass


@dataclass(frozen=True, slots=True)
class Superseded:
    """The store says that another connection has moved on from it."""


@dataclass(frozen=True, slots=True)
class Woken:
    pass


@dataclass(frozen=True, slots=True)
class Closed:
    """A `Close` has been carried out."""

    usage: Usage
    store_fault: Fault | None = None
    hook_fault: Fault | None = None


Signal = (
    Committed
    | Discarded
    | Prompted
    | Wrote
    | AskedClient
    | Paused
    | WritingEnded
    | VoiceBegan
    | VoiceMade
    | VoiceEnded
    | Delivered
    | PlayedTo
    | Held
    | Interrupted
    | ClientLeft
    | Superseded
    | Woken
    | Closed
)


@dataclass(frozen=True, slots=True)
class Send:
    event: ControlEvent


@dataclass(frozen=True, slots=True)
class Queue:
    """Behind the rest of the reply. `Delivered` follows, unless it is silenced first."""

    event: ReplyEvent


@dataclass(frozen=True, slots=True)
class Speak:
    index: int
    text: str
    feeling: Feeling


@dataclass(frozen=True, slots=True)
class Silence:
    """Stop the voice, and drop what is queued."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Store this soon, unless a newer record comes first."""

    record: TurnRecord


@dataclass(frozen=True, slots=True)
class WakeIn:
    """In place of any earlier one."""

    seconds: float


@dataclass(frozen=True, slots=True)
class Close:
    """Stop all work, store the record if there is one, and report what was used."""

    record: TurnRecord | None


Effect = Send | Queue | Speak | Silence | Checkpoint | WakeIn | Close
