"""Live turns go first. Other work for a user runs in short steps, and rests between them."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakValueDictionary

STEPS_AT_ONCE = 2
"""Fewer than the database has readers, so one is always left for turns."""
REST_PER_WORK = 6
LONGEST_REST_S = 2

T = TypeVar("T")


class SlowLane:
    """One for each node. Users take turns in it, a step at a time."""

    def __init__(self, is_talking: Callable[[], bool]) -> None:
        self._is_talking = is_talking
        self._room = asyncio.Semaphore(STEPS_AT_ONCE)
        self._users: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @contextmanager
    def working_for(self, user: str) -> Iterator[None]:
        """Within it, each `step` goes through the lane."""
        token = _ERRAND.set(errand := _Errand(self, user))
        try:
            yield
        finally:
            # Tasks that were started meanwhile have a copy of the variable.
            errand.is_over = True
            _ERRAND.reset(token)

    @asynccontextmanager
    async def step(self, user: str) -> AsyncIterator[None]:
        await (own := self._users.setdefault(user, asyncio.Lock())).acquire()
        began = None
        try:
            async with self._room:
                began = time.monotonic()
                yield
        finally:
            if began and self._is_talking():
                # The lane's share stays the same however many are in it.
                rest_s = (time.monotonic() - began) * REST_PER_WORK * len(self._users)
                asyncio.get_running_loop().call_later(min(rest_s, LONGEST_REST_S), own.release)
            else:
                own.release()


@dataclass(slots=True)
class _Errand:
    lane: SlowLane
    user: str
    is_over: bool = False


_ERRAND: ContextVar[_Errand | None] = ContextVar("errand", default=None)


def step() -> AbstractAsyncContextManager[None]:
    """Around one use of a thread that turns need too. It must not hold another step."""
    errand = _ERRAND.get()
    return nullcontext() if errand is None or errand.is_over else errand.lane.step(errand.user)


async def in_thread(pool: Executor | None, work: Callable[..., T], *arguments: object) -> T:
    async with step():
        return await asyncio.get_running_loop().run_in_executor(pool, work, *arguments)
