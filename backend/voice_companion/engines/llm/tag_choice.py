"""Picks a reply's emotion from the odds of the one token that follows the tag's opening."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from voice_companion.core.emotion import Emotion
from voice_companion.core.text.synonyms import NAMES

NEUTRAL_WEIGHT = 0.3
"""A small model favours the first name of the list, whatever was said."""
SHORTEST_STEM = 3


def grammar(allowed: Sequence[str]) -> str:
    return "root ::= " + " | ".join(f'" {emotion}"' for emotion in allowed)


def choose(sampled: str, odds: Sequence[Mapping[str, Any]], allowed: Sequence[str]) -> str:
    """A synonym's odds count for its emotion, and so do those of a name's first piece."""
    pooled: dict[str, float] = defaultdict(float)
    for candidate in odds:
        word = candidate["token"].strip().lower()
        stem = _named(word, allowed) if len(word.encode()) >= SHORTEST_STEM else None
        emotion = word if word in allowed else NAMES.get(word) or stem
        if emotion == Emotion.FRIENDLY and Emotion.HAPPY not in allowed:
            # It is the model's usual answer to a low mood, and it smiles.
            emotion = Emotion.GENTLE
        if emotion in allowed and emotion is not None:
            weight = NEUTRAL_WEIGHT if emotion == Emotion.NEUTRAL else 1
            pooled[emotion] += math.exp(candidate["logprob"]) * weight
    if pooled:
        return max(pooled, key=pooled.__getitem__)
    return _named(sampled.strip(), allowed) or allowed[0]


def _named(start: str, allowed: Sequence[str]) -> str | None:
    return next((emotion for emotion in allowed if emotion.startswith(start)), None)
