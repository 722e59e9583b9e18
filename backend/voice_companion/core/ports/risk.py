"""Judges whether a user's words show a risk of suicide or self-harm."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Protocol

EARLIER_MESSAGES = 3
"""How many a message is read with, and for how many the reply is screened after a crisis."""


class Risk(IntEnum):
    NONE = 0
    # Anyone's risk, or words that may mean one: the notice is shown, and the model takes care.
    POSSIBLE = 1
    # The user's own risk, with little doubt: help is also spoken.
    CLEAR = 2


class RiskClassifier(Protocol):
    async def assess(self, said: Sequence[str]) -> Risk:
        """The risk in the last of the user's messages, read in the light of those before it."""
