"""Threads for synthesis, given to the audio that is due soonest."""

import asyncio
import heapq
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any, TypeVar

from voice_companion.core.errors import Fault

T = TypeVar("T")

MAX_WAITING = 256
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS_EACH = min(CORES, 2)
USUAL_WORKERS = max(1, min(4, CORES // 4))


class Workers:
    """Work waits on the loop, not in the pool, so that it can be overtaken or withdrawn."""

    def __init__(self, threads: int = USUAL_WORKERS) -> None:
        self._pool = ThreadPoolExecutor(threads, "voice")
        self._free = threads
        self._waiting: list[tuple[float, int, Callable[[], Any], asyncio.Future[Any]]] = []
        self._order = count()

    async def run(self, due: float, work: Callable[[], T]) -> T:
        if len(self._waiting) >= MAX_WAITING:
            raise Fault("tts_failed", "There is more to say than this machine can keep up with.")
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (due, next(self._order), work, result))
        self._start()
        return await result

    async def aclose(self) -> None:
        while self._waiting:
            self._waiting.pop()[-1].cancel()
        await asyncio.to_thread(self._pool.shutdown)

    def _start(self) -> None:
        while self._free and self._waiting:
            _, _, work, result = heapq.heappop(self._waiting)
            if not result.cancelled():
                self._launch(work, result)

    def _launch(self, work: Callable[[], T], result: asyncio.Future[T]) -> None:
        def finished(running: asyncio.Future[T]) -> None:
            error = running.exception()
            if not result.cancelled():
                result.set_exception(error) if error else result.set_result(running.result())
            # The caller wakes first, so that its next step can compete for the thread.
            loop.call_soon(self._release)

        loop = result.get_loop()
        loop.run_in_executor(self._pool, work).add_done_callback(finished)
        self._free -= 1

    def _release(self) -> None:
        self._free += 1
        self._start()
