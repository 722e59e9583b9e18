"""Recognises the reply's own sound in the microphone.

A loudspeaker and a room change loudness, colour and phase, but leave the voice's harmonics where
they were. So this compares the ripple of the two spectra. A similar voice matches some part of
the reply for a syllable; only an echo goes on matching at one delay.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voice_companion.core.listening.thinned import THIN_RATE, ThinnedAudio
from voice_companion.core.ports.hearing import FRAME_MS, Samples

STEP_MS = 8
BLOCK_STEPS = 125
KEPT_BLOCKS = 16
REACH_STEPS = 3000 // STEP_MS
JITTER_STEPS = 280 // STEP_MS
DRIFT_STEPS = 2
SHORT_FRAMES = 10
LONG_FRAMES = 40
BINS = slice(4, 126)
RIPPLE_BINS = 7

SURE_AT_ONCE = 0.78
SURE_OVER_TIME = 0.42
SHARE_OF_USUAL = 0.55
USUAL_ADAPTS = 0.05

_STRIDE = 2
"""The microphone is measured at every second step."""
_FRAME_STEPS = FRAME_MS // STEP_MS
_PER_MS = THIN_RATE // 1000
_THIN_FRAME = FRAME_MS * _PER_MS
_SILENCE = np.zeros(LONG_FRAMES * _THIN_FRAME, np.float16)
_NOTHING = np.zeros((BLOCK_STEPS, BINS.stop - BINS.start), np.float32)


@dataclass(frozen=True, slots=True)
class _Track:
    """The last match, in steps."""

    at: int
    """On the microphone's clock."""
    place: int
    """In the reply."""
    position: int
    """Where the server took playback to be."""
    usual: float
    """The score that an echo gets in this room."""


class EchoMatcher:
    def __init__(self) -> None:
        self._now = self._hushed_frames = 0
        self._recent = _SILENCE
        self._reply: ThinnedAudio | None = None
        self._blocks: dict[int, Samples] = {}
        self._track: _Track | None = None

    def hear(self, frames: Samples) -> None:
        audio = frames.ravel()
        thin = (audio[::2] + audio[1::2]).astype(np.float16)
        hush, self._hushed_frames = _SILENCE[: self._hushed_frames * _THIN_FRAME], 0
        self._recent = np.concatenate([self._recent, hush, thin])[-len(_SILENCE) :]
        self._now += len(thin) // _THIN_FRAME * _FRAME_STEPS

    def hear_hush(self, frames: int) -> None:
        """A room's own noise counts as silence, which costs nothing to keep."""
        self._now += frames * _FRAME_STEPS
        self._hushed_frames += frames
        if self._hushed_frames >= LONG_FRAMES:
            self._recent = _SILENCE

    def forget(self) -> None:
        self._recent = _SILENCE
        self._turn_to(None)

    def matches(self, reply: ThinnedAudio, position_ms: int) -> bool:
        """Whether the last frames are mostly an echo of the reply, played near `position_ms`."""
        if reply is not self._reply:
            self._turn_to(reply)
        if not reply:
            return False
        heard, position = self._heard(SHORT_FRAMES), position_ms // STEP_MS
        found = self._follow(heard, position) or self._search(heard, position)
        self._track = found or self._track
        return found is not None

    def _turn_to(self, reply: ThinnedAudio | None) -> None:
        self._reply, self._blocks, self._track = reply, {}, None

    def _follow(self, heard: Samples, position: int) -> _Track | None:
        if (last := self._track) is None:
            return None
        # Someone who talks over the echo lowers the score from what this room gives.
        least = SHARE_OF_USUAL * last.usual
        passed, played = self._now - last.at, position - last.position
        score, place = self._best(heard, last.place + passed, DRIFT_STEPS)
        if score < least and passed - played > JITTER_STEPS:
            # Playback has stood still since.
            score, place = self._best(heard, last.place + played, JITTER_STEPS)
            least = max(least, SURE_OVER_TIME)
        usual = last.usual + USUAL_ADAPTS * (score - last.usual)
        return _Track(self._now, place, position, usual) if score >= least else None

    def _search(self, heard: Samples, position: int) -> _Track | None:
        score, place = self._best(heard, position, REACH_STEPS)
        if score < SURE_AT_ONCE:
            usual = self._track.usual if self._track else 0
            if score < max(SURE_OVER_TIME, SHARE_OF_USUAL * usual):
                return None
            frames = min(LONG_FRAMES, SHORT_FRAMES + max(0, place) // _FRAME_STEPS)
            if self._best(self._heard(frames), place, 0)[0] < SURE_OVER_TIME:
                return None
        return _Track(self._now, place, position, score)

    def _heard(self, frames: int) -> Samples:
        return _ripple(self._recent[-frames * _THIN_FRAME :].astype(np.float32), STEP_MS * _STRIDE)

    def _best(self, heard: Samples, near: int, reach: int) -> tuple[float, int]:
        """The best cosine with a stretch that ends within `reach` of `near`, and that end."""
        length, tries = _STRIDE * (len(heard) - 1) + _FRAME_STEPS, 2 * reach + 1
        played = self._played(near - reach - length, near + reach)
        powers = np.vecdot(played, played)
        match, power = np.zeros(tries), np.zeros(tries)
        for i, row in enumerate(heard):
            match += np.vecdot(played[_STRIDE * i :][:tries], row)
            power += powers[_STRIDE * i :][:tries]
        scores = match / (np.sqrt(power * np.vecdot(heard, heard).sum()) + 1e-9)
        best = int(scores.argmax())
        return float(scores[best]), near - reach + best

    def _played(self, start: int, stop: int) -> Samples:
        blocks = range(start // BLOCK_STEPS, stop // BLOCK_STEPS + 1)
        rows = np.concatenate([self._block(index) for index in blocks])
        return rows[start % BLOCK_STEPS :][: stop - start]

    def _block(self, index: int) -> Samples:
        if index in self._blocks:
            return self._blocks[index]
        block_ms = BLOCK_STEPS * STEP_MS
        start, size = index * block_ms * _PER_MS, (block_ms + FRAME_MS) * _PER_MS
        if not (self._reply and 0 <= start < len(self._reply)):
            return _NOTHING
        block = _ripple(self._reply.samples(start, size), STEP_MS)[:BLOCK_STEPS]
        if start + size <= len(self._reply):
            if len(self._blocks) == KEPT_BLOCKS:
                del self._blocks[next(iter(self._blocks))]
            self._blocks[index] = block
        return block


def _ripple(audio: Samples, step_ms: int) -> Samples:
    """A row for each step: the spectrum less its smooth outline."""
    windows = sliding_window_view(audio, _THIN_FRAME)[:: step_ms * _PER_MS]
    spectrum = np.sqrt(np.abs(np.fft.rfft(windows * np.hanning(_THIN_FRAME).astype(np.float32))))
    edge = RIPPLE_BINS // 2
    outline = sum(spectrum[:, BINS.start + i : BINS.stop + i] for i in range(-edge, edge + 1))
    return np.asarray(spectrum[:, BINS] - outline / RIPPLE_BINS, np.float32)
