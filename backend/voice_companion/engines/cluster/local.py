"""A cluster of one process."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from voice_companion.core.allowances import Allowances, Rate
from voice_companion.core.errors import too_many_connections
from voice_companion.core.ports.cluster import SITTING_GAP_S, WINDOW_S, Seat, Signal, TurnCount
from voice_companion.core.ports.store import Address


@dataclass(slots=True)
class _Sitting:
    began: float
    last_turn: float
    window: float
    turns: int = 0


class LocalCluster:
    def __init__(self, node: str) -> None:
        self.node = node
        self._seats: dict[str, dict[str, Seat]] = {}
        self._sittings: OrderedDict[str, _Sitting] = OrderedDict()
        self._guesses: OrderedDict[str, tuple[float, int]] = OrderedDict()
        self._allowances: defaultdict[str, Allowances] = defaultdict(Allowances)
        self._under_way: dict[str, int] = {}
        self._deliver: Callable[[Seat, Signal], None] | None = None

    async def claim(self, address: Address, seat: Seat, limit: int | None) -> Seat | None:
        held = self._seats.setdefault(address.user, {})
        before = held.get(address.conversation)
        if before is None and limit is not None and len(held) >= limit:
            raise too_many_connections(limit)
        held[address.conversation] = seat
        return before

    async def release(self, address: Address, seat: Seat) -> None:
        held = self._seats.get(address.user, {})
        if held.get(address.conversation) == seat:
            del held[address.conversation]
            if not held:
                del self._seats[address.user]

    async def seats(self, user: str) -> list[Seat]:
        return list(self._seats.get(user, {}).values())

    async def signal(self, seat: Seat, signal: Signal) -> None:
        if self._deliver:
            self._deliver(seat, signal)

    async def alive(self, node: str) -> bool:
        return node == self.node

    async def count_turn(self, user: str) -> TurnCount:
        now, sittings = time.monotonic(), self._sittings
        while sittings and now - next(iter(sittings.values())).last_turn > SITTING_GAP_S:
            sittings.popitem(last=False)
        sitting = sittings.setdefault(user, _Sitting(now, now, now))
        sittings.move_to_end(user)
        if now - sitting.window >= WINDOW_S:
            sitting.window, sitting.turns = now, 0
        sitting.turns += 1
        before, sitting.last_turn = sitting.last_turn, now
        resets_in_s = sitting.window + WINDOW_S - now
        return TurnCount(sitting.turns, resets_in_s, before - sitting.began, now - sitting.began)

    async def count_guess(self, user: str) -> int:
        now, guesses, sitting = time.monotonic(), self._guesses, self._sittings.get(user)
        while guesses and now - next(iter(guesses.values()))[0] >= WINDOW_S:
            guesses.popitem(last=False)
        window, count = guesses.get(user, (now, 0))
        guesses[user] = window, count + 1
        return count + 1 + (sitting.turns if sitting and now - sitting.window < WINDOW_S else 0)

    async def take(self, user: str, kind: str, amount: int, rate: Rate) -> float:
        return self._allowances[kind].take(user, amount, rate, time.monotonic())

    async def take_place(self, user: str, limit: int) -> int | None:
        if (count := self._under_way.get(user, 0)) >= limit:
            return None
        self._under_way[user] = count + 1
        return count

    async def leave_place(self, user: str, place: int) -> None:
        if left := self._under_way.pop(user) - 1:
            self._under_way[user] = left

    async def run(self, deliver: Callable[[Seat, Signal], None]) -> None:
        self._deliver = deliver
        await asyncio.Future()

    async def aclose(self) -> None:
        self._deliver = None
