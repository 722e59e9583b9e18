"""The turns in which the character speaks first."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from loguru import logger

from voice_companion.core.commands import Opening
from voice_companion.core.emotion import Feeling
from voice_companion.core.errors import Fault
from voice_companion.core.greeting import Greeting, said_by, stock_greeting, written_greeting
from voice_companion.core.history import History
from voice_companion.core.prompt import ARRIVAL
from voice_companion.core.reply import Chunk
from voice_companion.core.turn_signals import Prompted
from voice_companion.session.prompts.recollection import Recollection
from voice_companion.session.question import Question
from voice_companion.session.reply_reader import Part
from voice_companion.session.reply_writer import ReplyWriter
from voice_companion.session.safe_reply import safe_reply
from voice_companion.session.scope import SessionScope
from voice_companion.session.turn import Turn


class Greeter:
    def __init__(self, scope: SessionScope, writer: ReplyWriter, recollection: Recollection):
        self._scope, self._caller = scope, scope.caller
        self._writer, self._recollection = writer, recollection
        self._classifier = scope.services.llm.classifier

    async def greet(self, turn: Turn, history: History, question: Question) -> None:
        cue, sources = await self._recollection.greeting_cue()
        turn.post(Prompted(sources))
        persona, tongue = self._caller.persona, self._caller.language_for("")
        opens = persona.fixed_greeting and cue == ARRIVAL and not history.messages
        if opens and (written := await written_greeting(persona, tongue, self._classifier)):
            await self._recite(turn, question, written)
            return
        try:
            draft = self._writer.draft(turn, history, replace(question, text=cue))
            await self._writer.relay(turn, question, draft)
        except Fault as fault:
            if turn.state.chunks or self._recollection.speaks_first or not _is_the_models(fault):
                raise
            logger.warning("The stock greeting stands in: {}", fault.message)
            self._recollection.skipped_cue()
            stock = await stock_greeting(persona, tongue, self._classifier)
            await self._recite(turn, question, stock)

    async def _recite(self, turn: Turn, question: Question, greeting: Greeting) -> None:
        """Written words are screened, hooked and spoken like a model's."""

        async def parts() -> AsyncGenerator[Part]:
            for part in greeting:
                yield part

        reply = safe_reply(self._scope, question.reading, parts(), deltas=False)
        async with aclosing(reply):
            async for part in reply:
                if isinstance(part, Feeling | Chunk):
                    await self._writer.say(turn, part, with_deltas=True)

    async def speak_first(
        self, turn: Turn, history: History, question: Question, opening: Opening
    ) -> None:
        # A small model often leaves out what the reminder was for.
        recites = opening.words and self._scope.services.llm.model.small
        try:
            if opening.cue and not recites:
                question = replace(question, text=opening.cue)
                await self._writer.relay(
                    turn, question, self._writer.draft(turn, history, question)
                )
                return
        except Fault as fault:
            if turn.state.chunks or not opening.words or not _is_the_models(fault):
                raise
            logger.warning("The server's own words stand in: {}", fault.message)
        for part in await said_by(self._caller.persona, opening.words, self._classifier):
            await self._writer.say(turn, part, with_deltas=True)


def _is_the_models(fault: Fault) -> bool:
    codes = ("llm_failed", "llm_timeout", "empty_reply", "context_overflow", "content_filter")
    return fault.code in codes
