"""The port of conversation storage. Every call has a deadline and fails with a `Fault`."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from voice_companion.core.emotion import Feeling
from voice_companion.core.history import (
    History,
    KeptNotice,
    LogItem,
    Message,
    NoticeKind,
    Role,
    Strategy,
)
from voice_companion.core.memory.provenance import Source
from voice_companion.core.playback import Mark
from voice_companion.core.shifts import Shift
from voice_companion.core.tools import ToolUse

StepKey = tuple[int, int]
"""The key of a message, and the number of one of its steps of tool calls."""

TurnStatus = Literal["running", "parked", "completed", "interrupted", "failed", "filtered"]
"""A parked turn has its whole text, and waits for a client that lost its connection.

The provider's content filter refused a filtered one, so its messages reach no later prompt.
"""


@dataclass(frozen=True, slots=True)
class Address:
    user: str
    conversation: str


@dataclass(frozen=True, slots=True)
class TurnKey:
    conversation: int
    number: int


@dataclass(frozen=True, slots=True)
class NewTurn:
    persona: str
    text: str | None = None
    """None for a greeting, and for a turn that answers `again`."""
    request_id: str | None = None
    continues: int | None = None
    """The text joins this turn's message, if that is still the last one."""
    again: int | None = None
    """The key of a stored message to answer. Its old reply stays until the new one has words."""
    images: tuple[str, ...] = ()
    earlier: tuple[tuple[Role, str], ...] = ()
    """Messages to store before it."""


@dataclass(frozen=True, slots=True)
class Begun:
    key: TurnKey
    history: History
    """As it stood before the turn's input."""
    input: Message | None
    follows_filtered: bool = False
    earlier_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TurnRecord:
    """A turn as it stands: at its end, or `running` in case its node dies."""

    status: TurnStatus
    text: str
    """What history keeps of the reply."""
    feeling: Feeling | None = None
    sources: Sequence[Source] = ()
    """The stored texts in its prompt. A turn that was taken up again has none."""
    chunks: Sequence[str] | None = None
    """Given if it can be resumed."""
    resumable_for_s: float | None = None
    """From now. A running turn has it only once its client is gone."""
    marks: Sequence[Mark] = ()
    """Given if its audio is still playing."""
    played_ms: float = 0
    shifts: Sequence[Shift] = ()
    """Over all that was written. A turn of an earlier connection has none."""


@dataclass(frozen=True, slots=True)
class StoredTurn:
    key: TurnKey
    request_id: str | None
    status: TurnStatus
    node: str
    feeling: Feeling | None
    chunks: Sequence[str] | None
    feelings: Sequence[Feeling]
    """One for each chunk."""
    resume_by: float | None
    """In seconds since the epoch. A running turn has it only once its client is gone."""
    is_latest: bool
    has_reply: bool


@dataclass(frozen=True, slots=True)
class StillPlaying:
    """A reply whose audio a client may hold from before it reconnected."""

    key: TurnKey
    request_id: str | None
    text: str
    marks: Sequence[Mark]
    played_ms: float
    is_finished: bool
    """If not, its client left before `done`, and may yet resume it."""


@dataclass(frozen=True, slots=True)
class Opened:
    history: History
    persona: str | None = None
    """None for a conversation that is new, or has none yet."""
    playing: StillPlaying | None = None
    exists: bool = False


@dataclass(frozen=True, slots=True)
class ConversationInfo:
    id: str
    created_at: float
    updated_at: float
    persona: str | None
    title: str


class DuplicateRequestError(Exception):
    """The conversation already has a turn with this request id."""


class ConversationStore(Protocol):
    async def open(self, address: Address, strategy: Strategy) -> Opened: ...

    async def set_persona(self, address: Address, persona: str) -> None: ...

    async def history(self, address: Address, strategy: Strategy) -> History: ...

    async def last_question(self, address: Address) -> Message | None:
        """The user's last message, unless it is kept out of prompts."""

    async def begin(self, address: Address, new: NewTurn, strategy: Strategy) -> Begun:
        """Commit the input as a new turn, and settle the one before it. A fault stores nothing."""

    async def append(self, address: Address, persona: str, text: str) -> None:
        """Keep a message that gets no turn, because another connection has the conversation."""

    async def keep_notice(
        self, address: Address, persona: str, kind: NoticeKind, text: str
    ) -> None: ...

    async def move_window(self, address: Address, start: int, *, afresh: bool = False) -> None:
        """With `afresh`, no summary of what came before stands in the prompt either."""

    async def save(self, key: TurnKey, record: TurnRecord, *, for_done: bool = False) -> bool:
        """False, storing nothing, if a later turn has begun or another node has taken this one.

        `for_done` waits until the whole turn is on disk, and raises if a finished reply is lost.
        """

    async def amend(self, key: TurnKey, record: TurnRecord) -> None:
        """Correct what was heard of a turn that is over."""

    async def begin_tools(
        self, key: TurnKey, uses: Sequence[ToolUse], since: float
    ) -> StepKey | None:
        """Keep a step's calls before they run. None if the turn is no longer this node's to run.

        What the user removes after `since` may be in their arguments.
        """

    async def end_tool(self, step: StepKey, use: ToolUse) -> None: ...

    async def turn(self, address: Address, request_id: str | None = None) -> StoredTurn | None:
        """The turn with this request id, or without one the latest."""

    async def take(self, turn: StoredTurn) -> bool:
        """Make a turn this node's to run, if it is unchanged."""

    async def settle_due(self) -> None:
        """End the turns whose time to resume, or to finish, has run out."""


class Transcript(NamedTuple):
    """Oldest first, in pages that are read as they are asked for."""

    messages: AsyncIterator[list[Message]]
    notices: AsyncIterator[list[tuple[KeptNotice, str | None]]]
    """Each with the id of the message before it."""


class TranscriptStore(Protocol):
    def conversations(self, user: str) -> AsyncIterator[list[ConversationInfo]]:
        """Latest first, in pages."""

    async def items(self, address: Address, limit: int) -> list[LogItem]:
        """The newest few messages and the notices among them, oldest first. Raises `not_found`."""

    async def transcript(
        self, address: Address, limit: int | None, before: str | None
    ) -> Transcript:
        """The newest `limit` messages before that id. Raises `not_found`."""


MeasureStorage = Callable[[str], Awaitable[int]]
"""The bytes that a user keeps."""
