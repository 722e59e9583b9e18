"""Which microphones a node hears, when it cannot hear them all and still be quick with turns."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from voice_companion.core.allowances import Allowances, Rate
from voice_companion.core.errors import Fault

# Shares of the event loop's time.
TOO_BUSY, BUSY_ENOUGH, WORTH_SAVING = 0.85, 0.6, 0.1
TOO_LATE_S, FAR_TOO_LATE_S = 0.05, 0.25
STRAINED_TICKS = 3
LEAST_EXCESS, STARVED_EXCESS = 0.25, 0.6
"""The share of microphones that is turned away at one time."""
SETTLE_S = 3
"""A starved loop stays late while it closes sockets and reads what had piled up."""
ALWAYS_HEARD = 16
FRAME_COST_S = 40e-6
"""About what it takes to receive a frame, which happens where it cannot be timed."""
KEPT_OF_COST = 0.8
IN_USE_S = 1
SPOKE_LATELY_S = 30
OWN_MICROPHONES = 2
"""A user who has more in use is not one person talking."""
AWAY_S = (5, 15)
MAX_IGNORED = 64
"""Even audio that is dropped has to be received, so any further ones are disconnected."""
CATCHING_UP = Rate(0.3, 1.2)
"""The loop's time for audio that came faster than real time."""
USERS_BACKLOG_S, OWN_BACKLOG_S = 180, 5
"""Audio that waits to be heard: on all of a user's microphones, and on each in any case."""


class Listener:
    """One microphone's place at its node."""

    def __init__(
        self,
        user: str,
        own: set["Listener"],
        catching_up: Allowances,
        dismiss: Callable[[Fault], None],
    ) -> None:
        """`own` are all of the user's."""
        self.user, self.dismiss, self._own = user, dismiss, own
        self.backlog_s = 0.0
        self.in_utterance = self.is_hushed = False
        self.sent_at = self.spoke_at = self.away_until = -math.inf
        self.spent_s = 0.0
        """Since the last review."""
        self.cost = 0.0
        """Its share of the loop over the last few reviews."""
        self.is_told = True
        self._catching_up = catching_up
        self._unpaid_s = 0.0

    def admits_frame(self) -> bool:
        """Raises `overloaded` for the first frame that is not heard."""
        self.sent_at = now = time.monotonic()
        if now >= self.away_until:
            self.spent_s += FRAME_COST_S
            return True
        if self.is_told:
            return False
        self.is_told = True
        raise _overloaded(self.away_until - now)

    def turn_away(self, now: float, *, disconnects: bool) -> None:
        # Spread out, so that they don't all come back at once.
        away_s = random.uniform(*AWAY_S)
        self.away_until, self.is_told = now + away_s, disconnects
        if disconnects:
            self.dismiss(_overloaded(away_s))

    def has_room(self) -> bool:
        if self.backlog_s < OWN_BACKLOG_S:
            return True
        return sum(one.backlog_s for one in self._own) < USERS_BACKLOG_S

    @contextmanager
    def working(self) -> Iterator[None]:
        """Around work on the loop, with no `await` in it."""
        began = time.thread_time()
        yield
        took_s = time.thread_time() - began
        self.spent_s += took_s
        self._unpaid_s += took_s

    def caught_up(self) -> None:
        self._unpaid_s = 0

    async def give_way(self) -> None:
        """Between the pieces of a backlog."""
        took_s, self._unpaid_s = self._unpaid_s, 0
        await asyncio.sleep(self._catching_up.borrow("", took_s, CATCHING_UP, time.monotonic()))


class Microphones:
    def __init__(self) -> None:
        self._by_user: dict[str, set[Listener]] = {}
        self._catching_up = Allowances()
        self._strained = 0
        self._settles_at = -math.inf

    def open(self, user: str, dismiss: Callable[[Fault], None]) -> Listener:
        """`dismiss` must end the session."""
        own = self._by_user.setdefault(user, set())
        own.add(listener := Listener(user, own, self._catching_up, dismiss))
        return listener

    def close(self, listener: Listener) -> None:
        (own := self._by_user[listener.user]).remove(listener)
        if not own:
            del self._by_user[listener.user]

    def review(self, passed_s: float, busy: float, lag_s: float) -> None:
        """`busy` is the share of `passed_s` in which the loop was working."""
        now, listeners = time.monotonic(), [one for own in self._by_user.values() for one in own]
        in_use = [one for one in listeners if now - one.sent_at < IN_USE_S + passed_s]
        heard = [one for one in in_use if one.away_until <= now]
        hearing = sum(one.spent_s for one in heard) / passed_s
        judging = sum(one.spent_s for one in heard if not one.is_hushed) / passed_s
        for one in listeners:
            one.cost += (one.spent_s / passed_s - one.cost) * (1 - KEPT_OF_COST)
            one.spent_s = 0
        # A loop that is late without being busy shares its core, and has only what it used.
        is_starved = lag_s > FAR_TOO_LATE_S and hearing > WORTH_SAVING * busy
        # Quiet rooms are what the node is there for, so they go only if it is starved.
        is_crowded = judging > WORTH_SAVING and (busy > TOO_BUSY or lag_s > TOO_LATE_S)
        is_strained = (is_starved or is_crowded) and now >= self._settles_at
        self._strained = self._strained + 1 + is_starved if is_strained else 0
        if self._strained < STRAINED_TICKS:
            return
        self._strained, self._settles_at = 0, now + SETTLE_S * is_starved
        room = 0 if is_starved else MAX_IGNORED - (len(in_use) - len(heard))
        for at, one in enumerate(_in_excess(heard, busy, now, is_starved=is_starved)):
            one.turn_away(now, disconnects=at >= room)


def _in_excess(
    heard: list[Listener], busy: float, now: float, *, is_starved: bool
) -> list[Listener]:
    least = STARVED_EXCESS if is_starved else LEAST_EXCESS
    excess = max(least, 1 - BUSY_ENOUGH / max(busy, BUSY_ENOUGH))
    may_go = heard if is_starved else [one for one in heard if not one.is_hushed]
    count = min(math.ceil(len(may_go) * excess), len(heard) - _always_heard(heard))
    return _least_missed(may_go, now)[: max(0, count)]


def _always_heard(heard: list[Listener]) -> int:
    counts = Counter(one.user for one in heard).values()
    return min(ALWAYS_HEARD, sum(min(count, OWN_MICROPHONES) for count in counts))


def _least_missed(heard: list[Listener], now: float) -> list[Listener]:
    """Noise goes before talk, and within each, what costs most."""
    counts = Counter(one.user for one in heard)

    def worth(one: Listener) -> tuple[bool, float]:
        talks = one.in_utterance or now - one.spoke_at < SPOKE_LATELY_S
        return talks and counts[one.user] <= OWN_MICROPHONES, -one.cost * counts[one.user]

    return sorted(heard, key=worth)


def _overloaded(away_s: float) -> Fault:
    message = "The server has more microphones than it can hear, and is not listening to this one."
    return Fault("overloaded", message, retry_after_s=away_s)
