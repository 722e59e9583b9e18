"""What the server sends over the WebSocket."""

import struct
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from voice_companion.core.emotion import USUAL_INTENSITY, Emotion, Source
from voice_companion.core.errors import Code
from voice_companion.core.history import NoticeKind, Status
from voice_companion.core.opus import Codec
from voice_companion.core.speech import SAMPLE_RATE, Mouth, Word

AUDIO_HEADER = struct.Struct("<II")
"""Turn and chunk index, ahead of the PCM or the Opus packet in each binary frame."""


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)


class TurnEvent(Event):
    turn: int
    request_id: str | None = None


class Ready(Event):
    """The answer to `hello`."""

    type: Literal["ready"] = "ready"
    protocol: Literal[1] = 1
    conversation_id: str
    sample_rate: int = SAMPLE_RATE
    persona: str
    name: str
    listens: bool
    input_codec: Codec = "pcm"
    output_codec: Codec = "pcm"


class SpeechStarted(Event):
    """The user began to speak."""

    type: Literal["speech_started"] = "speech_started"


class Transcript(Event):
    """What the user said. A final one with no text means that no turn follows."""

    type: Literal["transcript"] = "transcript"
    text: str
    final: bool
    turn: int | None = None
    request_id: str | None = None


class EmotionEvent(TurnEvent):
    """The emotion that a reply opens with: once, before any of its text or audio."""

    type: Literal["emotion"] = "emotion"
    emotion: Emotion
    name: str = ""
    """As the model wrote it: a synonym, or an emotion of the persona's own. Else as `emotion`."""
    intensity: float = USUAL_INTENSITY
    """From 0 to 1."""
    source: Source


class Delta(TurnEvent):
    """Clean text as it is generated."""

    type: Literal["delta"] = "delta"
    text: str


class Sentence(TurnEvent):
    """One spoken chunk, sent before its audio, with the emotion that it is said in."""

    type: Literal["sentence"] = "sentence"
    index: int
    text: str
    emotion: Emotion = Emotion.NEUTRAL
    name: str = ""
    """As in the `emotion` event."""
    intensity: float = USUAL_INTENSITY
    """From 0 to 1."""


class ToolCall(TurnEvent):
    """Run this tool from `hello`, and answer with `tool_result`."""

    type: Literal["tool_call"] = "tool_call"
    call_id: str
    name: str
    arguments: dict[str, JsonValue]


class Timing(TurnEvent):
    """A chunk's captions and mouth shapes, on the turn's audio clock."""

    type: Literal["timing"] = "timing"
    index: int
    start_ms: int
    duration_ms: int
    words: list[Word]
    mouth: list[Mouth]


class TurnUsage(Event):
    """What the engines did for a turn. With `estimated`, the tokens are not a server's count."""

    input_tokens: int
    output_tokens: int
    estimated: bool
    audio_ms: int
    transcribed_ms: int


class Done(TurnEvent):
    """The end of a turn. `timings` holds milliseconds since its input ended."""

    type: Literal["done"] = "done"
    status: Status
    text: str
    timings: dict[str, int]
    usage: TurnUsage


class Pause(TurnEvent):
    """Someone may be speaking: hold playback."""

    type: Literal["pause"] = "pause"


class Resume(TurnEvent):
    """It was no interruption: play on."""

    type: Literal["resume"] = "resume"


class Flush(TurnEvent):
    """The reply was cut short: drop its unplayed audio. `text` is what was heard."""

    type: Literal["flush"] = "flush"
    text: str


class Notice(Event):
    """Text to show that is not part of a reply."""

    type: Literal["notice"] = "notice"
    kind: NoticeKind
    text: str


class Error(Event):
    """A refusal or a failure. The socket stays open unless it is `fatal`."""

    type: Literal["error"] = "error"
    code: Code | str
    message: str
    fatal: bool = False
    retry_after_ms: int | None = None
    turn: int | None = None
    request_id: str | None = None


ServerEvent = (
    Ready
    | SpeechStarted
    | Transcript
    | EmotionEvent
    | Delta
    | Sentence
    | Timing
    | ToolCall
    | Done
    | Pause
    | Resume
    | Flush
    | Notice
    | Error
)
