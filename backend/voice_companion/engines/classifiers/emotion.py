"""Reads emotion and bad news with linear models over a text's grams.

Bad news is also read from the sentence encoder's vector, since it is seldom in any one word.
"""

import asyncio
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voice_companion.core.emotion import GROUPS, Emotion
from voice_companion.core.mood import likeliest
from voice_companion.core.ports.emotion import News, Odds
from voice_companion.core.ports.memory import Embedder
from voice_companion.engines.classifiers import emotion_features as features

WEIGHTS = Path(__file__).with_name("emotion.npz")
EMOTIONS = [emotion for group in GROUPS.values() for emotion in group]
GROUP, WITHIN, NEWS = slice(0, 6), slice(6, 20), slice(20, 23)
"""The columns: the group of emotions, the emotion within its group, and the kind of news."""

LIKELY_BAD, CLEARLY_BAD, CLEARLY_GOOD = 0.25, 0.8, 0.6
"""A smile at bad news is the worse mistake, so the first is below even odds."""
READ_CHARS = 400
"""Of a reply its start, and of a message half from each end."""
MOST_PARTS = 4
GRAMS_SHARE, VECTOR_SHARE = 0.4, 0.7

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_CLAUSE_END = re.compile(r"[.!?,;。！？，；\n]|\b(?:but|and)\b", re.IGNORECASE)
_SIZES = [len(group) for group in GROUPS.values()]
_STARTS = np.cumsum([0, *_SIZES[:-1]])

Scores = NDArray[np.float64]


class NewsOdds(NamedTuple):
    bad: float
    good: float
    plain: float


class LearnedEmotion:
    def __init__(
        self, weights: Mapping[str, NDArray[Any]], encoder: Embedder | None = None
    ) -> None:
        self._encoder = encoder
        self._by_vector = weights["by_vector"]
        """A row for each dimension, then the bias."""
        self._keys, self._rows = weights["keys"], weights["rows"]
        self._scales, self._bias = weights["scales"], weights["bias"]

    def odds(self, words: str) -> Odds:
        scores = self._scores(words[:READ_CHARS])
        within = np.exp(scores[WITHIN])
        shares = _softmax(scores[GROUP]) / np.add.reduceat(within, _STARTS)
        return dict(zip(EMOTIONS, (within * np.repeat(shares, _SIZES)).tolist(), strict=True))

    async def news(self, message: str) -> News:
        return await asyncio.to_thread(self.judge, message)

    def judge(self, message: str) -> News:
        """One sentence of bad news is enough, whatever other talk surrounds it. Blocks."""
        if not message.strip():
            return News.FINE
        if len(message) > READ_CHARS:
            message = f"{message[: READ_CHARS // 2]}\n{message[-READ_CHARS // 2 :]}"
        whole = self._chances(message)
        if whole.bad < max(LIKELY_BAD, whole.good / 2) and not any(
            self._chances(part).bad >= CLEARLY_BAD for part in _parts(_SENTENCE_END, message)
        ):
            return News.FINE
        good = (self._chances(part).good for part in _parts(_CLAUSE_END, message))
        return News.MIXED if any(chance >= CLEARLY_GOOD for chance in good) else News.BAD

    def _chances(self, text: str) -> NewsOdds:
        scores = self._scores(text)[NEWS]
        if self._encoder:
            # einsum, since a matrix product would wake BLAS's spinning threads.
            by_vector = np.einsum("i,ij", np.append(self._encoder.embed(text), 1), self._by_vector)
            scores = GRAMS_SHARE * scores + VECTOR_SHARE * by_vector
        return NewsOdds(*_softmax(scores).tolist())

    def _scores(self, text: str) -> Scores:
        keys = features.keys(features.grams(text))
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        total = self._rows[places[self._keys[places] == keys]].sum(axis=0)
        return np.asarray(total * self._scales * features.share(len(keys)) + self._bias)


async def open_classifier(*, encodes: bool) -> LearnedEmotion:
    return await asyncio.to_thread(load_classifier, encodes=encodes)


def load_classifier(*, encodes: bool = False) -> LearnedEmotion:
    """Unless it `encodes`, it loads no other model, and misses more bad news. Blocks."""
    if not encodes:
        return LearnedEmotion(_weights())
    from voice_companion.engines.embeddings import shared_embedder

    return LearnedEmotion(_weights(), shared_embedder())


def infer(text: str) -> Emotion | None:
    """The emotion of a character's words, or None if they show none."""
    emotion = likeliest(load_classifier().odds(text))
    return None if emotion is Emotion.NEUTRAL else emotion


def is_bad_news(text: str) -> bool:
    """Whether a cheerful answer to a user's message could hurt. It loads the sentence encoder."""
    return load_classifier(encodes=True).judge(text) is not News.FINE


@functools.cache
def _weights() -> dict[str, NDArray[Any]]:
    with np.load(WEIGHTS) as weights:
        return dict(weights)


def _parts(ends: re.Pattern[str], text: str) -> list[str]:
    """None of a text that is all one part."""
    parts = [part for part in ends.split(text) if part.strip()]
    return parts[:1] + parts[1:][1 - MOST_PARTS :] if len(parts) > 1 else []


def _softmax(scores: Scores) -> Scores:
    raised = np.exp(scores - scores.max())
    return np.asarray(raised / raised.sum())
