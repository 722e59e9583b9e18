"""Gives each try at a reply the pictures in the form that its model takes."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from voice_companion.core.errors import Fault
from voice_companion.core.ports.chat import ChatEngine, ChatRequest
from voice_companion.session.failover import Attempts
from voice_companion.session.pictures.sight import Sight


class Viewing:
    def __init__(self, sight: Sight | None, attempts: Attempts[ChatEngine]) -> None:
        self._sight, self._attempts = sight, attempts
        self._refused: dict[ChatEngine, Sequence[bytes]] = {}

    @asynccontextmanager
    async def of(self, model: ChatEngine, request: ChatRequest) -> AsyncIterator[ChatRequest]:
        """The block is the try. The wait for a description is not held against the model."""
        if (sight := self._sight) is None:
            yield request
            return
        began, sees = time.monotonic(), sight.sees(model) and model not in self._refused
        try:
            shown = await sight.show(request, sees=sees)
        except Fault as fault:
            # The database's faults too say nothing of the model.
            raise Fault("no_sight", fault.message, retry_after_s=fault.retry_after_s) from None
        finally:
            self._attempts.extend(time.monotonic() - began)
        try:
            yield shown
        except Fault as fault:
            if fault.code == "pictures_refused":
                self._refused[model] = shown.pictures
            raise
        if shown.pictures:
            sight.took(model)
        elif jpegs := self._refused.get(model):
            sight.refused(model, jpegs)
