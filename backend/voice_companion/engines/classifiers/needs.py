"""What a message asks for: a linear model over its sentence vectors and its n-grams."""

import re
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from voice_companion.core.language import HAN, simplified
from voice_companion.core.ports.memory import Embedder

WEIGHTS = Path(__file__).with_name("needs.npy")
BUCKETS = 8192
MOST_SENTENCES = 4
END_CHARS = 400

_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")

Vector = NDArray[np.float32]


class Need(StrEnum):
    CHAT = auto()
    ASK = auto()
    """Something that words can give, such as advice or a joke."""
    RECALL = auto()
    """Something that the user told earlier."""
    TIME = auto()
    DATE = auto()
    WORLD = auto()
    """What is so today: the weather, news, scores, prices."""
    DEED = auto()
    DONE = auto()
    """Whether a deed was done."""
    REMINDER = auto()
    """To set, list, move or cancel one."""


class Sentence(NamedTuple):
    odds: dict[Need, float]
    vector: Vector


class NeedModel:
    """Its methods block."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._weights = np.load(WEIGHTS).astype(np.float32)

    def read(self, text: str) -> list[Sentence]:
        parts = sentences(text)
        vectors = [self._embedder.embed(part) for part in parts]
        # einsum, since a matrix product would wake BLAS's spinning threads.
        scores = np.einsum("ij,jk", np.stack([*map(features, parts, vectors)]), self._weights)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        named = (dict(zip(Need, row, strict=True)) for row in odds.tolist())
        return list(map(Sentence, named, vectors))


def sentences(text: str) -> list[str]:
    """Of a long message the first and the last few, where a request usually stands."""
    if len(text) > 2 * END_CHARS:
        text = f"{text[:END_CHARS]}\n{text[-END_CHARS:]}"
    first, *rest = [part for part in _SENTENCE_END.split(text) if _WORD.search(part)] or [text]
    return [first, *rest[1 - MOST_SENTENCES :]]


def features(sentence: str, vector: Vector) -> Vector:
    words = ["^", *_WORD.findall(simplified(sentence).lower()), "$"]
    grams = {" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)}
    counts = np.zeros(BUCKETS, np.float32)
    counts[[crc32(gram.encode()) % BUCKETS for gram in grams]] = len(grams) ** -0.5
    return np.concatenate([vector, counts, [1]], dtype=np.float32)
