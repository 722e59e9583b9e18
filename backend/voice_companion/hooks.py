"""The functions through which an app takes part in each turn. One that fails stops the turn."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from loguru import logger

from voice_companion import telemetry, tracing
from voice_companion.cancellation import is_own_cancellation
from voice_companion.core.errors import Fault
from voice_companion.core.turn_info import TurnInfo
from voice_companion.core.usage import Usage
from voice_companion.logs import describe
from voice_companion.settings import HOOK_TIMEOUT_S

MAX_TEXT_CHARS = 4000


BeforeTurn = Callable[[TurnInfo], Awaitable[str | None]]
OnSentence = Callable[[TurnInfo, str], Awaitable[str | None]]
OnUsage = Callable[[Usage], Awaitable[object]]
Hook = TypeVar("Hook", bound=Callable[..., object])


@dataclass(slots=True)
class Hooks:
    """Those of a kind run in the order in which they were added. Each call raises `Fault`."""

    timeout_s: float = HOOK_TIMEOUT_S
    before_turn: list[BeforeTurn] = field(default_factory=list)
    on_sentence: list[OnSentence] = field(default_factory=list)
    on_usage: list[OnUsage] = field(default_factory=list)

    async def admit(self, turn: TurnInfo) -> str:
        """The context that the app adds to the turn."""
        added = [await self._text("before_turn", hook, turn) for hook in self.before_turn]
        return "\n".join(filter(None, added))

    async def review(self, turn: TurnInfo, text: str) -> str:
        """What to say in place of a sentence, which may be nothing."""
        for hook in self.on_sentence:
            if not (text := await self._text("on_sentence", hook, turn, text)):
                break
        return text

    async def report(self, usage: Usage) -> None:
        """Every hook hears of it, even after one has failed."""
        faults = []
        for hook in self.on_usage:
            try:
                await self._call("on_usage", hook, usage)
            except Fault as fault:
                faults.append(fault)
        if faults:
            raise faults[0]

    async def _text(self, kind: str, hook: Callable[..., Awaitable[object]], *given: Any) -> str:
        text = await self._call(kind, hook, *given)
        if not isinstance(text, str | None):
            raise _failed(kind, f"returned {type(text).__name__}, not text or None")
        if len(text := (text or "").strip()) > MAX_TEXT_CHARS:
            raise _failed(kind, f"returned over {MAX_TEXT_CHARS} characters")
        return text

    async def _call(self, kind: str, hook: Callable[..., Awaitable[object]], *given: Any) -> object:
        deadline = asyncio.timeout(self.timeout_s)
        try:
            with telemetry.stage(kind), tracing.step(kind):
                async with deadline:
                    result = await hook(*given)
        except Fault:
            raise
        except (Exception, asyncio.CancelledError) as error:
            if is_own_cancellation(error):
                raise
            if not deadline.expired():
                logger.error("The {} hook raised {}", kind, describe(error))
                raise _failed(kind, f"failed ({type(error).__name__})") from None
        if deadline.expired():
            raise _failed(kind, f"did not answer within {self.timeout_s:g} s")
        return result


def must_be_async(hook: Hook) -> Hook:
    if not any(map(inspect.iscoroutinefunction, (hook, type(hook).__call__))):
        raise TypeError("A hook must be an async function: a plain one would block every turn.")
    return hook


def _failed(kind: str, how: str) -> Fault:
    telemetry.engine_failed(kind, "hook_failed")
    logger.warning("The {} hook {}", kind, how)
    return Fault("hook_failed", f"The app's {kind} hook {how}.")
