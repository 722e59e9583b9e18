"""What the emotion model sees of a text. Training and serving share it."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from voice_companion.core.spelling import tokens

DENIED = "¬"
"""Marks the copy of a word that stands soon after a negation."""
NEGATION_REACH = 4
STEM_CHARS = 5
LONGEST_RUN = 3
IDIOM_CHARS = 4

_NEGATIONS = frozenset(("not", "no", "never", "nothing", "without", "hardly", "不", "没", "别"))
_CLAUSE_ENDS = frozenset((*".,;!?", "but", "但"))


def grams(text: str) -> set[str]:
    """Runs of words, or of Chinese characters; stems; and the words that are denied."""
    words = ["^", *tokens(text), "$"]
    found: set[str] = set()
    denied_until = 0
    for at, word in enumerate(words):
        is_spelled = word.isascii()
        for end in range(at + 1, at + 1 + (LONGEST_RUN if is_spelled else IDIOM_CHARS)):
            found.add(" ".join(words[at:end]))
        if len(word) >= STEM_CHARS:
            found.add(f"{word[:STEM_CHARS]}-")
        if word in _CLAUSE_ENDS:
            denied_until = 0
        elif at < denied_until:
            found.add(DENIED + (word if is_spelled else " ".join(words[at : at + 2])))
        if word in _NEGATIONS:
            denied_until = at + 1 + NEGATION_REACH
    return found - {"^", "$"}


def keys(found: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([crc32(gram.encode()) for gram in found], np.uint32)


def share(count: int) -> float:
    """What each of a text's grams counts for."""
    return float((count + 8) ** -0.5)
