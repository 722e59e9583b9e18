"""How much a user may keep. The store is measured, so every node finds the same figure."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from voice_companion.core.errors import Fault
from voice_companion.core.identity import Identity
from voice_companion.core.ports.store import MeasureStorage
from voice_companion.priority import SlowLane

TURN_BYTES = 64 << 10
"""What a turn is taken to add until the store is next measured. Few add a tenth of it."""
FRESH_S = 300
KNOWN_USERS = 10_000


@dataclass(slots=True)
class _Usage:
    measured: int | None = None
    began_at: float = 0
    """Of that measurement."""
    since: int = 0
    """What may have been added on this node."""
    measuring: asyncio.Lock = field(default_factory=asyncio.Lock)


class StorageQuota:
    """Measuring reads all that a user has, so a turn waits for it only close to the quota."""

    def __init__(self, measure: MeasureStorage, usual_mb: int | None, lane: SlowLane) -> None:
        self._measure_store, self._usual_mb, self._lane = measure, usual_mb, lane
        self._known: OrderedDict[str, _Usage] = OrderedDict()

    def of(self, caller: Identity) -> int | None:
        """In bytes."""
        return mb << 20 if (mb := caller.storage_mb or self._usual_mb) else None

    def is_full(self, caller: Identity) -> bool:
        """As last measured."""
        quota, usage = self.of(caller), self._known.get(caller.user)
        return bool(quota and usage and (usage.measured or 0) >= quota)

    async def room(self, caller: Identity) -> int | None:
        """The bytes that are left, if there is a quota. Raises `quota_exceeded`."""
        if (quota := self.of(caller)) is None:
            return None
        usage = self._usage(caller.user)
        if (left := quota - await self._measure(caller.user, usage, time.monotonic())) <= 0:
            raise _full(quota)
        return left

    async def admit_upload(self, caller: Identity, read: Callable[[], Awaitable[bytes]]) -> bytes:
        """For what has a size limit of its own, by which it may pass the quota once."""
        body = await read()
        await self.room(caller)
        self.added(caller.user, len(body))
        return body

    def added(self, user: str, size: int) -> None:
        if usage := self._known.get(user):
            usage.since += size

    async def admit_turn(self, caller: Identity) -> None:
        """Raises `quota_exceeded`."""
        if (quota := self.of(caller)) is None:
            return
        usage = self._usage(caller.user)
        if usage.measured is None or usage.measured + usage.since >= quota:
            # A figure that was begun before a deletion would refuse the user who has made room.
            after = 0 if usage.measured is None else time.monotonic()
            # Someone who keeps trying at the quota must not keep a reader busy.
            with self._lane.working_for(caller.user) if self.is_full(caller) else nullcontext():
                if await self._measure(caller.user, usage, after) >= quota:
                    raise _full(quota)
        usage.since += TURN_BYTES

    def is_stale(self, caller: Identity) -> bool:
        if (quota := self.of(caller)) is None:
            return False
        usage = self._usage(caller.user)
        if usage.measured is None or time.monotonic() - usage.began_at > FRESH_S:
            return True
        # Other nodes may be filling the same room.
        return usage.since > max(0, quota - usage.measured) / 4

    async def refresh(self, user: str) -> None:
        """Between turns, so that the next one has a figure. Never raises."""
        usage = self._usage(user)
        # The first turn waits for the first figure.
        lane = nullcontext() if usage.measured is None else self._lane.working_for(user)
        with suppress(Fault), lane:
            if not usage.measuring.locked():
                await self._measure(user, usage, time.monotonic())

    def _usage(self, user: str) -> _Usage:
        usage = self._known[user] = self._known.get(user) or _Usage()
        self._known.move_to_end(user)
        if len(self._known) > KNOWN_USERS:
            self._known.popitem(last=False)
        return usage

    async def _measure(self, user: str, usage: _Usage, after: float) -> int:
        """Those who wait together share a measurement that began after that time."""
        async with usage.measuring:
            if usage.measured is None or usage.began_at < after:
                began_at, covered = time.monotonic(), usage.since
                usage.measured = await self._measure_store(user)
                usage.began_at, usage.since = began_at, usage.since - covered
            return usage.measured


def _full(quota: int) -> Fault:
    message = f"A user may keep {quota >> 20} MB. Delete some conversations to make room."
    return Fault("quota_exceeded", message)
