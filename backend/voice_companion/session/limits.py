"""How many turns a user may start, across nodes, and whether there is room to keep one."""

from voice_companion.core.commands import TurnRequest
from voice_companion.core.errors import Fault
from voice_companion.core.events import NoticeRaised
from voice_companion.core.ports.store import DuplicateRequestError
from voice_companion.session.scope import SessionScope


class TurnLimits:
    def __init__(self, scope: SessionScope) -> None:
        self._scope, self._user = scope, scope.caller.address.user
        own = scope.caller.identity.turns_per_minute
        self._most = scope.services.settings.turns_per_minute if own is None else own

    async def check_room(self, request: TurnRequest) -> None:
        """Raises `quota_exceeded`. A reminder is said all the same, and a retry is answered."""
        if request.opening or request.is_retry:
            return
        services, caller = self._scope.services, self._scope.caller
        try:
            await services.limits.storage.admit_turn(caller.identity)
        except Fault:
            # A message that is sent again may be the one that filled the quota.
            if request.id and await services.store.turn(caller.address, request.id):
                raise DuplicateRequestError from None
            raise

    def measure_room(self) -> None:
        """In the background, if it is time to."""
        storage = self._scope.services.limits.storage
        if storage.is_stale(self._scope.caller.identity):
            self._scope.tasks.create_task(storage.refresh(self._user))

    async def count_turn(self, text: str) -> None:
        """Raises `rate_limited`. After a long sitting, it suggests a break."""
        services = self._scope.services
        count, every_s = (
            await services.cluster.count_turn(self._user),
            services.settings.break_after_s,
        )
        if count.sat_s // every_s > count.sat_before_s // every_s:
            advice = services.notices.take_a_break(self._scope.caller.language_for(text))
            self._scope.outbox.send(NoticeRaised("break", advice))
        if count.turns > self._most:
            message = f"A user may start {self._most} turns a minute."
            raise Fault("rate_limited", message, retry_after_s=count.resets_in_s)

    async def allow_guess(self) -> bool:
        """Guesses share the limit with turns, but never cost a user a turn."""
        if self._scope.services.limits.storage.is_full(self._scope.caller.identity):
            return False
        return await self._scope.services.cluster.count_guess(self._user) <= self._most
