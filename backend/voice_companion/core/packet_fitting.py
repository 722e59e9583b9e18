"""Puts a reply's chunks on the clock that a client gets by decoding its Opus packets."""

import math
from dataclasses import replace

from voice_companion.core.opus import DELAY_MS, PACKET_MS
from voice_companion.core.speech import BYTES_PER_MS, Timeline
from voice_companion.core.voice.timeline import moved

ROUNDING_MS = 3
"""How far a timeline's length may be from that of its audio."""


class PacketFitter:
    """Each chunk ends in enough silence to push its sound out of the encoder and fill a packet.

    The turn counts that silence as audio, so captions, `played_ms` and echo need no correction.
    """

    def __init__(self) -> None:
        self._size = 0
        self._stated_ms: int | None = None

    def feed(self, piece: bytes | Timeline) -> bytes | Timeline:
        if isinstance(piece, bytes):
            self._size += len(piece)
            return piece
        self._stated_ms, late = piece.duration_ms, round(DELAY_MS)
        words = tuple(moved(word, late) for word in piece.words)
        mouth = tuple(
            replace(shape, start_ms=shape.start_ms and shape.start_ms + late)
            for shape in piece.mouth
        )
        return Timeline(_fitted(piece.duration_ms), words, mouth)

    def close(self) -> bytes:
        """The silence that ends this chunk. The next one may follow."""
        size, stated_ms, self._size, self._stated_ms = self._size, self._stated_ms, 0, None
        ms = size // BYTES_PER_MS
        if stated_ms is not None and abs(stated_ms - ms) <= ROUNDING_MS:
            ms = stated_ms
        return bytes(_fitted(ms) * BYTES_PER_MS - size if size else 0)


def _fitted(ms: int) -> int:
    return math.ceil((ms + 1 + ROUNDING_MS + DELAY_MS) / PACKET_MS) * PACKET_MS
