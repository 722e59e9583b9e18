"""A reply's audio at a sixth of its size: no more than it takes to know its echo."""

import numpy as np

from voice_companion.core.ports.hearing import Samples
from voice_companion.core.speech import SAMPLE_RATE

THIN_RATE = 8000
_EVERY = SAMPLE_RATE // THIN_RATE
_TOP = 127


class ThinnedAudio:
    """A byte for each sample, which holds its square root, so that soft sounds keep their shape."""

    __slots__ = ("_levels", "_spare")

    def __init__(self) -> None:
        self._levels = bytearray()
        self._spare = b""

    def __len__(self) -> int:
        return len(self._levels)

    @property
    def length_ms(self) -> int:
        return len(self._levels) * 1000 // THIN_RATE

    def add(self, pcm: bytes) -> None:
        pcm = self._spare + pcm
        whole = len(pcm) - len(pcm) % (2 * _EVERY)
        self._spare = pcm[whole:]
        samples = np.frombuffer(pcm, "<i2", whole // 2).astype(np.float32)
        sums = sum((samples[at::_EVERY] for at in range(1, _EVERY)), samples[::_EVERY])
        squares = sums * np.float32(_TOP**2 / 32768 / _EVERY)
        roots = np.copysign(np.sqrt(np.abs(squares)), squares)
        self._levels += np.rint(roots).astype(np.int8).tobytes()

    def samples(self, start: int, count: int) -> Samples:
        """Silence past the end."""
        levels = self._levels[start : start + count].ljust(count, b"\0")
        roots = np.frombuffer(levels, np.int8) * np.float32(1 / _TOP)
        return np.asarray(roots * np.abs(roots), np.float32)
