"""Turns a clip into words, with a second recogniser in reserve."""

import asyncio
import time
from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

from voice_companion import telemetry
from voice_companion.core.errors import Fault
from voice_companion.core.ports.hearing import RATE, Clip, Detector, RecogniserEngine, Recognition
from voice_companion.session.failover import Failover

DEADLINE_S = 15
"""For a short clip. A longer one adds half of its length."""
CLIPS_PER_USER = 2
"""At a local recogniser, where everyone else's clips wait behind them."""


class Transcriber:
    """One for the whole server."""

    def __init__(
        self,
        recognisers: Sequence[RecogniserEngine],
        detector: Callable[[], Detector],
        *,
        failover_after_s: float,
        cooldown_s: float,
    ) -> None:
        self.detector = detector
        self._users: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._failover = Failover(
            "stt", recognisers, late_after_s=failover_after_s, cooldown_s=cooldown_s
        )

    async def transcribe(self, clip: Clip, user: str = "") -> Recognition:
        """Raises `Fault`, whatever went wrong."""
        more_s = len(clip.audio) / RATE / 2
        attempts, began = self._failover.attempts(DEADLINE_S + more_s), time.monotonic()
        while True:
            async with attempts.next() as recogniser:
                # One that runs here is only busy, and has a deadline of its own.
                patience_s = min(attempts.patience_s + more_s, attempts.left_s)
                own = self._users.setdefault(user, asyncio.Semaphore(CLIPS_PER_USER))
                try:
                    async with own if recogniser.local else asyncio.timeout(patience_s):
                        words = await recogniser.transcribe(clip)
                except TimeoutError:
                    raise Fault("stt_failed", "The recogniser did not answer in time.") from None
                telemetry.stage_took("stt", time.monotonic() - began)
                return words
