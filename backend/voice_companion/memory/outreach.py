"""Speaks first to users who have opted in, once an event that they told of is over."""

import time
from collections.abc import Awaitable, Callable

from voice_companion.cancellation import stop_signal
from voice_companion.core.errors import Fault
from voice_companion.core.memory.archive import moment
from voice_companion.core.ports.memory import MemoryStore, Notifier
from voice_companion.memory import jobs

POLL_S = 10
RETRY_S = 120


class Outreach:
    def __init__(
        self,
        store: MemoryStore,
        speak: Callable[[str], Awaitable[bool]],
        webhook: Notifier | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._follow_ups = store.follow_ups
        self._speak = speak
        self._webhook = webhook
        self._clock = clock

    async def run(self) -> None:
        await jobs.forever("Speaking first", self.step, POLL_S, is_stopping=stop_signal())

    async def step(self) -> bool:
        """At most one follow-up for each user."""
        after = ""
        while page := await self._follow_ups.waiting(self._clock(), after):
            for user, preferences in page:
                if preferences.allows_speaking_first(self._clock()):
                    await self._offer(user)
            after = page[-1][0]
        return False

    async def _offer(self, user: str) -> None:
        try:
            # A socket claims the follow-up itself, once it is free to ask.
            if not await self._speak(user) and self._webhook:
                await self._push(user, self._webhook)
        except Fault as fault:
            jobs.report("Speaking first", fault)

    async def _push(self, user: str, webhook: Notifier) -> None:
        # Reserved before it is sent: if this node dies now, a message is missed, never doubled.
        if (due := await self._follow_ups.reserve(user, self._clock())) is None:
            return
        event = {"type": "follow_up", "user": user, "persona": due.persona, "text": due.text}
        if not await webhook.send(due.id, event | {"due_at": moment(due.due_at).isoformat()}):
            await self._follow_ups.give_back(user, due.id, self._clock() + RETRY_S)
