"""The spans within a turn, named as OpenTelemetry's GenAI conventions ask."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, aclosing, contextmanager
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind

from voice_companion.core import language
from voice_companion.core.memory.memories import Remembered
from voice_companion.core.ports.chat import ChatEngine, ChatRequest
from voice_companion.core.reply import Chunk
from voice_companion.core.tools import ToolCall, ToolUse
from voice_companion.core.usage import TokenCount
from voice_companion.tracing import attributes, libraries
from voice_companion.tracing.attributes import Attributes
from voice_companion.tracing.traces import NOTHING, Trace, current, made_current

Part = TypeVar("Part")
Counted = Callable[[TokenCount], None]


def step(name: str) -> AbstractContextManager[object]:
    turn = _open_trace()
    return _running(turn.span(name)) if turn else NOTHING


def chunk(index: int, text: str, voice: AsyncGenerator[Part]) -> AsyncGenerator[Part]:
    turn = _open_trace()
    return _chunk(turn, index, text, voice) if turn else voice


def first_token(after_s: float) -> None:
    """Within `chat`."""
    if _open_trace():
        trace.get_current_span().set_attribute("gen_ai.response.time_to_first_chunk", after_s)


async def recall(query: str, search: Awaitable[Remembered]) -> Remembered:
    if (turn := _open_trace()) is None:
        return await search
    with _running(turn.span("search_memory", {"gen_ai.operation.name": "search_memory"})) as span:
        attributes.content(span, "gen_ai.memory.query.text", lambda: query)
        known = await search
        found = [*known.profile, *known.recalled]
        span.set_attribute("gen_ai.memory.record.count", len(found))
        attributes.content(
            span,
            "gen_ai.memory.records",
            lambda: [{"id": one.id, "content": one.text} for one in found],
        )
        return known


async def tool(call: ToolCall, run: Awaitable[ToolUse]) -> ToolUse:
    if (turn := current.get()) is None:
        return await run
    libraries.withhold_mcp_spans()
    about: Attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.type": "function",
    }
    with _running(turn.span(f"execute_tool {call.name}", about)) as span:
        attributes.content(span, "gen_ai.tool.call.arguments", lambda: call.arguments)
        use = await run
        attributes.content(span, "gen_ai.tool.call.result", lambda: use.result)
        if use.outcome != "succeeded":
            attributes.error(span, f"tool_{use.outcome}")
        return use


def refused_call(use: ToolUse) -> None:
    """The model may have made up its name, of any words, so that too is content."""
    if turn := current.get():
        span = turn.span("execute_tool", {"gen_ai.operation.name": "execute_tool"})
        attributes.content(span, "gen_ai.tool.name", lambda: use.call.name)
        attributes.content(span, "gen_ai.tool.call.result", lambda: use.result)
        attributes.error(span, "tool_refused")
        span.end()


def chat(
    model: ChatEngine,
    request: ChatRequest,
    ask: Callable[[Counted], AsyncGenerator[Part]],
    counted: Counted,
) -> AsyncGenerator[Part]:
    """`ask(counted)`: one try of one model."""
    turn = _open_trace()
    return _chat(turn, model, request, ask, counted) if turn else ask(counted)


async def _chat(
    turn: Trace,
    model: ChatEngine,
    request: ChatRequest,
    ask: Callable[[Counted], AsyncGenerator[Part]],
    counted: Counted,
) -> AsyncGenerator[Part]:
    origin, said, calls = model.origin, list[str](), list[ToolCall]()
    server = urlsplit(origin.url or "")
    about = attributes.known(
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": origin.provider,
            "gen_ai.request.model": origin.name,
            "gen_ai.request.stream": True,
            "gen_ai.request.max_tokens": model.reply_tokens * request.stretch,
            "gen_ai.conversation.id": turn.conversation,
            "server.address": server.hostname,
            "server.port": server.port or {"http": 80, "https": 443}.get(server.scheme),
        }
    )
    span = turn.span(
        f"chat {origin.name}", about, SpanKind.CLIENT if origin.url else SpanKind.INTERNAL
    )
    attributes.content(span, "gen_ai.input.messages", lambda: attributes.prompt(request.messages))

    def count(used: TokenCount) -> None:
        span.set_attributes(
            attributes.tokens(used.input_tokens, used.output_tokens, estimated=used.estimated)
        )
        counted(used)

    reason = "error"
    with _ending(span):
        try:
            async with aclosing(_under(span, ask(count))) as parts:
                async for part in parts:
                    if isinstance(part, Chunk):
                        said.append(part.text)
                    elif isinstance(part, ToolCall):
                        calls.append(part)
                    yield part
            reason = "tool_call" if calls else "stop"
        finally:
            answer = partial(attributes.answer, language.join(said), reason, calls)
            attributes.content(span, "gen_ai.output.messages", answer)


async def _chunk(
    turn: Trace, index: int, text: str, voice: AsyncGenerator[Part]
) -> AsyncGenerator[Part]:
    about: Attributes = {"companion.chunk.index": index, "companion.chunk.length": len(text)}
    began, is_first = time.monotonic(), True
    with _ending(turn.span("speak", about)) as span:
        attributes.content(span, "companion.chunk.text", lambda: text)
        async with aclosing(_under(span, voice)) as pieces:
            async for piece in pieces:
                if is_first:
                    span.set_attribute("companion.chunk.time_to_audio", time.monotonic() - began)
                    is_first = False
                yield piece


async def _under(span: Span, parts: AsyncGenerator[Part]) -> AsyncGenerator[Part]:
    """The span is current while a part is made, and not while its reader runs."""
    async with aclosing(parts):
        while True:
            with made_current(span):
                part = await anext(parts, None)
            if part is None:
                return
            yield part


def _open_trace() -> Trace | None:
    """Work that a turn leaves behind, such as reading ahead, is no part of it."""
    turn = current.get()
    return turn if turn and turn.is_open else None


@contextmanager
def _running(span: Span) -> Iterator[Span]:
    with _ending(span), made_current(span):
        yield span


@contextmanager
def _ending(span: Span) -> Iterator[Span]:
    try:
        yield span
    except BaseException as error:
        attributes.failed(span, error)
        raise
    finally:
        span.end()
