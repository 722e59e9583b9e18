"""Which hits of a person's search are worth showing.

The embedder puts all texts that say little close together: "qwerty" is nearer to "ok" than "pet"
is to "my cat". So what a query shares with gibberish is taken out of it first.
"""

import random
import string
from collections.abc import Callable

import numpy as np

from voice_companion.core.memory.index import Floats
from voice_companion.core.memory.ranking import Hit
from voice_companion.core.memory.selection import COVERAGE_ALONE

LEAST_COSINE = 0.23
DIRECTIONS = 4
_HAN = "".join(map(chr, range(0x4E00, 0x9FA6)))


def gibberish(count: int, seed: int) -> list[str]:
    """A quarter of it is in Chinese characters."""
    dice = random.Random(seed)
    return [
        "".join(dice.choices(string.ascii_lowercase, k=dice.randint(4, 10)))
        if at % 4
        else "".join(dice.choices(_HAN, k=3))
        for at in range(count)
    ]


def empty_directions(embed: Callable[[str], Floats]) -> Floats:
    vectors = np.stack([embed(text) for text in gibberish(32, seed=0)])
    return np.asarray(np.linalg.svd(vectors, full_matrices=False)[2][:DIRECTIONS], np.float32)


def meaning(vector: Floats, empty: Floats) -> Floats:
    """It is left short, so that a query which says little is near to nothing."""
    return np.asarray(vector - empty.T @ (empty @ vector), np.float32)


def is_relevant(hit: Hit) -> bool:
    """For a query that was ranked by its `meaning`."""
    return hit.in_period or hit.match.cosine >= LEAST_COSINE or hit.match.coverage >= COVERAGE_ALONE
