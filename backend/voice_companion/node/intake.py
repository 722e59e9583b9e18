"""How fast a user's sockets are read. Past that, they wait, and nothing is dropped.

All input is counted in seconds of audio.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from voice_companion.core.allowances import Allowances, Rate

OWN_SPEED, OWN_BURST_S = 1.25, 0.5
"""Each socket may always keep up with real time."""
MOST_AHEAD_S = 10
SHARED = Rate(180, 17)
"""For what is beyond that: two full uploads at once, then just over ten times real time."""
FRAME_S = 0.01
"""The least that a frame counts as."""
BYTES_PER_S = 2 << 20
"""What receiving counts as, also for audio that is then dropped."""
SHORTEST_WAIT_S = 0.05
GIVE_WAY_S = 0.25
"""How much longer a socket that has had to wait does so while a turn is under way."""

Idle = Callable[[], Awaitable[None]]


class Intake:
    """One for each node."""

    def __init__(self, idle: Idle) -> None:
        self._shared, self._idle = Allowances(), idle

    def pace(self, user: str) -> "Pace":
        return Pace(user, self._shared, self._idle)


class Pace:
    """One for each socket."""

    def __init__(self, user: str, shared: Allowances, idle: Idle) -> None:
        self._user, self._shared, self._idle = user, shared, idle
        self._own_s, self._at = OWN_BURST_S, time.monotonic()
        self._audio_s = 0.0

    def count_bytes(self, size: int) -> None:
        self._audio_s += size / BYTES_PER_S

    def count_audio(self, seconds: float) -> None:
        self._audio_s += seconds

    async def next_frame(self) -> None:
        """Waits until the frame before is paid for."""
        now, cost_s, self._audio_s = time.monotonic(), max(self._audio_s, FRAME_S), 0.0
        own_s = min(self._own_s + (now - self._at) * OWN_SPEED, max(OWN_BURST_S, cost_s))
        # A socket that is ahead of real time has no share of its own until it no longer is.
        self._own_s, self._at = max(-MOST_AHEAD_S, own_s - cost_s), now
        if cost_s > own_s:
            wait_s = self._shared.borrow(self._user, cost_s - max(0, own_s), SHARED, now)
            if wait_s > SHORTEST_WAIT_S:
                await asyncio.sleep(wait_s)
                with suppress(TimeoutError):
                    async with asyncio.timeout(GIVE_WAY_S):
                        await self._idle()
