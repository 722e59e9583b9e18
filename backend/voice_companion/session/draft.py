"""A reply as the model writes it. It may begin before its turn is committed."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, Self

from voice_companion.session.prompts.prompt_builder import Prompt
from voice_companion.session.reply_reader import Part


class Draft:
    """The limit on a reply's length bounds it, so the model never waits for its reader."""

    def __init__(
        self,
        write: Callable[[Self], Coroutine[Any, Any, None]],
        spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        self._unread: deque[Prompt | Part] = deque()
        self._error: Exception | None = None
        self._changed = asyncio.Event()
        self.task = spawn(self._run(write))
        self.task.add_done_callback(lambda _: self._changed.set())

    def add(self, part: Prompt | Part) -> None:
        self._unread.append(part)
        self._changed.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Prompt | Part:
        """After the last part, it raises what the writing failed with."""
        while not (self._unread or self.task.done()):
            self._changed.clear()
            await self._changed.wait()
        if self._unread:
            return self._unread.popleft()
        raise self._error or StopAsyncIteration

    async def _run(self, write: Callable[[Self], Coroutine[Any, Any, None]]) -> None:
        try:
            await write(self)
        except Exception as error:
            self._error = error
