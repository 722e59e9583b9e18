"""Owns a node's background jobs, and starts each one again when it dies."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from loguru import logger

from voice_companion import telemetry
from voice_companion.core.errors import Fault
from voice_companion.logs import describe

FIRST_PAUSE_S, LAST_PAUSE_S = 0.5, 30
STEADY_S = 10
"""A job that has run for this long is well again."""
CANCEL_AGAIN_S = 2
"""On Python 3.11, a library's `wait_for` swallows a cancellation that comes with its result."""

Work = Callable[[], Coroutine[Any, Any, None]]


@dataclass(slots=True)
class _Job:
    name: str
    work: Work
    is_vital: bool
    failures: int = 0
    """In a row."""
    began: float = 0.0
    task: asyncio.Task[None] | None = None
    restart: asyncio.TimerHandle | None = None

    @property
    def is_steady(self) -> bool:
        return self.task is not None and time.monotonic() - self.began >= STEADY_S


class Supervisor:
    """Unlike in a task group, a job that fails takes no conversation down with it."""

    def __init__(self) -> None:
        self._jobs: list[_Job] = []
        self._closed = False

    @property
    def trouble(self) -> str | None:
        """One failure is mended by the restart. A second in a row shows that it was not."""
        for job in self._jobs:
            if job.is_vital and job.failures > 1 and not job.is_steady:
                return f"the {job.name} job keeps failing"
        return None

    def start(self, name: str, work: Work, *, is_vital: bool = True) -> None:
        """Work that returns is finished. A node is healthy without a job that is not vital."""
        self._jobs.append(job := _Job(name, work, is_vital))
        self._run(job)

    async def aclose(self) -> None:
        self._closed = True
        for job in self._jobs:
            if job.restart:
                job.restart.cancel()
        tasks = {job.task for job in self._jobs if job.task}
        while tasks:
            for task in tasks:
                task.cancel()
            _, tasks = await asyncio.wait(tasks, timeout=CANCEL_AGAIN_S)

    def _run(self, job: _Job) -> None:
        job.began, job.task = time.monotonic(), asyncio.create_task(job.work(), name=job.name)
        job.task.add_done_callback(partial(self._ended, job))

    def _ended(self, job: _Job, task: asyncio.Task[None]) -> None:
        error = asyncio.CancelledError() if task.cancelled() else task.exception()
        if error is None or job.is_steady:
            job.failures = 0
        job.task = None
        if error is None or self._closed:
            return
        pause_s = min(FIRST_PAUSE_S * 2 ** min(job.failures, 10), LAST_PAUSE_S)
        job.failures += 1
        job.restart = asyncio.get_running_loop().call_later(pause_s, self._run, job)
        telemetry.job_died(job.name)
        logger.error("The {} job died, and restarts in {:g} s: {}", job.name, pause_s, _why(error))


def _why(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.message if isinstance(error, Fault) else describe(error)
