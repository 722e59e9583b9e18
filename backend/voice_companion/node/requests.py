"""How many requests a user may make, and have under way, across nodes."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import NoReturn
from weakref import WeakValueDictionary

from voice_companion.core.allowances import Allowances, Rate
from voice_companion.core.errors import Fault
from voice_companion.core.identity import Identity
from voice_companion.core.ports.cluster import Cluster

WAIT_S = 5
MAX_IN_LINE = 256
"""A page that shows many pictures asks for them all at once."""
OTHER_NODE_POLL_S = 0.1
ERASURES = Rate(10, 3600)
CORRECTIONS = Rate(1000, 86_400)
IMPORTED_BYTES = Rate(256 << 20, 86_400)
PROMPT_REFUSALS = Rate(200, 4)
LATE_REFUSAL_S = 1


class RequestLimits:
    """While Redis is down, only this node's count of work at once holds: data stays readable."""

    def __init__(self, cluster: Cluster, *, per_minute: int | None, at_once: int | None) -> None:
        self._cluster, self._per_minute, self._at_once = cluster, per_minute, at_once
        self._places: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._in_line: Counter[str] = Counter()
        self._refusals = Allowances()

    async def count(self, caller: Identity) -> None:
        """For an HTTP request or a new socket. Raises `rate_limited`, as the others do."""
        if most := caller.requests_per_minute or self._per_minute:
            await self._take(
                caller.user, "requests", 1, Rate(most, 60), f"make {most} requests a minute"
            )

    async def count_erasure(self, user: str) -> None:
        """On SQLite, everyone's writes wait for one."""
        if self._per_minute:
            allowed = f"erase their data {ERASURES.burst} times an hour"
            await self._take(user, "erasures", 1, ERASURES, allowed)

    async def count_correction(self, user: str) -> None:
        """Each adds to the record of removals, and the storage quota does not stop it."""
        if self._per_minute:
            allowed = f"correct {CORRECTIONS.burst} memories a day"
            await self._take(user, "corrections", 1, CORRECTIONS, allowed)

    async def count_import(self, user: str, size: int) -> None:
        """The model learns from what is imported, also if it was there before and was deleted."""
        if self._per_minute:
            allowed = f"import {IMPORTED_BYTES.burst / 2**20:g} MiB a day"
            await self._take(user, "imports", size, IMPORTED_BYTES, allowed)

    @asynccontextmanager
    async def under_way(self, user: str) -> AsyncIterator[None]:
        """Holds one of the user's places. A request waits a little for it."""
        async with AsyncExitStack() as stack:
            if self._at_once and not await self._find_place(user, self._at_once, stack):
                await stack.aclose()
                await self._refuse(user, f"have {self._at_once} requests under way at once", 1)
            yield

    async def _find_place(self, user: str, most: int, stack: AsyncExitStack) -> bool:
        if self._in_line[user] >= MAX_IN_LINE:
            return False
        self._in_line[user] += 1
        give_up_at = time.monotonic() + WAIT_S
        try:
            async with asyncio.timeout(WAIT_S):
                here = self._places.setdefault(user, asyncio.Semaphore(most))
                await stack.enter_async_context(here)
            with suppress(Fault):
                while (place := await self._cluster.take_place(user, most)) is None:
                    if time.monotonic() > give_up_at:
                        return False
                    await asyncio.sleep(OTHER_NODE_POLL_S)
                stack.push_async_callback(self._cluster.leave_place, user, place)
            return True
        except TimeoutError:
            return False
        finally:
            self._in_line[user] -= 1
            if not self._in_line[user]:
                del self._in_line[user]

    async def _take(self, user: str, kind: str, amount: int, rate: Rate, allowed: str) -> None:
        try:
            wait_s = await self._cluster.take(user, kind, amount, rate)
        except Fault:
            return
        if wait_s:
            await self._refuse(user, allowed, wait_s)

    async def _refuse(self, user: str, allowed: str, wait_s: float) -> NoReturn:
        # A client that asks again the moment it is refused would keep the event loop busy.
        if self._refusals.take(user, 1, PROMPT_REFUSALS, time.monotonic()):
            await asyncio.sleep(LATE_REFUSAL_S)
        raise Fault("rate_limited", f"A user may {allowed}.", retry_after_s=wait_s)
