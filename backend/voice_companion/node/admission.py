"""How busy this node is."""

import asyncio
import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from voice_companion import telemetry
from voice_companion.core.errors import Fault
from voice_companion.node.microphones import Microphones
from voice_companion.priority import SlowLane

TICK_S = 0.25
MOST_LAG_S = 0.25
"""Of the event loop, averaged over about two seconds."""
TALK_LASTS_S = 2
"""After a turn, another is likely."""


class Admission:
    def __init__(self, max_turns: int) -> None:
        self._max_turns = max_turns
        self._writing = 0
        self._busy = 0
        self._lag_s = 0.0
        self._idle = asyncio.Event()
        self._idle.set()
        self._busy_at = -math.inf
        self.slow_lane = SlowLane(self._is_talking)
        self.microphones = Microphones()

    @property
    def has_room(self) -> bool:
        return self._writing < self._max_turns and self._lag_s < MOST_LAG_S

    @property
    def is_idle(self) -> bool:
        return self._idle.is_set()

    def admit(self) -> None:
        if not self.has_room:
            # Spread out, so that the refused don't all come back at once.
            wait_s = random.uniform(1, 3)
            raise Fault(
                "overloaded", "The server is busy. Try again shortly.", retry_after_s=wait_s
            )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Only this counts against the limit, so a client that reads slowly keeps nobody out."""
        self._writing += 1
        try:
            with self.busy():
                yield
        finally:
            self._writing -= 1

    @contextmanager
    def busy(self) -> Iterator[None]:
        self._busy += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._busy -= 1
            self._busy_at = time.monotonic()
            if not self._busy:
                self._idle.set()

    async def idle(self) -> None:
        await self._idle.wait()

    async def watch(self) -> None:
        """Measures the event loop until cancelled."""
        clock = asyncio.get_running_loop().time
        while True:
            due, worked_s = clock() + TICK_S, time.thread_time()
            await asyncio.sleep(TICK_S)
            lag_s = max(0.0, clock() - due)
            telemetry.loop_lagged(lag_s)
            self._lag_s += (min(lag_s, 4 * MOST_LAG_S) - self._lag_s) / 8
            passed_s = TICK_S + lag_s
            self.microphones.review(passed_s, (time.thread_time() - worked_s) / passed_s, lag_s)

    def _is_talking(self) -> bool:
        return self._busy > 0 or time.monotonic() - self._busy_at < TALK_LASTS_S
