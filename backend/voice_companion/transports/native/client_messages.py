"""What a client sends over the WebSocket."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from voice_companion.core import hints, opus, pictures
from voice_companion.transports.fields import Id, Milliseconds, OptionalId, ToolList, given

LOCAL_USER = "local"

Number = Annotated[int, Field(ge=0, lt=2**31)]


class ClientEvent(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)


class ResumePoint(ClientEvent):
    """The first chunk that was not wholly played."""

    turn: Number
    index: Number


class Hello(ClientEvent):
    """The first message."""

    type: Literal["hello"] = "hello"
    token: Annotated[str | None, BeforeValidator(given)] = None
    user: OptionalId = None
    conversation_id: OptionalId = None
    persona: OptionalId = None
    language: Annotated[str | None, BeforeValidator(hints.language)] = None
    timezone: Annotated[Id | None, BeforeValidator(hints.timezone)] = None
    region: Annotated[Id | None, BeforeValidator(hints.region)] = None
    greeting: bool = False
    deltas: bool = False
    audio: bool = True
    listen: Literal["auto", "push"] = "auto"
    input_sample_rate: int = 16_000
    input_codec: opus.Codec = "pcm"
    output_codec: opus.Codec = "pcm"
    resumable: bool = False
    resume: ResumePoint | None = None
    tools: ToolList = []


class UserText(ClientEvent):
    """A user's turn. `context` is what the app knows, for this turn only.

    `images` are ids from `POST /v1/images`. With any, the text may be empty.
    """

    type: Literal["text"] = "text"
    text: str
    request_id: OptionalId = None
    context: JsonValue = None
    images: Annotated[list[Id], Field(max_length=pictures.PER_MESSAGE)] | None = None


class Regenerate(ClientEvent):
    """Answer the last user message again, in place of its reply."""

    type: Literal["regenerate"] = "regenerate"
    request_id: OptionalId = None


class AudioEnd(ClientEvent):
    """The utterance ends now."""

    type: Literal["audio_end"] = "audio_end"
    request_id: OptionalId = None


class Interrupt(ClientEvent):
    """Stop the reply."""

    type: Literal["interrupt"] = "interrupt"
    turn: Number | None = None
    played_ms: Milliseconds | None = None


class Played(ClientEvent):
    """How much of a turn's audio has been played."""

    type: Literal["played"] = "played"
    turn: Number
    played_ms: Milliseconds


class ToolResult(ClientEvent):
    """Answers a `tool_call`, with a `result` or an `error`."""

    type: Literal["tool_result"] = "tool_result"
    call_id: Id
    result: JsonValue = None
    error: JsonValue = None


AnyClientEvent = Hello | UserText | Regenerate | AudioEnd | Interrupt | Played | ToolResult
