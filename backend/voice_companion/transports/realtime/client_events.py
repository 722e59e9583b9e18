"""What a Realtime client sends."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field

from voice_companion.core import hints
from voice_companion.core.errors import Fault
from voice_companion.transports.fields import Id, Milliseconds, OptionalId
from voice_companion.transports.frames import event_of, json_object

MAX_JSON_CHARS = 256 * 1024
"""Of an event of many values. Instructions and tools fit, also with each character escaped."""
FEW_MARKS = 64


class Query(BaseModel):
    """Of the socket's URL."""

    model: OptionalId = None
    user: OptionalId = None
    conversation_id: OptionalId = None
    language: Annotated[str | None, BeforeValidator(hints.language)] = None
    timezone: Annotated[str | None, BeforeValidator(hints.timezone)] = None
    region: Annotated[str | None, BeforeValidator(hints.region)] = None


class UpdateSession(BaseModel):
    type: Literal["session.update"] = "session.update"
    session: dict[str, Any]


class AppendAudio(BaseModel):
    type: Literal["input_audio_buffer.append"] = "input_audio_buffer.append"
    audio: str


class CommitAudio(BaseModel):
    type: Literal["input_audio_buffer.commit"] = "input_audio_buffer.commit"


class ClearAudio(BaseModel):
    type: Literal["input_audio_buffer.clear"] = "input_audio_buffer.clear"


class Part(BaseModel):
    type: Literal["input_text", "output_text", "text", "input_audio", "output_audio"]
    text: str | None = None
    transcript: str | None = None
    audio: str | None = None


class NewMessage(BaseModel):
    type: Literal["message"]
    id: OptionalId = None
    role: Literal["user", "assistant", "system"]
    content: Annotated[list[Part], Field(max_length=64)]


class NewCall(BaseModel):
    type: Literal["function_call"]
    id: OptionalId = None
    call_id: OptionalId = None
    name: Id
    arguments: str


class NewOutput(BaseModel):
    type: Literal["function_call_output"]
    id: OptionalId = None
    call_id: Id
    output: str = ""


class CreateItem(BaseModel):
    type: Literal["conversation.item.create"] = "conversation.item.create"
    item: Annotated[NewMessage | NewCall | NewOutput, Field(discriminator="type")]
    previous_item_id: OptionalId = None


class TruncateItem(BaseModel):
    type: Literal["conversation.item.truncate"] = "conversation.item.truncate"
    item_id: Id
    audio_end_ms: Milliseconds


class RetrieveItem(BaseModel):
    type: Literal["conversation.item.retrieve"] = "conversation.item.retrieve"
    item_id: Id


class DeleteItem(BaseModel):
    type: Literal["conversation.item.delete"] = "conversation.item.delete"
    item_id: Id


Metadata = Annotated[
    dict[Annotated[str, Field(max_length=64)], Annotated[str, Field(max_length=512)]],
    Field(max_length=16),
]


class ResponseParams(BaseModel, extra="allow"):
    """Its other fields change the session's for this response."""

    metadata: Metadata | None = None
    conversation: str | None = None
    input: list[Any] | None = None


class CreateResponse(BaseModel):
    type: Literal["response.create"] = "response.create"
    response: ResponseParams = ResponseParams()


class CancelResponse(BaseModel):
    type: Literal["response.cancel"] = "response.cancel"
    response_id: OptionalId = None


ClientEvent = (
    UpdateSession
    | AppendAudio
    | CommitAudio
    | ClearAudio
    | CreateItem
    | TruncateItem
    | RetrieveItem
    | DeleteItem
    | CreateResponse
    | CancelResponse
)
_EVENTS = {model.model_fields["type"].default: model for model in get_args(ClientEvent)}


def fields_of(frame: str | bytes) -> dict[str, Any]:
    if isinstance(frame, bytes):
        raise Fault("bad_message", "Frames must be text. Audio goes in input_audio_buffer.append.")
    # Audio is one long string, which is quick to read. Many small values are not.
    if len(frame) > MAX_JSON_CHARS and sum(map(frame.count, ",[")) > FEW_MARKS:
        raise Fault("too_large", f"An event of many values may have {MAX_JSON_CHARS} characters.")
    return json_object(frame)


def parse(fields: dict[str, Any]) -> ClientEvent:
    event: ClientEvent = event_of(fields, _EVENTS)
    return event
