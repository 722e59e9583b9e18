"""The sentence encoder's vectors of messages, and of words, which so get weights unseen."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from voice_companion.core.language import HAN, simplified
from voice_companion.core.spelling import tokens
from voice_companion.engines.embeddings import shared_embedder

COMMON_PAIR = 5
CHINESE = re.compile(f"[{HAN}]{{1,4}}")


def words_of(texts, pieces):
    """As grams: the texts' words and common pairs of characters, and the encoder's Chinese."""
    words, pairs = set(), Counter()
    for text in texts:
        words.update(found := tokens(text))
        pairs.update(map("".join, pairwise(found)))
    chinese = {simplified(piece) for piece in pieces if len(piece) > 1}
    chinese |= {pair for pair, count in pairs.items() if count >= COMMON_PAIR} | words
    spelled = {word for word in words if word.isascii() and word.isalpha() and len(word) < 18}
    return sorted(spelled | {" ".join(word) for word in chinese if CHINESE.fullmatch(word)})


def meanings(texts, cache):
    """By gram."""
    words = words_of(texts, shared_embedder().pieces._ids)
    return _vectors(words, cache, lambda word: word.replace(" ", ""))


def sentence_vectors(texts, cache):
    return _vectors(sorted(set(texts)), cache.with_suffix(".sentences.npz"), str)


def _vectors(words, cache, spelled):
    """Encoding takes minutes, so the vectors are kept in the file `cache`."""
    known = {}
    if cache.exists():
        with np.load(cache) as kept:
            known = dict(zip(kept["words"].tolist(), kept["vectors"], strict=True))
    encoder = shared_embedder()
    if new := [word for word in words if word not in known]:
        known |= {word: encoder.embed(spelled(word)).astype(np.float16) for word in new}
        np.savez(cache, words=list(known), vectors=list(known.values()))
    return {word: known[word] for word in words}
