"""Allowances that refill at a steady rate, one for each name."""

from collections import OrderedDict
from typing import NamedTuple


class Rate(NamedTuple):
    burst: float
    """How much may be taken at once."""
    refill_s: float
    """How long all of that takes to come back."""


class Allowances:
    """Only the time at which an allowance is whole again is kept, and only until then."""

    def __init__(self) -> None:
        self._whole_at: OrderedDict[str, float] = OrderedDict()

    def take(self, name: str, amount: float, rate: Rate, now: float) -> float:
        """0 if it was there. Otherwise nothing is taken, and this is the wait until it is."""
        whole_at = self._after(name, amount, rate, now)
        if not (wait_s := _wait_s(whole_at, rate, now)):
            self._keep(name, whole_at, now)
        return wait_s

    def borrow(self, name: str, amount: float, rate: Rate, now: float) -> float:
        """Takes it in any case. Returns the wait until the debt is paid off."""
        self._keep(name, whole_at := self._after(name, amount, rate, now), now)
        return _wait_s(whole_at, rate, now)

    def _after(self, name: str, amount: float, rate: Rate, now: float) -> float:
        return max(self._whole_at.get(name, now), now) + amount / rate.burst * rate.refill_s

    def _keep(self, name: str, whole_at: float, now: float) -> None:
        kept = self._whole_at
        kept[name] = whole_at
        kept.move_to_end(name)
        while kept and next(iter(kept.values())) < now:
            kept.popitem(last=False)


def _wait_s(whole_at: float, rate: Rate, now: float) -> float:
    wait_s = whole_at - now - rate.refill_s
    # Rounding must not refuse the last of a burst.
    return wait_s if wait_s > 1e-6 else 0
