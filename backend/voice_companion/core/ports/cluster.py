"""The port of what nodes share, beside the store. Calls have a deadline and fail with a `Fault`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from voice_companion.core.allowances import Rate
from voice_companion.core.ports.store import Address

WINDOW_S = 60
SITTING_GAP_S = 900
"""A pause this long between turns ends a user's sitting."""

Signal = Literal["taken_over", "greet", "remind", "cue"]


class Seat(NamedTuple):
    """One connection."""

    node: str
    number: int


@dataclass(frozen=True, slots=True)
class TurnCount:
    turns: int
    """In the user's current minute, this one included."""
    resets_in_s: float
    sat_before_s: float
    """How long the user's sitting had lasted at their previous turn."""
    sat_s: float


class Cluster(Protocol):
    node: str

    async def claim(self, address: Address, seat: Seat, limit: int | None) -> Seat | None:
        """Give the conversation to `seat`, and name the live seat that had it.

        Raises `too_many_connections` if the user holds `limit` other conversations.
        """

    async def release(self, address: Address, seat: Seat) -> None:
        """Never raises."""

    async def seats(self, user: str) -> list[Seat]: ...

    async def signal(self, seat: Seat, signal: Signal) -> None: ...

    async def alive(self, node: str) -> bool: ...

    async def count_turn(self, user: str) -> TurnCount: ...

    async def count_guess(self, user: str) -> int:
        """The user's turns and guesses in the last minute, this one included."""

    async def take(self, user: str, kind: str, amount: int, rate: Rate) -> float:
        """From the user's allowance of that kind: 0, or else the wait until there is enough."""

    async def take_place(self, user: str, limit: int) -> int | None:
        """A number for one more of the user's requests under way. None at the limit."""

    async def leave_place(self, user: str, place: int) -> None:
        """Never raises."""

    async def run(self, deliver: Callable[[Seat, Signal], None]) -> None:
        """Hand over this node's signals until cancelled."""

    async def aclose(self) -> None: ...
