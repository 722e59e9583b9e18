"""The port of chat models."""

from collections.abc import AsyncGenerator, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from voice_companion.core.emotion import Emotion
from voice_companion.core.tools import ToolCall, ToolSpec
from voice_companion.core.usage import TokenCount

Piece = str | ToolCall | TokenCount


class ChatMessage(TypedDict):
    """In the form that OpenAI-compatible servers take."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


@dataclass(frozen=True, slots=True)
class ChatRequest:
    messages: Sequence[ChatMessage]
    emotions: Sequence[Emotion] = tuple(Emotion)
    """Those that suit the turn."""
    thread: Hashable = None
    """The same for prompts that share a beginning, so that a model can keep what it has read."""
    lead_s: Callable[[], float] = lambda: 0.0
    """How much of the reply so far is yet to be spoken. With plenty, the rest is not urgent."""
    tools: Sequence[ToolSpec] = ()
    """Those that the model may call in this step."""
    user: str = ""
    new_pictures: int = 0
    """How many of the pictures that the messages name have come with this turn."""
    pictures: Sequence[bytes] = ()
    """For a model that sees: the JPEG of each picture in the prompt, in order."""
    stretch: int = 1
    """The reply may take this many times the model's `reply_tokens`."""
    own_emotions: Mapping[str, Emotion] = field(default_factory=dict)
    """The persona's own names, each with its base."""
    language: str = "auto"
    """The one that the system message asks for."""
    now: datetime | None = None
    """In the user's zone, or in `datetime.UTC` if that is unknown."""

    @property
    def names(self) -> list[str]:
        """All that a grammar may put in the tag."""
        own = (name for name, base in self.own_emotions.items() if base in self.emotions)
        return [*self.emotions, *own]


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tokens: TokenCount | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    """Which model it is, for traces."""

    provider: str
    name: str
    url: str | None = None


class ChatEngine(Protocol):
    """A chat model as the server runs it. Every call fails with a `Fault`."""

    origin: Origin
    local: bool
    """It runs on this machine's processor: it is never late, only busy."""
    small: bool
    """It needs short prompts and simple tasks."""
    reads_ahead: bool
    """It reads a prompt slowly and keeps what it has read, so `warm` saves a turn's time."""
    counts_exactly: bool
    """`count` uses the model's own tokenizer."""
    sees: bool
    """It is given pictures, and raises `pictures_refused` if it turns out not to take them."""
    timeout_s: float
    """How long a whole reply may take."""
    reply_tokens: int

    @property
    def has_grammar(self) -> bool:
        """Its tag may be held to a request's `emotions`."""

    def stream(self, request: ChatRequest) -> AsyncGenerator[Piece]:
        """The raw reply with its tag, any tool calls, and last the server's count if it has one.

        The caller sets the deadlines; closing it stops the work.
        """

    async def complete(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any] | None, max_tokens: int
    ) -> Completion:
        """A whole answer for a background job, held to the JSON schema where the server can.

        It gives way to live turns by itself, so it may take minutes on a local model.
        """

    def lacks(self, text: str, wanted: str) -> str | None:
        """The language of `text`, or else the one `wanted`, if it is known not to write it."""

    def system_of(self, thread: Hashable) -> str | None:
        """The system message of what it has read in this thread, if it still holds that."""

    def resumes(self, thread: Hashable) -> bool:
        """It has this thread's prompt from before a restart, and has not answered in it since."""

    async def count(self, text: str) -> int: ...

    async def warm(self, request: ChatRequest) -> None:
        """Get ready for a prompt that begins like this one, whose last message is unfinished.

        With no `thread`, the server is starting, and has had no turn yet.
        """

    async def aclose(self) -> None: ...


class BackgroundModel(Protocol):
    async def complete(
        self,
        user: str,
        messages: Sequence[ChatMessage],
        schema: Mapping[str, Any] | None,
        max_tokens: int,
    ) -> str:
        """A whole answer, counted as that user's usage. Raises `Fault`."""
