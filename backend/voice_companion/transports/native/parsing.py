"""Reads a client's text frames."""

import time
from typing import Any, get_args

from pydantic_core import to_json

from voice_companion.core import commands, opus
from voice_companion.core.commands import TurnRequest
from voice_companion.core.tool_arguments import result_text
from voice_companion.transports.fields import MAX_CONTEXT_CHARS, MAX_TEXT_CHARS, cleaned, is_visible
from voice_companion.transports.frames import RefusedError, event_of, json_object
from voice_companion.transports.native.client_messages import (
    AnyClientEvent,
    AudioEnd,
    Hello,
    Interrupt,
    Played,
    Regenerate,
    ToolResult,
    UserText,
)

MAX_JSON_CHARS = 64 * 1024

_EVENTS = {model.model_fields["type"].default: model for model in get_args(AnyClientEvent)}


def parse(frame: str) -> Hello | commands.Command:
    if len(frame) > MAX_JSON_CHARS:
        raise RefusedError("too_large", f"A text frame may have {MAX_JSON_CHARS} characters.")
    event: AnyClientEvent = event_of(fields := json_object(frame), _EVENTS)
    match event:
        case UserText():
            return _request(event, fields)
        case Regenerate():
            return TurnRequest("again", time.monotonic(), id=event.request_id)
        case AudioEnd():
            return commands.EndUtterance(event.request_id)
        case Interrupt():
            return commands.StopReply(event.turn, event.played_ms)
        case Played():
            return commands.ReportPlayed(event.turn, event.played_ms)
        case ToolResult():
            why = None if event.error is None else result_text(event.error)
            return commands.ToolAnswer(event.call_id, event.result, why)
    return event


def options_of(hello: Hello, accept_language: str) -> commands.SessionOptions:
    return commands.SessionOptions(
        conversation_id=hello.conversation_id,
        persona=hello.persona,
        language=hello.language,
        timezone=hello.timezone,
        region=hello.region,
        reads_chinese=accept_language.lower().startswith("zh"),
        greeting=hello.greeting,
        deltas=hello.deltas,
        audio=hello.audio,
        push_to_talk=hello.listen == "push",
        input_sample_rate=(
            opus.DECODED_RATE if hello.input_codec == "opus" else hello.input_sample_rate
        ),
        input_codec=hello.input_codec,
        output_codec=hello.output_codec,
        resumable=hello.resumable,
        resume=(hello.resume.turn, hello.resume.index) if hello.resume else None,
        tools=tuple(tool.spec() for tool in hello.tools),
    )


def _request(event: UserText, fields: dict[str, Any]) -> TurnRequest:
    text, context = cleaned(event.text), event.context or ""
    context = context if isinstance(context, str) else to_json(context).decode()
    images = tuple(dict.fromkeys(event.images or ()))
    if not (images or is_visible(text)):
        raise RefusedError("empty_text", "The text is empty.", fields)
    for name, value, most in (
        ("text", text, MAX_TEXT_CHARS),
        ("context", context, MAX_CONTEXT_CHARS),
    ):
        if len(value) > most:
            message = f"The {name} has {len(value)} characters; the limit is {most}."
            raise RefusedError("text_too_long", message, fields)
    context = cleaned(context)
    return TurnRequest("text", time.monotonic(), text, event.request_id, context, images=images)
