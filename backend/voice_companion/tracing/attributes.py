"""What may stand on a span. Conversation text gets there only through `content`."""

import asyncio
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from opentelemetry.trace import Span, StatusCode
from opentelemetry.util.types import AttributeValue

from voice_companion import logs
from voice_companion.core.errors import Fault
from voice_companion.core.ports.chat import ChatMessage
from voice_companion.core.tools import ToolCall

Attributes = dict[str, AttributeValue]
Json = dict[str, Any]


def known(attributes: Mapping[str, AttributeValue | None]) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}


def content(span: Span, name: str, value: Callable[[], object]) -> None:
    """Only with LOG_CONTENT. Anything but text is written as JSON."""
    if logs.shows_content() and span.is_recording():
        made = value()
        span.set_attribute(
            name, made if isinstance(made, str) else json.dumps(made, ensure_ascii=False)
        )


def failed(span: Span, cause: BaseException) -> None:
    """Its message may quote a user, so it is content, and no exception is ever recorded."""
    if isinstance(cause, asyncio.CancelledError | GeneratorExit):
        span.set_attribute("companion.cancelled", True)
    else:
        error(span, cause.code if isinstance(cause, Fault) else type(cause).__name__, str(cause))


def error(span: Span, kind: str, why: str | None = None) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR, why if logs.shows_content() else None)


def tokens(read: int, written: int, *, estimated: bool) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": read,
        "gen_ai.usage.output_tokens": written,
        "companion.usage.estimated": estimated,
    }


def message(role: str, text: str, calls: Iterable[ToolCall] = ()) -> Json:
    """In the conventions' form, as are those below."""
    parts: list[Json] = [{"type": "text", "content": text}] if text else []
    parts += [
        {"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in calls
    ]
    return {"role": role, "parts": parts}


def answer(text: str, finish_reason: str, calls: Iterable[ToolCall] = ()) -> list[Json]:
    return [message("assistant", text, calls) | {"finish_reason": finish_reason}]


def prompt(messages: Sequence[ChatMessage]) -> list[Json]:
    def converted(one: ChatMessage) -> Json:
        if call_id := one.get("tool_call_id"):
            result = {"type": "tool_call_response", "id": call_id, "response": one["content"]}
            return {"role": "tool", "parts": [result]}
        calls = (
            ToolCall(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in one.get("tool_calls", ())
        )
        return message(one["role"], one["content"], calls)

    return [*map(converted, messages)]
