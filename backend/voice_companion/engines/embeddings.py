"""Sentence vectors in about fifty languages, from a local model."""

import asyncio
import functools
import math
import threading
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from voice_companion.engines import hub

REPO = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 128
MAX_CHARS = 1000
START, END, UNKNOWN = 0, 2, 3
LONGEST_PIECE = 16
UNKNOWN_SCORE = -30.0

_LOADING = threading.Lock()


class Pieces:
    """The model's unigram tokenizer.

    `tokenizers` normalises and splits. Its trie of the 250,000 pieces would take more memory than
    the whole model, so the pieces are matched from a dict.
    """

    def __init__(self, folder: Path) -> None:
        self._splitter = Tokenizer.from_file(str(folder / "splitter.json"))
        pieces = (folder / "pieces.txt").read_bytes().decode().split("\n")
        self._ids = {piece: number for number, piece in enumerate(pieces) if number > UNKNOWN}
        self._scores = memoryview(np.load(folder / "scores.npy"))

    def encode(self, text: str) -> list[int]:
        text = self._splitter.normalizer.normalize_str(text[:MAX_CHARS])
        words = self._splitter.pre_tokenizer.pre_tokenize_str(text)
        ids = [number for word, _ in words for number in self._likeliest(word)]
        return [START, *ids[: MAX_TOKENS - 2], END]

    def _likeliest(self, word: str) -> list[int]:
        best = [(0.0, 0, UNKNOWN)]
        for end in range(1, len(word) + 1):
            choice = (best[-1][0] + UNKNOWN_SCORE, end - 1, UNKNOWN)
            for start in range(max(0, end - LONGEST_PIECE), end):
                number = self._ids.get(word[start:end])
                score = -math.inf if number is None else best[start][0] + self._scores[number]
                if number is not None and score > choice[0]:
                    choice = (score, start, number)
            best.append(choice)
        ids: list[int] = []
        end = len(word)
        while end:
            _, end, number = best[end]
            if number != UNKNOWN or ids[-1:] != [UNKNOWN]:
                ids.append(number)
        return ids[::-1]


class Layers:
    """Some of the encoder's layers, run on the caller's thread."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            path, options, providers=["CPUExecutionProvider"]
        )

    def run(self, tokens: NDArray[np.float32]) -> NDArray[np.float32]:
        [states] = self._session.run(None, {"tokens": tokens[None]})
        return np.asarray(states[0], np.float32)

    def pooled(self, tokens: NDArray[np.float32]) -> NDArray[np.float32]:
        """The mean of the tokens, at unit length."""
        mean = self.run(tokens).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)


class LocalEmbedder:
    def __init__(self, folder: Path) -> None:
        self.pieces = Pieces(folder)
        # Mapped, so that only the rows of the languages in use take memory.
        self._words = np.load(folder / "words.npy", mmap_mode="r")
        self._scales = np.load(folder / "scales.npy")
        self._trunk, self.top = Layers(folder / "trunk.onnx"), Layers(folder / "top.onnx")

    def embed(self, text: str) -> NDArray[np.float32]:
        return self.top.pooled(self.states(text))

    def states(self, text: str) -> NDArray[np.float32]:
        """What the trunk makes of each token."""
        ids = self.pieces.encode(text)
        return self._trunk.run(self._words[ids] * self._scales[ids, None])


async def load_embedder() -> LocalEmbedder:
    """The one copy in this process. Downloads and converts the model the first time."""
    return await asyncio.to_thread(shared_embedder)


def shared_embedder() -> LocalEmbedder:
    """The same, for a caller that may block."""
    with _LOADING:
        return _shared()


@functools.cache
def _shared() -> LocalEmbedder:
    return LocalEmbedder(hub.built("multilingual-minilm-l12-int8-v2", _build))


def _build(target: Path) -> None:
    from voice_companion.engines.embeddings_build import convert

    names = ("config.json", "tokenizer.json", "model.safetensors")
    config, tokenizer, weights = (hub.download(REPO, name) for name in names)
    convert(config, tokenizer, weights, target)
