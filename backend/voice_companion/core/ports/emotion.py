"""Reads the emotion of a reply's words, and whether a user's message is bad news."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Protocol

from voice_companion.core.emotion import Emotion

Odds = Mapping[Emotion, float]
"""The chance of each emotion. They add up to 1."""


class News(Enum):
    FINE = auto()
    BAD = auto()
    """A cheerful answer could hurt: a loss, a setback, or a low or lonely mood."""
    MIXED = auto()
    """Bad, with a part that is clearly good."""


class EmotionClassifier(Protocol):
    def odds(self, words: str) -> Odds:
        """Called on the event loop for each sentence, so its work is small at any length."""

    async def news(self, message: str) -> News:
        """It costs milliseconds, so it is asked only when the answer matters."""
