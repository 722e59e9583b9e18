"""Puts the pictures that a prompt names into it: as they are, or described for a blind model."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from loguru import logger

from voice_companion.core import pixels, prompt
from voice_companion.core.errors import Fault
from voice_companion.core.pictures import LARGE_TOKENS, PER_MESSAGE, SMALL_TOKENS, Picture
from voice_companion.core.ports.chat import ChatEngine, ChatRequest
from voice_companion.core.ports.pictures import PictureStore
from voice_companion.session import metering
from voice_companion.session.pictures.descriptions import Descriptions

IN_VIEW = PER_MESSAGE
"""The newest pictures of a prompt. Some servers refuse more than a few."""
WAIT_S = 180
BLIND_FOR_S = 3600
"""The model behind an address can change, so a refusal is not believed for ever."""
LEAST_USUAL_SIDE = 32


class Sight:
    def __init__(
        self,
        models: Sequence[ChatEngine],
        store: PictureStore,
        descriptions: Descriptions,
        most_tokens: int | None,
    ) -> None:
        """`most_tokens` is the limit that the operator has set on a prompt."""
        self._models, self._store, self._descriptions = models, store, descriptions
        self._most_tokens = most_tokens
        self._blind_until: dict[ChatEngine, float] = {}
        self._seen_at: dict[ChatEngine, float] = {}

    def sees(self, model: ChatEngine) -> bool:
        return model.sees and time.monotonic() >= self._blind_until.get(model, 0)

    async def admit(self, user: str, ids: Sequence[str]) -> None:
        """Refuses a new message whose pictures could not be shown."""
        await self._store.check(user, ids)
        if not any(map(self.sees, self._models)):
            self._descriptions.check()

    def expect(self, user: str, picture: Picture) -> None:
        if not self.sees(self._models[0]):
            self._descriptions.begin(user, picture)

    def took(self, model: ChatEngine) -> None:
        self._seen_at[model] = time.monotonic()

    def refused(self, model: ChatEngine, jpegs: Sequence[bytes]) -> None:
        """It refused a prompt with these, and took it without them.

        Servers that see refuse some pictures too, and one user's must not blind them for all.
        """
        now = time.monotonic()
        has_seen = now - self._seen_at.get(model, -float("inf")) < BLIND_FOR_S
        if not has_seen and min(map(pixels.shorter_side, jpegs)) >= LEAST_USUAL_SIDE:
            logger.info("The chat server takes no pictures, so they are described for it")
            self._blind_until[model] = now + BLIND_FOR_S

    async def show(self, request: ChatRequest, *, sees: bool, live: bool = True) -> ChatRequest:
        """Raises `no_sight` if a new picture cannot be described. Only a `live` one waits."""
        if not (ids := prompt.pictures_in(request.messages)):
            return request
        # An old description stays, so that the prompt still begins like the one before it.
        found = await self._store.get(request.user, ids[-IN_VIEW:] if sees else ids)
        pictures = {at: found[name] for at, name in enumerate(ids) if name in found}
        in_view = {at: picture for at, picture in pictures.items() if at >= len(ids) - IN_VIEW}
        new = range(len(ids) - request.new_pictures, len(ids))
        if sees:
            return await self._with_pixels(request, in_view, new)
        words = {at: picture.description for at, picture in pictures.items()}
        deadline = asyncio.get_running_loop().time() + WAIT_S
        for at in reversed(in_view if live else {}):
            try:
                words[at] = await self._words(request.user, in_view[at], deadline)
            except Fault:
                # An old one that keeps failing must not end the conversation.
                if at in new:
                    raise
        notes = {at: prompt.described(text) for at, text in words.items() if text}
        return replace(request, messages=prompt.with_picture_notes(request.messages, notes))

    async def _with_pixels(
        self, request: ChatRequest, in_view: dict[int, Picture], new: range
    ) -> ChatRequest:
        """The budget has room for small ones. New ones are large, if the prompt may hold that."""
        notes = {at: prompt.shown(number) for number, at in enumerate(in_view)}
        messages = prompt.with_picture_notes(request.messages, notes)
        tokens = metering.estimated(ChatRequest(messages), "").input_tokens
        tokens += sum(LARGE_TOKENS if at in new else SMALL_TOKENS for at in in_view)
        large = new if tokens <= (self._most_tokens or tokens) else ()
        jpegs = await asyncio.to_thread(
            list, (p.jpeg if at in large else pixels.small(p.jpeg) for at, p in in_view.items())
        )
        return replace(request, messages=messages, pictures=jpegs)

    async def _words(self, user: str, picture: Picture, deadline: float) -> str:
        try:
            async with asyncio.timeout_at(deadline):
                return await self._descriptions.of(user, picture)
        except TimeoutError:
            message = "The picture is still being described. Ask again in a moment."
            raise Fault("no_sight", message, retry_after_s=10) from None
