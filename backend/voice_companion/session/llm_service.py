"""From a prompt to speakable chunks and their emotions. It needs no socket and no store."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from loguru import logger

from voice_companion import telemetry, tracing
from voice_companion.core import prompt
from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.mood import Mood
from voice_companion.core.persona import Persona
from voice_companion.core.ports.chat import ChatEngine, ChatMessage, ChatRequest
from voice_companion.core.ports.emotion import EmotionClassifier
from voice_companion.core.reply import Chunk, Tag
from voice_companion.core.tact import Tact
from voice_companion.core.tools import ToolCall
from voice_companion.core.usage import TokenCount
from voice_companion.logs import content
from voice_companion.session import metering
from voice_companion.session.failover import Attempts, Failover
from voice_companion.session.pictures.sight import Sight
from voice_companion.session.pictures.viewing import Viewing
from voice_companion.session.reply_reader import (
    Manner,
    Marked,
    Part,
    RawPart,
    ReplyReader,
    Untagged,
)
from voice_companion.session.watchdog import Watchdog

STALL_S = 10
"""Between two pieces of a remote model's reply."""


class LLMService:
    def __init__(
        self,
        models: Failover[ChatEngine],
        persona: Persona,
        budget: int,
        classifier: EmotionClassifier,
    ) -> None:
        self.classifier = classifier
        self.models, self.model = models.engines, models.engines[0]
        self.sight: Sight | None = None
        """Set by a server, which has users' pictures."""
        self.budget = budget
        """The tokens of a whole prompt."""
        self._models = models
        self._persona = persona

    async def generate_response_stream(
        self, messages: str | Sequence[ChatMessage], *, language: str = "auto"
    ) -> AsyncGenerator[tuple[str, Emotion]]:
        """`("", emotion)` as soon as the emotion is known, then `(chunk, emotion)` for each chunk.

        Each chunk comes with its own emotion, which may differ from the first.

        Takes the user's text, or a conversation; the persona's system message is put before one
        that has none. Raises `Fault`.
        """
        if isinstance(messages, str):
            messages = [ChatMessage(role="user", content=messages)]
        if not messages:
            raise Fault("empty_text", "There is no message to answer.")
        tact = Tact.for_text(message := messages[-1]["content"])
        if messages[0]["role"] != "system":
            system = prompt.system(self._persona, language, self.budget)
            parts = [
                (m["role"], m["content"]) for m in messages if m["role"] in ("user", "assistant")
            ]
            messages = prompt.messages(system, parts)
        own = self._persona.own_emotions
        request = ChatRequest(messages, tact.emotions, own_emotions=own)
        manner = Manner(self._persona.name, tact, own_emotions=own, message=message)
        emotion: Emotion | None = None
        async with aclosing(self.reply(request, manner)) as reply:
            async for part in reply:
                if isinstance(part, Feeling):
                    if emotion is None:
                        yield "", part.emotion
                    emotion = part.emotion
                elif isinstance(part, Chunk) and emotion:
                    yield part.text, emotion

    async def reply(
        self,
        request: ChatRequest,
        manner: Manner,
        shrink: Callable[[], Awaitable[ChatRequest]] | None = None,
        counted: Callable[[TokenCount], None] = lambda _: None,
    ) -> AsyncGenerator[Part]:
        """The words, each after its `Feeling`, then any calls. It tries again until words are said.

        `shrink` gives a shorter prompt. `counted` hears of every call, however it ended.
        """
        attempts, reader = self._models.attempts(self.model.timeout_s), ReplyReader(manner)
        mood = Mood(
            self.classifier,
            manner.tact,
            manner.own_emotions,
            message=manner.message,
            any_name=manner.any_name,
        )
        viewing = Viewing(self.sight, attempts)
        while True:
            async with attempts.next() as model, viewing.of(model, request) as shown:
                if model.has_grammar and manner.tact is Tact.UNREAD:
                    await mood.read_news()
                    shown = replace(shown, emotions=mood.tact.emotions)
                ask = partial(_ask, model, shown, reader, attempts)
                async with aclosing(tracing.chat(model, shown, ask, counted)) as parts:
                    async for part in parts:
                        attempts.began = reader.said
                        if isinstance(part, Tag | Untagged):
                            yield await _open(mood, part, manner.feeling)
                            continue
                        if isinstance(part, Marked):
                            mood.tact = Tact.CRISIS
                        elif isinstance(part, Chunk) and (changed := await mood.follow(part)):
                            yield changed
                        yield part
                return
            if shrink and attempts.fault and attempts.fault.code == "context_overflow":
                request = await shrink()


async def _open(mood: Mood, start: Tag | Untagged, earlier: Feeling | None) -> Feeling:
    if isinstance(start, Untagged):
        logger.warning("The reply has no emotion tag: {}", content(start.chunks[0]))
        return mood.carry_on(earlier) if earlier else await mood.open_untagged(start.chunks)
    feeling = mood.open_with(start)
    if start.emotion or feeling.own:
        logger.info("Emotion tag found: {}", start.emotion or feeling.emotion)
    else:
        logger.warning("The emotion tag has an unknown name: {}", content(start.name))
    return feeling


async def _ask(
    model: ChatEngine,
    request: ChatRequest,
    reader: ReplyReader,
    attempts: Attempts[ChatEngine],
    counted: Callable[[TokenCount], None],
) -> AsyncGenerator[RawPart | ToolCall]:
    reader.begin(model.reply_tokens * request.stretch)
    began, count, was_refused = time.monotonic(), None, False
    raw: list[str] = []
    calls: list[ToolCall] = []
    if not request.tools:
        request = replace(request, messages=prompt.without_tools(request.messages))
    try:
        stream = model.stream(replace(request, lead_s=reader.lead_s))
        async with aclosing(stream), Watchdog() as dog:
            while not reader.full:
                patience_s = attempts.left_s if model.local else attempts.patience_s
                if raw and not model.local:
                    patience_s = min(patience_s, STALL_S)
                if (piece := await dog.within(patience_s, anext(stream, None))) is None:
                    break
                if isinstance(piece, TokenCount):
                    count = piece
                    continue
                if isinstance(piece, ToolCall):
                    calls.append(piece)
                    continue
                if not raw:
                    telemetry.stage_took("llm_first_token", time.monotonic() - began)
                    tracing.first_token(time.monotonic() - began)
                raw.append(piece)
                for part in reader.feed(piece):
                    yield part
    except TimeoutError:
        message = "The model stalled." if raw else "The model did not answer in time."
        raise Fault("llm_timeout", message) from None
    except Exception:
        was_refused = not raw
        raise
    finally:
        if count or not was_refused:
            counted(count or metering.estimated(request, "".join([*raw, *map(str, calls)])))
    for part in reader.close():
        yield part
    telemetry.stage_took("llm", time.monotonic() - began)
    logger.debug("Reply of {} chunks: {}", reader.chunks, content("".join(raw)))
    for call in calls:
        yield call
    if not (reader.chunks or calls or reader.may_be_empty):
        raise Fault("empty_reply", "The model's reply held nothing to say.")
