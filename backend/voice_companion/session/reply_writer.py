"""One step of the model: from a question to words that the turn may say."""

from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from dataclasses import replace
from functools import lru_cache, partial

from voice_companion.core import language
from voice_companion.core.emotion import Emotion, Feeling
from voice_companion.core.events import NoticeRaised
from voice_companion.core.history import History
from voice_companion.core.language_notice import cannot_write
from voice_companion.core.persona import STRETCH
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.reply import Chunk, Text
from voice_companion.core.tact import Tact
from voice_companion.core.tools import ToolCall
from voice_companion.core.turn_signals import Prompted, Wrote
from voice_companion.core.usage import TokenCount
from voice_companion.session.care import Care
from voice_companion.session.draft import Draft
from voice_companion.session.prompts.prompt_builder import Prompt, PromptBuilder
from voice_companion.session.question import Question
from voice_companion.session.reply_reader import Manner, Marked, Part
from voice_companion.session.safe_reply import safe_reply
from voice_companion.session.scope import SessionScope
from voice_companion.session.turn import Turn


class ReplyWriter:
    """A draft changes nothing. Only relaying it to a committed turn does."""

    def __init__(self, scope: SessionScope, prompts: PromptBuilder, care: Care) -> None:
        self._scope, self._services, self._caller = scope, scope.services, scope.caller
        self._prompts, self._care = prompts, care
        self._lacked: str | None = None
        # A guess, the notice and each step of a turn all ask about the same text.
        self._lacks = lru_cache(maxsize=1)(scope.services.llm.model.lacks)

    def tell_of_language(self, question: Question) -> None:
        """Once for a run of messages in a language that the model cannot write."""
        before, self._lacked = self._lacked, self._language_lacked(question)
        if self._lacked and self._lacked != before:
            self._scope.outbox.send(NoticeRaised("language", cannot_write(self._lacked)))

    def draft(self, turn: Turn, history: History, question: Question) -> Draft:
        slot = ExitStack()
        slot.enter_context(self._services.admission.writing())
        draft = Draft(partial(self._write, turn, history, question), turn.spawn)
        draft.task.add_done_callback(lambda _: slot.close())
        return draft

    async def _write(self, turn: Turn, history: History, question: Question, draft: Draft) -> None:
        state = turn.state
        found = (f for f in (*state.feelings[::-1], state.feeling) if f and f.source != "default")
        manner = replace(
            self._manner(question), may_be_empty=bool(state.chunks), feeling=next(found, None)
        )
        model = self._ask(turn, history, question, manner, draft)
        reply = safe_reply(self._scope, question.reading, model, deltas=manner.deltas)
        async with aclosing(reply) as parts:
            async for part in parts:
                draft.add(part)

    async def _ask(
        self, turn: Turn, history: History, question: Question, manner: Manner, draft: Draft
    ) -> AsyncGenerator[Part]:
        """Recall, prompt, model."""
        if lacked := self._language_lacked(question):
            yield Feeling(Emotion.SORRY, "default")
            for kind in (Text, Chunk) if manner.deltas else (Chunk,):
                yield kind(cannot_write(lacked))
            return
        draft.add(prompt := await self._prompts.build(history, question))

        async def shrink() -> ChatRequest:
            nonlocal prompt
            draft.add(prompt := await self._prompts.build(history, question, harder=True))
            return prompt.request

        def counted(count: TokenCount) -> None:
            turn.tally.calls.append(count)
            self._prompts.correct(prompt, count)

        reply = self._services.llm.reply(prompt.request, manner, shrink, counted)
        async with aclosing(reply) as parts:
            async for part in parts:
                yield part

    async def relay(self, turn: Turn, question: Question, draft: Draft) -> list[ToolCall]:
        """Says the step's words, and gives its calls."""
        reviewed, calls = bool(self._services.hooks.on_sentence), []
        before = "".join(turn.state.chunks[-1:])
        try:
            async for part in draft:
                if isinstance(part, Prompt):
                    turn.post(Prompted(part.sources))
                    await self._prompts.keep(part)
                elif isinstance(part, Marked):
                    turn.is_marked = True
                    if turn.state.feeling:
                        await self.say(turn, turn.state.felt, with_deltas=reviewed)
                    await self._care.heed_mark(question.reading)
                elif isinstance(part, ToolCall):
                    calls.append(part)
                elif isinstance(part, Text) and before:
                    turn.post(Wrote(_after(before, part.text.lstrip())))
                    before = ""
                else:
                    await self.say(turn, part, with_deltas=reviewed)
        finally:
            draft.task.cancel()
        return calls

    async def say(self, turn: Turn, part: Feeling | Text | Chunk, *, with_deltas: bool) -> None:
        """`with_deltas` makes them from whole sentences, once those have passed the hooks."""
        if isinstance(part, Feeling) and turn.is_marked:
            # It may be from before the mark, or from a later step, which has not seen it.
            part = Tact.CRISIS.temper(part)
        if isinstance(part, Chunk) and self._services.hooks.on_sentence:
            part = Chunk(await self._services.hooks.review(turn.info, part.text))
        if isinstance(part, Chunk) and not part.text:
            return
        if isinstance(part, Chunk) and with_deltas and self._caller.options.deltas:
            turn.post(Wrote(_after("".join(turn.state.chunks[-1:]), part.text)))
        turn.post(Wrote(part))

    def _language_lacked(self, question: Question) -> str | None:
        """Only for an answer: a reminder that is due must not give way to this."""
        if question.tact is Tact.GREETING:
            return None
        return self._lacks(question.text, self._caller.language)

    def _manner(self, question: Question) -> Manner:
        caller, synthesizer = self._caller, self._services.synthesizer
        manner = Manner(caller.persona.name, question.tact, caller.options.deltas)
        called = [use.call.name for step in question.steps for use in step.uses]
        tools = [*(tool.name for tool in question.tools), *called]
        manner = replace(
            manner, own_emotions=caller.persona.own_emotions, tools=tools, message=question.text
        )
        may_go_on = self._services.settings.reply_tokens or question.tact is Tact.CRISIS
        if self._services.llm.model.small and not may_go_on:
            # A small model does not count its sentences.
            manner = replace(manner, most_sentences=2 * STRETCH[caller.persona.reply_length])
        if self._services.hooks.on_sentence:
            # A hook judges whole sentences, and no text goes out ahead of it.
            return replace(manner, deltas=False, first_clause_chars=None, any_name=False)
        if synthesizer:
            return replace(manner, first_clause_chars=synthesizer.first_clause_chars())
        return manner


def _after(before: str, text: str) -> Text:
    """With the space, if any, that sets it apart."""
    gap = language.join([before, text[:1]])[len(before) : -1]
    return Text(gap + text)
