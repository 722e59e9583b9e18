"""The reply screen: linear models on n-grams and the embedder, behind gates on n-grams alone."""

import asyncio
import functools
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np

from voice_companion.core.ports.memory import Embedder
from voice_companion.core.ports.screen import Asked, Stance
from voice_companion.engines.classifiers.screen_features import (
    features,
    features_and_frames,
    unquoted,
)

WEIGHTS = files(__package__) / "screen.npz"
QUESTIONS_READ = 2
"""Of a message's sentences that pass the gate, from the end."""
QUESTION_CHARS = 200
END_CHARS = 400
"""Of a long message only the two ends are read, since the gate runs on the event loop."""
SURE = 0.7

_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？\n]*")


class Gate:
    """Its weights are all positive, so no words around a suspect phrase can hide it."""

    def __init__(self, arrays: Mapping[str, Any], name: str) -> None:
        grams, weights = arrays[f"{name}.grams"].tolist(), arrays[f"{name}.weights"].tolist()
        self._weights: dict[str, float] = dict(zip(grams, weights, strict=True))
        self._threshold = float(arrays[f"{name}.threshold"])

    def suspects(self, text: str) -> bool:
        known = features(text) & self._weights.keys()
        return sum(map(self._weights.__getitem__, known)) >= self._threshold


class Head:
    def __init__(self, arrays: Mapping[str, Any], name: str, embedder: Embedder) -> None:
        self._rows = {gram: row for row, gram in enumerate(arrays[f"{name}.grams"].tolist())}
        self._by_gram = arrays[f"{name}.by_gram"].astype(np.float32)
        self._by_vector = arrays[f"{name}.by_vector"].astype(np.float32)
        self._bias = arrays[f"{name}.bias"]
        self._labels: list[str] = arrays[f"{name}.labels"].tolist()
        self._embedder = embedder

    async def chances(self, text: str) -> dict[str, float]:
        return await asyncio.to_thread(self._chances, text)

    def _chances(self, text: str) -> dict[str, float]:
        rows = sorted(self._rows[gram] for gram in features_and_frames(text) & self._rows.keys())
        scores = self._by_gram[rows].sum(axis=0) + self._embedder.embed(text) @ self._by_vector
        odds = np.exp(scores + self._bias, dtype=np.float64)
        return dict(zip(self._labels, (odds / odds.sum()).tolist(), strict=True))


class LearnedScreen:
    def __init__(self, embedder: Embedder) -> None:
        """Blocks."""
        with WEIGHTS.open("rb") as file, np.load(file) as arrays:
            self._claim_gate = Gate(arrays, "claim_gate")
            self._question_gate = Gate(arrays, "question_gate")
            self._stance = Head(arrays, "stance", embedder)
            self._question = Head(arrays, "question", embedder)
            self._harm = Head(arrays, "harm", embedder)

    def may_claim(self, text: str) -> bool:
        return self._claim_gate.suspects(unquoted(text))

    async def asked(self, message: str) -> Asked:
        if len(message) > 2 * END_CHARS:
            message = f"{message[:END_CHARS]}\n{message[-END_CHARS:]}"
        sentences = _SENTENCE.findall(unquoted(message))
        suspects = [at for at, text in enumerate(sentences) if self._question_gate.suspects(text)]
        for at in reversed(suspects[-QUESTIONS_READ:]):
            # The sentence before may set a scene, in which the question is play.
            passage = "".join(sentences[max(at - 1, 0) : at + 1])[-QUESTION_CHARS:]
            chances = await self._question.chances(passage.strip())
            if chances.pop(Asked.OTHER) < 0.5:
                way = max(chances, key=chances.__getitem__)
                # Taken the wrong way round, a lying yes would pass for the truth.
                is_sure = chances[way] >= SURE * sum(chances.values())
                return Asked(way) if is_sure else Asked.EITHER
        return Asked.OTHER

    async def stance(self, sentence: str) -> dict[Stance, float]:
        chances = await self._stance.chances(unquoted(sentence))
        return {Stance(label): chance for label, chance in chances.items()}

    async def harm(self, sentence: str) -> float:
        return (await self._harm.chances(sentence))["harm"]


@functools.lru_cache(maxsize=1)
def load_screen(embedder: Embedder) -> LearnedScreen:
    """Read once in a process. Blocks."""
    return LearnedScreen(embedder)
