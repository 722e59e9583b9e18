"""What the parts of one conversation's prompts cost, in its model's tokens."""

import math
from dataclasses import replace

from voice_companion.core import prompt
from voice_companion.core.history import History, Message
from voice_companion.core.pictures import DESCRIBED_TOKENS, SMALL_TOKENS
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.core.token_scale import TokenScale
from voice_companion.core.tokens import MESSAGE_TOKENS, clip
from voice_companion.core.usage import TokenCount
from voice_companion.core.window import Note, greetings
from voice_companion.session import metering
from voice_companion.session.prompts.step_fitting import fit_steps
from voice_companion.session.services import Services

OVERLONG, OVERLONG_KEPT = 0.8, 0.5
"""Of the budget: a message that later prompts could not hold whole stays by its beginning."""
OLD_STEPS_SHARE = 0.15
"""Of the budget, for an earlier message's tool calls."""


class TokenMeter:
    def __init__(self, services: Services, *, clips: bool) -> None:
        """`clips` is for a conversation in which a message may be longer than the budget."""
        self._model, self._budget = services.llm.model, services.llm.budget
        self._sight, self._clips = services.sight, clips
        self._scale = TokenScale()

    def correct(self, request: ChatRequest, count: TokenCount) -> None:
        """Learn how this conversation's text really counts, from what the server reported."""
        has_pictures = prompt.pictures_in(request.messages)
        if count.estimated or self._model.counts_exactly or has_pictures:
            return
        self._scale.observe(metering.estimated(request, "").input_tokens, count.input_tokens)

    async def measured(self, history: History) -> tuple[list[Message], list[int]]:
        messages = list(history.messages)
        costs = [await self.cost(prompt.content(message)) for message in messages]
        for at, message in enumerate(messages):
            if self._clips and costs[at] > self._budget * OVERLONG:
                start = clip(message.text, int(self._budget * OVERLONG_KEPT / self._scale.value))
                messages[at] = replace(message, text=f"{start} …")
                costs[at] = await self.cost(prompt.content(messages[at]))
            if message.steps:
                room = int(self._budget * OLD_STEPS_SHARE)
                steps, cost = await fit_steps(message.steps, room, self.cost)
                messages[at], costs[at] = replace(messages[at], steps=steps), costs[at] + cost
        for at in greetings(messages):
            costs[at] += await self.cost(prompt.ARRIVAL)
        return messages, costs

    async def note(self, text: str, room: int) -> Note | None:
        return Note(text, cost) if text and (cost := await self.cost(text)) <= room else None

    async def cost(self, text: str) -> int:
        return await self.count(text) + MESSAGE_TOKENS

    async def count(self, text: str) -> int:
        words, pictures = prompt.without_pictures(text)
        each = SMALL_TOKENS if self._sight.sees(self._model) else DESCRIBED_TOKENS
        return math.ceil(await self._model.count(words) * self._scale.value) + pictures * each
