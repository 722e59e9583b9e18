"""What a client has set for its session. Fields that mean nothing here are dropped."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from voice_companion.core.errors import Fault
from voice_companion.core.speech import SAMPLE_RATE
from voice_companion.core.tools import ToolSpec
from voice_companion.transports.fields import OptionalId, ToolList, cleaned
from voice_companion.transports.frames import validated
from voice_companion.transports.realtime.audio import Format

MAX_INSTRUCTIONS_CHARS = 16_000

_NESTED = ("audio", "input", "output")
_SWITCHED_OFF_BY_NULL = ("turn_detection", "transcription")
# To ignore these would give a telephone the wrong audio, and no word of why.
_BETA = {
    "modalities": "output_modalities",
    "input_audio_format": "audio.input.format",
    "output_audio_format": "audio.output.format",
    "turn_detection": "audio.input.turn_detection",
}
_OF_A_RESPONSE = ("instructions", "output_modalities", "tools", "tool_choice", "audio")


class AudioFormat(BaseModel):
    type: Format = "audio/pcm"
    rate: int | None = None

    @model_validator(mode="after")
    def _at_its_rate(self) -> Self:
        is_pcm = self.type == "audio/pcm"
        if is_pcm and self.rate not in (None, SAMPLE_RATE):
            raise ValueError(f"the rate of audio/pcm must be {SAMPLE_RATE}")
        self.rate = SAMPLE_RATE if is_pcm else None
        return self


_OnUnlessFalse = Annotated[bool, BeforeValidator(lambda value: True if value is None else value)]


class TurnDetection(BaseModel):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    create_response: _OnUnlessFalse = True
    interrupt_response: _OnUnlessFalse = True


class Transcription(BaseModel):
    model: OptionalId = None


class AudioInput(BaseModel):
    format: AudioFormat = AudioFormat()
    transcription: Transcription | None = Transcription()
    turn_detection: TurnDetection | None = TurnDetection()


def _voice_name(voice: object) -> object:
    return voice.get("id") if isinstance(voice, dict) else voice


class AudioOutput(BaseModel):
    format: AudioFormat = AudioFormat()
    voice: Annotated[OptionalId, BeforeValidator(_voice_name)] = None


class Audio(BaseModel):
    input: AudioInput = AudioInput()
    output: AudioOutput = AudioOutput()


class NamedTool(BaseModel):
    type: Literal["function"]
    name: OptionalId


def _only_functions(tools: object) -> object:
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict) and tool.get("type") not in (None, "function"):
            raise ValueError("only tools of the type function are supported")
    return tools


class SessionConfig(BaseModel):
    type: Literal["realtime"] = "realtime"
    model: OptionalId = None
    instructions: Annotated[
        str, Field(max_length=MAX_INSTRUCTIONS_CHARS), AfterValidator(cleaned)
    ] = ""
    output_modalities: Annotated[
        list[Literal["audio", "text"]], Field(min_length=1, max_length=2)
    ] = ["audio"]
    tools: Annotated[ToolList, BeforeValidator(_only_functions)] = []
    tool_choice: Literal["auto", "none", "required"] | NamedTool = "auto"
    audio: Audio = Audio()

    @property
    def speaks(self) -> bool:
        return "audio" in self.output_modalities

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        chosen = self.tool_choice.name if isinstance(self.tool_choice, NamedTool) else None
        return tuple(tool.spec() for tool in self.tools if chosen in (None, tool.name))

    def updated(self, changes: Mapping[str, Any]) -> "SessionConfig":
        """Raises `Fault`."""
        if old := next((name for name in _BETA if name in changes), None):
            raise Fault("bad_message", f"{old} is of the beta protocol. Use {_BETA[old]}.")
        return validated(SessionConfig, _merged(self.model_dump(), changes))

    def for_response(self, given: Mapping[str, Any]) -> "SessionConfig":
        changes = {name: given[name] for name in (*_OF_A_RESPONSE, *_BETA) if name in given}
        return self.updated(changes) if changes else self

    def shown(self, session_id: str) -> dict[str, Any]:
        shown = self.model_dump(exclude_none=True)
        shown["audio"]["input"] = dict.fromkeys(_SWITCHED_OFF_BY_NULL) | shown["audio"]["input"]
        shown["tools"] = [{"type": "function"} | tool for tool in shown["tools"]]
        return shown | {"object": "realtime.session", "id": session_id, "max_output_tokens": "inf"}


def _merged(old: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    new = dict(old)
    for name, value in changes.items():
        if name in _NESTED and name in old and isinstance(value, dict):
            new[name] = _merged(old[name], value)
        elif value is not None or name in _SWITCHED_OFF_BY_NULL:
            new[name] = value
    return new
