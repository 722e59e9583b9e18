"""Which engine to ask next, and when. Chat models, voices and recognisers all go through it."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from loguru import logger

from voice_companion import telemetry
from voice_companion.cancellation import is_own_cancellation
from voice_companion.core.errors import Fault
from voice_companion.logs import describe

MOST_RETRIES = 2
LONGEST_REST_S = 600
LEAST_TRY_S = 1
"""A wait that would leave less than this of the deadline is not worth making."""
TIMER_SLACK_S = 0.01

Engine = TypeVar("Engine")
EngineKind = Literal["llm", "tts", "stt"]

_NAMES = {"llm": "The chat model", "tts": "The voice", "stt": "The recogniser"}
_ASK_ONCE_MORE = ("empty_reply", "context_overflow")
_ABOUT_THE_REQUEST = (*_ASK_ONCE_MORE, "content_filter", "pictures_refused", "no_sight")
"""These say nothing of the engine's health, so one user's message cannot rest it for all."""


@dataclass(slots=True)
class _Standing:
    label: str
    rests_until: float = 0.0
    retry_at: float = 0.0
    """The time that its server last named with Retry-After."""


class Failover(Generic[Engine]):
    """Engines in the order of preference. One that fails goes last for a while."""

    def __init__(
        self, kind: EngineKind, engines: Sequence[Engine], *, late_after_s: float, cooldown_s: float
    ) -> None:
        self.engines = engines
        self.late_after_s = late_after_s
        self._kind, self._cooldown_s = kind, cooldown_s
        self._standings = {
            engine: _Standing(f"{kind}_fallback" if place else kind)
            for place, engine in enumerate(engines)
        }

    def in_turn(self) -> list[Engine]:
        now = time.monotonic()
        return sorted(self.engines, key=lambda e: max(now, self._standings[e].rests_until))

    def attempts(self, within_s: float, able: Sequence[Engine] = ()) -> "Attempts[Engine]":
        return Attempts(self, able or self.in_turn(), within_s)

    def wait_s(self, engine: Engine) -> float:
        return self._standings[engine].retry_at - time.monotonic()

    def failed(self, engine: Engine, error: BaseException) -> Fault:
        standing, name, now = self._standings[engine], _NAMES[self._kind], time.monotonic()
        if isinstance(error, Fault):
            fault = error
        else:
            logger.error("{} raised {}", name, describe(error))
            fault = Fault(f"{self._kind}_failed", f"{name} failed ({type(error).__name__}).")
        telemetry.engine_failed(standing.label, fault.code)
        logger.warning("{}: {}", standing.label, fault.message)
        if fault.code not in _ABOUT_THE_REQUEST:
            if fault.retry_after_s is not None:
                standing.retry_at = now + min(fault.retry_after_s, LONGEST_REST_S)
            standing.rests_until = max(now + self._cooldown_s, standing.retry_at)
        return fault


class Attempts(Generic[Engine]):
    """One request's tries, all within one deadline. Loop over `next` until its block returns."""

    def __init__(self, failover: Failover[Engine], order: Sequence[Engine], within_s: float):
        self.began = False
        """Set it once anything has been passed on: another try would say it twice."""
        self.fault: Fault | None = None
        """What the last try failed with."""
        self._failover = failover
        self._queue = deque(order)
        self._deadline = time.monotonic() + within_s
        self._repeats: Counter[object] = Counter()

    @property
    def left_s(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def has_reserve(self) -> bool:
        return bool(self._queue) and not self.began

    @property
    def patience_s(self) -> float:
        """How long the engine may keep silent."""
        return min(self.left_s, self._failover.late_after_s) if self.has_reserve else self.left_s

    def extend(self, by_s: float) -> None:
        """For time that was spent on something other than the engines."""
        self._deadline += by_s

    @asynccontextmanager
    async def next(self) -> AsyncIterator[Engine]:
        """Swallows the block's failure if another try follows, and else raises it as a `Fault`."""
        engine = self._queue.popleft()
        if 0 < (wait_s := self._failover.wait_s(engine)) < self.left_s - LEAST_TRY_S:
            await asyncio.sleep(wait_s)
        late_at = time.monotonic() + self.patience_s - TIMER_SLACK_S
        try:
            yield engine
        except (Exception, asyncio.CancelledError) as error:
            if is_own_cancellation(error):
                raise
            self.fault = self._failover.failed(engine, error)
            if self.began or not self._go_on(engine, self.fault, time.monotonic() >= late_at):
                raise self.fault from None

    def _go_on(self, engine: Engine, fault: Fault, was_late: bool) -> bool:
        wait_s = fault.retry_after_s
        if fault.code == "content_filter":
            return False
        if fault.code == "no_sight":
            # Only another engine, which may see, can help.
            return bool(self._queue)
        if fault.code == "pictures_refused":
            if self._may_repeat((fault.code, engine), 1):
                self._queue.appendleft(engine)
        elif fault.code in _ASK_ONCE_MORE:
            if self._may_repeat(fault.code, 1):
                self._queue.appendleft(engine)
        elif wait_s is not None:
            # An engine that was only late gets all the time that is left.
            is_in_time = wait_s < self.left_s - LEAST_TRY_S
            is_promised = any(self._repeats[late] for late in self._queue)
            if is_in_time and not is_promised and self._may_repeat("retry", MOST_RETRIES):
                self._queue.append(engine)
        elif was_late and self._may_repeat(engine, 1):
            self._queue.append(engine)
        return bool(self._queue) and self.left_s > TIMER_SLACK_S

    def _may_repeat(self, reason: object, most: int) -> bool:
        self._repeats[reason] += 1
        return self._repeats[reason] <= most
