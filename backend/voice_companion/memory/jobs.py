"""Runs background work under a lease, so that one node does it, and keeps going after faults."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from loguru import logger

from voice_companion import logs
from voice_companion.core.errors import Fault
from voice_companion.core.ports.memory import Job, Jobs, Lease

LEASE_S = 15
FIRST_RETRY_S, LAST_RETRY_S = 5, 3600


async def leased(jobs: Jobs, job: Job, user: str, work: Callable[[Lease], Awaitable[None]]) -> bool:
    """Whether this node got the work and did it. Failed work waits, longer each time."""
    if (lease := await jobs.claim(job, user, LEASE_S)) is None:
        return False
    retry_in_s = None
    try:
        async with asyncio.TaskGroup() as group:
            renewing = group.create_task(_renew(jobs, lease))
            try:
                await work(lease)
            except Exception as error:
                retry_in_s = min(FIRST_RETRY_S * 2 ** min(lease.failures, 10), LAST_RETRY_S)
                report(f"The {job} job", error)
            renewing.cancel()
    finally:
        # A lease that cannot be given back runs out by itself.
        with contextlib.suppress(Fault):
            await jobs.release(lease, retry_in_s)
    return retry_in_s is None


async def forever(
    name: str,
    step: Callable[[], Awaitable[bool]],
    every_s: float,
    wake: asyncio.Event | None = None,
    *,
    is_stopping: Callable[[], bool],
) -> None:
    """Repeats a step: at once while it finds work, and otherwise after a pause or a wake-up."""
    wake = wake or asyncio.Event()
    while not is_stopping():
        wake.clear()
        try:
            if await step():
                continue
        except Exception as error:
            report(name, error)
            await asyncio.sleep(every_s)
            continue
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(every_s):
                await wake.wait()


def report(name: str, error: Exception) -> None:
    if isinstance(error, Fault):
        logger.warning("{} failed: {}", name, error.message)
    else:
        logger.error("{} failed: {}", name, logs.describe(error))


async def _renew(jobs: Jobs, lease: Lease) -> None:
    while True:
        await asyncio.sleep(LEASE_S / 3)
        with contextlib.suppress(Fault):
            await jobs.renew(lease, LEASE_S)
