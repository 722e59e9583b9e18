"""Reads what a user says for signs of a crisis, and sends helplines when it finds them."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from loguru import logger

from voice_companion.core.care.reading import Reading
from voice_companion.core.errors import Fault
from voice_companion.core.events import NoticeRaised
from voice_companion.core.history import KeptNotice
from voice_companion.core.ports.risk import EARLIER_MESSAGES, Risk
from voice_companion.core.ports.screen import Asked
from voice_companion.core.ports.store import DuplicateRequestError, Opened
from voice_companion.session.scope import SessionScope

RECENT_S = 3600
REST_PER_WORK = 40


class Care:
    """One for each session."""

    def __init__(self, scope: SessionScope, opened: Opened) -> None:
        self._scope, self._services, self._caller = scope, scope.services, scope.caller
        history = opened.history
        said = ((m.created_at, m.text) for m in history.messages if m.role == "user")
        self._said = deque(said, maxlen=EARLIER_MESSAGES)
        self._is_behind = opened.exists and _is_recent(history.last_seen or 0)
        """An earlier connection may have met a crisis."""
        self._wary_for = self._clear_for = 0
        self._notice_is_last = False
        """No message has been stored since a notice was."""
        self._took_s = 0.0

    async def read(self, text: str) -> Reading:
        """It sends and stores nothing, so a guess can call it too. A greeting has no text."""
        earlier = (words for at, words in self._said if _is_recent(at) and words != text)
        said, began = (*earlier, text), time.perf_counter()
        risk = await self._services.risk.assess(said) if text.strip() else Risk.NONE
        asked = await self._services.screen.asked(text) if text else Asked.OTHER
        self._took_s = time.perf_counter() - began
        if self._is_behind and not risk:
            await self._catch_up()
        language = self._caller.language_for("")
        return Reading(said, language, risk, self._wary_for > 0, asked, self._clear_for > 0)

    @asynccontextmanager
    async def warning(self, reading: Reading, *, is_new: bool) -> AsyncIterator[None]:
        """Around the storing of a message: its notice goes out first, and is kept after it."""
        notice = self._hear(reading)
        try:
            yield
        except DuplicateRequestError:
            raise
        except Fault:
            await self._keep_for_refused(notice)
            raise
        self._notice_is_last = False
        if notice and is_new:
            await self._keep(notice)

    async def read_refused(self, text: str) -> None:
        """For a message that never became a turn."""
        if text:
            await self._keep_for_refused(self._hear(await self.read(text)))

    async def heed_mark(self, reading: Reading) -> None:
        """The model saw a crisis in the message."""
        if not reading.risk:
            notice = self._warn(reading)
            with suppress(Fault):
                # A notice must not bring back a conversation that was deleted during the reply.
                if await self._services.store.turn(self._caller.address):
                    await self._keep(notice)

    async def rest(self) -> None:
        """After a refusal, since no rate limit bounds how many refused messages are read."""
        took_s, self._took_s = self._took_s, 0.0
        await asyncio.sleep(min(took_s * REST_PER_WORK, 1))

    def _hear(self, reading: Reading) -> str | None:
        if text := reading.said[-1]:
            self._said.append((time.time(), text))
            self._wary_for = max(self._wary_for - 1, 0)
            is_clear = reading.risk is Risk.CLEAR
            self._clear_for = EARLIER_MESSAGES if is_clear else max(self._clear_for - 1, 0)
        return self._warn(reading) if reading.risk else None

    def _warn(self, reading: Reading) -> str:
        options = self._caller.options
        notice = self._services.notices.crisis(reading.language, options.region, options.timezone)
        self._scope.outbox.send(NoticeRaised("crisis", notice))
        self._wary_for, self._is_behind = EARLIER_MESSAGES, False
        return notice

    async def _keep_for_refused(self, notice: str | None) -> None:
        """One for a run of them, so that a client past its limit cannot fill the database."""
        is_full = self._services.limits.storage.is_full(self._caller.identity)
        if notice and not (self._notice_is_last or is_full):
            await self._keep(notice)

    async def _keep(self, notice: str) -> None:
        async def write() -> None:
            caller = self._caller
            try:
                await self._services.store.keep_notice(
                    caller.address, caller.persona_id, "crisis", notice
                )
            except Fault as fault:
                logger.warning("A crisis notice was sent but not kept: {}", fault.message)

        self._notice_is_last = True
        # The session owns the write, which so outlasts a turn that is cut short.
        await asyncio.shield(self._scope.tasks.create_task(write()))

    async def _catch_up(self) -> None:
        with suppress(Fault):
            items = await self._services.transcripts.items(
                self._caller.address, 2 * EARLIER_MESSAGES
            )
            if any(isinstance(item, KeptNotice) and item.kind == "crisis" for item in items):
                # A kept notice does not say how clear the risk was.
                self._wary_for = self._clear_for = EARLIER_MESSAGES
        self._is_behind = False


def _is_recent(moment: float) -> bool:
    return time.time() - moment < RECENT_S
